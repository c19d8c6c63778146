//! The driver that runs any [`Cell`] along sequences of uneven length, in one direction or both.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;

use super::cell::{Cell, GATES, Memory};
use super::{Backward, Batch, Layer, Pass, Shape, end_to_end};
use crate::matrix::Matrix;
use crate::product::{Packed, Precision};
use crate::vector::{Activation, add_rows, add_scaled, vectorised};

/// Each direction has input weights, recurrent weights and a bias.
const MATRICES: usize = 3;

pub struct Recurrent {
    pub cell: Cell,
    pub activation: Activation,
    pub inputs: usize,
    pub units: usize,
    /// 1, or 2 to read from the end as well. Their outputs stand side by side.
    pub directions: usize,
}

impl Layer for Recurrent {
    fn shapes(&self) -> Vec<Shape> {
        let input = Shape::new(self.inputs, self.columns(self.cell.input_gates()).len(), self.units);
        let recurrent = Shape::new(self.units, self.columns(self.cell.recurrent_gates()).len(), self.units);
        [input, recurrent, Shape::bias(GATES * self.units)].repeat(self.directions)
    }

    fn forward<'a>(&'a self, weights: &'a [Matrix], input: Batch, pass: &mut Pass) -> (Batch, Backward<'a>) {
        let (rows, precision) = (input.steps.rows(), pass.precision);
        let sweep = |(direction, weights)| {
            Sweep::forward(
                self,
                weights,
                precision,
                Order::new(&input.sequences, direction == 1),
                &input.steps,
            )
        };
        let sweeps: Vec<Sweep> = weights.par_chunks(MATRICES).enumerate().map(sweep).collect();
        let mut steps = Matrix::zeros(rows, self.directions * self.units);
        for (direction, sweep) in sweeps.iter().enumerate() {
            sweep.order.add_back(&sweep.outputs, &mut steps, direction * self.units);
        }

        let backward = move |gradient: Matrix, gradients: &mut [Matrix]| {
            let parts: Vec<_> = (sweeps.into_par_iter().zip(gradients.par_chunks_mut(MATRICES)).enumerate())
                .map(|(direction, (sweep, gradients))| sweep.backward(&gradient, direction, gradients))
                .collect();
            let mut back = Matrix::zeros(rows, self.inputs);
            parts.iter().for_each(|(order, part)| order.add_back(part, &mut back, 0));
            back
        };
        (Batch { steps, sequences: input.sequences }, Box::new(backward))
    }
}

impl Recurrent {
    fn columns(&self, gates: Range<usize>) -> Range<usize> {
        gates.start * self.units..gates.end * self.units
    }
}

/// A batch's rows by time: every sequence's first step, then every second step, and so on. The longest
/// sequence comes first, so those still running at any time are a prefix of those before.
struct Order {
    /// Where each row is in the batch.
    rows: Vec<usize>,
    times: Vec<Range<usize>>,
}

impl Order {
    fn new(sequences: &[Range<usize>], from_end: bool) -> Order {
        let mut sorted = sequences.to_vec();
        sorted.sort_by_key(|sequence| Reverse(sequence.len()));
        let running = |time| sorted.partition_point(|sequence| sequence.len() > time);
        let times = end_to_end((0..sorted[0].len()).map(running));
        let mut rows = Vec::new();
        for (time, running) in times.iter().enumerate() {
            let row = |sequence: &Range<usize>| {
                if from_end { sequence.end - 1 - time } else { sequence.start + time }
            };
            rows.extend(sorted[..running.len()].iter().map(row));
        }
        Order { rows, times }
    }

    /// The rows one step before those at `time`, if there is such a step.
    fn before(&self, time: usize) -> Option<Range<usize>> {
        let start = self.times[time.checked_sub(1)?].start;
        Some(start..start + self.times[time].len())
    }

    fn gather(&self, batch: &Matrix, cols: Range<usize>) -> Matrix {
        Matrix::from_rows(cols.len(), self.rows.iter().map(|&row| &batch.row(row)[cols.clone()]))
    }

    /// Adds rows in this order to their places in `batch`, from column `col`.
    fn add_back(&self, ordered: &Matrix, batch: &mut Matrix, col: usize) {
        vectorised!(for (index, &row) in self.rows.iter().enumerate() {
            add_scaled(&mut batch.row_mut(row)[col..], 1.0, ordered.row(index));
        });
    }
}

/// One direction's run over a batch, with what going back needs. Its matrices are in [`Order`].
struct Sweep<'a> {
    layer: &'a Recurrent,
    weights: &'a [Matrix],
    precision: Precision,
    order: Order,
    inputs: Matrix,
    gates: Matrix,
    memory: Matrix,
    outputs: Matrix,
}

