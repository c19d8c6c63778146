//! Damaged input is refused or read, and never a panic. `WEAKSPOT_FUZZ_ROUNDS` makes the search longer.

use weakspot_binary::{Cpu, Error, Program, identify, members};

use crate::built;
use crate::committed::SERVERS;

fn rounds() -> u64 {
    std::env::var("WEAKSPOT_FUZZ_ROUNDS").map_or(12, |it| it.parse().unwrap())
}

fn exercise(program: &Program) {
    let unit = program.lift("damaged".into());
    assert_eq!(unit.functions.len(), program.functions().len());
    for function in &unit.functions {
        let mut targets = function.blocks.iter().flat_map(|it| it.terminator.successors());
        assert!(targets.all(|it| (it.0 as usize) < function.blocks.len()));
    }
    // Printing looks up every variable, slot and symbol.
    unit.to_string();
    for function in program.functions().iter().take(4) {
        program.instructions(function);
        program.source_lines(&[function.address]);
    }
}

#[test]
fn a_truncated_file_is_refused_with_its_cause() {
    let whole = built("server-arm");
    for length in [5, 19, 40, 300, whole.len() / 2, whole.len() - 1] {
        assert!(matches!(Program::from_elf(&whole[..length]), Err(Error::Damaged(_))), "{length}");
    }
}

#[test]
fn a_section_past_the_end_is_refused() {
    let mut elf = built("server-x86_64");
    let headers = u64::from_le_bytes(elf[40..48].try_into().unwrap()) as usize;
    elf[headers + 64 + 32..][..8].copy_from_slice(&(1u64 << 40).to_le_bytes());
    let error = Program::from_elf(&elf).err().unwrap().to_string();
    assert_eq!(error, "the file is truncated or damaged: section 1 lies past the end of the file");
}

#[test]
fn changed_bytes_never_cause_a_panic() {
    for file in SERVERS.iter().map(|it| it.0).chain(["server.o", "libserver.a"]) {
        for seed in 0..rounds() {
            let (mut bytes, mut random) = (built(file), fastrand::Rng::with_seed(seed));
            for _ in 0..random.usize(1..40) {
                let at = random.usize(..bytes.len() - 8);
                let run = random.choice([1, 1, 1, 4, 8]).unwrap();
                bytes[at..at + run]
                    .fill(random.choice([0, 0x7f, 0x80, 0xff, at as u8 ^ seed as u8]).unwrap());
            }
            identify(&bytes);
            let parts =
                members(&bytes).map_or(vec![&bytes[..]], |it| it.into_iter().map(|it| it.1).collect());
            parts.into_iter().flat_map(Program::from_elf).for_each(|it| exercise(&it));
        }
    }
}

#[test]
fn random_bytes_lift_on_every_cpu() {
    for cpu in Cpu::all() {
        for seed in 0..rounds() {
            let (mut bytes, mut random) = (vec![0; 512], fastrand::Rng::with_seed(seed));
            random.fill(&mut bytes);
            let base = random.choice([0, 0x8000, 0xffff_ff00, u64::MAX - 100]);
            exercise(&Program::from_raw(&bytes, cpu, base).unwrap());
        }
    }
}
