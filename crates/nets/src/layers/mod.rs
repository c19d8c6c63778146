//! Layers. Each computes its output, and returns the closure that carries a gradient back through it.

mod cell;
mod convolution;
mod dense;
mod lookup;
mod pointwise;
mod pool;
mod recurrent;

use std::ops::Range;

use fastrand::Rng;

pub use cell::Cell;
pub use convolution::Convolution;
pub use dense::Dense;
pub use lookup::{Lookup, Reading};
pub use pointwise::Dropout;
pub use pool::MaxPool;
pub use recurrent::Recurrent;

use crate::matrix::Matrix;
use crate::product::Precision;

/// Sequences laid end to end, one step a row. None is empty.
pub struct Batch {
    pub steps: Matrix,
    /// Each sequence's rows.
    pub sequences: Vec<Range<usize>>,
}

/// Ranges of the given lengths, end to end from 0.
pub fn end_to_end(lengths: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let mut end = 0;
    let next = |length| {
        end += length;
        end - length..end
    };
    lengths.map(next).collect()
}

/// The shape of a weight matrix, and the bound of its random starting values.
#[derive(Clone, Copy)]
pub struct Shape {
    pub rows: usize,
    pub cols: usize,
    pub spread: f32,
}

impl Shape {
    /// Starts smaller the more values each of its sums adds up.
    fn new(rows: usize, cols: usize, summed: usize) -> Shape {
        Shape { rows, cols, spread: (summed as f32).sqrt().recip() }
    }

    fn bias(cols: usize) -> Shape {
        Shape { rows: 1, cols, spread: 0.0 }
    }
}

/// How one batch goes through the layers.
pub struct Pass {
    pub precision: Precision,
    /// The share of values that [`Dropout`] drops: 0 outside training.
    pub dropout: f32,
    pub random: Rng,
}

/// Takes the gradient of a layer's output, adds to those of its weights, and gives that of its input.
pub type Backward<'a> = Box<dyn FnOnce(Matrix, &mut [Matrix]) -> Matrix + 'a>;

pub trait Layer: Send + Sync {
    fn shapes(&self) -> Vec<Shape> {
        Vec::new()
    }

    /// `weights` has a matrix for each of the layer's [`shapes`](Layer::shapes).
    fn forward<'a>(&'a self, weights: &'a [Matrix], input: Batch, pass: &mut Pass) -> (Batch, Backward<'a>);
}
