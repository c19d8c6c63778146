//! Gradient-boosted trees on the logistic loss, grown best leaf first.

use std::ops::Range;

use rayon::prelude::*;

use super::{
    Ensemble, LANES, Tree, Vote,
    histogram::{self, Criterion, Scale, Split, Subset, Sum},
};
use crate::{Fitted, Kind, Parameter, Result, Settings, Shape, Training, random, sampling, sigmoid};

pub const KIND: Kind =
    Kind { name: "boost", shape: Shape::Counts, parameters: &PARAMETERS, fit, load: super::stored::load };

pub const PARAMETERS: [Parameter; 7] = [
    Parameter { name: "trees", default: "320", help: "number of trees" },
    Parameter { name: "leaves", default: "31", help: "most leaves in a tree" },
    Parameter { name: "rate", default: "0.04", help: "learning rate" },
    Parameter { name: "rows", default: "0.2", help: "share of a large set's rows that each tree sees" },
    Parameter { name: "columns", default: "0.3", help: "share of the words that each tree sees" },
    Parameter { name: "l2", default: "20", help: "shrinkage of leaf values" },
    Parameter { name: "leaf", default: "1", help: "least Hessian in a leaf" },
];

/// Up to this many rows, sampling saves nothing worth its noise.
const ALWAYS_SEEN: f32 = 10_000.0;
/// From this many rows, a histogram is worth two threads.
const PARALLEL_ROWS: usize = 4096;

fn fit(training: &Training, settings: &Settings) -> Result<Fitted> {
    let trees = settings.within("trees", 1..=100_000usize)?;
    let leaves = settings.within("leaves", 2..=1024)?;
    let rate = settings.within("rate", 0.001..=1.0)?;
    let row_share: f32 = settings.within("rows", 0.001..=1.0)?;
    let column_share = settings.within("columns", 0.001..=1.0)?;
    let shrinkage = settings.within("l2", 0.001..=1e9)?;
    let least_weight = settings.within("leaf", 0.001..=1e9)?;

    let Training { labels, weights, .. } = *training;
    let counts = training.inputs.counts();
    let top = histogram::top_levels(counts);
    let [clean, flawed] = sampling::class_totals(labels, weights);
    let start = (flawed / clean).ln() as f32;
    let mut margins = vec![start; labels.len()];
    let mut ensemble = Ensemble::new(Vote::Sum(start));
    let budget = (row_share * labels.len() as f32).max(ALWAYS_SEEN);

    // Copying a sample and updating every row's margin cost more than a tree, so several trees share both.
    for first in (0..trees).step_by(LANES) {
        let mut random = random(training.seed, first as u64);
        let (rows, row_weights) = sample(training, &margins, budget, &mut random);
        let subset = Subset::new(counts, &top, &rows, column_share, &mut random);
        let mut seen_margins: Vec<f32> = rows.iter().map(|&row| margins[row as usize]).collect();
        for _ in first..trees.min(first + LANES) {
            let pairs: Vec<_> =
                (rows.par_iter().zip(&seen_margins).zip(&row_weights).with_min_len(PARALLEL_ROWS))
                    .map(|((&row, &margin), &weight)| derivatives(labels[row as usize], margin, weight))
                    .collect();
            let (scale, sums) = Scale::pack(&pairs);
            let criterion = Criterion { scale, shrinkage, least_weight };
            ensemble.push(
                Grower { subset: &subset, sums, criterion, rate, vote: ensemble.vote }
                    .grow(leaves, &mut seen_margins),
            );
        }
        margins.iter_mut().zip(ensemble.sums(counts, first)).for_each(|(margin, sum)| *margin += sum);
    }
    Ok(Fitted::new(ensemble))
}

/// The loss's negated gradient and its Hessian.
fn derivatives(label: bool, margin: f32, weight: f32) -> (f32, f32) {
    let score = sigmoid(margin);
    (weight * (f32::from(label) - score), weight * score * (1.0 - score))
}

