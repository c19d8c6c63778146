//! Kinds of model against sampling ratios, over several seeds and data sets.

mod charts;
mod sets;

use anyhow::{Result, ensure};
pub use charts::charts;
use serde::Serialize;
use sets::Sets;
use weakspot_learn::metrics::Metrics;

use super::{Journal, Outcome, Trial, deviation, mean, percent};
use crate::{
    Progress,
    dataset::{Data, Filter},
    training::{Recipe, Sampling},
};

pub struct Comparison {
    /// Each is trained on by itself.
    pub train: Vec<Data>,
    pub valid: Option<Data>,
    /// With none, a tenth of each training set is held out, and each model is tested on all of those.
    pub tests: Vec<Data>,
    /// One for each kind of model.
    pub recipes: Vec<Recipe>,
    pub ratios: Vec<f64>,
    pub samplings: Vec<Sampling>,
    pub seeds: u64,
    /// For each of these, train with and without its rows, and test on them and the clean ones.
    pub leave_out: Vec<String>,
}

/// One setting on one test set; its figures are means over the seeds.
#[derive(Clone, Debug, Serialize)]
pub struct Line {
    pub train: String,
    pub test: String,
    /// The only CWE among the flawed test rows.
    pub cwe: Option<String>,
    /// Whether that CWE was kept out of training.
    pub left_out: bool,
    pub model: String,
    pub sampling: Sampling,
    pub ratio: f64,
    pub rows: usize,
    pub seeds: u64,
    pub accuracy: f64,
    pub always_clean_accuracy: f64,
    pub recall: f64,
    pub f1: f64,
    pub mcc: f64,
    pub pr_auc: f64,
    pub pr_auc_deviation: f64,
    pub peak_memory_bytes: u64,
    pub training_seconds: f64,
    pub training_cpu_seconds: f64,
    pub inference_seconds: f64,
    pub inference_cpu_seconds: f64,
    pub model_bytes: u64,
}

struct Setting<'a> {
    set: usize,
    cwe: Option<&'a String>,
    left_out: bool,
    recipe: Recipe,
}

impl Comparison {
    pub fn data(&self) -> Vec<&Data> {
        self.train.iter().chain(&self.valid).chain(&self.tests).collect()
    }

    pub fn run(&self, journal: &mut Journal, progress: Progress) -> Result<Vec<Line>> {
        self.recipes.iter().try_for_each(|recipe| recipe.check().map(drop))?;
        let (sets, settings) = (Sets::prepare(self, progress)?, self.settings());
        let mut lines = Vec::new();
        for (number, setting) in (1..).zip(&settings) {
            let Setting { set, cwe, left_out, recipe } = setting;
            let without = cwe.filter(|_| *left_out).map(|cwe| format!(" without {cwe}")).unwrap_or_default();
            let (name, ratio) = (self.train[*set].name(), percent(recipe.ratio));
            progress(&format!("[{number}/{}] {} on {ratio} of {name}{without}", settings.len(), recipe.kind));
            let key = format!("compare {} {set} {cwe:?} {left_out}", self.train.len());
            let outcomes = (0..self.seeds).map(|seed| journal.outcome(&key, &setting.trial(&sets, seed)));
            let outcomes = outcomes.collect::<Result<Vec<_>>>()?;
            if let Some(cause) = outcomes.iter().find_map(|outcome| outcome.too_small.as_ref()) {
                progress(&format!("no line for this sample: {cause}"));
                continue;
            }
            lines.extend((0..sets.tests.len()).map(|test| self.line(setting, test, &outcomes)));
        }
        ensure!(!lines.is_empty(), "every sample was too small to train on");
        Ok(lines)
    }

    fn settings(&self) -> Vec<Setting<'_>> {
        let mut cwes: Vec<_> =
            self.leave_out.iter().flat_map(|cwe| [(Some(cwe), false), (Some(cwe), true)]).collect();
        if cwes.is_empty() {
            cwes.push((None, false));
        }
        let mut recipes = Vec::new();
        for recipe in &self.recipes {
            for &sampling in &self.samplings {
                recipes.extend(self.ratios.iter().map(|&ratio| Recipe { ratio, sampling, ..recipe.clone() }));
            }
        }
        let mut settings = Vec::new();
        for set in 0..self.train.len() {
            for &(cwe, left_out) in &cwes {
                settings.extend(recipes.iter().cloned().map(|recipe| Setting { set, cwe, left_out, recipe }));
            }
        }
        settings
    }

    fn line(&self, setting: &Setting, test: usize, outcomes: &[Outcome]) -> Line {
        let each: Vec<_> = outcomes.iter().map(|outcome| outcome.tests[test].0).collect();
        let metrics = Metrics::mean(&each);
        Line {
            train: self.train[setting.set].name(),
            test: self.tests.get(test).unwrap_or_else(|| &self.train[test]).name(),
            cwe: setting.cwe.cloned(),
            left_out: setting.left_out,
            model: setting.recipe.kind.clone(),
            sampling: setting.recipe.sampling,
            ratio: setting.recipe.ratio,
            rows: outcomes[0].rows,
            seeds: self.seeds,
            accuracy: metrics.accuracy,
            always_clean_accuracy: metrics.always_clean_accuracy,
            recall: metrics.recall,
            f1: metrics.f1,
            mcc: metrics.mcc,
            pr_auc: metrics.pr_auc,
            pr_auc_deviation: deviation(&each, |metrics| metrics.pr_auc),
            peak_memory_bytes: mean(outcomes, |outcome| outcome.peak_memory as f64) as u64,
            training_seconds: mean(outcomes, |outcome| outcome.training.wall),
            training_cpu_seconds: mean(outcomes, |outcome| outcome.training.cpu),
            inference_seconds: mean(outcomes, |outcome| outcome.tests[test].1.wall),
            inference_cpu_seconds: mean(outcomes, |outcome| outcome.tests[test].1.cpu),
            model_bytes: mean(outcomes, |outcome| outcome.model_bytes as f64) as u64,
        }
    }
}

impl Setting<'_> {
    fn trial(&self, sets: &Sets, seed: u64) -> Trial {
        let filtered = |data: &Data, filter: &Filter| Data { filter: filter.clone(), ..data.clone() };
        let taught = self.cwe.filter(|_| self.left_out).cloned().map_or(Filter::All, Filter::Without);
        let tested = self.cwe.cloned().map_or(Filter::All, Filter::Only);
        let mut recipe = Recipe { seed: self.recipe.seed.wrapping_add(seed), ..self.recipe.clone() };
        // All the rows are the same rows however they are drawn, so the journal need run that only once.
        if recipe.ratio == 1.0 {
            recipe.sampling = Sampling::Uniform;
        }
        Trial {
            train: filtered(&sets.train[self.set], &taught),
            valid: sets.valid.as_ref().map(|valid| filtered(valid, &taught)),
            tests: sets.tests.iter().map(|test| filtered(test, &tested)).collect(),
            recipe,
            output: None,
        }
    }
}
