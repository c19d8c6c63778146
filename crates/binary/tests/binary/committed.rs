//! The binaries in `tests/built`, which `tests/programs/build` makes.

use weakspot_binary::{Cpu, Error, Kind, OperandKind, Program, identify, members};
use weakspot_ir::{Place, Terminator};

use crate::{built, findings, rules, tests_folder};

pub const SERVERS: [(&str, &str); 7] = [
    ("server-x86_64", "x86-64"),
    ("server-i686", "x86"),
    ("server-arm", "arm"),
    ("server-aarch64", "aarch64"),
    ("server-mips", "mips"),
    ("server-mipsel", "mipsel"),
    ("server-riscv64", "riscv64"),
];

/// As OpenWrt's `sstrip` leaves a file: the header says that there are no sections.
fn without_sections(mut elf: Vec<u8>) -> Vec<u8> {
    let (offset, counts) = if elf[4] == 2 { (40..48, 60..64) } else { (32..36, 48..52) };
    elf[offset].fill(0);
    elf[counts].fill(0);
    elf
}

#[test]
fn a_stripped_program_shows_its_flaw_with_or_without_sections() {
    for (file, cpu) in SERVERS {
        for bytes in [built(file), without_sections(built(file))] {
            assert_eq!(identify(&bytes[..512]), Some(Kind::Elf));
            let program = Program::from_elf(&bytes).unwrap();
            assert_eq!(program.cpu().name, cpu);
            let [finding] = &findings(&program)[..] else { panic!("{file}: {:?}", rules(&program)) };
            assert_eq!(finding.cwe, 121, "{file}");
            let Place::Address(address) = finding.location.place else { panic!("it has an address") };
            assert!(program.disassemble(address).unwrap().ends_with("<memcpy>"), "{file}");
        }
    }
}

#[test]
fn main_is_named_and_its_switch_and_division_are_recovered() {
    for (file, _) in SERVERS {
        let unit = Program::from_elf(&built(file)).unwrap().lift(file.into());
        let main = unit.functions.iter().find(|it| it.name == "main").expect(file);
        assert_eq!(main.skipped, 0, "{file}");
        let cases = main.blocks.iter().find_map(|block| match &block.terminator {
            Terminator::Switch { cases, .. } => Some(cases.len()),
            _ => None,
        });
        // gcc compiles so small a switch to comparisons on AArch64.
        assert!(cases == Some(6) || file == "server-aarch64", "{file}: {cases:?}");
        let text = unit.to_string();
        assert!(text.lines().any(|it| it.contains("= Div.") && it.ends_with(", 10")), "{file}");
    }
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    let lift = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Program::from_elf(&built("server-arm")).unwrap().lift("server".into()))
    };
    assert_eq!(lift(1), lift(4));
}

#[test]
fn an_archive_member_has_its_names_and_source_lines() {
    let archive = built("libserver.a");
    assert_eq!(identify(&archive[..512]), Some(Kind::Archive));
    let [(name, bytes)] = &members(&archive).unwrap()[..] else { panic!("it has one member") };
    assert_eq!(name, "server.o");
    let program = Program::from_elf(bytes).unwrap();
    let [finding] = &findings(&program)[..] else { panic!("{:?}", rules(&program)) };
    assert_eq!(finding.location.function, "greet");
    let Place::Address(address) = finding.location.place else { panic!("it has an address") };
    let line = program.source_lines(&[address]).remove(0).unwrap();
    let source = std::fs::read_to_string(tests_folder().join("programs").join(line.path)).unwrap();
    assert!(source.lines().nth(line.line as usize - 1).unwrap().contains("the flaw"));
}

#[test]
fn instructions_have_their_operands_and_callees() {
    let program = Program::from_elf(&built("server.o")).unwrap();
    let greet = program.functions().iter().find(|it| it.name == "greet").unwrap();
    let instructions = program.instructions(greet);
    let callees: Vec<_> = instructions.iter().filter_map(|it| it.callee).collect();
    assert_eq!(callees, ["memcpy", "write"]);
    let length = instructions.iter().find(|it| it.mnemonic == "movzx").unwrap();
    let operand = &length.operands[1];
    assert_eq!(
        (operand.kind, operand.register.as_deref(), operand.constant),
        (OperandKind::Memory, Some("rdi"), Some(1))
    );
}

#[test]
fn a_flash_dump_is_placed_by_its_vectors_and_its_routines_are_recognised() {
    let dump = built("sensor.bin");
    assert_eq!(identify(&dump[..256]), Some(Kind::CortexM));
    let program = Program::from_raw(&dump, Cpu::named("cortex-m").unwrap(), None).unwrap();
    assert!(program.functions().iter().all(|it| it.address >> 16 == 0x800));
    for routine in ["memcpy", "memset", "strlen", "__aeabi_uidivmod"] {
        assert!(
            program.functions().iter().any(|it| it.name == routine),
            "no {routine}: {:?}",
            program.functions()
        );
    }
    assert!(rules(&program).contains(&"buffer-overflow"));
}

#[test]
fn other_formats_and_cpus_are_named() {
    let unsupported = |name: &str| Some(Kind::Unsupported(name.to_owned()));
    assert_eq!(identify(b"MZ\x90\0\x03\0"), unsupported("PE"));
    assert_eq!(identify(b"\xcf\xfa\xed\xfe\x07\0\0\x01"), unsupported("Mach-O"));
    assert_eq!(identify(b"MZ is how this note starts"), None);
    assert_eq!(identify(b"!<arch>\ndebian-binary   "), None);
    let mut power = built("server-mips");
    power[19] = 20;
    let name = "ELF for PowerPC (32-bit, big-endian)";
    assert_eq!(identify(&power), unsupported(name));
    assert_eq!(Program::from_elf(&power).err(), Some(Error::Unsupported(name.to_owned())));
}
