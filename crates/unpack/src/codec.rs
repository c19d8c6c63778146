//! The compressed streams that containers use.

use std::io::{self, Read};

use crate::budget::{Budget, Refusal};

/// Twice what `xz -9` needs.
const DICTIONARY_KIB: u32 = 130 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Bzip2,
    Deflate,
    Gzip,
    Lz4,
    /// With the 13-byte header of `.lzma` files.
    Lzma,
    Xz,
    Zlib,
    Zstd,
}

impl Codec {
    /// Appends one stream's contents to `output`, and moves `input` past what was read.
    pub fn decode(
        self,
        input: &mut &[u8],
        output: &mut Vec<u8>,
        budget: &mut Budget,
    ) -> Result<io::Result<()>, Refusal> {
        let whole = *input;
        match self {
            Codec::Bzip2 => budget.read(bzip2::bufread::BzDecoder::new(input), output),
            Codec::Deflate => budget.read(flate2::bufread::DeflateDecoder::new(input), output),
            Codec::Gzip => budget.read(flate2::bufread::GzDecoder::new(input), output),
            Codec::Lz4 => budget.read(lz4_flex::frame::FrameDecoder::new(input), output),
            Codec::Xz => {
                budget.read(lzma_rust2::XzReader::new_mem_limit(input, false, DICTIONARY_KIB), output)
            }
            Codec::Zlib => budget.read(flate2::bufread::ZlibDecoder::new(input), output),
            Codec::Zstd => match ruzstd::decoding::StreamingDecoder::new(input) {
                Ok(reader) => budget.read(reader, output),
                Err(error) => Ok(Err(io::Error::other(error))),
            },
            Codec::Lzma => match lzma_rust2::LzmaReader::new_mem_limit(whole, DICTIONARY_KIB, None) {
                Ok(mut reader) => {
                    let result = budget.read(reader.by_ref(), output);
                    let (unread, read_ahead) = reader.into_parts();
                    *input = &whole[whole.len() - unread.len() - read_ahead.len()..];
                    result
                }
                Err(error) => Ok(Err(error)),
            },
        }
    }
}
