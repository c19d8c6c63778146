use weakspot_source::{Headers, Options, Target, lower};

use crate::{c, constant, returned};

#[test]
fn an_unknown_size_is_never_guessed() {
    let declarations = "struct a { int n; handle_t h; int after; };\nstruct b { OBJECT_HEAD int n; };\n\
        struct c { char c; int n; } ODD_ATTRIBUTE c;\nchar d[UNDECLARED];\nint e[] = { ENTRIES(X) };\n\
        int g[] = { 1,\n#include \"more.inc\"\n};\nenum { A = UNDECLARED, B };\nchar h[] = PREFIX \"x\";";
    let unknown = [
        "sizeof(struct a)",
        "offsetof(struct a, after)",
        "sizeof(struct b)",
        "sizeof c",
        "sizeof d",
        "sizeof e",
        "sizeof g",
        "B",
        "sizeof h",
    ];
    for expression in unknown {
        assert_eq!(constant(declarations, expression), None, "{expression}");
    }
}

#[test]
fn the_count_of_unknown_elements_is_known() {
    assert_eq!(constant("handle_t a[5];", "ARRAY_SIZE(a)"), Some(5));
    c(
        "handle_t a[5]; int m[2][3]; void f(int i) { a[i] = 0; m[1][i] = 0; }",
        &["check a[i] of 5", "check m[][i] of 3"],
    );
}

#[test]
fn integer_typedefs_are_read_from_their_names() {
    assert_eq!(constant("", "sizeof(u8) + sizeof(guint32) * 10 + sizeof(OPJ_INT16) * 100"), Some(241));
    assert_eq!(constant("", "(__le16)-1 + (s8)255"), Some(65534));
    assert_eq!(constant("typedef unsigned long uint32_t;", "sizeof(uint32_t)"), Some(4));
    assert_eq!(constant("typedef struct { char a[9]; } big_uint8_t;", "sizeof(big_uint8_t)"), Some(9));
    assert_eq!(constant("", "sizeof(ring_u8_t)"), None);
    assert_eq!(constant("", "sizeof(point32)"), None);
}

#[test]
fn widths_follow_the_target() {
    let text = "struct s { char c; long n; void *p; }; long f(void) { return sizeof(struct s) * 10 + (0xFFFFu + 1 == 0); }";
    for (name, expected) in [("avr", 71), ("msp430", 81), ("cortex-m", 120), ("x86-64", 240)] {
        let options = Options { target: Target::named(name).unwrap(), ..Options::default() };
        assert_eq!(
            returned(&lower("a.c", text, &Headers::default(), &options).unwrap()),
            Some(expected),
            "{name}"
        );
    }
}

/// The default target is this machine's, so its compiler can check what is computed here.
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod against_the_compiler {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use fastrand::Rng;

    const INTEGERS: [(&str, u32); 8] = [
        ("char", 8),
        ("unsigned char", 8),
        ("short", 16),
        ("unsigned short", 16),
        ("int", 32),
        ("unsigned", 32),
        ("long", 64),
        ("unsigned long long", 64),
    ];

    fn check(declarations: &str, expressions: &[String]) {
        let functions: String =
            expressions.iter().map(|it| format!("long long f(void) {{ return {it}; }}\n")).collect();
        let unit = crate::lowered("a.c", &format!("{declarations}{functions}")).unit;
        let mut program = format!("#include <stddef.h>\n{declarations}");
        for (expression, function) in expressions.iter().zip(&unit.functions) {
            let weakspot_ir::Terminator::Return(Some(weakspot_ir::Operand::Const(value))) =
                function.blocks[0].terminator
            else {
                panic!("`{expression}` isn't constant");
            };
            program += &format!(
                "_Static_assert((long long)({expression}) == (long long){}ULL, \"\");\n",
                value as u64
            );
        }
        let mut compiler = Command::new("cc")
            .args(["-w", "-fwrapv", "-fsyntax-only", "-xc", "-"])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        compiler.stdin.take().unwrap().write_all(program.as_bytes()).unwrap();
        assert!(compiler.wait().unwrap().success(), "{program}");
    }

    fn member(random: &mut Rng, index: usize, earlier: usize) -> String {
        let (ty, bits) = random.choice(INTEGERS).unwrap();
        match random.u8(..8) {
            0 | 1 => format!("{ty} m{index} : {};", random.u32(1..=bits)),
            2 => format!("{ty} m{index}[{}];", random.u8(1..6)),
            3 if earlier > 0 => format!("t{} m{index};", random.usize(..earlier)),
            4 => format!("{ty} m{index} __attribute__((aligned({})));", 1 << random.u8(..5)),
            5 => format!("union {{ {ty} m{index}; void *p{index}; }};"),
            _ => format!("{ty} m{index};"),
        }
    }

    #[test]
    fn layouts() {
        let (mut random, mut declarations, mut expressions) = (Rng::with_seed(1), String::new(), Vec::new());
        for index in 0..300 {
            let members: String =
                (0..random.usize(1..6)).map(|it| member(&mut random, it, index.min(20))).collect();
            let keyword = if random.u8(..5) == 0 { "union" } else { "struct" };
            let packed = if random.u8(..5) == 0 { "__attribute__((packed))" } else { "" };
            let pack = random.choice(["", "", "", "1", "2"]).unwrap();
            declarations += &format!(
                "#pragma pack({pack})\ntypedef {keyword} {{ {members} short last; }} {packed} t{index};\n"
            );
            expressions.extend([format!("sizeof(t{index})"), format!("offsetof(t{index}, last)")]);
        }
        check(&declarations, &expressions);
    }

    fn expression(random: &mut Rng, depth: u8) -> String {
        if depth == 0 {
            let literals = [
                "0",
                "7",
                "255",
                "0x8000",
                "2147483647",
                "0x80000000",
                "4294967296",
                "3u",
                "5L",
                "'\\xff'",
                "017",
            ];
            return random.choice(literals).unwrap().into();
        }
        let [a, b, c] = [(); 3].map(|()| expression(random, depth - 1));
        match random.u8(..8) {
            0 => format!("({}){a}", random.choice(INTEGERS).unwrap().0),
            1 => format!("{}({a})", random.choice(["-", "~", "!", "sizeof"]).unwrap()),
            2 => format!("({a} ? {b} : {c})"),
            3 => format!("({a} {} {})", random.choice([">>", "/", "%"]).unwrap(), random.u8(1..31)),
            _ => format!(
                "({a} {} {b})",
                random.choice(["+", "-", "*", "&", "|", "^", "<", ">=", "==", "&&", "||"]).unwrap()
            ),
        }
    }

    #[test]
    fn constant_expressions() {
        let mut random = Rng::with_seed(2);
        check("", &(0..500).map(|_| expression(&mut random, 3)).collect::<Vec<_>>());
    }

    #[test]
    fn counts_from_initializers() {
        let declarations = "struct p { int x; char s[2]; }; int a[] = { [4] = 1, 2, [1] = 3 }; struct p b[] = { 1, 2, 3, 4, \"x\", 5 };\n\
            char c[][3] = { \"ab\", 1, 2, 3, 4 }; char d[] = { \"abc\" }; struct p e[] = { [2].s[1] = 1, 7 }; int g[] = { [1 ... 6] = 1 };\n";
        check(declarations, &["a", "b", "c", "d", "e", "g"].map(|name| format!("sizeof {name}")));
    }
}
