use std::{fs, path::PathBuf};

use weakspot_lab::dataset::{Columns, Row, Subject};

use crate::{functions, read, write};

const PUBLISHED: [&str; 8] = [
    "vdisc.h5",
    "vdisc-chunked.h5",
    "vdisc.h5.xz",
    "snappy.parquet",
    "zstd.parquet",
    "gzip.parquet",
    "rows.jsonl.xz",
    "rows.jsonl.bz2",
];

fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/lab/data", name].iter().collect()
}

fn parse_with(bytes: impl AsRef<[u8]>, columns: &Columns) -> Result<Vec<Row>, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("set"), bytes).unwrap();
    read(&folder.path().join("set"), columns)
}

fn parse(bytes: impl AsRef<[u8]>) -> Result<Vec<Row>, String> {
    parse_with(bytes, &Columns::default())
}

fn gist(rows: &[Row]) -> Vec<(&str, bool, String)> {
    rows.iter().map(|row| (row.code.as_str(), row.label, row.cwe.join(" "))).collect()
}

#[test]
fn hdf5_parquet_and_compressed_files_give_the_same_rows() {
    let expected = [
        ("void f(char *s) {\n  strcpy(b, s); /* é */\n}", true, "CWE-119 CWE-120".into()),
        ("int g(void) { return 0; }", false, String::new()),
        ("int h(int *p) { return *p; }", true, "CWE-other".into()),
    ];
    for name in PUBLISHED {
        assert_eq!(gist(&read(&fixture(name), &Columns::default()).unwrap()), expected, "{name}");
    }
}

#[test]
fn a_spreadsheets_csv_reads_like_a_clean_one() {
    let clean = "code,bug,type\n\"f() {\n a(\"\"x\"\", 1); }\",1,CWE_469\ng() {},0,\n";
    let expected = [("f() {\n a(\"x\", 1); }", true, "CWE-469".into()), ("g() {}", false, String::new())];
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        clean.as_bytes(),
        &utf16,
        "\u{feff}Code; Bug ;Type;\r\n\"f() {\r\n a(\"\"x\"\", 1); }\";TRUE;CWE_469;\r\n;;;\r\ng() {};False;;\r\n".as_bytes(),
        b"sep=\t\nFlaws, caf\xe9\n\ncode\tbug\tcwe\n\"f() {\n a(\"\"x\"\", 1); }\"\t1.0\t469\ng() {}\t0.0\t",
    ] {
        assert_eq!(gist(&parse(saved).unwrap()), expected);
    }
}

#[test]
fn a_row_of_totals_is_no_function() {
    for saved in ["code,label\nf(),1\nTotal,1\n", "id,code,label\n1,f(),1\n,,\nGrand total:,,\"1,0\"\n"] {
        assert_eq!(gist(&parse(saved).unwrap()), [("f()", true, String::new())]);
    }
    assert_eq!(parse("id,code,label\nsum,f(),1\n").unwrap()[0].id, "sum");
}

#[test]
fn before_and_after_columns_become_a_pair() {
    for record in [
        r#"{"func_src_before": "a", "func_src_after": "b", "vul_type": "cwe-022"}"#,
        r#"[{"code_before_change": "a", "code_after_change": "b", "cwe": ["CWE-22"]}]"#,
        "{\n\"before\": \"a\",\n\"after\": \"b\", \"cwe\": \"['CWE-22', 'NVD-CWE-noinfo']\"\n}",
        "func_before,func_after,vul,CWE ID\na,b,1,CWE-22\n",
    ] {
        let rows = parse(record).unwrap();
        assert_eq!(gist(&rows), [("a", true, "CWE-22".into()), ("b", false, "CWE-22".into())]);
        assert!(rows[0].pair.is_some() && rows[0].pair == rows[1].pair);
    }
    assert_eq!(gist(&parse("func_before,func_after,vul\na,a,0\n").unwrap()), [("a", false, String::new())]);
}

