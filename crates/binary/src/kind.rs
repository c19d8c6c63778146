//! Tells machine code from other files.

use object::{FileFlags, Object, ObjectKind, ObjectSection, SectionKind, elf};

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

const HEAD_BYTES: usize = 512;

/// `None` for a file that isn't machine code. Its first 512 bytes are enough to tell that.
pub fn identify(bytes: &[u8]) -> Option<Kind> {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    let unsupported = |name: &str| Some(Kind::Unsupported(name.to_owned()));
    match head {
        // A header that is cut short is left for the loader to report.
        [0x7f, b'E', b'L', b'F', ..] => Some(match elf_cpu(bytes) {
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
        [b'U', b'F', b'2', b'\n', 0x57, 0x51, 0x5d, 0x9e, ..] => unsupported("UF2"),
        [b'S', b'0'..=b'3', rest @ ..] if is_line_of_hex(rest) => unsupported("Motorola S-record"),
        _ => VectorTable::read(head).map(|_| Kind::CortexM),
    }
}

fn is_line_of_hex(text: &[u8]) -> bool {
    let digits = text.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
    digits >= 8 && matches!(text.get(digits), Some(b'\r' | b'\n'))
}

/// The CPU of an ELF file, or what it is that isn't supported.
pub(crate) fn elf_cpu(bytes: &[u8]) -> Option<Result<&'static Cpu, String>> {
    let &[_, _, _, _, class @ 1..=2, order @ 1..=2, .., first, second] = bytes.first_chunk::<20>()? else {
        return None;
    };
    let (bits, big_endian) = (class * 32, order == elf::ELFDATA2MSB);
    let machine = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes }([first, second]);
    if machine == elf::EM_NONE {
        return None;
    }
    let cpu =
        Cpu::all().find(|cpu| (cpu.elf_machine, cpu.bits, cpu.big_endian) == (machine, bits, big_endian));
    let cpu = cpu.ok_or_else(|| {
        let order = if big_endian { "big" } else { "little" };
        match MACHINES.iter().find(|known| known.0 == machine) {
            Some((_, name)) => format!("ELF for {name} ({bits}-bit, {order}-endian)"),
            None => format!("ELF for machine number {machine}"),
        }
    });
    let unreadable = || unreadable(&object::File::parse(bytes).ok()?, machine);
    Some(cpu.and_then(|cpu| unreadable().map_or(Ok(cpu), |what| Err(what.to_owned()))))
}

/// What the file is, if it has no code that could be read even on a supported CPU.
fn unreadable(file: &object::File, machine: u16) -> Option<&'static str> {
    const MICROMIPS: u32 = 0x0200_0000;
    let FileFlags::Elf { e_flags: flags, .. } = file.flags() else { return None };
    // These share MIPS32's machine number, but not its instruction set or its calling convention.
    let is_other_mips =
        flags & elf::EF_MIPS_ARCH >= elf::EF_MIPS_ARCH_32R6 || flags & (elf::EF_MIPS_ABI2 | MICROMIPS) != 0;
    let has_code = file.sections().any(|it| it.kind() == SectionKind::Text && it.size() > 0);
    let is_left_out = |section: object::Section| section.file_range().is_none() && !has_code;
    match file.kind() {
        _ if machine == elf::EM_MIPS && is_other_mips => {
            Some("ELF for microMIPS, MIPS release 6 or MIPS n32")
        }
        ObjectKind::Core => Some("a core dump"),
        ObjectKind::Relocatable if file.symbol_by_name("__gnu_lto_slim").is_some() => {
            Some("GCC's bytecode from -flto")
        }
        _ => file.section_by_name(".text").is_some_and(is_left_out).then_some("debug information alone"),
    }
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
