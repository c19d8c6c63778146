//! Copying data sets into one file, without the rows that would leak into a test.

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Data, Row, Writer};

/// The functions of some data sets, whatever their layout and comments.
#[derive(Default)]
pub struct Fingerprints(FxHashSet<u64>);

impl Fingerprints {
    pub fn add(&mut self, data: &Data) -> Result<()> {
        data.batches(|rows| {
            self.0.extend(of(&rows));
            Ok(())
        })
    }
}

pub(super) fn of(rows: &[Row]) -> Vec<u64> {
    rows.par_iter().map(Row::fingerprint).collect()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Merged {
    pub written: usize,
    pub excluded: usize,
    pub duplicates: usize,
}

/// Writes `data`, less the `excluded` functions and the other halves of their pairs.
/// With `distinct`, only the first copy of each function is written.
pub fn merge(data: &Data, excluded: &Fingerprints, distinct: bool, output: &Path) -> Result<Merged> {
    let mut writer = Writer::create(output)?;
    let mut excluded_pairs = FxHashSet::default();
    if !excluded.0.is_empty() {
        data.require_files()?;
        data.batches(|rows| {
            let paired = rows
                .into_par_iter()
                .filter(|row| row.pair.is_some() && excluded.0.contains(&row.fingerprint()));
            excluded_pairs.par_extend(paired.map(|row| row.pair));
            Ok(())
        })?;
    }
    let (mut seen, mut merged) = (FxHashSet::default(), Merged::default());
    data.batches(|rows| {
        for (row, fingerprint) in rows.iter().zip(of(&rows)) {
            if excluded.0.contains(&fingerprint) || excluded_pairs.contains(&row.pair) {
                merged.excluded += 1;
            } else if distinct && !seen.insert(fingerprint) {
                merged.duplicates += 1;
            } else {
                merged.written += 1;
                writer.write(row)?;
            }
        }
        Ok(())
    })?;
    writer.finish()?;
    Ok(merged)
}
