//! ARM and Thumb, with the AAPCS convention.

use object::elf::*;

use super::{Convention, Cpu, specification};
use crate::decode::Idiom;
use crate::image::Image;
use crate::load::{Site, gather};
use crate::operation::{Sign, sign_extend};

pub(super) const ARM: Cpu = Cpu {
    name: "arm",
    bits: 32,
    big_endian: false,
    elf_machine: EM_ARM,
    specification: specification!("ARM7_le"),
    context: &[],
    mode: Some("TMode"),
    alignment: [4, 2],
    scratch: &["tmpCY", "tmpZR", "tmpNG", "tmpOV", "shift_carry", "mult_addr", "pc", "TB"],
    traps: &["software_udf"],
    system_call: "software_interrupt",
    convention: Convention {
        stack_pointer: "sp",
        link: Some("lr"),
        arguments: &["r0", "r1", "r2", "r3"],
        private_arguments: &[],
        reserved_stack: 0,
        array_alignment: 4,
        results: &["r0", "r1", "d0"],
        floats_apart: false,
        aligned_pairs: true,
        entry: &[],
    },
    relocate,
    idiom,
};

pub(super) const CORTEX_M: Cpu = Cpu { name: "cortex-m", alignment: [0, 2], ..ARM };

fn relocate(site: &mut Site) -> Option<()> {
    match site.kind {
        R_ARM_GLOB_DAT | R_ARM_JUMP_SLOT => site.bind(site.symbol),
        R_ARM_RELATIVE => site.rebase(),
        R_ARM_IRELATIVE => site.bind_indirect(),
        R_ARM_CALL | R_ARM_JUMP24 | R_ARM_PC24 | R_ARM_PLT32 => branch(site),
        R_ARM_THM_PC22 | R_ARM_THM_JUMP24 => thumb_branch(site),
        R_ARM_MOVW_ABS_NC | R_ARM_MOVT_ABS => move_half(site, &[(0, 0, 12), (16, 12, 4)]),
        R_ARM_THM_MOVW_ABS_NC | R_ARM_THM_MOVT_ABS => {
            move_half(site, &[(16, 0, 8), (28, 8, 3), (10, 11, 1), (0, 12, 4)])
        }
        _ => word(site),
    }
}

fn word(site: &mut Site) -> Option<()> {
    let (base, origin) = match site.kind {
        R_ARM_ABS32 | R_ARM_TARGET1 => (site.symbol, 0),
        R_ARM_REL32 | R_ARM_GOTPC => (site.symbol, site.place),
        R_ARM_GOTOFF => (site.symbol, site.global_pointer()),
        R_ARM_GOT32 => (site.table_entry(site.symbol), site.global_pointer()),
        R_ARM_GOT_PREL => (site.table_entry(site.symbol), site.place),
        _ => return None,
    };
    site.write(4, base.wrapping_add(site.addend(4)?).wrapping_sub(origin))
}

fn branch(site: &mut Site) -> Option<()> {
    let addend = sign_extend(site.read(4)? << 2, 26) as u64;
    let distance = site.symbol.wrapping_add(addend).wrapping_sub(site.place);
    if site.kind == R_ARM_CALL && site.symbol & 1 == 1 {
        site.write(4, 0xfa00_0000 | (distance & 2) << 23)?;
    }
    site.scatter(4, distance, &[(0, 2, 24)])
}

const THUMB_BRANCH: &[(u8, u8, u8)] = &[(16, 1, 11), (0, 12, 10), (27, 22, 1), (29, 23, 1), (10, 24, 1)];

/// Bits 22 and 23 of a Thumb branch's distance are stored inverted when the sign is clear.
fn flip(distance: u64) -> u64 {
    if distance >> 24 & 1 == 0 { distance ^ 3 << 22 } else { distance }
}

fn thumb_distance(instruction: u64) -> u64 {
    sign_extend(flip(gather(instruction, THUMB_BRANCH)), 25) as u64
}

fn thumb_branch(site: &mut Site) -> Option<()> {
    let target = site.symbol.wrapping_add(thumb_distance(site.read(4)?));
    site.scatter(4, flip(target.wrapping_sub(site.place)), THUMB_BRANCH)
}

/// A call to one of gcc's `__gnu_thumb1_case_*` helpers, which jump by the table that follows the call.
fn idiom(image: &Image, address: u64) -> Option<(u8, Idiom)> {
    let call =
        image.read(address & !1, 4).filter(|it| address & 1 == 1 && it & 0xd000_f800 == 0xd000_f000)?;
    let table = address + 4;
    let helper = table.wrapping_add(thumb_distance(call)) & !1;
    let name = image.import(helper).map(|it| image.imports[it.0].as_str());
    let (size, sign) = match (name.and_then(|it| it.strip_prefix("__gnu_thumb1_case_")), image.bytes(helper))
    {
        (Some("uqi"), _) | (_, [2, 0xb4, 0x71, 0x46, 0x49, 8, 0x49, 0, 9, 0x5c, ..]) => (1, Sign::Unsigned),
        (Some("sqi"), _) | (_, [2, 0xb4, 0x71, 0x46, 0x49, 8, 0x49, 0, 9, 0x56, ..]) => (1, Sign::Signed),
        (Some("uhi"), _) | (_, [3, 0xb4, 0x71, 0x46, 0x49, 8, 0x40, 0, 0x49, 0, 9, 0x5a, ..]) => {
            (2, Sign::Unsigned)
        }
        (Some("shi"), _) | (_, [3, 0xb4, 0x71, 0x46, 0x49, 8, 0x40, 0, 0x49, 0, 9, 0x5e, ..]) => {
            (2, Sign::Signed)
        }
        _ => return None,
    };
    Some((4, Idiom::Switch { table, index: "r0", size, sign }))
}

fn move_half(site: &mut Site, fields: &[(u8, u8, u8)]) -> Option<()> {
    let target = site.symbol.wrapping_add(sign_extend(gather(site.read(4)?, fields), 16) as u64);
    let upper = matches!(site.kind, R_ARM_MOVT_ABS | R_ARM_THM_MOVT_ABS);
    site.scatter(4, if upper { target >> 16 } else { target }, fields)
}
