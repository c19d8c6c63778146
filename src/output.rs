//! Where results and messages go, without `println!`'s panic on a closed pipe or a full disk.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::styling::{AnsiColor, Style};
use weakspot_engine::folder_of;
use weakspot_report::{Palette, printable};
use weakspot_source::FileKind;

/// Writes results to standard output. A reader that has left, as `head` does, is no error.
pub fn print(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match fill(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Refuses, before any long work, an output that can't be written or that would replace an input, code or another output.
pub fn check_outputs<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let inputs: Vec<_> = inputs.into_iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut earlier = Vec::new();
    for path in outputs {
        let (name, real) = (path.display(), real_path(path));
        ensure!(!inputs.contains(&real), "{name} is an input, and would be overwritten");
        let is_code = path.is_file() && FileKind::of(&path.to_string_lossy()).is_some();
        ensure!(!is_code, "{name} is source code, and would be overwritten");
        ensure!(!earlier.contains(&real), "{name} is named for two outputs");
        earlier.push(real);
        ensure!(!path.is_dir(), "cannot write {name}: it is a folder");
        ensure!(folder_of(path).is_dir(), "cannot write {name}: its folder doesn't exist");
        // Opening a pipe and closing it again would end its reader.
        if path.is_file() || !path.exists() {
            weakspot_files::Output::create(path)?;
        }
    }
    Ok(())
}

/// The same however the file is spelt, even if it doesn't exist yet.
fn real_path(path: &Path) -> PathBuf {
    let in_folder = || Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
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
