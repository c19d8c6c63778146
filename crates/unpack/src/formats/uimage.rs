//! U-Boot's legacy images: a header, then one payload or a table of them.

use super::Format;
use crate::fields::Fields;
use crate::walk::{Container, Fault};

const HEADER_BYTES: usize = 64;
const MULTI_FILE: u8 = 4;
const LZO: u8 = 4;

pub(super) static FORMAT: Format =
    Format { name: "uImage", magics: &[b"\x27\x05\x19\x56"], magic_offset: 0, plausible, open };

fn plausible(bytes: &[u8]) -> bool {
    let Some(header) = bytes.get(..HEADER_BYTES) else { return false };
    let mut crc = flate2::Crc::new();
    [&header[..4], &[0; 4], &header[8..]].into_iter().for_each(|part| crc.update(part));
    u64::from(crc.sum()) == Fields::big(header).number(4, 4)
}

// The payload is recognised by its own magic number, since vendors misstate its compression.
fn open(container: &mut Container, bytes: &[u8]) -> Result<(), Fault> {
    container.length = HEADER_BYTES;
    let (header, rest) = bytes.split_at_checked(HEADER_BYTES).ok_or_else(Fault::truncated)?;
    let payload = rest.get(..Fields::big(header).size(12, 4)).ok_or_else(Fault::truncated)?;
    container.length += payload.len();
    if header[31] == LZO {
        return Err(Fault::Unsupported("a uImage compressed with LZO".into()));
    }
    if header[30] != MULTI_FILE {
        return Ok(container.stored(b"", payload)?);
    }
    let sizes = (0..).map(|index| Fields::big(payload).size(4 * index, 4)).take_while(|&size| size != 0);
    let mut start = 4 * (sizes.clone().count() + 1);
    for (index, size) in sizes.enumerate() {
        let part = payload.get(start..).and_then(|rest| rest.get(..size)).ok_or_else(Fault::truncated)?;
        container.stored(format!("part{index}").as_bytes(), part)?;
        start += size.next_multiple_of(4);
    }
    Ok(())
}
