//! Comments that silence findings: weakspot's own, and those that teams wrote for other tools.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use weakspot_report::Suppression;
use weakspot_source::lexer::{Token, TokenKind, tokens_and_comments};

use super::foreign_checks::names_cwe;

pub const OWN_MARK: &str = "weakspot: ignore";

/// Which lines a mark covers.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// The code on its line or, when it stands alone, the code below it.
    Beside,
    SameLine,
    NextLine,
    /// Up to the mark that ends it.
    Begin,
    End,
    File,
}

/// How a mark lists the checks that it silences.
#[derive(Clone, Copy)]
enum List {
    /// In brackets or parentheses, if at all.
    Bracketed,
    /// In brackets, or as the next word.
    BracketedOrWord,
    AfterColon,
}

/// Each mark as it is written, in any case. One that starts another comes after it.
const MARKS: &[(&str, Reach, List)] = &[
    (OWN_MARK, Reach::Beside, List::Bracketed),
    ("Flawfinder: ignore", Reach::Beside, List::Bracketed),
    ("cppcheck-suppress-begin", Reach::Begin, List::BracketedOrWord),
    ("cppcheck-suppress-end", Reach::End, List::BracketedOrWord),
    ("cppcheck-suppress-file", Reach::File, List::BracketedOrWord),
    ("cppcheck-suppress", Reach::Beside, List::BracketedOrWord),
    ("nosemgrep", Reach::Beside, List::AfterColon),
    ("NOLINTNEXTLINE", Reach::NextLine, List::Bracketed),
    ("NOLINTBEGIN", Reach::Begin, List::Bracketed),
    ("NOLINTEND", Reach::End, List::Bracketed),
    ("NOLINT", Reach::SameLine, List::Bracketed),
];

/// Spares most files and comments a closer look.
static MARK_START: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let first_words = MARKS.iter().filter_map(|(written, ..)| written.split(' ').next());
    AhoCorasick::builder().ascii_case_insensitive(true).build(first_words).expect("a few short words")
});

pub struct Mark<'a> {
    pub written: &'static str,
    pub line: u32,
    /// Empty for every kind of flaw.
    pub checks: Vec<&'a str>,
    reason: &'a str,
    reach: Reach,
    lines: RangeInclusive<u32>,
}

impl Mark<'_> {
    pub fn silences(&self, line: u32, rule: &str, cwe: u16) -> bool {
        let names = |check: &&str| {
            *check == rule
                || check.eq_ignore_ascii_case(&format!("CWE-{cwe}"))
                || (self.written != OWN_MARK && names_cwe(check, cwe))
        };
        self.lines.contains(&line) && (self.checks.is_empty() || self.checks.iter().any(names))
    }

    pub fn suppression(&self) -> Suppression {
        Suppression { mark: self.written, reason: self.reason.to_owned() }
    }
}

pub fn marks(text: &str) -> Vec<Mark<'_>> {
    if !MARK_START.is_match(text) {
        return Vec::new();
    }
    let tokens: Vec<Token> = tokens_and_comments(text).collect();
    let mut marks: Vec<Mark> = Vec::new();
    // The ranges that have begun and not ended. One that never ends covers nothing more than its own line.
    let mut open: Vec<usize> = Vec::new();
    let mut last_code: Option<usize> = None;
    for (index, token) in tokens.iter().enumerate() {
        if token.kind != TokenKind::Comment {
            last_code = Some(index);
            continue;
        }
        for mut mark in parse(token) {
            let trailed = last_code.filter(|&code| tokens[code].line == token.line);
            match (mark.reach, trailed) {
                (Reach::Beside | Reach::SameLine, Some(code)) => {
                    mark.lines = statement_start(&tokens[..=code])..=token.line;
                }
                (Reach::Beside, None) => mark.lines = lines_below(&tokens[index..]),
                (Reach::NextLine, _) => mark.lines = token.line + 1..=*lines_below(&tokens[index..]).end(),
                (Reach::SameLine, None) => {}
                (Reach::File, _) => mark.lines = 0..=u32::MAX,
                (Reach::Begin, _) => open.push(marks.len()),
                (Reach::End, _) => {
                    if let Some(at) = open.iter().rposition(|&begin| marks[begin].checks == mark.checks) {
                        let begin = &mut marks[open.remove(at)];
                        begin.lines = begin.line..=token.line;
                    }
                    continue;
                }
            }
            marks.push(mark);
        }
    }
    marks
}

/// How far a statement is followed to find its other lines.
const MOST_TOKENS: usize = 400;

fn nesting(token: &Token) -> i32 {
    match token.text {
        "(" | "[" => 1,
        ")" | "]" => -1,
        _ => 0,
    }
}

/// The first line of what ends with the last token: a formatter may have wrapped it inside its brackets.
fn statement_start(tokens: &[Token]) -> u32 {
    let mut line = tokens.last().map_or(0, |token| token.line);
    let mut depth = 0;
    for token in tokens.iter().rev().take(MOST_TOKENS) {
        if token.line < line && depth >= 0 {
            break;
        }
        (line, depth) = (token.line, depth + nesting(token));
    }
    line
}

