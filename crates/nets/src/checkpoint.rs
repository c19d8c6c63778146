//! A run's state after an epoch, in a file.

use std::path::Path;
use std::{fs, io};

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::matrix::Matrix;
use crate::training::Progress;
use crate::{Error, Network, Schedule, Training};

/// The file is this line, a checksum of the rest, and the run's identity, weights and progress.
const HEADER: &[u8] = b"weakspot checkpoint 1\n";

pub struct Checkpoint<'a> {
    path: &'a Path,
    /// A digest of the rows, settings and seed.
    run: u64,
}

impl<'a> Checkpoint<'a> {
    pub fn new(path: &'a Path, training: &Training) -> Self {
        // When to stop changes no epoch, so a finished run can be carried further.
        let schedule = Schedule { epochs: 0, patience: 0, ..training.schedule };
        let mut digest = Xxh3::new();
        digest.update(&encode(&(training.architecture, schedule, training.seed)));
        for examples in std::iter::once(training.train).chain(training.valid) {
            digest.update(&encode(&(examples.labels, examples.weights)));
            for row in (0..examples.rows.count()).map(|index| examples.rows.row(index)) {
                digest.update(&encode(&(row.ids, row.values)));
            }
        }
        Checkpoint { path, run: digest.digest() }
    }

    pub fn save(&self, network: &Network, progress: &Progress) -> Result<(), Error> {
        let body = encode(&(self.run, &network.weights, progress));
        Ok(weakspot_files::write(self.path, [HEADER, &xxh3_64(&body).to_le_bytes(), &body].concat())?)
    }

    /// Gives `network` the saved weights, unless there is no file yet. Any other file is refused, and so kept.
    pub fn load(&self, network: &mut Network) -> Result<Option<Progress>, Error> {
        let refuse = |cause: &str| Error::Checkpoint { path: self.path.to_owned(), cause: cause.to_owned() };
        let damaged = || refuse("it is damaged");
        let bytes = match fs::read(self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            result => result.map_err(|error| refuse(&error.to_string()))?,
        };
        let rest = bytes.strip_prefix(HEADER).ok_or_else(|| refuse("it is not a weakspot checkpoint"))?;
        let intact = |(sum, body): &(&[u8; 8], &[u8])| xxh3_64(body).to_le_bytes() == **sum;
        let (_, body) = rest.split_first_chunk().filter(intact).ok_or_else(damaged)?;
        let (run, weights, progress): (u64, Vec<Matrix>, Progress) =
            postcard::from_bytes(body).map_err(|_| damaged())?;
        if run != self.run {
            return Err(refuse("it comes from other rows, settings or seed; delete it to start afresh"));
        }
        if ![&weights, &progress.best, &progress.adam.means, &progress.adam.squares]
            .iter()
            .all(|it| network.fits(it))
        {
            return Err(damaged());
        }
        network.weights = weights;
        Ok(Some(progress))
    }
}

fn encode(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("numbers always serialise")
}
