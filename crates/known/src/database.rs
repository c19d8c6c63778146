//! The database file, which is read in place.
//!
//! Its numbers are 32 bits, little-endian. After the magic number come the format version, a CRC-32 of all
//! that follows, the number of index entries, the index, and the signatures in `postcard`'s encoding. An index
//! entry is the hash of a statement and the offset of a signature that has it; entries are sorted.

use std::borrow::Cow;

use crate::body::Body;
use crate::signature::Signature;

const MAGIC: &[u8] = b"weakspot known\n\0";
const VERSION: u32 = 1;
const CHECKED_FROM: usize = MAGIC.len() + 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is not a database of known flaws; `weakspot known build` makes one")]
    NotADatabase,
    #[error("it has format version {0}, and this release reads version {VERSION}; update weakspot")]
    Version(u32),
    #[error("it is damaged or cut short; build it again")]
    Damaged,
}

/// Signatures of flawed functions and their fixes.
#[derive(Clone)]
pub struct Database {
    /// From the number of index entries on.
    contents: Cow<'static, [u8]>,
}

impl Database {
    /// The one inside the program. It costs nothing until it is searched.
    pub fn builtin() -> Database {
        Database { contents: Cow::Borrowed(&include_bytes!("../builtin.known")[CHECKED_FROM..]) }
    }

    pub fn open(mut bytes: Vec<u8>) -> Result<Database, Error> {
        let mut rest = bytes.strip_prefix(MAGIC).ok_or(Error::NotADatabase)?;
        let version = take_number(&mut rest).ok_or(Error::Damaged)?;
        if version != VERSION {
            return Err(Error::Version(version));
        }
        if take_number(&mut rest) != Some(crc32fast::hash(rest)) {
            return Err(Error::Damaged);
        }
        bytes.drain(..CHECKED_FROM);
        let database = Database { contents: Cow::Owned(bytes) };
        if database.parts().is_some() { Ok(database) } else { Err(Error::Damaged) }
    }

    /// The signatures that share an indexed statement with `body`.
    pub(crate) fn candidates(&self, body: &Body) -> impl Iterator<Item = Signature<'_>> {
        let (index, signatures) = self.parts().unwrap_or_default();
        let mut offsets = Vec::new();
        let mut keys: Vec<u32> =
            body.statements.iter().flat_map(|statement| [statement.shape, statement.outline]).collect();
        keys.sort_unstable();
        keys.dedup();
        for key in keys {
            let first = index.partition_point(|&[entry, _]| u32::from_le_bytes(entry) < key);
            let entries = index[first..].iter().take_while(|&&[entry, _]| u32::from_le_bytes(entry) == key);
            offsets.extend(entries.map(|&[_, offset]| u32::from_le_bytes(offset) as usize));
        }
        offsets.sort_unstable();
        offsets.dedup();
        offsets.into_iter().filter_map(|offset| postcard::from_bytes(signatures.get(offset..)?).ok())
    }

    fn parts(&self) -> Option<(&[IndexEntry], &[u8])> {
        let mut rest = &self.contents[..];
        let count = take_number(&mut rest)? as usize;
        let (index, signatures) = rest.split_at_checked(count.checked_mul(size_of::<IndexEntry>())?)?;
        Some((index.as_chunks().0.as_chunks().0, signatures))
    }
}

type IndexEntry = [[u8; 4]; 2];

fn take_number(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?))
}

/// The file for these signatures, each with the hashes under which it is found.
pub(crate) fn write<'a>(signatures: impl Iterator<Item = (Signature<'a>, Vec<u32>)>) -> Vec<u8> {
    let (mut index, mut records) = (Vec::new(), Vec::new());
    for (signature, keys) in signatures {
        index.extend(keys.into_iter().map(|key| [key, records.len() as u32]));
        records = postcard::to_extend(&signature, records).expect("strings and bytes always encode");
    }
    index.sort_unstable();
    let numbers = [index.len() as u32].into_iter().chain(index.into_iter().flatten());
    let contents: Vec<u8> = numbers.flat_map(u32::to_le_bytes).chain(records).collect();
    [MAGIC, &VERSION.to_le_bytes(), &crc32fast::hash(&contents).to_le_bytes(), &contents].concat()
}
