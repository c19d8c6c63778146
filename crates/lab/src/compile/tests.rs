use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use weakspot_features::{Description, Function, Input, Subject, describe};

use super::{Options, Reason, Summary, compile, lower};
use crate::dataset::{Columns, Data, Row};

const SUPPORT: [(&str, &str); 2] = [
    ("testcasesupport/show.h", "#ifdef __cplusplus\nextern \"C\"\n#endif\nvoid show(const char *text);\n"),
    (
        "testcasesupport/show.c",
        "#include <stdio.h>\nvoid show(const char *text) { puts(text); }\nvoid good1(void) {}\n",
    ),
];

const ONE_FILE: &str = r#"#include <string.h>
#include "show.h"
void CWE121_Stack__name_01_bad(const char *in) { char name[8]; /* FLAW */ strcpy(name, in); show(name); }
static void goodB2G(const char *in) { char name[8] = ""; strncat(name, in, 7); show("Benign: %s\n"); }
void CWE121_Stack__name_01_good(const char *in) { goodB2G(in); }
"#;

const CALLER: &str = "#include <stdlib.h>
void CWE415_Free__text_51b_badSink(char *), CWE415_Free__text_51b_goodG2BSink(char *);
void CWE415_Free__text_51_bad(void) { char *p = malloc(9); free(p); CWE415_Free__text_51b_badSink(p); }
static void goodG2B(void) { CWE415_Free__text_51b_goodG2BSink(malloc(9)); }
void CWE415_Free__text_51_good(void) { goodG2B(); }
";

const CALLEE: &str = "#include <stdlib.h>
void CWE415_Free__text_51b_badSink(char *p) { free(p); }
void CWE415_Free__text_51b_goodG2BSink(char *p) { free(p); }
";

const FLAWED: &str = "int same(int x) { return x + 1; }\nint get(int *a, int i) { return a[i]; }\n";
const FIXED: &str =
    "int same(int x)\n{ return x + 1; }\nint get(int *a, int i) { return i < 4 ? a[i] : 0; }\n";

struct Folder(TempDir);

