//! The counts that close a report.

use std::collections::BTreeMap;

use serde::Serialize;
use weakspot_ir::Severity;

use crate::style::{BAD, GOOD, WARY, grouped};
use crate::{Level, Palette, Report, count};

#[derive(Serialize)]
pub struct Summary {
    source_files: usize,
    binaries: usize,
    lines: usize,
    functions: usize,
    not_understood: usize,
    findings: usize,
    suppressed: usize,
    unchanged: usize,
    skipped: usize,
    failures: usize,
    #[serde(skip)]
    severities: String,
    #[serde(skip)]
    skip_reasons: String,
}

impl Summary {
    pub fn of(report: &Report) -> Summary {
        let sources = || report.files.iter().filter(|file| file.cpu.is_none());
        let active = || report.findings.iter().filter(|finding| finding.suppression.is_none());
        let severities = Severity::ALL.into_iter().rev().map(|severity| {
            (active().filter(|finding| finding.severity == severity).count(), severity.name())
        });
        let mut reasons = BTreeMap::new();
        for skipped in &report.skipped {
            *reasons.entry(skipped.reason).or_default() += 1;
        }
        Summary {
            source_files: sources().count(),
            binaries: report.files.len() - sources().count(),
            lines: sources().map(|file| file.lines as usize).sum(),
            functions: report.files.iter().map(|file| file.functions.len()).sum(),
            not_understood: report.files.iter().map(|file| file.not_understood as usize).sum(),
            findings: active().count(),
            suppressed: report.findings.len() - active().count(),
            unchanged: report.unchanged,
            skipped: report.skipped.len(),
            failures: report.failures.len(),
            severities: tally(severities),
            skip_reasons: tally(reasons.into_iter().map(|(reason, number)| (number, reason.names().1))),
        }
    }

    /// What was scanned, what wasn't, and last the verdict.
    pub fn lines(&self, palette: Palette) -> Vec<String> {
        let mut lines = vec![self.scanned()];
        if self.skipped > 0 {
            lines.push(format!("Skipped {}: {}.", count(self.skipped, "path"), self.skip_reasons));
        }
        if self.failures > 0 {
            let errors = count(self.failures, "error");
            lines.push(palette.paint(BAD, format_args!("The scan is incomplete: {errors}.")));
        }
        if self.source_files + self.binaries > 0 {
            lines.push(self.verdict(palette));
        }
        lines
    }

    fn scanned(&self) -> String {
        let sources = format!("{} ({})", count(self.source_files, "source file"), count(self.lines, "line"));
        let binaries = count(self.binaries, "binary");
        let (files, unit) = match (self.source_files, self.binaries) {
            (0, 0) => return "Scanned nothing.".to_owned(),
            (_, 0) => (sources, "statement"),
            (0, _) => (binaries, "instruction"),
            _ => (format!("{sources} and {binaries}"), "operation"),
        };
        let gaps = match self.not_understood {
            0 => String::new(),
            number => format!(", with {} not understood", count(number, unit)),
        };
        format!("Scanned {files}: {}{gaps}.", count(self.functions, "function"))
    }

    fn verdict(&self, palette: Palette) -> String {
        let noun = if self.unchanged > 0 { "new finding" } else { "finding" };
        let found = match (self.findings, self.failures) {
            (0, 0) => palette.paint(GOOD, format_args!("No {noun}s.")),
            (0, _) => palette.paint(WARY, format_args!("No {noun}s in what could be scanned.")),
            (number, _) => format!("{}: {}.", palette.paint(BAD, count(number, noun)), self.severities),
        };
        match tally([(self.unchanged, "from before"), (self.suppressed, "suppressed by comments")]) {
            others if others.is_empty() => found,
            others => format!("{found} Not counted: {others}."),
        }
    }
}

fn tally(counts: impl IntoIterator<Item = (usize, &'static str)>) -> String {
    let present = counts.into_iter().filter(|&(number, _)| number > 0);
    present.map(|(number, what)| format!("{} {what}", grouped(number))).collect::<Vec<_>>().join(", ")
}
