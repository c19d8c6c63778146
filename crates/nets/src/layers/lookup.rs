//! The first layer of every network: from word ids to vectors, through a table with a row for each word.

use super::{Batch, Shape, end_to_end};
use crate::matrix::Matrix;
use crate::rows::Row;
use crate::vector::{add_scaled, vectorised};

#[derive(Clone, Copy)]
pub enum Reading {
    /// One step: the words' vectors, scaled by their values and summed. The table's extra last row is the bias.
    Counts,
    /// A step is the vectors of its slots, side by side, with zeros for an empty one.
    Sequence { slots: usize },
}

pub struct Lookup {
    pub reading: Reading,
    pub vocabulary: usize,
    /// The length of a word's vector.
    pub size: usize,
}

impl Lookup {
    pub fn shape(&self) -> Shape {
        match self.reading {
            Reading::Counts => Shape::new(self.vocabulary + 1, self.size, self.vocabulary),
            Reading::Sequence { .. } => Shape { rows: self.vocabulary, cols: self.size, spread: 0.5 },
        }
    }

    pub fn outputs(&self) -> usize {
        match self.reading {
            Reading::Counts => self.size,
            Reading::Sequence { slots } => slots * self.size,
        }
    }

    /// The steps that `row` becomes. An empty row is one step of zeros.
    pub fn steps(&self, row: &Row) -> usize {
        match self.reading {
            Reading::Counts => 1,
            Reading::Sequence { slots } => row.ids.len().div_ceil(slots).max(1),
        }
    }

    pub fn forward(&self, table: &Matrix, rows: &[Row]) -> Batch {
        let sequences = end_to_end(rows.iter().map(|row| self.steps(row)));
        let mut steps = Matrix::zeros(sequences.last().map_or(0, |last| last.end), self.outputs());
        vectorised!(self.uses(
            rows,
            #[inline(always)]
            |word, value, at| add_scaled(&mut steps.data[at..], value, table.row(word))
        ));
        Batch { steps, sequences }
    }

    /// Adds to the table's gradient, and marks the words whose rows it touched.
    pub fn backward(&self, rows: &[Row], gradient: &Matrix, table: &mut Matrix, touched: &mut [bool]) {
        vectorised!(self.uses(
            rows,
            #[inline(always)]
            |word, value, at| {
                add_scaled(table.row_mut(word), value, &gradient.data[at..]);
                touched[word] = true;
            }
        ));
    }

    /// Visits each use of a word: its row in the table, its factor, and where in the output it is added.
    #[inline(always)]
    fn uses(&self, rows: &[Row], mut visit: impl FnMut(usize, f32, usize)) {
        let mut start = 0;
        for row in rows {
            if let Reading::Counts = self.reading {
                for (&id, &value) in row.ids.iter().zip(&row.values) {
                    visit(id.into(), value, start);
                }
                visit(self.vocabulary, 1.0, start);
            } else {
                for (slot, &id) in row.ids.iter().enumerate() {
                    if id != 0 {
                        visit(id.into(), 1.0, start + slot * self.size);
                    }
                }
            }
            start += self.steps(row) * self.outputs();
        }
    }
}
