//! What each input reads in source text.

use weakspot_features::{Description, Function, Input, Subject, describe};

const ALL: [Input; 5] = [Input::Tokens, Input::Calls, Input::Names, Input::Paths, Input::Uses];

fn read(code: &str, inputs: &[Input]) -> Vec<(String, u32)> {
    let mut description = Description::default();
    describe(&Function { code, facts: &[] }, Subject::Source, inputs, &mut description);
    description.words().iter().map(|word| (description.text(word).to_owned(), word.count)).collect()
}

fn count(code: &str, input: Input, word: &str) -> u32 {
    read(code, &[input]).into_iter().find(|(text, _)| text == word).map_or(0, |(_, count)| count)
}

#[test]
fn layout_comments_and_the_text_of_literals_are_not_read() {
    let plain = read("int f(int n){return g(n,\"a\");}", &ALL);
    assert_eq!(read(" int f( int n ) // FLAW\r\n{\n\treturn g(n, \"bad\"); /* x */ }\n", &ALL), plain);
}

#[test]
fn calls_are_those_of_the_body_in_order() {
    let calls = read("int f(int n) { if (g(n)) h(sizeof(n)); g(0); }", &[Input::Calls]);
    assert_eq!(calls, [("g".into(), 2), ("h".into(), 1)]);
}

#[test]
fn names_are_cut_into_parts_by_their_role() {
    let code = "int parseDNSName(int buf_len) { return xalloc_node(buf_len + MAX_LEN); }";
    for word in ["`parse` in its name", "calls with `node`", "names with `len`"] {
        assert_eq!(count(code, Input::Names, word), 1, "{word}");
    }
    assert_eq!(count(code, Input::Names, "parameters with `len`"), 2);
    let parts: Vec<_> = read("größeMax2x_ok", &[Input::Names]).into_iter().map(|(word, _)| word).collect();
    assert_eq!(parts, ["names with `gr`", "names with `max`", "names with `ok`"]);
}

#[test]
fn a_call_is_of_the_first_kind_that_its_name_suggests() {
    for (callee, kind) in
        [("ReadAndFREE", "a release"), ("load_copy", "a copy"), ("get32", "a read"), ("go", "a call")]
    {
        let code = format!("void f() {{ {callee}(0); }}");
        assert_eq!(count(&code, Input::Paths, &format!("zero in {kind}")), 1, "{callee}");
    }
}

#[test]
fn paths_follow_statements_with_and_without_braces() {
    let code = "void f(int n) { while (n) if (n > 1) a[n - 1] = 0; else { g(n); } n++; }";
    for word in [
        "a greater-than in a condition in a loop",
        "a difference in an index in a branch",
        "a step at the top level",
    ] {
        assert_eq!(count(code, Input::Paths, word), 1, "{word}");
    }
}

#[test]
fn a_check_turns_an_untested_use_into_a_tested_one() {
    let with = |check: &str| format!("void f(char *p) {{ int n = p[1]; {check} memcpy(to, p, n); }}");
    let copies = |code: &str| {
        ["untested input in a copy", "tested input in a copy"].map(|word| count(code, Input::Uses, word))
    };
    assert_eq!(copies(&with("")), [1, 0]);
    assert_eq!(copies(&with("if (n > 8) return;")), [0, 1]);
    assert_eq!(
        count("void f(T *p) { free(p); p->x = 0; }", Input::Uses, "untested released pointers dereferenced"),
        1
    );
}

#[test]
fn any_jumble_of_tokens_is_read_and_counted() {
    let pieces = [
        "(", ")", "{", "}", "[", "]", ";", ",", "=", "if", "for", "else", "free", "x", "é", "\"", "/*", "->",
        "#",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let code: Vec<_> = (0..random.usize(..40)).filter_map(|_| random.choice(pieces)).collect();
        assert!(read(&format!("x {}", code.join(" ")), &ALL).iter().any(|(word, _)| word == "its length"));
    }
}
