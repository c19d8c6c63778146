//! `weakspot train`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use weakspot_lab::{
    dataset::Data,
    plot,
    training::{self, Recipe},
};

use super::{
    arguments::{ColumnOptions, RecipeOptions, SampleOptions, kinds},
    progress,
};
use crate::output;

#[derive(Args)]
pub struct Train {
    /// Labelled functions: CSV, JSON, JSON Lines, Parquet or HDF5, plain or compressed
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The kind of model
    #[arg(long, value_name = "KIND", value_parser = kinds())]
    model: String,
    /// Where to write the model
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Rows for choosing the threshold and when to stop [default: a tenth of DATA, held out]
    #[arg(long, value_name = "DATA")]
    valid: Option<PathBuf>,
    #[command(flatten)]
    sample: SampleOptions,
    /// Keep a network's state here after each epoch, and resume from it
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Plot a network's loss and accuracy by epoch, as SVG
    #[arg(long, value_name = "FILE")]
    curves: Option<PathBuf>,
    #[command(flatten)]
    recipe: RecipeOptions,
    #[command(flatten)]
    columns: ColumnOptions,
}

impl Train {
    pub fn run(self) -> Result<()> {
        let recipe =
            Recipe { checkpoint: self.checkpoint, ..self.sample.apply(self.recipe.recipe(&self.model)) };
        let has_epochs = recipe.check()?.has_epochs();
        ensure!(
            has_epochs || (self.curves.is_none() && recipe.checkpoint.is_none()),
            "--curves and --checkpoint are for networks, and {} is not one",
            recipe.kind
        );
        super::check_outputs(
            [&self.output].into_iter().chain(&self.curves).chain(&recipe.checkpoint),
            self.data.iter().chain(&self.valid),
        )?;

        let columns = self.columns.into();
        let valid = self.valid.map(|path| Data::new([path], &columns));
        let model = training::train(&Data::new(self.data, &columns), valid.as_ref(), &recipe, &progress)?;
        let bytes = model.to_bytes();
        weakspot_files::write(&self.output, &bytes)?;
        if let Some(epoch) = plot::overfitting_start(&model.header.history) {
            output::note(format_args!("overfitting starts after epoch {epoch}"));
        }
        if let Some(path) = self.curves {
            weakspot_files::write(&path, plot::learning_curves(&model.header.history)?)?;
        }
        let (path, kilobytes) = (self.output.display(), bytes.len().div_ceil(1000));
        output::note(format_args!("wrote {path} ({kilobytes} kB, threshold {:.3})", model.threshold()));
        Ok(())
    }
}
