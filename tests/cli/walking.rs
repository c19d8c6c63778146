//! Which files a scan takes in, and what it says of the rest.

use crate::support::{CLEAN, Tree, flawed};

#[test]
fn the_exit_status_tells_clean_from_flawed_from_failed() {
    let tree = Tree::new(&[("clean.c", CLEAN), ("flawed.c", &flawed("ping")), ("docs/notes.txt", "notes")]);
    tree.scan("clean.c").assert_clean();
    assert_eq!(tree.scan("").status, 1);
    tree.scan("docs").assert_fails("docs: nothing to scan");

    let partial = tree.scan("flawed.c missing.c");
    partial.assert_fails("missing.c: cannot read it");
    assert_eq!(partial.places(), ["flawed.c:3"]);
}

#[test]
fn what_git_ignores_is_listed_and_scanned_only_on_request() {
    let tree = Tree::new(&[
        (".gitignore", "build/\n*.gen.c\n"),
        ("main.c", CLEAN),
        ("build/out.gen.c", &flawed("ping")),
    ]);
    tree.commit();
    let run = tree.scan(".");
    run.assert_clean();
    assert!(run.skipped().contains(&"build:ignored".to_owned()));
    for words in ["--no-ignore", "build", "build/out.gen.c"] {
        assert_eq!(tree.scan(words).places(), ["build/out.gen.c:3"], "{words}");
    }
}

#[test]
fn a_tracked_file_is_scanned_whatever_the_patterns_say() {
    let tree = Tree::new(&[
        (".gitignore", "sdk/\n"),
        ("sdk/kept.c", &flawed("kept")),
        ("sdk/other.c", &flawed("other")),
    ]);
    tree.commit();
    tree.tool("git", "add -f sdk/kept.c");
    assert_eq!(tree.scan(".").places(), ["sdk/kept.c:3"]);
}

#[test]
fn a_named_folder_that_ignores_all_of_itself_is_scanned() {
    let tree = Tree::new(&[(".gitignore", "/*\n!/debian/\n"), ("net/a.c", &flawed("ping"))]);
    tree.write("net/build/.gitignore", "*\n");
    tree.write("net/build/b.c", flawed("pong"));
    assert_eq!(tree.scan(".").places(), ["net/a.c:3"]);
}

#[test]
fn a_file_that_is_named_twice_is_scanned_once() {
    let tree = Tree::new(&[("src/a.c", &flawed("ping"))]);
    assert_eq!(tree.scan(". src ./src/a.c").places(), ["src/a.c:3"]);
}

#[test]
fn a_file_scanned_alone_still_has_the_headers_around_it() {
    let code = "#include \"sizes.h\"\nchar table[SLOTS];\nvoid clear(void)\n{\n    table[8] = 0;\n}\n";
    let tree = Tree::new(&[("src/a.c", code), ("include/sizes.h", "#define SLOTS 8\n")]);
    assert_eq!(tree.scan("src/a.c").places(), ["src/a.c:5"]);
}

#[test]
fn source_that_is_not_text_never_looks_clean() {
    let tree = Tree::new(&[]);
    tree.write("wide.c", flawed("ping").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    tree.scan("wide.c").assert_fails("UTF-16 with a byte-order mark");
}

#[test]
fn a_file_past_the_limit_is_refused_and_the_rest_is_reported() {
    let tree = Tree::new(&[("a.c", &flawed("ping"))]);
    std::fs::File::create(tree.path("huge.c")).unwrap().set_len(65 << 20).unwrap();
    let run = tree.scan(".");
    run.assert_fails("huge.c: cannot read it: at 65 MiB, it is past the limit of 64 MiB");
    assert_eq!(run.places(), ["a.c:3"]);
}
