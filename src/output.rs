//! Standard output and standard error, without `println!`'s panic on a closed pipe or a full disk.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};

use anyhow::{Context, Result};
use clap::builder::styling::{AnsiColor, Style};
use weakspot_report::{Palette, printable};

/// Writes results to standard output. A reader that has left, as `head` does, is no error.
pub fn print(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match fill(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Whether standard output takes colours.
pub fn palette() -> Palette {
    match anstream::AutoStream::choice(&io::stdout()) {
        anstream::ColorChoice::Never => Palette::Plain,
        _ => Palette::Coloured,
    }
}

pub fn error(message: impl Display) {
    diagnose(AnsiColor::Red.on_default(), "error", message);
}

pub fn warning(message: impl Display) {
    diagnose(AnsiColor::Yellow.on_default(), "warning", message);
}

/// A line of progress or advice on standard error.
pub fn note(message: impl Display) {
    // There is nowhere left to report a failure of standard error.
    let _ = writeln!(anstream::stderr(), "{message}");
}

fn diagnose(style: Style, level: &str, message: impl Display) {
    let style = style.bold();
    // A message may quote a scanned file. Indented, no line of it can pass for another message.
    let lines: Vec<_> = message.to_string().lines().map(|line| printable(line).into_owned()).collect();
    note(format_args!("{style}{level}{style:#}: {}", lines.join("\n  ")));
}
