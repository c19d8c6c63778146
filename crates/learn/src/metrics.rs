//! How well scores and verdicts match labels. Definitions follow scikit-learn's; a ratio of nothing is 0.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confusion {
    pub true_positives: usize,
    pub false_positives: usize,
    pub false_negatives: usize,
    pub true_negatives: usize,
}

fn ratio(part: usize, whole: usize) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

impl Confusion {
    /// A row is flagged when its score is at least `threshold`.
    pub fn new(scores: &[f32], labels: &[bool], threshold: f32) -> Self {
        let mut confusion = Self::default();
        for (&score, &label) in scores.iter().zip(labels) {
            *match (score >= threshold, label) {
                (true, true) => &mut confusion.true_positives,
                (true, false) => &mut confusion.false_positives,
                (false, true) => &mut confusion.false_negatives,
                (false, false) => &mut confusion.true_negatives,
            } += 1;
        }
        confusion
    }

    /// The same verdicts, with "clean" as the class sought.
    pub fn inverted(&self) -> Self {
        Self {
            true_positives: self.true_negatives,
            false_positives: self.false_negatives,
            false_negatives: self.false_positives,
            true_negatives: self.true_positives,
        }
    }

    pub fn positives(&self) -> usize {
        self.true_positives + self.false_negatives
    }

    pub fn negatives(&self) -> usize {
        self.true_negatives + self.false_positives
    }

    pub fn flagged(&self) -> usize {
        self.true_positives + self.false_positives
    }

    pub fn rows(&self) -> usize {
        self.positives() + self.negatives()
    }

    pub fn accuracy(&self) -> f64 {
        ratio(self.true_positives + self.true_negatives, self.rows())
    }

    pub fn precision(&self) -> f64 {
        ratio(self.true_positives, self.flagged())
    }

    pub fn recall(&self) -> f64 {
        ratio(self.true_positives, self.positives())
    }

    pub fn specificity(&self) -> f64 {
        self.inverted().recall()
    }

    pub fn f1(&self) -> f64 {
        ratio(2 * self.true_positives, self.flagged() + self.positives())
    }

    pub fn mcc(&self) -> f64 {
        let margins = [self.flagged(), self.rows() - self.flagged(), self.positives(), self.negatives()];
        let spread = margins.iter().map(|&count| count as f64).product::<f64>().sqrt();
        let agreeing = self.true_positives as f64 * self.true_negatives as f64;
        let differing = self.false_positives as f64 * self.false_negatives as f64;
        if spread == 0.0 { 0.0 } else { (agreeing - differing) / spread }
    }
}

/// The verdicts at each distinct score taken as the threshold, highest first.
#[derive(Clone, Debug)]
pub struct Curve(pub Vec<(f32, Confusion)>);

impl Curve {
    pub fn new(scores: &[f32], labels: &[bool]) -> Self {
        let mut rows: Vec<_> = scores.iter().copied().zip(labels.iter().copied()).collect();
        rows.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut confusion = Confusion::new(scores, labels, f32::INFINITY);
        let point = |tied: &[(f32, bool)]| {
            let flawed = tied.iter().filter(|row| row.1).count();
            confusion.true_positives += flawed;
            confusion.false_negatives -= flawed;
            confusion.false_positives += tied.len() - flawed;
            confusion.true_negatives -= tied.len() - flawed;
            (tied[0].0, confusion)
        };
        Self(rows.chunk_by(|a, b| a.0 == b.0).map(point).collect())
    }

    /// From (0, 0) on: the share of clean rows flagged, and recall.
    pub fn roc(&self) -> Vec<(f64, f64)> {
        let points = self.0.iter().map(|(_, at)| (ratio(at.false_positives, at.negatives()), at.recall()));
        [(0.0, 0.0)].into_iter().chain(points).collect()
    }

    /// Recall and precision.
    pub fn precision_recall(&self) -> Vec<(f64, f64)> {
        self.0.iter().map(|(_, at)| (at.recall(), at.precision())).collect()
    }

    pub fn roc_auc(&self) -> f64 {
        self.roc().windows(2).map(|pair| (pair[1].0 - pair[0].0) * (pair[0].1 + pair[1].1) / 2.0).sum()
    }

    /// Average precision. Interpolating between the points would flatter a classifier with few distinct scores.
    pub fn pr_auc(&self) -> f64 {
        let step = |(area, last), (recall, precision)| (area + (recall - last) * precision, recall);
        self.precision_recall().into_iter().fold((0.0, 0.0), step).0
    }
}

/// The headline figures of one classifier on one set of rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metrics {
    pub accuracy: f64,
    /// The accuracy of always naming the commoner class.
    pub majority_accuracy: f64,
    /// The accuracy of always answering "clean".
    pub always_clean_accuracy: f64,
    pub precision: f64,
    pub recall: f64,
    pub specificity: f64,
    pub f1: f64,
    pub mcc: f64,
    pub roc_auc: f64,
    pub pr_auc: f64,
}

impl Metrics {
    pub fn new(confusion: &Confusion, curve: &Curve) -> Self {
        Self {
            accuracy: confusion.accuracy(),
            majority_accuracy: ratio(confusion.positives().max(confusion.negatives()), confusion.rows()),
            always_clean_accuracy: ratio(confusion.negatives(), confusion.rows()),
            precision: confusion.precision(),
            recall: confusion.recall(),
            specificity: confusion.specificity(),
            f1: confusion.f1(),
            mcc: confusion.mcc(),
            roc_auc: curve.roc_auc(),
            pr_auc: curve.pr_auc(),
        }
    }

    pub fn mean(all: &[Self]) -> Self {
        let mean = |figure: fn(&Self) -> f64| all.iter().map(figure).sum::<f64>() / all.len().max(1) as f64;
        Self {
            accuracy: mean(|one| one.accuracy),
            majority_accuracy: mean(|one| one.majority_accuracy),
            always_clean_accuracy: mean(|one| one.always_clean_accuracy),
            precision: mean(|one| one.precision),
            recall: mean(|one| one.recall),
            specificity: mean(|one| one.specificity),
            f1: mean(|one| one.f1),
            mcc: mean(|one| one.mcc),
            roc_auc: mean(|one| one.roc_auc),
            pr_auc: mean(|one| one.pr_auc),
        }
    }
}
