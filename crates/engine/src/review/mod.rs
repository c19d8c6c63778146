//! Makes the rules' findings fit for a report: with excerpts, fingerprints and suppressions.

mod excerpt;
mod fingerprint;
mod foreign_checks;
mod suppression;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use weakspot_ir::{Finding, Location, Name, Rule};
use weakspot_report::{FileName, Position, Report, Reported, UnusedSuppression};

use self::excerpt::Excerpts;
use self::suppression::{Mark, OWN_MARK};
use crate::{Body, CodeFile, Settings};

/// The files of one analysis, by the paths that their units have.
pub struct Files<'a> {
    all: &'a [CodeFile],
    indices: FxHashMap<Name, usize>,
}

impl<'a> Files<'a> {
    pub fn new(all: &'a [CodeFile], paths: &[Name]) -> Files<'a> {
        Files { all, indices: paths.iter().copied().zip(0..).collect() }
    }

    pub fn at(&self, path: Name) -> &'a CodeFile {
        &self.all[self.indices[&path]]
    }
}

pub fn present(mut findings: Vec<Finding>, files: &Files, settings: &Settings, report: &mut Report) {
    findings.retain(|finding| is_on(finding.rule, &files.at(finding.location.path).file, settings));
    let mut places = FxHashMap::<Name, Vec<_>>::default();
    let steps = findings.iter().flat_map(|finding| &finding.path).map(|step| &step.location);
    for location in findings.iter().map(|finding| &finding.location).chain(steps) {
        places.entry(location.path).or_default().push(location.place);
    }
    let excerpts: FxHashMap<Name, Excerpts> =
        places.par_iter().map(|(&path, places)| (path, Excerpts::new(files.at(path), places))).collect();

    let mut by_file = vec![Vec::new(); files.all.len()];
    findings.into_iter().for_each(|finding| by_file[files.indices[&finding.location.path]].push(finding));
    let reviewed = by_file.into_par_iter().zip(files.all).map(|(findings, file)| {
        let mut findings: Vec<_> = findings.into_par_iter().map(|it| illustrate(it, &excerpts)).collect();
        let unused = suppress(&mut findings, file, settings);
        (findings, unused)
    });
    for (findings, unused) in reviewed.collect::<Vec<_>>() {
        report.findings.extend(findings);
        report.unused_suppressions.extend(unused);
    }
}

pub fn put_in_order(findings: &mut [Reported]) {
    fn key(it: &Reported) -> impl Ord {
        (&it.site.file, &it.site.position, it.rule.name, &it.message)
    }
    findings.sort_by(|a, b| key(a).cmp(&key(b)));
    fingerprint::assign_ids(findings);
}

fn is_on(rule: &Rule, file: &FileName, settings: &Settings) -> bool {
    let is_among = |rules: &[&Rule]| rules.iter().any(|it| it.name == rule.name);
    let absolute = settings.project.root.join(&file.in_project);
    is_among(&settings.rules)
        && !settings.rules_off.iter().any(|(paths, rules)| is_among(rules) && paths.cover(&absolute, false))
}

fn illustrate(finding: Finding, excerpts: &FxHashMap<Name, Excerpts>) -> Reported {
    let site = |location: Location, note| excerpts[&location.path].site(location, note);
    Reported {
        fingerprint: fingerprint::of(&finding, &excerpts[&finding.location.path]),
        site: site(finding.location, finding.label.clone()),
        steps: finding.path.iter().map(|step| site(step.location, step.note.clone())).collect(),
        finding,
        suppression: None,
    }
}

/// Marks the findings that the file's comments silence, and returns those of our comments that silence none.
fn suppress(findings: &mut [Reported], file: &CodeFile, settings: &Settings) -> Vec<UnusedSuppression> {
    let Body::Source { text, .. } = &file.body else { return Vec::new() };
    if findings.is_empty() && !text.contains("weakspot:") {
        return Vec::new();
    }
    let mut unused = Vec::new();
    for mark in suppression::marks(text) {
        let mut is_used = false;
        for finding in findings.iter_mut() {
            let Position::Text { line, .. } = finding.site.position else { continue };
            if mark.silences(line, finding.rule.name, finding.cwe) {
                finding.suppression.get_or_insert_with(|| mark.suppression());
                is_used = true;
            }
        }
        if !is_used && mark.written == OWN_MARK {
            let why = why_unused(&mark, &file.file, settings);
            unused.extend(why.map(|why| UnusedSuppression { file: file.file.clone(), line: mark.line, why }));
        }
    }
    unused
}

/// `None` when a rule that it names is off, so that nobody knows whether it is needed.
fn why_unused(mark: &Mark, file: &FileName, settings: &Settings) -> Option<String> {
    let rules = crate::rules();
    let named = |check: &str| rules.iter().find(|rule| rule.name == check);
    let is_cwe = |check: &str| check.to_ascii_uppercase().starts_with("CWE-");
    if let Some(unknown) = mark.checks.iter().find(|check| named(check).is_none() && !is_cwe(check)) {
        return Some(format!("there is no rule `{unknown}`"));
    }
    let all_ran = mark.checks.iter().filter_map(|check| named(check)).all(|rule| is_on(rule, file, settings));
    all_ran.then(|| "nothing here needs it".to_owned())
}
