//! RISC-V in 32 and 64 bits, with the standard convention.

use object::elf::*;

use super::{Convention, Cpu, Start, no_idiom, specification};
use crate::load::Site;

pub(super) const RISCV64: Cpu = Cpu {
    name: "riscv64",
    bits: 64,
    big_endian: false,
    elf_machine: EM_RISCV,
    specification: specification!("riscv.lp64d"),
    context: &[("MXL", 2)],
    mode: None,
    alignment: [2, 0],
    scratch: &["pc"],
    traps: &["ebreak", "unimp"],
    system_call: "ecall",
    convention: Convention {
        stack_pointer: "sp",
        link: Some("ra"),
        arguments: &["a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7"],
        private_arguments: &[],
        reserved_stack: 0,
        array_alignment: 4,
        results: &["a0", "a1", "fa0"],
        floats_apart: false,
        aligned_pairs: true,
        entry: &[("gp", Start::GlobalPointer), ("zero", Start::Zero)],
    },
    relocate,
    idiom: no_idiom,
};

pub(super) const RISCV32: Cpu = Cpu {
    name: "riscv32",
    bits: 32,
    specification: specification!("riscv.ilp32d"),
    context: &[("MXL", 1)],
    ..RISCV64
};

type Fields = &'static [(u8, u8, u8)];
const UPPER: Fields = &[(12, 12, 20)];
const LOAD: Fields = &[(20, 0, 12)];
const STORE: Fields = &[(7, 0, 5), (25, 5, 7)];
const BRANCH: Fields = &[(8, 1, 4), (25, 5, 6), (7, 11, 1), (31, 12, 1)];
const JUMP: Fields = &[(21, 1, 10), (20, 11, 1), (12, 12, 8), (31, 20, 1)];
const SHORT_BRANCH: Fields = &[(3, 1, 2), (10, 3, 2), (2, 5, 1), (5, 6, 2), (12, 8, 1)];
const SHORT_JUMP: Fields =
    &[(3, 1, 3), (11, 4, 1), (2, 5, 1), (7, 6, 1), (6, 7, 1), (9, 8, 2), (8, 10, 1), (12, 11, 1)];

fn relocate(site: &mut Site) -> Option<()> {
    let target = site.symbol.wrapping_add(site.addend(1)?);
    let distance = target.wrapping_sub(site.place);
    // The lower twelve bits are signed, so the upper ones are rounded.
    let rounded = |value: u64| value.wrapping_add(0x800);
    match site.kind {
        R_RISCV_32 => site.write(4, target),
        R_RISCV_64 => site.write(8, target),
        R_RISCV_JUMP_SLOT => site.bind(target),
        R_RISCV_RELATIVE => site.rebase(),
        R_RISCV_IRELATIVE => site.bind_indirect(),
        R_RISCV_BRANCH => site.scatter(4, distance, BRANCH),
        R_RISCV_JAL => site.scatter(4, distance, JUMP),
        R_RISCV_RVC_BRANCH => site.scatter(2, distance, SHORT_BRANCH),
        R_RISCV_RVC_JUMP => site.scatter(2, distance, SHORT_JUMP),
        R_RISCV_CALL | R_RISCV_CALL_PLT => {
            site.scatter(4, rounded(distance), UPPER)?;
            site.scatter(8, distance, &[(52, 0, 12)])
        }
        R_RISCV_HI20 => site.scatter(4, rounded(target), UPPER),
        R_RISCV_LO12_I => site.scatter(4, target, LOAD),
        R_RISCV_LO12_S => site.scatter(4, target, STORE),
        R_RISCV_PCREL_HI20 => site.scatter(4, rounded(distance), UPPER),
        R_RISCV_GOT_HI20 => {
            let entry = site.table_entry(target);
            site.scatter(4, rounded(entry.wrapping_sub(site.place)), UPPER)
        }
        // The symbol is the `auipc` that holds the upper bits.
        R_RISCV_PCREL_LO12_I | R_RISCV_PCREL_LO12_S => {
            let upper = site.relocation_at(site.symbol)?;
            let target = upper.symbol.wrapping_add(upper.explicit_addend?);
            let target = if upper.kind == R_RISCV_GOT_HI20 { site.table_entry(target) } else { target };
            let fields = if site.kind == R_RISCV_PCREL_LO12_I { LOAD } else { STORE };
            site.scatter(4, target.wrapping_sub(upper.place), fields)
        }
        R_RISCV_ADD8..=R_RISCV_ADD64 => add(site, 1 << (site.kind - R_RISCV_ADD8), target),
        R_RISCV_SUB8..=R_RISCV_SUB64 => add(site, 1 << (site.kind - R_RISCV_SUB8), target.wrapping_neg()),
        _ => None,
    }
}

fn add(site: &mut Site, size: usize, amount: u64) -> Option<()> {
    site.write(size, site.read(size)?.wrapping_add(amount))
}