impl<'a> Sweep<'a> {
    fn forward(
        layer: &'a Recurrent,
        weights: &'a [Matrix],
        precision: Precision,
        order: Order,
        batch: &Matrix,
    ) -> Self {
        let Recurrent { cell, activation, units, .. } = *layer;
        let (inputs, stride) = (order.gather(batch, 0..layer.inputs), GATES * units);
        let mut bias = weights[2].data.clone();
        // Starting with this gate mostly open lets gradients reach far back.
        let keeping = cell.keeping_gate();
        bias[layer.columns(keeping..keeping + 1)].iter_mut().for_each(|bias| *bias += 1.0);
        let mut gates = Matrix::repeat(&bias, inputs.rows());
        Packed::new(weights[0].view(), precision).add_product(inputs.view(), &mut gates.data, stride);

        let recurrent = Packed::new(weights[1].view(), precision);
        let first_recurrent = layer.columns(cell.recurrent_gates()).start;
        let (mut memory, mut outputs) =
            (Matrix::zeros(inputs.rows(), units), Matrix::zeros(inputs.rows(), units));
        let blank = vec![0.0; units];
        for (time, now) in order.times.iter().enumerate() {
            let before = order.before(time);
            if let Some(before) = before.clone() {
                let sums = &mut gates.span_mut(now.clone())[first_recurrent..];
                recurrent.add_product(outputs.view().rows(before), sums, stride);
            }
            let (past, present) = memory.data.split_at_mut(now.start * units);
            vectorised!(for (index, row) in now.clone().enumerate() {
                let before =
                    before.as_ref().map_or(&blank[..], |it| &past[(it.start + index) * units..][..units]);
                cell.forward(
                    activation,
                    gates.row_mut(row),
                    before,
                    &mut present[index * units..],
                    outputs.row_mut(row),
                );
            });
        }
        Sweep { layer, weights, precision, order, inputs, gates, memory, outputs }
    }

    /// Adds to the weights' gradients, and gives that of the inputs.
    fn backward(mut self, gradient: &Matrix, direction: usize, gradients: &mut [Matrix]) -> (Order, Matrix) {
        let Sweep { layer, weights, precision, .. } = self;
        self.back_through_time(self.order.gather(gradient, layer.columns(direction..direction + 1)));
        add_rows(&mut gradients[2].data, &self.gates.data);

        let sums = self.gates.view().cols(layer.columns(layer.cell.input_gates()));
        let mut back = Matrix::zeros(sums.rows, layer.inputs);
        Packed::new(weights[0].view().transposed(), precision).add_product(
            sums,
            &mut back.data,
            layer.inputs,
        );
        let mut packed = Packed::new(sums, precision);
        packed.add_product(self.inputs.view().transposed(), &mut gradients[0].data, sums.cols);

        let mut last_outputs = Matrix::zeros(sums.rows, layer.units);
        for (time, now) in self.order.times.iter().enumerate() {
            if let Some(before) = self.order.before(time) {
                last_outputs.span_mut(now.clone()).copy_from_slice(self.outputs.span(before));
            }
        }
        if layer.cell.recurrent_gates() != layer.cell.input_gates() {
            packed =
                Packed::new(self.gates.view().cols(layer.columns(layer.cell.recurrent_gates())), precision);
        }
        packed.add_product(last_outputs.view().transposed(), &mut gradients[1].data, weights[1].cols);
        (self.order, back)
    }

    /// Replaces the gates' values with the gradients of their sums, from the last step to the first.
    fn back_through_time(&mut self, mut output_gradient: Matrix) {
        let Recurrent { cell, activation, units, .. } = *self.layer;
        let recurrent = Packed::new(self.weights[1].view().transposed(), self.precision);
        let mut carried = Matrix::zeros(self.order.times[0].len(), units);
        let blank = vec![0.0; units];
        for (time, now) in self.order.times.iter().enumerate().rev() {
            let before = self.order.before(time);
            vectorised!(for (index, row) in now.clone().enumerate() {
                let before = before.as_ref().map_or(&blank[..], |it| self.memory.row(it.start + index));
                let memory = Memory { before, after: self.memory.row(row) };
                cell.backward(
                    activation,
                    self.gates.row_mut(row),
                    memory,
                    output_gradient.row(row),
                    carried.row_mut(index),
                );
            });
            if let Some(before) = before {
                let sums =
                    self.gates.view().rows(now.clone()).cols(self.layer.columns(cell.recurrent_gates()));
                recurrent.add_product(sums, output_gradient.span_mut(before), units);
            }
        }
    }
}
