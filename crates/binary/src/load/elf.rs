//! ELF files: the header, segments, sections and symbols.

use object::read::elf::{ElfFile, FileHeader, ProgramHeader, Rela, SectionHeader, Sym};
use object::{Endianness, Object, ObjectSection, elf};
use weakspot_ir::Name;

use super::relocate::{OffsetTable, Relocation, relocate};
use super::{BIAS, VectorTable, dynamic, relocatable, unwind};
use crate::cpu::Cpu;
use crate::image::{Image, Segment, Symbol};
use crate::kind::elf_cpu;
use crate::{Error, lines};

/// Segments may share bytes of the file, but not without end.
pub(super) const MOST_COPIES: usize = 4;
/// How much a compressed debug section may grow.
const MOST_EXPANSION: u64 = 64;

pub(super) trait Class: FileHeader<Endian = Endianness> {}
impl<Header: FileHeader<Endian = Endianness>> Class for Header {}

pub(crate) fn load_elf(bytes: &[u8]) -> Result<Image, Error> {
    let cpu =
        elf_cpu(bytes).ok_or(Error::damaged("the ELF header is incomplete"))?.map_err(Error::Unsupported)?;
    let mut image = match cpu.bits {
        64 => load::<elf::FileHeader64<Endianness>>(bytes, cpu),
        _ => load::<elf::FileHeader32<Endianness>>(bytes, cpu),
    }?;
    image.sort();
    Ok(image)
}

fn load<Elf: Class>(bytes: &[u8], cpu: &'static Cpu) -> Result<Image, Error> {
    let file = ElfFile::<Elf>::parse(bytes)?;
    let (header, endian) = (file.elf_header(), file.endian());
    for (index, section) in file.elf_section_table().enumerate() {
        let past_end = |_| Error::damaged(format!("section {index} lies past the end of the file"));
        section.data(endian, bytes).map_err(past_end)?;
    }
    let mut image = Image::new(cpu);
    match header.e_type(endian) {
        elf::ET_REL => relocatable::load(&file, &mut image)?,
        elf::ET_EXEC | elf::ET_DYN => load_linked(&file, &mut image)?,
        other => return Err(Error::damaged(format!("{other} is not a type of ELF file"))),
    }
    Ok(image)
}

fn load_linked<Elf: Class>(file: &ElfFile<Elf>, image: &mut Image) -> Result<(), Error> {
    load_segments(file, image)?;
    let entry = file.entry();
    let moved = entry.wrapping_add(image.bias);
    image.entry = (entry != 0 || image.bias == 0).then_some(moved);
    read_sections(file, image);
    image.sort();
    let (endian, table) = (file.endian(), file.elf_symbol_table());
    for symbol in table.iter().filter(|symbol| !symbol.is_undefined(endian)) {
        let address = symbol.st_value(endian).into().wrapping_add(image.bias);
        add_symbol(image, symbol, endian, symbol.name(endian, table.strings())?, address, false);
    }
    let dynamic =
        file.elf_program_headers().iter().find_map(|it| it.dynamic(endian, file.data()).transpose());
    match dynamic {
        Some(entries) => dynamic::load::<Elf>(entries?, endian, image)?,
        None => load_static(file, image)?,
    }
    unwind::add_starts(file, image);
    if let Some(symbol) =
        image.symbols.iter().find(|it| ["_gp", "__global_pointer$"].contains(&it.name.as_str()))
    {
        image.global_pointer = Some(symbol.address);
    }
    for name in lines::SECTIONS {
        image.debug.extend(debug_section(file, name).map(|bytes| (name, bytes)));
    }
    Ok(())
}

fn load_segments<Elf: Class>(file: &ElfFile<Elf>, image: &mut Image) -> Result<(), Error> {
    let endian = file.endian();
    let headers = |kind| file.elf_program_headers().iter().filter(move |it| it.p_type(endian) == kind);
    let range = |it: &Elf::ProgramHeader, bias: u64| {
        let start = it.p_vaddr(endian).into().saturating_add(bias);
        start..start.saturating_add(it.p_memsz(endian).into())
    };
    let top = headers(elf::PT_LOAD).map(|it| range(it, 0).end).max();
    let top = top.ok_or(Error::damaged("it has no segment to load"))?;
    if top > u64::MAX - 0xffff {
        return Err(Error::damaged("a segment lies past the end of memory"));
    }
    if file.elf_header().e_type(endian) == elf::ET_DYN && top < 1 << 28 {
        image.bias = BIAS;
    }
    image.import_base = (top + image.bias + 0x1000).next_multiple_of(0x1000);
    let mut room = file.data().len() * MOST_COPIES;
    for header in headers(elf::PT_LOAD) {
        let bytes = header.data(endian, file.data());
        let bytes = bytes.map_err(|()| Error::damaged("a segment lies past the end of the file"))?;
        room = room.checked_sub(bytes.len()).ok_or(Error::damaged("its segments overlap"))?;
        let (range, flags) = (range(header, image.bias), header.p_flags(endian));
        let size = range.end - range.start;
        let bytes = bytes[..(bytes.len() as u64).min(size) as usize].to_vec();
        if flags & elf::PF_X != 0 {
            image.code.push(range.start..range.start + bytes.len() as u64);
        }
        if size > 0 {
            image.segments.push(Segment {
                start: range.start,
                size,
                bytes,
                writable: flags & elf::PF_W != 0,
            });
        }
    }
    image.fixed.extend(headers(elf::PT_GNU_RELRO).map(|it| range(it, image.bias)));
    Ok(())
}

