//! Applies relocations, with the tools that each CPU's formulas need.

use std::ops::Deref;

use rustc_hash::FxHashMap;
use weakspot_ir::Name;

use crate::image::Image;
use crate::operation::{mask, sign_extend};

#[derive(Clone, Copy)]
pub(crate) struct Relocation {
    pub kind: u32,
    pub place: u64,
    /// The symbol's address.
    pub symbol: u64,
    pub name: Name,
    pub local: bool,
    pub explicit_addend: Option<u64>,
}

/// The global offset table that an object file would get from the linker.
#[derive(Default)]
pub(super) struct OffsetTable {
    pub start: u64,
    pub entries: FxHashMap<u64, u64>,
}

/// One relocation, while it is applied.
pub(crate) struct Site<'a> {
    image: &'a mut Image,
    table: &'a mut OffsetTable,
    all: &'a [Relocation],
    index: usize,
}

/// A relocation of a kind that isn't known, or that points outside the image, changes nothing.
pub(super) fn relocate(image: &mut Image, table: &mut OffsetTable, all: &[Relocation]) {
    for index in 0..all.len() {
        (image.cpu.relocate)(&mut Site { image, table, all, index });
    }
}

/// Collects an immediate. Each field is its position in the instruction and in the value, and its width.
pub(crate) fn gather(instruction: u64, fields: &[(u8, u8, u8)]) -> u64 {
    fields.iter().map(|&(at, from, width)| (instruction >> at & mask(width)) << from).sum()
}

impl Deref for Site<'_> {
    type Target = Relocation;

    fn deref(&self) -> &Relocation {
        &self.all[self.index]
    }
}

impl Site<'_> {
    pub fn read_at(&self, place: u64, size: usize) -> Option<u64> {
        self.image.read(place, size)
    }

    pub fn read(&self, size: usize) -> Option<u64> {
        self.read_at(self.place, size)
    }

    pub fn write(&mut self, size: usize, value: u64) -> Option<()> {
        self.image.write(self.place, size, value)
    }

    /// The addend, from the relocation or else from the `size` bytes that it changes.
    pub fn addend(&self, size: usize) -> Option<u64> {
        self.explicit_addend.or_else(|| Some(sign_extend(self.read(size)?, size as u8 * 8) as u64))
    }

    /// The reverse of [`gather`].
    pub fn scatter(&mut self, size: usize, value: u64, fields: &[(u8, u8, u8)]) -> Option<()> {
        let put = |word: u64, &(at, from, width): &(u8, u8, u8)| {
            word & !(mask(width) << at) | (value >> from & mask(width)) << at
        };
        self.write(size, fields.iter().fold(self.read(size)?, put))
    }

    /// Fills a slot that the program only reads.
    pub fn bind(&mut self, value: u64) -> Option<()> {
        let word = self.image.cpu.word();
        self.write(word, value)?;
        self.image.fixed.push(self.place..self.place + word as u64);
        Some(())
    }

    /// Binds a slot to the function that chooses its value at run time, and bears the chosen one's name.
    pub fn bind_indirect(&mut self) -> Option<()> {
        self.bind(self.rebased()?)
    }

    /// Moves a pointer to where the image is.
    pub fn rebase(&mut self) -> Option<()> {
        self.write(self.image.cpu.word(), self.rebased()?)
    }

    fn rebased(&self) -> Option<u64> {
        Some(self.addend(self.image.cpu.word())?.wrapping_add(self.image.bias))
    }

    pub fn global_pointer(&self) -> u64 {
        self.image.global_pointer.unwrap_or(0)
    }

    /// The address of an entry of the global offset table that holds `value`.
    pub fn table_entry(&mut self, value: u64) -> u64 {
        let word = self.image.cpu.word();
        let next = self.table.start + (self.table.entries.len() * word) as u64;
        let entry = *self.table.entries.entry(value).or_insert(next);
        self.image.write(entry, word, value);
        entry
    }

    /// The next few relocations.
    pub fn later(&self) -> impl Iterator<Item = &Relocation> {
        self.all[self.index + 1..].iter().take(64)
    }

    /// Assemblers list a section's relocations in address order.
    pub fn relocation_at(&self, place: u64) -> Option<Relocation> {
        self.all.get(self.all.partition_point(|it| it.place < place)).copied().filter(|it| it.place == place)
    }
}
