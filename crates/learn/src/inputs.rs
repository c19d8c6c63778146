//! What classifiers read: sparse counts of words, or sequences of them.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

/// The word in a sequence's slot that holds nothing.
pub const EMPTY: u16 = 0;
/// The word that stands for all those outside the vocabulary.
pub const UNKNOWN: u16 = 1;

/// A count on a logarithmic scale: exact below 8, then four levels to each doubling. Always below 128.
pub fn level(count: u32) -> u8 {
    if count < 8 {
        return count as u8;
    }
    let shift = count.ilog2() - 2;
    (4 * shift + (count >> shift)) as u8
}

/// `ln(1 + count)` for the least count of a level.
pub fn magnitude(level: u8) -> f32 {
    MAGNITUDES[usize::from(level)]
}

pub(crate) static MAGNITUDES: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|level| {
        let count =
            if level < 8 { level as f64 } else { (4 + level % 4) as f64 * 2f64.powi(level as i32 / 4 - 1) };
        count.ln_1p() as f32
    })
});

/// Sparse rows of counts, each stored as its [`level`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    width: usize,
    ends: Vec<usize>,
    columns: Vec<u16>,
    levels: Vec<u8>,
}

impl Counts {
    pub fn new(columns: usize) -> Self {
        Self { width: columns, ..Self::default() }
    }

    /// Appends a row of (column, level), with no column twice.
    pub fn push(&mut self, row: impl IntoIterator<Item = (u16, u8)>) {
        for (column, level) in row.into_iter().filter(|&(_, level)| level > 0) {
            self.columns.push(column);
            self.levels.push(level);
        }
        self.ends.push(self.columns.len());
    }

    pub fn rows(&self) -> usize {
        self.ends.len()
    }

    pub fn columns(&self) -> usize {
        self.width
    }

    pub fn row(&self, index: usize) -> (&[u16], &[u8]) {
        let span = span(&self.ends, index);
        (&self.columns[span.clone()], &self.levels[span])
    }

    pub fn entries(&self, index: usize) -> impl Iterator<Item = (u16, u8)> + '_ {
        let (columns, levels) = self.row(index);
        columns.iter().copied().zip(levels.iter().copied())
    }

    /// Whether stored counts can be read without going out of bounds.
    pub(crate) fn is_sound(&self) -> bool {
        self.ends.is_sorted()
            && self.ends.last().copied().unwrap_or(0) == self.columns.len()
            && self.levels.len() == self.columns.len()
            && self.columns.iter().all(|&column| usize::from(column) < self.width)
    }
}

/// Rows of steps, each step `width` words.
#[derive(Clone, Debug, PartialEq)]
pub struct Sequences {
    pub width: usize,
    /// Every word is less than this.
    pub vocabulary: usize,
    ends: Vec<usize>,
    words: Vec<u16>,
}

impl Sequences {
    pub fn new(width: usize, vocabulary: usize) -> Self {
        Self { width, vocabulary, ends: Vec::new(), words: Vec::new() }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = u16>) {
        self.words.extend(row);
        self.ends.push(self.words.len());
    }

    pub fn rows(&self) -> usize {
        self.ends.len()
    }

    /// A row may be empty.
    pub fn row(&self, index: usize) -> &[u16] {
        &self.words[span(&self.ends, index)]
    }
}

pub(crate) fn span(ends: &[usize], index: usize) -> std::ops::Range<usize> {
    index.checked_sub(1).map_or(0, |previous| ends[previous])..ends[index]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Counts,
    Sequences,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Inputs {
    Counts(Counts),
    Sequences(Sequences),
}

impl Inputs {
    pub fn rows(&self) -> usize {
        match self {
            Self::Counts(counts) => counts.rows(),
            Self::Sequences(sequences) => sequences.rows(),
        }
    }

    /// # Panics
    /// When these are sequences: a classifier is only given the shape that its kind names.
    pub fn counts(&self) -> &Counts {
        match self {
            Self::Counts(counts) => counts,
            Self::Sequences(_) => panic!("a classifier of counts was given sequences"),
        }
    }

    /// # Panics
    /// When these are counts: a classifier is only given the shape that its kind names.
    pub fn sequences(&self) -> &Sequences {
        match self {
            Self::Sequences(sequences) => sequences,
            Self::Counts(_) => panic!("a classifier of sequences was given counts"),
        }
    }

    /// A copy of some rows.
    pub fn select(&self, rows: &[usize]) -> Self {
        let mut chosen = match self {
            Self::Counts(all) => Self::Counts(Counts::new(all.width)),
            Self::Sequences(all) => Self::Sequences(Sequences::new(all.width, all.vocabulary)),
        };
        chosen.extend(self, rows.iter().copied());
        chosen
    }

    /// Appends some rows of other inputs of the same shape.
    pub fn extend(&mut self, other: &Self, rows: impl Iterator<Item = usize>) {
        match self {
            Self::Counts(counts) => rows.for_each(|row| counts.push(other.counts().entries(row))),
            Self::Sequences(sequences) => {
                rows.for_each(|row| sequences.push(other.sequences().row(row).iter().copied()));
            }
        }
    }
}
