//! Searches a file for containers, and descends into them.

use std::io;

use crate::budget::{Budget, Refusal};
use crate::formats::{self, Format};
use crate::{Entry, Unopened, entropy, hex};

/// A stretch between containers that has less than this, padding aside, is a header or a signature.
const LEAST_GAP: usize = 8 << 10;

/// Why a container, or one member of it, wasn't read to its end.
#[derive(Debug)]
pub(crate) enum Fault {
    /// Its magic number stood there by chance.
    Absent,
    Damaged(String),
    Encrypted,
    Unsupported(String),
    Refused(Refusal),
}

impl Fault {
    pub fn damaged(cause: impl ToString) -> Self {
        Fault::Damaged(cause.to_string())
    }

    pub fn truncated() -> Self {
        Fault::damaged("it ends early")
    }
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Fault::Refused(refusal)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Fault::truncated() } else { Fault::damaged(error) }
    }
}

pub(crate) struct Walker<'v> {
    budget: Budget,
    visit: &'v mut dyn FnMut(Entry),
}

impl<'v> Walker<'v> {
    pub fn new(budget: Budget, visit: &'v mut dyn FnMut(Entry)) -> Self {
        Walker { budget, visit }
    }

    /// Visits what `bytes` hold. `depth` containers are open around them.
    pub fn file(&mut self, path: &str, bytes: &[u8], depth: usize) -> Result<(), Refusal> {
        if hex::is_hex(bytes) {
            return self.hex_file(path, bytes);
        }
        if is_static_library(bytes) {
            (self.visit)(Entry::File { path, bytes });
            return Ok(());
        }
        let is_program = formats::is_program(bytes);
        let first = if is_program { formats::program_length(bytes).min(bytes.len()) } else { 0 };
        let (mut explained_to, mut gaps, mut starts_with_container) = (first, Vec::new(), false);
        let mut search_from = first;
        while let Some((format, start, magic_at)) = formats::find(bytes, explained_to, search_from) {
            search_from = magic_at + 1;
            if let Some(length) = self.container(format, path, bytes, start, depth + 1)? {
                starts_with_container |= start == 0;
                gaps.push(explained_to..start);
                explained_to = start.saturating_add(length).clamp(start + 1, bytes.len());
                search_from = search_from.max(explained_to);
            }
        }
        gaps.push(explained_to..bytes.len());

        // A raw image with a few compressed web pages in it is still code.
        let unexplained: usize = gaps.iter().map(ExactSizeIterator::len).sum();
        if is_program {
            (self.visit)(Entry::File { path, bytes });
        } else if !starts_with_container && unexplained * 2 >= bytes.len() {
            self.leaf(path, bytes);
        } else {
            for gap in gaps.into_iter().filter(|gap| is_substantial(&bytes[gap.clone()])) {
                self.leaf(&join(path, &format!("data@{:#x}", gap.start)), &bytes[gap]);
            }
        }
        Ok(())
    }

    fn leaf(&mut self, path: &str, bytes: &[u8]) {
        if entropy::looks_encrypted(bytes) {
            (self.visit)(Entry::Unopened { path, why: &Unopened::Encrypted });
        } else {
            (self.visit)(Entry::File { path, bytes });
        }
    }

    fn hex_file(&mut self, path: &str, text: &[u8]) -> Result<(), Refusal> {
        let runs = match hex::runs(text, &mut self.budget) {
            Ok(runs) => runs,
            Err(fault) => return self.report(path, "Intel HEX", fault),
        };
        for run in &runs {
            let step = if runs.len() == 1 { String::new() } else { format!("flash@{:#x}", run.base) };
            (self.visit)(Entry::Flat { path: &join(path, &step), base: run.base, bytes: &run.bytes });
        }
        Ok(())
    }

