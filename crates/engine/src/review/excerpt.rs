//! The source lines, or the instructions, around a place.

use rustc_hash::FxHashMap;
use weakspot_binary::{Instruction, Program};
use weakspot_ir::{Location, Place};
use weakspot_report::{Line, Position, Site};

use crate::{Body, CodeFile};

/// Lines or instructions on each side of the marked one.
const NEIGHBOURS: usize = 2;

/// What is looked up once for all the places in a file.
pub struct Excerpts<'a> {
    pub file: &'a CodeFile,
    line_starts: Vec<usize>,
    /// The instructions of the functions that the places are in, by address.
    instructions: Vec<Instruction>,
    source_lines: FxHashMap<u64, (String, u32)>,
}

impl<'a> Excerpts<'a> {
    pub fn new(file: &'a CodeFile, places: &[Place]) -> Excerpts<'a> {
        let (line_starts, instructions, source_lines) = Default::default();
        let mut excerpts = Excerpts { file, line_starts, instructions, source_lines };
        match &file.body {
            Body::Source { text, .. } => {
                let after_newlines = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
                excerpts.line_starts = [0].into_iter().chain(after_newlines).collect();
            }
            Body::Machine(program) => excerpts.disassemble(program, places),
        }
        excerpts
    }

    fn disassemble(&mut self, program: &Program, places: &[Place]) {
        let address = |place: &Place| if let Place::Address(address) = place { Some(*address) } else { None };
        let mut addresses: Vec<u64> = places.iter().filter_map(address).collect();
        addresses.sort_unstable();
        let holds_one = |function: &&weakspot_binary::Function| {
            let first = addresses.get(addresses.partition_point(|&it| it < function.address));
            first.is_some_and(|first| first - function.address < function.size)
        };
        self.instructions =
            program.functions().iter().filter(holds_one).flat_map(|it| program.instructions(it)).collect();
        self.instructions.sort_by_key(|instruction| instruction.address);
        self.instructions.dedup_by_key(|instruction| instruction.address);
        let lines = addresses.iter().zip(program.source_lines(&addresses));
        self.source_lines =
            lines.filter_map(|(&address, line)| line.map(|it| (address, (it.path, it.line)))).collect();
    }

    pub fn site(&self, location: Location, note: String) -> Site {
        let (position, excerpt) = match (location.place, &self.file.body) {
            (Place::Text { line, column, width }, Body::Source { text, .. }) => {
                self.lines(text, line, column, width)
            }
            (Place::Address(address), Body::Machine(program)) => {
                let source = self.source_lines.get(&address).cloned();
                (Position::Machine { address, source }, self.listing(program, address))
            }
            _ => unreachable!("a unit's places are all of its own kind"),
        };
        Site { file: self.file.file.clone(), function: location.function, position, note, excerpt }
    }

    /// The byte at which a line starts, if the file has that line.
    pub fn line_start(&self, line: u32) -> Option<usize> {
        self.line_starts.get((line as usize).checked_sub(1)?).copied()
    }

    /// The instructions up to and including the one at `address`.
    pub fn instructions_through(&self, address: u64) -> &[Instruction] {
        let found = self.instructions.binary_search_by_key(&address, |instruction| instruction.address);
        found.map_or(&[], |at| &self.instructions[..=at])
    }

    fn lines(&self, text: &str, line: u32, column: u16, width: u16) -> (Position, Vec<Line>) {
        let text_of = |line: u32| {
            let range = self.line_start(line)?..self.line_start(line + 1).unwrap_or(text.len());
            Some(text[range].trim_end()).filter(|_| self.line_start(line) != Some(text.len()))
        };
        let marked = text_of(line).unwrap_or_default();
        let start = marked.floor_char_boundary(usize::from(column.saturating_sub(1)));
        let end = marked.ceil_char_boundary(start + usize::from(width.max(1)));
        let [column, end_column] = [start, end].map(|at| marked[..at].chars().count() as u32 + 1);
        let around = line.saturating_sub(NEIGHBOURS as u32)..=line + NEIGHBOURS as u32;
        let excerpt =
            |number| Some(Line::new(number as u64, text_of(number)?, (number == line).then_some(start..end)));
        (Position::Text { line, column, end_column }, around.filter_map(excerpt).collect())
    }

    fn listing(&self, program: &Program, address: u64) -> Vec<Line> {
        let line = |at: u64, text: &str| Line::new(at, text, (at == address).then_some(0..text.len()));
        match self.instructions_through(address).len().checked_sub(1) {
            Some(at) => {
                // What leads up to an instruction says more than what follows it.
                let around = &self.instructions
                    [at.saturating_sub(NEIGHBOURS + 1)..self.instructions.len().min(at + 2)];
                around.iter().map(|it| line(it.address, &it.text)).collect()
            }
            None => program.disassemble(address).iter().map(|text| line(address, text)).collect(),
        }
    }
}
