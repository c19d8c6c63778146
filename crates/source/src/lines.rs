//! Byte offsets as lines and columns.

use std::cell::Cell;

use weakspot_ir::Place;

use crate::token::Span;

pub struct Lines {
    /// The offset at which each line starts, then one past the end of the text.
    starts: Vec<u32>,
    /// Most questions are about the same line as the last.
    last: Cell<usize>,
}

impl Lines {
    pub fn new(text: &str) -> Lines {
        let mut starts = vec![0];
        starts.extend(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at as u32 + 1));
        starts.push(text.len() as u32 + 1);
        Lines { starts, last: Cell::new(1) }
    }

    pub fn line(&self, offset: u32) -> u32 {
        let last = self.last.get();
        if !(self.starts[last - 1]..self.starts[last]).contains(&offset) {
            let line = self.starts.partition_point(|&start| start <= offset);
            self.last.set(line.min(self.starts.len() - 1));
        }
        self.last.get() as u32
    }

    pub fn place(&self, span: Span) -> Place {
        let line = self.line(span.start);
        let saturate = |bytes: u32| bytes.try_into().unwrap_or(u16::MAX);
        let column = saturate(span.start - self.starts[line as usize - 1] + 1);
        Place::Text { line, column, width: saturate(span.end - span.start) }
    }
}
