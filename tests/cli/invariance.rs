//! Changes that must not change the result.

use std::fs;

use weakspot_source::lexer::tokens;
use weakspot_source::{Headers, Options, lower};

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

/// The names of the functions and variables that the code defines.
fn own_names(code: &str) -> Vec<String> {
    let unit = lower("a.c", code, &Headers::default(), &Options::default()).unwrap().unit;
    let names = unit.functions.iter().flat_map(|function| {
        let variables = function.variables.iter().filter_map(|variable| variable.name);
        variables.chain(function.slots.iter().map(|slot| slot.name)).chain([function.name])
    });
    let macros = code.lines().filter_map(|line| line.strip_prefix("#define ")?.split([' ', '(']).next());
    let is_free = |name: &&str| *name != "main" && !name.starts_with('_');
    names.map(|name| name.as_str()).chain(macros).filter(is_free).map(str::to_owned).collect()
}

/// The same program with random spacing and an unrelated function, and with meaningless names if `rename` is set.
fn disguise(code: &str, rename: bool, random: &mut fastrand::Rng) -> String {
    let mut renamed = if rename { own_names(code) } else { Vec::new() };
    random.shuffle(&mut renamed);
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
        match renamed.iter().position(|name| name == token.text) {
            Some(number) => text += &format!("x{number}"),
            None => text += token.text,
        }
        done = token.range.end;
    }
    if random.bool() { format!("{text}\nstatic {CLEAN}") } else { format!("{CLEAN}{text}") }
}

#[test]
fn findings_survive_reformatting_renaming_and_an_unrelated_function() {
    let programs = cases("pairs")
        .into_iter()
        .map(|(name, folder)| (name + ".c", fs::read_to_string(folder.join("flawed.c")).unwrap()));
    let programs: Vec<_> = programs.collect();
    let tree = Tree::new(&[]);
    // The judge goes by what names suggest, such as that `len` is a length.
    let findings = |words| {
        let mut findings =
            tree.scan(&format!("--ignore suspect-operation {words}")).pairs("findings", "path", "rule");
        findings.sort();
        findings
    };
    programs.iter().for_each(|(name, code)| tree.write(name, code));
    let original = findings("--write-baseline base.json");
    assert!(original.len() >= 30);

    for mut random in (0..4).map(fastrand::Rng::with_seed) {
        programs.iter().for_each(|(name, code)| tree.write(name, disguise(code, false, &mut random)));
        assert_eq!(findings(""), original);
        assert_eq!(findings("--baseline base.json"), [""; 0]);
        programs.iter().for_each(|(name, code)| tree.write(name, disguise(code, true, &mut random)));
        assert_eq!(findings(""), original);
    }
}
