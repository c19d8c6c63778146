//! k-nearest neighbours, by Euclidean distance between logarithmic counts.

use std::{collections::BinaryHeap, ops::Range};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    Classifier, Counts, Fitted, Inputs, Kind, Parameter, Result, Settings, Shape, Training, classifier,
    inputs::MAGNITUDES, magnitude,
};

pub const KIND: Kind = Kind {
    name: "knn",
    shape: Shape::Counts,
    parameters: &[Parameter { name: "neighbours", default: "50", help: "rows that vote" }],
    fit,
    load: |bytes, columns| {
        classifier::decode(bytes, |Neighbours { voters, counts, votes }| {
            let is_sound = (1..=votes.len()).contains(&voters)
                && counts.is_sound()
                && (counts.rows(), counts.columns()) == (votes.len(), columns)
                && votes
                    .iter()
                    .all(|vote| vote.weight > 0.0 && vote.weight < 1e30 && vote.square.is_finite());
            is_sound.then_some(Neighbours { voters, counts, votes })
        })
    },
};

/// Queries measured against a stored row at once, one in each lane of a few vector registers.
const LANES: usize = 64;

#[derive(Serialize, Deserialize)]
struct Vote {
    flawed: bool,
    weight: f32,
    /// The row's squared length.
    square: f32,
}

#[derive(Serialize, Deserialize)]
struct Neighbours {
    voters: usize,
    counts: Counts,
    votes: Vec<Vote>,
}

fn fit(training: &Training, settings: &Settings) -> Result<Fitted> {
    let counts = training.inputs.counts().clone();
    // With every row voting, all scores would be the same.
    let voters = settings.within("neighbours", 1..=100_000usize)?.min(counts.rows().div_ceil(4));
    let vote = |row| Vote {
        flawed: training.labels[row],
        weight: training.weights[row],
        square: counts.square(row),
    };
    let votes = (0..counts.rows()).map(vote).collect();
    Ok(Fitted::new(Neighbours { voters, counts, votes }))
}

/// Up to [`LANES`] rows to score.
struct Block<'a> {
    model: &'a Neighbours,
    queries: &'a Counts,
    rows: Range<usize>,
    /// Room for the queries, by column.
    table: &'a mut [Lanes],
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f32; LANES]);

impl pulp::WithSimd for Block<'_> {
    type Output = Vec<f32>;

    /// Inlined into a copy for each instruction set, where its loops over lanes are vectorised.
    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> Vec<f32> {
        let Block { model, queries, rows, table } = self;
        let magnitudes = &*MAGNITUDES;
        table.fill(Lanes([0.0; LANES]));
        let (mut squares, mut limits) = ([0.0; LANES], [f32::NEG_INFINITY; LANES]);
        for (lane, row) in rows.clone().enumerate() {
            (squares[lane], limits[lane]) = (queries.square(row), f32::INFINITY);
            for (column, level) in queries.entries(row) {
                table[usize::from(column)].0[lane] = -2.0 * magnitude(level);
            }
        }
        let mut nearest = vec![BinaryHeap::new(); rows.len()];
        for (row, vote) in model.votes.iter().enumerate() {
            let mut distances = squares;
            let (columns, levels) = model.counts.row(row);
            for (&column, &level) in columns.iter().zip(levels) {
                let (values, value) = (&table[usize::from(column)].0, magnitudes[usize::from(level)]);
                for lane in 0..LANES {
                    distances[lane] += value * values[lane];
                }
            }
            let mut any_nearer = false;
            for lane in 0..LANES {
                distances[lane] += vote.square;
                any_nearer |= distances[lane] < limits[lane];
            }
            if any_nearer {
                admit(row, distances, &mut limits, &mut nearest, model.voters);
            }
        }
        nearest.into_iter().map(|voters| model.share_flawed(&voters.into_sorted_vec())).collect()
    }
}

/// Adds a stored row to each query's nearest where it belongs. The bits of positive floats sort as they do.
fn admit(
    row: usize,
    distances: [f32; LANES],
    limits: &mut [f32; LANES],
    nearest: &mut [BinaryHeap<(u32, usize)>],
    voters: usize,
) {
    for ((heap, limit), distance) in nearest.iter_mut().zip(limits).zip(distances) {
        if distance < *limit {
            heap.push((distance.max(0.0).to_bits(), row));
            if heap.len() > voters {
                heap.pop();
                *limit = heap.peek().map_or(*limit, |farthest| f32::from_bits(farthest.0));
            }
        }
    }
}

impl Neighbours {
    fn share_flawed(&self, voters: &[(u32, usize)]) -> f32 {
        let votes = voters.iter().map(|&(_, row)| &self.votes[row]);
        let flawed: f32 = votes.clone().filter(|vote| vote.flawed).map(|vote| vote.weight).sum();
        flawed.abs() / votes.map(|vote| vote.weight).sum::<f32>().max(f32::MIN_POSITIVE)
    }
}

impl Classifier for Neighbours {
    fn score(&self, inputs: &Inputs) -> Vec<f32> {
        let (queries, arch) = (inputs.counts(), pulp::Arch::new());
        // Each thread keeps one table: glibc is poor at reusing large aligned blocks.
        let blocks = queries.rows().div_ceil(LANES);
        let table = || vec![Lanes([0.0; LANES]); queries.columns()];
        let block = |table: &mut Vec<Lanes>, index: usize| {
            let rows = index * LANES..queries.rows().min((index + 1) * LANES);
            arch.dispatch(Block { model: self, queries, rows, table })
        };
        let shares = (0..blocks).into_par_iter().with_min_len(blocks / rayon::current_num_threads());
        shares.map_init(table, block).flatten_iter().collect()
    }

    fn to_bytes(&self) -> Vec<u8> {
        classifier::encode(self)
    }
}
