//! Runs the rules and the models over loaded code, and joins the parts into one report.

use rayon::prelude::*;
use weakspot_ir::{Finding, Name, Unit};
use weakspot_known::Database;
use weakspot_report::{Failure, Report, ScannedFile};
use weakspot_values::Library;

use crate::review::{self, Files};
use crate::{Body, Code, CodeFile, Loaded, Ranking, Settings, guarded, rank};

pub fn analyse(code: Code, settings: &Settings, ranking: Option<&Ranking>) -> Report {
    let Code { files, units } = code;
    let mut report =
        Report { files: files.par_iter().zip(&units).map(describe).collect(), ..Report::default() };
    let paths: Vec<Name> = units.iter().map(|unit| unit.path).collect();
    let by_path = Files::new(&files, &paths);

    let mut model_inputs = ranking.map(|ranking| -> (Vec<_>, _) {
        (
            files.par_iter().zip(&units).map(|(file, unit)| rank::inputs(file, unit, ranking)).collect(),
            ranking,
        )
    });

    let mut findings = Vec::new();
    if settings.rules.iter().any(|rule| rule.name != weakspot_known::RULE.name) {
        let analysis =
            weakspot_flow::analyse(units, settings.library.as_ref().unwrap_or_else(|| Library::builtin()));
        findings = analysis.findings;
        if let Some((inputs, _)) = &mut model_inputs {
            rank::add_verdicts(&files, inputs, &analysis.tallies);
        }
        report.failures.extend(analysis.failures.into_iter().map(|failure| Failure {
            file: by_path.at(failure.location.path).file.clone(),
            message: format!("`{}` was not analysed: {}", failure.location.function, failure.message),
        }));
    }
    if settings.rules.iter().any(|rule| rule.name == weakspot_known::RULE.name) {
        let check = |(file, &path)| guarded(|| known_flaws(file, path, &settings.databases));
        for (outcome, file) in
            files.par_iter().zip(&paths).map(check).collect::<Vec<_>>().into_iter().zip(&files)
        {
            match outcome {
                Ok(found) => findings.extend(found),
                Err(message) => report.failures.push(Failure { file: file.file.clone(), message }),
            }
        }
    }
    review::present(findings, &by_path, settings, &mut report);
    if let Some((inputs, ranking)) = model_inputs {
        rank::rank(&files, &inputs, ranking, &mut report);
    }
    report
}

fn describe((file, unit): (&CodeFile, &Unit)) -> ScannedFile {
    let (cpu, lines, unread) = match &file.body {
        Body::Source { text, unread_lines, .. } => (None, text.lines().count() as u64, unread_lines.clone()),
        Body::Machine(program) => {
            let lines = rank::extents(file).iter().map(|(_, extent)| extent.lines_to_read()).sum();
            (Some(program.cpu().name.to_owned()), lines, Vec::new())
        }
    };
    ScannedFile {
        file: file.file.clone(),
        cpu,
        lines,
        functions: unit.functions.iter().map(|function| function.name).collect(),
        not_understood: unread.len() as u64
            + unit.functions.iter().map(|it| u64::from(it.skipped)).sum::<u64>(),
        unread_lines: unread,
        risk: 0.0,
    }
}

fn known_flaws(file: &CodeFile, path: Name, databases: &[Database]) -> Vec<Finding> {
    let Body::Source { text, functions, .. } = &file.body else { return Vec::new() };
    weakspot_known::check(databases, path, text, functions)
}

pub fn merge(loaded: Loaded<Report>, settings: &Settings) -> Report {
    let (skipped, failures) = (loaded.omissions.skipped, loaded.omissions.failures);
    let mut whole = Report { rules: settings.rules.clone(), skipped, failures, ..Report::default() };
    for part in loaded.results {
        whole.findings.extend(part.findings);
        whole.functions.extend(part.functions);
        whole.files.extend(part.files);
        whole.failures.extend(part.failures);
        whole.unused_suppressions.extend(part.unused_suppressions);
    }
    whole.files.sort_by(|a, b| a.file.cmp(&b.file));
    whole.failures.sort_by(|a, b| a.file.cmp(&b.file));
    review::put_in_order(&mut whole.findings);
    if let Some(ranking) = &settings.ranking {
        whole.functions.sort_by(|a, b| ranking.order.compare(a, b));
    }
    whole
}
