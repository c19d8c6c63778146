//! A few words on what drove a score.

use rustc_hash::FxHashMap;
use weakspot_features::Description;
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
        let (reading, mut description) = (&self.header.reading, Description::default());
        let mut inputs = self.inputs([]);
        reading.describe(function, &mut description);
        self.vocabulary.encode(&description, reading.most_steps, &mut inputs);
        let cwes = self.heads.iter().filter_map(|head| match &head.role {
            Role::Finds(cwe) | Role::Names(cwe) => Some((cwe, head.risks(&inputs)[0])),
            Role::Any => None,
        });
        let likely_cwe = cwes.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(cwe, _)| cwe.clone());
        Explanation { drivers: self.drivers(&description, &inputs).join(", "), likely_cwe }
    }

    /// A word's absence can raise a score too, but gives a reader nothing to look for.
    fn drivers(&self, description: &Description, inputs: &Inputs) -> Vec<String> {
        let mut totals = FxHashMap::<usize, f32>::default();
        for (place, change) in self.heads[0].classifier.contributions(inputs) {
            *totals.entry(place).or_default() += change;
        }
        let total = |word| Some((word, *totals.get(&self.vocabulary.place(word)?)?));
        let mut raising: Vec<_> =
            description.words().iter().filter_map(total).filter(|it| it.1 > 0.0).collect();
        raising.sort_by(|a, b| b.1.total_cmp(&a.1));
        raising
            .into_iter()
            .filter_map(|(word, _)| phrase(description.text(word)))
            .take(MOST_DRIVERS)
            .collect()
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
