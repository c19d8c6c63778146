//! Programs compiled afresh for every CPU.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use tempfile::TempPath;
use weakspot_binary::Program;

use crate::interpreter::Interpreter;
use crate::{findings, rules, tests_folder};

/// Each Linux target, the options that choose its instruction set, and its emulator.
const LINUX: &[(&str, &str, &str)] = &[
    ("x86_64-linux-gnu", "", "qemu-x86_64"),
    ("i686-linux-gnu", "", "qemu-i386"),
    ("arm-linux-gnueabihf", "-mthumb", "qemu-arm"),
    ("arm-linux-gnueabihf", "-marm", "qemu-arm"),
    ("aarch64-linux-gnu", "", "qemu-aarch64"),
    ("mips-linux-gnu", "", "qemu-mips"),
    ("mipsel-linux-gnu", "", "qemu-mipsel"),
    ("riscv64-linux-gnu", "", "qemu-riscv64"),
];

const BARE_METAL: &[(&str, &str)] = &[
    ("arm-none-eabi", "-mcpu=cortex-m0"),
    ("arm-none-eabi", "-mcpu=cortex-m4"),
    ("riscv64-unknown-elf", "-march=rv32imac -mabi=ilp32"),
    ("xtensa-lx106-elf", ""),
];

/// The rules that need nothing that only source has: types, names, or the exact bounds of each variable.
const RULES_WITHOUT_TYPES: &[&str] = &[
    "buffer-over-read",
    "buffer-overflow",
    "command-injection",
    "division-by-zero",
    "double-free",
    "file-race",
    "format-string",
    "integer-overflow",
    "invalid-free",
    "leak",
    "mismatched-free",
    "null-dereference",
    "path-traversal",
    "reachable-assertion",
    "sql-injection",
    "unbounded-resource",
    "uninitialised",
    "untrusted-pointer",
    "use-after-free",
];

/// The rules take an index that is counted down after a test against zero to be able to go below it.
const KNOWN_FALSE_ALARM: (&str, &str) = ("i686-linux-gnu", "fixed_collect_lines");

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn compile(target: &str, options: &str, source: &Path) -> (TempPath, Program) {
    let output = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    run(Command::new(format!("{target}-gcc"))
        .arg(source)
        .args(options.split_whitespace())
        .args(["-w", "-o"])
        .arg(&output));
    let program = Program::from_elf(&std::fs::read(&output).unwrap()).unwrap();
    (output, program)
}

/// The first disagreement of each function with what the CPU printed for it.
fn disagreements(program: &Program, printed: &str, build: &str) -> Vec<String> {
    let unit = program.lift("arithmetic".into());
    let (mut interpreter, mut wrong) = (Interpreter::new(&unit), BTreeMap::new());
    assert!(printed.lines().count() > 5000);
    for line in printed.lines() {
        let (name, numbers) = line.split_once(' ').unwrap();
        let numbers: Vec<u32> = numbers.split(' ').map(|it| it.parse().unwrap()).collect();
        // RISC-V passes any 32-bit value with its sign extended.
        let arguments = [numbers[0], numbers[1]].map(|it| it as i32 as u64);
        let result =
            interpreter.call(unit.symbols.iter().position(|it| it.name == name).unwrap(), &arguments);
        // An object file lacks the compiler's helpers.
        let needs_helper =
            build.ends_with("-c") && result.as_ref().is_err_and(|it| it.starts_with("a call to __"));
        if result.as_ref().map(|&it| it as u32) != Ok(numbers[2]) && !needs_helper {
            wrong.entry(name).or_insert(format!("{build}: {line}, but {:?}", result.map(|it| it as u32)));
        }
    }
    wrong.into_values().collect()
}

