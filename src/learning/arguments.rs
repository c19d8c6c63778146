//! Options that several of the learning commands share.

use std::{fmt::Display, path::PathBuf, str::FromStr};

use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use strum::VariantNames;
use weakspot_features::Input;
use weakspot_lab::{
    dataset::{Columns, Data, cwe_name},
    training::{Imbalance, Recipe, Sampling},
};
use weakspot_learn::{KINDS, ThresholdRule};

// What a search trains, and on which rows.
#[derive(Args)]
pub struct SearchSubject {
    /// Labelled functions to train on
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Labelled functions to measure each model on
    #[arg(long, value_name = "DATA")]
    valid: PathBuf,
    /// The kind of model
    #[arg(long, value_name = "KIND", value_parser = kinds())]
    pub model: String,
}

impl SearchSubject {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.data.iter().chain([&self.valid])
    }

    /// The training rows and the validation rows.
    pub fn data(&self, columns: ColumnOptions) -> (Data, Data) {
        let columns = columns.into();
        (Data::new(self.data.clone(), &columns), Data::new([self.valid.clone()], &columns))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Columns (the usual names are recognised)")]
pub struct ColumnOptions {
    /// The column of code
    #[arg(long, value_name = "NAME")]
    code_column: Option<String>,
    /// The column of labels: 0/1 or true/false
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// The column of flawed code, beside a column of fixes
    #[arg(long, value_name = "NAME", requires = "after_column", conflicts_with = "code_column")]
    before_column: Option<String>,
    /// The column of fixed code
    #[arg(long, value_name = "NAME", requires = "before_column")]
    after_column: Option<String>,
    /// The column of CWEs
    #[arg(long, value_name = "NAME")]
    cwe_column: Option<String>,
    /// The column of CVEs
    #[arg(long, value_name = "NAME")]
    cve_column: Option<String>,
    /// The column of projects
    #[arg(long, value_name = "NAME")]
    project_column: Option<String>,
    /// The column that a flawed function shares with its fix
    #[arg(long, value_name = "NAME")]
    pair_column: Option<String>,
    /// The column that near copies share
    #[arg(long, value_name = "NAME")]
    family_column: Option<String>,
}

impl From<ColumnOptions> for Columns {
    fn from(options: ColumnOptions) -> Self {
        Self {
            code: options.code_column,
            label: options.label_column,
            before: options.before_column,
            after: options.after_column,
            cwe: options.cwe_column,
            cve: options.cve_column,
            project: options.project_column,
            pair: options.pair_column,
            family: options.family_column,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct RecipeOptions {
    /// What the model reads [default: tokens, or instructions for binary functions]
    #[arg(long, value_delimiter = ',', value_parser = one_of::<Input>())]
    input: Vec<Input>,
    /// Set a parameter; an unknown name lists them all
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Start from a network's named settings, such as `paper`
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    /// How the rarer class is given more say
    #[arg(long, default_value_t, value_parser = one_of::<Imbalance>())]
    imbalance: Imbalance,
    /// Also train a classifier for each CWE [default: the commonest, and "other"]
    #[arg(long, value_name = "CWE", num_args = 0.., require_equals = true, value_delimiter = ',', value_parser = cwe)]
    per_cwe: Option<Vec<String>>,
    /// Also learn to name a flaw's likely CWE
    #[arg(long)]
    name_cwes: bool,
    /// Choose the threshold by `pr` (best F1), `roc`, or `cost:FALSE_ALARM:MISS`; or give it as a number
    #[arg(long, value_name = "RULE", default_value = "pr", value_parser = threshold_rule)]
    threshold: ThresholdRule,
    /// The seed of every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl RecipeOptions {
    pub fn recipe(&self, kind: &str) -> Recipe {
        let preset = self.preset.clone().map(|name| ("preset".into(), name));
        Recipe {
            inputs: self.input.clone(),
            parameters: self.set.iter().cloned().chain(preset).collect(),
            imbalance: self.imbalance,
            per_cwe: self.per_cwe.clone(),
            name_cwes: self.name_cwes,
            threshold: self.threshold,
            seed: self.seed,
            ..Recipe::new(kind)
        }
    }
}

#[derive(Args)]
pub struct SampleOptions {
    /// Train on this share of the rows, such as 0.01 or 1%
    #[arg(long, value_name = "RATIO", default_value = "100%", value_parser = ratio)]
    sample: f64,
    /// How the sample is drawn
    #[arg(long, default_value_t, value_parser = one_of::<Sampling>())]
    sampling: Sampling,
}

impl SampleOptions {
    pub fn apply(&self, recipe: Recipe) -> Recipe {
        Recipe { ratio: self.sample, sampling: self.sampling, ..recipe }
    }
}

pub fn kinds() -> PossibleValuesParser {
    PossibleValuesParser::new(KINDS.iter().map(|kind| kind.name))
}

/// Parses a library's enum, and lists its values in the help.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

/// `0.01` or `1%`.
pub fn ratio(text: &str) -> Result<f64, String> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let ratio = number.trim().parse::<f64>().map(|number| number / whole);
    ratio
        .ok()
        .filter(|&ratio| ratio > 0.0 && ratio <= 1.0)
        .ok_or_else(|| expected("a share such as 0.01 or 1%"))
}

pub fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or_else(|| expected("NAME=VALUE"))?;
    Ok((name.into(), value.into()))
}

pub fn cwe(text: &str) -> Result<String, String> {
    cwe_name(text).ok_or_else(|| expected("a CWE such as 120, CWE-120 or other"))
}

fn threshold_rule(text: &str) -> Result<ThresholdRule, String> {
    let cost = |text: &str| text.parse().ok().filter(|cost: &f64| cost.is_finite() && *cost > 0.0);
    let rule = match text.split(':').collect::<Vec<_>>()[..] {
        ["pr"] => Some(ThresholdRule::PrecisionRecall),
        ["roc"] => Some(ThresholdRule::Roc),
        ["cost", false_alarm, miss] => cost(false_alarm)
            .zip(cost(miss))
            .map(|(false_alarm, miss)| ThresholdRule::Cost { false_alarm, miss }),
        _ => text.parse().ok().filter(|risk| (0.0..=1.0).contains(risk)).map(ThresholdRule::Fixed),
    };
    rule.ok_or_else(|| expected("pr, roc, costs such as cost:1:20, or a number from 0 to 1"))
}

pub fn expected(what: impl Display) -> String {
    format!("expected {what}")
}
