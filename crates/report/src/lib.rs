//! What a scan found, and the formats that it is written in.

mod explain;
mod gitlab;
mod html;
mod json;
mod model;
mod ranking;
mod sarif;
mod site;
mod snippet;
mod style;
mod summary;
mod text;

use std::io::{self, Write};

pub use explain::{explain_rule, list_rules};
pub use model::{
    Extent, Failure, FileName, Fingerprint, RankedFunction, Report, Reported, ScannedFile, SkipReason,
    Skipped, Suppression, UnusedSuppression,
};
pub use ranking::RANKING_FORMATS;
pub use site::{Line, Position, Site};
pub use style::{Level, Palette, count, printable};
pub use summary::Summary;

/// The formats of `weakspot scan`; the first is the default.
pub const SCAN_FORMATS: &[Format] =
    &[text::FORMAT, json::FORMAT, sarif::FORMAT, gitlab::FORMAT, html::FORMAT];

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// One way to write a [`Report`].
#[derive(Clone, Copy)]
pub struct Format {
    pub name: &'static str,
    /// How many of the ranked functions it shows, so that a scan ranks no more than it needs.
    pub ranked: usize,
    pub write: fn(&Report, Palette, &mut dyn Write) -> io::Result<()>,
}

fn write_json(value: &impl serde::Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}
