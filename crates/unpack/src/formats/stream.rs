//! Compressed streams that stand alone.

use super::Format;
use crate::codec::Codec;
use crate::fields::Fields;
use crate::walk::{Container, Fault};

/// Bytes that follow a magic number by chance fail to decode well before they give this much.
const BEYOND_CHANCE: usize = 16 << 10;

pub(super) static BZIP2: Format = Format {
    name: "bzip2",
    magics: &[b"BZh"],
    magic_offset: 0,
    plausible: |bytes| bytes.get(4..10) == Some(b"1AY&SY"),
    open: |container, bytes| open(container, bytes, &BZIP2, Codec::Bzip2),
};

pub(super) static GZIP: Format = Format {
    name: "gzip",
    magics: &[b"\x1f\x8b\x08"],
    magic_offset: 0,
    plausible: |bytes| matches!(bytes, [_, _, _, 0..32, _, _, _, _, 0 | 2 | 4, 0..=19 | 255, ..]),
    open: |container, bytes| open(container, bytes, &GZIP, Codec::Gzip),
};

pub(super) static LZ4: Format = Format {
    name: "LZ4",
    magics: &[b"\x04\x22\x4d\x18"],
    magic_offset: 0,
    plausible: |bytes| matches!(bytes.get(4..6), Some([0x40..0x80, 0x40 | 0x50 | 0x60 | 0x70])),
    open: |container, bytes| open(container, bytes, &LZ4, Codec::Lz4),
};

/// It has no magic number: these are the settings of the `lzma` tool and of OpenWrt's kernels.
pub(super) static LZMA: Format = Format {
    name: "LZMA",
    magics: &[b"\x5d\0\0", b"\x6d\0\0"],
    magic_offset: 0,
    plausible: plausible_lzma,
    open: |container, bytes| open(container, bytes, &LZMA, Codec::Lzma),
};

pub(super) static XZ: Format = Format {
    name: "xz",
    magics: &[b"\xfd7zXZ\0"],
    magic_offset: 0,
    plausible: |bytes| matches!(bytes.get(6..8), Some([0, 0 | 1 | 4 | 10])),
    open: |container, bytes| open(container, bytes, &XZ, Codec::Xz),
};

pub(super) static ZSTD: Format = Format {
    name: "zstd",
    magics: &[b"\x28\xb5\x2f\xfd"],
    magic_offset: 0,
    plausible: |bytes| bytes.get(4).is_some_and(|descriptor| descriptor & 0x1b == 0),
    open: |container, bytes| open(container, bytes, &ZSTD, Codec::Zstd),
};

fn plausible_lzma(bytes: &[u8]) -> bool {
    let header = Fields::little(bytes);
    let (dictionary, size) = (header.number(1, 4), header.number(5, 8));
    dictionary.is_power_of_two()
        && (size == u64::MAX || (64..1 << 32).contains(&size))
        && header.number(13, 1) == 0
        && header.number(14, 4) != 0
}

fn open(container: &mut Container, bytes: &[u8], format: &Format, codec: Codec) -> Result<(), Fault> {
    let (mut rest, mut contents) = (bytes, Vec::new());
    let mut result = Ok(());
    // Parallel compressors write one file as several streams.
    while result.is_ok() && (container.length == 0 || format.has_magic(rest) && (format.plausible)(rest)) {
        container.budget().count_entry()?;
        result = codec.decode(&mut rest, &mut contents, container.budget())?;
        container.length = (bytes.len() - rest.len()).max(1);
    }
    container.budget().spend(bytes.len() - rest.len())?;
    if result.is_err() && !container.starts_file && contents.len() < BEYOND_CHANCE {
        return Err(Fault::Absent);
    }
    container.unpacked(b"", contents)?;
    Ok(result?)
}
