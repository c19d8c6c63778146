//! The finished trials of an experiment, kept so that an interrupted one resumes.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::{Outcome, Runner, Trial};
use crate::dataset::Data;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Contents {
    weakspot_journal: u32,
    outcomes: BTreeMap<String, Outcome>,
}

pub struct Journal<'a> {
    path: PathBuf,
    contents: Contents,
    runner: Runner<'a>,
    /// What, beside a trial's own settings, decides its outcome.
    circumstances: String,
}

impl<'a> Journal<'a> {
    /// Reads the journal if there is one. What it holds is used only while `data` is as it was.
    pub fn open(path: &Path, data: &[&Data], runner: Runner<'a>) -> Result<Self> {
        let contents = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Contents { weakspot_journal: VERSION, outcomes: BTreeMap::new() }
            }
            bytes => {
                serde_json::from_slice(&bytes.with_context(|| format!("cannot read {}", path.display()))?)
                    .with_context(|| {
                        format!("{} is not a journal; remove it, or name another", path.display())
                    })?
            }
        };
        ensure!(contents.weakspot_journal <= VERSION, "{} was written by a later release", path.display());
        data.iter().try_for_each(|data| data.require_files())?;
        let mut files = Vec::new();
        for path in data.iter().flat_map(|data| &data.paths) {
            let about = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
            files.push((about.len(), about.modified().ok()));
        }
        let circumstances =
            serde_json::to_string(&(env!("CARGO_PKG_VERSION"), rayon::current_num_threads(), data, files))?;
        Ok(Self { path: path.into(), contents, runner, circumstances })
    }

    /// The trial's outcome, run now unless it is on record. `name` tells it from those with the same recipe.
    pub(super) fn outcome(&mut self, name: &str, trial: &Trial) -> Result<Outcome> {
        let key = serde_json::to_vec(&(&self.circumstances, name, &trial.recipe))?;
        let key = format!("{:032x}", xxh3_128(&key));
        if let Some(outcome) =
            self.contents.outcomes.get(&key).filter(|known| known.tests.len() == trial.tests.len())
        {
            return Ok(outcome.clone());
        }
        let outcome = (self.runner)(trial)?;
        self.contents.outcomes.insert(key, outcome.clone());
        weakspot_files::write(&self.path, serde_json::to_vec(&self.contents)?)?;
        Ok(outcome)
    }

    /// Trains a trial's model again, into a file; the same recipe gives the same model.
    pub(super) fn save(&self, trial: Trial, output: &Path) -> Result<()> {
        (self.runner)(&Trial { tests: Vec::new(), output: Some(output.into()), ..trial }).map(drop)
    }
}
