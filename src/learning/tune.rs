//! `weakspot tune`.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use clap::{Args, value_parser};
use weakspot_lab::experiment::{
    Metric,
    tune::{Search, describe},
};

use super::{
    arguments::{ColumnOptions, RecipeOptions, SampleOptions, SearchSubject, assignment, one_of},
    progress,
    trials::JournalOption,
};
use crate::format::Format;

#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    subject: SearchSubject,
    /// A parameter and the values to try; every combination is tried
    #[arg(long, required = true, value_name = "NAME=A,B,...", value_parser = assignment)]
    grid: Vec<(String, String)>,
    /// What to maximise
    #[arg(long, default_value_t, value_parser = one_of::<Metric>())]
    metric: Metric,
    /// Models trained at each point
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u64).range(1..=1000))]
    seeds: u64,
    /// Where to write the best model
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    sample: SampleOptions,
    #[command(flatten)]
    journal: JournalOption,
    #[command(flatten)]
    recipe: RecipeOptions,
    #[command(flatten)]
    columns: ColumnOptions,
}

impl Tune {
    pub fn run(self) -> Result<()> {
        super::check_outputs(&self.output, self.subject.paths())?;
        let (train, valid) = self.subject.data(self.columns);
        let mut grid = BTreeMap::<_, Vec<_>>::new();
        for (name, values) in self.grid {
            grid.entry(name).or_default().extend(values.split(',').map(|value| value.trim().to_owned()));
        }
        let search = Search {
            train,
            valid,
            recipe: self.sample.apply(self.recipe.recipe(&self.subject.model)),
            grid,
            metric: self.metric,
            seeds: self.seeds,
        };
        let report = self.journal.run("tune", &[&search.train, &search.valid], |journal| {
            search.run(journal, self.output.as_deref(), &progress)
        })?;
        self.format.print(&report, |out| {
            writeln!(out, "{}\tdeviation\ttraining, s\tparameters", report.metric)?;
            report.points.iter().try_for_each(|point| {
                let (score, deviation, seconds) = (point.score, point.deviation, point.training_seconds);
                writeln!(out, "{score:.4}\t{deviation:.4}\t{seconds:.1}\t{}", describe(&point.parameters))
            })
        })
    }
}
