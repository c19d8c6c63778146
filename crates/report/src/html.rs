//! One self-contained page. Its script draws everything from embedded JSON, and only ever as text.

use std::io::{self, Write};

use serde::Serialize;

use crate::json::{Finding, Omissions};
use crate::ranking::Row;
use crate::{Format, Palette, Position, Report, Site, Summary, VERSION};

pub const FORMAT: Format = Format { name: "html", ranked: 200, write };

const SCRIPTS: [&str; 4] = [
    include_str!("html/dom.js"),
    include_str!("html/listing.js"),
    include_str!("html/map.js"),
    include_str!("html/page.js"),
];

#[derive(Serialize)]
struct Page<'a> {
    version: &'a str,
    subject: &'a str,
    summary: Summary,
    closing: Vec<String>,
    findings: Vec<Illustrated<'a>>,
    functions: Vec<Row<'a>>,
    /// The path, lines and highest risk of each.
    files: Vec<(&'a str, u64, f32)>,
    #[serde(flatten)]
    omissions: Omissions<'a>,
}

#[derive(Serialize)]
struct Illustrated<'a> {
    #[serde(flatten)]
    finding: Finding<'a>,
    /// One for each step, then the fault's.
    excerpts: Vec<Vec<ExcerptLine<'a>>>,
}

/// A line's number or address, and its text: whole, or cut into before, inside and after the mark.
type ExcerptLine<'a> = (String, Vec<&'a str>);

fn write(report: &Report, _: Palette, out: &mut dyn Write) -> io::Result<()> {
    let summary = Summary::of(report);
    let illustrated = report.shown_findings().map(|finding| Illustrated {
        finding: Finding::of(finding),
        excerpts: finding.sites().map(excerpt).collect(),
    });
    let page = Page {
        version: VERSION,
        subject: &report.subject,
        closing: summary.lines(Palette::Plain),
        summary,
        findings: illustrated.collect(),
        functions: report.functions.iter().take(FORMAT.ranked).map(Row::of).collect(),
        files: report.files.iter().map(|it| (it.file.shown.as_str(), it.lines, it.risk)).collect(),
        omissions: Omissions::of(report),
    };
    write!(
        out,
        include_str!("html/page.html"),
        style = include_str!("html/page.css"),
        // Without `<`, nothing in the data can end its element.
        data = serde_json::to_string(&page)?.replace('<', "\\u003c"),
        script = SCRIPTS.concat(),
    )
}

fn excerpt(site: &Site) -> Vec<ExcerptLine<'_>> {
    let lines = site.excerpt.iter().map(|line| {
        let number = match site.position {
            Position::Text { .. } => line.number.to_string(),
            Position::Machine { .. } => format!("{:#x}", line.number),
        };
        let text = line.text.as_str();
        let parts =
            line.mark.clone().map(|mark| vec![&text[..mark.start], &text[mark.clone()], &text[mark.end..]]);
        (number, parts.unwrap_or_else(|| vec![text]))
    });
    lines.collect()
}
