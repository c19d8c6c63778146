//! The random forest.

use rayon::prelude::*;

use super::{
    Ensemble, Tree, Vote,
    histogram::{self, Criterion, Scale, Subset, Sum},
};
use crate::{BALANCE, Fitted, Kind, Parameter, Result, Settings, Shape, Training, random};

pub const KIND: Kind = Kind {
    name: "forest",
    shape: Shape::Counts,
    parameters: &[
        Parameter { name: "trees", default: "100", help: "number of trees" },
        Parameter { name: "columns", default: "0.15", help: "share of the words that each tree sees" },
        Parameter { name: "candidates", default: "64", help: "words tried at each split" },
        Parameter { name: "leaf", default: "3", help: "fewest rows in a leaf" },
        Parameter { name: "balance", default: "0.3", ..BALANCE },
    ],
    fit,
    load: super::stored::load,
};

fn fit(training: &Training, settings: &Settings) -> Result<Fitted> {
    let trees = settings.within("trees", 1..=100_000u64)?;
    let share = settings.within("columns", 0.001..=1.0)?;
    let candidates = settings.within("candidates", 1..=65_536)?;
    let leaf: u32 = settings.within("leaf", 1..)?;
    let counts = training.inputs.counts();
    let top = histogram::top_levels(counts);
    let bootstrap = Bootstrap::new(training);
    let grown: Vec<Tree> = (0..trees)
        .into_par_iter()
        .map(|tree| {
            let mut random = random(training.seed, tree);
            let (rows, pairs) = bootstrap.draw(&mut random);
            let subset = Subset::new(counts, &top, &rows, share, &mut random);
            let (scale, sums) = Scale::pack(&pairs);
            let criterion = Criterion { scale, shrinkage: 0.0, least_weight: leaf as f32 - 0.5 };
            Grower { subset, sums, criterion, candidates, random }.grow()
        })
        .collect();
    let mut forest = Ensemble::new(Vote::Mean);
    grown.into_iter().for_each(|tree| forest.push(tree));
    Ok(Fitted::new(forest))
}

/// Draws rows in proportion to their weights, as many as draw each row of the rarer class once on average.
///
/// With equal weights this is the usual bootstrap. Weighting the rarer class up makes the draw smaller, and
/// the trees cheaper.
struct Bootstrap<'a> {
    training: &'a Training<'a>,
    draws_per_weight: f64,
}

impl<'a> Bootstrap<'a> {
    fn new(training: &'a Training) -> Self {
        let mut classes = [(0.0, 0.0); 2];
        for (&label, &weight) in training.labels.iter().zip(training.weights) {
            let (rows, total) = &mut classes[usize::from(label)];
            *rows += 1.0;
            *total += f64::from(weight);
        }
        let (rows, weight) = if classes[0].1 < classes[1].1 { classes[0] } else { classes[1] };
        Self { training, draws_per_weight: f64::min(rows / weight, 4.0) }
    }

    /// The rows drawn, each with (times drawn if flawed, times drawn). Draws arrive as a Poisson process.
    fn draw(&self, random: &mut fastrand::Rng) -> (Vec<u32>, Vec<(f32, f32)>) {
        let mut gap = || -(1.0 - random.f64()).ln() / self.draws_per_weight;
        let (mut rows, mut pairs, mut until_next) = (Vec::new(), Vec::new(), gap());
        for (row, &weight) in self.training.weights.iter().enumerate() {
            until_next -= f64::from(weight);
            let mut times = 0.0;
            while until_next < 0.0 {
                times += 1.0;
                until_next += gap();
            }
            if times > 0.0 {
                rows.push(row as u32);
                pairs.push((if self.training.labels[row] { times } else { 0.0 }, times));
            }
        }
        (rows, pairs)
    }
}

struct Grower {
    subset: Subset,
    sums: Vec<Sum>,
    criterion: Criterion,
    candidates: usize,
    random: fastrand::Rng,
}

impl Grower {
    /// Splits on sparse data are lopsided. So one histogram follows the larger child down, losing the
    /// smaller child's rows at each split, and the smaller children wait their turn.
    fn grow(mut self) -> Tree {
        let mut all: Vec<u32> = (0..self.sums.len() as u32).collect();
        let total: Sum = self.sums.iter().sum();
        let mut tree = Tree::new(self.value(total));
        let mut histogram = self.subset.empty_histogram();
        let mut waiting = vec![(0, all.as_mut_slice(), total)];
        while let Some((mut node, mut rows, mut total)) = waiting.pop() {
            if self.is_final(total) {
                continue;
            }
            self.subset.tally(&mut histogram, rows, &self.sums, 1);
            while let Some(split) = self.choose(&histogram, rows, total) {
                let (column, level) = self.subset.test(&split);
                let nodes = tree.split(node, column, level, split.sums.map(|sum| self.value(sum)));
                let middle = self.subset.partition(rows, &split);
                let (first, second) = rows.split_at_mut(middle);
                let mut children = [(nodes[0], first, split.sums[0]), (nodes[1], second, split.sums[1])];
                children.sort_by_key(|child| child.1.len());
                let [smaller, larger] = children;
                self.subset.tally(&mut histogram, smaller.1, &self.sums, -1);
                waiting.push(smaller);
                (node, rows, total) = larger;
            }
            self.subset.tally(&mut histogram, rows, &self.sums, -1);
        }
        tree
    }

    fn value(&self, sum: Sum) -> i16 {
        Vote::Mean.units(self.criterion.value(sum))
    }

    /// Whether the rows are of one class, or too few to split.
    fn is_final(&self, total: Sum) -> bool {
        let (flawed, all) = self.criterion.scale.unpack(total);
        flawed < 0.5 || all - flawed < 0.5 || all < 2.0 * self.criterion.least_weight
    }

    /// Candidates come from the node's own rows: most words occur in none of them.
    fn choose(&mut self, histogram: &[Sum], rows: &[u32], total: Sum) -> Option<histogram::Split> {
        if self.is_final(total) {
            return None;
        }
        let Self { subset, random, .. } = self;
        let columns = (0..self.candidates)
            .filter_map(|_| subset.column_of(rows[random.u32(..rows.len() as u32) as usize], random));
        subset.best_split(histogram, total, columns, &self.criterion)
    }
}