impl Folder {
    fn new(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        SUPPORT.iter().chain(files).for_each(|(path, text)| folder.write(&format!("in/{path}"), text));
        folder
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    fn compile_with(
        &self,
        compiler: &str,
        levels: &[&str],
        per_family: Option<usize>,
    ) -> anyhow::Result<Summary> {
        let options = Options {
            timeout: std::time::Duration::from_secs(60),
            folder: &self.path("in"),
            compilers: &[compiler.to_owned()],
            levels: &levels.iter().map(|level| level.to_string()).collect::<Vec<_>>(),
            per_family,
            seed: 0,
            output: &self.path("binary.jsonl"),
            source: Some(&self.path("source.jsonl")),
        };
        Ok(compile(&options, &|_, _| {})?.remove(0))
    }

    fn compile(&self) -> Summary {
        self.compile_with("cc", &["0"], None).unwrap()
    }

    fn rows(&self, path: &str) -> Vec<Row> {
        let mut rows = Vec::new();
        let read = Data::new([self.path(path)], &Columns::default()).batches(|batch| {
            rows.extend(batch);
            Ok(())
        });
        read.unwrap();
        rows
    }

    /// Each binary row's name, with `!` after a flawed one.
    fn labels(&self) -> Vec<String> {
        let label =
            |row: Row| format!("{}{}", row.other["name"].as_str().unwrap(), if row.label { "!" } else { "" });
        self.rows("binary.jsonl").into_iter().map(label).collect()
    }
}

fn calls(row: &Row) -> Vec<&str> {
    row.code
        .split_whitespace()
        .filter_map(|word| word.strip_prefix('@'))
        .filter(|name| !name.starts_with('_'))
        .collect()
}

fn skipped(summary: &Summary) -> Vec<(Reason, usize)> {
    summary.skipped.iter().map(|(reason, (count, _))| (*reason, *count)).collect()
}

#[test]
fn sard_names_label_functions_and_are_then_hidden() {
    let folder = Folder::new(&[("s01/CWE121_Stack__name_01.c", ONE_FILE)]);
    assert_eq!(skipped(&folder.compile()), []);
    assert_eq!(folder.labels(), ["CWE121_Stack__name_01_bad!", "goodB2G"]);
    let rows = folder.rows("binary.jsonl");
    assert_eq!([calls(&rows[0]), calls(&rows[1])], [["strcpy"], ["strncat"]]);
    assert_eq!(
        (&rows[0].cwe[..], rows[0].family.as_deref()),
        (&["CWE-121".to_owned()][..], Some("CWE121_Stack__name"))
    );
    assert_eq!(rows[0].pair, rows[1].pair);
    assert!(rows[0].facts.contains(&("writes of strings".into(), 1)));
    let source: Vec<_> = folder.rows("source.jsonl").into_iter().map(|row| row.code).collect();
    assert_eq!(source[0], "void name0(const char *in) { char name[8]; strcpy(name, in); show(name); }\n");
    assert!(source[1].starts_with("void name0(") && source[1].contains(r#"show("xxxxxx: %s\n")"#));
}

#[test]
fn a_row_holds_the_callees_from_every_file_of_its_case() {
    let folder = Folder::new(&[("CWE415_Free__text_51a.c", CALLER), ("CWE415_Free__text_51b.c", CALLEE)]);
    folder.compile();
    assert_eq!(folder.labels(), ["CWE415_Free__text_51_bad!", "goodG2B"]);
    let rows = folder.rows("binary.jsonl");
    assert_eq!([calls(&rows[0]), calls(&rows[1])], [&["malloc", "free", "free"][..], &["malloc", "free"]]);
}

#[test]
fn a_class_brings_its_own_methods_and_no_others() {
    let text = "namespace CWE78_Shell__line_83 {
        X_83_bad::X_83_bad(char *line) { system(line); }
        X_83_goodG2B::X_83_goodG2B(char *line) { puts(line); }
        void X_83_goodG2B::action() { }
        void bad() { X_83_bad object(read()); object.action(); }
        static void goodG2B() { X_83_goodG2B object(read()); object.action(); }
        void good() { goodG2B(); }
    }";
    let layout = super::Layout::Sard { files: vec!["a.cpp".into()], flaws: None };
    let case = super::Case { name: "a".into(), family: "a".into(), layout };
    let programs = super::labels::programs(&case, &[text.into()]).unwrap();
    let shapes: Vec<_> =
        programs[0].samples.iter().map(|sample| (sample.flawed, sample.functions.len())).collect();
    assert_eq!(shapes, [(true, 2), (false, 3)]);
}

#[test]
fn plain_pairs_are_labelled_by_what_the_fix_changed() {
    for [flawed, fixed] in [["one/flawed.c", "one/fixed.c"], ["flawed/one.c", "fixed/one.c"]] {
        let folder = Folder::new(&[(flawed, FLAWED), (fixed, FIXED)]);
        folder.compile();
        assert_eq!(folder.labels(), ["get!", "same", "get"]);
        let rows = folder.rows("binary.jsonl");
        assert!(
            rows[0].pair == rows[2].pair && rows[0].pair != rows[1].pair && rows[0].family == rows[1].family
        );
    }
}

#[test]
fn a_fix_in_a_macro_labels_the_functions_that_it_reaches() {
    let text = |last| {
        format!(
            "#define LAST {last}\nint same(int x) {{ return x + 1; }}\nint get(int *a) {{ return a[LAST]; }}\n"
        )
    };
    let folder = Folder::new(&[("flawed.c", &text(4)), ("fixed.c", &text(3))]);
    folder.compile();
    assert_eq!(folder.labels(), ["get!", "same", "get"]);
}

#[test]
fn a_manifest_labels_functions_by_their_lines() {
    let manifest = r#"<container>
        <testcase><file path="000/table.c"><flaw line="2" name="CWE-125: Read"/></file></testcase>
        <testcase><file path="001/table.c"/></testcase>
        <testcase><file path="002/gone.c"/></testcase></container>"#;
    let folder = Folder::new(&[
        ("manifest.xml", manifest),
        ("cases/000/table.c", FLAWED),
        ("cases/001/table.c", FIXED),
    ]);
    assert_eq!(skipped(&folder.compile()), [(Reason::Missing, 1), (Reason::Repeat, 1)]);
    assert_eq!(folder.labels(), ["same", "get!", "get"]);
    assert_eq!(folder.rows("binary.jsonl")[1].cwe, ["CWE-125"]);
}

#[test]
fn what_gives_no_row_is_counted_with_its_reason() {
    let erased = "int x_bad(void) { int a[2]; a[2] = 1; return 7; }\nint x_good(void) { int a[3]; a[2] = 1; return 7; }\n";
    let folder = Folder::new(&[
        ("erased_01.c", erased),
        ("registry_01.c", "#include <windows.h>\nvoid bad(void) {}\n"),
        ("broken_01.c", "int bad(void) { return undeclared; }\n"),
        ("tool.c", "int main(void) { return 0; }\n"),
    ]);
    let summary = folder.compile_with("cc", &["0", "2"], None).unwrap();
    let reasons =
        [(Reason::NoLabels, 1), (Reason::Windows, 1), (Reason::DoesNotCompile, 2), (Reason::SameAsClean, 1)];
    assert_eq!(skipped(&summary), reasons);
    assert_eq!(folder.labels(), ["x_bad!", "x_good", "x_good"]);
    assert!(summary.to_string().contains("undeclared"));
}

#[test]
fn a_family_can_be_sampled() {
    let variant = |number| format!("int bad(int x) {{ return x / {number}; }}\n");
    let folder = Folder::new(&[("a_01.c", &variant(3)), ("a_02.c", &variant(4)), ("b_01.c", &variant(8))]);
    folder.compile_with("cc", &["0"], Some(1)).unwrap();
    assert_eq!(
        folder.rows("binary.jsonl").into_iter().flat_map(|row| row.family).collect::<Vec<_>>(),
        ["a", "b"]
    );
}

#[cfg(unix)]
#[test]
fn a_stopped_run_resumes_and_never_runs_the_programs() {
    let folder = Folder::new(&[("a_01.c", "int bad(int x) { return x; }\n")]);
    let [log, stop, ran] = ["log", "stop", "ran"].map(|name| folder.path(name).display().to_string());
    folder.write(
        "in/b_01.c",
        &format!(
            "#include <stdio.h>\n__attribute__((constructor)) void bad(void) {{ fopen(\"{ran}\", \"w\"); }}\n"
        ),
    );
    folder.write(
        "cc.sh",
        &format!(
            "case \"$*\" in *a_01.c*) echo a >> {log};; *b_01.c*) rm {stop} && kill $$;; esac\nexec cc \"$@\""
        ),
    );
    folder.write("stop", "");
    let compiler = format!("sh {}", folder.path("cc.sh").display());
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert!(one_thread.install(|| folder.compile_with(&compiler, &["0"], None)).is_err());
    assert!(!folder.path("binary.jsonl").exists());

    let torn = fs::read_to_string(folder.path("binary.jsonl.progress")).unwrap() + "[12,{\"rows";
    folder.write("binary.jsonl.progress", &torn);
    assert_eq!(folder.compile_with(&compiler, &["0"], None).unwrap().flawed, 2);
    assert_eq!(fs::read_to_string(log).unwrap(), "a\n");
    assert!(!folder.path("ran").exists() && !folder.path("binary.jsonl.progress").exists());
}

#[test]
fn mistakes_are_named_before_any_work() {
    let folder = Folder::new(&[("tool.c", "int main(void) { return 0; }\n")]);
    let error =
        |compiler, level| format!("{:#}", folder.compile_with(compiler, &[level], None).err().unwrap());
    assert!(error("no-such-cc", "0").contains("cannot run the compiler `no-such-cc`"));
    assert!(error("cc --no-such-flag", "0").contains("no-such-flag"));
    assert!(error("cc", "9").contains("`9` is not an optimisation level"));
    assert!(error("cc", "-O2").contains("cases with no labelled function: 1"));
}

#[test]
fn source_and_machine_code_give_the_same_counts() {
    let text = "#include <string.h>
void bad(char *to, const char *from, unsigned long size, int times) { while (times--) memcpy(to, from, size); }";
    let folder = Folder::new(&[("copy_01.c", text)]);
    folder.compile();
    lower(&Data::new([folder.path("source.jsonl")], &Columns::default()), &folder.path("lowered.jsonl"))
        .unwrap();
    for row in ["binary.jsonl", "lowered.jsonl"].map(|path| folder.rows(path).remove(0)) {
        assert_eq!(calls(&row), ["memcpy"]);
        for (fact, count) in [("copies of variable size in loops", 1), ("its branches", 1), ("parameters", 4)]
        {
            assert!(row.facts.contains(&(fact.into(), count)), "{fact} in {:?}", row.facts);
        }
    }
}

#[test]
fn every_instruction_fills_the_same_slots() {
    let function = Function { code: "mov rax _ _ _ [rbp] -24\r\ncall _ @memcpy\n\nret", facts: &[] };
    let words = |input| {
        let mut description = Description::default();
        describe(&function, Subject::Binary, &[input], &mut description);
        let word = |slot: Option<usize>| slot.map_or("_", |at| description.text(&description.words()[at]));
        description.sequence().map(word).collect::<Vec<_>>().join(" ")
    };
    let slots = [
        "mov rax _ _ _ [rbp] -24 _ _ _ _ _ _",
        "call _ @memcpy _ _ _ _ _ _ _ _ _ _",
        "ret _ _ _ _ _ _ _ _ _ _ _ _",
    ];
    assert_eq!(words(Input::Instructions), slots.join(" "));
    assert_eq!(words(Input::Calls), "memcpy");
}
