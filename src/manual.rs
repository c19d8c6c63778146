//! Shell completions and the manual page, both made from the argument definitions.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use crate::{Cli, output};

pub fn completions(shell: Shell) -> Result<()> {
    // The generator panics when a write fails, so it is given memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "weakspot", &mut script);
    output::print(|out| out.write_all(&script))
}

/// One page for all the commands, so that installing it is one redirection.
pub fn page() -> Result<()> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let man = Man::new(command.clone());
    output::print(|out| {
        man.render_title(out)?;
        man.render_name_section(out)?;
        man.render_synopsis_section(out)?;
        command.get_subcommands().try_for_each(|subcommand| describe(subcommand, out))?;
        out.write_all(CLOSING.as_bytes())
    })
}

const CLOSING: &str = "\
.SH EXIT STATUS
0 when nothing is found. 1 when a scan has findings. 2 when the run failed, or code that should have been
scanned was not; the report on the rest is still written.
.SH FILES
.B weakspot.toml
in the first scanned folder or above it, and
.B compile_commands.json
there or in its build folder.
";

fn describe(command: &Command, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, ".SH \"{}\"", command.get_bin_name().unwrap_or_default().to_uppercase())?;
    let (man, mut sections) = (Man::new(command.clone()), Vec::new());
    man.render_synopsis_section(&mut sections)?;
    man.render_description_section(&mut sections)?;
    man.render_options_section(&mut sections)?;
    out.write_all(String::from_utf8_lossy(&sections).replace("\n.SH ", "\n.SS ").as_bytes())?;
    command.get_subcommands().try_for_each(|subcommand| describe(subcommand, out))
}
