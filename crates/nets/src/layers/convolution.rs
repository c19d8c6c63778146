//! A convolution along the steps, joined to the max pooling that follows it.
//!
//! Only the windows that win a pool have a gradient, so going back costs a small part of going forward.

use rayon::prelude::*;

use super::pool::column_maxima;
use super::{Backward, Batch, Layer, Pass, Shape, end_to_end};
use crate::matrix::{Matrix, View};
use crate::product::Packed;
use crate::vector::{add_rows, add_scaled, vectorised};

/// A window starts at every step, and reads zeros past the end of its sequence.
pub struct Convolution {
    pub inputs: usize,
    pub filters: usize,
    /// The steps in a window.
    pub width: usize,
    /// The windows in a pool. `usize::MAX` pools each sequence whole.
    pub pool: usize,
}

impl Layer for Convolution {
    fn shapes(&self) -> Vec<Shape> {
        let window = self.width * self.inputs;
        vec![Shape::new(self.filters, window, window), Shape::bias(self.filters)]
    }

    fn forward<'a>(&'a self, weights: &'a [Matrix], input: Batch, pass: &mut Pass) -> (Batch, Backward<'a>) {
        let (filters, bias) = (&weights[0], &weights[1].data);
        let packed = Packed::new(filters.view().transposed(), pass.precision);
        let (maxima, winners): (Vec<_>, Vec<_>) = input
            .sequences
            .par_iter()
            .map(|rows| self.pools(&packed, input.steps.span(rows.clone())))
            .unzip();
        let sequences = end_to_end(maxima.iter().map(Matrix::rows));
        let mut steps = Matrix::repeat(bias, maxima.iter().map(Matrix::rows).sum());
        for (rows, maxima) in sequences.iter().zip(&maxima) {
            add_scaled(steps.span_mut(rows.clone()), 1.0, &maxima.data);
        }

        let pools = sequences.clone();
        let backward = move |gradient: Matrix, gradients: &mut [Matrix]| {
            add_rows(&mut gradients[1].data, &gradient.data);
            let mut back = Matrix::zeros(input.steps.rows(), self.inputs);
            for ((rows, pools), winners) in input.sequences.iter().zip(pools).zip(&winners) {
                let (steps, back) = (input.steps.span(rows.clone()), back.span_mut(rows.clone()));
                let wins = gradient.span(pools).iter().zip(winners).zip((0..self.filters).cycle());
                vectorised!(for ((&gradient, &winner), filter) in wins {
                    if gradient != 0.0 {
                        let start = winner as usize * self.inputs;
                        add_scaled(gradients[0].row_mut(filter), gradient, &steps[start..]);
                        add_scaled(&mut back[start..], gradient, filters.row(filter));
                    }
                });
            }
            back
        };
        (Batch { steps, sequences }, Box::new(backward))
    }
}

impl Convolution {
    /// Each filter's greatest response in each pool of one sequence, and the step where that window starts.
    fn pools(&self, filters: &Packed, steps: &[f32]) -> (Matrix, Vec<u32>) {
        let (rows, cols) = (steps.len() / self.inputs, self.width * self.inputs);
        let padded = [steps, &vec![0.0; cols - self.inputs]].concat();
        let windows = View { data: &padded, rows, cols, row_stride: self.inputs, col_stride: 1 };
        let mut responses = Matrix::zeros(rows, self.filters);
        filters.add_product(windows, &mut responses.data, self.filters);

        let pool = self.pool.min(rows);
        let mut maxima = Matrix::zeros(rows.div_ceil(pool), self.filters);
        let mut winners = vec![0; maxima.data.len()];
        let pools = responses.data.chunks(pool * self.filters).zip(winners.chunks_mut(self.filters));
        for (index, (responses, winners)) in pools.enumerate() {
            column_maxima(responses, index * pool, maxima.row_mut(index), winners);
        }
        (maxima, winners)
    }
}
