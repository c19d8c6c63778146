//! `weakspot scan`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use weakspot_engine::{Baseline, Order, Revision};
use weakspot_ir::{Confidence, Severity};
use weakspot_report::{Format, Palette, Report, SCAN_FORMATS, Summary, count};

use super::checks::Checks;
use super::setup::{Inputs, Setup};
use super::{announce_omissions, names, read_text};
use crate::{Status, output};

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 when nothing is found, 1 with findings, 2 when the run fails or code \
                        that should have been scanned wasn't."
)]
pub struct Args {
    /// What to print
    #[arg(long, default_value = SCAN_FORMATS[0].name, value_parser = names::format_parser(SCAN_FORMATS))]
    format: Format,
    /// Also write a report to a file, such as html=report.html; may be repeated
    #[arg(long = "report", value_name = "FORMAT=FILE", value_parser = report_file)]
    reports: Vec<(Format, PathBuf)>,
    /// Report only the findings that this baseline lacks
    #[arg(long, value_name = "FILE", help_heading = FINDINGS)]
    baseline: Option<PathBuf>,
    /// Record today's findings as a baseline; they then don't fail the run
    #[arg(long, value_name = "FILE", help_heading = FINDINGS)]
    write_baseline: Option<PathBuf>,
    /// Report only what the changes since this git revision brought in
    #[arg(long, value_name = "REV", help_heading = FINDINGS)]
    since: Option<String>,
    /// The least severity that fails the run: low, medium or high [default: low]
    #[arg(long, value_name = "LEVEL", value_parser = names::level::<Severity>, help_heading = FINDINGS)]
    fail_severity: Option<Severity>,
    /// The least confidence that fails the run [default: low]
    #[arg(long, value_name = "LEVEL", value_parser = names::level::<Confidence>, help_heading = FINDINGS)]
    fail_confidence: Option<Confidence>,
    /// Also show the findings that comments suppress
    #[arg(long, help_heading = FINDINGS)]
    show_suppressed: bool,
    /// List the `weakspot: ignore` comments that suppress nothing
    #[arg(long, help_heading = FINDINGS)]
    unused_suppressions: bool,
    #[command(flatten)]
    checks: Checks,
    #[command(flatten)]
    inputs: Inputs,
}

const FINDINGS: &str = "Which findings count";

fn report_file(typed: &str) -> Result<(Format, PathBuf)> {
    let parts = typed.split_once('=').filter(|(_, file)| !file.is_empty());
    let (format, file) = parts.context("write it as FORMAT=FILE, such as sarif=weakspot.sarif")?;
    Ok((names::format(format, SCAN_FORMATS)?, file.into()))
}

pub fn run(args: Args) -> Result<Status> {
    // The ranking is of the whole tree, which is beside the point when a change is reviewed in a terminal.
    let printed = if args.since.is_some() && is_text(args.format) { 0 } else { args.format.ranked };
    let ranked = args.reports.iter().map(|(format, _)| format.ranked).fold(printed, usize::max);
    let mut setup = args.inputs.set_up()?;
    args.checks.apply(&mut setup, Order::Risk, ranked)?;
    let Setup { paths, settings, config } = setup;
    ensure!(!settings.rules.is_empty(), "every rule is turned off");
    // Mistakes in the arguments are met before the scan, which may be long.
    let reports = || args.reports.iter().map(|(_, path)| path);
    let inputs = paths.iter().chain(args.checks.files()).chain([&config.path]);
    output::check_outputs(reports().chain(&args.write_baseline), inputs)?;
    // Only a new baseline may replace the one that is read.
    output::check_outputs(reports(), &args.baseline)?;
    let baseline = args.baseline.as_deref().map(read_baseline).transpose()?;
    let since_context = || format!("cannot compare with `{}`", args.since.as_deref().unwrap_or_default());
    let revision =
        args.since.as_deref().map(|it| Revision::find(it, &paths)).transpose().with_context(since_context)?;

    let mut report = weakspot_engine::scan(&paths, &settings);
    let todays = args.write_baseline.as_deref().map(|path| (path, Baseline::of(&report)));
    let earlier =
        revision.map(|it| it.baseline(&report, &settings)).transpose().with_context(since_context)?;
    Baseline::subtract(
        &baseline.into_iter().chain(earlier).collect::<Vec<_>>(),
        &mut report,
        &settings.project,
    );
    // This clears the progress bar.
    drop(settings);
    report.show_suppressed = args.show_suppressed;
    if !args.unused_suppressions {
        report.unused_suppressions.clear();
    }

    let mut outcomes = publish(&report, args.format, &args.reports);
    outcomes.extend(todays.iter().map(|(path, baseline)| write_baseline(path, baseline, &report)));
    let errors = outcomes
        .into_iter()
        .filter_map(Result::err)
        .inspect(|error| output::error(format_args!("{error:#}")));
    if errors.count() > 0 || !report.failures.is_empty() {
        return Ok(Status::Failed);
    }
    let severity = args.fail_severity.or(config.fail_severity.map(|it| it.0)).unwrap_or(Severity::Low);
    let confidence =
        args.fail_confidence.or(config.fail_confidence.map(|it| it.0)).unwrap_or(Confidence::Low);
    let mut active = report.findings.iter().filter(|finding| finding.suppression.is_none());
    let fails = todays.is_none() && active.any(|it| it.severity >= severity && it.confidence >= confidence);
    Ok(if fails { Status::Findings } else { Status::Clean })
}

fn is_text(format: Format) -> bool {
    format.name == SCAN_FORMATS[0].name
}

fn read_baseline(path: &Path) -> Result<Baseline> {
    Baseline::parse(&read_text(path)?).with_context(|| format!("cannot use the baseline {}", path.display()))
}

/// Writes every report, whichever of them fail.
fn publish(report: &Report, format: Format, files: &[(Format, PathBuf)]) -> Vec<Result<()>> {
    let to_file = |(format, path): &(Format, PathBuf)| {
        Ok(weakspot_files::write_with(path, |out| (format.write)(report, Palette::Plain, out))?)
    };
    let mut outcomes: Vec<_> = files.iter().map(to_file).collect();
    announce_omissions(&report.skipped, &report.failures);
    outcomes.push(output::print(|out| (format.write)(report, output::palette(), out)));
    if !is_text(format) {
        Summary::of(report).lines(Palette::Coloured).iter().for_each(output::note);
    }
    outcomes
}

fn write_baseline(path: &Path, baseline: &Baseline, report: &Report) -> Result<()> {
    let is_lossy = !report.failures.is_empty() && path.exists();
    ensure!(!is_lossy, "{} is kept as it was, because the scan is incomplete", path.display());
    weakspot_files::write(path, baseline.to_json())?;
    output::note(format_args!("Recorded {} in {}.", count(baseline.findings(), "finding"), path.display()));
    Ok(())
}
