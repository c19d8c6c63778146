//! The compressed blocks of a SquashFS image: metadata, data and fragments.

use std::collections::HashMap;

use crate::budget::Budget;
use crate::codec::Codec;
use crate::fields::Fields;
use crate::walk::Fault;

const METADATA_BYTES: usize = 8192;
const CACHED_METADATA_BLOCKS: usize = 4096;
const METADATA_IS_STORED: usize = 1 << 15;
const DATA_IS_STORED: usize = 1 << 24;
const NO_FRAGMENT: u32 = u32::MAX;
const FRAGMENT_ENTRY_BYTES: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Stream(Codec),
    Lz4,
    Lzo,
}

impl Compression {
    pub fn new(id: u64, first_block: &[u8]) -> Result<Self, Fault> {
        Ok(match id {
            // Some vendors compress with LZMA and leave gzip's number in the header.
            1 if first_block.starts_with(b"\x5d\0") => Compression::Stream(Codec::Lzma),
            1 => Compression::Stream(Codec::Zlib),
            2 => Compression::Stream(Codec::Lzma),
            3 => Compression::Lzo,
            4 => Compression::Stream(Codec::Xz),
            5 => Compression::Lz4,
            6 => Compression::Stream(Codec::Zstd),
            _ => return Err(Fault::Unsupported(format!("SquashFS with compression number {id}"))),
        })
    }
}

/// A place in a table of metadata: where its block starts in the image, and an offset in the decoded block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Cursor {
    pub block: usize,
    pub offset: usize,
}

pub(super) struct File {
    pub size: usize,
    pub first_block: usize,
    /// Where the packed size of each block is listed.
    pub block_sizes: Cursor,
    /// The block that holds its tail among those of other files.
    pub fragment: u32,
    pub fragment_offset: usize,
}

pub(super) struct Image<'a> {
    bytes: &'a [u8],
    compression: Compression,
    block_bytes: usize,
    fragment_table: usize,
    /// Decoded blocks by their start, each with the start of the next.
    metadata: HashMap<usize, (Vec<u8>, usize)>,
    fragment: (u32, Vec<u8>),
}

impl<'a> Image<'a> {
    pub fn new(bytes: &'a [u8], compression: Compression, block_bytes: usize, fragment_table: usize) -> Self {
        let (metadata, fragment) = (HashMap::new(), (NO_FRAGMENT, Vec::new()));
        Image { bytes, compression, block_bytes, fragment_table, metadata, fragment }
    }

    /// Reads `length` bytes of metadata, and moves the cursor past them.
    pub fn metadata(
        &mut self,
        cursor: &mut Cursor,
        length: usize,
        budget: &mut Budget,
    ) -> Result<Vec<u8>, Fault> {
        let mut read = Vec::new();
        while read.len() < length {
            if !self.metadata.contains_key(&cursor.block) {
                self.load_metadata(cursor.block, budget)?;
            }
            let (block, next) = &self.metadata[&cursor.block];
            let rest = block.get(cursor.offset..).filter(|_| !block.is_empty()).ok_or_else(misplaced)?;
            let taken = &rest[..rest.len().min(length - read.len())];
            budget.grow(&mut read, taken.len())?;
            read.extend_from_slice(taken);
            cursor.offset += taken.len();
            if cursor.offset == block.len() {
                *cursor = Cursor { block: *next, offset: 0 };
            }
        }
        Ok(read)
    }

