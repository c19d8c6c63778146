//! Machine code to `ir`: ELF files and firmware images, their functions, and what those do.
//!
//! The work goes one way. `load` makes a memory image, `decode` turns its instructions into steps, and
//! `recover` finds the functions, each with a `graph` of its values. `infer` works out parameters and objects
//! over the whole program, and `lower` writes the `ir`. Only `cpu`, and `load` for the quirks of ELF, know one CPU
//! from another.

mod catalog;
mod cpu;
mod decode;
mod emulate;
mod error;
mod graph;
mod image;
mod infer;
mod kind;
mod library;
mod lines;
mod listing;
mod load;
mod lower;
mod operation;
mod recognise;
mod recover;

use weakspot_ir::{Name, Unit};

pub use cpu::Cpu;
pub use error::Error;
pub use kind::{Kind, identify};
pub use lines::SourceLine;
pub use listing::{Instruction, Operand, OperandKind};
pub use load::members;

use catalog::Catalog;
use image::Image;

/// Addresses are those that the file states. An object file's sections follow one another from 0, code first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    pub address: u64,
    pub size: u64,
    /// Its symbol, the library routine that it was recognised as, or `sub_` and its address.
    pub name: Name,
}

/// A program whose functions have been found.
pub struct Program {
    catalog: Catalog,
    functions: Vec<Function>,
}

impl Program {
    /// An executable, a shared library, an object file or a kernel module.
    pub fn from_elf(bytes: &[u8]) -> Result<Program, Error> {
        Ok(Program::new(load::load_elf(bytes)?))
    }

    /// A copy of flash. Without `base`, it lies where its Cortex-M vector table implies, or else at 0.
    pub fn from_raw(bytes: &[u8], cpu: &'static Cpu, base: Option<u64>) -> Result<Program, Error> {
        Ok(Program::new(load::load_raw(vec![(base, bytes.to_vec())], cpu, None)))
    }

    /// Pieces of memory, each with its address.
    pub fn from_memory(
        pieces: Vec<(u64, Vec<u8>)>,
        cpu: &'static Cpu,
        entry: Option<u64>,
    ) -> Result<Program, Error> {
        let pieces = pieces.into_iter().map(|(address, bytes)| (Some(address), bytes)).collect();
        Ok(Program::new(load::load_raw(pieces, cpu, entry)))
    }

    fn new(image: Image) -> Program {
        let catalog = Catalog::new(image);
        let function = |entry: &catalog::Entry| {
            let extent = entry.explored.extent(&catalog.image);
            Function { address: extent.start, size: extent.end.wrapping_sub(extent.start), name: entry.name }
        };
        Program { functions: catalog.entries.iter().map(function).collect(), catalog }
    }

    pub fn cpu(&self) -> &'static Cpu {
        self.catalog.image.cpu
    }

    /// In address order, which is that of the unit's functions too.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    pub fn lift(&self, path: Name) -> Unit {
        lower::lower(&self.catalog, path)
    }

    pub fn instructions(&self, function: &Function) -> Vec<Instruction> {
        let index = self.functions.binary_search_by_key(&function.address, |it| it.address);
        index.map(|index| listing::instructions(&self.catalog, index, |_| true)).unwrap_or_default()
    }

    /// The text of the instruction at `address`, if a function has one there.
    pub fn disassemble(&self, address: u64) -> Option<String> {
        let moved = address.wrapping_add(self.catalog.image.bias);
        let owner = self.catalog.entries.iter().position(|it| image::contains(&it.explored.code, moved))?;
        Some(listing::instructions(&self.catalog, owner, |it| it == address).pop()?.text)
    }

    /// The source line of each address, where the file has DWARF.
    pub fn source_lines(&self, addresses: &[u64]) -> Vec<Option<SourceLine>> {
        lines::source_lines(&self.catalog.image, addresses)
    }
}
