//! Deciding which rows to train on and which to hold out, from a few bytes about each.

use anyhow::Result;
use weakspot_learn::sampling::{self, Candidate, Pick};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Imbalance, Recipe, Sampling};
use crate::dataset::{Data, Grouping, Links, Row, assign};

/// The share of the rows that is held out when the user gives no validation rows.
const HELD_OUT: f64 = 0.1;
/// With a small sample, no more are held out than this.
const ENOUGH_TO_VALIDATE: usize = 3000;
/// The most of a sample that the rarer class takes.
const RARE_SHARE: f32 = 0.35;
/// Adaptive sampling looks at this many rows for each that it keeps.
const SHORTLIST: usize = 8;

/// Some of a data set's rows, by their places in it.
#[derive(Clone)]
pub enum Selection {
    All,
    /// In order.
    Picked(Vec<Pick>),
}

impl Selection {
    /// Gives `visit` the chosen rows, a batch at a time. The others are dropped as they are read.
    pub fn read(&self, data: &Data, mut visit: impl FnMut(&[Row]) -> Result<()>) -> Result<()> {
        let Self::Picked(picks) = self else { return data.batches(|rows| visit(&rows)) };
        let (mut wanted, mut places) = (picks.iter().peekable(), 0..);
        data.batches(|mut rows| {
            rows.retain(|_| {
                places.next().is_some_and(|place| wanted.next_if(|pick| pick.row == place).is_some())
            });
            visit(&rows)
        })?;
        anyhow::ensure!(wanted.peek().is_none(), "{} changed while it was read", data.name());
        Ok(())
    }

    pub fn weights(&self, rows: usize) -> Vec<f32> {
        match self {
            Self::All => vec![1.0; rows],
            Self::Picked(picks) => picks.iter().map(|pick| pick.weight).collect(),
        }
    }
}

/// The rows that a sample may be drawn from.
#[derive(Default)]
pub struct Pool {
    /// Each one's place in the data, and how many rows it stands for.
    rows: Vec<Pick>,
    pub candidates: Vec<Candidate>,
    /// How many rows they stand for together.
    pub size: usize,
}

impl Pool {
    /// Reads the data once. With `hold_out`, also returns validation rows, unrelated to any in the pool.
    pub fn survey(data: &Data, hold_out: bool, recipe: &Recipe) -> Result<(Self, Option<Selection>)> {
        data.require_files()?;
        let (mut candidates, mut links) = (Vec::new(), Links::default());
        data.batches(|rows| {
            for row in &rows {
                let project = xxh3_64(row.project.as_deref().unwrap_or_default().as_bytes());
                let group = row.cwe.first().map_or(project, |cwe| xxh3_64_with_seed(cwe.as_bytes(), project));
                candidates.push(Candidate { flawed: row.label, group: group as u32, priority: 1.0 });
                if hold_out {
                    links.push(row, xxh3_64(row.code.as_bytes()), Grouping::Family);
                }
            }
            Ok(())
        })?;
        let parts = if hold_out {
            let labels: Vec<_> = candidates.iter().map(|row| row.flawed).collect();
            assign(&links.groups(), &labels, &[1.0 - HELD_OUT, HELD_OUT], recipe.seed)
        } else {
            vec![0; candidates.len()]
        };
        let mut pools = [Self::default(), Self::default()];
        for ((row, candidate), part) in candidates.into_iter().enumerate().zip(parts) {
            let pool = &mut pools[usize::from(part)];
            pool.rows.push(Pick { row, weight: 1.0 });
            pool.candidates.push(candidate);
            pool.size += 1;
        }
        let [pool, held] = pools;
        let budget = held.budget(recipe.ratio).max(ENOUGH_TO_VALIDATE).min(held.candidates.len());
        let valid = Selection::Picked(held.resolve(sampling::uniform(&held.candidates, budget, recipe.seed)));
        Ok((pool, hold_out.then_some(valid)))
    }

    fn budget(&self, ratio: f64) -> usize {
        (ratio * self.size as f64).round() as usize
    }

    /// Every row of the pool.
    pub fn all(&self) -> Selection {
        Selection::Picked(self.rows.clone())
    }

    /// A smaller pool that is worth scoring for a sample of this ratio.
    pub fn shortlist(&self, recipe: &Recipe) -> Self {
        let budget = self.size.min(SHORTLIST * self.budget(recipe.ratio));
        let picks =
            sampling::stratified(&self.candidates, budget, RARE_SHARE, recipe.seed.rotate_left(32) ^ 1);
        let candidate = |pick: &Pick| Candidate { priority: pick.weight, ..self.candidates[pick.row] };
        Self { candidates: picks.iter().map(candidate).collect(), rows: self.resolve(picks), size: self.size }
    }

    /// The recipe's sample. Undersampling evens the classes out by `balance`, and lets every row count alike.
    pub fn draw(&self, recipe: &Recipe, balance: f32) -> Selection {
        let (candidates, budget) = (&self.candidates, self.budget(recipe.ratio));
        let picks = if recipe.imbalance == Imbalance::Undersample {
            sampling::undersampled(candidates, budget, balance, recipe.seed)
        } else if budget == candidates.len() {
            return self.all();
        } else if recipe.sampling == Sampling::Uniform {
            sampling::uniform(candidates, budget, recipe.seed)
        } else {
            sampling::stratified(candidates, budget, RARE_SHARE, recipe.seed)
        };
        Selection::Picked(self.resolve(picks))
    }

    /// From picks among the candidates to picks among the data's rows.
    fn resolve(&self, picks: Vec<Pick>) -> Vec<Pick> {
        let resolve =
            |pick: Pick| Pick { weight: pick.weight * self.rows[pick.row].weight, ..self.rows[pick.row] };
        picks.into_iter().map(resolve).collect()
    }
}
