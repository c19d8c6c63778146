//! The commands that read a user's code: `scan` and `rank`, and `explain` for their rules.

mod checks;
mod config;
pub mod explain;
mod names;
mod progress;
pub mod rank;
pub mod scan;
pub mod setup;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use weakspot_report::{Failure, Skipped, count};

use crate::output;

/// The most of a configuration, a baseline or a compilation database that is read.
const MAX_TEXT_BYTES: u64 = 1 << 30;

/// An image can hold hundreds of files for a CPU that isn't supported.
const MOST_WARNINGS: usize = 10;

/// Says on standard error what should have been scanned, or may have been expected to be, and wasn't.
pub fn announce_omissions(skipped: &[Skipped], failures: &[Failure]) {
    let hidden: Vec<_> = skipped.iter().filter(|skipped| skipped.reason.hides_code()).collect();
    for skipped in hidden.iter().take(MOST_WARNINGS) {
        output::warning(format_args!("skipped {}: {}", skipped.file.shown, skipped.why()));
    }
    if let Some(more @ 1..) = hidden.len().checked_sub(MOST_WARNINGS) {
        output::warning(format_args!(
            "skipped {} like these; --format json lists them",
            count(more, "more file")
        ));
    }
    for failure in failures {
        output::error(format_args!("{}: {}", failure.file.shown, failure.message));
    }
}

fn read_text(path: &Path) -> Result<String> {
    let read = || {
        let metadata = std::fs::metadata(path)?;
        // A scanned tree's configuration could name a pipe or a device, which never ends.
        ensure!(metadata.is_file(), "it is not a regular file");
        ensure!(metadata.len() <= MAX_TEXT_BYTES, "it is past the limit of 1 GiB");
        Ok(weakspot_source::decode(&std::fs::read(path)?).into_owned())
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
