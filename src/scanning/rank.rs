//! `weakspot rank`.

use std::num::NonZeroUsize;

use anyhow::Result;
use weakspot_engine::Order;
use weakspot_models::{Model, Subject};
use weakspot_report::{Format, RANKING_FORMATS};

use super::checks::Checks;
use super::setup::{Inputs, Setup};
use super::{announce_omissions, names};
use crate::{Status, output};

#[derive(clap::Args)]
pub struct Args {
    /// What comes first
    #[arg(long, value_enum, default_value = "risk")]
    order: OrderName,
    /// Print only the first N [default: 25 as text, else all]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    /// What to print
    #[arg(long, default_value = RANKING_FORMATS[0].name, value_parser = names::format_parser(RANKING_FORMATS))]
    format: Format,
    #[command(flatten)]
    checks: Checks,
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OrderName {
    /// The likeliest to be flawed
    Risk,
    /// The most risk for each line to read
    Payoff,
}

pub fn run(args: Args) -> Result<Status> {
    let order = match args.order {
        OrderName::Risk => Order::Risk,
        OrderName::Payoff => Order::Payoff,
    };
    let top = args.top.map_or(args.format.ranked, NonZeroUsize::get);
    let mut setup = args.inputs.set_up()?;
    args.checks.apply(&mut setup, order, top)?;
    let Setup { paths, settings, .. } = setup;
    let mut report = weakspot_engine::scan(&paths, &settings);
    let has_read = |subject| report.files.iter().any(|it| it.cpu.is_some() == (subject == Subject::Binary));
    let models = settings.ranking.iter().flat_map(|ranking| &ranking.models);
    let unused: Vec<_> = models.map(Model::subject).filter(|&subject| !has_read(subject)).collect();
    // This clears the progress bar.
    drop(settings);
    report.functions.truncate(top);
    for subject in unused {
        output::warning(format_args!("your model reads {subject} functions, and there were none to score"));
    }
    announce_omissions(&report.skipped, &report.failures);
    output::print(|out| (args.format.write)(&report, output::palette(), out))?;
    Ok(if report.failures.is_empty() { Status::Clean } else { Status::Failed })
}
