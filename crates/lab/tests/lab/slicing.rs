use serde_json::{Value, json};
use weakspot_lab::dataset::{Columns, Data, Subject};
use weakspot_lab::slicing::{Sliced, slice};

const FLAWED: &str = "int scale(struct s *s, int n) {\n use(s->table[n]);\n return n / s->rate;\n}\n";

fn fixed() -> String {
    FLAWED.replace(" return", " if (!s->rate) return 0;\n return")
}

/// The counts, and the last line and the label of each slice.
fn sliced(records: &[Value]) -> anyhow::Result<(Sliced, Vec<(String, bool)>)> {
    let folder = tempfile::tempdir()?;
    let [input, output] = ["in.jsonl", "out.jsonl"].map(|name| folder.path().join(name));
    std::fs::write(&input, records.iter().map(|record| format!("{record}\n")).collect::<String>())?;
    let counts = slice(&Data::new([input], &Columns::default()), &output)?;
    let rows = crate::read(&output, &Columns::default()).unwrap();
    assert!(rows.iter().all(|row| row.subject == Subject::Slice && !row.facts.is_empty()));
    Ok((counts, rows.iter().map(|row| (row.code.lines().last().unwrap().to_owned(), row.label)).collect()))
}

#[test]
fn every_layout_of_a_fix_marks_only_the_operation_that_it_guards() {
    let half = |code: &str, label| json!({ "code": code, "label": label, "pair": "p" });
    let file = json!({ "path": "a.c", "before": FLAWED, "after": format!("int more;\n\n{}", fixed()) });
    for records in [
        vec![json!({ "func_before": FLAWED, "func_after": fixed() })],
        vec![half(FLAWED, 1), half(&fixed(), 0)],
        vec![half(&fixed(), 0), half(FLAWED, 1)],
        vec![json!({ "func_before": FLAWED, "func_after": fixed(), "files": ["a.c"] })],
        vec![json!({ "package": "p", "files": [{ "path": "new.c", "before": "", "after": FLAWED }, file] })],
    ] {
        let expected = [("indexed_read(n);".to_owned(), false), ("divisor(s->rate);".to_owned(), true)];
        assert_eq!(sliced(&records).unwrap().1, expected);
    }
}

#[test]
fn clean_code_gives_clean_rows_and_a_flaw_without_its_fix_gives_none() {
    let [clean, flawed] = [0, 1].map(|label| json!({ "code": FLAWED, "label": label }));
    assert_eq!(sliced(&[clean, flawed.clone()]).unwrap().0, Sliced { written: 2, flawed: 0, unpaired: 1 });
    assert!(sliced(&[flawed]).unwrap_err().to_string().contains("must come with its fix"));
}

#[test]
fn an_operation_that_is_changed_but_still_untested_is_not_called_flawed() {
    let version = |member| format!("int f(struct s *s) {{ int by = s->{member}; return 9 / by; }}");
    let (counts, _) = sliced(&[json!({ "before": version("a"), "after": version("b") })]).unwrap();
    assert_eq!((counts.written, counts.flawed), (1, 0));
}
