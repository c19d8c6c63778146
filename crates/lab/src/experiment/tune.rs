//! Grid search over a model's parameters, on validation rows.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Result, ensure};
use serde::Serialize;

use super::{Journal, Metric, Trial, deviation, mean};
use crate::{Progress, dataset::Data, training::Recipe};

const MAX_POINTS: usize = 10_000;

pub struct Search {
    pub train: Data,
    pub valid: Data,
    pub recipe: Recipe,
    /// The values to try for each parameter.
    pub grid: BTreeMap<String, Vec<String>>,
    pub metric: Metric,
    pub seeds: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Point {
    pub parameters: BTreeMap<String, String>,
    /// The mean over the seeds.
    pub score: f64,
    pub deviation: f64,
    pub training_seconds: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub metric: Metric,
    /// Best first.
    pub points: Vec<Point>,
}

impl Search {
    /// Tries every point of the grid, and writes the best one's model, from the first seed, to `output`.
    pub fn run(&self, journal: &mut Journal, output: Option<&Path>, progress: Progress) -> Result<Report> {
        let grid = self.points()?;
        let mut points = Vec::new();
        for (number, parameters) in (1..).zip(&grid) {
            progress(&format!("[{number}/{}] {}", grid.len(), describe(parameters)));
            let outcomes = (0..self.seeds).map(|seed| journal.outcome("tune", &self.trial(parameters, seed)));
            let outcomes = outcomes.collect::<Result<Vec<_>>>()?;
            let score = |outcome: &super::Outcome| self.metric.of(&outcome.tests[0].0);
            points.push(Point {
                parameters: parameters.clone(),
                score: mean(&outcomes, score),
                deviation: deviation(&outcomes, score),
                training_seconds: mean(&outcomes, |outcome| outcome.training.wall),
            });
        }
        points.sort_by(|a, b| b.score.total_cmp(&a.score));
        if let Some(output) = output {
            journal.save(self.trial(&points[0].parameters, 0), output)?;
        }
        Ok(Report { metric: self.metric, points })
    }

    fn points(&self) -> Result<Vec<BTreeMap<String, String>>> {
        let mut points = vec![BTreeMap::new()];
        for (name, values) in &self.grid {
            ensure!(!values.is_empty(), "the grid has no value for `{name}`");
            ensure!(points.len() * values.len() <= MAX_POINTS, "the grid has more than {MAX_POINTS} points");
            let with = |mut point: BTreeMap<_, _>, value: &String| {
                point.insert(name.clone(), value.clone());
                point
            };
            points = points
                .iter()
                .flat_map(|point| values.iter().map(|value| with(point.clone(), value)))
                .collect();
        }
        points.iter().try_for_each(|point| self.trial(point, 0).recipe.check().map(drop))?;
        Ok(points)
    }

    fn trial(&self, parameters: &BTreeMap<String, String>, seed: u64) -> Trial {
        let mut recipe = Recipe { seed: self.recipe.seed.wrapping_add(seed), ..self.recipe.clone() };
        recipe.parameters.extend(parameters.clone());
        Trial::validated(&self.train, &self.valid, recipe)
    }
}

/// As `--set` takes them.
pub fn describe(parameters: &BTreeMap<String, String>) -> String {
    parameters.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}
