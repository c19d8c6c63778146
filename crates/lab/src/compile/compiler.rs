//! Runs a compiler. What it makes is only ever read.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::deadline::output_within;
use super::{Reason, Skip};

/// A shared library needs no `main` and no other library, and still names the functions that it calls.
/// Without inlining, each labelled function stays a function.
const FLAGS: [&str; 7] =
    ["-w", "-pipe", "-fPIC", "-fvisibility=hidden", "-fno-inline", "-shared", "-nostdlib"];
/// GCC makes one of two equal functions a jump to the other, which would hide that a flaw was optimised away.
/// Other compilers don't, and refuse the flag.
const NO_FOLDING: &str = "-fno-ipa-icf";
const LEVELS: [&str; 8] = ["0", "1", "2", "3", "s", "z", "g", "fast"];
const WINDOWS_HEADERS: [&str; 8] =
    ["windows.h", "winsock", "process.h", "direct.h", "conio.h", "tchar.h", "winldap.h", "wincrypt.h"];

pub struct Compiler {
    /// As the user wrote it.
    pub command: String,
    /// Such as `-O2`.
    pub level: String,
    pub timeout: Duration,
    words: Vec<String>,
}

impl Compiler {
    /// Fails unless the compiler makes code that can be read.
    pub fn new(command: &str, level: &str, timeout: Duration) -> Result<Compiler> {
        let level = level.trim_start_matches(['-', 'O']);
        ensure!(
            LEVELS.contains(&level),
            "`{level}` is not an optimisation level; they are {}",
            LEVELS.join(", ")
        );
        let words = shlex::split(command).filter(|words| !words.is_empty());
        let words = words.with_context(|| format!("`{command}` is not a compiler's command line"))?;
        let mut compiler =
            Compiler { command: command.to_owned(), level: format!("-O{level}"), timeout, words };
        let trial = tempfile::Builder::new().suffix(".c").tempfile()?;
        std::fs::write(&trial, "int next(int x) { return x + 1; }\n")?;
        let trial = [trial.path().to_owned()];
        if let Err(skip) = compiler.build(&trial, &[])? {
            bail!(
                "`{command}` is of no use: {}",
                if skip.reason == Reason::TooSlow { "it never ends" } else { &skip.example }
            );
        }
        compiler.words.push(NO_FOLDING.to_owned());
        if compiler.build(&trial, &[])?.is_err() {
            compiler.words.pop();
        }
        Ok(compiler)
    }

    /// The outer error stops the run, and the inner one skips the program. The paths are absolute.
    pub fn build(
        &self,
        files: &[PathBuf],
        includes: &[PathBuf],
    ) -> Result<Result<weakspot_binary::Program, Skip>> {
        let folder = tempfile::tempdir()?;
        let library = folder.path().join("program.so");
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).args(FLAGS).arg(&self.level).args(files).arg("-o").arg(&library);
        includes.iter().for_each(|include| _ = command.arg("-iquote").arg(include));
        let output = output_within(command.env("LC_ALL", "C"), self.timeout);
        let Some(output) = output.with_context(|| format!("cannot run the compiler `{}`", self.words[0]))?
        else {
            return Ok(Err(Skip::new(Reason::TooSlow, files[0].to_string_lossy())));
        };
        if output.status.success() {
            let unreadable =
                |error| Skip::new(Reason::Unreadable, format!("{}: {error}", files[0].display()));
            return Ok(weakspot_binary::Program::from_elf(&std::fs::read(library)?).map_err(unreadable));
        }
        let messages = String::from_utf8_lossy(&output.stderr);
        let first = messages
            .lines()
            .find(|line| line.contains("error"))
            .or(messages.lines().next())
            .unwrap_or_default();
        // These say nothing of the program, so they must not be remembered as its outcome.
        ensure!(output.status.code().is_some(), "the compiler was stopped: {}", output.status);
        ensure!(!messages.contains("No space left"), "the compiler failed: {first}");
        let for_windows = WINDOWS_HEADERS.iter().any(|header| first.to_ascii_lowercase().contains(header));
        Ok(Err(Skip::new(if for_windows { Reason::Windows } else { Reason::DoesNotCompile }, first)))
    }
}
