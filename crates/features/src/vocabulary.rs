//! The words that a model knows, and their columns.

use rustc_hash::FxHashMap;
use weakspot_learn::{Counts, EMPTY, Inputs, Sequences, Shape, UNKNOWN, level};

use crate::{Description, Word, description::hash};

#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    words: Vec<String>,
    columns: FxHashMap<u32, u16>,
}

impl Vocabulary {
    /// The first word's column; the others follow in order.
    pub const FIRST_COLUMN: u16 = UNKNOWN + 1;
    pub const MAX_WORDS: usize = (u16::MAX - Self::FIRST_COLUMN) as usize;

    /// Keeps the first [`MAX_WORDS`](Self::MAX_WORDS).
    pub fn new(mut words: Vec<String>) -> Self {
        words.truncate(Self::MAX_WORDS);
        let columns = words.iter().map(|word| hash(word)).zip(Self::FIRST_COLUMN..=u16::MAX).collect();
        Self { words, columns }
    }

    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// The number of columns, with those of the empty slot and the unknown word.
    pub fn columns(&self) -> usize {
        self.words.len() + usize::from(Self::FIRST_COLUMN)
    }

    pub fn column(&self, hash: u32) -> Option<u16> {
        self.columns.get(&hash).copied()
    }

    /// The number under which a classifier gives the word's contribution.
    pub fn place(&self, word: &Word) -> Option<usize> {
        self.column(word.hash).map(usize::from).or_else(|| Some(self.columns() + usize::from(word.bucket?)))
    }

    /// Inputs with no rows yet. `width` is the words in a sequence's step.
    pub fn no_rows(&self, shape: Shape, width: usize) -> Inputs {
        match shape {
            Shape::Counts => Inputs::Counts(Counts::new(self.columns())),
            Shape::Wide => Inputs::wide(self.columns()),
            Shape::Sequences => Inputs::Sequences(Sequences::new(width, self.columns())),
        }
    }

    /// Appends a function's row. A sequence keeps its first `most_steps`.
    pub fn encode(&self, description: &Description, most_steps: usize, inputs: &mut Inputs) {
        let words = description.words();
        match inputs {
            Inputs::Counts(counts) => {
                counts
                    .push(words.iter().filter_map(|word| Some((self.column(word.hash)?, level(word.count)))));
            }
            Inputs::Wide { known, rare } => {
                let mut buckets = Vec::with_capacity(words.len());
                known.push(words.iter().filter_map(|word| {
                    let column = self.column(word.hash);
                    buckets.extend(word.bucket.filter(|_| column.is_none()));
                    Some((column?, level(word.count)))
                }));
                rare.push(buckets.into_iter().map(|bucket| (bucket, 1)));
            }
            Inputs::Sequences(sequences) => {
                let slots = description.sequence().take(most_steps.saturating_mul(sequences.width));
                sequences.push(
                    slots.map(|slot| slot.map_or(EMPTY, |at| self.column(words[at].hash).unwrap_or(UNKNOWN))),
                );
            }
        }
    }
}
