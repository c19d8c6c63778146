//! The rule `known-cve`.

use std::ops::Range;

use weakspot_ir::{Confidence, Evidence, Finding, Location, Name, Place, Rule, Severity};
use weakspot_source::FunctionText;

use crate::body::Body;
use crate::compare::{Match, Subject};
use crate::database::Database;
use crate::signature::Origin;

/// Dependency on a vulnerable third-party component.
const CWE: u16 = 1395;
/// A copy with this much of the original, under the original's names, leaves little doubt.
const CLOSE_SHARE: f32 = 0.9;

pub static RULE: Rule = Rule {
    name: "known-cve",
    summary: "A copy of a function with a known CVE lacks the fix",
    description: "Reports a function that is a copy of one that a CVE's fix changed, and that still has the \
        statements which the fix removed and none of those which it added. The copy may have been renamed, \
        reformatted and edited elsewhere. A fix that was back-ported in other words silences the rule too. \
        `weakspot known build` makes a database of further fixes for `--known`.",
    limits: "It reads source, not binaries. It knows only the fixes in its databases, and only what they changed \
        inside functions. It can't see a fix made in a caller, a macro or a type, nor whether the function is \
        built into the product.",
    advice: "Update the copied library, or apply the fix that the CVE's advisory links to.",
    cwes: &[CWE],
    severity: Severity::High,
};

/// The flawed copies among one file's functions, with one finding for each CVE that a function has.
pub fn check(databases: &[Database], path: Name, text: &str, functions: &[FunctionText]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for function in functions {
        let Some(body) = text.get(function.range.clone()).and_then(Body::read) else { continue };
        for (origin, found) in closest_matches(databases, &body) {
            let place = place(text, function, body.statements[found.statement].range.clone());
            findings.push(finding(origin, found, Location { path, place, function: function.name }));
        }
    }
    findings
}

/// One flawed function of a database.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Flaw {
    pub(crate) cves: String,
    pub(crate) function: String,
}

/// Every flawed function that this one is a copy of.
pub fn flaws_in(databases: &[Database], function: &str) -> Vec<Flaw> {
    let found = Body::read(function).map(|body| matches(databases, &body)).unwrap_or_default();
    found
        .iter()
        .map(|(origin, _)| Flaw { cves: origin.cves.into(), function: origin.function.into() })
        .collect()
}

fn matches<'d>(databases: &'d [Database], body: &Body) -> Vec<(Origin<'d>, Match)> {
    let subject = Subject::new(body);
    let candidates = databases.iter().flat_map(|database| database.candidates(body));
    candidates.filter_map(|signature| Some((signature.origin, subject.compare(&signature)?))).collect()
}

fn closest_matches<'d>(databases: &'d [Database], body: &Body) -> Vec<(Origin<'d>, Match)> {
    let mut matches = matches(databases, body);
    // A fix often changes several functions that are alike; the closest speaks for its CVE.
    matches.sort_by(|(left_origin, left), (right_origin, right)| {
        let rank = |origin: &Origin, found: &Match| (origin.function != body.name, found.is_renamed);
        rank(left_origin, left).cmp(&rank(right_origin, right)).then(right.share.total_cmp(&left.share))
    });
    let mut named = Vec::new();
    matches.retain(|(origin, _)| {
        let is_new = origin.cves.split(", ").any(|cve| !named.contains(&cve));
        named.extend(origin.cves.split(", "));
        is_new
    });
    matches
}

fn place(text: &str, function: &FunctionText, statement: Range<usize>) -> Place {
    let start = function.range.start + statement.start;
    let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let narrow = |bytes: usize| u16::try_from(bytes).unwrap_or(u16::MAX);
    Place::Text {
        line: function.start_line + text[function.range.start..start].matches('\n').count() as u32,
        column: narrow(start - line_start + 1),
        width: narrow(text[start..][..statement.len()].lines().next().map_or(0, str::len)),
    }
}

fn finding(Origin { cves, project, function }: Origin, found: Match, location: Location) -> Finding {
    let source =
        if project.is_empty() { format!("`{function}`") } else { format!("`{function}` from {project}") };
    let is_close = found.share >= CLOSE_SHARE && !found.is_renamed;
    Finding {
        rule: &RULE,
        cwe: CWE,
        severity: RULE.severity,
        confidence: if is_close { Confidence::High } else { Confidence::Medium },
        evidence: Evidence::Known,
        message: format!("this copy of {source} lacks the fix for {cves}"),
        location,
        label: if found.replaces { "the fix changes this" } else { "the fix adds code here" }.into(),
        path: Vec::new(),
        advice: format!("update the copied code, or apply the fix for {cves} to `{}`", location.function),
    }
}
