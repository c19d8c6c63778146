//! The operations that flow leaves to a judge.

use std::sync::Mutex;

use weakspot_flow::{Link, Operation, Risk, analyse_with};
use weakspot_source::{Headers, Options, lower};
use weakspot_values::Library;

/// The operations, and the lines that a caller vouches for.
fn analyse(text: &str) -> (Vec<Operation>, Vec<u32>) {
    let unit = lower("a.c", text, &Headers::default(), &Options::default()).unwrap().unit;
    let all = Mutex::new(Vec::new());
    let keep = |_, _, operations| all.lock().unwrap().extend(operations);
    let (analysis, ()) = analyse_with(vec![unit], Library::builtin(), Some(&keep), || ());
    assert!(analysis.failures.is_empty(), "{:?}", analysis.failures);
    (all.into_inner().unwrap(), analysis.vouched.iter().filter_map(|it| it.place.line()).collect())
}

fn risks(body: &str) -> Vec<(Risk, String)> {
    let text = format!("void f(struct s *s, unsigned char *p, int n, int size) {{ {body} }}");
    analyse(&text).0.into_iter().map(|it| (it.risk, it.value)).collect()
}

#[test]
fn each_risk_is_listed_until_its_value_is_tested() {
    for (risk, value, test, operation) in [
        (Risk::IndexedRead, "s->at", "s->at >= 8", "use(s->table[s->at]);"),
        (Risk::IndexedWrite, "n - 1", "n < 1", "s->table[n - 1] = 0;"),
        (Risk::CursorRead, "s->data", "s->size < 8", "use(GET_BE32(s->data + 4));"),
        (Risk::CursorWrite, "p", "size < 3", "p[2] = 0;"),
        (Risk::Advance, "s->skip", "s->skip > 8", "s->next = p + s->skip;"),
        (Risk::BlockSize, "s->used", "s->used > 8", "memcpy(p, s->from, s->used);"),
        (Risk::TextCopy, "s->name", "strlen(s->name) > 8", "strcpy(s->to, s->name);"),
        (Risk::PassedLength, "s->length", "s->length > 8", "take(s->data, s->length);"),
        (Risk::AllocationSize, "s->rows * 8", "s->rows > 99", "s->cells = malloc(s->rows * 8);"),
        (Risk::Subtraction, "size - 4", "size < 4", "s->left = size - 4;"),
        (Risk::Divisor, "s->rate", "!s->rate", "use(n / s->rate);"),
    ] {
        assert_eq!(risks(operation), [(risk, value.to_owned())]);
        assert_eq!(risks(&format!("if ({test}) return; {operation}")), [], "{operation}");
    }
}

#[test]
fn a_test_counts_only_for_the_value_that_reaches_the_operation() {
    let open = [(Risk::Divisor, "n".to_owned())];
    assert_eq!(risks("if (!n) return; n = s->rate; use(1 / n);"), open);
    assert_eq!(risks("if (size) { if (!n) return; } else use(1 / n);"), open);
    assert_eq!(risks("use(1 / n); if (!n) return;"), open);
    assert_eq!(risks("if (!s->rate) return; n = s->rate; use(1 / n);"), []);
    assert_eq!(risks("int all = n * 2; if (all > 9) return; use(1 / n);"), []);
}

#[test]
fn a_counter_is_as_good_as_its_limit() {
    let walk = "for (int i = 0; i < s->many; i++) s->table[i] = 0;";
    assert_eq!(risks(walk), [(Risk::IndexedWrite, "i".to_owned())]);
    assert_eq!(risks(&format!("if (s->many > 9) return; {walk}")), []);
}

#[test]
fn harmless_idioms_are_not_listed() {
    assert_eq!(risks("s->copy = malloc(strlen(s->name) + 1);"), []);
    assert_eq!(risks("s->many++; s->all = realloc(s->all, s->many * 8);"), []);
    assert_eq!(risks("unsigned char *next = p + s->skip; if (next > s->end) return;"), []);
    assert_eq!(risks("size_t all; if (!checked_add(n, 1, &all)) s->all = malloc(all);"), []);
    assert_eq!(risks("s->all = calloc(s->many, 8);"), []);
    assert_eq!(risks("memcpy(s->data, p, s->used);"), []);
    assert_eq!(risks("char *rest; strtol(s->text, &rest, 10); use(*rest);"), []);
    let copy = risks("char *copy = malloc(s->used); memcpy(copy, s->from, s->used);");
    assert_eq!(copy, [(Risk::AllocationSize, "s->used".to_owned())]);
}

#[test]
fn what_the_paths_prove_is_not_listed() {
    assert_eq!(risks("char line[16]; line[n & 15] = 0; fread(line, 1, n & 7, stdin);"), []);
    let text = "static void clear(char *to, int n) {
        memset(to, 0, n);
    }
    void small(void) { char line[8]; clear(line, 4); }";
    let (operations, vouched) = analyse(text);
    assert_eq!((operations[0].place.line(), vouched), (Some(2), vec![2]));
}

#[test]
fn a_slice_holds_what_the_value_depends_on_and_no_more() {
    let text = "void load(struct s *s) {
        unsigned rows = read_be32(s->file);
        int other = s->flags;
        unsigned bytes = rows * 12;
        log(other);
        if (s->wanted)
            s->cells = malloc(bytes);
    }";
    let [operation] = &analyse(text).0[..] else { panic!() };
    let slice: Vec<_> = operation.slice.iter().map(|it| (it.place.line().unwrap(), it.link)).collect();
    assert_eq!(slice, [(2, Link::Sets), (4, Link::Sets), (6, Link::Governs)]);
    assert_eq!(
        operation.gadget(&text.lines().collect::<Vec<_>>()),
        "unsigned rows = read_be32(s->file);\nunsigned bytes = rows * 12;\nif (s->wanted)\n\
         s->cells = malloc(bytes);\nallocation_size(bytes);"
    );
    let facts: Vec<_> = operation.facts.words().into_iter().map(|it| it.0).collect();
    for fact in ["risk: allocation_size", "untested arithmetic: *", "value untested from: a decoded number"] {
        assert!(facts.iter().any(|it| it == fact), "{fact}: {facts:?}");
    }
}

#[test]
fn values_that_double_with_each_line_are_followed_only_so_far() {
    let lines = "n = n * n + n * n + size * n; size = n + size + n; use(1 / (n + size));".repeat(500);
    let text = format!("void f(int n, int size) {{ {lines} }}");
    assert!(analyse(&text).0.iter().all(|it| it.slice.len() < 100));
}
