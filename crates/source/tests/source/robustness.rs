//! Damaged and hostile input ends quickly, without a panic, in a well-formed unit or a clear refusal.

use fastrand::Rng;
use weakspot_ir::{Operand, Unit};
use weakspot_source::lexer::tokens_and_comments;
use weakspot_source::{Error, Headers, Lowered, MAX_FILE_BYTES, Options, STACK_BYTES, lower};

const SEEDS: [(&str, &str); 2] = [("a.c", include_str!("seed.c")), ("a.cpp", include_str!("seed.cpp"))];

fn assert_well_formed(unit: &Unit) {
    for function in &unit.functions {
        let check = |operand: &Operand| match *operand {
            Operand::Var(var) => assert!((var.0 as usize) < function.variables.len()),
            Operand::Slot(slot) => assert!((slot.0 as usize) < function.slots.len()),
            Operand::Symbol(symbol) => assert!((symbol.0 as usize) < unit.symbols.len()),
            Operand::Const(_) => {}
        };
        for block in &function.blocks {
            assert!(block.place.line().is_some());
            block.terminator.operands().for_each(|operand| check(&operand));
            assert!(block.terminator.successors().all(|to| (to.0 as usize) < function.blocks.len()));
            for instruction in &block.instructions {
                instruction.op.operands(check);
                instruction.op.target().iter().for_each(|&var| check(&Operand::Var(var)));
            }
        }
    }
}

fn read(path: &str, text: &str, header: &str) -> Result<Lowered, Error> {
    let work = || {
        let options = Options::default();
        let result = lower(path, text, &Headers::new(&[("a.h", header)], &options), &options)?;
        assert_well_formed(&result.unit);
        assert!(result.functions.iter().all(|function| text.get(function.range.clone()).is_some()));
        Ok(result)
    };
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).unwrap();
        worker.join().unwrap_or_else(|_| panic!("{path}:\n{text}\na.h:\n{header}"))
    })
}

fn damaged(text: &str, random: &mut Rng) -> String {
    let starts: Vec<_> = tokens_and_comments(text).map(|token| token.range.start).collect();
    let all: Vec<_> = starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect();
    let mut pieces = all.clone();
    for _ in 0..random.usize(1..40) {
        let (at, from) = (random.usize(..pieces.len()), random.usize(..all.len()));
        let inserted = &all[from..all.len().min(from + random.usize(..4))];
        pieces.splice(at..pieces.len().min(at + random.usize(..3)), inserted.iter().copied());
    }
    pieces.truncate(if random.u8(..8) == 0 { random.usize(..pieces.len()) } else { usize::MAX });
    pieces.concat()
}

#[test]
fn the_seeds_are_understood() {
    for (path, text) in SEEDS {
        crate::assert_has(&read(path, text, "").unwrap(), &[]);
    }
}

/// `WEAKSPOT_FUZZ_ROUNDS` makes it run longer.
#[test]
fn damaged_files() {
    let rounds = std::env::var("WEAKSPOT_FUZZ_ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let (mut random, (path, seed)) = (Rng::with_seed(round), SEEDS[round as usize % 2]);
        let text = damaged(seed, &mut random);
        let result = match random.u8(..4) {
            // The declarations are in a header, and what uses them isn't.
            0 => {
                read(path, &format!("#include \"a.h\"\n{}", seed.split_once("/* uses */").unwrap().1), &text)
            }
            _ => read(path, &text, ""),
        };
        assert_ne!(result.err(), Some(Error::TooLarge));
    }
}

