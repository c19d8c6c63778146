//! Compressed files, told by their first bytes.

use std::io::{self, BufRead, Read};

/// Sixteen times what `xz -9` needs, so that only a damaged header asks for more.
const MAX_XZ_KIB: u32 = 1 << 20;

/// A decoder of `input`, or `input` back if it is not compressed.
pub fn decoder<R: BufRead + 'static>(mut input: R) -> io::Result<Result<Box<dyn Read>, R>> {
    Ok(Ok(match input.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            Box::new(lzma_rust2::XzReader::new_mem_limit(input, true, MAX_XZ_KIB))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(input)?),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
        _ => return Ok(Err(input)),
    }))
}
