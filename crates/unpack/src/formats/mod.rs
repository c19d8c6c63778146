//! The formats that are searched for. Each has a file here and a line in [`FORMATS`].

mod cpio;
mod elf;
mod squashfs;
mod stream;
mod tar;
mod uimage;
mod unsupported;
mod zip;

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Input, MatchKind};

use crate::walk::{Container, Fault};
pub(crate) use elf::{is_program, program_length};

static FORMATS: &[&Format] = &[
    &cpio::FORMAT,
    &elf::FORMAT,
    &squashfs::FORMAT,
    &stream::BZIP2,
    &stream::GZIP,
    &stream::LZ4,
    &stream::LZMA,
    &stream::XZ,
    &stream::ZSTD,
    &tar::FORMAT,
    &uimage::FORMAT,
    &unsupported::CRAMFS,
    &unsupported::EXT,
    &unsupported::JFFS2,
    &unsupported::OLD_CPIO,
    &unsupported::OPENSSL,
    &unsupported::RAR,
    &unsupported::ROMFS,
    &unsupported::SEVEN_ZIP,
    &unsupported::UBI,
    &unsupported::UBIFS,
    &zip::FORMAT,
];

pub(crate) struct Format {
    pub name: &'static str,
    magics: &'static [&'static [u8]],
    /// Where the magic number stands in the container.
    magic_offset: usize,
    /// A check of the header, in constant time, that a magic number standing there by chance fails.
    /// At the start of a file, a distinctive magic number is enough without it.
    plausible: fn(&[u8]) -> bool,
    /// Hands over the members of the container that the bytes start with.
    pub open: fn(&mut Container, &[u8]) -> Result<(), Fault>,
}

impl Format {
    fn has_magic(&self, bytes: &[u8]) -> bool {
        let rest = bytes.get(self.magic_offset..).unwrap_or_default();
        self.magics.iter().any(|magic| rest.starts_with(magic))
    }
}

/// All the magic numbers in one automaton, and the format of each.
static MAGICS: LazyLock<(AhoCorasick, Vec<&Format>)> = LazyLock::new(|| {
    let (magics, formats): (Vec<&[u8]>, _) =
        FORMATS.iter().flat_map(|&format| format.magics.iter().map(move |&magic| (magic, format))).unzip();
    let automaton = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(magics);
    (automaton.expect("a few short patterns fit an automaton"), formats)
});

pub(crate) fn starts_container(head: &[u8]) -> bool {
    !is_program(head) && FORMATS.iter().any(|format| format.has_magic(head) && (format.plausible)(head))
}

/// The first likely container that starts at `earliest` or later and has its magic number at `from` or later:
/// its format, its start, and the place of its magic number.
pub(crate) fn find(
    bytes: &[u8],
    earliest: usize,
    mut from: usize,
) -> Option<(&'static Format, usize, usize)> {
    let (automaton, formats) = &*MAGICS;
    loop {
        let found = automaton.find(Input::new(bytes).range(from..))?;
        let format = formats[found.pattern()];
        from = found.start() + 1;
        let Some(start) = found.start().checked_sub(format.magic_offset).filter(|&start| start >= earliest)
        else {
            continue;
        };
        // Text, and magic numbers of fewer than four bytes, need their header to agree even at the start.
        let magic = &bytes[found.range()];
        let is_enough = start == 0 && magic.len() >= 4 && !magic.iter().all(u8::is_ascii_alphanumeric);
        if is_enough || (format.plausible)(&bytes[start..]) {
            return Some((format, start, found.start()));
        }
    }
}
