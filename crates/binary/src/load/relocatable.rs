//! Object files and kernel modules: lays their sections out, and links them.

use object::elf;
use object::read::elf::{ElfFile, SectionHeader, Sym};

use super::BIAS;
use super::dynamic::MIPS_TABLE_MIDDLE;
use super::elf::{Class, MOST_COPIES, Target, add_symbol, debug_section, section_relocations, symbol_name};
use super::relocate::{OffsetTable, relocate};
use crate::image::{Image, Segment};
use crate::{Error, lines};

/// Sections that take no room in the file are cut to this, so that everything stays in a branch's reach.
const LARGEST_SECTION: u64 = 1 << 26;

pub(super) fn load<Elf: Class>(file: &ElfFile<Elf>, image: &mut Image) -> Result<(), Error> {
    let (endian, sections) = (file.endian(), file.elf_section_table());
    (image.bias, image.debug_bias) = (BIAS, BIAS);
    image.code_is_exact = true;
    let mut positions = lay_out(file, image)?;
    // Each relocation takes more than a word of the file, and adds an entry at most.
    let room = sections.iter().filter(|it| matches!(it.sh_type(endian), elf::SHT_REL | elf::SHT_RELA));
    let room = room.map(|it| it.sh_size(endian).into() as usize / 2).sum::<usize>().min(file.data().len());
    let start = append(image, vec![0; room], room as u64, 4096, false);
    let middle = if image.cpu.elf_machine == elf::EM_MIPS { MIPS_TABLE_MIDDLE } else { 0 };
    image.global_pointer = Some(start + middle);
    let targets = read_symbols(file, image, &positions)?;
    // Debug sections are in memory only to be relocated. Their own symbols stay offsets.
    let mapped = image.segments.len();
    let mut debug = Vec::new();
    for name in lines::SECTIONS {
        if let (Some((index, _)), Some(bytes)) =
            (sections.section_by_name(endian, name.as_bytes()), debug_section(file, name))
        {
            let size = bytes.len() as u64;
            positions[index.0] = Some(append(image, bytes, size, 16, false));
            debug.push(name);
        }
    }
    let (mut table, mut room) = (OffsetTable { start, ..OffsetTable::default() }, file.data().len());
    for section in sections.iter() {
        if let Some(Some(changed)) = positions.get(section.sh_info(endian) as usize) {
            relocate(image, &mut table, &section_relocations(file, section, *changed, &targets, &mut room)?);
        }
    }
    image.debug = debug.into_iter().zip(image.segments.drain(mapped..).map(|it| it.bytes)).collect();
    Ok(())
}

/// Adds a segment past the last. A gap keeps the end of one from being the start of the next.
fn append(image: &mut Image, bytes: Vec<u8>, size: u64, alignment: u64, writable: bool) -> u64 {
    let start = image.segments.last().map_or(BIAS, |last| (last.end() + 16).next_multiple_of(alignment));
    image.segments.push(Segment { start, size, bytes, writable });
    start
}

fn lay_out<Elf: Class>(file: &ElfFile<Elf>, image: &mut Image) -> Result<Vec<Option<u64>>, Error> {
    let (endian, sections) = (file.endian(), file.elf_section_table());
    let mut positions = vec![None; sections.len()];
    let flags = |section: &Elf::SectionHeader| section.sh_flags(endian).into() as u32;
    let name = |section| sections.section_name(endian, section).unwrap_or_default();
    let mut loaded: Vec<_> = sections.enumerate().filter(|(_, it)| flags(it) & elf::SHF_ALLOC != 0).collect();
    // Code comes first, so that addresses in `.text` are its offsets; but Xtensa's literals must precede it.
    loaded.sort_by_key(|(_, it)| (flags(it) & elf::SHF_EXECINSTR == 0, !name(it).starts_with(b".literal")));
    let mut room = file.data().len() * MOST_COPIES;
    for (index, section) in loaded {
        let bytes = section.data(endian, file.data())?;
        room = room.checked_sub(bytes.len()).ok_or(Error::damaged("its sections overlap"))?;
        let size = section.sh_size(endian).into().min(LARGEST_SECTION).max(bytes.len() as u64);
        if size > 0 {
            let writable =
                flags(section) & elf::SHF_WRITE != 0 && !name(section).starts_with(b".data.rel.ro");
            let start = append(image, bytes.to_vec(), size, 16, writable);
            if flags(section) & elf::SHF_EXECINSTR != 0 && !name(section).starts_with(b".literal") {
                image.code.push(start..start + bytes.len() as u64);
            }
            positions[index.0] = Some(start);
        }
    }
    Ok(positions)
}

fn read_symbols<Elf: Class>(
    file: &ElfFile<Elf>,
    image: &mut Image,
    positions: &[Option<u64>],
) -> Result<Vec<Target>, Error> {
    let (endian, table) = (file.endian(), file.elf_symbol_table());
    let mut targets = Vec::new();
    for (index, symbol) in table.enumerate() {
        let name = symbol.name(endian, table.strings())?;
        let section = table.symbol_section(endian, symbol, index)?;
        let position = section.and_then(|it| *positions.get(it.0)?);
        let mut address = position.unwrap_or(0).wrapping_add(symbol.st_value(endian).into());
        if symbol.is_common(endian) {
            address = append(image, Vec::new(), symbol.st_size(endian).into().min(LARGEST_SECTION), 16, true);
        }
        if position.is_some() || symbol.is_common(endian) {
            add_symbol(image, symbol, endian, name, address, true);
        }
        targets.push(Target { address, name: symbol_name(name), local: symbol.is_local() });
    }
    image.import_base = append(image, Vec::new(), 0, 4096, false);
    for (target, symbol) in targets.iter_mut().zip(table.iter()) {
        if target.name == "_GLOBAL_OFFSET_TABLE_" {
            target.address = image.global_pointer.unwrap_or(0);
        } else if symbol.is_undefined(endian) && !target.name.is_empty() {
            target.address = image.add_import(target.name);
        }
    }
    Ok(targets)
}
