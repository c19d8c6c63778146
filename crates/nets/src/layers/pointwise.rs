//! Layers that treat each value alone: activations and dropout.

use super::{Backward, Batch, Layer, Pass};
use crate::matrix::Matrix;
use crate::vector::{Activation, vectorised};

impl Layer for Activation {
    fn forward<'a>(&'a self, _: &'a [Matrix], mut batch: Batch, _: &mut Pass) -> (Batch, Backward<'a>) {
        let activation = *self;
        vectorised!(for value in batch.steps.data.iter_mut() {
            *value = activation.apply(*value);
        });
        let slopes = batch.steps.data.iter().map(|&value| activation.slope(value)).collect();
        (batch, scaled_by(slopes))
    }
}

pub struct Dropout;

impl Layer for Dropout {
    fn forward<'a>(&'a self, _: &'a [Matrix], mut batch: Batch, pass: &mut Pass) -> (Batch, Backward<'a>) {
        if pass.dropout == 0.0 {
            return (batch, Box::new(|gradient, _| gradient));
        }
        let kept = (1.0 - pass.dropout).recip();
        let factor = |_| f32::from(pass.random.f32() >= pass.dropout) * kept;
        let factors: Vec<f32> = batch.steps.data.iter().map(factor).collect();
        scale(&mut batch.steps, &factors);
        (batch, scaled_by(factors))
    }
}

fn scale(matrix: &mut Matrix, factors: &[f32]) {
    matrix.data.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
}

fn scaled_by(factors: Vec<f32>) -> Backward<'static> {
    Box::new(move |mut gradient, _| {
        scale(&mut gradient, &factors);
        gradient
    })
}
