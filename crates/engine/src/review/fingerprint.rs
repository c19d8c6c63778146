//! Identifies a finding by its tokens rather than its place. Baselines store these hashes, so what goes into
//! them must not change.

use rustc_hash::FxHashMap;
use weakspot_ir::{Evidence, Finding, Place};
use weakspot_report::{Fingerprint, Reported};
use weakspot_source::lexer::{Token, TokenKind, tokens};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::excerpt::Excerpts;
use crate::Body;
use crate::project::spell;

const CODE_TOKENS: usize = 32;
const CONTEXT_TOKENS: usize = 12;
const CONTEXT_INSTRUCTIONS: usize = 4;

pub fn of(finding: &Finding, excerpts: &Excerpts) -> Fingerprint {
    let (mut code, context) = match (finding.location.place, &excerpts.file.body) {
        (Place::Text { line, column, .. }, Body::Source { text, functions, .. }) => {
            let line_start = excerpts.line_start(line).unwrap_or(text.len());
            let at = text.floor_char_boundary(line_start + usize::from(column.saturating_sub(1)));
            let function = functions.iter().find(|function| function.range.contains(&at));
            of_source(&text[function.map_or(at, |function| function.range.start)..at], &text[at..])
        }
        (Place::Address(address), _) => {
            let recent = excerpts.instructions_through(address).iter().rev().take(1 + CONTEXT_INSTRUCTIONS);
            let mut recent =
                recent.map(|it| it.callee.map_or(it.mnemonic.as_str(), |callee| callee.as_str()));
            (hash(recent.next()), hash(recent))
        }
        (Place::Text { .. }, Body::Machine(_)) => (0, 0),
    };
    if finding.evidence == Evidence::Known {
        let words = finding.message.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        code = hash(words.filter(|word| word.starts_with("CVE-")));
    }
    Fingerprint { code, context, id: 0 }
}

/// The rest of the statement, and what precedes it in its function's body.
fn of_source(before: &str, from_fault: &str) -> (u64, u64) {
    let statement = tokens(from_fault).take_while(|token| !matches!(token.text, ";" | "{" | "}"));
    let mut context = stable_words(tokens(before).skip_while(|token| token.text != "{"));
    context.drain(..context.len().saturating_sub(CONTEXT_TOKENS));
    (hash(stable_words(statement.take(8 * CODE_TOKENS)).into_iter().take(CODE_TOKENS)), hash(context))
}

/// Formatters add and remove braces, and split string literals.
fn stable_words<'a>(tokens: impl Iterator<Item = Token<'a>>) -> Vec<&'a str> {
    let words = tokens.map(|token| if token.kind == TokenKind::String { "\"" } else { token.text });
    let mut words: Vec<_> = words.filter(|word| !matches!(*word, "{" | "}")).collect();
    words.dedup_by(|a, b| (*a, *b) == ("\"", "\""));
    words
}

fn hash<'a>(words: impl IntoIterator<Item = &'a str>) -> u64 {
    xxh3_64(words.into_iter().collect::<Vec<_>>().join(" ").as_bytes())
}

/// `findings` are in the report's order.
pub fn assign_ids(findings: &mut [Reported]) {
    let mut turns = FxHashMap::<String, u32>::default();
    for finding in findings {
        let (path, function) = (spell(&finding.site.file.in_project), finding.site.function);
        let identity = format!("{path}\0{function}\0{}\0{}", finding.rule.name, finding.fingerprint.code);
        let turn = turns.entry(identity.clone()).or_default();
        finding.fingerprint.id = xxh3_128(format!("{identity}\0{turn}").as_bytes());
        *turn += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formatting_changes_nothing_and_other_code_does() {
        let original = of_source("f() { if (n) ", "sprintf(b, \"a long text\", n); x();");
        let formatted =
            of_source("g(){if(n) { // why\n", "sprintf(\n  b,\n  \"a long \"\n  \"text\", n); } y();");
        assert_eq!(original, formatted);
        assert_ne!(original.0, of_source("if (n) ", "sprintf(c, \"a long text\", n);").0);
    }
}