#[test]
#[ignore = "needs the cross compilers and qemu-user"]
fn lifted_functions_compute_what_the_cpu_does() {
    let source = tests_folder().join("programs/arithmetic.c");
    let (mut wrong, mut printed) = (Vec::new(), String::new());
    for (target, set, emulator) in LINUX {
        for options in ["-O0", "-O2", "-Os -no-pie -fno-pic"] {
            let options = format!("{set} {options} -fno-tree-vectorize");
            let (file, program) = compile(target, &format!("{options} -rdynamic -s"), &source);
            let libraries =
                if *emulator == "qemu-x86_64" { "/".to_owned() } else { format!("/usr/{target}") };
            printed = run(Command::new(emulator)
                .args(["-L", &libraries, "-E", &format!("LD_LIBRARY_PATH={libraries}/lib")])
                .arg(&file));
            wrong.extend(disagreements(&program, &printed, &format!("{target} {options}")));
        }
    }
    // Object files and bare-metal code can't be run, but must give the same results.
    let objects = LINUX.iter().map(|it| (it.0, it.1)).chain(BARE_METAL.iter().copied());
    for (target, set) in objects {
        let options = format!(
            "{set} -Os -fno-tree-vectorize -c -I {}",
            tests_folder().join("programs/include").display()
        );
        wrong.extend(disagreements(
            &compile(target, &options, &source).1,
            &printed,
            &format!("{target} {set} -c"),
        ));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs the cross compilers"]
fn the_rules_find_their_fixtures_flaws_on_every_cpu() {
    let mut wrong = Vec::new();
    for rule in RULES_WITHOUT_TYPES {
        let source = tests_folder().join(format!("../../flow/tests/fixtures/{rule}.c"));
        for (target, set, _) in LINUX {
            let mut found = BTreeSet::new();
            for level in ["-O0", "-O2"] {
                let (_, program) = compile(target, &format!("{set} {level} -shared -fPIC -s"), &source);
                for finding in findings(&program) {
                    let function = finding.location.function.as_str();
                    if function.starts_with("fixed_") && (*target, function) != KNOWN_FALSE_ALARM {
                        wrong.push(format!("{target} {set} {level}: {} in {}", finding.message, function));
                    }
                    found.insert(finding.rule.name);
                }
            }
            wrong.extend((!found.contains(rule)).then(|| format!("{target} {set}: {rule} finds nothing")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs the cross compilers"]
fn the_flaw_is_found_however_the_program_is_built() {
    let source = tests_folder().join("programs/server.c");
    let ways = [
        "-no-pie -s",
        "-c",
        "-c -fno-pic",
        "-c -fPIC -ffunction-sections",
        "-s -fstack-protector-all -D_FORTIFY_SOURCE=2",
    ];
    let mut wrong = Vec::new();
    for (target, set, _) in LINUX {
        for way in ways {
            let (_, program) = compile(target, &format!("{set} -O2 {way}"), &source);
            let found = rules(&program);
            wrong.extend((found != ["buffer-overflow"]).then(|| format!("{target} {set} {way}: {found:?}")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs the cross compilers"]
fn stripped_bare_metal_code_has_its_routines_recognised() {
    let programs = tests_folder().join("programs");
    for (target, set) in BARE_METAL {
        let options = format!(
            "{set} -Os -s -fno-builtin -nostdlib -Wl,-e,reset -I {0}/include {0}/string.c -lgcc",
            programs.display()
        );
        let (_, program) = compile(target, &options, &programs.join("sensor.c"));
        let names: Vec<_> = program.functions().iter().map(|it| it.name.as_str()).collect();
        for routine in ["memcpy", "memset", "strlen", "strcpy", "strcmp"] {
            assert!(names.contains(&routine), "{target} {set}: no {routine} among {names:?}");
        }
        assert!(rules(&program).contains(&"buffer-overflow"), "{target} {set}");
    }
}

#[test]
#[ignore = "needs the cross compilers"]
fn the_heap_of_a_stripped_c_library_is_recognised() {
    let source = tests_folder().join("programs/sensor.c");
    let link = "-nostartfiles --specs=nano.specs --specs=nosys.specs -Wl,-e,reset,-u,malloc,-u,free";
    let (_, program) = compile("arm-none-eabi", &format!("-mcpu=cortex-m4 -Os -s {link}"), &source);
    let named = |name| program.functions().iter().filter(|it| it.name == name).count();
    assert_eq!((named("malloc"), named("free")), (1, 1));
}
