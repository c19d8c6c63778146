//! Choosing the score from which a row is flagged.

use serde::{Deserialize, Serialize};

use crate::metrics::{Confusion, Curve};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ThresholdRule {
    /// The point of the precision-recall curve with the best F1.
    #[default]
    PrecisionRecall,
    /// The point of the ROC curve farthest above chance (Youden's J).
    Roc,
    /// The least total cost, over the grid of every distinct score.
    Cost {
        false_alarm: f64,
        miss: f64,
    },
    Fixed(f32),
}

impl ThresholdRule {
    /// Of equally good thresholds, the highest.
    pub fn choose(self, curve: &Curve) -> f32 {
        let merit = |at: &Confusion| match self {
            Self::Roc => at.recall() + at.specificity(),
            Self::Cost { false_alarm, miss } => {
                -false_alarm * at.false_positives as f64 - miss * at.false_negatives as f64
            }
            Self::PrecisionRecall | Self::Fixed(_) => at.f1(),
        };
        if let Self::Fixed(threshold) = self {
            return threshold;
        }
        let Some(&(top, at)) = curve.0.first() else { return 0.5 };
        let none_flagged = Confusion {
            false_negatives: at.positives(),
            true_negatives: at.negatives(),
            ..Confusion::default()
        };
        let mut best = (merit(&none_flagged), top.next_up());
        for (index, (score, at)) in curve.0.iter().enumerate() {
            if merit(at) > best.0 {
                // Halfway to the next score down, so that new rows have a margin on both sides.
                let below = curve.0.get(index + 1).map_or(*score, |next| next.0.next_up());
                best = (merit(at), score.midpoint(below));
            }
        }
        best.1
    }
}
