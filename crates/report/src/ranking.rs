//! The formats of `weakspot rank`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use crate::json::{Envelope, Omissions};
use crate::style::{BOLD, FAINT, WARY};
use crate::{Extent, Format, Palette, RankedFunction, Report, count, printable, write_json};

/// The first is the default.
pub const RANKING_FORMATS: &[Format] = &[
    Format { name: "text", ranked: 25, write: write_text },
    Format { name: "json", ranked: usize::MAX, write: write_as_json },
    Format { name: "csv", ranked: usize::MAX, write: write_csv },
];

/// One long name or path shouldn't push every other row off the screen.
const WIDEST_COLUMN: usize = 56;

#[derive(Serialize)]
pub struct Row<'a> {
    path: &'a str,
    name: &'a str,
    #[serde(flatten)]
    extent: Place,
    risk: f32,
    model_risk: f32,
    lookalikes: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    suspicion: Option<f32>,
    flagged: bool,
    findings: usize,
    reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    likely_cwe: Option<&'a str>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    cwes: BTreeMap<&'a str, f32>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Place {
    Source { start_line: u32, end_line: u32 },
    Machine { address: u64, size: u64 },
}

impl Row<'_> {
    pub fn of(function: &RankedFunction) -> Row<'_> {
        Row {
            path: &function.file.shown,
            name: &function.name,
            extent: match function.extent {
                Extent::Lines { first, last } => Place::Source { start_line: first, end_line: last },
                Extent::Bytes { address, size } => Place::Machine { address, size },
            },
            risk: function.risk,
            model_risk: function.model_risk,
            lookalikes: function.lookalikes,
            suspicion: function.suspicion,
            flagged: function.flagged,
            findings: function.findings,
            reason: &function.reason,
            likely_cwe: function.likely_cwe.as_deref(),
            cwes: function.cwes.iter().map(|(cwe, score)| (cwe.as_str(), *score)).collect(),
        }
    }
}

fn write_as_json(report: &Report, _: Palette, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Ranking<'a> {
        functions: Vec<Row<'a>>,
        #[serde(flatten)]
        omissions: Omissions<'a>,
    }
    let functions = report.functions.iter().map(Row::of).collect();
    write_json(&Envelope::of(Ranking { functions, omissions: Omissions::of(report) }), out)
}

fn write_text(report: &Report, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    write_table(&report.functions.iter().collect::<Vec<_>>(), palette, out)?;
    let total: usize = report.files.iter().map(|file| file.functions.len()).sum();
    match report.functions.len() {
        shown if shown < total => {
            writeln!(out, "\nThe first {shown} of {}; --top N shows more.", count(total, "function"))
        }
        _ => Ok(()),
    }
}

pub fn write_table(functions: &[&RankedFunction], palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let header = ["risk", "verdict", "function", "where", "size", "why"].map(str::to_owned);
    let rows: Vec<_> = [header].into_iter().chain(functions.iter().map(|function| cells(function))).collect();
    let widths: [usize; 5] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(WIDEST_COLUMN)
    });
    for (index, row) in rows.iter().enumerate() {
        let [risk, verdict, name, place] = std::array::from_fn(|at| format!("{:1$}", row[at], widths[at]));
        let rest = format!("{place}  {:>width$}  {}", row[4], row[5], width = widths[4]);
        let line = match index {
            0 => palette.paint(FAINT, format_args!("{risk}  {verdict}  {name}  {rest}")),
            _ => format!("{risk}  {}  {}  {rest}", palette.paint(WARY, verdict), palette.paint(BOLD, name)),
        };
        writeln!(out, "  {}", line.trim_end())?;
    }
    Ok(())
}

fn cells(function: &RankedFunction) -> [String; 6] {
    let path = function.file.shown;
    let (place, size) = match function.extent {
        Extent::Lines { first, .. } => {
            (format!("{path}:{first}"), count(function.extent.lines_to_read() as usize, "line"))
        }
        Extent::Bytes { address, size } => (format!("{path}:{address:#x}"), count(size as usize, "byte")),
    };
    let why = match &function.likely_cwe {
        Some(cwe) if function.flagged && function.findings == 0 => {
            format!("{} (likely {cwe})", function.reason)
        }
        _ => function.reason.clone(),
    };
    let verdict = if function.flagged { "flagged" } else { "-" };
    [&format!("{:.2}", function.risk), verdict, &function.name, &place, &size, &why]
        .map(|cell| printable(cell).into_owned())
}

fn write_csv(report: &Report, _: Palette, out: &mut dyn Write) -> io::Result<()> {
    let columns =
        "path,name,start_line,end_line,address,size,risk,model_risk,flagged,findings,likely_cwe,reason";
    let mut cwes: Vec<&str> =
        report.functions.iter().flat_map(|it| &it.cwes).map(|(cwe, _)| &**cwe).collect();
    cwes.sort_unstable();
    cwes.dedup();
    // Written through memory, because the csv crate hides a closed pipe inside an error of its own.
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(columns.split(',').chain(cwes.iter().copied()).map(inert))?;
    for function in &report.functions {
        let (lines, bytes) = match function.extent {
            Extent::Lines { first, last } => (Some((first, last)), None),
            Extent::Bytes { address, size } => (None, Some((format!("{address:#x}"), size))),
        };
        let score = |cwe: &&str| function.cwes.iter().find(|(name, _)| name == cwe).map(|(_, score)| score);
        csv.serialize((
            (inert(&function.file.shown), inert(&function.name), lines.unzip(), bytes.unzip()),
            (function.risk, function.model_risk, function.flagged, function.findings),
            (function.likely_cwe.as_deref().map(inert), inert(&function.reason)),
            cwes.iter().map(score).collect::<Vec<_>>(),
        ))?;
    }
    out.write_all(&csv.into_inner().map_err(|error| error.into_error())?)
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn inert(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{}", printable(text))
}
