//! The interface that every kind of classifier offers.

use std::path::Path;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Error, Inputs, KINDS, Parameter, Result, Settings, Shape};

/// A trained classifier of rows into flawed and clean.
pub trait Classifier: Send + Sync {
    /// For each row, a score from 0 (clean) to 1 (flawed).
    fn score(&self, inputs: &Inputs) -> Vec<f32>;

    /// What [`Kind::load`] reads back.
    fn to_bytes(&self) -> Vec<u8>;

    /// How much each column raised or lowered the first row's score; a column may come more than once.
    /// Buckets are numbered on from the last column. Empty when the kind has no way to tell.
    fn contributions(&self, _inputs: &Inputs) -> Vec<(usize, f32)> {
        Vec::new()
    }
}

/// Reads a classifier's bytes, and checks that it fits a vocabulary of the given size.
pub type Load = fn(&[u8], usize) -> Result<Box<dyn Classifier>>;

/// A family of classifiers. Each is listed in [`KINDS`].
pub struct Kind {
    pub name: &'static str,
    pub shape: Shape,
    pub parameters: &'static [Parameter],
    pub fit: fn(&Training, &Settings) -> Result<Fitted>,
    pub load: Load,
}

impl Kind {
    pub fn named(name: &str) -> Result<&'static Kind> {
        KINDS.iter().copied().find(|kind| kind.name == name).ok_or_else(|| {
            let names: Vec<_> = KINDS.iter().map(|kind| kind.name).collect();
            Error::Setting(format!("`{name}` is not a kind of model; the kinds are {}", names.join(", ")))
        })
    }
}

/// Rows to learn from. Both classes are present.
pub struct Training<'a> {
    pub inputs: &'a Inputs,
    pub labels: &'a [bool],
    /// Positive, with a mean of 1.
    pub weights: &'a [f32],
    /// Other rows and their labels, to tell when to stop.
    pub valid: Option<(&'a Inputs, &'a [bool])>,
    pub seed: u64,
    /// Where a network keeps its state after each epoch, and resumes from.
    pub checkpoint: Option<&'a Path>,
    pub on_epoch: &'a (dyn Fn(&Epoch) + Sync),
}

/// How a network stood after one pass over its rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    pub loss: f32,
    pub accuracy: f32,
    pub valid_loss: Option<f32>,
    pub valid_accuracy: Option<f32>,
}

pub struct Fitted {
    pub classifier: Box<dyn Classifier>,
    /// Empty for the kinds that don't train in epochs.
    pub history: Vec<Epoch>,
}

impl Fitted {
    pub(crate) fn new(classifier: impl Classifier + 'static) -> Self {
        Self { classifier: Box::new(classifier), history: Vec::new() }
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("a classifier is made of numbers and lists of known length")
}

/// Reads what [`encode`] wrote. `check` makes a classifier of it, if it is sound.
pub(crate) fn decode<Stored: DeserializeOwned, T: Classifier + 'static>(
    bytes: &[u8],
    check: impl FnOnce(Stored) -> Option<T>,
) -> Result<Box<dyn Classifier>> {
    let stored = postcard::from_bytes(bytes).map_err(|error| Error::Damaged(error.to_string()))?;
    Ok(Box::new(check(stored).ok_or_else(|| Error::Damaged("its parts don't fit together".into()))?))
}
