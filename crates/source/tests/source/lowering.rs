use weakspot_ir::{Data, Definition, Op, Place, Unit};

use crate::{c, lowered};

fn data<'a>(unit: &'a Unit, name: &str) -> &'a Data {
    match &unit.symbols.iter().find(|symbol| symbol.name == name).unwrap().definition {
        Definition::Data(data) => data,
        other => panic!("{other:?}"),
    }
}

#[test]
fn conversions_are_explicit() {
    let text = "short f(unsigned char a, unsigned b, char *p) { memset(p, 0, a - 1); return a < b; }";
    c(text, &["a u8 as i32", "Sub.i32", "i32 as u64", "call @memset", "a u8 as u32", "<u32 b", "i32 as i16"]);
}

#[test]
fn a_postfix_step_gives_the_old_value() {
    c("void f(int *p) { *p++ = 1; }", &["t1 = p\n", "p = p + 1 * 4", "store.i32 t1, 1"]);
}

#[test]
fn a_variable_whose_address_is_taken_is_a_slot() {
    c("int f(int a) { int b; g(&a, &b); return b; }", &["store.i32 &a, a", "declare b", "load.i32 &b"]);
}

#[test]
fn members_have_offsets_and_extents() {
    let text = "struct s { int n; char name[8]; other_t o; char tag[4]; unsigned bits : 3; char rest[1]; };\n\
        void f(struct s *s) { g(s->name, s->tag, s->rest, s->bits); }";
    c(
        text,
        &[
            "name at Some(4) extent Some(8)",
            "tag at None extent Some(4)",
            "rest at None extent None",
            "And.u32 t5, 7",
        ],
    );
}

#[test]
fn local_initializers_fill_then_store() {
    let text = "struct p { int x, y; char s[4]; }; void f(int n) { struct p a = { .y = n, \"ab\" }, b = a; char v[n]; g(sizeof v); }";
    c(
        text,
        &[
            "fill &a, 0, 12",
            "a->y",
            "store.i32 t1, n",
            "copy t2, \"ab\\x00\", 3",
            "copy &b, &a, 12",
            "declare v[count]",
            "@g(count)",
        ],
    );
}

#[test]
fn globals_have_their_bytes_and_pointers() {
    let text = "int run(void); char name[4] = \"ab\"; extern int elsewhere; static int zero;\n\
        const struct { short id; int (*run)(void); char *at; } table[] = { { 0x102, run, &name[1] } };\n\
        int f(void) { return elsewhere + LIMIT; }";
    let unit = lowered("a.c", text).unit;
    let initial = data(&unit, "table").initial.as_ref().unwrap();
    let pointers = initial
        .pointers
        .iter()
        .map(|&(at, to, offset)| (at, unit.symbols[to.0 as usize].name.as_str(), offset));
    assert_eq!((&initial.bytes[..], pointers.collect()), (&[2, 1][..], vec![(8, "run", 0), (16, "name", 1)]));
    assert_eq!((data(&unit, "table").size, data(&unit, "table").constant), (Some(24), true));
    assert_eq!(data(&unit, "name").initial.as_ref().unwrap().bytes, b"ab\0");
    assert_eq!(data(&unit, "zero").initial, Some(Default::default()));
    assert_eq!(data(&unit, "elsewhere").initial, None);
    assert_eq!(data(&unit, "LIMIT"), &Data { size: None, initial: None, constant: true });
}

#[test]
fn the_size_of_a_pointer_is_marked() {
    c(
        "void f(char *p, char **all) { memset(p, 0, sizeof p); g(sizeof all); }",
        &["sizeof p = 8", "(p, 0, sizeof p)", "@g(8)"],
    );
}

#[test]
fn cases_may_be_undeclared() {
    c(
        "int f(int n) { switch (n) { case 1: return 5; case OTHER: return 6; } return 7; }",
        &["switch n: 1..1", "load.w0 @OTHER", "==w0"],
    );
}

#[test]
fn assertions_and_exits_stop() {
    c(
        "void f(int n) { configASSERT(n < 4); exit(n); g(); }",
        &["if n <i32 4", "call @exit(n)\n  stop", "@__assert_fail()\n  stop"],
    );
}

#[test]
fn an_unknown_macro_may_set_what_it_is_given() {
    c(
        "int f(char *p, int n) { int v; READ_BE16(p, v); LOG_DEBUG(\"%d\", n); return v; }",
        &["v = unknown", "@READ_BE16", "p = unknown", "n)\n  return v"],
    );
}

#[test]
fn cleanups_run_on_every_way_out() {
    let text = "int f(int n) { __attribute__((cleanup(drop))) char *p = 0; g_autofree char *q = g(); if (n) return 1; return 2; }";
    c(text, &["clobber q", "@drop(&p)", "return 1", "clobber q", "@drop(&p)", "return 2"]);
}

#[test]
fn a_goto_runs_the_cleanups_of_the_scopes_that_it_leaves() {
    let guard = |name| format!("__attribute__((cleanup(drop))) int {name} = 0;");
    let (outer, inner) = (guard("a"), guard("b"));
    let forward = format!("int f(void) {{ {outer} {{ {inner} goto out; }} out: after(); return 1; }}");
    c(&forward, &["@drop(&b)", "@after", "@drop(&a)", "return 1"]);
    let back = format!("void f(void) {{ {outer} again: {{ {inner} goto again; }} }}");
    c(&back, &["@drop(&b)"]);
    for text in [forward, back] {
        assert!(
            !lowered("a.c", &text).unit.to_string().replace("@drop(&a)\n  return", "").contains("drop(&a)")
        );
    }
}

#[test]
fn a_register_is_a_volatile_load_from_a_constant() {
    let text = "typedef struct { volatile unsigned sr, dr; } uart_t;\n#define UART ((uart_t *)0x4000)\nunsigned f(void) { return UART->dr; }";
    let op = &lowered("a.c", text).unit.functions[0].blocks[0].instructions[0].op;
    assert!(
        matches!(op, Op::Load { address: weakspot_ir::Operand::Const(0x4004), volatile: true, .. }),
        "{op:?}"
    );
}

#[test]
fn an_access_stands_on_its_own_expression() {
    let unit = lowered("a.c", "void f(int *a) {\n  g(1,\n    a[12]);\n}").unit;
    let load = unit.functions[0].blocks[0].instructions.iter().find(|it| matches!(it.op, Op::Load { .. }));
    assert_eq!(load.unwrap().place, Place::Text { line: 3, column: 5, width: 5 });
}

#[test]
fn a_table_that_isnt_understood_still_holds_its_addresses() {
    let unit =
        lowered("a.c", "static int verbose; static option_t options[] = { { \"v\", FLAG, &verbose } };").unit;
    assert_eq!(data(&unit, "options").initial, None);
    let pointers = &data(&unit, "addresses in options").initial.as_ref().unwrap().pointers;
    assert!(pointers.iter().any(|pointer| unit.symbols[pointer.1.0 as usize].name == "verbose"));
}

#[test]
fn a_project_s_own_assertion_stops() {
    let text = "void assert_failed(const char *, int);\n#define CHECK(x) ((x) ? (void)0 : assert_failed(__FILE__, __LINE__))\nvoid f(int *p) { CHECK(p); }";
    c(text, &["call @assert_failed(", ")\n  stop"]);
}