    pub fn contents(&mut self, file: &File, budget: &mut Budget) -> Result<Vec<u8>, Fault> {
        let tail = if file.fragment == NO_FRAGMENT { 0 } else { file.size % self.block_bytes };
        let in_blocks = file.size - tail;
        let sizes =
            self.metadata(&mut { file.block_sizes }, 4 * in_blocks.div_ceil(self.block_bytes), budget)?;
        let (mut contents, mut start) = (Vec::new(), file.first_block);
        for size in sizes.chunks(4).map(|size| Fields::little(size).size(0, 4)) {
            let expected = self.block_bytes.min(in_blocks - contents.len());
            let end = contents.len() + expected;
            if size == 0 {
                budget.grow(&mut contents, expected)?;
                contents.resize(end, 0);
                continue;
            }
            self.data_block(start, size, &mut contents, budget)?;
            if contents.len() != end {
                return Err(Fault::damaged("a block has the wrong size"));
            }
            start += size & !DATA_IS_STORED;
        }
        if tail > 0 {
            self.load_fragment(file.fragment, budget)?;
            budget.grow(&mut contents, tail)?;
            contents.extend_from_slice(slice(&self.fragment.1, file.fragment_offset, tail)?);
        }
        Ok(contents)
    }

    fn load_metadata(&mut self, start: usize, budget: &mut Budget) -> Result<(), Fault> {
        let header = Fields::little(slice(self.bytes, start, 2)?).size(0, 2);
        let packed = slice(self.bytes, start + 2, header & !METADATA_IS_STORED)?;
        let mut block = Vec::new();
        self.decode(packed, header & METADATA_IS_STORED != 0, METADATA_BYTES, &mut block, budget)?;
        if self.metadata.len() == CACHED_METADATA_BLOCKS {
            self.metadata.clear();
        }
        self.metadata.insert(start, (block, start + 2 + packed.len()));
        Ok(())
    }

    fn load_fragment(&mut self, index: u32, budget: &mut Budget) -> Result<(), Fault> {
        if self.fragment.0 == index {
            return Ok(());
        }
        let per_block = METADATA_BYTES / FRAGMENT_ENTRY_BYTES;
        let pointer =
            slice(self.bytes, self.fragment_table.saturating_add(index as usize / per_block * 8), 8)?;
        let offset = index as usize % per_block * FRAGMENT_ENTRY_BYTES;
        let mut cursor = Cursor { block: Fields::little(pointer).size(0, 8), offset };
        let entry = self.metadata(&mut cursor, FRAGMENT_ENTRY_BYTES, budget)?;
        let (entry, mut block) = (Fields::little(&entry), Vec::new());
        self.data_block(entry.size(0, 8), entry.size(8, 4), &mut block, budget)?;
        self.fragment = (index, block);
        Ok(())
    }

    fn data_block(
        &self,
        start: usize,
        size: usize,
        output: &mut Vec<u8>,
        budget: &mut Budget,
    ) -> Result<(), Fault> {
        let packed = slice(self.bytes, start, size & !DATA_IS_STORED)?;
        self.decode(packed, size & DATA_IS_STORED != 0, self.block_bytes, output, budget)
    }

    /// Appends a block that decodes to at most `most` bytes.
    fn decode(
        &self,
        mut packed: &[u8],
        is_stored: bool,
        most: usize,
        output: &mut Vec<u8>,
        budget: &mut Budget,
    ) -> Result<(), Fault> {
        let start = output.len();
        budget.spend(packed.len())?;
        let mut decode_whole = |decode: fn(&[u8], &mut [u8]) -> Option<usize>| {
            budget.grow(output, most)?;
            output.resize(start + most, 0);
            let length =
                decode(packed, &mut output[start..]).ok_or(Fault::damaged("a block doesn't decode"))?;
            output.truncate(start + length);
            Ok::<_, Fault>(())
        };
        match self.compression {
            _ if is_stored => budget.read(packed, output)??,
            Compression::Stream(codec) => codec.decode(&mut packed, output, budget)??,
            Compression::Lz4 => decode_whole(|from, to| lz4_flex::block::decompress_into(from, to).ok())?,
            Compression::Lzo => decode_whole(|from, to| lzo::decompress_into(from, to).ok())?,
        }
        if output.len() - start > most { Err(Fault::damaged("a block is too large")) } else { Ok(()) }
    }
}

fn misplaced() -> Fault {
    Fault::damaged("an offset is out of range")
}

fn slice(bytes: &[u8], start: usize, length: usize) -> Result<&[u8], Fault> {
    bytes.get(start..).and_then(|rest| rest.get(..length)).ok_or_else(misplaced)
}
