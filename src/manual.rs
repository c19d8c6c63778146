//! Shell completions and the manual page, both made from the argument definitions.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Cli, output};

pub fn completions(shell: Shell) -> Result<()> {
    // The generator panics when a write fails, so it is given memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "weakspot", &mut script);
    output::print(|out| out.write_all(&script))
}

pub fn page() -> Result<()> {
    output::print(|out| clap_mangen::Man::new(Cli::command()).render(out))
}
