//! HDF5 as VDISC has it: a one-dimensional array at the root for each column.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rust_hdf5::{DatatypeMessage, H5Dataset, H5File};
use serde_json::Value;

use super::{Record, Visit};

const ROWS_AT_ONCE: u64 = 1024;

pub fn read(path: &Path, visit: Visit) -> Result<()> {
    let file = H5File::options().no_locking().open(path)?;
    let mut columns = Vec::new();
    for name in file.dataset_names()? {
        let array = file.dataset(&name)?;
        if let [rows] = array.shape()?[..] {
            columns.push((name.trim_start_matches('/').to_owned(), array, rows));
        }
    }
    let (first, _, rows) = columns.first().context("it has no one-dimensional arrays")?;
    for (name, _, length) in &columns {
        ensure!(length == rows, "`{name}` has {length} rows and `{first}` has {rows}");
    }
    for start in (0..*rows).step_by(ROWS_AT_ONCE as usize) {
        let count = ROWS_AT_ONCE.min(rows - start);
        let mut slices = Vec::new();
        for (name, array, _) in &columns {
            let values =
                slice(array, start, count).with_context(|| format!("`{name}`, from row {}", start + 1))?;
            slices.push((name, values.into_iter()));
        }
        for number in start + 1..=start + count {
            let fields =
                slices.iter_mut().map(|(name, values)| ((*name).clone(), values.next().unwrap_or_default()));
            visit(Record::new(number, fields.collect()))?;
        }
    }
    Ok(())
}

fn slice(array: &H5Dataset, start: u64, count: u64) -> Result<Vec<Value>> {
    fn values(items: Vec<impl Into<Value>>) -> Vec<Value> {
        items.into_iter().map(Into::into).collect()
    }
    let (start, count) = (&[start], &[count]);
    Ok(match array.datatype()? {
        DatatypeMessage::VarLenString { .. } | DatatypeMessage::FixedString { .. } => {
            values(array.read_strings_slice(start, count)?)
        }
        // h5py's booleans.
        DatatypeMessage::Enum { .. } => values(array.read_slice::<u8>(start, count)?),
        DatatypeMessage::FloatingPoint { .. } => values(array.read_numeric_slice_as::<f64>(start, count)?),
        _ => values(array.read_numeric_slice_as::<i64>(start, count)?),
    })
}
