//! The tests that are ignored need the cross compilers and `qemu-user`, which `.ci/run` installs.

mod committed;
mod cross;
mod damaged;
mod interpreter;

use std::path::{Path, PathBuf};

use weakspot_binary::Program;
use weakspot_ir::Finding;
use weakspot_values::Library;

fn tests_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}

fn built(name: &str) -> Vec<u8> {
    std::fs::read(tests_folder().join("built").join(name)).unwrap()
}

fn findings(program: &Program) -> Vec<Finding> {
    let analysis = weakspot_flow::analyse(vec![program.lift("program".into())], Library::builtin());
    assert!(analysis.failures.is_empty(), "{:?}", analysis.failures);
    analysis.findings
}

fn rules(program: &Program) -> Vec<&'static str> {
    findings(program).iter().map(|it| it.rule.name).collect()
}
