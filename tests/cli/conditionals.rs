//! Statements in the `#if` branches that aren't chosen.

use crate::support::Tree;

/// The findings are on exactly the lines that end in `// FLAW`. Returns how much wasn't understood.
#[track_caller]
fn check(body: &str) -> u64 {
    let code =
        format!("int f(int kind) {{\nchar name[8], *in = getenv(\"Q\");\nif (!in) return 0;\n{body}\n}}\n");
    let marked = code.lines().zip(1..).filter(|(line, _)| line.ends_with("// FLAW"));
    let marked: Vec<_> = marked.map(|(_, number)| format!("a.c:{number}")).collect();
    let run = Tree::new(&[("a.c", &code)]).scan("a.c");
    assert_eq!(run.places(), marked, "{code}");
    run.json()["summary"]["not_understood"].as_u64().unwrap()
}

#[test]
fn their_flaws_are_found() {
    for body in [
        "#ifdef _WIN32\nstrcpy(name, in); // FLAW\n#endif",
        "#ifndef SMALL\nreturn 1;\n#else\nstrcpy(name, in); // FLAW\n#endif",
        "if (kind)\n#ifdef _WIN32\nsystem(in); // FLAW\n#else\nputs(in);\n#endif",
        "#ifdef _WIN32\n#ifdef __MINGW32__\nsystem(in); // FLAW\n#endif\n#endif",
        "#ifdef _WIN32\nif (system(in)) { // FLAW\n#else\nif (kind) {\n#endif\nputs(in); }",
        "switch (kind) { case 1: break;\n#ifdef _WIN32\ncase 8: name[kind] = 0; break; // FLAW\n#endif\n}",
        "if (kind) puts(in);\n#ifdef _WIN32\nelse if (ready()) system(getenv(\"R\")); // FLAW\n#endif\nelse puts(in);",
    ] {
        assert_eq!(check(body), 0, "{body}");
    }
}

#[test]
fn two_configurations_are_never_mixed() {
    for body in [
        "char *p = malloc(8);\n#ifndef _WIN32\nfree(p);\n#else\nfree(p);\n#endif",
        "char *p = malloc(8);\n#ifndef _WIN32\nfree(p);\n#endif\n#ifdef _WIN32\nfree(p);\n#endif",
        "#ifdef _WIN32\nchar path[260];\n#else\nchar path[16];\n#endif\n#ifdef _WIN32\npath[259] = 0;\n#endif",
        "#ifdef _WIN32\nif (strlen(in) > 7) return 0;\n#endif\n#ifdef _WIN32\nstrcpy(name, in);\n#endif",
        "char *p = name;\n#ifdef _WIN32\np = 0; goto out;\n#endif\nout: *p = 0;",
        "long *p = (long *)name;\n#if ULONG_MAX == 0xffffffff\np[1] = 0;\n#endif",
        "#if 0\nstrcpy(name, in);\n#endif",
    ] {
        assert_eq!(check(body), 0, "{body}");
    }
}

#[test]
fn what_cannot_be_read_apart_is_counted() {
    assert_eq!(check("if (kind\n#ifdef _WIN32\n&& system(in)\n#endif\n) puts(in);"), 1);
    assert_eq!(check("#ifdef _WIN32\nlog(system(in),\n#else\nlog(0,\n#endif\n1);"), 1);
    let class = "class A {\n#ifdef _WIN32\nvoid run() { system(getenv(\"Q\")); }\n#endif\n};\nvoid g() {}";
    assert_eq!(Tree::new(&[("a.cpp", class)]).scan("a.cpp").json()["summary"]["not_understood"], 1);
}
