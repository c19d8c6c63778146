//! What is particular to each CPU.

mod aarch64;
mod arm;
mod mips;
mod riscv;
mod x86;
mod xtensa;

use std::sync::OnceLock;

use crate::decode::{Idiom, Machine};
use crate::image::Image;
use crate::load::Site;

const CPUS: &[Cpu] = &[
    x86::X86_64,
    x86::X86,
    arm::ARM,
    arm::CORTEX_M,
    aarch64::AARCH64,
    mips::MIPS,
    mips::MIPSEL,
    riscv::RISCV32,
    riscv::RISCV64,
    xtensa::XTENSA,
];

type Names = &'static [&'static str];

/// A CPU and its calling convention. Registers and fields are named as in its SLEIGH specification.
pub struct Cpu {
    pub name: &'static str,
    pub bits: u8,
    pub big_endian: bool,
    pub(crate) elf_machine: u16,
    pub(crate) specification: &'static [u8],
    pub(crate) context: &'static [(&'static str, u64)],
    /// The context field that the lowest bit of a code address sets, where there are two instruction sets.
    pub(crate) mode: Option<&'static str>,
    /// The alignment of an instruction in each mode; 0 for a mode that the CPU lacks.
    pub(crate) alignment: [u8; 2],
    /// Registers whose values needn't outlive an instruction.
    pub(crate) scratch: Names,
    /// The user operations that end execution.
    pub(crate) traps: Names,
    /// The user operation that enters the kernel.
    pub(crate) system_call: &'static str,
    pub(crate) convention: Convention,
    /// Applies one ELF relocation.
    pub(crate) relocate: fn(&mut Site) -> Option<()>,
    /// Recognises, at a code address, what the specification would spell out less usefully.
    pub(crate) idiom: fn(&Image, u64) -> Option<(u8, Idiom)>,
}

pub(crate) struct Convention {
    pub stack_pointer: &'static str,
    /// Where a call leaves the return address. Without it, that is pushed.
    pub link: Option<&'static str>,
    pub arguments: Names,
    /// Taken before `arguments`, by functions that the compiler needn't share with other code.
    pub private_arguments: Names,
    /// The stack space that a caller leaves below the arguments that don't fit in registers.
    pub reserved_stack: i64,
    /// What the compiler aligns a buffer on the stack to.
    pub array_alignment: i64,
    /// The register for an integer result, then the others that a call may set.
    pub results: Names,
    /// A variadic function takes floating-point arguments in registers of their own.
    pub floats_apart: bool,
    /// A 64-bit argument starts at an even word.
    pub aligned_pairs: bool,
    /// Registers whose value is known when a function starts.
    pub entry: &'static [(&'static str, Start)],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    Zero,
    GlobalPointer,
    OwnAddress,
}

impl Cpu {
    pub fn all() -> impl Iterator<Item = &'static Cpu> {
        CPUS.iter()
    }

    pub fn named(name: &str) -> Option<&'static Cpu> {
        Cpu::all().find(|cpu| cpu.name == name)
    }

    /// Loads the specification, the first time that it is needed.
    pub(crate) fn machine(&self) -> &'static Machine {
        static MACHINES: [OnceLock<Machine>; CPUS.len()] = [const { OnceLock::new() }; CPUS.len()];
        let index = Cpu::all().position(|cpu| cpu.name == self.name).expect("every CPU is listed");
        MACHINES[index].get_or_init(|| Machine::load(&CPUS[index]))
    }

    /// The size of a pointer, in bytes.
    pub(crate) fn word(&self) -> usize {
        usize::from(self.bits / 8)
    }

    /// The bytes that a call pushes.
    pub(crate) fn pushed(&self) -> i64 {
        if self.convention.link.is_none() { self.word() as i64 } else { 0 }
    }

    /// Reads up to eight bytes in this CPU's order.
    pub(crate) fn number(&self, bytes: &[u8]) -> u64 {
        let append = |value, &byte| value << 8 | u64::from(byte);
        if self.big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) }
    }

    /// The mode bit of a code address.
    pub(crate) fn mode_of(&self, address: u64) -> u64 {
        address & u64::from(self.mode.is_some())
    }

    /// A code address without its mode bit.
    pub(crate) fn plain(&self, address: u64) -> u64 {
        address - self.mode_of(address)
    }

    pub(crate) fn is_aligned(&self, address: u64) -> bool {
        let alignment = self.alignment[self.mode_of(address) as usize];
        alignment != 0 && self.plain(address).is_multiple_of(alignment.into())
    }
}

/// The compiled form of a specification that `build.rs` lists.
macro_rules! specification {
    ($name:literal) => {{
        static BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/", $name));
        BYTES
    }};
}
use specification;

fn no_idiom(_: &Image, _: u64) -> Option<(u8, Idiom)> {
    None
}
