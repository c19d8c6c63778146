//! Fixes from labelled data sets.

use std::path::Path;

use anyhow::Result;
use weakspot_known::function_name;
use weakspot_lab::dataset::{Columns, Data, Row, Versions};

use super::build::{Fixes, Label};
use crate::output;

pub fn add(path: &Path, fixes: &mut Fixes) -> Result<()> {
    let mut has_pairs = false;
    Data::new([path], &Columns::default()).versions(pair_of, |Versions { row, fix, is_file }| {
        let Some(fix) = fix else { return Ok(()) };
        has_pairs = true;
        if is_file {
            let text = |column| row.other.get(column).and_then(|it| it.as_str()).unwrap_or_default();
            let cves = row.other.get("cves").map(ToString::to_string).unwrap_or_default();
            let label = Label::new(&cves, text("patch"), text("package"));
            fixes.add_file(&label, text("path"), &row.code, &fix.code);
        } else {
            let cves = row.cve.or(fix.cve).unwrap_or_default();
            let label = Label::new(&cves, &row.id, &row.project.unwrap_or_default());
            fixes.add_function(&label, &row.code, &fix.code);
        }
        Ok(())
    })?;
    if !has_pairs {
        output::warning(format_args!("{} has no flawed and fixed pairs", path.display()));
    }
    Ok(())
}

/// PrimeVul has no column for pairs, but a function and its fix share their commit and their name.
fn pair_of(row: &Row) -> Option<String> {
    let commit_and_name = || Some(format!("{} {}", row.other.get("commit_id")?, function_name(&row.code)?));
    row.pair.clone().or_else(commit_and_name)
}
