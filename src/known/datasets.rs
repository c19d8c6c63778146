//! Fixes from labelled data sets.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use weakspot_known::function_name;
use weakspot_lab::dataset::{self, Columns, Row};
use weakspot_unpack::{Entry, Limits, unpack};

use super::build::{Fixes, Label};
use crate::output;

/// A line of a data set that holds whole files instead of functions.
#[derive(Deserialize)]
struct FileFix {
    #[serde(default)]
    package: String,
    #[serde(default)]
    patch: String,
    cves: Vec<String>,
    files: Vec<Versions>,
}

#[derive(Deserialize)]
struct Versions {
    path: String,
    before: String,
    after: String,
}

pub fn add(path: &Path, fixes: &mut Fixes) -> Result<()> {
    let (mut waiting, mut rows, mut pairs) = (HashMap::<String, Row>::new(), 0, 0);
    let read = dataset::read(path, &Columns::default(), |row| {
        rows += 1;
        let Some(pair) = row.pair.clone().or_else(|| commit_and_function(&row)) else { return Ok(()) };
        match waiting.remove(&pair).filter(|other| other.label != row.label) {
            Some(other) => {
                let (flawed, fixed) = if row.label { (row, other) } else { (other, row) };
                let cves = flawed.cve.or(fixed.cve).unwrap_or_default();
                let label = Label::new(&cves, &flawed.id, &flawed.project.unwrap_or_default());
                fixes.add_function(&label, &flawed.code, &fixed.code);
                pairs += 1;
            }
            None => drop(waiting.insert(pair, row)),
        }
        Ok(())
    });
    match read {
        Err(error) if rows == 0 => add_whole_files(&read_whole_files(path).ok_or(error)?, fixes),
        Ok(()) if pairs == 0 => {
            output::warning(format_args!("{} has no flawed and fixed pairs", path.display()))
        }
        read => read?,
    }
    Ok(())
}

/// PrimeVul has no column for pairs, but a function and its fix share their commit and their name.
fn commit_and_function(row: &Row) -> Option<String> {
    Some(format!("{} {}", row.other.get("commit_id")?, function_name(&row.code)?))
}

fn add_whole_files(rows: &[FileFix], fixes: &mut Fixes) {
    for row in rows {
        let label = Label::new(&row.cves.join(" "), &row.patch, &row.package);
        row.files.iter().for_each(|file| fixes.add_file(&label, &file.path, &file.before, &file.after));
    }
}

/// `None` unless the file is JSON lines of that layout, compressed or not.
fn read_whole_files(path: &Path) -> Option<Vec<FileFix>> {
    let mut parts = Vec::new();
    let mut read = |entry: Entry| {
        parts.push(match entry {
            Entry::File { bytes, .. } => {
                serde_json::Deserializer::from_slice(bytes).into_iter().map(Result::ok).collect()
            }
            _ => None,
        });
    };
    unpack(&std::fs::read(path).ok()?, &Limits::default(), &mut read).ok()?;
    let [rows] = <[Option<Vec<FileFix>>; 1]>::try_from(parts).ok()?;
    rows.filter(|rows| !rows.is_empty())
}
