//! A place in a file, with the code around it.

use std::ops::Range;
use std::sync::Arc;

use weakspot_ir::Name;

use crate::{FileName, printable};

/// Bytes of a line kept on each side of its mark, and in the mark: generated code has very long lines.
const MARGIN: usize = 160;

#[derive(Clone)]
pub struct Site {
    pub file: Arc<FileName>,
    pub function: Name,
    pub position: Position,
    pub note: String,
    /// The marked line or instruction among its neighbours.
    pub excerpt: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    /// Lines and characters count from 1, and `end_column` is just past the end.
    Text { line: u32, column: u32, end_column: u32 },
    /// `source` is the file and line that debug information gives.
    Machine { address: u64, source: Option<(String, u32)> },
}

/// A line of source, or a disassembled instruction.
#[derive(Clone)]
pub struct Line {
    /// The line's number, or the instruction's address.
    pub(crate) number: u64,
    pub(crate) text: String,
    pub(crate) mark: Option<Range<usize>>,
}

impl Line {
    /// Keeps what is near `mark`, a range of bytes in `text`, and makes it safe to print.
    pub fn new(number: u64, text: &str, mark: Option<Range<usize>>) -> Line {
        let Range { start, end } = mark.clone().unwrap_or_default();
        let start = text.floor_char_boundary(start);
        let end = text.ceil_char_boundary(end.clamp(start, start + MARGIN));
        let from = text.floor_char_boundary(start.saturating_sub(MARGIN));
        let to = text.ceil_char_boundary(end + MARGIN);
        let ellipsis = |cut| if cut { "…" } else { "" };
        let before = format!("{}{}", ellipsis(from > 0), printable(&text[from..start]));
        let marked = printable(&text[start..end]);
        Line {
            number,
            mark: mark.map(|_| before.len()..before.len() + marked.len()),
            text: format!("{before}{marked}{}{}", printable(&text[end..to]), ellipsis(to < text.len())),
        }
    }
}

impl Site {
    pub(crate) fn marked_line(&self) -> Option<&Line> {
        self.excerpt.iter().find(|line| line.mark.is_some())
    }

    /// `path:line:column`, or `path:address`.
    pub(crate) fn place(&self) -> String {
        match self.position {
            Position::Text { line, column, .. } => format!("{}:{line}:{column}", self.file.shown),
            Position::Machine { address, .. } => format!("{}:{address:#x}", self.file.shown),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(line: &Line) -> &str {
        &line.text[line.mark.clone().unwrap()]
    }

    #[test]
    fn the_mark_follows_its_text_through_escapes_and_clipping() {
        assert_eq!(marked(&Line::new(1, "\u{1b}[2J gets(s);", Some(5..12))), "gets(s)");
        let long = format!("{0}gets(s){0}", "é".repeat(5000));
        let line = Line::new(1, &long, Some(10_000..10_007));
        assert_eq!(marked(&line), "gets(s)");
        assert!(line.text.len() < 3 * MARGIN);
    }

    #[test]
    fn a_mark_past_the_end_or_inside_a_character_is_pulled_in() {
        assert_eq!(marked(&Line::new(1, "x", Some(70..90))), "");
        assert_eq!(marked(&Line::new(1, "é", Some(1..1))), "é");
    }
}
