//! Dynamic linking, read as the loader reads it: from the dynamic segment, with no section headers.

use std::ops::Range;

use object::elf::{self, GnuHashHeader};
use object::read::StringTable;
use object::read::elf::{Dyn, GnuHashTable, Sym};
use object::{Endianness, Pod};

use super::elf::{Class, Target, add_symbol, relocation, symbol_name};
use super::relocate::{OffsetTable, Relocation, relocate};
use crate::Error;
use crate::image::Image;

const DT_RELRSZ: u32 = 35;
const DT_RELR: u32 = 36;
/// MIPS code reaches the table with signed 16-bit offsets from here.
pub(super) const MIPS_TABLE_MIDDLE: u64 = 0x7ff0;

struct Tags<'a, Elf: Class> {
    entries: &'a [Elf::Dyn],
    endian: Endianness,
    bias: u64,
}

impl<Elf: Class> Tags<'_, Elf> {
    fn value(&self, tag: u32) -> Option<u64> {
        let mut entries = self.entries.iter().take_while(|it| it.tag32(self.endian) != Some(elf::DT_NULL));
        Some(entries.find(|it| it.tag32(self.endian) == Some(tag))?.d_val(self.endian).into())
    }

    fn address(&self, tag: u32) -> Option<u64> {
        Some(self.value(tag)?.wrapping_add(self.bias))
    }

    /// The table that one tag points to and another gives the size of.
    fn table<'i, T: Pod>(&self, image: &'i Image, start: u32, size: u32) -> Result<&'i [T], Error> {
        let (Some(start), Some(size @ 1..)) = (self.address(start), self.value(size)) else { return Ok(&[]) };
        entries(image, start, size / size_of::<T>() as u64)
    }
}

fn entries<T: Pod>(image: &Image, start: u64, count: u64) -> Result<&[T], Error> {
    let table =
        usize::try_from(count).ok().and_then(|it| object::slice_from_bytes(image.bytes(start), it).ok());
    Ok(table.ok_or(Error::damaged("a table for dynamic linking lies outside the segments"))?.0)
}

pub(super) fn load<Elf: Class>(
    entries: &[Elf::Dyn],
    endian: Endianness,
    image: &mut Image,
) -> Result<(), Error> {
    let tags = Tags::<Elf> { entries, endian, bias: image.bias };
    let targets = read_symbols(&tags, image)?;
    let relocations = read_relocations(&tags, image, &targets)?;
    image.global_pointer = tags.address(elf::DT_PLTGOT).filter(|_| image.cpu.convention.link.is_none());
    relocate(image, &mut OffsetTable::default(), &relocations);
    rebase_packed(&tags, image)?;
    match tags.address(elf::DT_PLTGOT) {
        Some(table) if image.cpu.elf_machine == elf::EM_MIPS => {
            fill_mips_table(&tags, image, table, &targets)
        }
        Some(table) if !image.code_is_exact => fix_table(image, table, &relocations),
        _ => {}
    }
    add_starts(&tags, image);
    Ok(())
}

fn symbol_count<Elf: Class>(tags: &Tags<Elf>, image: &Image) -> Option<u64> {
    if let Some(hash) = tags.address(elf::DT_HASH) {
        return image.read(hash.wrapping_add(4), 4);
    }
    // A GNU hash table counts nothing when no symbol is exported, but the strings follow the symbols.
    let gap = tags.value(elf::DT_STRTAB)?.checked_sub(tags.value(elf::DT_SYMTAB)?);
    let hash = tags.address(elf::DT_GNU_HASH).map_or(&[][..], |hash| image.bytes(hash));
    let hashed =
        GnuHashTable::<Elf>::parse(tags.endian, hash).ok().and_then(|it| it.symbol_table_length(tags.endian));
    let unhashed =
        || Some(object::from_bytes::<GnuHashHeader<Endianness>>(hash).ok()?.0.symbol_base.get(tags.endian));
    hashed
        .map(u64::from)
        .or(gap.map(|gap| gap / size_of::<Elf::Sym>() as u64))
        .or_else(|| unhashed().map(u64::from))
}

fn read_symbols<Elf: Class>(tags: &Tags<Elf>, image: &mut Image) -> Result<Vec<Target>, Error> {
    let (Some(start), Some(count)) = (tags.address(elf::DT_SYMTAB), symbol_count(tags, image)) else {
        return Ok(Vec::new());
    };
    let symbols = entries::<Elf::Sym>(image, start, count)?.to_vec();
    let strings = tags.table::<u8>(image, elf::DT_STRTAB, elf::DT_STRSZ)?.to_vec();
    let strings = StringTable::new(&strings[..], 0, strings.len() as u64);
    let mut targets = Vec::new();
    for symbol in &symbols {
        let name = symbol.name(tags.endian, strings).unwrap_or_default();
        let mut address = symbol.st_value(tags.endian).into().wrapping_add(image.bias);
        if !symbol.is_undefined(tags.endian) {
            add_symbol(image, symbol, tags.endian, name, address, true);
        } else if !name.is_empty() {
            // On MIPS, the value of an import is the stub that binds it on its first call.
            if image.cpu.elf_machine == elf::EM_MIPS && address != image.bias {
                image.stubs.push(address..address.saturating_add(16));
            }
            address = image.add_import(symbol_name(name));
        }
        targets.push(Target { address, name: symbol_name(name), local: symbol.is_local() });
    }
    Ok(targets)
}

