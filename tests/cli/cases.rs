//! The programs in `tests/cases`, scanned without the marks that say where their flaws are.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Run, TESTS, Tree, items};

/// How far from its mark a finding may be.
const NEAR: u64 = 2;

pub fn cases(kind: &str) -> Vec<(String, PathBuf)> {
    let entries = fs::read_dir(Path::new(TESTS).join("cases").join(kind)).unwrap().map(Result::unwrap);
    let mut cases: Vec<_> = entries.map(|it| (it.file_name().into_string().unwrap(), it.path())).collect();
    cases.sort();
    cases
}

/// Copies a case with each mark's word blanked, in its own encoding, and returns the marked lines.
fn copy_unmarked(case: &Path, tree: &Tree, name: &str) -> BTreeSet<u64> {
    let mut bytes = fs::read(case).unwrap();
    let text = weakspot_source::decode(&bytes).into_owned();
    for word in [&b"FLAW"[..], b"F\0L\0A\0W"] {
        while let Some(at) = bytes.windows(word.len()).position(|window| window == word) {
            bytes[at] = b' ';
        }
    }
    tree.write(name, bytes);
    (1..)
        .zip(text.lines())
        .filter(|(_, line)| line.contains("/* FLAW CWE-"))
        .map(|(number, _)| number)
        .collect()
}

fn lines_in(run: &Run, name: &str) -> BTreeSet<u64> {
    let report = run.json();
    let findings = items(&report["findings"]).iter().filter(|finding| finding["path"] == name);
    findings.map(|finding| finding["line"].as_u64().unwrap()).collect()
}

#[test]
fn every_dialect_has_findings_on_exactly_its_marked_lines() {
    let tree = Tree::new(&[]);
    let marked: Vec<_> =
        cases("syntax").into_iter().map(|(name, path)| (copy_unmarked(&path, &tree, &name), name)).collect();
    let run = tree.scan("");
    let wrong: Vec<_> = marked.iter().filter(|(lines, name)| lines_in(&run, name) != *lines).collect();
    assert!(marked.len() >= 17 && wrong.is_empty(), "{wrong:?}");
}

#[test]
fn flawed_programs_are_caught_and_their_fixes_are_clean() {
    let tree = Tree::new(&[]);
    let mut marked = Vec::new();
    for (name, folder) in cases("pairs") {
        copy_unmarked(&folder.join("fixed.c"), &tree, &format!("{name}-b.c"));
        marked.push((copy_unmarked(&folder.join("flawed.c"), &tree, &format!("{name}-a.c")), name));
    }
    let run = tree.scan("");
    let alarms: Vec<_> = run.places().into_iter().filter(|place| place.contains("-b.c")).collect();
    assert!(alarms.is_empty(), "{alarms:?}");
    let is_caught = |(marks, name): &(BTreeSet<u64>, String)| {
        lines_in(&run, &format!("{name}-a.c"))
            .iter()
            .any(|line| marks.iter().any(|mark| mark.abs_diff(*line) <= NEAR))
    };
    let missed: Vec<_> = marked.iter().filter(|case| !is_caught(case)).map(|(_, name)| name).collect();
    assert!(marked.len() >= 36 && missed.is_empty(), "{missed:?}");
}
