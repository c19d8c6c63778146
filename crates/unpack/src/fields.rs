//! Fixed-width numbers in headers.

/// A header's bytes, with their order. A field past the end reads as zero.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a> {
    bytes: &'a [u8],
    big_endian: bool,
}

impl<'a> Fields<'a> {
    pub fn new(bytes: &'a [u8], big_endian: bool) -> Self {
        Fields { bytes, big_endian }
    }

    pub fn little(bytes: &'a [u8]) -> Self {
        Fields::new(bytes, false)
    }

    pub fn big(bytes: &'a [u8]) -> Self {
        Fields::new(bytes, true)
    }

    pub fn number(self, offset: usize, width: usize) -> u64 {
        let field = self.bytes.get(offset..).and_then(|rest| rest.get(..width)).unwrap_or_default();
        let append = |number, &byte| number << 8 | u64::from(byte);
        if self.big_endian { field.iter().fold(0, append) } else { field.iter().rev().fold(0, append) }
    }

    /// A number that is a size or an offset. It saturates on a 32-bit host.
    pub fn size(self, offset: usize, width: usize) -> usize {
        usize::try_from(self.number(offset, width)).unwrap_or(usize::MAX)
    }
}
