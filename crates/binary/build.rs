//! Compiles the SLEIGH specification of each CPU, mended, into `OUT_DIR`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use sleigh::{Compiler, SourceDb};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const SPECIFICATIONS: &[&str] = &[
    "AARCH64/AARCH64",
    "ARM/ARM7_le",
    "MIPS/mips32be",
    "MIPS/mips32le",
    "RISCV/riscv.ilp32d",
    "RISCV/riscv.lp64d",
    "Xtensa/xtensa_le",
    "x86/x86",
    "x86/x86-64",
];

/// Extensions that devices don't have. They would double the time that a CPU takes to load.
const LEFT_OUT: &[&str] =
    &["AARCH64/AARCH64sve.sinc", "MIPS/mipsmicro.sinc", "x86/avx512.sinc", "x86/avx512_manual.sinc"];

/// A file, a text in it, and what replaces that text.
const PATCHES: &[(&str, &str, &str)] = &[
    // A rotation by zero must not shift by 64.
    ("AARCH64/AARCH64instructions.sinc", "<<(64-b_1621))", "<<((64-b_1621)&63))"),
    // A lane of a vector is reached through a 64-bit pointer.
    ("AARCH64/AARCH64instructions.sinc", "register_space size=4", "register_space size=8"),
    // An indirect branch keeps the mode in its target's lowest bit.
    ("ARM/ARM.sinc", "local tmp = addr & 0xfffffffe;", "local tmp = addr;"),
    ("MIPS/mips.sinc", "tmp = tmp & addr;", "tmp = addr;"),
    // Turning the register window back is what restores the stack pointer.
    ("Xtensa/xtensaInstructions.sinc", "rotateRegWindow(callinc);", "t0 = callSP;"),
    ("Xtensa/xtensaInstructions.sinc", "restoreRegWindow();", "a1 = t0;"),
    // The lifter mistakes these computed operands for the token fields of the same names.
    ("ARM/ARMTHUMBinstructions.sinc", "^immed12   is", "^value12 is"),
    ("ARM/ARMTHUMBinstructions.sinc", "[ immed12=", "[ value12="),
    ("ARM/ARMTHUMBinstructions.sinc", ":4 immed12;", ":4 value12;"),
    ("ARM/ARMTHUMBinstructions.sinc", "^lsb\t", "^lowest "),
    ("ARM/ARMTHUMBinstructions.sinc", "[lsb = 32;", "[lowest = 32;"),
    ("ARM/ARMTHUMBinstructions.sinc", "[ lsb=", "[ lowest="),
    ("ARM/ARMTHUMBinstructions.sinc", "tmp:4 = lsb;", "tmp:4 = lowest;"),
    // The lifter can't size these constants.
    ("ARM/ARMinstructions.sinc", "SetThumbMode(0)", "SetThumbMode(0:1)"),
    ("ARM/ARMTHUMBinstructions.sinc", "SetThumbMode(0)", "SetThumbMode(0:1)"),
    ("ARM/ARMTHUMBinstructions.sinc", "SetThumbMode(1)", "SetThumbMode(1:1)"),
    ("ARM/ARMTHUMBinstructions.sinc", "software_udf(thc0007:4, ", "software_udf("),
    // It takes this rotated word for a byte.
    ("ARM/ARMTHUMBinstructions.sinc", "tmp1=(Rm0003>>shftval)|", "tmp1:4=(Rm0003>>shftval)|"),
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let folder = specifications_folder(&out)?;
    thread::scope(|scope| {
        let (folder, out) = (&folder, &out);
        let start = |name| {
            thread::Builder::new()
                .stack_size(64 << 20)
                .spawn_scoped(scope, move || compile(folder, name, out))
        };
        let threads = SPECIFICATIONS.iter().copied().map(start).collect::<std::io::Result<Vec<_>>>()?;
        threads.into_iter().try_for_each(|thread| thread.join().expect("the SLEIGH compiler panicked"))
    })
}

/// The crate that holds the specifications doesn't export its folder, so Cargo is asked where it is.
fn specifications_folder(out: &Path) -> Result<PathBuf> {
    const CRATE: &str = "wazabin-sleigh-precompile";
    let manifest = out.join("Cargo.toml");
    let package = "[workspace]\n[package]\nname = 'locate'\nedition = '2024'\n[lib]\npath = 'lib.rs'";
    fs::write(&manifest, format!("{package}\n[dependencies]\n{CRATE} = '=0.1.15'"))?;
    let output = Command::new(env::var("CARGO")?)
        .args(["metadata", "--offline", "--format-version=1", "--filter-platform", &env::var("HOST")?])
        .arg("--manifest-path")
        .arg(manifest)
        .output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let path = packages.find(|it| it["name"] == CRATE).and_then(|it| it["manifest_path"].as_str());
    Ok(Path::new(path.ok_or("Cargo doesn't list the specifications")?).with_file_name("open_sleigh/src"))
}

fn compile(folder: &Path, name: &str, out: &Path) -> Result<()> {
    let (family, stem) = name.split_once('/').ok_or("a specification is named FOLDER/FILE")?;
    let mut sources = SourceDb::new();
    for file in LEFT_OUT {
        sources.add_file(folder.join(file), "");
    }
    let mut patched = BTreeMap::new();
    for &(file, from, to) in PATCHES.iter().filter(|patch| patch.0.starts_with(family)) {
        let text = patched.remove(file).map_or_else(|| fs::read_to_string(folder.join(file)), Ok)?;
        if !text.contains(from) {
            return Err(format!("{file} no longer has `{from}`").into());
        }
        patched.insert(file, text.replace(from, to));
    }
    for (file, text) in patched {
        sources.add_file(folder.join(file), text);
    }
    let root = sources.add_file_from_path(folder.join(format!("{name}.slaspec")))?;
    let compiled = Compiler::new(&mut sources).compile(root).map_err(|error| format!("{name}: {error}"))?;
    let bytes = bincode::serde::encode_to_vec(&compiled, bincode::config::standard())?;
    Ok(fs::write(out.join(stem), zstd::bulk::compress(&bytes, 12)?)?)
}
