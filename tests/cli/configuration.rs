use crate::support::{CLEAN, Tree, flawed};

const SIZED: &str = "char table[SLOTS];\nvoid clear(void)\n{\n    table[8] = 0;\n}\n";

#[test]
fn a_mistake_is_an_error_with_its_line_and_a_suggestion() {
    for (config, expected) in [
        ("\nexclud = []", "weakspot.toml:2: unknown key `exclud`; did you mean `exclude`?"),
        ("fail_severity = 'high'", "did you mean `fail-severity`?"),
        ("ignore = ['use-after-fre']", "did you mean `use-after-free`?"),
        ("target = 'cortexm'", "did you mean `cortex-m`?"),
        ("[types]\nint-bits = 12", "weakspot.toml:2: a width is 8, 16, 32 or 64 bits"),
        ("[functions]\nget = { retruns = 'input' }", "did you mean `returns`?"),
        ("report = 'html=x'", "unknown key `report`"),
        ("exclude = ['[']", "weakspot.toml"),
    ] {
        Tree::new(&[("a.c", CLEAN), ("weakspot.toml", config)]).scan("").assert_fails(expected);
    }
    Tree::new(&[]).scan("--select double-fre").assert_fails("did you mean `double-free`?");
}

#[test]
fn paths_and_rules_are_chosen_relative_to_the_file() {
    let config = "exclude = ['vendor/']\n[per-path-ignore]\n'/src/test' = ['command-injection']\n";
    let tree = Tree::new(&[("fw/weakspot.toml", config)]);
    for name in ["main", "vendor/sdk", "test/check"] {
        tree.write(format!("fw/src/{name}.c"), flawed("ping"));
    }
    let run = tree.scan("fw/src");
    assert_eq!(run.places(), ["fw/src/main.c:3"]);
    assert_eq!(run.skipped(), ["fw/src/vendor:excluded"]);
    assert_eq!(tree.scan("fw/src --no-config").places().len(), 3);
}

#[test]
fn findings_below_the_failing_levels_are_reported_and_pass() {
    let leak = "int f(int x)\n{\n    char *p = malloc(4);\n    if (!p || x)\n        return 1;\n    free(p);\n    return 0;\n}\n";
    let tree = Tree::new(&[("a.c", leak), ("weakspot.toml", "fail-severity = 'high'")]);
    let run = tree.scan("");
    assert_eq!((run.status, run.places().len()), (0, 1));
    assert_eq!(tree.scan("--fail-severity low").status, 1);
}

#[test]
fn a_project_names_its_own_sources_sinks_and_sanitisers() {
    let code = "void raw(void) { shell(field(1)); }\nvoid quoted(void) { shell(quote(field(1))); }\n";
    let tree = Tree::new(&[("a.c", code)]);
    tree.scan("").assert_clean();
    let config = "[functions]\nfield = { arity = 1, returns = 'input-text' }\nshell = { command = 1 }\nquote = { sanitises = [1] }";
    tree.write("weakspot.toml", config);
    assert_eq!(tree.scan("").places(), ["a.c:1"]);
}

#[test]
fn type_widths_follow_the_target() {
    let tree = Tree::new(&[("a.c", "int words[4];\nvoid clear(void) { memset(words, 0, 16); }\n")]);
    tree.scan("").assert_clean();
    assert_eq!(tree.scan("--target avr").places(), ["a.c:2"]);
    tree.write("weakspot.toml", "types.int-bits = 16");
    assert_eq!(tree.scan("").places(), ["a.c:2"]);
}

#[test]
fn flags_win_over_the_configuration() {
    let tree = Tree::new(&[("a.c", SIZED), ("weakspot.toml", "defines = ['SLOTS=8']")]);
    assert_eq!(tree.scan("").places(), ["a.c:4"]);
    tree.scan("-D SLOTS=9").assert_clean();
}

#[test]
fn an_include_folder_chooses_among_headers_of_one_name() {
    let code = format!("#include <board.h>\n{SIZED}");
    let tree = Tree::new(&[
        ("a.c", &code),
        ("big/board.h", "#define SLOTS 9"),
        ("small/board.h", "#define SLOTS 8"),
    ]);
    tree.scan("-I big").assert_clean();
    assert_eq!(tree.scan("-I small").places(), ["a.c:5"]);
    assert_eq!(tree.scan("-I small a.c").places(), ["a.c:5"]);
}

#[test]
fn compile_commands_are_read_for_each_file_and_never_run() {
    // It was written on another machine, so its folders don't exist here.
    let database = r#"[
        {"directory": "/home/ci/fw/build", "file": "../src/a.c", "command": "touch ran -DSLOTS=8 $(touch ran)"},
        {"directory": "/home/ci/fw", "file": "src/b.c", "arguments": ["touch", "ran", "-D", "SLOTS=9"]}
    ]"#;
    let own = format!("static {SIZED}");
    let tree = Tree::new(&[("src/a.c", &own), ("src/b.c", &own), ("build/compile_commands.json", database)]);
    assert_eq!(tree.scan("").places(), ["src/a.c:4"]);
    assert!(!tree.path("ran").exists());
    tree.write("build/compile_commands.json", "[{");
    tree.scan("").assert_fails("compile_commands.json is not a compilation database");
}