#[test]
fn deep_nesting_is_skipped_and_counted() {
    let nests = [
        ("(", ")"),
        ("-", ""),
        ("", "+1"),
        ("", "->a"),
        ("g(", ")"),
        ("n?1:", ""),
        ("n=", ""),
        ("({", ";})"),
        ("(int)", ""),
        ("sizeof ", ""),
        ("[]{", ";}"),
        ("(T){", "}"),
    ];
    for (before, after) in nests {
        let text = format!("void f(int n) {{ n = {}n{}; done(); }}", before.repeat(2000), after.repeat(2000));
        let unit = read("a.cpp", &text, "").unwrap().unit;
        assert!(unit.functions[0].skipped > 0 && unit.to_string().contains("@done"), "{before}{after}");
    }
    for (before, after) in [
        ("{", "}"),
        ("if(1)", ""),
        ("struct{", "}a;"),
        ("int*", ""),
        ("for(;;)", ""),
        ("void g(){", "}"),
        ("A<", ">"),
    ] {
        let nest = format!("{}x;{}", before.repeat(2000), after.repeat(2000));
        assert!(read("a.cpp", &format!("void f() {{ {nest} }} {nest}"), "").is_ok(), "{before}");
    }
}

#[test]
fn long_chains_of_declarations_end_in_unknown() {
    let links = [
        "typedef T# *T@;",
        "typedef T# T@[1];",
        "typedef struct { T# m; } T@;",
        "struct T@ : T# { };",
        "const int T@ = T# + 1;",
    ];
    for link in links {
        let chain: String = (1..3000)
            .map(|it| link.replace('#', &(it - 1).to_string()).replace('@', &it.to_string()))
            .collect();
        let uses: String =
            (1..30).map(|it| format!("{{ T{} x; x.m.g(x, sizeof(T{0})); }}", it * 100)).collect();
        assert!(read("a.cpp", &format!("{chain} void f() {{ {uses} }}"), "").is_ok(), "{link}");
    }
}

#[test]
fn long_flat_code_is_ordinary() {
    let arms: String = (0..3000).map(|it| format!("if (n == {it}) return {it}; else ")).collect();
    let text = format!(
        "const char table[] = {{ {} }}; int f(int n) {{ {arms} return sizeof table; }}",
        "1,".repeat(50_000)
    );
    crate::assert_has(&read("a.c", &text, "").unwrap(), &["return 50000"]);
}

#[test]
fn limits_are_refused_by_name() {
    let doubling: String =
        (1..40).map(|it| format!("#define M{it}(x) M{0}(x x x x x x x x)\n", it - 1)).collect();
    assert_eq!(
        read("a.c", &format!("{doubling}int x = M39(1);"), "").err(),
        Some(Error::TooMuchExpansion { line: 40 })
    );
    let copies = (0..40).fold("n".to_owned(), |inner, _| format!("((struct s[]){{ {inner} }})->n"));
    let text = format!("struct s {{ int n; }};\nint f(int n) {{ return {copies}; }}");
    assert_eq!(read("a.c", &text, "").err(), Some(Error::TooIntricate { line: 2 }));
    assert_eq!(read("a.c", &" ".repeat(MAX_FILE_BYTES + 1), "").err(), Some(Error::TooLarge));
}

#[test]
fn definitions_that_lead_back_to_themselves_end() {
    let texts = [
        "struct A { A(const A &); A(A &&, int = 0); }; struct B { B(B &); }; void g(B); void f() { g(1); A a(2); }",
        "int g(int a = [] { if (!!!g()) { g(); } }()); void f() { g(); }",
        "struct A : A { A a; char b[sizeof(A)]; }; typedef T T; const int n = n; void f() { A a = { n }; T t; a.g(a.x); }",
    ];
    for text in texts {
        assert_ne!(read("a.cpp", text, "").err(), Some(Error::TooLarge));
    }
}

#[test]
fn a_header_s_locals_are_not_the_file_s() {
    let header = "const int k = ({ int z; z; }); void g(int = [](int y) { return y; }(1)); class A {};";
    let result = read("a.cpp", "#include \"a.h\"\nint f(int n) { g(); return k + n; }", header).unwrap();
    crate::assert_has(&result, &["Add.i32", ", n\n"]);
}
