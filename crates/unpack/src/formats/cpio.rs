//! cpio archives in the "new ASCII" form, as initramfs uses.

use super::Format;
use crate::walk::{Container, Fault};

const HEADER_BYTES: usize = 110;
const TYPE_MASK: u32 = 0o170000;
const REGULAR: u32 = 0o100000;

pub(super) static FORMAT: Format =
    Format { name: "cpio", magics: &[b"070701", b"070702"], magic_offset: 0, plausible, open };

fn plausible(bytes: &[u8]) -> bool {
    // The upper halves of the mode and of the name's length are zero, which a dump in hexadecimal rarely has.
    bytes.get(..HEADER_BYTES).is_some_and(|header| {
        header.iter().all(u8::is_ascii_hexdigit) && &header[14..18] == b"0000" && &header[94..98] == b"0000"
    }) && ::cpio::NewcReader::new(bytes).is_ok()
}

fn open(container: &mut Container, bytes: &[u8]) -> Result<(), Fault> {
    loop {
        let mut rest = bytes.get(container.length..).unwrap_or_default();
        let entry = ::cpio::NewcReader::new(&mut rest)?.entry().clone();
        let start = bytes.len() - rest.len();
        let Some(contents) = rest.get(..entry.file_size() as usize) else {
            container.length = bytes.len();
            return Err(Fault::truncated());
        };
        container.length = (start + contents.len()).next_multiple_of(4);
        if entry.is_trailer() {
            return Ok(());
        }
        if entry.mode() & TYPE_MASK == REGULAR {
            container.stored(entry.name().as_bytes(), contents)?;
        }
    }
}
