//! The inodes and directories of a SquashFS image.

use std::collections::HashSet;

use super::blocks::{Cursor, File, Image};
use crate::budget::Budget;
use crate::fields::Fields;
use crate::walk::{Container, Fault};

const LONGEST_PATH: usize = 1024;
const DIRECTORY: u64 = 1;
const REGULAR: u64 = 2;
const EXTENDED_DIRECTORY: u64 = 8;
const EXTENDED_REGULAR: u64 = 9;
/// A directory's size counts `.` and `..`, which aren't stored.
const IMPLIED_ENTRY_BYTES: usize = 3;

/// Where each table starts in the image.
#[derive(Clone, Copy)]
pub(super) struct Tables {
    pub inodes: usize,
    pub directories: usize,
}

enum Inode {
    /// Each name with its inode.
    Directory(Vec<(Vec<u8>, Cursor)>),
    File(File),
    Other,
}

/// Every regular file with its path. One with several hard links is listed under the first.
pub(super) fn files(
    image: &mut Image,
    tables: Tables,
    root: u64,
    container: &mut Container,
) -> Result<Vec<(Vec<u8>, File)>, Fault> {
    let root = cursor(tables.inodes, (root >> 16) as usize, root as u16 as usize);
    let (mut files, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![(Vec::new(), root)]);
    while let Some((path, place)) = pending.pop() {
        if !seen.insert(place) {
            continue;
        }
        match inode(image, tables, place, container.budget()) {
            Ok(Inode::Directory(_)) if path.len() > LONGEST_PATH => {
                container.member(&path, Err(Fault::damaged("a path is too long")))?
            }
            Ok(Inode::Directory(entries)) => pending.extend(
                entries.into_iter().rev().map(|(name, place)| ([&path[..], b"/", &name].concat(), place)),
            ),
            Ok(Inode::File(file)) => files.push((path, file)),
            Ok(Inode::Other) => {}
            Err(fault) => container.member(&path, Err(fault))?,
        }
    }
    Ok(files)
}

fn cursor(table: usize, block: usize, offset: usize) -> Cursor {
    Cursor { block: table.saturating_add(block), offset }
}

fn inode(image: &mut Image, tables: Tables, mut place: Cursor, budget: &mut Budget) -> Result<Inode, Fault> {
    let kind = Fields::little(&image.metadata(&mut place, 16, budget)?).number(0, 2);
    let length = match kind {
        DIRECTORY | REGULAR => 16,
        EXTENDED_DIRECTORY => 24,
        EXTENDED_REGULAR => 40,
        3..=7 | 10..=14 => return Ok(Inode::Other),
        _ => return Err(Fault::damaged("an inode is of no known type")),
    };
    let body = image.metadata(&mut place, length, budget)?;
    let body = Fields::little(&body);
    let file = |first_block, size, fragment_at: usize| {
        let (fragment, fragment_offset) = (body.number(fragment_at, 4) as u32, body.size(fragment_at + 4, 4));
        Ok(Inode::File(File { size, first_block, block_sizes: place, fragment, fragment_offset }))
    };
    let mut directory = |block, offset, size: usize| {
        let mut start = cursor(tables.directories, block, offset);
        let listing = image.metadata(&mut start, size.saturating_sub(IMPLIED_ENTRY_BYTES), budget)?;
        entries(&listing, tables.inodes, budget).map(Inode::Directory)
    };
    match kind {
        DIRECTORY => directory(body.size(0, 4), body.size(10, 2), body.size(8, 2)),
        EXTENDED_DIRECTORY => directory(body.size(8, 4), body.size(18, 2), body.size(4, 4)),
        REGULAR => file(body.size(0, 4), body.size(12, 4), 4),
        _ => file(body.size(0, 8), body.size(8, 8), 28),
    }
}

/// A listing is runs of entries, each run under a header that names the block with their inodes.
fn entries(mut listing: &[u8], inodes: usize, budget: &mut Budget) -> Result<Vec<(Vec<u8>, Cursor)>, Fault> {
    let mut take = |length: usize| listing.split_off(..length);
    let mut entries = Vec::new();
    while let Some(header) = take(12).map(Fields::little) {
        for _ in 0..=header.number(0, 4) {
            budget.count_entry()?;
            let entry = take(8).map(Fields::little).ok_or_else(Fault::truncated)?;
            let name = take(entry.size(6, 1) + 1).ok_or_else(Fault::truncated)?;
            entries.push((name.to_vec(), cursor(inodes, header.size(4, 4), entry.size(0, 2))));
        }
    }
    Ok(entries)
}
