//! Sorts out the files that aren't source: binaries, firmware images and archives, and all the rest.

use std::sync::Arc;

use rayon::prelude::*;
use weakspot_binary::{Cpu, Kind, identify};
use weakspot_report::{FileName, SkipReason};
use weakspot_unpack::{Entry, HEAD_BYTES, Limits, Unopened, is_container, unpack};

use super::machine::{Binary, Runs};
use super::source::BATCH_BYTES;
use super::{Input, Loader, guarded, is_source};
use crate::project::inside;

/// An image is held in memory while it is opened.
const MAX_IMAGE_BYTES: u64 = 2 << 30;

/// Source trees keep small archives, some damaged on purpose, to test with.
const TEST_DATA_BYTES: u64 = 64 << 10;

const RAW_EXTENSIONS: [&str; 6] = [".bin", ".img", ".rom", ".raw", ".fw", ".dump"];

/// What one file on disk has given so far.
struct Opened<'a> {
    input: &'a Input,
    may_be_test_data: bool,
    is_container: bool,
    holds_code: bool,
    sources: Vec<Input>,
    source_bytes: u64,
    hex_files: Vec<(Arc<FileName>, Runs)>,
}

impl<T: Send> Loader<'_, T> {
    pub(super) fn other_files(&mut self, inputs: &[Input], beside_source: bool) {
        let heads: Vec<_> = inputs
            .par_iter()
            .map(|input| Ok(is_worth_opening(input, &input.head(HEAD_BYTES as u64)?)))
            .collect();
        for (input, worth_opening) in inputs.iter().zip(heads) {
            match worth_opening.and_then(|worth: bool| worth.then(|| input.read(MAX_IMAGE_BYTES)).transpose())
            {
                Ok(Some(bytes)) => self.open(input, &bytes, beside_source),
                Ok(None) => self.omissions.skip(&input.file, SkipReason::NotCode, ""),
                Err(error) => self.omissions.unreadable(&input.file, error),
            }
        }
    }

    fn open(&mut self, input: &Input, bytes: &[u8], beside_source: bool) {
        let mut opened = Opened {
            input,
            may_be_test_data: beside_source && !input.named && input.size < TEST_DATA_BYTES,
            is_container: is_container(head(bytes)),
            holds_code: false,
            sources: Vec::new(),
            source_bytes: 0,
            hex_files: Vec::new(),
        };
        let failures_before = self.omissions.failures.len();
        match guarded(|| unpack(bytes, &Limits::default(), &mut |entry| self.entry(&mut opened, entry))) {
            Ok(Ok(())) => {}
            Ok(Err(refusal)) => self.omissions.fail(&input.file, format!("refused: {refusal}")),
            Err(panic) => self.omissions.fail(&input.file, panic),
        }
        self.drain_sources(&mut opened);
        for (file, runs) in std::mem::take(&mut opened.hex_files) {
            opened.holds_code |= self.hex_file(&file, runs);
        }
        let is_explained = self.omissions.failures.len() > failures_before;
        if input.named && opened.is_container && !opened.holds_code && !is_explained {
            self.omissions.fail(&input.file, "nothing in this image could be scanned");
        }
    }

    fn entry(&mut self, opened: &mut Opened, entry: Entry) {
        let (Entry::File { path, .. } | Entry::Flat { path, .. } | Entry::Unopened { path, .. }) = entry;
        let file = inside(&opened.input.file, path);
        opened.is_container |= !path.is_empty() || !matches!(entry, Entry::File { .. });
        let absolute = || self.settings.project.root.join(&file.in_project);
        if !path.is_empty() && self.settings.excluded.as_ref().is_some_and(|it| it.name(&absolute(), false)) {
            return self.omissions.skip(&file, SkipReason::Excluded, "");
        }
        match entry {
            Entry::File { bytes, .. } => self.member(opened, path, file, bytes),
            Entry::Flat { base, bytes, .. } => {
                let whole = inside(
                    &opened.input.file,
                    path.rsplit_once("flash@").map_or(path, |it| it.0.trim_end_matches('/')),
                );
                match opened.hex_files.last_mut().filter(|(last, _)| *last == whole) {
                    Some((_, runs)) => runs.push((base, bytes.to_vec())),
                    None => opened.hex_files.push((whole, vec![(base, bytes.to_vec())])),
                }
            }
            Entry::Unopened { why, .. } => match why {
                Unopened::Unsupported(_) => {
                    self.omissions.skip(&file, SkipReason::Unsupported, why.to_string())
                }
                Unopened::Encrypted => self.omissions.skip(&file, SkipReason::Encrypted, why.to_string()),
                _ if opened.may_be_test_data => {
                    self.omissions.skip(&file, SkipReason::Damaged, why.to_string())
                }
                Unopened::Damaged { .. } => self.omissions.fail(&file, why.to_string()),
            },
        }
    }

    fn member(&mut self, opened: &mut Opened, path: &str, file: Arc<FileName>, bytes: &[u8]) {
        let raw = &self.settings.raw_image;
        let kind = identify(bytes);
        let binary = match (&kind, raw.cpu) {
            (Some(Kind::Elf), _) => Binary::Elf(bytes.to_vec()),
            (Some(Kind::Archive), _) => {
                opened.holds_code = true;
                return self.static_library(&file, bytes);
            }
            (Some(Kind::CortexM), _) => {
                Binary::Raw { bytes: bytes.to_vec(), cpu: cortex_m(), base: raw.base }
            }
            (Some(Kind::Unsupported(what)), _) => {
                return self.omissions.skip(
                    &file,
                    SkipReason::Unsupported,
                    format!("{what} is not supported"),
                );
            }
            (None, _) if is_source(path) || is_source(file.shown.trim_end_matches(".gz")) => {
                opened.holds_code = true;
                opened.source_bytes += bytes.len() as u64;
                opened.sources.push(Input::in_memory(file, bytes));
                if opened.source_bytes > 4 * BATCH_BYTES {
                    self.drain_sources(opened);
                }
                return;
            }
            (None, _) if !may_be_raw_code(opened, path, &file, bytes) => {
                return self.omissions.skip(&file, SkipReason::NotCode, "");
            }
            (None, Some(cpu)) if opened.input.named => {
                Binary::Raw { bytes: bytes.to_vec(), cpu, base: raw.base }
            }
            (None, _) => {
                let why = "its format is unknown; if it is raw machine code, name it with a supported --target CPU and --base ADDRESS";
                return self.omissions.skip(&file, SkipReason::Unsupported, why);
            }
        };
        opened.holds_code = true;
        self.enqueue(&file, binary);
    }

    fn static_library(&mut self, library: &Arc<FileName>, bytes: &[u8]) {
        let members = match weakspot_binary::members(bytes) {
            Ok(members) => members,
            Err(error) => return self.omissions.fail(library, error.to_string()),
        };
        for (name, bytes) in members {
            let file = inside(library, &name);
            match identify(bytes) {
                Some(Kind::Elf) => self.enqueue(&file, Binary::Elf(bytes.to_vec())),
                Some(Kind::Unsupported(what)) => {
                    self.omissions.skip(&file, SkipReason::Unsupported, format!("{what} is not supported"));
                }
                _ => self.omissions.skip(&file, SkipReason::Unsupported, "it is not an ELF object"),
            }
        }
    }

    /// Whether its CPU is known.
    fn hex_file(&mut self, file: &Arc<FileName>, runs: Runs) -> bool {
        let has_vector_table = runs.iter().any(|(_, bytes)| matches!(identify(bytes), Some(Kind::CortexM)));
        let cpu = self.settings.raw_image.cpu.or(has_vector_table.then(cortex_m));
        match cpu {
            Some(cpu) => self.enqueue(file, Binary::Memory { runs, cpu }),
            None => {
                let why = "Intel HEX for an unknown CPU; give a supported one with --target";
                self.omissions.skip(file, SkipReason::Unsupported, why);
            }
        }
        cpu.is_some()
    }

    fn drain_sources(&mut self, opened: &mut Opened) {
        let mut sources = std::mem::take(&mut opened.sources);
        opened.source_bytes = 0;
        sources.sort_by(|a, b| a.file.in_project.cmp(&b.file.in_project));
        // An archive may hold a name twice. Both are scanned, apart, since a unit is known by its path.
        while !sources.is_empty() {
            let mut previous = None;
            let is_repeat =
                |input: &mut Input| previous.replace(input.file.clone()).as_ref() == Some(&input.file);
            let repeats = sources.extract_if(.., is_repeat).collect();
            self.source_tree(&std::mem::replace(&mut sources, repeats), false);
        }
    }
}

fn head(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(HEAD_BYTES)]
}

fn is_text(head: &[u8]) -> bool {
    head.iter().all(|&byte| matches!(byte, b'\t'..=b'\r' | 0x1b | b' '..=0xfe))
}

/// Text is searched for containers only when it is named, or is long enough to be an installer.
fn is_worth_opening(input: &Input, head: &[u8]) -> bool {
    input.named || input.size > 1 << 20 || !is_text(head) || is_container(head) || identify(head).is_some()
}

/// Bytes of no known format may be code when they are a whole image, a nameless part of one, or named like one.
fn may_be_raw_code(opened: &Opened, path: &str, file: &FileName, bytes: &[u8]) -> bool {
    let is_nameless =
        path.rsplit('/').next().is_some_and(|name| name.contains("@0x")) && !opened.may_be_test_data;
    let name = file.shown.to_ascii_lowercase();
    !is_text(head(bytes))
        && ((path.is_empty() && opened.input.named)
            || is_nameless
            || RAW_EXTENSIONS.iter().any(|it| name.ends_with(it)))
}

fn cortex_m() -> &'static Cpu {
    Cpu::named("cortex-m").expect("a built-in CPU")
}
