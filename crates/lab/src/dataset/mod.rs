//! Labelled functions, read as they are published and never held whole.

mod columns;
mod compression;
mod fixes;
mod formats;
mod merge;
mod row;
mod split;
mod stats;
mod writer;

use std::{
    path::{Path, PathBuf},
    sync::mpsc,
    thread,
};

use anyhow::{Context, Result, anyhow, ensure};
use columns::Fields;
pub use columns::{Columns, cwe_name};
pub use fixes::Versions;
use formats::Record;
pub use merge::{Fingerprints, Merged, merge};
use rayon::prelude::*;
pub use row::Row;
use serde::{Deserialize, Serialize};
pub use split::{Grouping, Part, split};
pub(crate) use split::{Links, assign};
pub use stats::{Stats, stats};
pub use weakspot_features::Subject;
pub use writer::Writer;

/// Rows travel from the reader to its caller in batches of about this much text.
const BATCH_BYTES: usize = 512 << 10;

/// One or more files, read as one data set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Data {
    pub paths: Vec<PathBuf>,
    pub columns: Columns,
    pub filter: Filter,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Filter {
    #[default]
    All,
    /// Leaves out the flawed rows of this CWE.
    Without(String),
    /// Leaves out every other flawed row.
    Only(String),
}

impl Data {
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>, columns: &Columns) -> Self {
        Self {
            paths: paths.into_iter().map(Into::into).collect(),
            columns: columns.clone(),
            filter: Filter::All,
        }
    }

    /// The file names, for messages and tables.
    pub fn name(&self) -> String {
        self.paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" + ")
    }

    /// Refuses a pipe, before work that reads the data more than once.
    pub(crate) fn require_files(&self) -> Result<()> {
        for path in self.paths.iter().filter(|path| path.exists() && !path.is_dir()) {
            ensure!(path.is_file(), "{} must be read more than once, so it can't be a pipe", path.display());
        }
        Ok(())
    }

    /// Gives `visit` every row, in order, a batch at a time. An empty data set is an error.
    pub fn batches(&self, mut visit: impl FnMut(Vec<Row>) -> Result<()>) -> Result<()> {
        let mut any = false;
        for path in &self.paths {
            let rows = |columns: &Columns, fields, number| {
                columns.rows(fields, number).map(|(row, fix)| [row].into_iter().chain(fix))
            };
            read_batches(path, &self.columns, rows, |mut rows| {
                rows.retain(|row| match &self.filter {
                    Filter::All => true,
                    Filter::Without(cwe) => !row.label || !row.cwe.contains(cwe),
                    Filter::Only(cwe) => !row.label || row.cwe.contains(cwe),
                });
                any |= !rows.is_empty();
                visit(rows)
            })?;
        }
        if any { Ok(()) } else { Err(anyhow!("{} has no rows", self.name())) }
    }
}

/// A thread of its own decompresses and cuts records, while the pool parses the batch before.
fn read_batches<Items: IntoIterator + Send>(
    path: &Path,
    columns: &Columns,
    parse: impl Fn(&Columns, Fields, u64) -> Result<Items> + Sync,
    mut visit: impl FnMut(Vec<Items::Item>) -> Result<()>,
) -> Result<()> {
    let in_file = || format!("cannot read {}", path.display());
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(1);
        let reader = scope.spawn(move || {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            formats::read(path, columns, &mut |record| {
                bytes += record.size();
                batch.push(record);
                if bytes >= BATCH_BYTES {
                    bytes = 0;
                    sender.send(std::mem::take(&mut batch))?;
                }
                Ok(())
            })?;
            anyhow::Ok(sender.send(batch)?)
        });
        for batch in receiver {
            let parse = |record: Record| record.read(|fields, number| parse(columns, fields, number));
            let parsed: Vec<_> = batch.into_par_iter().with_min_len(16).map(parse).collect();
            let mut items = Vec::with_capacity(parsed.len());
            for result in parsed {
                items.extend(result.with_context(in_file)?);
            }
            visit(items)?;
        }
        reader.join().unwrap_or_else(|_| Err(anyhow!("it is damaged"))).with_context(in_file)
    })
}
