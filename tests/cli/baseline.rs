use crate::support::{CLEAN, TESTS, Tree, flawed};

fn baselined() -> Tree {
    let tree = Tree::new(&[("src/web.c", &flawed("ping"))]);
    assert_eq!(tree.scan("--write-baseline base.json").status, 0);
    tree
}

#[test]
fn it_survives_moved_lines_reformatting_and_renaming() {
    let tree = baselined();
    tree.write("src/web.c", format!("{CLEAN}void ping(void) {{ system(\n  getenv( \"QUERY_STRING\" ) ); }}"));
    tree.scan("--baseline base.json").assert_clean();
    tree.rename("src/web.c", "http.c");
    tree.scan("--baseline base.json").assert_clean();
    tree.write("http.c", flawed("handle_ping"));
    let run = tree.scan("--baseline base.json");
    run.assert_clean();
    assert_eq!(run.json()["summary"]["unchanged"], 1);
}

#[test]
fn a_second_flaw_of_the_same_kind_in_the_same_function_is_new() {
    let tree = baselined();
    let call = "    system(getenv(\"QUERY_STRING\"));\n";
    tree.write("src/web.c", format!("void ping(void)\n{{\n{call}    puts(\"again\");\n{call}}}\n"));
    let run = tree.scan("--baseline base.json");
    assert_eq!(run.status, 1);
    assert!(run.places().iter().all(|place| place == "src/web.c:5"), "{:?}", run.places());
}

#[test]
fn a_copy_of_an_old_flaw_is_new_even_when_scanned_alone() {
    let tree = baselined();
    tree.write("src/copy.c", flawed("ping"));
    assert_eq!(tree.scan("--baseline base.json").places(), ["src/copy.c:3"]);
    assert_eq!(tree.scan("--baseline base.json src/copy.c").places(), ["src/copy.c:3"]);
}

#[test]
fn mending_one_flaw_does_not_excuse_its_like_elsewhere() {
    let tree = baselined();
    tree.write("src/web.c", format!("void ping(void) {{}}\n{}", flawed("trace")));
    assert_eq!(tree.scan("--baseline base.json").places(), ["src/web.c:4"]);
}

#[test]
fn an_incomplete_scan_does_not_replace_it() {
    let tree = baselined();
    let before = tree.read("base.json");
    tree.scan("--write-baseline base.json missing").assert_fails("base.json is kept as it was");
    assert_eq!(tree.read("base.json"), before);
}

#[test]
fn version_one_still_opens_and_other_files_are_named_for_what_they_are() {
    let tree = Tree::new(&[
        ("src/web.c", &flawed("ping")),
        ("other.json", "{}"),
        ("cut.json", "{\"format\": \"weakspot-base"),
        ("later.json", r#"{"format": "weakspot-baseline", "version": 2}"#),
    ]);
    tree.run_on(format!("{TESTS}/fixtures/version-1/baseline.json"), "scan --format json --baseline")
        .assert_clean();
    tree.scan("--baseline other.json").assert_fails("it is not a baseline");
    tree.scan("--baseline cut.json").assert_fails("it is damaged");
    tree.scan("--baseline later.json").assert_fails("format version 2");
    tree.scan("--baseline none.json").assert_fails("cannot read none.json");
}
