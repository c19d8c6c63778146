//! What an LSTM and a GRU do at one step of one sequence, in the same form as PyTorch's.
//!
//! Both have four gates' worth of sums. An LSTM's are input, forget, candidate and output, and each reads both
//! the step's input and the last output. A GRU's are the input's part of the candidate, reset, update, and the
//! last output's part of the candidate, which is kept apart because the reset gate scales it.

use std::ops::Range;

use crate::vector::{Activation, flush, sigmoid};

pub const GATES: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    Lstm,
    Gru,
}

/// The memory before and after one step. An LSTM's is its cell state, and a GRU's is its output.
#[derive(Clone, Copy)]
pub struct Memory<'a> {
    pub before: &'a [f32],
    pub after: &'a [f32],
}

impl Cell {
    /// The gates that read the step's input.
    pub fn input_gates(self) -> Range<usize> {
        if self == Cell::Lstm { 0..GATES } else { 0..GATES - 1 }
    }

    /// The gates that read the last step's output.
    pub fn recurrent_gates(self) -> Range<usize> {
        if self == Cell::Lstm { 0..GATES } else { 1..GATES }
    }

    /// The gate that, when open, keeps the memory.
    pub fn keeping_gate(self) -> usize {
        if self == Cell::Lstm { 1 } else { 2 }
    }

    /// Turns the sums in `gates` into the gates' values, and writes the next memory and the output.
    #[inline(always)]
    pub fn forward(
        self,
        activation: Activation,
        gates: &mut [f32],
        before: &[f32],
        after: &mut [f32],
        output: &mut [f32],
    ) {
        let units = before.len();
        let (after, output) = (&mut after[..units], &mut output[..units]);
        if self == Cell::Lstm {
            let [input, forget, candidate, reveal] = split(gates, units);
            for unit in 0..units {
                let (i, f, o) = (sigmoid(input[unit]), sigmoid(forget[unit]), sigmoid(reveal[unit]));
                let c = activation.apply(candidate[unit]);
                let memory = f * before[unit] + i * c;
                (input[unit], forget[unit], candidate[unit], reveal[unit]) = (i, f, c, o);
                (after[unit], output[unit]) = (memory, o * activation.apply(memory));
            }
        } else {
            let [candidate, reset, update, recalled] = split(gates, units);
            for unit in 0..units {
                let (r, z) = (sigmoid(reset[unit]), sigmoid(update[unit]));
                let c = activation.apply(candidate[unit] + r * recalled[unit]);
                let memory = c + z * (before[unit] - c);
                (candidate[unit], reset[unit], update[unit]) = (c, r, z);
                (after[unit], output[unit]) = (memory, memory);
            }
        }
    }

    /// Turns the gates' values into the gradients of their sums. `carried` comes as the gradient of the memory
    /// after the step, and leaves as that of the memory before it.
    #[inline(always)]
    pub fn backward(
        self,
        activation: Activation,
        gates: &mut [f32],
        memory: Memory,
        output_gradient: &[f32],
        carried: &mut [f32],
    ) {
        let units = carried.len();
        let (before, after) = (&memory.before[..units], &memory.after[..units]);
        let output_gradient = &output_gradient[..units];
        if self == Cell::Lstm {
            let [input, forget, candidate, reveal] = split(gates, units);
            for unit in 0..units {
                let (i, f, c, o) = (input[unit], forget[unit], candidate[unit], reveal[unit]);
                let (shown, outer) = (activation.apply(after[unit]), flush(output_gradient[unit]));
                let inner = flush(carried[unit] + outer * o * activation.slope(shown));
                input[unit] = inner * c * i * (1.0 - i);
                forget[unit] = inner * before[unit] * f * (1.0 - f);
                candidate[unit] = inner * i * activation.slope(c);
                reveal[unit] = outer * shown * o * (1.0 - o);
                carried[unit] = inner * f;
            }
        } else {
            let [candidate, reset, update, recalled] = split(gates, units);
            for unit in 0..units {
                let (c, r, z) = (candidate[unit], reset[unit], update[unit]);
                let outer = flush(carried[unit] + output_gradient[unit]);
                let inner = outer * (1.0 - z) * activation.slope(c);
                candidate[unit] = inner;
                reset[unit] = inner * recalled[unit] * r * (1.0 - r);
                update[unit] = outer * (before[unit] - c) * z * (1.0 - z);
                recalled[unit] = inner * r;
                carried[unit] = outer * z;
            }
        }
    }
}

#[inline(always)]
fn split(gates: &mut [f32], units: usize) -> [&mut [f32]; GATES] {
    let (first, rest) = gates.split_at_mut(units);
    let (second, rest) = rest.split_at_mut(units);
    let (third, rest) = rest.split_at_mut(units);
    [first, second, third, &mut rest[..units]]
}
