//! Tells machine code from other files, by the first bytes.

use object::elf;

use crate::cpu::Cpu;
use crate::load::VectorTable;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Elf,
    /// A static library, whose members are object files.
    Archive,
    /// A raw image that starts with a Cortex-M vector table.
    CortexM,
    /// Machine code in this format, or for this CPU.
    Unsupported(String),
}

/// `head` is the first 512 bytes of a file. `None` means that it isn't machine code, as far as they show.
pub fn identify(head: &[u8]) -> Option<Kind> {
    let unsupported = |name: &str| Some(Kind::Unsupported(name.to_owned()));
    match head {
        // A header that is cut short is left for the loader to report.
        [0x7f, b'E', b'L', b'F', ..] => Some(match elf_cpu(head) {
            Some(Err(name)) => Kind::Unsupported(name),
            _ => Kind::Elf,
        }),
        // A Debian package is an `ar` archive too.
        [b'!', b'<', b'a', b'r', b'c', b'h', b'>', b'\n', rest @ ..] => {
            (!rest.starts_with(b"debian-binary")).then_some(Kind::Archive)
        }
        [b'M', b'Z', ..] if head.contains(&0) => unsupported("PE"),
        [0xfe, 0xed, 0xfa, 0xce | 0xcf, ..] | [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] => unsupported("Mach-O"),
        // A Java class has the same magic number, followed by a version of 45 or more.
        [0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 1..45, ..] => unsupported("Mach-O"),
        [0, b'a', b's', b'm', ..] => unsupported("WebAssembly"),
        [b'B', b'C', 0xc0, 0xde, ..] => unsupported("LLVM bitcode"),
        _ => VectorTable::read(head).map(|_| Kind::CortexM),
    }
}

/// The CPU of an ELF header, or the name of one that isn't supported.
pub(crate) fn elf_cpu(header: &[u8]) -> Option<Result<&'static Cpu, String>> {
    let &[_, _, _, _, class @ 1..=2, order @ 1..=2, .., first, second] = header.first_chunk::<20>()? else {
        return None;
    };
    let (bits, big_endian) = (class * 32, order == elf::ELFDATA2MSB);
    let machine = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes }([first, second]);
    if machine == elf::EM_NONE {
        return None;
    }
    let cpu =
        Cpu::all().find(|cpu| (cpu.elf_machine, cpu.bits, cpu.big_endian) == (machine, bits, big_endian));
    Some(cpu.ok_or_else(|| {
        let order = if big_endian { "big" } else { "little" };
        match MACHINES.iter().find(|known| known.0 == machine) {
            Some((_, name)) => format!("ELF for {name} ({bits}-bit, {order}-endian)"),
            None => format!("ELF for machine number {machine}"),
        }
    }))
}

const MACHINES: &[(u16, &str)] = &[
    (elf::EM_386, "x86"),
    (elf::EM_68K, "Motorola 68000"),
    (elf::EM_AARCH64, "AArch64"),
    (elf::EM_ALTERA_NIOS2, "Nios II"),
    (elf::EM_ARC_COMPACT, "ARC"),
    (elf::EM_ARC_COMPACT2, "ARC"),
    (elf::EM_ARM, "ARM"),
    (elf::EM_AVR, "AVR"),
    (elf::EM_BPF, "BPF"),
    (elf::EM_CSKY, "C-SKY"),
    (elf::EM_HEXAGON, "Hexagon"),
    (elf::EM_LOONGARCH, "LoongArch"),
    (elf::EM_MICROBLAZE, "MicroBlaze"),
    (elf::EM_MIPS, "MIPS"),
    (elf::EM_MSP430, "MSP430"),
    (elf::EM_PPC, "PowerPC"),
    (elf::EM_PPC64, "PowerPC"),
    (elf::EM_RISCV, "RISC-V"),
    (elf::EM_S390, "S/390"),
    (elf::EM_SH, "SuperH"),
    (elf::EM_SPARC, "SPARC"),
    (elf::EM_SPARCV9, "SPARC"),
    (elf::EM_TRICORE, "TriCore"),
    (elf::EM_X86_64, "x86-64"),
    (elf::EM_XTENSA, "Xtensa"),
];
