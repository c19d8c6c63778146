//! `weakspot dataset lower` and `weakspot dataset slice`, which make one data set from another.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use weakspot_lab::{compile, dataset::Data, slicing};

use super::{arguments::ColumnOptions, check_outputs};
use crate::output;

#[derive(Args)]
pub struct Derive {
    /// Labelled source code, which need not compile
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// A name that ends in .jsonl, .json or .csv, which .gz or .zst may follow
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    columns: ColumnOptions,
}

impl Derive {
    pub fn lower(self) -> Result<()> {
        let (data, path) = self.check()?;
        let compile::Lowered { written, skipped } = compile::lower(&data, &path)?;
        let path = path.display();
        output::note(format_args!("wrote {written} rows to {path}; skipped {skipped} with no function"));
        Ok(())
    }

    pub fn slice(self) -> Result<()> {
        let (data, path) = self.check()?;
        let slicing::Sliced { written, flawed, unpaired } = slicing::slice(&data, &path)?;
        output::note(format_args!(
            "wrote {written} slices ({flawed} flawed) to {}; skipped {unpaired} flawed rows with no fix",
            path.display()
        ));
        Ok(())
    }

    fn check(self) -> Result<(Data, PathBuf)> {
        check_outputs([&self.output], &self.data)?;
        Ok((Data::new(self.data, &self.columns.into()), self.output))
    }
}
