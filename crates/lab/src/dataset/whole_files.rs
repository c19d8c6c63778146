//! Data sets whose records may each be a fix, with the text of every file that it changed.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::{Columns, Data, Row, columns::Fields, formats};

impl Data {
    /// Gives `visit` every row, with its fix if the same record holds that. A record with a list of `files`
    /// gives one for each, from its `before` and `after`.
    pub(crate) fn rows_and_files(&self, mut visit: impl FnMut(Row, Option<Row>) -> Result<()>) -> Result<()> {
        self.paths.iter().try_for_each(|path| {
            let read = formats::read(path, &self.columns, &mut |record| {
                let rows = record.read(|fields, number| rows(fields, number, &self.columns))?;
                rows.into_iter().try_for_each(|(row, fix)| visit(row, fix))
            });
            read.with_context(|| format!("cannot read {}", path.display()))
        })
    }
}

fn rows(mut fields: Fields, number: u64, columns: &Columns) -> Result<Vec<(Row, Option<Row>)>> {
    let Some(Value::Array(files)) = fields.remove("files") else {
        return Ok(vec![columns.rows(fields, number)?]);
    };
    let of_file = |file| {
        let Value::Object(file) = file else { bail!("one of its `files` is not an object") };
        columns.rows(fields.clone().into_iter().chain(file).collect(), number)
    };
    files.into_iter().map(of_file).collect()
}
