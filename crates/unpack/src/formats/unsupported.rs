//! Formats that are recognised so that they can be named, and are not opened.

use memchr::memmem;

use super::Format;
use crate::fields::Fields;
use crate::walk::{Container, Fault};

pub(super) static CRAMFS: Format = Format {
    name: "CramFS",
    magics: &[b"Compressed ROMFS"],
    magic_offset: 16,
    plausible: |bytes| matches!(Fields::little(bytes).number(0, 4), 0x28cd_3d45 | 0x453d_cd28),
    open: |container, bytes| skip(container, "CramFS", Fields::new(bytes, bytes[0] == 0x28).size(4, 4)),
};

/// The magic number with the state that follows it: cleanly unmounted.
pub(super) static EXT: Format = Format {
    name: "ext",
    magics: &[b"\x53\xef\x01\0"],
    magic_offset: 1080,
    plausible: |bytes| ext_length(bytes).is_some(),
    open: |container, bytes| skip(container, "ext2, ext3 or ext4", ext_length(bytes).ok_or(Fault::Absent)?),
};

/// The magic number with a node's type: a directory entry, an inode, or the mark of a clean block.
pub(super) static JFFS2: Format = Format {
    name: "JFFS2",
    magics: &[
        b"\x85\x19\x01\xe0",
        b"\x85\x19\x02\xe0",
        b"\x85\x19\x03\x20",
        b"\x19\x85\xe0\x01",
        b"\x19\x85\xe0\x02",
        b"\x19\x85\x20\x03",
    ],
    magic_offset: 0,
    plausible: |bytes| jffs2_node_length(bytes).is_some(),
    open: |container, bytes| skip(container, "JFFS2", jffs2_length(bytes)),
};

pub(super) static OLD_CPIO: Format = Format {
    name: "cpio",
    magics: &[b"070707"],
    magic_offset: 0,
    plausible: |bytes| {
        bytes.get(..76).is_some_and(|header| header.iter().all(|digit| matches!(digit, b'0'..=b'7')))
            && &bytes[59..62] == b"000"
    },
    open: |container, bytes| {
        skip(container, "cpio's old ASCII form", memmem::find(bytes, b"TRAILER!!!").unwrap_or(bytes.len()))
    },
};

/// What `openssl enc` writes.
pub(super) static OPENSSL: Format = Format {
    name: "OpenSSL",
    magics: &[b"Salted__"],
    magic_offset: 0,
    // 64 bytes of a cipher's output have about 57 different values; text and tables have far fewer.
    plausible: |bytes| {
        let mut seen = [false; 256];
        bytes
            .iter()
            .skip(8)
            .take(64)
            .filter(|&&byte| !std::mem::replace(&mut seen[usize::from(byte)], true))
            .count()
            >= 46
    },
    open: |container, bytes| {
        container.length = bytes.len();
        Err(Fault::Encrypted)
    },
};

pub(super) static RAR: Format = Format {
    name: "RAR",
    magics: &[b"Rar!\x1a\x07"],
    magic_offset: 0,
    plausible: |bytes| matches!(bytes[6..], [0, _, _, 0x73, ..] | [1, 0, _, _, _, _, _, 1 | 4, ..]),
    open: |container, bytes| skip(container, "RAR", bytes.len()),
};

pub(super) static ROMFS: Format = Format {
    name: "romfs",
    magics: &[b"-rom1fs-"],
    magic_offset: 0,
    plausible: |bytes| {
        let words = (0..128).map(|index| Fields::big(bytes).number(4 * index, 4));
        words.sum::<u64>() as u32 == 0
    },
    open: |container, bytes| skip(container, "romfs", Fields::big(bytes).size(8, 4)),
};

pub(super) static SEVEN_ZIP: Format = Format {
    name: "7z",
    magics: &[b"7z\xbc\xaf\x27\x1c"],
    magic_offset: 0,
    plausible: |bytes| bytes.get(12..32).is_some_and(|rest| crc(rest) == Fields::little(bytes).number(8, 4)),
    open: |container, bytes| {
        let header = Fields::little(bytes);
        skip(container, "7z", header.size(12, 8).saturating_add(header.size(20, 8)).saturating_add(32))
    },
};

pub(super) static UBI: Format = Format {
    name: "UBI",
    magics: &[b"UBI#"],
    magic_offset: 0,
    plausible: |bytes| bytes.get(4..8) == Some(b"\x01\0\0\0"),
    open: |container, bytes| skip(container, "UBI", ubi_length(bytes)),
};

pub(super) static UBIFS: Format = Format {
    name: "UBIFS",
    magics: &[b"\x31\x18\x10\x06"],
    magic_offset: 0,
    // The first node is the superblock: 4,096 bytes of type 6.
    plausible: |bytes| bytes.get(16..21) == Some(b"\0\x10\0\0\x06"),
    open: |container, bytes| {
        let superblock = Fields::little(bytes);
        skip(container, "UBIFS", superblock.size(36, 4).saturating_mul(superblock.size(40, 4)))
    },
};

/// The pieces of files that lie inside are passed over too: they would look damaged.
fn skip(container: &mut Container, name: &str, length: usize) -> Result<(), Fault> {
    container.length = length;
    Err(Fault::Unsupported(name.into()))
}

fn crc(bytes: &[u8]) -> u64 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().into()
}

fn ext_length(bytes: &[u8]) -> Option<usize> {
    let superblock = Fields::little(bytes.get(1024..)?);
    let (blocks, block_shift) = (superblock.size(4, 4), superblock.number(24, 4));
    let is_sound = blocks > 0 && block_shift <= 6 && superblock.number(20, 4) == u64::from(block_shift == 0);
    is_sound.then(|| blocks.saturating_mul(1024 << block_shift))
}

fn jffs2_node_length(bytes: &[u8]) -> Option<usize> {
    let header = bytes.get(..12)?;
    let fields = Fields::new(header, header[0] == 0x19);
    // JFFS2's CRC starts from zero and isn't inverted; a CRC is linear, so that of zeros takes both away.
    let is_sound = fields.number(0, 2) == 0x1985 && crc(&header[..8]) ^ crc(&[0; 8]) == fields.number(8, 4);
    is_sound.then(|| fields.size(4, 4).clamp(12, bytes.len()))
}

fn jffs2_length(bytes: &[u8]) -> usize {
    let mut end = 0;
    loop {
        let padding = bytes[end..].iter().take_while(|&&byte| byte == 0 || byte == 0xff).count();
        match jffs2_node_length(&bytes[end + padding..]) {
            Some(length) => end += padding + length,
            None => return end,
        }
    }
}

/// Every erase block starts with the magic number.
fn ubi_length(bytes: &[u8]) -> usize {
    let starts_block = |offset: usize| bytes.get(offset..).is_some_and(|rest| UBI.has_magic(rest));
    match (14..=22).map(|shift| 1 << shift).find(|&size| starts_block(size)) {
        Some(size) => size * (0..).take_while(|index| starts_block(index * size)).count(),
        None => bytes.len(),
    }
}
