//! The Adam optimiser (Kingma and Ba, 2015).

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::matrix::Matrix;
use crate::network::Gradients;
use crate::vector::{dot, flush, vectorised};

const MEAN_DECAY: f32 = 0.9;
const SQUARE_DECAY: f32 = 0.999;
const EPSILON: f32 = 1e-8;
/// The layers' gradient is scaled down to this length, so that one burst doesn't undo the training.
const MAX_NORM: f32 = 5.0;

#[derive(Serialize, Deserialize)]
pub struct Adam {
    steps: u32,
    pub means: Vec<Matrix>,
    pub squares: Vec<Matrix>,
}

impl Adam {
    pub fn new(weights: &[Matrix]) -> Adam {
        let zeros = || Gradients::zeros(weights).matrices;
        Adam { steps: 0, means: zeros(), squares: zeros() }
    }

    /// Moves `weights` against `gradients`, and clears those. Words that the batch lacked are left alone, so a
    /// large vocabulary costs little.
    pub fn step(&mut self, weights: &mut [Matrix], gradients: &mut Gradients, rate: f32) {
        let words = gradients.touched.iter().enumerate().filter(|(_, touched)| **touched);
        let whole = weights.iter().enumerate().skip(1).map(|(index, matrix)| (index, 0..matrix.rows()));
        let parts: Vec<(usize, Range<usize>)> =
            words.map(|(row, _)| (0, row..row + 1)).chain(whole).collect();
        gradients.touched.fill(false);

        let squared_norm: f32 =
            gradients.matrices[1..].iter().map(|it| vectorised!(dot(&it.data, &it.data))).sum();
        let clip = (MAX_NORM / squared_norm.sqrt()).min(1.0);

        self.steps = self.steps.saturating_add(1);
        let debias = |decay: f32| 1.0 - decay.powf(self.steps as f32);
        let rate = rate * debias(SQUARE_DECAY).sqrt() / debias(MEAN_DECAY);
        vectorised!(for (index, rows) in parts {
            let [weights, gradients, means, squares] =
                [&mut *weights, &mut gradients.matrices, &mut self.means, &mut self.squares]
                    .map(|matrices| matrices[index].span_mut(rows.clone()));
            for (((weight, gradient), mean), square) in
                weights.iter_mut().zip(gradients).zip(means).zip(squares)
            {
                let gradient = std::mem::take(gradient) * clip;
                *mean = flush(MEAN_DECAY * *mean + (1.0 - MEAN_DECAY) * gradient);
                *square = flush(SQUARE_DECAY * *square + (1.0 - SQUARE_DECAY) * gradient * gradient);
                *weight -= rate * *mean / (square.sqrt() + EPSILON);
            }
        });
    }
}