/// About `budget` rows, preferring those with most left to learn, weighted so that sums stay unbiased.
fn sample(
    training: &Training,
    margins: &[f32],
    budget: f32,
    random: &mut fastrand::Rng,
) -> (Vec<u32>, Vec<f32>) {
    let mut chances: Vec<f32> = (margins.par_iter().zip(training.labels).zip(training.weights))
        .map(|((&margin, &label), &weight)| derivatives(label, margin, weight).0.abs() + 0.01 * weight)
        .collect();
    sampling::scale_to_budget(&mut chances, budget);
    (0..chances.len())
        .filter(|&row| random.f32() < chances[row])
        .map(|row| (row as u32, training.weights[row] / chances[row]))
        .unzip()
}

struct Leaf {
    node: usize,
    rows: Range<usize>,
    histogram: Vec<Sum>,
    split: Option<Split>,
}

struct Grower<'a> {
    subset: &'a Subset,
    sums: Vec<Sum>,
    criterion: Criterion,
    rate: f32,
    vote: Vote,
}

impl Grower<'_> {
    /// Grows a tree, and adds its leaves to the margins of the subset's rows.
    fn grow(&self, most_leaves: usize, margins: &mut [f32]) -> Tree {
        let mut rows: Vec<u32> = (0..self.sums.len() as u32).collect();
        let total = self.sums.iter().sum();
        let mut tree = Tree::new(self.value(total));
        let mut leaves = vec![self.leaf(0, 0..rows.len(), self.histogram(&rows), total)];
        while leaves.len() < most_leaves {
            let splits = leaves.iter().enumerate().filter_map(|(index, leaf)| Some((index, leaf.split?)));
            let Some((index, split)) = splits.max_by(|a, b| a.1.gain.total_cmp(&b.1.gain)) else { break };
            let Leaf { node, rows: span, mut histogram, .. } = leaves.swap_remove(index);
            let (column, level) = self.subset.test(&split);
            let nodes = tree.split(node, column, level, split.sums.map(|sum| self.value(sum)));
            let middle = span.start + self.subset.partition(&mut rows[span.clone()], &split);
            let spans = [span.start..middle, middle..span.end];
            let (small, large) = if spans[0].len() < spans[1].len() { (0, 1) } else { (1, 0) };
            let part = self.histogram(&rows[spans[small].clone()]);
            histogram.iter_mut().zip(&part).for_each(|(whole, part)| *whole -= part);
            let child = |side: usize, histogram| {
                self.leaf(nodes[side], spans[side].clone(), histogram, split.sums[side])
            };
            leaves.extend(<[Leaf; 2]>::from(rayon::join(|| child(small, part), || child(large, histogram))));
        }
        for leaf in leaves {
            let value = f32::from(tree.0[leaf.node].value) * self.vote.unit();
            rows[leaf.rows].iter().for_each(|&row| margins[row as usize] += value);
        }
        tree
    }

    fn value(&self, sum: Sum) -> i16 {
        self.vote.units(self.rate * self.criterion.value(sum))
    }

    fn leaf(&self, node: usize, rows: Range<usize>, histogram: Vec<Sum>, total: Sum) -> Leaf {
        let split = self.subset.best_split(&histogram, total, 0..self.subset.columns(), &self.criterion);
        Leaf { node, rows, histogram, split }
    }

    fn histogram(&self, rows: &[u32]) -> Vec<Sum> {
        let part = rows.len().div_ceil(rayon::current_num_threads()).max(PARALLEL_ROWS / 2);
        let tally = |rows| {
            let mut histogram = self.subset.empty_histogram();
            self.subset.tally(&mut histogram, rows, &self.sums, 1);
            histogram
        };
        let add = |mut whole: Vec<Sum>, part: Vec<Sum>| {
            whole.iter_mut().zip(part).for_each(|(whole, part)| *whole += part);
            whole
        };
        rows.par_chunks(part).map(tally).reduce_with(add).unwrap_or_else(|| self.subset.empty_histogram())
    }
}
