//! Source lines, from DWARF.

use gimli::{Dwarf, EndianSlice, RunTimeEndian};

use crate::image::Image;

/// The sections that mapping an address to a line needs.
pub(crate) const SECTIONS: [&str; 10] = [
    ".debug_abbrev",
    ".debug_addr",
    ".debug_aranges",
    ".debug_info",
    ".debug_line",
    ".debug_line_str",
    ".debug_ranges",
    ".debug_rnglists",
    ".debug_str",
    ".debug_str_offsets",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// As the compiler recorded it.
    pub path: String,
    pub line: u32,
}

pub(crate) fn source_lines(image: &Image, addresses: &[u64]) -> Vec<Option<SourceLine>> {
    let order = if image.cpu.big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let dwarf = Dwarf::load(|id| {
        let section = image.debug.iter().find(|(name, _)| *name == id.name());
        gimli::Result::Ok(EndianSlice::new(section.map_or(&[], |(_, bytes)| bytes), order))
    });
    let context = dwarf.and_then(addr2line::Context::from_dwarf).ok();
    let line = |address: &u64| {
        let location = context.as_ref()?.find_location(address.wrapping_add(image.debug_bias)).ok()??;
        Some(SourceLine { path: location.file?.to_owned(), line: location.line? })
    };
    addresses.iter().map(line).collect()
}
