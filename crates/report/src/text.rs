//! The report for a terminal.

use std::io::{self, Write};

use crate::style::{BOLD, WARY};
use crate::{Format, Palette, Report, Summary, printable, ranking, snippet};

pub const FORMAT: Format = Format { name: "text", ranked: 5, write };

fn write(report: &Report, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for finding in report.shown_findings() {
        writeln!(out, "{}\n", snippet::render(finding, palette))?;
    }
    for unused in &report.unused_suppressions {
        let (heading, path) = (palette.paint(WARY, "unused suppression"), printable(&unused.file.shown));
        writeln!(out, "{heading}: {}\n --> {path}:{}\n", printable(&unused.why), unused.line)?;
    }
    let next: Vec<_> = report.read_next().take(FORMAT.ranked).collect();
    if !next.is_empty() {
        writeln!(out, "{} (a model's guesses, not findings):", palette.paint(BOLD, "Read next"))?;
        ranking::write_table(&next, palette, out)?;
        writeln!(out)?;
    }
    Summary::of(report).lines(palette).iter().try_for_each(|line| writeln!(out, "{line}"))
}
