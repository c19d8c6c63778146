//! What a model says of itself. It is stored as JSON, so a later release can add fields.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use weakspot_learn::{Epoch, ThresholdRule};

use crate::Reading;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub reading: Reading,
    pub parameters: BTreeMap<String, String>,
    pub seed: u64,
    pub threshold_rule: ThresholdRule,
    pub data: Origin,
    /// How the network for any flaw stood after each epoch.
    pub history: Vec<Epoch>,
}

/// The rows that a model was trained on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// XXH3-128 of their code and labels, in order.
    pub digest: String,
    pub rows: usize,
    pub flawed: usize,
    /// The rows that they were sampled from.
    pub available: usize,
    pub sampling: String,
}

/// The question that a classifier answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Is the function flawed?
    Any,
    /// Has it a flaw of this CWE?
    Finds(String),
    /// Given that it is flawed, is the flaw of this CWE?
    Names(String),
}
