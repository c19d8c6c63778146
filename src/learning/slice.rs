//! `weakspot dataset slice`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use weakspot_lab::{dataset::Data, slicing};

use super::{arguments::ColumnOptions, check_outputs};
use crate::output;

#[derive(Args)]
pub struct Slice {
    /// Flawed functions or files with their fixes, and any clean functions
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// A data set to train on with `--input facts` or `--input gadget`
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    columns: ColumnOptions,
}

impl Slice {
    pub fn run(self) -> Result<()> {
        check_outputs([&self.output], &self.data)?;
        let slicing::Sliced { written, flawed, unpaired } =
            slicing::slice(&Data::new(self.data, &self.columns.into()), &self.output)?;
        output::note(format_args!(
            "wrote {written} slices ({flawed} flawed) to {}; skipped {unpaired} flawed rows with no fix",
            self.output.display()
        ));
        Ok(())
    }
}
