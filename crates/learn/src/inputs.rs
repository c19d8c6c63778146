//! What classifiers read: sparse counts of words, or sequences of them.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

/// The word in a sequence's slot that holds nothing.
pub const EMPTY: u16 = 0;
/// The word that stands for all those outside the vocabulary.
pub const UNKNOWN: u16 = 1;
/// The columns that the words outside a vocabulary share, by their hashes, in [`Inputs::Wide`].
pub const BUCKETS: usize = 1 << u16::BITS;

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

pub(crate) static MAGNITUDES: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|level| (least_count(level as u8) as f64).ln_1p() as f32));

pub(crate) fn least_count(level: u8) -> u64 {
    // No count has a higher level; only a damaged file does.
    let level = level.min(127);
    if level < 8 { level.into() } else { u64::from(4 + level % 4) << (level / 4 - 1) }
}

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

    /// The sum of the squares of a row's [`magnitude`]s.
    pub(crate) fn square(&self, index: usize) -> f32 {
        let magnitudes = &*MAGNITUDES;
        self.row(index).1.iter().map(|&level| magnitudes[usize::from(level)].powi(2)).sum()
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
    Wide,
    Sequences,
}

impl Shape {
    /// Whether a classifier that reads `other` can be given inputs of this shape.
    pub fn serves(self, other: Self) -> bool {
        self == other || (self, other) == (Self::Wide, Self::Counts)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Inputs {
    Counts(Counts),
    /// Counts, and the [`BUCKETS`] of the words that the vocabulary lacks. A row may name a bucket twice.
    Wide {
        known: Counts,
        rare: Counts,
    },
    Sequences(Sequences),
}

impl Inputs {
    /// With no rows yet.
    pub fn wide(columns: usize) -> Self {
        Self::Wide { known: Counts::new(columns), rare: Counts::new(BUCKETS) }
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Counts(counts) | Self::Wide { known: counts, .. } => counts.rows(),
            Self::Sequences(sequences) => sequences.rows(),
        }
    }

    /// # Panics
    /// When these are sequences: a classifier is only given the shape that its kind names.
    pub fn counts(&self) -> &Counts {
        match self {
            Self::Counts(counts) | Self::Wide { known: counts, .. } => counts,
            Self::Sequences(_) => panic!("a classifier of counts was given sequences"),
        }
    }

    /// # Panics
    /// When these are not wide: a classifier is only given the shape that its kind names.
    pub fn rare(&self) -> &Counts {
        let Self::Wide { rare, .. } = self else { panic!("a classifier of rare words was given none") };
        rare
    }

    /// # Panics
    /// When these are counts: a classifier is only given the shape that its kind names.
    pub fn sequences(&self) -> &Sequences {
        match self {
            Self::Sequences(sequences) => sequences,
            Self::Counts(_) | Self::Wide { .. } => panic!("a classifier of sequences was given counts"),
        }
    }

    /// A copy of some rows.
    pub fn select(&self, rows: &[usize]) -> Self {
        let mut chosen = match self {
            Self::Counts(all) => Self::Counts(Counts::new(all.width)),
            Self::Wide { known, .. } => Self::wide(known.width),
            Self::Sequences(all) => Self::Sequences(Sequences::new(all.width, all.vocabulary)),
        };
        chosen.extend(self, rows.iter().copied());
        chosen
    }

    /// Appends some rows of other inputs of the same shape.
    pub fn extend(&mut self, other: &Self, rows: impl Iterator<Item = usize>) {
        match self {
            Self::Counts(counts) => rows.for_each(|row| counts.push(other.counts().entries(row))),
            Self::Wide { known, rare } => rows.for_each(|row| {
                known.push(other.counts().entries(row));
                rare.push(other.rare().entries(row));
            }),
            Self::Sequences(sequences) => {
                rows.for_each(|row| sequences.push(other.sequences().row(row).iter().copied()));
            }
        }
    }
}
