//! Colours, and the wording that the formats share.

use std::borrow::Cow;
use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use weakspot_ir::{Confidence, Severity};

/// Whether text is written with a terminal's colours.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Palette {
    Plain,
    Coloured,
}

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const WARY: Style = AnsiColor::Yellow.on_default().bold();

impl Palette {
    pub(crate) fn paint(self, style: Style, text: impl Display) -> String {
        match self {
            Palette::Plain => text.to_string(),
            Palette::Coloured => format!("{style}{text}{style:#}"),
        }
    }
}

/// A severity or a confidence.
pub trait Level: Copy + 'static {
    /// From the least to the most.
    const ALL: [Self; 3];

    fn index(self) -> usize;

    fn name(self) -> &'static str {
        ["low", "medium", "high"][self.index()]
    }
}

impl Level for Severity {
    const ALL: [Self; 3] = [Severity::Low, Severity::Medium, Severity::High];

    fn index(self) -> usize {
        self as usize
    }
}

impl Level for Confidence {
    const ALL: [Self; 3] = [Confidence::Low, Confidence::Medium, Confidence::High];

    fn index(self) -> usize {
        self as usize
    }
}

/// Escapes what would steer a terminal or reorder a line, so that scanned text stays text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        (c.is_control() && c != '\t') || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return text.into();
    }
    text.chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// `1 file`, `12,000 files`, `2 binaries`.
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{} {stem}ies", grouped(number)),
        (_, None) => format!("{} {noun}s", grouped(number)),
    }
}

pub(crate) fn grouped(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
