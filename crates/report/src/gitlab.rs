//! GitLab's SAST report, version 15.1.0.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::{Format, Level, Palette, Position, Report, Reported, VERSION, write_json};

pub const FORMAT: Format = Format { name: "gitlab", ranked: 0, write };

/// The schema requires times, but the same input must give the same bytes. GitLab dates the job itself.
const NO_TIME: &str = "1970-01-01T00:00:00";

fn write(report: &Report, _: Palette, out: &mut dyn Write) -> io::Result<()> {
    let tool =
        json!({ "id": "weakspot", "name": "weakspot", "version": VERSION, "vendor": { "name": "weakspot" } });
    let message =
        |level: &str, path: &str, text: &str| json!({ "level": level, "value": format!("{path}: {text}") });
    let failures = report.failures.iter().map(|it| message("fatal", &it.file.shown, &it.message));
    let skipped = report.skipped.iter().filter(|it| it.reason.hides_code());
    let messages: Vec<_> =
        failures.chain(skipped.map(|it| message("warn", &it.file.shown, it.why()))).collect();
    let mut log = json!({
        "version": "15.1.0",
        "scan": {
            "type": "sast",
            "analyzer": tool,
            "scanner": tool,
            "start_time": NO_TIME,
            "end_time": NO_TIME,
            "status": if report.failures.is_empty() { "success" } else { "failure" },
            "messages": messages,
        },
    });
    log["vulnerabilities"] = report.shown_findings().map(vulnerability).collect();
    write_json(&log, out)
}

fn vulnerability(finding: &Reported) -> Value {
    let site = &finding.site;
    let mut location =
        json!({ "file": site.file.in_project.to_string_lossy(), "method": site.function.as_str() });
    if let Position::Text { line, .. } = site.position {
        location["start_line"] = line.into();
        location["end_line"] = line.into();
    }
    let steps: String = finding.sites().map(|site| format!("\n{}: {}", site.place(), site.note)).collect();
    let (rule, cwe) = (finding.rule, finding.cwe);
    json!({
        "id": format!("{:032x}", finding.fingerprint.id),
        "name": rule.summary,
        "description": format!("{}\n{}", verbatim(&(finding.headline() + &steps)), rule.description),
        "severity": (["Low", "Medium", "High"][finding.severity.index()]),
        "solution": rule.advice,
        "location": location,
        "identifiers": [
            { "type": "weakspot_rule", "name": rule.name, "value": rule.name },
            {
                "type": "cwe",
                "name": format!("CWE-{cwe}"),
                "value": cwe.to_string(),
                "url": format!("https://cwe.mitre.org/data/definitions/{cwe}.html"),
            },
        ],
        "details": {
            "confidence": { "type": "text", "name": "Confidence", "value": finding.confidence.name() },
            "advice": { "type": "text", "name": "Advice", "value": finding.advice },
        },
    })
}

/// Descriptions are Markdown, in which indented lines are shown as they are.
fn verbatim(text: &str) -> String {
    text.lines().map(|line| format!("    {}\n", crate::printable(line))).collect()
}
