//! The greatest value of each feature over a run of steps.

use super::{Backward, Batch, Layer, Pass, end_to_end};
use crate::matrix::Matrix;
use crate::vector::vectorised;

/// Turns each sequence into one step.
pub struct MaxPool;

impl Layer for MaxPool {
    fn forward<'a>(&'a self, _: &'a [Matrix], input: Batch, _: &mut Pass) -> (Batch, Backward<'a>) {
        let (rows, cols) = (input.steps.rows(), input.steps.cols);
        let mut steps = Matrix::zeros(input.sequences.len(), cols);
        let mut winners = vec![0; steps.data.len()];
        for (index, (sequence, winners)) in input.sequences.iter().zip(winners.chunks_mut(cols)).enumerate() {
            column_maxima(input.steps.span(sequence.clone()), sequence.start, steps.row_mut(index), winners);
        }
        let backward = move |gradient: Matrix, _: &mut [Matrix]| {
            let mut back = Matrix::zeros(rows, cols);
            for (gradient, winners) in gradient.data.chunks(cols).zip(winners.chunks(cols)) {
                for (col, &winner) in winners.iter().enumerate() {
                    back.row_mut(winner as usize)[col] = gradient[col];
                }
            }
            back
        };
        (Batch { steps, sequences: end_to_end(input.sequences.iter().map(|_| 1)) }, Box::new(backward))
    }
}

/// Finds the greatest value in each column of `rows`, and the row that has it, counting from `first`.
pub fn column_maxima(rows: &[f32], first: usize, maxima: &mut [f32], winners: &mut [u32]) {
    maxima.copy_from_slice(&rows[..maxima.len()]);
    winners.fill(first as u32);
    vectorised!(for (row, index) in rows.chunks_exact(maxima.len()).zip(first as u32..).skip(1) {
        for ((maximum, winner), &value) in maxima.iter_mut().zip(winners.iter_mut()).zip(row) {
            (*maximum, *winner) = if value > *maximum { (value, index) } else { (*maximum, *winner) };
        }
    });
}