#[test]
fn pandas_missing_values_are_empty() {
    let record = r#"{"func": "f(\"NaN\")", "cve": NaN, "target": 1}"#;
    for text in [record.to_owned(), format!("[{record}]")] {
        let rows = parse(text).unwrap();
        assert_eq!((rows[0].code.as_str(), &rows[0].cve), ("f(\"NaN\")", &None));
    }
    assert!(parse(r#"{"func": "f", "cve": None, "target": 1}"#).is_err());
}

#[test]
fn other_columns_are_named_by_the_user() {
    let columns = Columns { code: Some("body".into()), label: Some("bad".into()), ..Columns::default() };
    assert_eq!(
        gist(&parse_with("label;body;bad\n0;f;yes\n", &columns).unwrap()),
        [("f", true, String::new())]
    );
    assert!(parse_with("body,good\nf,1\n", &columns).unwrap_err().contains("no column `bad`"));
}

#[test]
fn a_bad_row_is_an_error_that_names_the_file_the_row_and_the_cause() {
    for (text, cause) in [
        ("code,label\nf,1\ng,maybe\n", "row 3: its label is \"maybe\""),
        ("code,label\nf,1\n\"g,0\nh,1\n", "row 3: it has 1 cells"),
        ("code,label\n,1\n", "row 2: its code is empty"),
        ("body,label\nf,1\n", "no column of code among `body`, `label`"),
        ("{\"func\": \"f\", \"target\": 1}\n\n{\"func\": \"g\"\n", "row 3: it is not a JSON object"),
        ("[{\"func\": \"f\", \"target\": 1}, {\"func\": \"g\"}]", "row 2: no column of labels"),
        ("{\"func\": \"f\", \"target\": 2}", "row 1: its label is 2"),
        ("{\"func\": \"f\", \"target\": 1, \"subject\": \"firmware\"}", "row 1: its subject is `firmware`"),
    ] {
        let error = parse(text).unwrap_err();
        assert!(error.contains(&format!("set: {cause}")), "{error}");
    }
}

#[test]
fn what_is_written_is_read_back() {
    let (folder, mut rows) = (tempfile::tempdir().unwrap(), functions(12, 1));
    rows.iter_mut().for_each(|row| drop(row.other.insert("cpu".into(), "arm".into())));
    rows[1] = Row {
        subject: Subject::Binary,
        facts: vec![("loops".into(), 2)],
        family: Some("x".into()),
        ..rows[1].clone()
    };
    for name in ["a.jsonl", "a.json", "a.csv", "a.csv.gz", "a.jsonl.zst"] {
        write(&folder.path().join(name), &rows);
        assert_eq!(read(&folder.path().join(name), &Columns::default()).unwrap(), rows, "{name}");
    }
}

#[test]
fn a_column_that_only_later_rows_have_is_written() {
    let (folder, mut rows) = (tempfile::tempdir().unwrap(), functions(2, 1));
    rows[1].other.insert("cpu".into(), "arm".into());
    write(&folder.path().join("a.csv"), &rows);
    assert_eq!(read(&folder.path().join("a.csv"), &Columns::default()).unwrap()[1], rows[1]);
}

#[test]
fn an_unused_column_is_never_read_back_in_place_of_the_chosen_one() {
    let columns = Columns { code: Some("body".into()), label: Some("bad".into()), ..Columns::default() };
    let rows = parse_with("Code,label,original_label,body,bad\n404,0,x,f(),1\n", &columns).unwrap();
    let folder = tempfile::tempdir().unwrap();
    for path in ["a.jsonl", "a.csv"].map(|name| folder.path().join(name)) {
        write(&path, &rows);
        let again = read(&path, &Columns::default()).unwrap();
        assert_eq!((gist(&again), again[0].other.len()), (gist(&rows), 3));
    }
}

#[test]
fn a_file_cut_short_is_never_read_as_a_smaller_one() {
    for name in PUBLISHED {
        let bytes = fs::read(fixture(name)).unwrap();
        assert!(parse(&bytes[..bytes.len() / 2]).is_err(), "{name}");
    }
}

#[test]
fn a_damaged_file_gives_rows_or_an_error_that_names_it() {
    let mut random = fastrand::Rng::with_seed(4);
    let texts =
        ["code,label,cwe\n\"f(\"\"\"\")\",1,CWE-1\n", "[{\"func\":\"f\",\"target\":1,\"facts\":{\"a\":1}}]"];
    for bytes in
        PUBLISHED.map(|name| fs::read(fixture(name)).unwrap()).into_iter().chain(texts.map(Vec::from))
    {
        for _ in 0..std::env::var("WEAKSPOT_FUZZ_ROUNDS").map_or(60, |rounds| rounds.parse().unwrap()) {
            let mut damaged = bytes.clone();
            (0..3).for_each(|_| damaged[random.usize(..bytes.len())] = random.u8(..));
            assert!(
                parse(damaged)
                    .err()
                    .is_none_or(|error| error.contains("set: ") || error.ends_with("set has no rows"))
            );
        }
    }
}