/// The code that directly follows a run of comments, through to where its brackets close.
fn lines_below(tokens: &[Token]) -> RangeInclusive<u32> {
    let (first, mut last, mut depth) = (tokens[0].line, tokens[0].line, 0);
    let mut in_comments = true;
    for token in tokens.iter().take(MOST_TOKENS) {
        if depth <= 0 && token.line > last + u32::from(in_comments) {
            break;
        }
        in_comments &= token.kind == TokenKind::Comment;
        last = token.line + token.text.matches('\n').count() as u32;
        depth += nesting(token);
    }
    first..=last
}

fn parse<'a>(comment: &Token<'a>) -> Vec<Mark<'a>> {
    let text = comment.text.strip_suffix("*/").unwrap_or(comment.text);
    let is_word = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    let starts = MARK_START.find_iter(text).map(|found| text.split_at(found.start()));
    let word_starts = starts.filter(|(before, _)| !before.ends_with(is_word)).map(|(_, start)| start);
    let mark_at = |start: &'a str| {
        MARKS.iter().find_map(|&(written, reach, list)| {
            let rest = strip_mark(start, written).filter(|rest| !rest.starts_with(is_word))?;
            let (checks, reason) = split_list(rest, list);
            let checks = checks.split(',').filter_map(|check| check.split_whitespace().next()).collect();
            let reason = reason.trim_start_matches([' ', '\t', ':', '-', ';']).trim_end();
            let line = comment.line;
            Some(Mark { written, line, checks, reason, reach, lines: line..=line })
        })
    };
    word_starts.filter_map(mark_at).collect()
}

/// The space after a mark's colon is optional.
fn strip_mark<'a>(text: &'a str, mark: &str) -> Option<&'a str> {
    mark.split(' ').enumerate().try_fold(text, |text, (index, word)| {
        let text = if index > 0 { text.trim_start() } else { text };
        text.split_at_checked(word.len()).filter(|(head, _)| head.eq_ignore_ascii_case(word)).map(|it| it.1)
    })
}

/// The list of checks, and the text after it.
fn split_list(text: &str, list: List) -> (&str, &str) {
    let bracketed = text.strip_prefix('(').or_else(|| text.trim_start().strip_prefix('['));
    match (bracketed, list) {
        // An unclosed list still names checks; it must not widen to all of them.
        (Some(inside), _) => inside.split_once([']', ')']).unwrap_or((inside, "")),
        (None, List::Bracketed) => ("", text),
        (None, List::BracketedOrWord) => text.trim().split_once([' ', ';']).unwrap_or((text, "")),
        (None, List::AfterColon) => {
            text.trim_start().strip_prefix([':', '=']).map_or(("", text), |it| (it, ""))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a stack overflow on the line of `FLAW` is silenced.
    fn silenced(text: &str) -> bool {
        let line = text.lines().position(|line| line.contains("FLAW")).unwrap() as u32 + 1;
        marks(text).iter().any(|mark| mark.silences(line, "buffer-overflow", 121))
    }

    #[test]
    fn marks_that_name_this_flaw_or_none_silence_it() {
        for text in [
            "FLAW(); // weakspot: ignore[buffer-overflow] checked by the caller",
            "/* weakspot:ignore[leak, buffer-overflow] */\nFLAW();",
            "// weakspot: ignore[CWE-121] a reason that\n// runs on\nFLAW();",
            "// weakspot: ignore[buffer-overflow]\nlog(a,\n    FLAW());",
            "FLAW(a,\n     b); // weakspot: ignore[buffer-overflow]",
            "FLAW(); /* Flawfinder: ignore */",
            "// cppcheck-suppress bufferAccessOutOfBounds ; by design\nFLAW();",
            "// cppcheck-suppress [memleak, arrayIndexOutOfBounds symbolName=a]\nFLAW();",
            "// cppcheck-suppress-file arrayIndexOutOfBounds\n\nFLAW();",
            "FLAW(); // nosemgrep",
            "FLAW(); // nosemgrep: c.lang.security.insecure-use-string-copy-fn",
            "FLAW(); // NOLINT",
            "// NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.strcpy)\nFLAW();",
            "// NOLINTBEGIN\na();\nFLAW();\n// NOLINTEND",
        ] {
            assert!(silenced(text), "{text}");
        }
    }

    #[test]
    fn other_marks_and_other_lines_do_not() {
        for text in [
            "FLAW(); // weakspot: ignore[leak]",
            "FLAW(); // weakspot: ignore[leak",
            "FLAW(); // weakspot: ignored this once",
            "FLAW(\"// weakspot: ignore\");",
            "a(); // weakspot: ignore\nFLAW();",
            "// weakspot: ignore\na();\nFLAW();",
            "// weakspot: ignore\n\nFLAW();",
            "FLAW();\nb(); // weakspot: ignore",
            "// cppcheck-suppress unusedVariable\nFLAW();",
            "FLAW(); // cppcheck-suppress nullPointer",
            "FLAW(); // nosemgrep: style.long-line",
            "FLAW(); // NOLINT(readability-magic-numbers)",
            "FLAW(); // NOLINTNEXTLINE\nb();",
            "// NOLINTBEGIN\n// NOLINTEND\nFLAW();",
        ] {
            assert!(!silenced(text), "{text}");
        }
    }
}
