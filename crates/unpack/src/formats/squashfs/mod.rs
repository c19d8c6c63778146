//! SquashFS 4. The layout is that of Linux's `fs/squashfs/squashfs_fs.h`.

mod blocks;
mod tree;

use super::Format;
use crate::fields::Fields;
use crate::walk::{Container, Fault};
use blocks::{Compression, Image};

/// `shsq` and `qshs` are vendors' marks for LZMA.
pub(super) static FORMAT: Format = Format {
    name: "SquashFS",
    magics: &[b"hsqs", b"shsq", b"sqsh", b"qshs"],
    magic_offset: 0,
    plausible,
    open,
};

fn superblock(bytes: &[u8]) -> Fields<'_> {
    Fields::new(bytes, bytes.get(1) == Some(&b'q') || bytes.first() == Some(&b'q'))
}

fn plausible(bytes: &[u8]) -> bool {
    let superblock = superblock(bytes);
    let agrees = |size: u64, shift: u64| (12..=20).contains(&shift) && size == 1 << shift;
    match superblock.number(28, 2) {
        2 | 3 => agrees(superblock.number(51, 4), superblock.number(34, 2)),
        4 => agrees(superblock.number(12, 4), superblock.number(22, 2)),
        _ => false,
    }
}

fn open(container: &mut Container, bytes: &[u8]) -> Result<(), Fault> {
    let superblock = superblock(bytes);
    let version = superblock.number(28, 2);
    container.length = match version {
        2 => superblock.size(8, 4),
        3 => superblock.size(63, 8),
        _ => superblock.size(40, 8),
    };
    if version != 4 {
        return Err(Fault::Unsupported(format!("SquashFS {version}")));
    }
    if !matches!(&bytes[..4], b"hsqs" | b"shsq") {
        return Err(Fault::Unsupported("big-endian SquashFS".into()));
    }
    let bytes = bytes.get(..container.length).ok_or_else(Fault::truncated)?;
    let inode_table = superblock.size(64, 8);
    let first_block = bytes.get(inode_table.saturating_add(2)..).unwrap_or_default();
    let compression = Compression::new(superblock.number(20, 2), first_block)?;
    let mut image = Image::new(bytes, compression, superblock.size(12, 4), superblock.size(80, 8));

    let tables = tree::Tables { inodes: inode_table, directories: superblock.size(72, 8) };
    let mut files = tree::files(&mut image, tables, superblock.number(32, 8), container)?;
    // Files that share a fragment are read together, so that it is decoded once.
    files.sort_by_key(|(_, file)| file.fragment);
    for (path, file) in files {
        let contents = image.contents(&file, container.budget());
        container.member(&path, contents)?;
    }
    Ok(())
}
