//! MIPS32 and MIPS16e in both byte orders, with the o32 convention.

use object::elf::*;

use super::{Convention, Cpu, Start, no_idiom, specification};
use crate::load::Site;
use crate::operation::sign_extend;

pub(super) const MIPS: Cpu = Cpu {
    name: "mips",
    bits: 32,
    big_endian: true,
    elf_machine: EM_MIPS,
    specification: specification!("mips32be"),
    // The second flag reads `lwl` with `lwr` as one unaligned load, which is all that compilers use them for.
    context: &[("RELP", 1), ("PAIR_INSTRUCTION_FLAG", 1)],
    mode: Some("ISA_MODE"),
    alignment: [4, 2],
    scratch: &["pc", "ISAModeSwitch"],
    traps: &["trap", "break"],
    system_call: "syscall",
    convention: Convention {
        stack_pointer: "sp",
        link: Some("ra"),
        arguments: &["a0", "a1", "a2", "a3"],
        private_arguments: &[],
        reserved_stack: 16,
        array_alignment: 4,
        results: &["v0", "v1", "f0"],
        floats_apart: false,
        aligned_pairs: true,
        entry: &[("gp", Start::GlobalPointer), ("t9", Start::OwnAddress), ("zero", Start::Zero)],
    },
    relocate,
    idiom: no_idiom,
};

pub(super) const MIPSEL: Cpu =
    Cpu { name: "mipsel", big_endian: false, specification: specification!("mips32le"), ..MIPS };

const IMMEDIATE: &[(u8, u8, u8)] = &[(0, 0, 16)];

fn relocate(site: &mut Site) -> Option<()> {
    let word = site.read(4)?;
    let low = sign_extend(word, 16) as u64;
    let symbol = match (site.name.as_str(), site.kind) {
        ("_gp_disp", R_MIPS_HI16) => site.global_pointer().wrapping_sub(site.place),
        ("_gp_disp", _) => site.global_pointer().wrapping_sub(site.place).wrapping_add(4),
        ("__gnu_local_gp", _) => site.global_pointer(),
        _ => site.symbol,
    };
    // The upper half of an addend is here, and its lower half at the `LO16` that follows.
    let upper = |site: &Site| {
        let partner = site.later().find(|it| it.kind == R_MIPS_LO16 && it.symbol == site.symbol)?;
        let addend = (word << 16).wrapping_add(sign_extend(site.read_at(partner.place, 4)?, 16) as u64);
        Some(symbol.wrapping_add(addend).wrapping_add(0x8000) >> 16 & 0xffff)
    };
    let immediate = match site.kind {
        R_MIPS_32 => return site.write(4, symbol.wrapping_add(word)),
        R_MIPS_REL32 if site.local => return site.rebase(),
        R_MIPS_REL32 => return site.write(4, symbol.wrapping_add(word)),
        R_MIPS_GPREL32 => {
            return site.write(4, symbol.wrapping_add(word).wrapping_sub(site.global_pointer()));
        }
        R_MIPS_26 => return site.scatter(4, symbol.wrapping_add(word << 2), &[(0, 2, 26)]),
        R_MIPS_JUMP_SLOT => return site.bind(symbol),
        R_MIPS_HI16 => upper(site)?,
        R_MIPS_LO16 => symbol.wrapping_add(low),
        R_MIPS_PC16 => symbol.wrapping_add(low << 2).wrapping_sub(site.place) >> 2,
        R_MIPS_GOT16 if site.local => {
            site.table_entry(upper(site)? << 16).wrapping_sub(site.global_pointer())
        }
        R_MIPS_GOT16 | R_MIPS_CALL16 => site.table_entry(symbol).wrapping_sub(site.global_pointer()),
        _ => return None,
    };
    site.scatter(4, immediate, IMMEDIATE)
}
