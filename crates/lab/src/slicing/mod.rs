//! `dataset slice`: flawed code and its fixes as rows that teach a model to judge single operations.

mod change;

use std::{collections::BTreeMap, path::Path, sync::Mutex};

use anyhow::{Result, ensure};

use rayon::prelude::*;
use weakspot_features::Subject;
use weakspot_flow::Operation;
use weakspot_ir::Name;
use weakspot_source::{Headers, Options};
use weakspot_values::Library;

use crate::dataset::{Data, Row, Versions, Writer};

/// Rows are sliced side by side in batches of about this much text.
const BATCH_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sliced {
    pub written: usize,
    pub flawed: usize,
    /// Flawed rows that came with no fix. Nothing says which of their operations is at fault.
    pub unpaired: usize,
}

pub fn slice(data: &Data, output: &Path) -> Result<Sliced> {
    let mut batch =
        Batch { writer: Writer::create(output)?, waiting: Vec::new(), bytes: 0, counts: Sliced::default() };
    data.versions(|row| row.pair.clone(), |versions| batch.add(versions))?;
    batch.write()?;
    let advice = "flawed code must come with its fix, in the same row or in one with the same `pair`";
    ensure!(batch.counts.written > 0, "{} has no operation to label: {advice}", data.name());
    batch.writer.finish()?;
    Ok(batch.counts)
}

struct Batch {
    writer: Writer,
    waiting: Vec<Versions>,
    bytes: usize,
    counts: Sliced,
}

impl Batch {
    fn add(&mut self, versions: Versions) -> Result<()> {
        let Versions { row, fix, .. } = &versions;
        ensure!(row.subject == Subject::Source, "row `{}` is {}, not source", row.id, row.subject);
        if row.label && fix.is_none() {
            self.counts.unpaired += 1;
            return Ok(());
        }
        self.bytes += row.code.len();
        self.waiting.push(versions);
        if self.bytes >= BATCH_BYTES { self.write() } else { Ok(()) }
    }

    fn write(&mut self) -> Result<()> {
        self.bytes = 0;
        let rows: Vec<_> =
            self.waiting.par_drain(..).flat_map_iter(|it| rows(&it.row, it.fix.as_ref())).collect();
        self.counts.written += rows.len();
        self.counts.flawed += rows.iter().filter(|row| row.label).count();
        rows.iter().try_for_each(|row| self.writer.write(row))
    }
}

/// The operations of each function, by its name.
type Functions = BTreeMap<Name, Vec<Operation>>;

/// `None` for code that is past a limit.
fn functions(row: &Row) -> Option<Functions> {
    // As a header, its content decides between C and C++.
    let path = row.other.get("path").and_then(|path| path.as_str()).unwrap_or("function.h");
    let unit = weakspot_source::lower(path, &row.code, &Headers::default(), &Options::default()).ok()?.unit;
    let functions: Functions = unit.functions.iter().map(|function| (function.name, Vec::new())).collect();
    let functions = Mutex::new(functions);
    let keep = |_, name, operations| functions.lock().unwrap().entry(name).or_default().extend(operations);
    weakspot_flow::analyse_with(vec![unit], Library::builtin(), Some(&keep), || ());
    let mut functions = functions.into_inner().ok()?;
    functions.values_mut().for_each(|operations| operations.sort_by_key(|it| it.place));
    Some(functions)
}

fn rows(row: &Row, fix: Option<&Row>) -> Vec<Row> {
    let Some(before) = functions(row) else { return Vec::new() };
    let Some(fix) = fix else {
        let lines: Vec<_> = row.code.lines().collect();
        let all = before.iter().flat_map(|(name, operations)| operations.iter().map(move |it| (*name, it)));
        return all.map(|(name, it)| slice_row(row, &lines, name, it, false)).collect();
    };
    let (after, mut rows) = (functions(fix).unwrap_or_default(), Vec::new());
    let [lines, fixed_lines] = [row, fix].map(|row| row.code.lines().collect::<Vec<_>>());
    for (&name, operations) in &before {
        let Some(fixed) = after.get(&name) else { continue };
        let Some((earlier, later)) = change::label(operations, fixed) else { continue };
        rows.extend(earlier.into_iter().map(|(it, flawed)| slice_row(row, &lines, name, it, flawed)));
        rows.extend(later.into_iter().map(|it| slice_row(fix, &fixed_lines, name, it, false)));
    }
    rows
}

fn slice_row(origin: &Row, lines: &[&str], function: Name, operation: &Operation, label: bool) -> Row {
    let mut facts = BTreeMap::new();
    operation.facts.words().into_iter().for_each(|(word, count)| *facts.entry(word).or_default() += count);
    let line = operation.place.line().unwrap_or_default();
    let mut other =
        BTreeMap::from([("function".into(), function.as_str().into()), ("line".into(), line.into())]);
    other.extend(origin.other.get("path").map(|path| ("path".into(), path.clone())));
    Row {
        id: format!("{}:{line}", origin.id),
        code: operation.gadget(lines),
        label,
        cwe: if label { origin.cwe.clone() } else { Vec::new() },
        cve: origin.cve.clone(),
        project: origin.project.clone(),
        pair: None,
        family: Some(origin.pair.clone().unwrap_or_else(|| origin.id.clone())),
        subject: Subject::Slice,
        facts: facts.into_iter().collect(),
        other,
    }
}
