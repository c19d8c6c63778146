//! A network with its weights: running it forward, and back.

use std::cmp::Reverse;

use fastrand::Rng;
use rayon::prelude::*;

use crate::architecture::Stack;
use crate::layers::{Backward, Pass, Shape};
use crate::matrix::Matrix;
use crate::vector::sigmoid;
use crate::{Architecture, Error, Row, Rows};

/// Scoring takes rows in batches of at most this many, and of about [`SCORING_STEPS`] steps.
const SCORING_ROWS: usize = 96;
const SCORING_STEPS: usize = 2048;

pub struct Network {
    architecture: Architecture,
    stack: Stack,
    pub(crate) weights: Vec<Matrix>,
}

/// The gradient of each weight matrix.
pub struct Gradients {
    pub matrices: Vec<Matrix>,
    /// The rows of the first matrix, the table of words, that may not be zero.
    pub touched: Vec<bool>,
}

impl Gradients {
    pub fn zeros(weights: &[Matrix]) -> Gradients {
        let matrices = weights.iter().map(|matrix| Matrix::zeros(matrix.rows(), matrix.cols)).collect();
        Gradients { matrices, touched: vec![false; weights[0].rows()] }
    }
}

impl Network {
    pub(crate) fn random(architecture: Architecture, random: &mut Rng) -> Result<Network, Error> {
        let stack = architecture.stack()?;
        let draw = |Shape { rows, cols, spread }| {
            let mut matrix = Matrix::zeros(rows, cols);
            matrix.data.fill_with(|| spread * (2.0 * random.f32() - 1.0));
            matrix
        };
        Ok(Network { architecture, weights: stack.shapes().into_iter().map(draw).collect(), stack })
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Network, Error> {
        let (architecture, weights): (Architecture, Vec<Matrix>) =
            postcard::from_bytes(bytes).map_err(|_| Error::Damaged)?;
        let network =
            Network { architecture, stack: architecture.stack().map_err(|_| Error::Damaged)?, weights };
        if network.fits(&network.weights) { Ok(network) } else { Err(Error::Damaged) }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(&(self.architecture, &self.weights)).expect("numbers always serialise")
    }

    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// Whether `matrices` are finite, and shaped like this network's weights.
    pub(crate) fn fits(&self, matrices: &[Matrix]) -> bool {
        let shapes = self.stack.shapes().into_iter().map(|shape| (shape.rows, shape.cols));
        shapes.eq(matrices.iter().map(|matrix| (matrix.rows(), matrix.cols)))
            && matrices.iter().all(|matrix| matrix.data.iter().all(|value| value.is_finite()))
    }

    /// The probability that each row is flawed. It doesn't depend on the other rows.
    pub fn predict(&self, rows: &dyn Rows) -> Vec<f32> {
        // Extreme weights can overflow, and a row that wasn't scored must not look clean.
        self.log_odds(rows).into_iter().map(|odds| if odds.is_nan() { 1.0 } else { sigmoid(odds) }).collect()
    }

    pub(crate) fn log_odds(&self, rows: &dyn Rows) -> Vec<f32> {
        // Rows of like length keep a recurrent layer's products full to the last step.
        let mut order: Vec<_> =
            (0..rows.count()).map(|index| (self.stack.lookup.steps(&rows.row(index)), index)).collect();
        order.sort_by_key(|&(steps, _)| Reverse(steps));
        let (mut batches, mut rest) = (Vec::new(), &order[..]);
        while let Some(&(steps, _)) = rest.first() {
            let batch;
            (batch, rest) = rest.split_at(SCORING_STEPS.div_ceil(steps).min(SCORING_ROWS).min(rest.len()));
            batches.push(batch);
        }
        let score = |batch: &[(usize, usize)]| {
            let rows: Vec<_> = batch.iter().map(|&(_, index)| rows.row(index)).collect();
            self.forward(&rows, 0.0, Rng::with_seed(0), |_, _| {}).data.to_vec()
        };
        let scores: Vec<f32> = batches.into_par_iter().flat_map_iter(score).collect();
        let mut log_odds = vec![0.0; rows.count()];
        order.iter().zip(scores).for_each(|(&(_, index), score)| log_odds[index] = score);
        log_odds
    }

    /// Adds the gradient of a loss to `gradients`. `slope` gives the loss's derivative by a row's log-odds.
    pub(crate) fn add_gradients(
        &self,
        rows: &[Row],
        dropout: f32,
        random: Rng,
        mut slope: impl FnMut(usize, f32) -> f32,
        gradients: &mut Gradients,
    ) {
        let mut tape = Vec::new();
        let mut gradient =
            self.forward(rows, dropout, random, |first, backward| tape.push((first, backward)));
        gradient.data.iter_mut().enumerate().for_each(|(row, value)| *value = slope(row, *value));
        for (first, backward) in tape.into_iter().rev() {
            gradient = backward(gradient, &mut gradients.matrices[first..]);
        }
        self.stack.lookup.backward(rows, &gradient, &mut gradients.matrices[0], &mut gradients.touched);
    }

    /// Each row's log-odds. `record` gets each layer's way back, with the index of its first matrix.
    fn forward<'a>(
        &'a self,
        rows: &[Row],
        dropout: f32,
        random: Rng,
        mut record: impl FnMut(usize, Backward<'a>),
    ) -> Matrix {
        let mut pass = Pass { precision: self.architecture.precision, dropout, random };
        let (mut batch, mut first) = (self.stack.lookup.forward(&self.weights[0], rows), 1);
        for layer in &self.stack.layers {
            let (end, backward);
            end = first + layer.shapes().len();
            (batch, backward) = layer.forward(&self.weights[first..end], batch, &mut pass);
            record(first, backward);
            first = end;
        }
        batch.steps
    }
}
