//! `dataset lower`: source functions as rows that teach a model to score machine code.
//!
//! Real flawed functions are published as source that doesn't build. Their `ir` can still be counted, and the
//! same counts can be taken from a binary.

use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use weakspot_features::{Subject, machine};
use weakspot_source::{Headers, Options};

use super::rows::facts;
use crate::dataset::{Data, Row, Writer};

#[derive(Default)]
pub struct Lowered {
    pub written: usize,
    /// Rows in which no function was found.
    pub skipped: usize,
}

pub fn lower(data: &Data, output: &Path) -> Result<Lowered> {
    let (mut writer, mut counts) = (Writer::create(output)?, Lowered::default());
    let (headers, options) = (Headers::default(), Options::default());
    let lower_row = |row: Row| {
        // As a header, its content decides between C and C++.
        let unit = weakspot_source::lower("function.h", &row.code, &headers, &options).ok()?.unit;
        let (index, function) = unit.functions.iter().enumerate().max_by_key(|(_, it)| it.blocks.len())?;
        let code = machine::calls_listing(&unit, function);
        Some(Row { facts: facts(unit).swap_remove(index), code, subject: Subject::Binary, ..row })
    };
    data.batches(|rows| {
        ensure!(
            rows.iter().all(|row| row.subject == Subject::Source),
            "{} is not source functions",
            data.name()
        );
        for row in rows.into_par_iter().map(lower_row).collect::<Vec<_>>() {
            *if row.is_some() { &mut counts.written } else { &mut counts.skipped } += 1;
            row.map_or(Ok(()), |row| writer.write(&row))?;
        }
        Ok(())
    })?;
    ensure!(counts.written > 0, "no row of {} holds a function", data.name());
    writer.finish()?;
    Ok(counts)
}
