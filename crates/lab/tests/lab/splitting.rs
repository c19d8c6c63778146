use std::collections::BTreeSet;

use weakspot_lab::dataset::{self, Columns, Fingerprints, Grouping, Merged, Part, Row};

use crate::{functions, read, write};

fn split(rows: &[Row], grouping: Grouping) -> Result<[Vec<Row>; 3], String> {
    let folder = tempfile::tempdir().unwrap();
    let mut parts = [("a", 0.8), ("b", 0.1), ("c", 0.1)]
        .map(|(name, share)| Part::new(folder.path().join(format!("{name}.jsonl")), share));
    let data = write(&folder.path().join("all.jsonl"), rows);
    dataset::split(&data, grouping, 0, &mut parts).map_err(|error| error.to_string())?;
    Ok(parts.map(|part| read(&part.path, &Columns::default()).unwrap()))
}

fn is_on_one_side<K: Ord>(parts: &[Vec<Row>], key: impl Fn(&Row) -> K) -> bool {
    let distinct = |rows: &mut dyn Iterator<Item = &Row>| rows.map(&key).collect::<BTreeSet<_>>().len();
    parts.iter().map(|part| distinct(&mut part.iter())).sum::<usize>()
        == distinct(&mut parts.iter().flatten())
}

fn reformatted(row: &Row) -> Row {
    Row { code: format!("/* a copy */ {}", row.code.replace(' ', "  ")), pair: None, ..row.clone() }
}

#[test]
fn each_part_has_its_share_of_each_class() {
    let counts = split(&functions(500, 1), Grouping::Row)
        .unwrap()
        .map(|part| (part.len(), part.iter().filter(|row| row.label).count()));
    assert_eq!(counts, [(400, 80), (50, 10), (50, 10)]);
}

#[test]
fn copies_pairs_families_and_projects_stay_together() {
    let mut rows = functions(300, 1);
    assert!(is_on_one_side(&split(&rows, Grouping::Project).unwrap(), |row| row.project.clone()));
    assert!(split(&rows, Grouping::Family).unwrap_err().contains("300 of the 300 rows"));
    for (number, row) in rows.iter_mut().enumerate() {
        (row.pair, row.family) = (Some((number / 2).to_string()), Some((number / 10).to_string()));
    }
    assert!(is_on_one_side(&split(&rows, Grouping::Family).unwrap(), |row| row.family.clone()));
    rows.extend(rows.iter().map(reformatted).collect::<Vec<_>>());
    assert!(is_on_one_side(&split(&rows, Grouping::Pair).unwrap(), |row| row.id.parse::<u32>().unwrap() / 2));
}

#[test]
fn merging_leaves_out_copies_test_functions_and_their_fixes() {
    let (folder, mut rows) = (tempfile::tempdir().unwrap(), functions(10, 1));
    rows[..2].iter_mut().for_each(|row| row.pair = Some("p".into()));
    rows.push(reformatted(&rows[9]));
    let data = write(&folder.path().join("all.jsonl"), &rows);
    let stats = dataset::stats(&data).unwrap();
    assert_eq!((stats.rows, stats.flawed, stats.pairs, stats.duplicates), (11, 2, 1, 1));

    let mut tested = Fingerprints::default();
    tested.add(&write(&folder.path().join("test.jsonl"), &[reformatted(&rows[0])])).unwrap();
    let merged = dataset::merge(&data, &tested, true, &folder.path().join("out.csv")).unwrap();
    assert_eq!(merged, Merged { written: 8, excluded: 2, duplicates: 1 });
    assert_eq!(read(&folder.path().join("out.csv"), &Columns::default()).unwrap(), rows[2..10]);
}
