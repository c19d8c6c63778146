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
const RARE_SHARE: f32 = 0.5;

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
    places: Vec<u32>,
    pub candidates: Vec<Candidate>,
}

impl Pool {
    /// Reads the data once. With `hold_out`, also returns validation rows, unrelated to any in the pool.
    pub fn survey(data: &Data, hold_out: bool, recipe: &Recipe) -> Result<(Self, Option<Selection>)> {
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
        if !hold_out {
            return Ok((Self { places: (0..candidates.len() as u32).collect(), candidates }, None));
        }
        let labels: Vec<_> = candidates.iter().map(|row| row.flawed).collect();
        let parts = assign(&links.groups(), &labels, &[1.0 - HELD_OUT, HELD_OUT], recipe.seed);
        let mut pools = [Self::default(), Self::default()];
        for ((place, candidate), part) in (0..).zip(candidates).zip(parts) {
            pools[usize::from(part)].places.push(place);
            pools[usize::from(part)].candidates.push(candidate);
        }
        let [pool, held] = pools;
        let budget = held.budget(recipe.ratio).max(ENOUGH_TO_VALIDATE).min(held.candidates.len());
        let valid = held.selection(sampling::uniform(&held.candidates, budget, recipe.seed));
        Ok((pool, Some(valid)))
    }

    fn budget(&self, ratio: f64) -> usize {
        (ratio * self.candidates.len() as f64).round() as usize
    }

    /// Every row of the pool.
    pub fn all(&self) -> Selection {
        self.selection((0..self.places.len()).map(|row| Pick { row, weight: 1.0 }).collect())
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
        self.selection(picks)
    }

    fn selection(&self, picks: Vec<Pick>) -> Selection {
        Selection::Picked(
            picks.into_iter().map(|pick| Pick { row: self.places[pick.row] as usize, ..pick }).collect(),
        )
    }
}
