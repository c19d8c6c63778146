//! Dense matrices, and borrowed windows on them.

use std::ops::Range;

use aligned_vec::{AVec, avec};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Row-major, and aligned so that vector loads don't straddle cache lines.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    pub data: AVec<f32>,
    pub cols: usize,
}

impl Matrix {
    pub fn zeros(rows: usize, cols: usize) -> Matrix {
        Matrix { data: avec![0.0; rows * cols], cols }
    }

    pub fn from_rows<'a>(cols: usize, rows: impl ExactSizeIterator<Item = &'a [f32]>) -> Matrix {
        let mut data = AVec::with_capacity(0, rows.len() * cols);
        rows.for_each(|row| data.extend_from_slice(row));
        Matrix { data, cols }
    }

    /// `rows` copies of `row`.
    pub fn repeat(row: &[f32], rows: usize) -> Matrix {
        Matrix::from_rows(row.len(), std::iter::repeat_n(row, rows))
    }

    pub fn rows(&self) -> usize {
        self.data.len() / self.cols
    }

    pub fn row(&self, row: usize) -> &[f32] {
        self.span(row..row + 1)
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        self.span_mut(row..row + 1)
    }

    pub fn span(&self, rows: Range<usize>) -> &[f32] {
        &self.data[rows.start * self.cols..rows.end * self.cols]
    }

    pub fn span_mut(&mut self, rows: Range<usize>) -> &mut [f32] {
        &mut self.data[rows.start * self.cols..rows.end * self.cols]
    }

    pub fn view(&self) -> View<'_> {
        View { data: &self.data, rows: self.rows(), cols: self.cols, row_stride: self.cols, col_stride: 1 }
    }
}

impl Serialize for Matrix {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.cols, &self.data[..]).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Matrix {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Matrix, D::Error> {
        let (cols, data) = <(usize, Vec<f32>)>::deserialize(deserializer)?;
        if data.len().checked_rem(cols) != Some(0) {
            return Err(de::Error::custom("a matrix is not a whole number of rows"));
        }
        Ok(Matrix { data: AVec::from_slice(0, &data), cols })
    }
}

/// One of the two strides is 1. Rows may overlap, which is how a convolution sees its windows.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub data: &'a [f32],
    pub rows: usize,
    pub cols: usize,
    pub row_stride: usize,
    pub col_stride: usize,
}

impl View<'_> {
    pub fn transposed(self) -> Self {
        let View { data, rows, cols, row_stride, col_stride } = self;
        View { data, rows: cols, cols: rows, row_stride: col_stride, col_stride: row_stride }
    }

    pub fn rows(self, rows: Range<usize>) -> Self {
        View { data: &self.data[rows.start * self.row_stride..], rows: rows.len(), ..self }
    }

    pub fn cols(self, cols: Range<usize>) -> Self {
        self.transposed().rows(cols).transposed()
    }
}
