//! Flawed code beside its fix, however a data set lays the two out.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde_json::Value;

use super::{Columns, Data, Row, columns::Fields, read_batches};

/// Flawed code and its fix; or code of either class that has no other half.
pub struct Versions {
    pub row: Row,
    pub fix: Option<Row>,
    /// The code is a whole file, whose name is in the row's `path`.
    pub is_file: bool,
}

impl Versions {
    fn of_function(row: Row, fix: Option<Row>) -> Versions {
        Versions { row, fix, is_file: false }
    }
}

impl Data {
    /// Gives `visit` every row once. A fix is in the same record, or in a row to which `pair_of` gives the same
    /// name. A record with a list of `files` in place of code gives the `before` and `after` of each.
    pub fn versions(
        &self,
        pair_of: impl Fn(&Row) -> Option<String>,
        mut visit: impl FnMut(Versions) -> Result<()>,
    ) -> Result<()> {
        let mut halves = BTreeMap::<String, Row>::new();
        let mut join = |versions: Versions| {
            let is_half = versions.fix.is_none() && !versions.is_file;
            let Some(pair) = is_half.then(|| pair_of(&versions.row)).flatten() else {
                return visit(versions);
            };
            match (halves.remove(&pair), versions.row) {
                (Some(flawed), fix) | (Some(fix), flawed) if flawed.label && !fix.label => {
                    visit(Versions::of_function(flawed, Some(fix)))
                }
                (alike, row) => {
                    halves.insert(pair, row);
                    alike.map_or(Ok(()), |half| visit(Versions::of_function(half, None)))
                }
            }
        };
        for path in &self.paths {
            read_batches(path, &self.columns, in_record, |batch| batch.into_iter().try_for_each(&mut join))?;
        }
        halves.into_values().try_for_each(|half| visit(Versions::of_function(half, None)))
    }
}

fn in_record(columns: &Columns, mut fields: Fields, number: u64) -> Result<Vec<Versions>> {
    let files = if columns.has_code(fields.keys()) { None } else { fields.remove("files") };
    let Some(Value::Array(files)) = files else {
        return columns.rows(fields, number).map(|(row, fix)| vec![Versions::of_function(row, fix)]);
    };
    let is_added = |file: &Value| file.get("before").is_some_and(|it| it.is_null() || it == "");
    let of_file = |file| {
        let Value::Object(file) = file else { bail!("one of its `files` is not an object") };
        let (row, fix) = columns.rows(fields.clone().into_iter().chain(file).collect(), number)?;
        Ok(Versions { row, fix, is_file: true })
    };
    files.into_iter().filter(|file| !is_added(file)).map(of_file).collect()
}
