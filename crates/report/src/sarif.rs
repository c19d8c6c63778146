//! SARIF 2.1.0, within what GitHub code scanning accepts.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::{MAIN_SEPARATOR_STR, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use weakspot_ir::{Rule, Severity};

use crate::{
    FileName, Format, Level, Palette, Position, Report, Reported, Site, SkipReason, Summary, VERSION,
    write_json,
};

pub const FORMAT: Format = Format { name: "sarif", ranked: 0, write };

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// GitHub refuses a whole file that has more results, or a rule that has more tags.
const MOST_RESULTS: usize = 25_000;
const MOST_TAGS: usize = 20;

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b'!');

fn write(report: &Report, _: Palette, out: &mut dyn Write) -> io::Result<()> {
    let mut findings: Vec<_> = report.findings.iter().collect();
    let mut notifications = notifications(report);
    if findings.len() > MOST_RESULTS {
        let text = format!("only the {MOST_RESULTS} most severe of {} findings are listed", findings.len());
        notifications.push(json!({ "level": "warning", "message": message(&text) }));
        findings.sort_by_key(|it| Reverse((it.suppression.is_none(), it.severity, it.confidence)));
        findings.truncate(MOST_RESULTS);
    }
    let rules: Vec<_> = report.rules.iter().map(|it| rule(it, &report.findings)).collect();
    let mut log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "weakspot", "semanticVersion": VERSION, "rules": rules } },
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": report.failures.is_empty(),
                "toolExecutionNotifications": notifications,
            }],
            "properties": { "summary": Summary::of(report) },
        }],
    });
    log["runs"][0]["results"] = findings.iter().map(|finding| result(finding, &report.rules)).collect();
    write_json(&log, out)
}

fn rule(rule: &Rule, findings: &[Reported]) -> Value {
    let is_learned = findings.iter().any(|it| it.rule.name == rule.name && it.probability().is_some());
    let precision = match rule.severity {
        _ if is_learned => "low",
        Severity::Low => "medium",
        _ => "high",
    };
    let cwes = rule.cwes.iter().map(|cwe| format!("external/cwe/cwe-{cwe:03}"));
    let tags: Vec<_> = ["security".to_owned()].into_iter().chain(cwes).take(MOST_TAGS).collect();
    json!({
        "id": rule.name,
        "name": rule.name,
        "shortDescription": { "text": rule.summary },
        "fullDescription": { "text": rule.description },
        "help": { "text": format!("{}\n\nHow to mend it: {}\n\nLimits: {}", rule.description, rule.advice, rule.limits) },
        "defaultConfiguration": { "level": level(rule.severity) },
        "properties": {
            "tags": tags,
            "precision": precision,
            "security-severity": (["3.0", "5.5", "8.5"][rule.severity.index()]),
        },
    })
}

fn result(finding: &Reported, rules: &[&Rule]) -> Value {
    let steps: Vec<_> = finding.sites().map(|site| json!({ "location": location(site) })).collect();
    let mut result = json!({
        "ruleId": finding.rule.name,
        "ruleIndex": rules.iter().position(|rule| rule.name == finding.rule.name).map_or(-1, |at| at as i64),
        "level": level(finding.severity),
        "message": message(&finding.headline()),
        "locations": [location(&finding.site)],
        "partialFingerprints": { "weakspot/v1": format!("{:032x}", finding.fingerprint.id) },
        "codeFlows": [{ "threadFlows": [{ "locations": steps }] }],
        "properties": {
            "severity": finding.severity.name(),
            "confidence": finding.confidence.name(),
            "evidence": finding.evidence_name(),
            "advice": finding.advice,
        },
    });
    if let Some(probability) = finding.probability() {
        result["properties"]["probability"] = probability.into();
    }
    if let Some(suppression) = &finding.suppression {
        result["suppressions"] = json!([{ "kind": "inSource", "justification": suppression.reason }]);
    }
    if let Position::Machine { source: Some((path, line @ 1..)), .. } = &finding.site.position {
        result["relatedLocations"] = json!([{
            "physicalLocation": { "artifactLocation": { "uri": uri(path.as_ref()) }, "region": { "startLine": line } },
            "message": message("the source line, according to the debug information"),
        }]);
    }
    result
}

fn location(site: &Site) -> Value {
    let mut location = file_location(&site.file);
    let physical = &mut location["physicalLocation"];
    match site.position {
        Position::Text { line, column, end_column } => {
            physical["region"] = json!({ "startLine": line, "startColumn": column, "endColumn": end_column });
        }
        Position::Machine { address, .. } => {
            physical["address"] = json!({ "absoluteAddress": address, "kind": "instruction" });
        }
    }
    if !site.function.is_empty() {
        location["logicalLocations"] = json!([{ "name": site.function.as_str(), "kind": "function" }]);
    }
    if !site.note.is_empty() {
        location["message"] = message(&site.note);
    }
    location
}

fn notifications(report: &Report) -> Vec<Value> {
    let notification = |level: &str, id: &str, file: &FileName, text: &str| json!({ "level": level, "descriptor": { "id": id }, "message": message(text), "locations": [file_location(file)] });
    let failures = report.failures.iter().map(|it| notification("error", "failed", &it.file, &it.message));
    let skipped = report.skipped.iter().filter(|it| it.reason != SkipReason::NotCode).map(|it| {
        let level = if it.reason.hides_code() { "warning" } else { "note" };
        notification(level, it.reason.names().0, &it.file, &format!("skipped: {}", it.why()))
    });
    failures.chain(skipped).collect()
}

fn file_location(file: &FileName) -> Value {
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri(&file.in_project) } } })
}

fn uri(path: &Path) -> String {
    let names = path.iter().filter(|name| *name != MAIN_SEPARATOR_STR);
    let names: Vec<_> =
        names.map(|name| percent_encode(name.as_encoded_bytes(), ESCAPED_IN_PATHS).to_string()).collect();
    format!("{}{}", if path.has_root() { "file:///" } else { "" }, names.join("/"))
}

/// A lone brace would be read as the start of a placeholder.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}

fn level(severity: Severity) -> &'static str {
    ["note", "warning", "error"][severity.index()]
}
