use crate::{c, lowered, names};

#[test]
fn old_style_definitions() {
    c(
        "char *\nf(a, s)\n unsigned char a;\n char *s;\n{ return s + a; }\nmain() { return 0; }",
        &["fn f(a, s)", "s + a * 1", "fn main"],
    );
}

#[test]
fn vendor_keywords() {
    let text = "sfr P0 = 0x80; unsigned char xdata BUFFER[4] _at_ 0x100; char code *data p;\n\
        __no_init volatile int flag @ 0x20; __sfr __at (0x90) P1;\n\
        void keil(void) interrupt 4 using 1 { BUFFER[sizeof BUFFER] = *p; }\n\
        void sdcc(void) __interrupt (1) __using 2 { __asm\n nop\n __endasm; P1 = 1; }\n\
        #pragma vector = 2\n__interrupt void iar(void) { flag = 1; }\nISR(TIMER0_vect) { flag = 2; }";
    c(text, &["fn keil", "@BUFFER + 4 * 1", "fn sdcc", "store.u8 @P1", "fn iar", "fn ISR(TIMER0_vect)"]);
}

#[test]
fn unknown_annotations() {
    let text = "BEGIN_API\nEXPORT int WINAPI a(IN int n UNUSED, char *__restrict s) NOTHROW { return s[n]; }\n\
        DEFINE_THING(x, y)\nstatic void PRINTF(1, 2) b(const char *format, ...) {}\n\
        LIB_PUBLIC(char *) c(STACK_OF(X) *stack) { STACK_OF(X) *copy = stack; return 0; }\n\
        module_init(a)\nstatic int (*d(void))(int) { return 0; }";
    c(text, &["fn a(n, s)", "s + n * 1", "fn b(format)", "fn c(stack)", "copy = stack", "fn d()"]);
}

#[test]
fn undeclared_types_and_values_are_told_apart() {
    c(
        "void f(int a, int b) { item * p; p = (item *)g(); a * b; b = (a) - b; b = (len_t) -a; }",
        &["p = undefined", "Mul.i32 a, b", "Sub.i32 a, b", "Sub.i32 0, a"],
    );
}

#[test]
fn unknown_macros_as_statements() {
    let text = "int f(char *p, int n) { node *item;\n LOCK\n n = 1;\n TRACE(n)\n list_for_each(item, p) g(item);\n\
        g(BAD_CAST p, va_arg(ap, unsigned int), CMP(n, <, 2));\n CHECK(n, goto out);\n n = 2;\nout: return n; }";
    c(text, &["n = 1", "call @TRACE(n)", "item = unknown", "call @g(item)", "call @g(p, "]);
}

#[test]
fn gnu_extensions() {
    let text = "int f(int n) { typeof(n) m = ({ int t = n; t ?: 4; }); __asm__ volatile (\"\" : \"=r\"(n));\n\
        switch (m) { case 1 ... 3: __attribute__((fallthrough)); default: return __builtin_expect(n, 0); } }";
    c(text, &["n = unknown", "switch m: 1..3"]);
}

#[test]
fn a_statement_that_isnt_understood_costs_only_itself() {
    let result =
        lowered("a.c", "int f(char *p, int n) {\n n = 1;\n n = p +* ) ;\n if (n @ 2) g();\n return n; }");
    assert_eq!(result.functions[0].skipped_lines, [3, 4]);
    assert_eq!(result.unit.functions[0].skipped, 2);
    let printed = result.unit.to_string();
    assert!(
        ["clobber p", "n = unknown", "call @g()", "return n"].iter().all(|it| printed.contains(it)),
        "{printed}"
    );
}

#[test]
fn a_function_that_isnt_understood_is_reported() {
    let result = lowered("a.c", "int a(void) { return 1; }\n@@ ) { return 2; }\nint b(void) { return 3; }");
    assert_eq!((names(&result), &result.unread_lines[..]), (vec!["a", "b"], &[2][..]));
}

#[test]
fn a_missing_brace_loses_no_later_function() {
    assert_eq!(
        names(&lowered("a.c", "void a(int n) { if (n) { g();\n}\nint b(void) { return 3; }")),
        ["a", "b"]
    );
}

#[test]
fn a_function_s_text_is_found() {
    let text = "int x;\n/* f */\nstatic int\nf(void)\n{\n}\n";
    let function = &lowered("a.c", text).functions[0];
    assert_eq!(
        (function.start_line, function.end_line, &text[function.range.clone()]),
        (3, 6, "static int\nf(void)\n{\n}")
    );
}

#[test]
fn unknown_macros_take_statements_and_add_arguments() {
    c(
        "void f(int n) { WHEN(n, g(n); n = 2;); h(n THREAD_CC); }",
        &["if t1", "call @g(n)", "n = 2", "call @h(n)"],
    );
}

#[test]
fn rarer_heads_of_functions() {
    let text = "static count;\nvoid a(char c) reentrant using 2 { __critical { count = c; } }\n\
__asm void b(void) {\n BX lr\n}\n@far @interrupt void c(void) {}\nvoid IN_RAM(d)(int n) {}";
    c(text, &["fn a(c)", "store.i32 @count", "fn c()", "fn d(n)"]);
}

#[test]
fn a_body_under_a_head_that_isnt_understood_is_reported() {
    assert_eq!(lowered("a.c", "void f(void) strange 2 { count = 1; }").unread_lines, [1]);
}

#[test]
fn digraphs_and_split_tokens() {
    c(
        "%:define N 4\nint f(int n) <% char ta\\\nble<:N:>; n +\\\n= 1\\\r\n0; return table<:n:>; %>",
        &["slot table: Some(4)", "Add.i32 n, 10", "&table + n"],
    );
}

#[test]
fn a_computed_goto_reaches_the_labels_whose_address_is_taken() {
    let result = lowered(
        "a.c",
        "int f(int n) { void *to[] = { &&a, &&b }; goto *to[n]; c: never(); a: return 1; b: return 2; }",
    );
    crate::assert_has(&result, &["switch", "return 1", "return 2"]);
    assert!(!result.unit.to_string().contains("never"));
}

#[test]
fn atomic_counters_have_no_known_type() {
    c(
        "_Atomic int a; _Atomic(long) b; __thread char c[4]; void f(void) { a++; b++; c[1] = 0; }",
        &["load.w0 @a", "load.w0 @b", "store.i8"],
    );
}

#[test]
fn what_hides_the_rest_of_a_file_is_reported() {
    for opener in ["/* note", "#if 0", "int x = NOTHING(1;"] {
        let text = format!("#define NOTHING(x) 0\n{opener}\nint f(void) {{ return 1; }}\n");
        assert_eq!(lowered("a.c", &text).unread_lines, [2], "{opener}");
    }
}

#[test]
fn stray_text_loses_no_function() {
    for stray in ["Voë Mälä-Tiç", "3 ℃, 29 µm", "\x1b[32m/* note */\x1b[0m", "see page 4, \"limits\""]
    {
        let text = format!("{stray}\nint first(void) {{ return 1; }}\nint second(void) {{ return 2; }}");
        assert_eq!(names(&lowered("stray.c", &text)), ["first", "second"], "{stray}");
    }
}
