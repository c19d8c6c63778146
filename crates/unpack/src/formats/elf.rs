//! Programs that stand in an image without a file system around them.

use super::Format;
use crate::fields::Fields;
use crate::walk::{Container, Fault};

const MOST_SEGMENTS: usize = 128;

pub(super) static FORMAT: Format =
    Format { name: "ELF", magics: &[b"\x7fELF"], magic_offset: 0, plausible, open };

pub(crate) fn is_program(bytes: &[u8]) -> bool {
    FORMAT.has_magic(bytes)
}

fn plausible(bytes: &[u8]) -> bool {
    let Some(&[class @ (1 | 2), order @ (1 | 2), 1]) = bytes.get(4..7) else { return false };
    let header = Fields::new(bytes, order == 2);
    let (size_at, size) = if class == 1 { (40, 52) } else { (52, 64) };
    header.number(20, 4) == 1 && header.number(size_at, 2) == size && program_length(bytes) <= bytes.len()
}

/// Where the last segment or the table of sections ends.
pub(crate) fn program_length(bytes: &[u8]) -> usize {
    let header = Fields::new(bytes, bytes.get(5) == Some(&2));
    let word = if bytes.get(4) == Some(&2) { 8 } else { 4 };
    let (segments, sections) = (header.size(24 + word, word), header.size(24 + 2 * word, word));
    let [segment_size, segment_count, section_size, section_count] =
        [30, 32, 34, 36].map(|offset| header.size(offset + 3 * word, 2));
    let segment_ends = (0..segment_count.min(MOST_SEGMENTS)).map(|index| {
        let field =
            |words: usize| header.size(segments.saturating_add(index * segment_size + words * word), word);
        field(1).saturating_add(field(4))
    });
    segment_ends.fold(sections.saturating_add(section_size * section_count), usize::max).max(4)
}

fn open(container: &mut Container, bytes: &[u8]) -> Result<(), Fault> {
    container.length = program_length(bytes);
    Ok(container.stored(b"", bytes.get(..container.length).ok_or(Fault::Absent)?)?)
}
