//! AArch64, with the AAPCS64 convention.

use object::elf::*;

use super::{Convention, Cpu, no_idiom, specification};
use crate::load::Site;

pub(super) const AARCH64: Cpu = Cpu {
    name: "aarch64",
    bits: 64,
    big_endian: false,
    elf_machine: EM_AARCH64,
    specification: specification!("AARCH64"),
    context: &[],
    mode: None,
    alignment: [4, 0],
    scratch: &["tmpCY", "tmpZR", "tmpNG", "tmpOV", "shift_carry", "pc"],
    traps: &["SoftwareBreakpoint", "UndefinedInstructionException"],
    system_call: "CallSupervisor",
    convention: Convention {
        stack_pointer: "sp",
        link: Some("x30"),
        arguments: &["x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7"],
        private_arguments: &[],
        reserved_stack: 0,
        array_alignment: 8,
        results: &["x0", "x1", "d0"],
        floats_apart: true,
        aligned_pairs: false,
        entry: &[],
    },
    relocate,
    idiom: no_idiom,
};

fn relocate(site: &mut Site) -> Option<()> {
    let mut target = site.symbol.wrapping_add(site.addend(4)?);
    if matches!(site.kind, R_AARCH64_ADR_GOT_PAGE | R_AARCH64_LD64_GOT_LO12_NC | R_AARCH64_LD64_GOTPAGE_LO15)
    {
        target = site.table_entry(target);
    }
    let distance = target.wrapping_sub(site.place);
    let kind = site.kind;
    let mut low = |scale: u8| site.scatter(4, target & 0xfff, &[(10, scale, 12)]);
    match kind {
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => low(0),
        R_AARCH64_LDST16_ABS_LO12_NC => low(1),
        R_AARCH64_LDST32_ABS_LO12_NC => low(2),
        R_AARCH64_LDST64_ABS_LO12_NC | R_AARCH64_LD64_GOT_LO12_NC => low(3),
        R_AARCH64_LDST128_ABS_LO12_NC => low(4),
        R_AARCH64_LD64_GOTPAGE_LO15 => {
            site.scatter(4, target.wrapping_sub(site.global_pointer() & !0xfff), &[(10, 3, 12)])
        }
        R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADR_GOT_PAGE => {
            site.scatter(4, (target >> 12).wrapping_sub(site.place >> 12), &[(29, 0, 2), (5, 2, 19)])
        }
        R_AARCH64_ADR_PREL_LO21 => site.scatter(4, distance, &[(29, 0, 2), (5, 2, 19)]),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => site.scatter(4, distance, &[(0, 2, 26)]),
        R_AARCH64_CONDBR19 | R_AARCH64_LD_PREL_LO19 => site.scatter(4, distance, &[(5, 2, 19)]),
        R_AARCH64_ABS64 => site.write(8, target),
        R_AARCH64_ABS32 => site.write(4, target),
        R_AARCH64_PREL32 => site.write(4, distance),
        R_AARCH64_GLOB_DAT | R_AARCH64_JUMP_SLOT => site.bind(target),
        R_AARCH64_RELATIVE => site.rebase(),
        R_AARCH64_IRELATIVE => site.bind_indirect(),
        _ => None,
    }
}
