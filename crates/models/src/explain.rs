//! A few words on what drove a score.

use std::collections::BTreeMap;

use weakspot_learn::Inputs;

use crate::{Function, Model, Role};

const MOST_DRIVERS: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Explanation {
    /// What in the function raised its risk most, such as "its length, `memcpy`, `len`".
    /// Empty when nothing did, or when the kind of model has no way to tell.
    pub drivers: String,
    /// If the function is flawed, the likeliest CWE of those that the model knows.
    pub likely_cwe: Option<String>,
}

impl Model {
    /// Costs about as much as scoring the function again.
    pub fn explain(&self, function: &Function) -> Explanation {
        let inputs = self.inputs([*function]);
        let cwes = self.heads.iter().filter_map(|head| match &head.role {
            Role::Finds(cwe) | Role::Names(cwe) => Some((cwe, head.risks(&inputs)[0])),
            Role::Any => None,
        });
        let likely_cwe = cwes.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(cwe, _)| cwe.clone());
        Explanation { drivers: self.drivers(&inputs).join(", "), likely_cwe }
    }

    fn drivers(&self, inputs: &Inputs) -> Vec<String> {
        let Inputs::Counts(counts) = inputs else { return Vec::new() };
        // A word's absence can raise a score too, but gives a reader nothing to look for.
        let mut present: BTreeMap<u16, f32> = counts.entries(0).map(|(column, _)| (column, 0.0)).collect();
        for (column, change) in self.heads[0].classifier.contributions(inputs) {
            present.entry(column).and_modify(|total| *total += change);
        }
        let mut raising: Vec<_> = present.into_iter().filter(|&(_, total)| total > 0.0).collect();
        raising.sort_by(|a, b| b.1.total_cmp(&a.1));
        let words = raising.into_iter().filter_map(|(column, _)| self.vocabulary.word(column));
        words.filter_map(phrase).take(MOST_DRIVERS).collect()
    }
}

/// How a word is shown; punctuation says nothing to a reader, and is not.
fn phrase(word: &str) -> Option<String> {
    match word {
        _ if word.contains(' ') => Some(word.into()),
        _ if word.starts_with(|first: char| first.is_alphabetic() || first == '_') => {
            Some(format!("`{word}`"))
        }
        _ => None,
    }
}
