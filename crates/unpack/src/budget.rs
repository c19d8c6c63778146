//! Limits on nesting and expansion, and the account of what one image has used.

use std::io::{self, Read};

const MIB: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Containers inside each other. A `.tar.gz` is two.
    pub depth: usize,
    /// Files, folders and containers in one image.
    pub entries: usize,
    /// Unpacked bytes in memory at one time: a file, and the containers around it.
    pub held_bytes: usize,
    /// Unpacked bytes in all, beyond `ratio` times the size of the image.
    pub total_bytes: u64,
    pub ratio: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { depth: 12, entries: 250_000, held_bytes: 512 * MIB, total_bytes: 1 << 30, ratio: 16 }
    }
}

/// The image is past one of the [`Limits`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("its containers nest past the limit of {0} levels")]
    Depth(usize),
    #[error("it holds more than the limit of {0} files")]
    Entries(usize),
    #[error("something in it expands past the limit of {} MiB", .0 / MIB)]
    Held(usize),
    #[error("it expands past the limit of {} MiB in all", .0 / MIB as u64)]
    Total(u64),
    #[error("it expands past the memory that is available")]
    OutOfMemory,
}

pub(crate) struct Budget {
    limits: Limits,
    total_limit: u64,
    total: u64,
    entries: usize,
    /// The bytes of the unpacked containers that are open now.
    pub held: usize,
}

impl Budget {
    pub fn new(limits: Limits, image_bytes: usize) -> Self {
        let total_limit = limits.total_bytes.saturating_add(limits.ratio.saturating_mul(image_bytes as u64));
        Budget { limits, total_limit, total: 0, entries: 0, held: 0 }
    }

    pub fn check_depth(&self, depth: usize) -> Result<(), Refusal> {
        if depth > self.limits.depth { Err(Refusal::Depth(self.limits.depth)) } else { Ok(()) }
    }

    pub fn count_entry(&mut self) -> Result<(), Refusal> {
        self.entries += 1;
        if self.entries > self.limits.entries { Err(Refusal::Entries(self.limits.entries)) } else { Ok(()) }
    }

    /// Accounts for bytes that were produced or searched.
    pub fn spend(&mut self, bytes: usize) -> Result<(), Refusal> {
        self.total += bytes as u64;
        if self.total > self.total_limit { Err(Refusal::Total(self.total_limit)) } else { Ok(()) }
    }

    /// Accounts for `more` bytes at the end of `buffer`, and makes room for them.
    pub fn grow(&mut self, buffer: &mut Vec<u8>, more: usize) -> Result<(), Refusal> {
        let room = self.limits.held_bytes.saturating_sub(self.held);
        let needed = buffer.len().saturating_add(more);
        if needed > room {
            return Err(Refusal::Held(self.limits.held_bytes));
        }
        self.spend(more)?;
        if needed > buffer.capacity() {
            let capacity = needed.max(buffer.capacity().saturating_mul(2)).min(room);
            buffer.try_reserve_exact(capacity - buffer.len()).map_err(|_| Refusal::OutOfMemory)?;
        }
        Ok(())
    }

    /// Appends all that `reader` gives. After an error in reading, `buffer` has what came before it.
    pub fn read(&mut self, mut reader: impl Read, buffer: &mut Vec<u8>) -> Result<io::Result<()>, Refusal> {
        let mut chunk = [0; 16 << 10];
        loop {
            match reader.read(&mut chunk) {
                Ok(0) => return Ok(Ok(())),
                Ok(count) => {
                    self.grow(buffer, count)?;
                    buffer.extend_from_slice(&chunk[..count]);
                }
                Err(error) => return Ok(Err(error)),
            }
        }
    }
}
