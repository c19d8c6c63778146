//! The commands about known flaws: `known build` and `similar`.

mod build;
mod commits;
mod datasets;
mod newer;
mod patches;
pub mod similar;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a database of fixes, for `scan --known`
    Build(build::Args),
}

pub fn run(Command::Build(args): Command) -> Result<()> {
    build::run(args)
}
