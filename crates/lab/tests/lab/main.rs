//! Data sets, training and experiments, through the crate's interface.

mod experiments;
mod reading;
mod slicing;
mod splitting;
mod training;

use std::path::Path;

use weakspot_lab::dataset::{Columns, Data, Row, Writer};

/// Distinct functions, one in five flawed: by `strcpy` (CWE-120) or by a use after `free` (CWE-416).
fn functions(count: usize, seed: u64) -> Vec<Row> {
    let mut random = fastrand::Rng::with_seed(seed);
    let row = |number: usize| {
        let (statement, cwe) = match number % 10 {
            0 => ("strcpy(to, from);", Some("CWE-120")),
            5 => ("free(to); *to = 0;", Some("CWE-416")),
            _ => ("strlcpy(to, from, 8);", None),
        };
        let noise: String =
            (0..random.usize(1..4)).map(|_| format!("step{}(to); ", random.u8(..30))).collect();
        Row {
            id: number.to_string(),
            code: format!("void f{seed}_{number}(char *to, char *from) {{\n{noise}{statement}\n}}"),
            label: cwe.is_some(),
            cwe: cwe.into_iter().map(String::from).collect(),
            project: Some(format!("project{}", number % 23)),
            ..Row::default()
        }
    };
    (0..count).map(row).collect()
}

fn write(path: &Path, rows: &[Row]) -> Data {
    let mut writer = Writer::create(path).unwrap();
    rows.iter().for_each(|row| writer.write(row).unwrap());
    writer.finish().unwrap();
    Data::new([path], &Columns::default())
}

fn read(path: &Path, columns: &Columns) -> Result<Vec<Row>, String> {
    let mut rows = Vec::new();
    let result = Data::new([path], columns).batches(|batch| {
        rows.extend(batch);
        Ok(())
    });
    result.map(|()| rows).map_err(|error| format!("{error:#}"))
}
