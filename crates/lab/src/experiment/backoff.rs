//! Jeon, Lee and Lee's back-off algorithm: the smallest sample whose model still meets a requirement.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::{Journal, Metric, Outcome, Trial, mean, percent};
use crate::{Progress, dataset::Data, training::Recipe};

/// While the requirement holds, the ratio is divided by this.
const BACK_OFF: f64 = 4.0;
/// A search ends when the ratios on its two sides are within this factor.
const PRECISION: f64 = 1.25;
/// No sample is smaller than this.
const FEWEST_ROWS: f64 = 20.0;
/// The ratio from which the search for the largest sample that fits goes up.
const FIRST_PROBE: f64 = 0.002;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Requirement {
    Score(f64),
    /// A share of the first step's score.
    Share(f64),
}

pub struct Search {
    pub train: Data,
    pub valid: Data,
    pub recipe: Recipe,
    pub metric: Metric,
    pub requirement: Requirement,
    /// The samples drawn at each ratio.
    pub seeds: u64,
    /// In bytes.
    pub max_memory: Option<u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub ratio: f64,
    pub rows: usize,
    /// The mean of `scores`.
    pub score: f64,
    pub scores: Vec<f64>,
    pub holds: bool,
    pub peak_memory_bytes: u64,
    pub training_seconds: f64,
    /// Shares of the first step's figures.
    pub memory_saved: f64,
    pub time_saved: f64,
    #[serde(skip)]
    always_clean_accuracy: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The smallest ratio that holds.
    pub ratio: f64,
    pub rows: usize,
    pub metric: Metric,
    pub required: f64,
    /// The saved model's own score and seed.
    pub score: f64,
    pub seed: u64,
    pub memory_saved: f64,
    pub time_saved: f64,
    pub always_clean_accuracy: f64,
    /// The requirement is an accuracy that needs no model at all.
    pub always_clean_meets_requirement: bool,
    pub steps: Vec<Step>,
}

impl Step {
    /// The sample that stands for the step: the median, or the worse of the middle two.
    fn typical(&self) -> usize {
        let mut order: Vec<_> = (0..self.scores.len()).collect();
        order.sort_by(|&a, &b| self.scores[a].total_cmp(&self.scores[b]));
        order[(order.len() - 1) / 2]
    }

    /// Both the mean and the typical sample must meet the requirement, so that one lucky sample can't.
    fn reached(&self) -> f64 {
        self.score.min(self.scores[self.typical()])
    }

    fn judged(self, required: f64, first: &Step) -> Self {
        let saved = |now: f64, before: f64| if before > 0.0 { 1.0 - now / before } else { 0.0 };
        Self {
            holds: self.reached() >= required,
            memory_saved: saved(self.peak_memory_bytes as f64, first.peak_memory_bytes as f64),
            time_saved: saved(self.training_seconds, first.training_seconds),
            ..self
        }
    }
}

impl Search {
    /// Finds the ratio, and writes its typical model to `output`.
    pub fn run(&self, journal: &mut Journal, output: &Path, progress: Progress) -> Result<Report> {
        self.recipe.check()?;
        let start =
            self.max_memory.map_or(Ok(1.0), |limit| self.largest_that_fits(limit, journal, progress))?;
        let first = self.step(start, journal, progress)?;
        let required = match self.requirement {
            Requirement::Score(score) => score,
            Requirement::Share(share) => share * first.reached(),
        };
        let mut best = first.clone().judged(required, &first);
        if !best.holds || first.rows == 0 {
            bail!(
                "{} {required:.3} is out of reach: the best reached is {:.3}, with {} of the rows",
                self.metric,
                first.reached(),
                percent(start)
            );
        }
        let least = start * FEWEST_ROWS / first.rows as f64;
        let (mut steps, mut failed) = (vec![best.clone()], None);
        while best.ratio > PRECISION * failed.unwrap_or(least) {
            let ratio =
                failed.map_or((best.ratio / BACK_OFF).max(least), |failed: f64| (failed * best.ratio).sqrt());
            let step = self.step(rounded(ratio), journal, progress)?.judged(required, &first);
            if step.holds {
                best = step.clone();
            } else {
                failed = Some(step.ratio);
            }
            steps.push(step);
        }
        let trial = self.trial(best.ratio, best.typical() as u64);
        let seed = trial.recipe.seed;
        journal.save(trial, output)?;
        Ok(Report {
            ratio: best.ratio,
            rows: best.rows,
            metric: self.metric,
            required,
            score: best.scores[best.typical()],
            seed,
            memory_saved: best.memory_saved,
            time_saved: best.time_saved,
            always_clean_accuracy: best.always_clean_accuracy,
            always_clean_meets_requirement: self.metric == Metric::Accuracy
                && best.always_clean_accuracy >= required,
            steps,
        })
    }

    /// Goes up from a tiny sample by at most doubling, to where the line through the last two meets the limit.
    fn largest_that_fits(&self, limit: u64, journal: &mut Journal, progress: Progress) -> Result<f64> {
        // Another seed's sample needs a little more or less.
        let (aim, most) = (0.93 * limit as f64, 0.97 * limit as f64);
        let mut memory_at = |ratio: f64| {
            let bytes = journal.outcome("backoff", &self.trial(ratio, 0))?.peak_memory as f64;
            progress(&format!("{} of the rows: {:.0} MB", percent(ratio), bytes / 1e6));
            anyhow::Ok(bytes)
        };
        let (mut ratio, mut memory, mut slope) = (FIRST_PROBE, memory_at(FIRST_PROBE)?, 0.0);
        ensure!(memory <= most, "even {} of the rows needs {:.0} MB of memory", percent(ratio), memory / 1e6);
        while ratio < 1.0 {
            let room = if slope > 0.0 { (aim - memory) / slope } else { ratio };
            let next = rounded(ratio + room.min(ratio)).min(1.0);
            if next < 1.0 && next < ratio * 1.1 {
                break;
            }
            let needed = memory_at(next)?;
            if needed > most {
                break;
            }
            (ratio, memory, slope) = (next, needed, (needed - memory) / (next - ratio));
        }
        Ok(ratio)
    }

    fn step(&self, ratio: f64, journal: &mut Journal, progress: Progress) -> Result<Step> {
        let outcomes = (0..self.seeds).map(|seed| journal.outcome("backoff", &self.trial(ratio, seed)));
        let outcomes = outcomes.collect::<Result<Vec<Outcome>>>()?;
        let scores: Vec<_> = outcomes.iter().map(|outcome| self.metric.of(&outcome.tests[0].0)).collect();
        let score = mean(&scores, |&score| score);
        progress(&format!("{} of the rows: {} {score:.3}", percent(ratio), self.metric));
        Ok(Step {
            ratio,
            rows: outcomes[0].rows,
            score,
            scores,
            holds: false,
            peak_memory_bytes: outcomes.iter().map(|outcome| outcome.peak_memory).max().unwrap_or(0),
            training_seconds: mean(&outcomes, |outcome| outcome.training.wall),
            memory_saved: 0.0,
            time_saved: 0.0,
            always_clean_accuracy: outcomes[0].tests[0].0.always_clean_accuracy,
        })
    }

    fn trial(&self, ratio: f64, seed: u64) -> Trial {
        let recipe = Recipe { ratio, seed: self.recipe.seed.wrapping_add(seed), ..self.recipe.clone() };
        Trial::validated(&self.train, &self.valid, recipe)
    }
}

/// To three digits, so that the ratio can be typed into `train --sample`.
fn rounded(ratio: f64) -> f64 {
    format!("{ratio:.2e}").parse().unwrap_or(ratio)
}
