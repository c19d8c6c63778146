//! tar archives.

use std::io::Cursor;

use super::Format;
use crate::walk::{Container, Fault};

const BLOCK_BYTES: usize = 512;

pub(super) static FORMAT: Format =
    Format { name: "tar", magics: &[b"ustar"], magic_offset: 257, plausible, open };

fn plausible(bytes: &[u8]) -> bool {
    let Some(block) = bytes.get(..BLOCK_BYTES) else { return false };
    let mut header = ::tar::Header::from_byte_slice(block).clone();
    let stated = header.cksum().ok();
    header.set_cksum();
    stated == header.cksum().ok()
}

fn open(container: &mut Container, bytes: &[u8]) -> Result<(), Fault> {
    let mut archive = ::tar::Archive::new(Cursor::new(bytes));
    for entry in archive.entries_with_seek()? {
        let mut entry = entry?;
        let (name, kind) = (entry.path_bytes().into_owned(), entry.header().entry_type());
        let start = entry.raw_file_position() as usize;
        if kind.is_gnu_sparse() {
            let mut contents = Vec::new();
            container.length = start.saturating_add(entry.header().entry_size()? as usize);
            container.budget().read(&mut entry, &mut contents)??;
            container.unpacked(&name, contents)?;
            continue;
        }
        container.length = start.saturating_add(usize::try_from(entry.size()).unwrap_or(usize::MAX));
        let contents = bytes.get(start..container.length).ok_or_else(Fault::truncated)?;
        if kind.is_file() || kind.is_contiguous() {
            container.stored(&name, contents)?;
        }
    }
    Ok(())
}