/// Sections, where a file still has them, say more exactly than segments what is code and what is constant.
fn read_sections<Elf: Class>(file: &ElfFile<Elf>, image: &mut Image) {
    let (endian, table) = (file.endian(), file.elf_section_table());
    let mut code = Vec::new();
    for section in table.iter() {
        let flags = section.sh_flags(endian).into() as u32;
        if flags & elf::SHF_ALLOC == 0 || flags & elf::SHF_TLS != 0 {
            continue;
        }
        let start = section.sh_addr(endian).into().saturating_add(image.bias);
        let range = start..start.saturating_add(section.sh_size(endian).into());
        image.boundaries.extend([range.start, range.end]);
        let name = table.section_name(endian, section).unwrap_or_default();
        if flags & elf::SHF_WRITE == 0 || name == b".got" || name.starts_with(b".data.rel.ro") {
            image.fixed.push(range.clone());
        }
        if name.starts_with(b".plt") || name == b".iplt" || name == b".MIPS.stubs" {
            image.stubs.push(range.clone());
        }
        if flags & elf::SHF_EXECINSTR != 0 && section.sh_type(endian) != elf::SHT_NOBITS {
            code.push(range);
        }
    }
    if !code.is_empty() {
        (image.code, image.code_is_exact) = (code, true);
    }
}

/// A static program relocates its own indirect functions, and a bare-metal one has a vector table.
fn load_static<Elf: Class>(file: &ElfFile<Elf>, image: &mut Image) -> Result<(), Error> {
    let mut room = file.data().len();
    for section in file.elf_section_table().iter() {
        if section.sh_flags(file.endian()).into() as u32 & elf::SHF_ALLOC != 0 {
            let relocations = section_relocations(file, section, image.bias, &[], &mut room)?;
            relocate(image, &mut OffsetTable::default(), &relocations);
        }
    }
    if let Some(table) = file.section_by_name(".got") {
        // MIPS code addresses the table from its middle, which start-up code is run to find.
        let pointer = table.address().wrapping_add(image.bias);
        image.global_pointer = Some(pointer).filter(|_| image.cpu.convention.link.is_none());
    }
    let vectors = image.boundaries.iter().find_map(|&start| VectorTable::read(image.bytes(start)));
    if let Some(vectors) = vectors.filter(|_| image.cpu.elf_machine == elf::EM_ARM) {
        image.cpu = VectorTable::cpu();
        image.starts.extend(vectors.handlers);
    }
    Ok(())
}

/// What a relocation needs to know of its symbol.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub address: u64,
    pub name: Name,
    pub local: bool,
}

impl Target {
    pub fn none() -> Target {
        Target { address: 0, name: Name::default(), local: true }
    }
}

pub(super) fn relocation<Elf: Class>(
    entry: &Elf::Rela,
    explicit: bool,
    endian: Endianness,
    base: u64,
    targets: &[Target],
) -> Relocation {
    let target = targets.get(entry.r_sym(endian, false) as usize).copied().unwrap_or_else(Target::none);
    Relocation {
        kind: entry.r_type(endian, false),
        place: base.wrapping_add(entry.r_offset(endian).into()),
        symbol: target.address,
        name: target.name,
        local: target.local,
        explicit_addend: explicit.then(|| entry.r_addend(endian).into() as u64),
    }
}

/// The relocations that a section holds, if any. `room` counts down the number that the file can hold.
pub(super) fn section_relocations<Elf: Class>(
    file: &ElfFile<Elf>,
    section: &Elf::SectionHeader,
    base: u64,
    targets: &[Target],
    room: &mut usize,
) -> Result<Vec<Relocation>, Error> {
    let endian = file.endian();
    let implicit = section.rel(endian, file.data())?.map_or(&[][..], |it| it.0);
    let explicit = section.rela(endian, file.data())?.map_or(&[][..], |it| it.0);
    *room =
        room.checked_sub(implicit.len() + explicit.len()).ok_or(Error::damaged("its sections overlap"))?;
    let implicit = implicit.iter().map(|it| relocation::<Elf>(&(*it).into(), false, endian, base, targets));
    Ok(implicit.chain(explicit.iter().map(|it| relocation::<Elf>(it, true, endian, base, targets))).collect())
}

pub(super) fn symbol_name(bytes: &[u8]) -> Name {
    // A symbol table may spell out the version: `memcpy@GLIBC_2.14`.
    let unversioned = bytes.split(|&byte| byte == b'@').next().unwrap_or_default();
    Name::from(&String::from_utf8_lossy(&unversioned[..unversioned.len().min(1024)]))
}

pub(super) fn add_symbol<S: Sym<Endian = Endianness>>(
    image: &mut Image,
    symbol: &S,
    endian: Endianness,
    name: &[u8],
    address: u64,
    visible: bool,
) {
    let function = matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC);
    let label = symbol.st_type() == elf::STT_NOTYPE && name.first() == Some(&b'_');
    if !name.is_empty()
        && (function || label || matches!(symbol.st_type(), elf::STT_OBJECT | elf::STT_COMMON))
    {
        // MIPS marks a 16-bit function here and not always in its address.
        let mode = u64::from(image.cpu.elf_machine == elf::EM_MIPS && symbol.st_other() >= 0xf0);
        image.symbols.push(Symbol {
            name: symbol_name(name),
            address: address | mode,
            size: symbol.st_size(endian).into(),
            function,
            exported: visible && !symbol.is_local(),
        });
    }
}

/// Debug information is a convenience, so a section that can't be read is left out.
pub(super) fn debug_section<Elf: Class>(file: &ElfFile<Elf>, name: &str) -> Option<Vec<u8>> {
    let packed = file.section_by_name(name)?.compressed_data().ok()?;
    let plausible = packed.uncompressed_size <= file.data().len() as u64 * MOST_EXPANSION;
    Some(plausible.then(|| packed.decompress())?.ok()?.into_owned())
}
