//! Memory dumps, which have no tables but a Cortex-M's vectors.

use std::ops::Range;

use crate::cpu::Cpu;
use crate::image::{Image, Segment};

/// Where Cortex-M devices have their RAM, the coupled kinds included.
const RAM: Range<u32> = 0x1000_0000..0x4000_0000;
/// The architecture's own sixteen vectors, and the most interrupts that a device may add.
const VECTORS: Range<usize> = 16..512;
/// Handlers lie no farther apart than this.
const LARGEST_FLASH: u32 = 1 << 24;

pub(crate) struct VectorTable {
    stack: u64,
    /// The first is the reset handler.
    pub handlers: Vec<u64>,
    size: u64,
}

impl VectorTable {
    pub fn cpu() -> &'static Cpu {
        Cpu::named("cortex-m").expect("it is listed")
    }

    pub fn read(bytes: &[u8]) -> Option<VectorTable> {
        let mut words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).take(VECTORS.end);
        let stack = words.next().filter(|top| RAM.contains(top) && top.is_multiple_of(4))?;
        let reset = words.clone().next().filter(|reset| reset & 1 == 1)?;
        let is_handler = |word: u32| word & 1 == 1 && word > 8 && word.abs_diff(reset) < LARGEST_FLASH;
        // Vendors keep checksums in the reserved vectors.
        let fits = |&(index, word): &(usize, u32)| word == 0 || is_handler(word) || (7..11).contains(&index);
        let vectors: Vec<_> = (1..).zip(words).take_while(fits).map(|(_, word)| word).collect();
        let handlers: Vec<_> =
            vectors.iter().filter(|&&word| is_handler(word)).map(|&word| word.into()).collect();
        // The least that a table has: reset, the non-maskable interrupt and the hard fault.
        let complete = vectors.get(..3).is_some_and(|first| first.iter().all(|&word| is_handler(word)));
        complete.then(|| VectorTable { stack: stack.into(), handlers, size: 4 + 4 * vectors.len() as u64 })
    }

    /// Where an image of `size` bytes that starts with this table was linked: the roundest address that fits.
    fn base(&self, size: u64) -> u64 {
        let (first, last) = (self.handlers.iter().min(), self.handlers.iter().max());
        let (first, last) = (first.copied().unwrap_or(0), last.copied().unwrap_or(0));
        let mut bases = (7..32).rev().map(|bits| first >> bits << bits);
        bases.find(|base| last - base < size).unwrap_or(first >> 16 << 16)
    }
}

/// `pieces` are addresses and their bytes. One with no address is placed by its vector table, or else at 0.
pub(crate) fn load_raw(pieces: Vec<(Option<u64>, Vec<u8>)>, cpu: &'static Cpu, entry: Option<u64>) -> Image {
    let mut image = Image::new(cpu);
    (image.entry, image.is_dump) = (entry, true);
    let mut stack = None;
    for (start, bytes) in pieces {
        let size = bytes.len() as u64;
        let vectors = VectorTable::read(&bytes).filter(|_| cpu.elf_machine == VectorTable::cpu().elf_machine);
        let start =
            start.or(vectors.as_ref().map(|it| it.base(size))).unwrap_or(0).min(u64::MAX - 0xffff - size);
        let mut code = start..start + size;
        if let Some(vectors) = vectors {
            image.cpu = VectorTable::cpu();
            image.entry = image.entry.or(vectors.handlers.first().copied());
            code.start += vectors.size.min(VECTORS.start as u64 * 4);
            stack = Some(vectors.stack);
            image.starts.extend(vectors.handlers);
        }
        image.entry = image.entry.or(Some(start | u64::from(cpu.alignment[0] == 0)));
        image.code.push(code);
        image.segments.push(Segment { start, size, bytes, writable: false });
    }
    if let Some(top) = stack {
        // The globals lie below the stack, in the same bank.
        let start = (top - 1) >> 24 << 24;
        if image.segments.iter().all(|it| it.end() <= start || it.start >= top) {
            image.segments.push(Segment { start, size: top - start, bytes: Vec::new(), writable: true });
        }
    }
    image.sort();
    image
}
