//! The `weakspot` command: arguments, configuration, progress and exit status.

mod allocator;
mod format;
mod known;
mod learning;
mod manual;
mod output;
mod scanning;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand, value_parser};

/// A thread that waits for others takes on more work, on top of what its stack holds.
const STACK_BYTES: usize = 2 * weakspot_source::STACK_BYTES;

/// Finds security flaws in the C/C++ and the compiled firmware of IoT devices.
#[derive(Parser)]
#[command(version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Use N threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", display_order = 100)]
    #[arg(value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// Find flaws in source, binaries and firmware images
    Scan(scanning::scan::Args),
    /// List the functions most worth reading
    Rank(scanning::rank::Args),
    /// Say what a rule reports and how to mend it, or list the rules
    Explain(scanning::explain::Args),
    #[command(flatten)]
    Learning(Box<learning::Command>),
    /// List the functions most like a given one
    Similar(known::similar::Args),
    /// Work with databases of known flaws
    #[command(subcommand)]
    Known(known::Command),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

/// How a command ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Clean = 0,
    Findings = 1,
    Failed = 2,
}

fn main() -> ExitCode {
    // A panic is reported as an error of the file that caused it.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let outcome = weakspot_engine::guarded(|| run(Cli::parse())).map_err(anyhow::Error::msg).flatten();
    let status = outcome.unwrap_or_else(|error| {
        output::error(format_args!("{error:#}"));
        Status::Failed
    });
    ExitCode::from(status as u8)
}

fn run(cli: Cli) -> Result<Status> {
    let threads = cli.threads.map_or(0, usize::from);
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(STACK_BYTES)
        .build_global()
        .context("cannot start the threads")?;
    match cli.command {
        Command::Scan(args) => return scanning::scan::run(args),
        Command::Rank(args) => return scanning::rank::run(args),
        Command::Explain(args) => scanning::explain::run(args)?,
        Command::Learning(command) => command.run()?,
        Command::Similar(args) => return known::similar::run(args),
        Command::Known(command) => known::run(command)?,
        Command::Completions { shell } => manual::completions(shell)?,
        Command::Man => manual::page()?,
    }
    Ok(Status::Clean)
}
