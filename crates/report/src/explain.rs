//! What `weakspot explain` prints.

use std::io::{self, Write};

use weakspot_ir::Rule;

use crate::style::BOLD;
use crate::{Level, Palette};

const WIDTH: usize = 90;

pub fn list_rules(rules: &[&Rule], palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let width = rules.iter().map(|rule| rule.name.len()).max().unwrap_or(0);
    rules.iter().try_for_each(|rule| {
        let name = palette.paint(BOLD, format_args!("{:width$}", rule.name));
        writeln!(out, "{name}  {:6}  {}", rule.severity.name(), rule.summary)
    })
}

pub fn explain_rule(rule: &Rule, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}: {}", palette.paint(BOLD, rule.name), rule.summary)?;
    let cwes: String = rule.cwes.iter().map(|cwe| format!(", CWE-{cwe}")).collect();
    writeln!(out, "{}", textwrap::fill(&format!("{} severity{cwes}", rule.severity.name()), WIDTH))?;
    let silence =
        format!("Write this on the line, or the one above:\n// weakspot: ignore[{}] the reason", rule.name);
    let sections = [
        ("What it reports", rule.description),
        ("How to mend it", &sentence(rule.advice)),
        ("What it can't see", rule.limits),
        ("If a finding is wrong", &silence),
    ];
    sections.iter().try_for_each(|(heading, text)| {
        let indented = textwrap::Options::new(WIDTH).initial_indent("  ").subsequent_indent("  ");
        writeln!(out, "\n{}\n{}", palette.paint(BOLD, heading), textwrap::fill(text, indented))
    })
}

/// Advice is written to follow `help:`.
fn sentence(clause: &str) -> String {
    let (first, rest) = clause.split_at(clause.ceil_char_boundary(1));
    format!("{}{}.", first.to_uppercase(), rest.trim_end_matches('.'))
}
