//! The commands that train and measure models.

mod arguments;
mod backoff;
mod compare;
mod compile;
mod dataset;
mod derive;
mod evaluate;
mod train;
mod trials;
mod tune;

use anyhow::Result;
use clap::Subcommand;

use crate::output::check_outputs;

#[derive(Subcommand)]
pub enum Command {
    /// Describe, convert, split or compile labelled functions
    #[command(subcommand)]
    Dataset(dataset::Command),
    /// Train a model on labelled functions
    Train(train::Train),
    /// Measure a model on labelled functions
    Evaluate(evaluate::Evaluate),
    /// Compare kinds of model and sampling ratios by quality, memory and time
    Compare(compare::Compare),
    /// Find the smallest sample whose model meets a requirement
    Backoff(backoff::Backoff),
    /// Search a grid of a model's parameters
    Tune(tune::Tune),
    /// Run one trial of an experiment, given as JSON on standard input
    #[command(hide = true)]
    Trial,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Dataset(command) => command.run(),
            Self::Train(command) => command.run(),
            Self::Evaluate(command) => command.run(),
            Self::Compare(command) => command.run(),
            Self::Backoff(command) => command.run(),
            Self::Tune(command) => command.run(),
            Self::Trial => trials::serve(),
        }
    }
}

fn progress(message: &str) {
    crate::output::note(message);
}
