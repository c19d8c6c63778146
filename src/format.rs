//! Results on standard output.

use std::io::{self, Write};

use anyhow::Result;
use clap::ValueEnum;
use serde::Serialize;
use tabwriter::TabWriter;

use crate::output;

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

impl Format {
    /// Prints `result` as JSON, or what `text` writes, with its tab-separated columns aligned.
    pub fn print(
        self,
        result: &impl Serialize,
        text: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        output::print(|out| match self {
            Self::Json => {
                serde_json::to_writer_pretty(&mut *out, result)?;
                writeln!(out)
            }
            Self::Text => {
                let mut table = TabWriter::new(out);
                text(&mut table)?;
                table.flush()
            }
        })
    }
}
