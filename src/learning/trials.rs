//! Running an experiment's trials, each in a fresh copy of this program, with a journal to resume from.

use std::{
    env, fs, io,
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use weakspot_lab::{
    dataset::Data,
    experiment::{Journal, Outcome, Trial},
};

use crate::output;

#[derive(Args)]
pub struct JournalOption {
    /// Keep finished trials here, to resume from [default: .weakspot-COMMAND.json, removed at the end]
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
}

impl JournalOption {
    pub fn run<T>(
        &self,
        command: &str,
        data: &[&Data],
        work: impl FnOnce(&mut Journal) -> Result<T>,
    ) -> Result<T> {
        let path = self.journal.clone().unwrap_or_else(|| format!(".weakspot-{command}.json").into());
        super::check_outputs([&path], data.iter().flat_map(|data| &data.paths))?;
        let result = work(&mut Journal::open(&path, data, &spawn)?)?;
        if self.journal.is_none() {
            // The result matters more than a leftover file.
            let _ = fs::remove_file(path);
        }
        Ok(result)
    }
}

fn spawn(trial: &Trial) -> Result<Outcome> {
    let mut child = Command::new(env::current_exe()?)
        .args(["trial", "--threads", &rayon::current_num_threads().to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot start a trial")?;
    serde_json::to_writer(child.stdin.take().context("a trial has no input")?, trial)?;
    let done = child.wait_with_output()?;
    ensure!(
        done.status.success(),
        "a trial of {} was stopped ({}); did memory run out?",
        trial.recipe.kind,
        done.status
    );
    serde_json::from_slice::<Result<Outcome, String>>(&done.stdout)?.map_err(|cause| anyhow!(cause))
}

/// The other end of [`spawn`].
pub fn serve() -> Result<()> {
    let trial: Trial = serde_json::from_reader(io::stdin().lock())?;
    let outcome = trial.run().map_err(|error| format!("{error:#}"));
    output::print(|out| Ok(serde_json::to_writer(out, &outcome)?))
}
