//! `weakspot backoff`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::Result;
use clap::{Args, value_parser};
use weakspot_lab::{
    experiment::{
        Metric,
        backoff::{Report, Requirement, Search},
        percent,
    },
    training::{Recipe, Sampling},
};

use super::{
    arguments::{ColumnOptions, RecipeOptions, SearchSubject, expected, one_of, ratio},
    progress,
    trials::JournalOption,
};
use crate::format::Format;

#[derive(Args)]
pub struct Backoff {
    #[command(flatten)]
    subject: SearchSubject,
    /// What the requirement is on
    #[arg(long, default_value_t, value_parser = one_of::<Metric>())]
    metric: Metric,
    /// The least score, such as 0.15; or a share of the score on all the data, such as 95%
    #[arg(long, value_name = "SCORE", value_parser = requirement)]
    require: Requirement,
    /// Where to write the model
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Start from the largest sample that trains in this much memory, such as 64M
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    max_memory: Option<u64>,
    /// Samples drawn at each ratio
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u64).range(2..=1000))]
    seeds: u64,
    /// How samples are drawn
    #[arg(long, default_value_t, value_parser = one_of::<Sampling>())]
    sampling: Sampling,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    journal: JournalOption,
    #[command(flatten)]
    recipe: RecipeOptions,
    #[command(flatten)]
    columns: ColumnOptions,
}

fn requirement(text: &str) -> Result<Requirement, String> {
    let kind = if text.ends_with('%') { Requirement::Share } else { Requirement::Score };
    ratio(text).map(kind).map_err(|_| expected("a score up to 1, such as 0.15, or a share, such as 95%"))
}

/// A bare number is megabytes: nobody limits a process to a few hundred bytes.
fn bytes(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = match unit.to_ascii_lowercase().as_str() {
        "k" | "kb" => 1e3,
        "" | "m" | "mb" => 1e6,
        "g" | "gb" => 1e9,
        "kib" => 1024.0,
        "mib" => 1024f64.powi(2),
        "gib" => 1024f64.powi(3),
        _ => 0.0,
    };
    let bytes = number.trim().parse().map_or(0, |number: f64| (number * unit) as u64);
    if bytes > 0 { Ok(bytes) } else { Err(expected("a size such as 64M or 1.5G")) }
}

impl Backoff {
    pub fn run(self) -> Result<()> {
        super::check_outputs([&self.output], self.subject.paths())?;
        let (train, valid) = self.subject.data(self.columns);
        let search = Search {
            train,
            valid,
            recipe: Recipe { sampling: self.sampling, ..self.recipe.recipe(&self.subject.model) },
            metric: self.metric,
            requirement: self.require,
            seeds: self.seeds,
            max_memory: self.max_memory,
        };
        let data = [&search.train, &search.valid];
        let report =
            self.journal.run("backoff", &data, |journal| search.run(journal, &self.output, &progress))?;
        self.format.print(&report, |out| describe(&report, out))
    }
}

fn describe(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let Report { metric, required, rows, score, .. } = report;
    let saved = |share: f64| format!("{:.0}%", 100.0 * share);
    writeln!(out, "ratio\trows\t{metric}\tholds\tpeak MB\tsaved\ttraining, s\tsaved")?;
    for step in &report.steps {
        let holds = if step.holds { "yes" } else { "no" };
        write!(out, "{}\t{}\t{:.3}\t{holds}\t", percent(step.ratio), step.rows, step.score)?;
        write!(out, "{:.0}\t{}\t", step.peak_memory_bytes as f64 / 1e6, saved(step.memory_saved))?;
        writeln!(out, "{:.1}\t{}", step.training_seconds, saved(step.time_saved))?;
    }
    let ratio = percent(report.ratio);
    writeln!(out, "\nThe smallest sample with {metric} of at least {required:.3} is {ratio} ({rows} rows).")?;
    let (memory, time) = (saved(report.memory_saved), saved(report.time_saved));
    writeln!(out, "Its model scores {score:.3}, and saves {memory} of the memory and {time} of the time.")?;
    if report.always_clean_meets_requirement {
        let accuracy = report.always_clean_accuracy;
        writeln!(
            out,
            "Always answering \"clean\" meets the requirement too ({accuracy:.3}); try --metric pr-auc."
        )?;
    }
    Ok(())
}
