//! The training rows before there is a vocabulary: their words, packed, and how widespread each word is.

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use weakspot_features::{Description, Vocabulary};
use weakspot_learn::{EMPTY, Inputs, Shape, UNKNOWN, level};
use weakspot_models::Reading;
use xxhash_rust::xxh3::Xxh3;

use crate::{
    dataset::Row,
    examples::{Examples, Labels, check_subject},
};

/// A word found in fewer rows than this teaches nothing, and its text is never kept.
const LEAST_ROWS: u32 = 2;
const LEVEL_BITS: u32 = 7;

pub struct Corpus {
    pub reading: Reading,
    shape: Shape,
    /// Each word's number, by its hash. Numbers start at 1, and common words come early, so they pack small.
    numbers: FxHashMap<u32, u32>,
    /// For each number less one, the clean and the flawed rows that have the word.
    spread: Vec<[u32; 2]>,
    /// For each number less one, the word's bucket. Only wide inputs need them.
    buckets: Vec<Option<u16>>,
    /// The words that reached `LEAST_ROWS`: each one's number, and where its text ends.
    named: Vec<(u32, usize)>,
    text: String,
    /// Batches of rows as varints. A row is its slots' numbers, or its words' numbers with their levels.
    packed: Vec<Vec<u8>>,
    labels: Labels,
    digest: Xxh3,
}

impl Corpus {
    pub fn new(reading: Reading, shape: Shape) -> Self {
        let (numbers, spread, buckets, named, text, packed, labels, digest) = Default::default();
        Self { reading, shape, numbers, spread, buckets, named, text, packed, labels, digest }
    }

    pub fn append(&mut self, rows: &[Row]) -> Result<()> {
        check_subject(rows, &self.reading)?;
        let describe = |description: &mut Description, row: &Row| {
            self.reading.describe(&row.function(), description);
            description.snapshot()
        };
        let descriptions: Vec<_> =
            rows.par_iter().with_min_len(16).map_init(Description::default, describe).collect();
        let batch: Vec<_> = rows.iter().zip(&descriptions).map(|(row, words)| self.add(row, words)).collect();
        let mut packed = postcard::to_stdvec(&batch)?;
        packed.shrink_to_fit();
        self.packed.push(packed);
        Ok(())
    }

    fn add(&mut self, row: &Row, description: &Description) -> Vec<u64> {
        self.labels.push(row);
        self.digest.update(row.code.as_bytes());
        self.digest.update(&[0, u8::from(row.label)]);
        let mut numbers = Vec::with_capacity(description.words().len());
        for word in description.words() {
            let number = *self.numbers.entry(word.hash).or_insert_with(|| {
                self.spread.push([0, 0]);
                self.buckets.extend((self.shape == Shape::Wide).then_some(word.bucket));
                self.spread.len() as u32
            });
            let spread = &mut self.spread[number as usize - 1];
            spread[usize::from(row.label)] += 1;
            if spread[0] + spread[1] == LEAST_ROWS {
                self.text.push_str(description.text(word));
                self.named.push((number, self.text.len()));
            }
            numbers.push(u64::from(number));
        }
        if self.shape == Shape::Sequences {
            let slots = description.sequence().take(self.reading.most_steps * self.reading.width());
            return slots.map(|slot| slot.map_or(0, |word| numbers[word])).collect();
        }
        for (number, word) in numbers.iter_mut().zip(description.words()) {
            *number = *number << LEVEL_BITS | u64::from(level(word.count));
        }
        numbers
    }

    pub fn digest(&self) -> String {
        format!("{:032x}", self.digest.digest128())
    }

    /// Keeps the `words` most widespread words, counting each class's rows as half of the whole.
    pub fn finish(self, words: usize) -> Result<(Vocabulary, Examples)> {
        let Self { reading, shape, numbers, spread, buckets, named, text, packed, labels, .. } = self;
        drop(numbers);
        let flawed = labels.flawed.iter().filter(|&&flawed| flawed).count() as u64;
        let clean = labels.flawed.len() as u64 - flawed;
        let mut ranked: Vec<usize> = (0..named.len()).collect();
        ranked.sort_by_key(|&word| {
            let [in_clean, in_flawed] = spread[named[word].0 as usize - 1].map(u64::from);
            std::cmp::Reverse(in_clean * flawed + in_flawed * clean)
        });
        ranked.truncate(words);
        let spelling = |&word: &usize| {
            text[word.checked_sub(1).map_or(0, |before| named[before].1)..named[word].1].to_owned()
        };
        let vocabulary = Vocabulary::new(ranked.iter().map(spelling).collect());
        let mut columns = vec![UNKNOWN; spread.len() + 1];
        columns[0] = EMPTY;
        ranked
            .iter()
            .zip(Vocabulary::FIRST_COLUMN..)
            .for_each(|(&word, column)| columns[named[word].0 as usize] = column);
        drop((spread, named, text));

        let mut inputs = vocabulary.no_rows(shape, reading.width());
        for batch in packed {
            for row in postcard::from_bytes::<Vec<Vec<u64>>>(&batch)? {
                unpack(&row, &columns, &buckets, &mut inputs);
            }
        }
        Ok((vocabulary, Examples { inputs, labels }))
    }
}

/// Appends a packed row. `columns` is by the words' numbers.
fn unpack(row: &[u64], columns: &[u16], buckets: &[Option<u16>], inputs: &mut Inputs) {
    let words = row.iter().map(|entry| ((entry >> LEVEL_BITS) as usize, (entry % (1 << LEVEL_BITS)) as u8));
    let in_vocabulary =
        |(number, level): (usize, u8)| (columns[number] != UNKNOWN).then(|| (columns[number], level));
    match inputs {
        Inputs::Sequences(sequences) => sequences.push(row.iter().map(|&number| columns[number as usize])),
        Inputs::Counts(counts) => counts.push(words.filter_map(in_vocabulary)),
        Inputs::Wide { known, rare } => {
            known.push(words.clone().filter_map(in_vocabulary));
            let others = words.filter(|&(number, _)| columns[number] == UNKNOWN);
            rare.push(others.filter_map(|(number, _)| Some((buckets[number - 1]?, 1))));
        }
    }
}
