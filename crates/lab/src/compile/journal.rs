//! The finished builds of a run, on disk, so that a stopped run resumes and no run holds all its rows.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;

use super::Outcome;

const HEADER: &str = "weakspot dataset compile\n";

/// After the header, each line is a build's key and its outcome as JSON.
pub struct Journal {
    path: PathBuf,
    file: BufReader<File>,
    offsets: FxHashMap<u128, u64>,
}

impl Journal {
    pub fn open(output: &Path) -> Result<Journal> {
        let path = output.with_added_extension("progress");
        Journal::read(&path).with_context(|| format!("cannot keep progress in {}", path.display()))
    }

    fn read(path: &Path) -> Result<Journal> {
        let mut file = BufReader::new(File::options().read(true).append(true).create(true).open(path)?);
        ensure!(file.get_ref().try_lock().is_ok(), "another run is using it");
        let mut line = Vec::new();
        if file.read_until(b'\n', &mut line)? == 0 {
            file.get_mut().write_all(HEADER.as_bytes())?;
        } else {
            ensure!(line == HEADER.as_bytes(), "it is some other file");
        }
        let (mut offsets, mut end) = (FxHashMap::default(), HEADER.len() as u64);
        loop {
            line.clear();
            file.read_until(b'\n', &mut line)?;
            let Some(Ok((key, _))) = line.strip_suffix(b"\n").map(serde_json::from_slice::<(u128, Outcome)>)
            else {
                break;
            };
            offsets.insert(key, end);
            end += line.len() as u64;
        }
        // A run that was killed may have left half a line.
        file.get_ref().set_len(end)?;
        Ok(Journal { path: path.to_owned(), file, offsets })
    }

    pub fn has(&self, key: u128) -> bool {
        self.offsets.contains_key(&key)
    }

    pub fn add(&mut self, key: u128, outcome: &Outcome) -> Result<()> {
        let line = serde_json::to_string(&(key, outcome))? + "\n";
        self.offsets.insert(key, self.file.seek(SeekFrom::End(0))?);
        self.file
            .get_mut()
            .write_all(line.as_bytes())
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// The outcome of a build that the journal [has](Journal::has).
    pub fn get(&mut self, key: u128) -> Result<Outcome> {
        let mut line = String::new();
        self.file.seek(SeekFrom::Start(self.offsets[&key]))?;
        self.file.read_line(&mut line)?;
        Ok(serde_json::from_str::<(u128, Outcome)>(&line)?.1)
    }

    pub fn remove(self) -> Result<()> {
        drop(self.file);
        std::fs::remove_file(&self.path).with_context(|| format!("cannot remove {}", self.path.display()))
    }
}
