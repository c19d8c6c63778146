//! Lifts binaries, several at a time, and each distinct one once.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use weakspot_binary::{Cpu, Program};
use weakspot_report::{FileName, SkipReason};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::{Body, Code, CodeFile, Loader, guarded};
use crate::project::spell;

/// How much machine code waits before it is analysed. It bounds what the threads hold at once.
const QUEUE_BYTES: usize = 8 << 20;

/// Stretches of memory, each with its address.
pub type Runs = Vec<(u64, Vec<u8>)>;

pub enum Binary {
    Elf(Vec<u8>),
    Raw { bytes: Vec<u8>, cpu: &'static Cpu, base: Option<u64> },
    Memory { runs: Runs, cpu: &'static Cpu },
}

impl Binary {
    fn runs(&self) -> Vec<(u64, &[u8])> {
        match self {
            Binary::Elf(bytes) | Binary::Raw { bytes, .. } => vec![(0, bytes)],
            Binary::Memory { runs, .. } => {
                runs.iter().map(|(base, bytes)| (*base, bytes.as_slice())).collect()
            }
        }
    }

    fn size(&self) -> usize {
        self.runs().iter().map(|(_, bytes)| bytes.len()).sum()
    }

    fn digest(&self) -> Vec<u128> {
        self.runs().iter().map(|(base, bytes)| xxh3_128_with_seed(bytes, *base)).collect()
    }

    fn lift(self, file: Arc<FileName>) -> Result<Code, String> {
        let is_raw = !matches!(self, Binary::Elf(_));
        let program = match self {
            Binary::Elf(bytes) => Program::from_elf(&bytes),
            Binary::Raw { bytes, cpu, base } => Program::from_raw(&bytes, cpu, base),
            Binary::Memory { runs, cpu } => Program::from_memory(runs, cpu, None),
        };
        let program = program.map_err(|error| error.to_string())?;
        if is_raw && program.functions().is_empty() {
            return Err(format!("no {} code was found in it; check --target and --base", program.cpu().name));
        }
        let units = vec![program.lift(spell(&file.in_project))];
        Ok(Code { files: vec![CodeFile { file, body: Body::Machine(Box::new(program)) }], units })
    }
}

#[derive(Default)]
pub struct Queue {
    waiting: Vec<(Arc<FileName>, Binary)>,
    bytes: usize,
    seen: FxHashMap<Vec<u128>, Arc<FileName>>,
}

impl<T: Send> Loader<'_, T> {
    pub(super) fn enqueue(&mut self, file: &Arc<FileName>, binary: Binary) {
        match self.binaries.seen.entry(binary.digest()) {
            Entry::Occupied(first) => {
                return self.omissions.skip(
                    file,
                    SkipReason::Duplicate,
                    format!("identical to {}", first.get().shown),
                );
            }
            Entry::Vacant(entry) => entry.insert(file.clone()),
        };
        self.settings.progress.expect(binary.size() as u64);
        if self.binaries.bytes + binary.size() > QUEUE_BYTES {
            self.drain_binaries();
        }
        self.binaries.bytes += binary.size();
        self.binaries.waiting.push((file.clone(), binary));
    }

    pub(super) fn drain_binaries(&mut self) {
        self.binaries.bytes = 0;
        let (progress, consume) = (&self.settings.progress, self.consume);
        let outcomes: Vec<_> = (std::mem::take(&mut self.binaries.waiting).into_par_iter().with_max_len(1))
            .map(|(file, binary)| {
                progress.describe(&file.shown);
                let size = binary.size() as u64;
                let outcome = guarded(|| binary.lift(file.clone()).map(consume));
                progress.advance(size);
                (file, outcome.flatten())
            })
            .collect();
        for (file, outcome) in outcomes {
            match outcome {
                Ok(result) => self.results.push(result),
                Err(message) => self.omissions.fail(&file, message),
            }
        }
    }
}
