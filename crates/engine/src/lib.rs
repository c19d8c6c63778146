//! Turns paths and settings into a [`Report`]: it walks, loads, analyses and ranks, on rayon's threads.

mod analysis;
mod baseline;
mod build;
pub mod git;
mod judge;
mod load;
mod patterns;
mod project;
mod rank;
mod review;
mod revision;
mod settings;

use std::path::PathBuf;

pub use baseline::{Baseline, BaselineError};
pub use build::{Build, CompileCommand};
pub use load::{Body, Code, CodeFile, Loaded, Omissions, guarded, load};
pub use patterns::Patterns;
pub use project::{Project, folder_of};
pub use rank::{Order, Ranking};
pub use revision::{Revision, RevisionError};
pub use settings::{Progress, RawImage, Settings};
use weakspot_ir::Rule;
use weakspot_report::Report;

/// Every rule, in the order that lists show them.
pub fn rules() -> Vec<&'static Rule> {
    weakspot_flow::RULES.iter().copied().chain([&judge::RULE, &weakspot_known::RULE]).collect()
}

/// Whatever goes wrong with one file costs that file, and is among the report's failures.
pub fn scan(paths: &[PathBuf], settings: &Settings) -> Report {
    let ranking = settings.ranking.as_ref();
    let parts = load(paths, settings, |code| analysis::analyse(code, settings, &settings.rules, ranking));
    Report { subject: subject(paths), ..analysis::merge(parts, settings) }
}

fn subject(paths: &[PathBuf]) -> String {
    let first = paths.first().and_then(|path| load::absolute(path).ok()).unwrap_or_default();
    let name = project::spell(first.file_name().unwrap_or_default().as_ref());
    match paths.len() {
        ..=1 => name.to_string(),
        all => format!("{name} and {} more", all - 1),
    }
}
