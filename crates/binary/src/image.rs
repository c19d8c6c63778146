//! A program as it stands in memory when it starts.

use std::ops::Range;

use weakspot_ir::Name;

use crate::cpu::Cpu;

/// Each import gets this much address space, so that `&import + offset` still names it.
pub(crate) const IMPORT_SPACING: u64 = 1024;

pub(crate) struct Segment {
    pub start: u64,
    /// The memory past `bytes` starts as zeros.
    pub size: u64,
    pub bytes: Vec<u8>,
    pub writable: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Symbol {
    pub name: Name,
    /// A function's has the mode in its lowest bit.
    pub address: u64,
    pub size: u64,
    pub function: bool,
    pub exported: bool,
}

pub(crate) struct Image {
    pub cpu: &'static Cpu,
    /// Added to every address of a relocatable file, so that small numbers aren't taken for addresses.
    pub bias: u64,
    /// In address order.
    pub segments: Vec<Segment>,
    /// Where instructions may be.
    pub code: Vec<Range<u64>>,
    /// `code` comes from section headers, so it holds no tables or strings but the functions' own.
    pub code_is_exact: bool,
    /// Without sections: the part of `code` that is known to hold all the functions, and nothing else.
    pub text: Option<Range<u64>>,
    /// Code that only passes calls on to imports.
    pub stubs: Vec<Range<u64>>,
    /// Writable memory that only the loader writes.
    pub fixed: Vec<Range<u64>>,
    /// Addresses that no object spans.
    pub boundaries: Vec<u64>,
    pub imports: Vec<Name>,
    pub import_base: u64,
    pub symbols: Vec<Symbol>,
    /// It is a copy of flash, which says nothing of what RAM starts with.
    pub is_dump: bool,
    pub entry: Option<u64>,
    /// Functions that the file's tables point to.
    pub starts: Vec<u64>,
    /// The base of the global offset table, or of small data.
    pub global_pointer: Option<u64>,
    /// DWARF sections, by name.
    pub debug: Vec<(&'static str, Vec<u8>)>,
    /// What relocation added to the addresses in them.
    pub debug_bias: u64,
}

impl Segment {
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.size)
    }
}

impl Image {
    pub fn new(cpu: &'static Cpu) -> Image {
        Image {
            cpu,
            bias: 0,
            segments: Vec::new(),
            code: Vec::new(),
            code_is_exact: false,
            text: None,
            stubs: Vec::new(),
            fixed: Vec::new(),
            boundaries: Vec::new(),
            imports: Vec::new(),
            import_base: 0,
            symbols: Vec::new(),
            is_dump: false,
            entry: None,
            starts: Vec::new(),
            global_pointer: None,
            debug: Vec::new(),
            debug_bias: 0,
        }
    }

    /// Puts the tables in the order that look-ups need.
    pub fn sort(&mut self) {
        self.segments.sort_by_key(|segment| segment.start);
        self.symbols.sort_by_key(|symbol| (symbol.address, !symbol.exported));
        self.boundaries.extend(self.segments.iter().flat_map(|segment| [segment.start, segment.end()]));
        self.boundaries.sort_unstable();
        self.boundaries.dedup();
        [&mut self.code, &mut self.stubs, &mut self.fixed].into_iter().for_each(merge);
    }

    fn segment_index(&self, address: u64) -> Option<usize> {
        let index = self.segments.partition_point(|segment| segment.start <= address).checked_sub(1)?;
        (address < self.segments[index].end()).then_some(index)
    }

    pub fn segment(&self, address: u64) -> Option<&Segment> {
        Some(&self.segments[self.segment_index(address)?])
    }

    /// The file's bytes from `address` to the end of its segment.
    pub fn bytes(&self, address: u64) -> &[u8] {
        let rest = self.segment(address).and_then(|it| it.bytes.get((address - it.start) as usize..));
        rest.unwrap_or_default()
    }

    pub fn read(&self, address: u64, size: usize) -> Option<u64> {
        Some(self.cpu.number(self.bytes(address).get(..size)?))
    }

    pub fn write(&mut self, address: u64, size: usize, value: u64) -> Option<()> {
        let index = self.segment_index(address)?;
        let segment = &mut self.segments[index];
        let bytes = segment.bytes.get_mut((address - segment.start) as usize..)?.get_mut(..size)?;
        bytes.copy_from_slice(&value.to_le_bytes()[..size]);
        if self.cpu.big_endian {
            bytes.reverse();
        }
        Some(())
    }

    pub fn is_constant(&self, address: u64) -> bool {
        self.segment(address).is_some_and(|segment| !segment.writable || contains(&self.fixed, address))
    }

    /// The value at `address`, if the program can't change it.
    pub fn constant(&self, address: u64, size: usize) -> Option<u64> {
        self.read(address, size).filter(|_| self.is_constant(address))
    }

    /// The terminated string at `address`, without its terminator, if the program can't change it.
    pub fn text(&self, address: u64) -> Option<&[u8]> {
        let text = std::ffi::CStr::from_bytes_until_nul(self.bytes(address)).ok()?;
        self.is_constant(address).then_some(text.to_bytes())
    }

    pub fn is_code(&self, address: u64) -> bool {
        contains(&self.code, address)
    }

    pub fn is_stub(&self, address: u64) -> bool {
        contains(&self.stubs, address)
    }

    /// Gives an import an address.
    pub fn add_import(&mut self, name: Name) -> u64 {
        self.imports.push(name);
        self.import_base.wrapping_add((self.imports.len() as u64 - 1) * IMPORT_SPACING)
    }

    /// The index of the import at `address`, and the offset inside it.
    pub fn import(&self, address: u64) -> Option<(usize, u64)> {
        let offset = address.checked_sub(self.import_base)?;
        let index = usize::try_from(offset / IMPORT_SPACING).ok().filter(|&it| it < self.imports.len())?;
        Some((index, offset % IMPORT_SPACING))
    }

    /// Whether a number in the code is likely to be an address. Only images that lie low leave any doubt.
    pub fn is_address(&self, value: u64) -> bool {
        let round = |value: u64| value.is_multiple_of(if value <= 0x1_0000 { 256 } else { 4096 });
        let plain_number = value < 256 || value < 0x4_0000 && (round(value) || round(value + 1));
        let mapped = || self.segment(value).or_else(|| self.segment(value - 1)).is_some();
        !plain_number && (mapped() || self.import(value).is_some())
    }

    /// The aligned words of a range that hold addresses: where each is, and what it holds.
    pub fn pointers(&self, range: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
        let word = self.cpu.word();
        let start = range.start.checked_next_multiple_of(word as u64).unwrap_or(range.end);
        let words = self.bytes(start).chunks_exact(word).map(|bytes| self.cpu.number(bytes));
        let last = range.end.saturating_sub(word as u64 - 1);
        (start..last).step_by(word).zip(words).filter(|&(_, value)| self.is_address(value))
    }
}

/// `ranges` are in order, and apart.
pub(crate) fn contains(ranges: &[Range<u64>], address: u64) -> bool {
    let after = ranges.partition_point(|range| range.start <= address);
    after > 0 && address < ranges[after - 1].end
}

/// Puts ranges in order, and joins those that touch.
pub(crate) fn merge(ranges: &mut Vec<Range<u64>>) {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let joined = next.start <= last.end;
        last.end = if joined { last.end.max(next.end) } else { last.end };
        joined
    });
}
