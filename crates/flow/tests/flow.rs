//! Each fixture marks its faulty lines with `// expect: RULE`. Every other line must stay quiet.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use weakspot_flow::{RULES, analyse};
use weakspot_ir::Finding;
use weakspot_source::{Headers, Options, Target, lower};
use weakspot_values::Library;

fn findings(files: &[(&str, &str)]) -> Vec<Finding> {
    let unit = |&(path, text)| lower(path, text, &Headers::default(), &Options::default()).unwrap().unit;
    let analysis = analyse(files.iter().map(unit).collect(), Library::builtin());
    assert!(analysis.failures.is_empty(), "{:?}", analysis.failures);
    analysis.findings
}

fn fixtures() -> Vec<(String, String)> {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")).unwrap();
    let paths = folder.map(|entry| entry.unwrap().path());
    paths
        .map(|path| (path.file_name().unwrap().display().to_string(), fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn fixtures_get_exactly_their_marked_findings() {
    let mut wrong = Vec::new();
    let others = [
        ("guards.c", include_str!("guards.c")),
        ("presumptions.c", include_str!("presumptions.c")),
        ("real_code.c", include_str!("real_code.c")),
        ("without_headers.c", include_str!("without_headers.c")),
    ];
    for (name, text) in
        fixtures().into_iter().chain(others.map(|(name, text)| (name.to_owned(), text.to_owned())))
    {
        let marks = (1..)
            .zip(text.lines())
            .filter_map(|(line, text)| Some((line, text.split_once("// expect: ")?.1)));
        let expected: BTreeSet<_> = marks.collect();
        let findings = findings(&[(&name, &text)]);
        let key = |finding: &Finding| (finding.location.place.line().unwrap(), finding.rule.name);
        let found: BTreeSet<_> = findings.iter().map(key).collect();
        wrong.extend(expected.difference(&found).map(|(line, rule)| format!("{name}:{line}: missed {rule}")));
        for finding in findings.iter().filter(|finding| !expected.contains(&key(finding))) {
            wrong.push(format!("{name}:{}: unexpected {}", key(finding).0, finding.message));
        }
        assert!(findings.iter().all(|finding| finding.rule.cwes.contains(&finding.cwe)), "{name}");
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn every_rule_has_a_fixture_and_its_documentation() {
    let fixtures = fixtures();
    for rule in RULES {
        let fixture = fixtures.iter().find(|fixture| fixture.0 == format!("{}.c", rule.name));
        assert!(
            fixture.is_some_and(|it| it.1.contains(&format!("// expect: {}", rule.name))),
            "{}",
            rule.name
        );
        assert!((1..=1024).contains(&rule.description.len()) && !rule.limits.is_empty(), "{}", rule.name);
    }
}

/// With `UPDATE_DOCS` set, this rewrites the table.
#[test]
fn the_manual_lists_every_rule() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/rules.md");
    let manual = fs::read_to_string(&path).unwrap();
    let row = |rule: &&weakspot_ir::Rule| {
        let cwes: Vec<_> = rule.cwes.iter().map(u16::to_string).collect();
        format!("| `{}` | {} | {} | {} |\n", rule.name, cwes.join(", "), rule.summary, rule.limits)
    };
    let (head, rest) = manual.split_once("|---|---|---|---|\n").unwrap();
    let (rows, tail) = (RULES.iter().map(row).collect::<String>(), &rest[rest.find("\n## ").unwrap()..]);
    let current = format!("{head}|---|---|---|---|\n{rows}{tail}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, current).unwrap();
    } else {
        assert!(manual == current, "docs/rules.md is out of date: run this test with UPDATE_DOCS=1");
    }
}

const CALLER: &str = "void handle(int fd) {
    unsigned char packet[300];
    if (recv(fd, packet, sizeof packet, 0) > 2)
        set_name(packet + 1, packet[0]);
}";
const CALLEE: &str = "char name[32];
void set_name(const unsigned char *text, int length) {
    memcpy(name, text, length);
}";

#[test]
fn a_path_crosses_files() {
    let found = findings(&[("net.c", CALLER), ("name.c", CALLEE)]);
    let [finding] = &found[..] else { panic!("{found:?}") };
    assert_eq!(finding.message, "`memcpy` writes up to 255 bytes to 32-byte `name`");
    assert_eq!((finding.location.path.as_str(), finding.location.place.line()), ("name.c", Some(3)));
    let notes: Vec<_> =
        finding.path.iter().map(|step| (step.location.path.as_str(), step.note.as_str())).collect();
    assert_eq!(notes, [("net.c", "untrusted data from `recv`"), ("net.c", "into `set_name`")]);
}

#[test]
fn a_name_with_two_definitions_binds_to_neither() {
    let found = findings(&[("net.c", CALLER), ("one.c", CALLEE), ("other.c", CALLEE)]);
    assert!(found.iter().flat_map(|finding| &finding.path).all(|step| step.location.path != "net.c"));
}

#[test]
fn a_named_target_has_only_its_own_overflows() {
    let text =
        "void *table(struct stream *in) { size_t count = stream_read_u32(in); return malloc(count * 8); }";
    let count = |target| {
        let options = Options { target, ..Options::default() };
        let unit = lower("table.c", text, &Headers::default(), &options).unwrap().unit;
        analyse(vec![unit], Library::builtin()).findings.len()
    };
    let named = |name| count(Target::named(name).unwrap());
    assert_eq!((count(Target::default()), named("arm"), named("x86-64")), (1, 1, 0));
}

#[test]
fn functions_on_one_line_each_get_their_finding() {
    let text = "int one(int n) { return n / 0; } int other(int n) { return n / 0; }";
    assert_eq!(findings(&[("line.c", text)]).len(), 2);
}

#[test]
fn a_stub_in_a_header_says_nothing_of_the_real_function() {
    let caller = "int level(struct map *map) { int value; map_fetch(map, &value); return value + 1; }";
    let stub = "int map_fetch(struct map *map, int *value) { return -1; }";
    assert!(findings(&[("level.c", caller), ("map.h", stub)]).is_empty());
    assert_eq!(findings(&[("level.c", caller), ("map.c", stub)]).len(), 1);
}

#[test]
fn an_undeclared_decoder_is_no_cast_in_cpp() {
    let text =
        "char *take(Stream *in) { uint32_t length = read_u32(in); return (char *) malloc(length + 1); }";
    for path in ["take.c", "take.cpp"] {
        let rules: Vec<_> = findings(&[(path, text)]).iter().map(|finding| finding.rule.name).collect();
        assert_eq!(rules, ["integer-overflow"], "{path}");
    }
}

#[test]
fn cpp_parameters_may_be_of_any_length() {
    let lines = |text| -> Vec<_> {
        findings(&[("take.cpp", text)])
            .iter()
            .map(|finding| (finding.location.place.line(), finding.rule.name))
            .collect()
    };
    let text = "void name(const std::string &text) { char copy[16]; strcpy(copy, text.c_str()); show(copy); }
        void short_name(const String &text) { char copy[16]; if (text.length() < 16) strcpy(copy, text.c_str()); }
        int third(const std::vector<uint8_t> &data) { return data.size() < 2 ? 0 : data[2]; }
        int second(const std::vector<uint8_t> &data) { return data.size() < 2 ? 0 : data[1]; }";
    assert_eq!(lines(text), [(Some(1), "buffer-overflow"), (Some(3), "buffer-over-read")]);
}

#[test]
fn what_the_kernel_formats_is_less_sure_to_overflow() {
    let confidence = |path| {
        let text = format!(
            r#"void list(void) {{ char name[16]; FILE *file = fopen("{path}", "r");
                if (file) {{ if (fscanf(file, "%s", name) == 1) puts(name); fclose(file); }} }}"#
        );
        findings(&[("list.c", &text)]).iter().map(|finding| finding.confidence).collect::<Vec<_>>()
    };
    assert_eq!(confidence("/proc/net/dev"), [weakspot_ir::Confidence::Medium]);
    assert_eq!(confidence("/tmp/devices"), [weakspot_ir::Confidence::High]);
}

#[test]
fn a_branch_that_was_not_chosen_may_have_other_sizes() {
    let text = "#ifdef WIDE\n#define COUNT 3\n#else\n#define COUNT 2\n#endif
        void fill(void) { int slots[COUNT];\n#ifdef WIDE\nslots[2] = 1;\n#endif\n}";
    let sure = findings(&[("fill.c", text)]).iter().any(|it| it.confidence == weakspot_ir::Confidence::High);
    assert!(!sure);
}
