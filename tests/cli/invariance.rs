//! Changes that must not change the result.

use std::fs;

use weakspot_source::lexer::{TokenKind, tokens};

use crate::cases::cases;
use crate::support::{CLEAN, TESTS, Tree};

#[test]
fn the_thread_count_changes_no_byte() {
    let tree = Tree::new(&[]);
    for words in ["scan --format html", "scan --format sarif", "rank --format csv"] {
        let with =
            |threads| tree.run_on(format!("{TESTS}/cases"), &format!("{words} --threads {threads}")).stdout;
        let alone = with(1);
        assert!(alone.len() > 10_000 && alone == with(4), "{words}");
    }
}

/// The same program with random spacing, and its functions and macros renamed if `rename` is set.
fn disguise(code: &str, rename: bool, random: &mut fastrand::Rng) -> String {
    let own_name = |line: &'_ str| -> Option<String> {
        let head = line.strip_prefix("#define ").and_then(|rest| rest.split([' ', '(']).next());
        let function = || line.strip_prefix("static ")?.split_once('(')?.0.rsplit([' ', '*']).next();
        head.or_else(function).filter(|name| !name.starts_with('_')).map(str::to_owned)
    };
    let renamed: Vec<String> = code.lines().filter(|_| rename).filter_map(own_name).collect();
    let lines: Vec<_> = code.lines().collect();
    let is_directive = |line: u32| {
        let continued = lines[..line as usize - 1].iter().rev().take_while(|it| it.ends_with('\\')).count();
        lines[line as usize - 1 - continued].trim_start().starts_with('#')
    };
    let (mut text, mut done, mut after_directive) = (String::new(), 0, true);
    for token in tokens(code) {
        let keeps_spacing =
            std::mem::replace(&mut after_directive, is_directive(token.line)) || after_directive;
        let spacing = [" ", " ", "\n", "\t", " /* note */ ", "\r\n  "][random.usize(..6)];
        text += if keeps_spacing { &code[done..token.range.start] } else { spacing };
        text += token.text;
        if token.kind == TokenKind::Identifier && renamed.iter().any(|name| name == token.text) {
            text += "_v2";
        }
        done = token.range.end;
    }
    format!("{text}\nstatic {CLEAN}")
}

#[test]
fn findings_survive_reformatting_renaming_and_an_unrelated_function() {
    let programs = cases("pairs")
        .into_iter()
        .map(|(name, folder)| (name + ".c", fs::read_to_string(folder.join("flawed.c")).unwrap()));
    let programs: Vec<_> = programs.collect();
    let tree = Tree::new(&[]);
    let findings = |words| {
        let mut findings = tree.scan(words).pairs("findings", "path", "rule");
        findings.sort();
        findings
    };
    programs.iter().for_each(|(name, code)| tree.write(name, code));
    let original = findings("--write-baseline base.json");
    assert!(original.len() >= 30);

    let mut random = fastrand::Rng::with_seed(7);
    programs.iter().for_each(|(name, code)| tree.write(name, disguise(code, false, &mut random)));
    assert_eq!(findings(""), original);
    assert_eq!(findings("--baseline base.json"), [""; 0]);
    programs.iter().for_each(|(name, code)| tree.write(name, disguise(code, true, &mut random)));
    assert_eq!(findings(""), original);
}
