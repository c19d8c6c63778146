//! The commands that train and measure models.

mod arguments;
mod dataset;
mod evaluate;
mod table;
mod train;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Describe, convert, split or compile labelled functions
    #[command(subcommand)]
    Dataset(dataset::Command),
    /// Train a model on labelled functions
    Train(train::Train),
    /// Measure a model on labelled functions
    Evaluate(evaluate::Evaluate),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Dataset(command) => command.run(),
            Self::Train(command) => command.run(),
            Self::Evaluate(command) => command.run(),
        }
    }
}

fn progress(message: &str) {
    crate::output::note(message);
}

/// Refuses, before any long work, an output that can't be written or that would replace an input.
fn check_outputs<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let inputs: Vec<_> = inputs.into_iter().filter_map(|path| path.canonicalize().ok()).collect();
    for path in outputs {
        let is_input = path.canonicalize().is_ok_and(|path| inputs.contains(&path));
        ensure!(!is_input, "{} is an input, and would be overwritten", path.display());
        weakspot_files::Output::create(path)?;
    }
    Ok(())
}
