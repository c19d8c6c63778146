//! Logistic regression on logarithmic counts.

use serde::{Deserialize, Serialize};

use crate::{
    Classifier, Counts, Fitted, Inputs, Kind, Parameter, Result, Settings, Shape, Training, classifier,
    inputs::MAGNITUDES,
    linear::{self, Terms},
    sigmoid,
};

pub const KIND: Kind = Kind {
    name: "logistic",
    shape: Shape::Counts,
    parameters: &[
        Parameter { name: "l2", default: "100", help: "penalty on squared coefficients (1/C)" },
        Parameter { name: "iterations", default: "60", help: "most L-BFGS steps" },
    ],
    fit,
    load: |bytes, columns| {
        classifier::decode(bytes, |Logistic(all)| linear::is_sound(&all, columns).then_some(Logistic(all)))
    },
};

/// A coefficient for each column, then the intercept.
#[derive(Serialize, Deserialize)]
struct Logistic(Vec<f32>);

impl Terms for Counts {
    fn terms(&self, row: usize) -> impl Iterator<Item = (usize, f32)> {
        let magnitudes = &*MAGNITUDES;
        self.entries(row).map(|(column, level)| (column.into(), magnitudes[usize::from(level)]))
    }
}

impl Classifier for Logistic {
    fn score(&self, inputs: &Inputs) -> Vec<f32> {
        (0..inputs.rows()).map(|row| sigmoid(inputs.counts().margin(row, &self.0))).collect()
    }

    fn to_bytes(&self) -> Vec<u8> {
        classifier::encode(self)
    }

    fn contributions(&self, inputs: &Inputs) -> Vec<(usize, f32)> {
        inputs.counts().terms(0).map(|(column, value)| (column, self.0[column] * value)).collect()
    }
}

fn fit(training: &Training, settings: &Settings) -> Result<Fitted> {
    let counts = training.inputs.counts();
    let penalties = vec![settings.within("l2", 1e-6..=1e9)?; counts.columns()];
    let iterations = settings.within("iterations", 1..=100_000)?;
    Ok(Fitted::new(Logistic(linear::fit(counts, training, &penalties, iterations))))
}
