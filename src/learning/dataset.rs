//! `weakspot dataset`.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use weakspot_lab::dataset::{self, Data, Fingerprints, Grouping, Part};

use super::{
    arguments::{ColumnOptions, one_of},
    check_outputs,
    derive::Derive,
};
use crate::format::Format;
use crate::output;

/// The CWEs that the text form of `stats` lists; JSON has them all.
const LISTED_CWES: usize = 10;

#[derive(Subcommand)]
pub enum Command {
    /// Count a data set's rows, flaws, pairs, duplicates and CWEs
    Stats(Stats),
    /// Join data sets into one file of JSON Lines, JSON or CSV
    Convert(Convert),
    /// Split data sets into training, validation and test rows
    Split(Split),
    /// Compile labelled programs into a data set of binary functions
    Compile(super::compile::Compile),
    /// Turn source functions into rows that train a model for binaries, with `--input facts` or `calls`
    Lower(Derive),
    /// Turn flawed code and its fixes into labelled slices, to train on with `--input facts` or `gadget`
    Slice(Derive),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Stats(command) => command.run(),
            Self::Convert(command) => command.run(),
            Self::Split(command) => command.run(),
            Self::Compile(command) => command.run(),
            Self::Lower(command) => command.lower(),
            Self::Slice(command) => command.slice(),
        }
    }
}

#[derive(Args)]
pub struct Stats {
    /// Labelled functions: CSV, JSON, JSON Lines, Parquet or HDF5, plain or compressed
    #[arg(required = true)]
    data: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    columns: ColumnOptions,
}

impl Stats {
    fn run(self) -> Result<()> {
        let stats = dataset::stats(&Data::new(self.data, &self.columns.into()))?;
        self.format.print(&stats, |out| describe(&stats, out))
    }
}

fn describe(stats: &dataset::Stats, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "rows\t{}\nflawed\t{}", stats.rows, stats.flawed)?;
    writeln!(out, "accuracy of always \"clean\"\t{:.3}", stats.always_clean_accuracy)?;
    writeln!(out, "pairs\t{}\nprojects\t{}\nfamilies\t{}", stats.pairs, stats.projects, stats.families)?;
    writeln!(out, "duplicates\t{}\nlabelled both ways\t{}", stats.duplicates, stats.contradictions)?;
    writeln!(out, "median lines\t{} flawed, {} clean", stats.median_lines_flawed, stats.median_lines_clean)?;
    let mut cwes: Vec<_> = stats.cwes.iter().collect();
    cwes.sort_by_key(|&(_, rows)| std::cmp::Reverse(rows));
    cwes.iter().take(LISTED_CWES).try_for_each(|(cwe, rows)| writeln!(out, "{cwe}\t{rows}"))?;
    if cwes.len() > LISTED_CWES {
        writeln!(out, "and {} more CWEs", cwes.len() - LISTED_CWES)?;
    }
    Ok(())
}

#[derive(Args)]
pub struct Convert {
    /// Labelled functions: CSV, JSON, JSON Lines, Parquet or HDF5, plain or compressed
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// A name that ends in .jsonl, .json or .csv, which .gz or .zst may follow
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Write only the first copy of each function
    #[arg(long)]
    distinct: bool,
    /// Leave out the functions in this data set, and the other halves of their pairs
    #[arg(long, value_name = "DATA")]
    exclude: Vec<PathBuf>,
    #[command(flatten)]
    columns: ColumnOptions,
}

impl Convert {
    fn run(self) -> Result<()> {
        check_outputs([&self.output], self.data.iter().chain(&self.exclude))?;
        let (columns, mut excluded) = (self.columns.into(), Fingerprints::default());
        self.exclude.iter().try_for_each(|path| excluded.add(&Data::new([path], &columns)))?;
        let merged = dataset::merge(&Data::new(self.data, &columns), &excluded, self.distinct, &self.output)?;
        output::note(format_args!(
            "wrote {} rows to {}; left out {} excluded and {} duplicates",
            merged.written,
            self.output.display(),
            merged.excluded,
            merged.duplicates
        ));
        Ok(())
    }
}

#[derive(Args)]
pub struct Split {
    /// Labelled functions: CSV, JSON, JSON Lines, Parquet or HDF5, plain or compressed
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The folder for train.jsonl, valid.jsonl and test.jsonl
    #[arg(long, short, value_name = "FOLDER")]
    output: PathBuf,
    /// What stays on one side; copies of a function always do
    #[arg(long, default_value = "pair", value_parser = one_of::<Grouping>())]
    by: Grouping,
    /// The sizes of the three parts; one of size 0 is not written
    #[arg(long, value_name = "TRAIN,VALID,TEST", value_delimiter = ',', default_value = "80,10,10")]
    shares: Vec<f64>,
    /// The seed of every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    columns: ColumnOptions,
}

impl Split {
    fn run(self) -> Result<()> {
        let whole: f64 = self.shares.iter().sum();
        ensure!(
            self.shares.len() == 3 && whole.is_normal() && self.shares.iter().all(|&share| share >= 0.0),
            "--shares takes three sizes, such as 80,10,10"
        );
        fs::create_dir_all(&self.output)
            .with_context(|| format!("cannot create {}", self.output.display()))?;
        let named = ["train.jsonl", "valid.jsonl", "test.jsonl"].into_iter().zip(self.shares);
        let part = |(name, share)| (share > 0.0).then(|| Part::new(self.output.join(name), share / whole));
        let mut parts: Vec<_> = named.filter_map(part).collect();
        check_outputs(parts.iter().map(|part| &part.path), &self.data)?;
        dataset::split(&Data::new(self.data, &self.columns.into()), self.by, self.seed, &mut parts)?;
        self.format.print(&parts, |out| {
            writeln!(out, "file\trows\tflawed")?;
            parts
                .iter()
                .try_for_each(|part| writeln!(out, "{}\t{}\t{}", part.path.display(), part.rows, part.flawed))
        })
    }
}
