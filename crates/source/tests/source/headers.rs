use weakspot_source::{Headers, Options, lower};

use crate::returned;

fn value(headers: &[(&str, &str)], includes: &str, expression: &str) -> Option<i64> {
    let options = Options { include_folders: vec!["sdk".into()], ..Options::default() };
    let text = format!("{includes}\nlong f(void) {{ return {expression}; }}");
    returned(&lower("app/main.c", &text, &Headers::new(headers, &options), &options).unwrap())
}

#[test]
fn headers_build_on_those_they_include() {
    let headers = [
        ("app/frame.h", "#include \"sizes.h\"\nstruct frame { word_t words[COUNT]; };"),
        ("app/sizes.h", "#include <config.h>\n#if WIDE\n#define COUNT 8\n#else\n#define COUNT 2\n#endif"),
        ("sdk/config.h", "#define WIDE 1\ntypedef short word_t;"),
        ("other/config.h", "#define WIDE 0\ntypedef long word_t;"),
    ];
    assert_eq!(value(&headers, "#include \"frame.h\"", "sizeof(struct frame)"), Some(16));
}

#[test]
fn the_nearest_header_of_a_name_is_meant() {
    let headers = [("app/inc/Board.h", "#define N 1"), ("boot/inc/board.h", "#define N 2")];
    assert_eq!(value(&headers, "#include \"board.h\"", "N"), Some(1));
}

#[test]
fn a_missing_header_is_made_up_for_only_when_the_tree_agrees() {
    let headers = [
        ("a/a.h", "#define SAME 4\n#define DIFFERS 1\nstruct s { char a[2]; };\n#define len 9"),
        ("b/b.h", "#define SAME 4 /* too */\n#define DIFFERS 2\nstruct s { char a[3]; };"),
    ];
    let missing = "#include \"missing.h\"";
    assert_eq!(value(&headers, missing, "SAME"), Some(4));
    for unknown in ["DIFFERS", "sizeof(struct s)", "len"] {
        assert_eq!(value(&headers, missing, unknown), None, "{unknown}");
    }
    assert_eq!(value(&headers, "#include <stdio.h>", "SAME"), None);
}

#[test]
fn headers_may_include_each_other() {
    let guarded = |own, other| {
        format!("#ifndef G_{own}\n#define G_{own}\n#include \"{other}.h\"\nenum {{ {own} = 1 }};\n#endif")
    };
    let (a, b) = (guarded("a", "b"), guarded("b", "a"));
    assert_eq!(value(&[("app/a.h", &a), ("app/b.h", &b)], "#include \"a.h\"", "a + b"), Some(2));
}

#[test]
fn a_header_s_default_gives_way_in_its_own_declarations_too() {
    let headers = [
        ("app/ring.h", "#ifndef RING\n#define RING 8\n#endif\nstruct ring { char a[RING]; };"),
        ("app/config.h", "#define RING 64"),
    ];
    let size = "sizeof(struct ring) + RING";
    assert_eq!(value(&headers, "#include \"ring.h\"", size), Some(16));
    assert_eq!(value(&headers, "#include \"config.h\"\n#include \"ring.h\"", size), Some(128));
    assert_eq!(value(&headers, "#define RING 32\n#include \"ring.h\"", size), Some(64));
}

#[test]
fn a_stranger_s_macro_gives_way_to_a_declaration() {
    let headers = [("other/other.h", "#define SIZE 8")];
    assert_eq!(value(&headers, "#include \"missing.h\"\nenum { SIZE = 64 };", "SIZE"), Some(64));
}

#[test]
fn only_the_chosen_branch_s_header_is_seen() {
    let boards = [
        ("app/board.h", "#ifdef REV_B\n#include \"b.h\"\n#else\n#include \"a.h\"\n#endif"),
        ("app/a.h", "#define N 1"),
        ("app/b.h", "#define N 2"),
    ];
    assert_eq!(value(&boards, "#include \"board.h\"", "N"), Some(1));
    let headers = [("app/windows.h", "#define N 1"), ("app/posix.h", "#define N 2")];
    let includes = "#if defined(_WIN32)\n#include \"windows.h\"\n#else\n#include \"posix.h\"\n#endif";
    assert_eq!(value(&headers, includes, "N"), Some(2));
}
