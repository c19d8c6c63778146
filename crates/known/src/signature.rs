//! What a database keeps of one flawed function and its fix.

use serde::{Deserialize, Serialize};

use crate::body::{MOST_WORDS, Statement, weight};
use crate::word::Tag;

/// A longer function gets no signature, which bounds the work of aligning it.
pub(crate) const MOST_LINES: usize = 3000;
/// Stands for any word, once a signature has more words than a byte can number.
pub(crate) const ANY_WORD: u8 = u8::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The fix kept it.
    Kept,
    /// The fix kept it, and it is so far from the fix that only its shape is stored.
    Distant,
    Removed,
    Added,
    AddedCheck,
}

impl Role {
    const ALL: [Role; 5] = [Role::Kept, Role::Distant, Role::Removed, Role::Added, Role::AddedCheck];

    pub fn is_added(self) -> bool {
        matches!(self, Role::Added | Role::AddedCheck)
    }

    pub fn is_kept(self) -> bool {
        matches!(self, Role::Kept | Role::Distant)
    }
}

/// One statement of the flawed function or of the fixed one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Line<'a> {
    pub role: Role,
    pub shape: u16,
    pub weight: u32,
    /// The numbers of its words, in order.
    pub words: &'a [u8],
}

impl Line<'_> {
    pub fn has_shape_of(&self, statement: &Statement) -> bool {
        self.shape == statement.shape as u16
    }
}

/// The statements of both versions in one list, as in a diff. `B` is borrowed from a database or owned.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Pattern<B> {
    /// Three bytes a line: its shape, then its role and its count of words.
    lines: B,
    /// The words of the lines that aren't distant, one after the other.
    words: B,
    /// Two bytes for each word's number.
    tags: B,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin<'a> {
    /// Joined by `, `.
    pub cves: &'a str,
    /// Empty when it isn't known.
    pub project: &'a str,
    pub function: &'a str,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Signature<'a> {
    #[serde(borrow)]
    pub origin: Origin<'a>,
    #[serde(borrow)]
    pub pattern: Pattern<&'a [u8]>,
}

impl Pattern<Vec<u8>> {
    pub fn push_line(&mut self, role: Role, shape: u32, word_count: usize) {
        self.lines.extend((shape as u16).to_le_bytes());
        self.lines.push((word_count * 8) as u8 | role as u8);
    }

    pub fn push_word(&mut self, number: u8) {
        self.words.push(number);
    }

    pub fn push_tag(&mut self, tag: Tag) {
        self.tags.extend(tag.0.to_le_bytes());
    }

    pub fn borrowed(&self) -> Pattern<&[u8]> {
        Pattern { lines: &self.lines, words: &self.words, tags: &self.tags }
    }
}

impl<'a> Pattern<&'a [u8]> {
    /// It ends early where the bytes are damaged.
    pub fn lines(&self) -> impl Iterator<Item = Line<'a>> {
        let mut words = self.words;
        self.lines.as_chunks().0.iter().take(MOST_LINES).map_while(move |&[low, high, packed]| {
            let (role, count) = (*Role::ALL.get(usize::from(packed % 8))?, usize::from(packed / 8));
            let words = words.split_off(..if role == Role::Distant { 0 } else { count })?;
            Some(Line { role, shape: u16::from_le_bytes([low, high]), weight: weight(count), words })
        })
    }

    pub fn tags(&self) -> impl Iterator<Item = Tag> {
        self.tags.as_chunks().0.iter().take(ANY_WORD.into()).map(|&bytes| Tag(u16::from_le_bytes(bytes)))
    }
}

const _: () = assert!(MOST_WORDS * 8 <= u8::MAX as usize);
