//! How a model reads functions.

use serde::{Deserialize, Serialize};
use weakspot_features::{Description, Function, Input, Subject, Vocabulary};
use weakspot_learn::{Inputs, Shape};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub subject: Subject,
    pub inputs: Vec<Input>,
    /// A sequence is cut after this many steps.
    pub most_steps: usize,
}

impl Reading {
    pub fn describe(&self, function: &Function, description: &mut Description) {
        weakspot_features::describe(function, self.subject, &self.inputs, description);
    }

    /// The words in each step of a sequence.
    pub fn width(&self) -> usize {
        self.inputs.iter().find_map(|input| input.width()).unwrap_or(1)
    }

    pub fn encode<'a>(
        &self,
        functions: impl IntoIterator<Item = Function<'a>>,
        vocabulary: &Vocabulary,
        shape: Shape,
    ) -> Inputs {
        let (mut inputs, mut description) = (vocabulary.no_rows(shape, self.width()), Description::default());
        for function in functions {
            self.describe(&function, &mut description);
            vocabulary.encode(&description, self.most_steps, &mut inputs);
        }
        inputs
    }
}
