//! The names that users type for rules, targets and formats, with a suggestion for a misspelt one.

use anyhow::{Result, anyhow};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use weakspot_ir::Rule;
use weakspot_report::{Format, Level};
use weakspot_source::Target;

/// The likeliest of `known` to have been meant, if one is close.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_ascii_lowercase().replace('_', "-");
    let likeness = known.into_iter().map(|name| (strsim::jaro_winkler(&typed, name), name));
    likeness.filter(|&(likeness, _)| likeness > 0.78).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

pub fn find<T: Copy>(
    kind: &str,
    typed: &str,
    known: impl IntoIterator<Item = (&'static str, T)>,
) -> Result<T> {
    let known: Vec<_> = known.into_iter().collect();
    let names = || known.iter().map(|&(name, _)| name);
    let found = known.iter().find(|(name, _)| name.eq_ignore_ascii_case(typed.trim()));
    found.map(|&(_, value)| value).ok_or_else(|| match nearest(typed, names()) {
        Some(name) => anyhow!("there is no {kind} `{typed}`; did you mean `{name}`?"),
        None => {
            anyhow!("there is no {kind} `{typed}`; choose from {}", names().collect::<Vec<_>>().join(", "))
        }
    })
}

pub fn rule(typed: &str) -> Result<&'static Rule> {
    find("rule", typed, weakspot_engine::rules().into_iter().map(|rule| (rule.name, rule)))
}

pub fn format(typed: &str, formats: &[Format]) -> Result<Format> {
    find("format", typed, formats.iter().map(|format| (format.name, *format)))
}

pub fn target(typed: &str) -> Result<&'static str> {
    find("target", typed, Target::names().map(|name| (name, name)))
}

/// Parses one of `formats`, and offers them to the help and to completions.
pub fn format_parser(formats: &'static [Format]) -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(formats.iter().map(|format| format.name)).try_map(|name| format(&name, formats))
}

pub fn level<T: Level>(typed: &str) -> Result<T> {
    find("level", typed, T::ALL.map(|level| (level.name(), level)))
}
