//! Parquet, a row at a time.

use std::{fs::File, path::Path};

use anyhow::{Context, Result};
use parquet::{file::reader::SerializedFileReader, record::Field};
use serde_json::Value;

use super::{Record, Visit, text};

pub fn read(path: &Path, visit: Visit) -> Result<()> {
    for (number, row) in (1..).zip(SerializedFileReader::new(File::open(path)?)?) {
        let columns = row.with_context(|| format!("row {number}"))?.into_columns();
        visit(Record::new(number, columns.into_iter().map(|(name, field)| (name, value(field))).collect()))?;
    }
    Ok(())
}

fn value(field: Field) -> Value {
    match field {
        Field::Null => Value::Null,
        Field::Str(text) => Value::String(text),
        Field::Bytes(bytes) => text(bytes.data()),
        Field::ListInternal(list) => list.elements().iter().cloned().map(value).collect(),
        Field::Group(group) => {
            let present = group.into_columns().into_iter().filter(|(_, field)| *field != Field::Null);
            present.map(|(name, field)| (name, value(field))).collect()
        }
        // Booleans and numbers of every width print as JSON; dates and the rest stay text.
        other => {
            let printed = other.to_string();
            serde_json::from_str(&printed).unwrap_or(Value::String(printed))
        }
    }
}
