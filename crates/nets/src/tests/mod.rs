mod arithmetic;
mod gradients;
mod training;

use fastrand::Rng;

use crate::{Activation, Architecture, Kind, Precision, Row, Rows};

const KINDS: [Kind; 8] =
    [Kind::Mlp, Kind::Cnn, Kind::Lstm, Kind::Blstm, Kind::Gru, Kind::Bgru, Kind::CnnLstm, Kind::CnnBlstm];
const VOCABULARY: u16 = 12;

struct Sentences(Vec<Vec<u16>>);

impl Sentences {
    /// Rows of these many steps, of two slots each.
    fn random(lengths: &[usize], random: &mut Rng) -> Sentences {
        Sentences(
            lengths.iter().map(|steps| (0..2 * steps).map(|_| random.u16(..VOCABULARY)).collect()).collect(),
        )
    }

    fn all(&self) -> Vec<Row<'_>> {
        (0..self.count()).map(|index| self.row(index)).collect()
    }
}

impl Rows for Sentences {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn row(&self, index: usize) -> Row<'_> {
        Row { ids: &self.0[index], values: vec![0.7; self.0[index].len()] }
    }
}

fn small(kind: Kind) -> Architecture {
    Architecture {
        kind,
        vocabulary: VOCABULARY.into(),
        slots: 2,
        embedding: 3,
        filters: 5,
        width: 3,
        hidden: 4,
        layers: 2,
        activation: Activation::Tanh,
        precision: Precision::F32,
    }
}
