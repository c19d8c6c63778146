//! x86 and x86-64, with the System V conventions.

use object::elf::*;

use super::{Convention, Cpu, Start, specification};
use crate::decode::Idiom;
use crate::image::Image;
use crate::load::Site;

pub(super) const X86: Cpu = Cpu {
    name: "x86",
    bits: 32,
    big_endian: false,
    elf_machine: EM_386,
    specification: specification!("x86"),
    context: &[("addrsize", 1), ("opsize", 1)],
    mode: None,
    alignment: [1, 0],
    scratch: &["PF", "AF"],
    traps: &["invalidInstructionException"],
    system_call: "syscall",
    convention: Convention {
        stack_pointer: "ESP",
        link: None,
        arguments: &[],
        private_arguments: &["EAX", "EDX", "ECX"],
        reserved_stack: 0,
        array_alignment: 4,
        results: &["EAX", "EDX"],
        floats_apart: false,
        aligned_pairs: false,
        entry: &[("DF", Start::Zero)],
    },
    relocate: relocate_32,
    idiom,
};

pub(super) const X86_64: Cpu = Cpu {
    name: "x86-64",
    bits: 64,
    elf_machine: EM_X86_64,
    specification: specification!("x86-64"),
    context: &[("longMode", 1), ("addrsize", 2), ("opsize", 1)],
    convention: Convention {
        stack_pointer: "RSP",
        arguments: &["RDI", "RSI", "RDX", "RCX", "R8", "R9"],
        private_arguments: &[],
        array_alignment: 16,
        results: &["RAX", "RDX", "XMM0_Qa"],
        floats_apart: true,
        ..X86.convention
    },
    relocate: relocate_64,
    ..X86
};

fn relocate_32(site: &mut Site) -> Option<()> {
    let addend = site.addend(4)?;
    let target = site.symbol.wrapping_add(addend);
    let value = match site.kind {
        R_386_32 => target,
        R_386_PC32 | R_386_PLT32 | R_386_GOTPC => target.wrapping_sub(site.place),
        R_386_GOTOFF => target.wrapping_sub(site.global_pointer()),
        R_386_GOT32 | R_386_GOT32X => {
            site.table_entry(site.symbol).wrapping_add(addend).wrapping_sub(site.global_pointer())
        }
        R_386_GLOB_DAT | R_386_JMP_SLOT => return site.bind(site.symbol),
        R_386_RELATIVE => return site.rebase(),
        R_386_IRELATIVE => return site.bind_indirect(),
        _ => return None,
    };
    site.write(4, value)
}

fn relocate_64(site: &mut Site) -> Option<()> {
    let addend = site.addend(4)?;
    let target = site.symbol.wrapping_add(addend);
    match site.kind {
        R_X86_64_64 => site.write(8, target),
        R_X86_64_32 | R_X86_64_32S => site.write(4, target),
        R_X86_64_PC32 | R_X86_64_PLT32 => site.write(4, target.wrapping_sub(site.place)),
        R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX => {
            let entry = site.table_entry(site.symbol);
            site.write(4, entry.wrapping_add(addend).wrapping_sub(site.place))
        }
        R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT => site.bind(site.symbol),
        R_X86_64_RELATIVE => site.rebase(),
        R_X86_64_IRELATIVE => site.bind_indirect(),
        _ => None,
    }
}

fn idiom(image: &Image, address: u64) -> Option<(u8, Idiom)> {
    let wide = image.cpu.bits == 64;
    let [target, source, count, value] =
        if wide { ["RDI", "RSI", "RCX", "RAX"] } else { ["EDI", "ESI", "ECX", "EAX"] };
    let block = |length, opcode, unit| match opcode {
        0xa4 | 0xa5 => Some((length, Idiom::Copy { target, source, count, unit })),
        0xaa | 0xab => Some((length, Idiom::Fill { target, value, count, unit })),
        _ => None,
    };
    let operand = |skip: u64| Some(image.read(address + skip, 4)? as i32 as u64);
    match *image.bytes(address) {
        [0xf3, 0x48, opcode @ (0xa5 | 0xab), ..] if wide => block(3, opcode, 8),
        [0xf3, opcode @ (0xa5 | 0xab), ..] => block(2, opcode, 4),
        [0xf3, opcode, ..] => block(2, opcode, 1),
        [0xf2, 0xae, ..] => Some((2, Idiom::Length { text: target, count })),
        // `hlt` and `int3`.
        [0xf4 | 0xcc, ..] => Some((1, Idiom::Trap)),
        // A call to `mov (%esp), %register; ret`, which is how 32-bit code learns its own address.
        [0xe8, ..] if !wide => {
            let callee = (address + 5).wrapping_add(operand(1)?) & 0xffff_ffff;
            let [0x8b, operands, 0x24, 0xc3, ..] = *image.bytes(callee) else { return None };
            let register =
                ["EAX", "ECX", "EDX", "EBX", "ESP", "EBP", "ESI", "EDI"][usize::from(operands >> 3 & 7)];
            (operands & 0xc7 == 4).then_some((5, Idiom::Set { register, value: address + 5 }))
        }
        // A stub's `jmp *offset(%ebx)`, where the caller has pointed `ebx` at the global offset table.
        [0xff, 0xa3, ..] if !wide => {
            let slot = image.global_pointer?.wrapping_add(operand(2)?) & 0xffff_ffff;
            Some((6, Idiom::JumpThrough { slot })).filter(|_| image.constant(slot, 4).is_some())
        }
        _ => None,
    }
}
