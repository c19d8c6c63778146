//! The names and strings of a function, as hashes.
//!
//! Databases store these hashes, so a change to them needs a new format version.

/// What a word is, as far as its neighbours tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// Whoever copies a function may rename these freely.
    Variable,
    Member,
    /// A function, a macro, or the tag of a struct.
    Global,
    Text,
    Type,
}

impl Class {
    pub const ALL: [Class; 5] = [Class::Variable, Class::Member, Class::Global, Class::Text, Class::Type];
}

/// The 16 bits of a [`Word`] that a database keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tag(pub u16);

impl Tag {
    pub fn class(self) -> Class {
        Class::ALL[usize::from(self.0 % 8) % Class::ALL.len()]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Word(pub u32);

impl Word {
    pub fn new(class: Class, text: &str) -> Word {
        Word(Hash::default().with_text(text).finish() << 3 | class as u32)
    }

    pub fn tag(self) -> Tag {
        Tag(self.0 as u16)
    }

    pub fn class(self) -> Class {
        self.tag().class()
    }
}

/// A hash that is the same on every host and in every release.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hash(u64);

impl Hash {
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

    pub fn with(self, value: u32) -> Hash {
        Hash((self.0.rotate_left(23) ^ (u64::from(value) + 1)).wrapping_mul(Self::MULTIPLIER))
    }

    pub fn with_text(self, text: &str) -> Hash {
        text.bytes().fold(self, |hash, byte| hash.with(byte.into()))
    }

    pub fn finish(self) -> u32 {
        ((self.0 ^ self.0 >> 32).wrapping_mul(Self::MULTIPLIER) >> 32) as u32
    }
}
