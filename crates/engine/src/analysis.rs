//! Runs the rules and the models over loaded code, and joins the parts into one report.

use rayon::prelude::*;
use weakspot_flow::Analysis;
use weakspot_ir::{Finding, Name, Rule, Unit};
use weakspot_known::Database;
use weakspot_report::{Failure, Report, ScannedFile};
use weakspot_values::Library;

use crate::judge::{self, Judge};
use crate::review::{self, Files};
use crate::{Body, Code, CodeFile, Loaded, Ranking, Settings, guarded, rank};

/// `rules` are those of the settings, or the few of them whose findings are wanted.
pub fn analyse(code: Code, settings: &Settings, rules: &[&Rule], ranking: Option<&Ranking>) -> Report {
    let Code { files, units } = code;
    let paths: Vec<Name> = units.iter().map(|unit| unit.path).collect();
    let by_path = Files::new(&files, &paths);
    let pairs = || files.par_iter().zip(&units);
    let mut report = Report { files: pairs().map(describe).collect(), ..Report::default() };

    let is_known_cve = |rule: &&Rule| rule.name == weakspot_known::RULE.name;
    // Models read flow's verdicts, so a ranking needs it whichever rules are on.
    let needs_flow = ranking.is_some() || !rules.iter().all(is_known_cve);
    let library = || settings.library.as_ref().unwrap_or_else(|| Library::builtin());
    // The first use decodes the model and the library, which is most of a small scan, so they overlap.
    let (mut model_inputs, _): (Vec<_>, _) = rayon::join(
        || pairs().filter_map(|(file, unit)| Some(rank::inputs(file, unit, ranking?))).collect(),
        || needs_flow.then(library),
    );
    let mut judge =
        rules.contains(&&judge::RULE).then(|| Judge::new(&files, &paths, settings.judge.as_ref()));
    let other_work = || {
        ranking.iter().for_each(|ranking| rank::score_sources(&files, &model_inputs, ranking));
        rules.iter().any(is_known_cve).then(|| known_flaws(&files, &paths, &settings.databases))
    };
    let weigh =
        judge.as_ref().map(|judge| |unit, function, operations| judge.weigh(unit, function, operations));
    let (flow, known) = match needs_flow {
        true => {
            weakspot_flow::analyse_with(units, library(), weigh.as_ref().map(|weigh| weigh as _), other_work)
        }
        false => (Analysis::default(), other_work()),
    };
    report.failures.extend(flow.failures.into_iter().map(|failure| Failure {
        file: by_path.at(failure.location.path).file.clone(),
        message: format!("`{}` was not analysed: {}", failure.location.function, failure.message),
    }));
    let peaks = judge.as_mut().and_then(Judge::take_peaks);
    let mut findings = flow.findings;
    findings.extend(judge.map(|judge| judge.findings(&findings, &flow.vouched)).unwrap_or_default());
    for outcome in known.into_iter().flatten() {
        match outcome {
            Ok(found) => findings.extend(found),
            Err(failure) => report.failures.push(failure),
        }
    }
    review::present(findings, &by_path, settings, &mut report);
    if let Some(ranking) = ranking {
        rank::add_verdicts(&files, &mut model_inputs, &flow.tallies);
        rank::rank(&files, &model_inputs, peaks.as_ref(), ranking, &mut report);
    }
    report
}

fn describe((file, unit): (&CodeFile, &Unit)) -> ScannedFile {
    let (cpu, lines, unread) = match &file.body {
        Body::Source { text, unread_lines, .. } => (None, line_count(text), unread_lines.clone()),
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

fn line_count(text: &str) -> u64 {
    let is_open = !text.is_empty() && !text.ends_with('\n');
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64 + u64::from(is_open)
}

fn known_flaws(
    files: &[CodeFile],
    paths: &[Name],
    databases: &[Database],
) -> Vec<Result<Vec<Finding>, Failure>> {
    let check = |(file, &path): (&CodeFile, &Name)| {
        let Body::Source { text, functions, .. } = &file.body else { return Ok(Vec::new()) };
        guarded(|| weakspot_known::check(databases, path, text, functions))
            .map_err(|message| Failure { file: file.file.clone(), message })
    };
    files.par_iter().zip(paths).map(check).collect()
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
