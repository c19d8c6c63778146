//! `weakspot dataset compile`.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use weakspot_lab::compile::{self, Options};

use super::check_outputs;
use crate::output;

/// Without a terminal, progress is a line for every this many cases.
const CASES_PER_NOTE: usize = 1000;

#[derive(Args)]
pub struct Compile {
    /// C and C++ programs in SARD's layout, or as flawed and fixed files or folders
    folder: PathBuf,
    /// The data set of binary functions: .jsonl, .json or .csv, which .gz or .zst may follow
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// A compiler, with any flags of its own; repeat it for several
    #[arg(long, value_name = "COMMAND", default_value = "cc")]
    cc: Vec<String>,
    /// Optimisation levels, such as 0,2,s
    #[arg(long, short = 'O', value_name = "LEVEL", value_delimiter = ',', default_value = "0")]
    opt: Vec<String>,
    /// Skip a program that takes longer than this to build
    #[arg(long, value_name = "SECONDS", default_value = "120")]
    timeout: NonZeroU32,
    /// Also write the functions' source, with telling names and strings hidden
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// Take at most this many cases from each family of near copies
    #[arg(long, value_name = "N")]
    per_family: Option<NonZeroUsize>,
    /// The seed that draws those cases
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Compile {
    pub fn run(self) -> Result<()> {
        check_outputs([&self.output].into_iter().chain(&self.source), [])?;
        let style = ProgressStyle::with_template("{elapsed:>4} [{bar:30}] {pos} of {len} cases, {eta} left")?;
        let bar = ProgressBar::no_length()
            .with_style(style.progress_chars("=> "))
            .with_finish(ProgressFinish::AndClear);
        let progress = move |done: usize, all: usize| {
            bar.set_length(all as u64);
            bar.set_position(done as u64);
            if bar.is_hidden() && done.is_multiple_of(CASES_PER_NOTE) {
                output::note(format_args!("{done} of {all} cases"));
            }
        };
        let options = Options {
            folder: &self.folder,
            compilers: &self.cc,
            levels: &self.opt,
            timeout: Duration::from_secs(self.timeout.get().into()),
            per_family: self.per_family.map(usize::from),
            seed: self.seed,
            output: &self.output,
            source: self.source.as_deref(),
        };
        let summaries = compile::compile(&options, &progress)?;
        drop(progress);
        summaries.iter().for_each(|summary| output::note(format_args!("wrote {summary}")));
        Ok(())
    }
}
