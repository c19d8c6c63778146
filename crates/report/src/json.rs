//! weakspot's own JSON. Fields may be added; any other change raises the version.

use std::io::{self, Write};

use serde::Serialize;

use crate::ranking::Row;
use crate::{Format, Level, Palette, Position, Report, Reported, Site, Summary, VERSION, write_json};

pub const FORMAT: Format = Format { name: "json", ranked: 5, write };

#[derive(Serialize)]
pub struct Envelope<T> {
    version: u32,
    weakspot_version: &'static str,
    #[serde(flatten)]
    body: T,
}

impl<T> Envelope<T> {
    pub fn of(body: T) -> Self {
        Envelope { version: 1, weakspot_version: VERSION, body }
    }
}

#[derive(Serialize)]
struct Scan<'a> {
    summary: Summary,
    findings: Vec<Finding<'a>>,
    read_next: Vec<Row<'a>>,
    unused_suppressions: Vec<Unused<'a>>,
    partly_understood: Vec<PartlyUnderstood<'a>>,
    #[serde(flatten)]
    omissions: Omissions<'a>,
}

#[derive(Serialize)]
pub struct Finding<'a> {
    rule: &'a str,
    cwe: u16,
    severity: &'a str,
    confidence: &'a str,
    evidence: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    probability: Option<f32>,
    message: &'a str,
    #[serde(flatten)]
    location: Location<'a>,
    steps: Vec<Location<'a>>,
    advice: &'a str,
    fingerprint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    suppressed: Option<Suppressed<'a>>,
}

#[derive(Serialize)]
struct Suppressed<'a> {
    mark: &'a str,
    reason: &'a str,
}

#[derive(Serialize)]
struct Location<'a> {
    path: &'a str,
    function: &'a str,
    #[serde(flatten)]
    place: Place<'a>,
    code: &'a str,
    note: &'a str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Place<'a> {
    Text { line: u32, column: u32, end_column: u32 },
    Machine { address: u64 },
    MachineWithSource { address: u64, source_path: &'a str, source_line: u32 },
}

#[derive(Serialize)]
struct Unused<'a> {
    path: &'a str,
    line: u32,
    message: &'a str,
}

#[derive(Serialize)]
struct PartlyUnderstood<'a> {
    path: &'a str,
    not_understood: u64,
    unread_lines: &'a [u32],
}

/// What wasn't scanned.
#[derive(Serialize)]
pub struct Omissions<'a> {
    skipped: Vec<Omission<'a>>,
    failures: Vec<Omission<'a>>,
}

#[derive(Serialize)]
struct Omission<'a> {
    path: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    message: &'a str,
}

impl Omissions<'_> {
    pub fn of(report: &Report) -> Omissions<'_> {
        let skipped = report.skipped.iter().map(|it| Omission {
            path: &it.file.shown,
            reason: Some(it.reason.names().0),
            message: it.why(),
        });
        let failures = report.failures.iter().map(|it| Omission {
            path: &it.file.shown,
            reason: None,
            message: &it.message,
        });
        Omissions { skipped: skipped.collect(), failures: failures.collect() }
    }
}

impl Finding<'_> {
    pub fn of(finding: &Reported) -> Finding<'_> {
        Finding {
            rule: finding.rule.name,
            cwe: finding.cwe,
            severity: finding.severity.name(),
            confidence: finding.confidence.name(),
            evidence: finding.evidence_name(),
            probability: finding.probability(),
            message: &finding.message,
            location: location(&finding.site),
            steps: finding.steps.iter().map(location).collect(),
            advice: &finding.advice,
            fingerprint: format!("{:032x}", finding.fingerprint.id),
            suppressed: finding
                .suppression
                .as_ref()
                .map(|it| Suppressed { mark: it.mark, reason: &it.reason }),
        }
    }
}

fn location(site: &Site) -> Location<'_> {
    Location {
        path: &site.file.shown,
        function: &site.function,
        place: match site.position {
            Position::Text { line, column, end_column } => Place::Text { line, column, end_column },
            Position::Machine { address, source: None } => Place::Machine { address },
            Position::Machine { address, source: Some((ref source_path, source_line)) } => {
                Place::MachineWithSource { address, source_path, source_line }
            }
        },
        code: site.marked_line().map_or("", |line| line.text.trim()),
        note: &site.note,
    }
}

fn write(report: &Report, _: Palette, out: &mut dyn Write) -> io::Result<()> {
    let unused = report.unused_suppressions.iter();
    let scan = Scan {
        summary: Summary::of(report),
        findings: report.shown_findings().map(Finding::of).collect(),
        read_next: report.read_next().take(FORMAT.ranked).map(Row::of).collect(),
        unused_suppressions: unused
            .map(|it| Unused { path: &it.file.shown, line: it.line, message: &it.why })
            .collect(),
        partly_understood: (report.files.iter().filter(|it| it.not_understood > 0))
            .map(|it| PartlyUnderstood {
                path: &it.file.shown,
                not_understood: it.not_understood,
                unread_lines: &it.unread_lines,
            })
            .collect(),
        omissions: Omissions::of(report),
    };
    write_json(&Envelope::of(scan), out)
}
