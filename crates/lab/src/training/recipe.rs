//! Everything that decides a model, apart from its data.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};
use weakspot_features::{Input, Subject, Vocabulary};
use weakspot_learn::{BALANCE, Kind, Parameter, Settings, Shape, ThresholdRule};
use weakspot_models::Reading;

const VOCABULARY: Parameter =
    Parameter { name: "vocabulary", default: "4000", help: "most words that the model knows" };
const MAX_STEPS: Parameter = Parameter { name: "max-steps", default: "400", help: "where a sequence is cut" };

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Sampling {
    /// Every row is as likely as any other.
    Uniform,
    /// The rare class and every project and CWE are kept represented.
    Stratified,
    /// As stratified, and preferring the rows that a first round got wrong.
    #[default]
    Adaptive,
}

/// How the rarer class is given more say.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Imbalance {
    #[default]
    Weights,
    Undersample,
    None,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub kind: String,
    /// Empty for the usual input of the data's subject.
    pub inputs: Vec<Input>,
    pub parameters: BTreeMap<String, String>,
    /// The share of the rows to train on.
    pub ratio: f64,
    pub sampling: Sampling,
    pub imbalance: Imbalance,
    /// Also train a classifier for each of these CWEs; an empty list means the commonest in the data.
    pub per_cwe: Option<Vec<String>>,
    /// Also learn to name the likely CWE of a flaw.
    pub name_cwes: bool,
    pub threshold: ThresholdRule,
    pub seed: u64,
    pub checkpoint: Option<PathBuf>,
}

impl Recipe {
    pub fn new(kind: &str) -> Self {
        Self {
            kind: kind.into(),
            inputs: Vec::new(),
            parameters: BTreeMap::new(),
            ratio: 1.0,
            sampling: Sampling::default(),
            imbalance: Imbalance::default(),
            per_cwe: None,
            name_cwes: false,
            threshold: ThresholdRule::default(),
            seed: 0,
            checkpoint: None,
        }
    }

    /// Refuses what can be seen to be wrong before any data is read.
    pub fn check(&self) -> Result<Checked> {
        let kind = Kind::named(&self.kind)?;
        let is_sequence = kind.shape == Shape::Sequences;
        let has_balance = kind.parameters.iter().any(|parameter| parameter.name == BALANCE.name);
        let shared = [Some(VOCABULARY), (!has_balance).then_some(BALANCE), is_sequence.then_some(MAX_STEPS)];
        let parameters = kind.parameters.iter().copied().chain(shared.into_iter().flatten());
        let settings = Settings::new(parameters.collect(), self.parameters.clone())?;
        ensure!(self.ratio > 0.0 && self.ratio <= 1.0, "the sampling ratio must be above 0 and at most 100%");
        if is_sequence {
            let is_one_sequence =
                self.inputs.len() <= 1 && self.inputs.iter().all(|input| input.width().is_some());
            ensure!(
                is_one_sequence,
                "{} reads one sequence: tokens, instructions, calls or gadget",
                kind.name
            );
            ensure!(
                !self.name_cwes,
                "only a model of counts can name CWEs; for {}, use --per-cwe",
                kind.name
            );
        }
        Ok(Checked {
            kind,
            words: settings.within("vocabulary", 1..=Vocabulary::MAX_WORDS)?,
            balance: if self.imbalance == Imbalance::None {
                0.0
            } else {
                settings.within("balance", 0.0..=1.0)?
            },
            most_steps: if is_sequence { settings.within("max-steps", 1..=100_000)? } else { 0 },
            settings,
        })
    }

    pub(super) fn reading(&self, subject: Subject, most_steps: usize) -> Result<Reading> {
        let usual = if subject == Subject::Binary { Input::Instructions } else { Input::Tokens };
        let inputs = if self.inputs.is_empty() { vec![usual] } else { self.inputs.clone() };
        for input in &inputs {
            ensure!(input.reads(subject), "the input `{input}` can't be read from {subject} rows");
        }
        Ok(Reading { subject, inputs, most_steps })
    }
}

/// A recipe's kind and parameters, parsed.
pub struct Checked {
    pub(super) kind: &'static Kind,
    pub(super) settings: Settings,
    pub(super) words: usize,
    pub(super) balance: f32,
    pub(super) most_steps: usize,
}

impl Checked {
    /// Whether the model is a network, with curves and checkpoints.
    pub fn has_epochs(&self) -> bool {
        self.settings.all().any(|(name, _)| name == "epochs")
    }
}
