//! One model trained and measured.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use weakspot_learn::metrics::Metrics;

use super::usage::{Time, Usage, timed};
use crate::{
    dataset::Data,
    evaluation::evaluate,
    training::{Recipe, TooFewRows, train},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub train: Data,
    pub valid: Option<Data>,
    pub tests: Vec<Data>,
    pub recipe: Recipe,
    /// Where to keep the model.
    pub output: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The rows trained on.
    pub rows: usize,
    /// From reading the data to a model with its threshold.
    pub training: Time,
    /// Resident bytes, by the end of training.
    pub peak_memory: u64,
    pub model_bytes: usize,
    /// For each test, the figures and the time taken to read and score it. With a classifier for each CWE, the
    /// figures are their average.
    pub tests: Vec<(Metrics, Time)>,
    /// Why the sample was too small to give a model. Its figures are then zero.
    pub too_small: Option<String>,
}

/// Runs a trial. A process never gives its peak back, so a true figure for memory needs a fresh one each time.
pub type Runner<'a> = &'a dyn Fn(&Trial) -> Result<Outcome>;

impl Trial {
    /// A trial that is measured on its validation rows.
    pub(super) fn validated(train: &Data, valid: &Data, recipe: Recipe) -> Self {
        Self {
            train: train.clone(),
            valid: Some(valid.clone()),
            tests: vec![valid.clone()],
            recipe,
            output: None,
        }
    }

    /// Runs it in this process.
    pub fn run(&self) -> Result<Outcome> {
        let (model, training) = timed(|| train(&self.train, self.valid.as_ref(), &self.recipe, &|_| ()));
        let peak_memory = Usage::now().peak_memory;
        let model = match model {
            Err(error) if error.is::<TooFewRows>() && self.recipe.ratio < 1.0 && self.output.is_none() => {
                let (tests, too_small) =
                    (vec![Default::default(); self.tests.len()], Some(error.to_string()));
                return Ok(Outcome { training, peak_memory, tests, too_small, ..Outcome::default() });
            }
            model => model?,
        };
        let bytes = model.to_bytes();
        if let Some(path) = &self.output {
            weakspot_files::write(path, &bytes)?;
        }
        let test = |data: &Data| {
            let (evaluation, time) = timed(|| evaluate(&model, data));
            let evaluation = evaluation?;
            let has_both = (1..evaluation.rows).contains(&evaluation.flawed);
            ensure!(has_both, "{} needs both flawed and clean rows to measure a model on", data.name());
            let per_cwe = evaluation.cwe_average.filter(|_| self.recipe.per_cwe.is_some());
            Ok((per_cwe.unwrap_or(evaluation.metrics), time))
        };
        let tests = self.tests.iter().map(test).collect::<Result<_>>()?;
        Ok(Outcome {
            rows: model.header.data.rows,
            training,
            peak_memory,
            model_bytes: bytes.len(),
            tests,
            too_small: None,
        })
    }
}