    /// Opens the container at `start`, and returns its length unless there is none after all.
    fn container(
        &mut self,
        format: &'static Format,
        path: &str,
        bytes: &[u8],
        start: usize,
        depth: usize,
    ) -> Result<Option<usize>, Refusal> {
        self.budget.count_entry()?;
        let starts_file = start == 0;
        let step =
            if starts_file { String::new() } else { format!("{}@{start:#x}", format.name.to_lowercase()) };
        let path = &join(path, &step);
        let mut container =
            Container { walker: self, format: format.name, path, depth, starts_file, length: 0 };
        let result = (format.open)(&mut container, &bytes[start..]);
        let length = container.length;
        match result {
            Ok(()) => {}
            Err(Fault::Absent) => return Ok(None),
            Err(fault) => self.report(path, format.name, fault)?,
        }
        Ok(Some(length))
    }

    fn report(&mut self, path: &str, format: &'static str, fault: Fault) -> Result<(), Refusal> {
        let why = match fault {
            Fault::Absent => return Ok(()),
            Fault::Refused(refusal) => return Err(refusal),
            Fault::Damaged(cause) => Unopened::Damaged { format, cause },
            Fault::Encrypted => Unopened::Encrypted,
            Fault::Unsupported(what) => Unopened::Unsupported(what),
        };
        (self.visit)(Entry::Unopened { path, why: &why });
        Ok(())
    }
}

/// An open container, to which its format hands the members.
pub(crate) struct Container<'a, 'v> {
    walker: &'a mut Walker<'v>,
    format: &'static str,
    path: &'a str,
    depth: usize,
    /// Nothing comes before it, so its magic number is no accident.
    pub starts_file: bool,
    /// How far it is known to reach. The search goes on from there, after a fault too.
    pub length: usize,
}

impl Container<'_, '_> {
    pub fn budget(&mut self) -> &mut Budget {
        &mut self.walker.budget
    }

    /// Descends into a member that is stored as it is. An empty `name` adds no step to the path.
    pub fn stored(&mut self, name: &[u8], bytes: &[u8]) -> Result<(), Refusal> {
        self.walker.budget.check_depth(self.depth)?;
        self.walker.budget.count_entry()?;
        if bytes.is_empty() {
            return Ok(());
        }
        self.walker.file(&self.member_path(name), bytes, self.depth)
    }

    /// Descends into a member that was unpacked into memory.
    pub fn unpacked(&mut self, name: &[u8], mut bytes: Vec<u8>) -> Result<(), Refusal> {
        bytes.shrink_to_fit();
        self.walker.budget.held += bytes.len();
        let result = self.stored(name, &bytes);
        self.walker.budget.held -= bytes.len();
        result
    }

    /// Descends into a member, or reports why it couldn't be unpacked.
    pub fn member(&mut self, name: &[u8], contents: Result<Vec<u8>, Fault>) -> Result<(), Refusal> {
        match contents {
            Ok(bytes) => self.unpacked(name, bytes),
            Err(fault) => {
                self.walker.budget.count_entry()?;
                self.walker.report(&self.member_path(name), self.format, fault)
            }
        }
    }

    fn member_path(&self, name: &[u8]) -> String {
        join(self.path, &String::from_utf8_lossy(name))
    }
}

/// Appends the steps of `name` that lead downwards.
fn join(path: &str, name: &str) -> String {
    let steps = [path].into_iter().chain(name.split(['/', '\\']));
    steps.filter(|step| !matches!(*step, "" | "." | "..")).collect::<Vec<_>>().join("/")
}

/// Its members have names that a search would lose. A `.deb` or `.ipk` has the same magic number, and is searched.
fn is_static_library(bytes: &[u8]) -> bool {
    bytes.strip_prefix(b"!<arch>\n").is_some_and(|members| !members.starts_with(b"debian-binary"))
}

fn is_substantial(gap: &[u8]) -> bool {
    gap.iter().filter(|&&byte| byte != 0 && byte != 0xff).nth(LEAST_GAP).is_some()
}
