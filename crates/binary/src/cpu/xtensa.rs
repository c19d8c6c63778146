//! Xtensa, with the ESP8266's `call0` convention and the ESP32's windowed one.

use object::elf::*;

use super::{Convention, Cpu, specification};
use crate::decode::{Callee, Idiom};
use crate::image::Image;
use crate::load::Site;
use crate::operation::sign_extend;

pub(super) const XTENSA: Cpu = Cpu {
    name: "xtensa",
    bits: 32,
    big_endian: false,
    elf_machine: EM_XTENSA,
    specification: specification!("xtensa_le"),
    context: &[],
    mode: None,
    alignment: [1, 0],
    scratch: &["pc"],
    traps: &["ill", "breakpoint"],
    system_call: "syscall",
    convention: Convention {
        stack_pointer: "a1",
        link: Some("a0"),
        arguments: &["a2", "a3", "a4", "a5", "a6", "a7"],
        private_arguments: &[],
        reserved_stack: 0,
        array_alignment: 4,
        results: &["a2", "a3"],
        floats_apart: false,
        aligned_pairs: true,
        entry: &[],
    },
    relocate,
    idiom,
};

fn relocate(site: &mut Site) -> Option<()> {
    let target = site.symbol.wrapping_add(site.addend(1)?);
    match site.kind {
        R_XTENSA_32 => site.write(4, target.wrapping_add(site.read(4)?)),
        // Branches come with their distances filled in. Only `l32r` and `call` reach other sections.
        R_XTENSA_SLOT0_OP => match site.read(1)? & 0xf {
            1 => site.scatter(3, target.wrapping_sub(site.place.wrapping_add(3) & !3), &[(8, 2, 16)]),
            5 => site.scatter(3, target.wrapping_sub((site.place & !3).wrapping_add(4)), &[(6, 2, 18)]),
            _ => None,
        },
        _ => None,
    }
}

/// A windowed call, whose turn of the registers the specification leaves to its user.
fn idiom(image: &Image, address: u64) -> Option<(u8, Idiom)> {
    const REGISTERS: [&str; 16] = [
        "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "a8", "a9", "a10", "a11", "a12", "a13", "a14", "a15",
    ];
    let word = image.read(address, 3)?;
    let turn = (word >> 4 & 3) as usize * 4;
    let callee = match word & 0xf {
        5 => {
            Callee::At((address & !3).wrapping_add(4).wrapping_add((sign_extend(word >> 6, 18) << 2) as u64))
        }
        0 if word & 0xff_f0c0 == 0xc0 => Callee::In(REGISTERS[(word >> 8 & 0xf) as usize]),
        _ => return None,
    };
    (turn > 0).then(|| (3, Idiom::WindowedCall { callee, arguments: &REGISTERS[turn + 2..] }))
}
