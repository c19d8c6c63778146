//! A trained model: what it reads, its classifiers and thresholds, its file, and the ones built in.

mod explain;
mod file;
mod header;
mod lookalikes;
mod reading;

use std::sync::OnceLock;

pub use explain::Explanation;
pub use file::Error;
pub use header::{Header, Origin, Role};
pub use lookalikes::lookalikes;
pub use reading::Reading;
use weakspot_features::Vocabulary;
pub use weakspot_features::{Function, Subject};
use weakspot_learn::{Calibration, Classifier, Inputs, Kind};

/// One classifier of a model.
pub struct Head {
    pub role: Role,
    pub kind: &'static Kind,
    pub classifier: Box<dyn Classifier>,
    pub calibration: Calibration,
    /// The least risk that is flagged.
    pub threshold: f32,
}

impl Head {
    /// Each row's probability.
    pub fn risks(&self, inputs: &Inputs) -> Vec<f32> {
        self.classifier.score(inputs).into_iter().map(|score| self.calibration.apply(score)).collect()
    }
}

pub struct Model {
    pub header: Header,
    pub vocabulary: Vocabulary,
    /// The first is for any flaw. The others can read the inputs that it does.
    pub heads: Vec<Head>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    /// The probability that the function is flawed, as calibrated on the model's validation rows.
    pub risk: f32,
    /// The risk has reached the model's threshold.
    pub flagged: bool,
    /// The risk of each CWE, from a model with a classifier for each.
    pub cwes: Vec<(String, f32)>,
}

impl Model {
    /// Decoded when it is first asked for.
    pub fn built_in(subject: Subject) -> Option<&'static Model> {
        static SOURCE: OnceLock<Option<Model>> = OnceLock::new();
        static BINARY: OnceLock<Option<Model>> = OnceLock::new();
        static SLICE: OnceLock<Option<Model>> = OnceLock::new();
        let (cell, bytes): (_, &[u8]) = match subject {
            Subject::Source => (&SOURCE, include_bytes!("../built-in/source.model")),
            Subject::Binary => (&BINARY, include_bytes!("../built-in/binary.model")),
            Subject::Slice => (&SLICE, include_bytes!("../built-in/slice.model")),
        };
        cell.get_or_init(|| Model::from_bytes(bytes).ok()).as_ref()
    }

    pub fn subject(&self) -> Subject {
        self.header.reading.subject
    }

    pub fn threshold(&self) -> f32 {
        self.heads[0].threshold
    }

    /// The functions as its classifiers read them.
    pub fn inputs<'a>(&self, functions: impl IntoIterator<Item = Function<'a>>) -> Inputs {
        self.header.reading.encode(functions, &self.vocabulary, self.heads[0].kind.shape)
    }

    /// Many functions at once cost less than one at a time.
    pub fn score(&self, functions: &[Function]) -> Vec<Score> {
        self.score_inputs(&self.inputs(functions.iter().copied()))
    }

    /// For a caller that has another use for what [`inputs`](Self::inputs) gave.
    pub fn score_inputs(&self, inputs: &Inputs) -> Vec<Score> {
        let score = |risk| Score { risk, flagged: risk >= self.threshold(), cwes: Vec::new() };
        let mut scores: Vec<_> = self.heads[0].risks(inputs).into_iter().map(score).collect();
        for head in &self.heads {
            if let Role::Finds(cwe) = &head.role {
                scores
                    .iter_mut()
                    .zip(head.risks(inputs))
                    .for_each(|(score, risk)| score.cwes.push((cwe.clone(), risk)));
            }
        }
        scores
    }
}
