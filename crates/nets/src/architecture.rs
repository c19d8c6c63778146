//! The kinds of network, and the layers that make each.

use serde::{Deserialize, Serialize};

use crate::layers::{Cell, Convolution, Dense, Dropout, Layer, Lookup, MaxPool, Reading, Recurrent, Shape};
use crate::{Activation, Error, Precision, check_range};

pub const MAX_WEIGHTS: u64 = 100_000_000;
/// The windows that a CNN-LSTM pools into one step.
const CNN_LSTM_POOL: usize = 4;

/// Model files hold a kind's position, so new ones go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Mlp,
    Cnn,
    Lstm,
    Blstm,
    Gru,
    Bgru,
    CnnLstm,
    CnnBlstm,
}

/// All that decides what a network computes, but for its weights. A kind ignores the sizes that it lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Architecture {
    pub kind: Kind,
    /// One more than the greatest word id.
    pub vocabulary: usize,
    /// The ids in a step of a sequence.
    pub slots: usize,
    /// The length of a word's vector.
    pub embedding: usize,
    pub filters: usize,
    /// The steps that a filter sees.
    pub width: usize,
    /// The units in a hidden layer, or in each direction of a recurrent one.
    pub hidden: usize,
    pub layers: usize,
    pub activation: Activation,
    pub precision: Precision,
}

pub struct Stack {
    pub lookup: Lookup,
    pub layers: Vec<Box<dyn Layer>>,
    /// The values in each step that the last layer gives.
    outputs: usize,
}

impl Architecture {
    pub(crate) fn stack(&self) -> Result<Stack, Error> {
        let sizes = [
            ("the vocabulary", self.vocabulary, 1 << 16),
            ("slots", self.slots, 64),
            ("embedding", self.embedding, 1024),
            ("filters", self.filters, 4096),
            ("width", self.width, 64),
            ("hidden", self.hidden, 4096),
            ("layers", self.layers, 16),
        ];
        for (name, value, most) in sizes {
            check_range(name, value as f64, 1.0, most.into())?;
        }
        let stack = match self.kind {
            Kind::Mlp => self.hidden_layers(self.counts().then(self.activation), self.layers - 1),
            Kind::Cnn => self.hidden_layers(self.convolution(usize::MAX), self.layers),
            Kind::Lstm => self.recurrent(self.embedding(), Cell::Lstm, 1),
            Kind::Blstm => self.recurrent(self.embedding(), Cell::Lstm, 2),
            Kind::Gru => self.recurrent(self.embedding(), Cell::Gru, 1),
            Kind::Bgru => self.recurrent(self.embedding(), Cell::Gru, 2),
            Kind::CnnLstm => self.recurrent(self.convolution(CNN_LSTM_POOL), Cell::Lstm, 1),
            Kind::CnnBlstm => self.recurrent(self.convolution(CNN_LSTM_POOL), Cell::Lstm, 2),
        };
        let stack = stack.then(Dropout).dense(1);
        let weights = stack.shapes().iter().map(|shape| shape.rows as u64 * shape.cols as u64).sum();
        if weights > MAX_WEIGHTS { Err(Error::TooLarge(weights)) } else { Ok(stack) }
    }

    fn counts(&self) -> Stack {
        Stack::new(Lookup { reading: Reading::Counts, vocabulary: self.vocabulary, size: self.hidden })
    }

    fn embedding(&self) -> Stack {
        let reading = Reading::Sequence { slots: self.slots };
        Stack::new(Lookup { reading, vocabulary: self.vocabulary, size: self.embedding })
    }

    fn convolution(&self, pool: usize) -> Stack {
        let (stack, Architecture { filters, width, .. }) = (self.embedding(), *self);
        let layer = Convolution { inputs: stack.outputs, filters, width, pool };
        Stack { outputs: filters, ..stack.then(layer).then(self.activation) }
    }

    fn hidden_layers(&self, stack: Stack, count: usize) -> Stack {
        (0..count).fold(stack, |stack, _| stack.dense(self.hidden).then(self.activation))
    }

    fn recurrent(&self, mut stack: Stack, cell: Cell, directions: usize) -> Stack {
        // An output that is fed back with no bound grows at every step, and overflows on a long row.
        let activation =
            if self.activation == Activation::Relu { Activation::Relu6 } else { self.activation };
        for _ in 0..self.layers {
            let (inputs, units) = (stack.outputs, self.hidden);
            let layer = Recurrent { cell, activation, inputs, units, directions };
            stack = Stack { outputs: directions * units, ..stack.then(layer) };
        }
        stack.then(MaxPool)
    }
}

impl Stack {
    fn new(lookup: Lookup) -> Stack {
        Stack { outputs: lookup.outputs(), lookup, layers: Vec::new() }
    }

    fn then(mut self, layer: impl Layer + 'static) -> Stack {
        self.layers.push(Box::new(layer));
        self
    }

    fn dense(self, outputs: usize) -> Stack {
        let layer = Dense { inputs: self.outputs, outputs };
        Stack { outputs, ..self.then(layer) }
    }

    /// The lookup's table, then each layer's matrices in order. The last is the bias of the one output.
    pub fn shapes(&self) -> Vec<Shape> {
        std::iter::once(self.lookup.shape())
            .chain(self.layers.iter().flat_map(|layer| layer.shapes()))
            .collect()
    }
}
