//! The words read in one function.

use std::ops::Range;

use rustc_hash::FxHashMap;

/// A distinct word of a description.
#[derive(Clone, Debug)]
pub struct Word {
    /// Stands for the text wherever words are looked up.
    pub hash: u32,
    pub count: u32,
    /// Its column in wide inputs if the vocabulary lacks it. A word that isn't in the sequence has none.
    pub bucket: Option<u16>,
    text: Range<u32>,
}

pub(crate) fn hash(word: &str) -> u32 {
    xxhash_rust::xxh3::xxh3_64(word.as_bytes()) as u32
}

/// A sequence of words, and how often each word occurs. Reuse one, to reuse its memory.
#[derive(Clone, Debug, Default)]
pub struct Description {
    words: Vec<Word>,
    places: FxHashMap<u32, u32>,
    /// The place of each word that is one ASCII character, or `NO_WORD`.
    characters: Vec<u32>,
    text: String,
    /// Places in `words`, or `NO_WORD`.
    sequence: Vec<u32>,
    joined: String,
}

const NO_WORD: u32 = u32::MAX;

impl Description {
    /// Appends the sequence's next slot, and counts its word. An empty word is an empty slot.
    pub fn push(&mut self, word: &str) {
        let place = match *word.as_bytes() {
            [] => NO_WORD,
            [byte] => self.add_character(byte, word),
            _ => self.add(word, 1, true),
        };
        self.sequence.push(place);
    }

    /// Counts a word that has no place in the sequence. One with a space in it is shown to users as a phrase.
    pub fn count(&mut self, word: &str, times: u32) {
        if times > 0 {
            self.add(word, times, false);
        }
    }

    /// Counts the word that `parts` spell together.
    pub fn count_joined(&mut self, parts: &[&str], times: u32) {
        if times > 0 {
            let mut joined = std::mem::take(&mut self.joined);
            joined.clear();
            joined.extend(parts.iter().copied());
            self.add(&joined, times, false);
            self.joined = joined;
        }
    }

    /// Half of all tokens are one character long, and need no hashing after the first time.
    fn add_character(&mut self, byte: u8, word: &str) -> u32 {
        self.characters.resize(128, NO_WORD);
        let place = self.characters[usize::from(byte)];
        match self.words.get_mut(place as usize) {
            Some(known) => known.count = known.count.saturating_add(1),
            None => self.characters[usize::from(byte)] = self.add(word, 1, true),
        }
        self.characters[usize::from(byte)]
    }

    fn add(&mut self, word: &str, times: u32, in_sequence: bool) -> u32 {
        let hash = hash(word);
        let place = *self.places.entry(hash).or_insert_with(|| {
            let start = self.text.len() as u32;
            self.text.push_str(word);
            let bucket = in_sequence.then_some(hash as u16);
            self.words.push(Word { hash, count: 0, bucket, text: start..self.text.len() as u32 });
            self.words.len() as u32 - 1
        });
        let count = &mut self.words[place as usize].count;
        *count = count.saturating_add(times);
        place
    }

    pub(crate) fn clear(&mut self) {
        self.words.clear();
        self.places.clear();
        // Clearing costs the table's capacity, so one huge function must not tax all that follow.
        self.places.shrink_to(1024);
        self.characters.clear();
        self.text.clear();
        self.sequence.clear();
    }

    /// A copy to read later, without the table that adding words needs.
    pub fn snapshot(&self) -> Self {
        let Self { words, text, sequence, .. } = self;
        Self { words: words.clone(), text: text.clone(), sequence: sequence.clone(), ..Self::default() }
    }

    /// In order of first appearance.
    pub fn words(&self) -> &[Word] {
        &self.words
    }

    pub fn text(&self, word: &Word) -> &str {
        &self.text[word.text.start as usize..word.text.end as usize]
    }

    /// Each slot's index into [`words`](Self::words); `None` for an empty slot.
    pub fn sequence(&self) -> impl Iterator<Item = Option<usize>> + '_ {
        self.sequence.iter().map(|&place| (place != NO_WORD).then_some(place as usize))
    }
}