fn read_relocations<Elf: Class>(
    tags: &Tags<Elf>,
    image: &Image,
    targets: &[Target],
) -> Result<Vec<Relocation>, Error> {
    let mut all = Vec::new();
    let calls_are_explicit = tags.value(elf::DT_PLTREL) == Some(elf::DT_RELA.into());
    for (start, size, explicit) in [
        (elf::DT_REL, elf::DT_RELSZ, false),
        (elf::DT_RELA, elf::DT_RELASZ, true),
        (elf::DT_JMPREL, elf::DT_PLTRELSZ, calls_are_explicit),
    ] {
        let read = |entry: &Elf::Rela| relocation::<Elf>(entry, explicit, tags.endian, image.bias, targets);
        if explicit {
            all.extend(tags.table(image, start, size)?.iter().map(read));
        } else {
            all.extend(tags.table::<Elf::Rel>(image, start, size)?.iter().map(|it| read(&(*it).into())));
        }
    }
    Ok(all)
}

/// In `DT_RELR`, an even word is the place of a pointer, and an odd one a bitmap of the words after it.
fn rebase_packed<Elf: Class>(tags: &Tags<Elf>, image: &mut Image) -> Result<(), Error> {
    let (word, bits) = (image.cpu.word(), u64::from(image.cpu.bits));
    let mut next = 0;
    for entry in tags.table::<u8>(image, DT_RELR, DT_RELRSZ)?.to_vec().chunks_exact(word) {
        let entry = image.cpu.number(entry);
        let (first, map, count) = if entry & 1 == 0 {
            (entry.wrapping_add(image.bias), 1, 1)
        } else {
            (next, entry >> 1, bits - 1)
        };
        for index in (0..count).filter(|index| map >> index & 1 == 1) {
            rebase(image, first.wrapping_add(index * word as u64));
        }
        next = first.wrapping_add(count * word as u64);
    }
    Ok(())
}

fn rebase(image: &mut Image, place: u64) -> Option<()> {
    let word = image.cpu.word();
    image.write(place, word, image.read(place, word)?.wrapping_add(image.bias))
}

/// The MIPS table has no relocations: local addresses come first, then one entry for each later symbol.
fn fill_mips_table<Elf: Class>(tags: &Tags<Elf>, image: &mut Image, table: u64, targets: &[Target]) {
    let locals = tags.value(elf::DT_MIPS_LOCAL_GOTNO).unwrap_or(0).min(image.bytes(table).len() as u64 / 4);
    let globals = targets.iter().skip(tags.value(elf::DT_MIPS_GOTSYM).unwrap_or(u64::MAX) as usize);
    let mut place = table;
    for _ in 0..locals {
        rebase(image, place);
        place += 4;
    }
    for target in globals {
        image.write(place, 4, target.address);
        place += 4;
    }
    image.fixed.push(table..place);
    image.global_pointer = Some(table + MIPS_TABLE_MIDDLE);
}

/// With no section to mark its end, the table is the run of relocated words after its three reserved ones.
fn fix_table(image: &mut Image, table: u64, relocations: &[Relocation]) {
    let mut places: Vec<_> = relocations.iter().map(|it| it.place).collect();
    places.sort_unstable();
    let word = image.cpu.word() as u64;
    let mut end = table.saturating_add(3 * word);
    let points_into_code = |place| image.read(place, word as usize).is_some_and(|it| image.is_code(it));
    let mut fixed = Vec::new();
    while places.binary_search(&end).is_ok() && image.read(end, word as usize).is_some() {
        // Data that starts with pointers may follow, so only what points to code is taken.
        fixed.extend(points_into_code(end).then_some(end..end + word));
        end += word;
    }
    image.fixed.extend(fixed);
}

fn add_starts<Elf: Class>(tags: &Tags<Elf>, image: &mut Image) {
    let mut starts: Vec<_> =
        [elf::DT_INIT, elf::DT_FINI].iter().filter_map(|&tag| tags.address(tag)).collect();
    for (start, size) in [
        (elf::DT_PREINIT_ARRAY, elf::DT_PREINIT_ARRAYSZ),
        (elf::DT_INIT_ARRAY, elf::DT_INIT_ARRAYSZ),
        (elf::DT_FINI_ARRAY, elf::DT_FINI_ARRAYSZ),
    ] {
        if let (Some(start), Some(size)) = (tags.address(start), tags.value(size)) {
            starts.extend(image.pointers(start..start.saturating_add(size)).map(|(_, function)| function));
        }
    }
    image.starts.extend(starts);
    // Linkers put `.init` before all other code, and `.fini` after it.
    if let (Some(first), Some(last)) = (tags.address(elf::DT_INIT), tags.address(elf::DT_FINI)) {
        let holds_entry = |it: &Range<u64>| image.entry.is_some_and(|entry| it.contains(&entry));
        let is_code =
            |it: &Range<u64>| image.code.iter().any(|code| code.start <= it.start && it.end <= code.end);
        image.text = Some(first..last)
            .filter(|it| !image.code_is_exact && is_code(it) && (holds_entry(it) || image.entry.is_none()));
    }
}
