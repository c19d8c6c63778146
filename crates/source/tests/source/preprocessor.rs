use weakspot_ir::{Linkage, Terminator};
use weakspot_source::{Headers, Options, lower};

use crate::{c, constant, lowered, names, returned};

#[test]
fn macros_expand_as_the_standard_says() {
    let macros = "#define CAT(a, b) a ## b\n#define STR(x) #x\n#define XSTR(x) STR(x)\n#define N 100\n\
        #define ID(x) x\n#define CALL ID\n#define SECOND(a, b, ...) b\n#define LAST(...) (0 __VA_OPT__(+ 1))\n\
        #define TAIL(a, rest...) SECOND(a, ## rest, 9)\nenum { SELF = 3 };\n#define SELF (SELF + 1)";
    let cases = [
        ("CAT(1, 2)", 12),
        ("CAT(, N)", 100),
        ("sizeof STR(N)", 2),
        ("sizeof XSTR(N)", 4),
        ("sizeof STR(a  + \"b\")", 8),
        ("CALL(ID(5))", 5),
        ("LAST() + 2 * LAST(x)", 2),
        ("TAIL(1) * 10 + TAIL(1, 2)", 92),
        ("ID(ID(SELF))", 4),
        ("ID(\n#ifdef N\n7\n#else\n8\n#endif\n)", 7),
    ];
    for (expression, value) in cases {
        assert_eq!(constant(macros, expression), Some(value), "{expression}");
    }
}

#[test]
fn conditions_are_evaluated() {
    let cases = [
        ("A == 2 && !defined B", 1),
        ("defined(B) || A << 1 != 4", 2),
        ("-1 < 0u", 2),
        ("UINT_MAX == 0xffffffff && 'a' == 97", 1),
        ("1 / 0", 2),
    ];
    for (condition, value) in cases {
        let text = format!("#define A 2\n#if {condition}\n#define R 1\n#else\n#define R 2\n#endif");
        assert_eq!(constant(&text, "R"), Some(value), "{condition}");
    }
}

#[test]
fn defines_come_from_the_options() {
    let options = Options { defines: vec!["BIG".into(), "TWICE(x)=(2*x)".into()], ..Options::default() };
    let text = "int f(void) {\n#if BIG\nreturn TWICE(4);\n#else\nreturn 0;\n#endif\n}";
    assert_eq!(returned(&lower("a.c", text, &Headers::default(), &options).unwrap()), Some(8));
}

#[test]
fn an_option_that_only_adds_code_is_taken_as_set_throughout() {
    let text = "void f(void) {\n#ifdef HAVE_X\nx();\n#endif\n#ifndef HAVE_X\nnot_x();\n#endif\n#ifdef _WIN32\nwindows();\n#endif\n}";
    c(text, &["b0:\n  t0 = call @x()", "@not_x()\n  stop", "@windows()\n  stop"]);
}

#[test]
fn an_option_that_chose_a_size_stays_unset() {
    let text = "#ifdef BIG\n#define N 64\n#else\n#define N 8\n#endif\nint f(void) {\n#ifdef BIG\nreturn 63;\n#endif\nreturn N;\n}";
    assert_eq!(returned(&lowered("a.c", text)), Some(8));
}

#[test]
fn functions_of_unchosen_branches_keep_their_own_definitions() {
    let text = "#ifdef _WIN32\n#define N 1\ntypedef char T;\nint f(void) { return N + sizeof(T); }\n\
        #else\n#define N 10\ntypedef int T;\nint f(void) { return N + sizeof(T); }\n#endif\n\
        #if 0\nint dead(void) { return 0; }\n#endif\nint g(void) { return N + sizeof(T); }";
    c(text, &["fn f", "return 2", "fn f", "return 14", "fn g", "return 14"]);
    let result = lowered("a.c", text);
    assert_eq!(names(&result), ["f", "f", "g"]);
    let linkage = |index: usize| result.unit.symbols[result.unit.functions[index].symbol.0 as usize].linkage;
    assert_eq!([linkage(0), linkage(1)], [Linkage::Private, Linkage::Public]);
}

#[test]
fn a_function_that_another_configuration_makes_a_macro_is_read() {
    c("#define trace(text) ((void)0)\nvoid trace(const char *text) { puts(text); }", &["fn trace(text)"]);
}

#[test]
fn a_macro_s_code_stands_where_it_is_used() {
    let text = "#define FREE(p) do { if (p) \\\n free(p); } while (0)\nvoid f(char *p) {\n FREE(p);\n if (p) g();\n}";
    let unit = lowered("a.c", text).unit;
    let tests = unit.functions[0].blocks.iter().filter_map(|block| match block.terminator {
        Terminator::Branch { from_macro, .. } => Some((block.place.line(), from_macro)),
        _ => None,
    });
    assert_eq!(tests.collect::<Vec<_>>(), [(Some(4), true), (Some(5), false)]);
}

#[test]
fn an_unchosen_function_does_not_see_sizes_that_its_option_chose() {
    let text = "#ifdef BIG\n#define N 64\n#else\n#define N 8\n#endif\nchar a[N];\n\
#ifdef BIG\nvoid f(void) { a[63] = N; }\n#endif\n#ifdef _WIN32\nvoid g(void) { a[63] = N; }\n#endif";
    c(text, &["fn f", "@a in another configuration + 63", "load.w0 @N", "fn g", "@a + 63", ", 8"]);
}

#[test]
fn features_are_on_when_a_header_is_missing() {
    let choice = "#if HAVE_TLS\n#define R 1\n#else\n#define R 2\n#endif";
    assert_eq!(constant(choice, "R"), Some(2));
    assert_eq!(constant(&format!("#include \"config.h\"\n{choice}"), "R"), Some(1));
    let with_default =
        format!("#include \"config.h\"\n#ifndef HAVE_TLS\n#define HAVE_TLS 0\n#endif\n{choice}");
    assert_eq!(constant(&with_default, "R"), Some(2));
}

#[test]
fn the_chosen_branch_s_macros_stay_out_of_the_others() {
    c(
        "#ifndef SMALL\n#define width g.width\n#else\nint f(void) { int width = 3; return width; }\n#endif",
        &["return width"],
    );
}
