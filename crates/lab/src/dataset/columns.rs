//! From a record with a data set's own column names to rows.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Row, Subject};

/// Column names that the user gave; the usual ones are recognised without them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Columns {
    pub code: Option<String>,
    pub label: Option<String>,
    pub before: Option<String>,
    pub after: Option<String>,
    pub cwe: Option<String>,
    pub cve: Option<String>,
    pub project: Option<String>,
    pub pair: Option<String>,
    pub family: Option<String>,
}

// The usual names, most telling first.
const CODE: &[&str] = &["code", "func", "func_body", "functionSource", "processed_func"];
const LABEL: &[&str] = &["label", "target", "vul", "bug", "is_vulnerable", "vulnerable"];
const BEFORE: &[&str] = &["func_before", "func_src_before", "code_before_change", "before"];
const AFTER: &[&str] = &["func_after", "func_src_after", "code_after_change", "after"];
const CWE: &[&str] = &["cwe", "cwe_id", "cwe_list", "vul_type"];
const CVE: &[&str] = &["cve", "cve_id", "cve_list"];

/// A record's values by column name.
pub(super) type Fields = BTreeMap<String, Value>;

/// Names match whatever their case, the space around them, and their choice of space or underscore.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    let plain = |byte: u8| if byte == b' ' { b'_' } else { byte.to_ascii_lowercase() };
    let (a, b) = (a.trim_ascii(), b.trim_ascii());
    a.len() == b.len() && a.bytes().map(plain).eq(b.bytes().map(plain))
}

fn find<'a>(
    names: impl Iterator<Item = &'a String> + Clone,
    given: &Option<String>,
    usual: &[&str],
) -> Option<&'a String> {
    let named = |wanted: &str| names.clone().find(|name| same_name(name, wanted));
    given.as_deref().map_or_else(|| usual.iter().find_map(|wanted| named(wanted)), named)
}

/// Removes a column's value. A column that the user named must be there.
fn take(fields: &mut Fields, given: &Option<String>, usual: &[&str]) -> Result<Option<Value>> {
    match (find(fields.keys(), given, usual).cloned(), given) {
        (Some(name), _) => Ok(fields.remove(&name)),
        (None, Some(wanted)) => {
            bail!("there is no column `{wanted}`; the others are {}", list(fields.keys()))
        }
        (None, None) => Ok(None),
    }
}

fn list<'a>(names: impl Iterator<Item = &'a String>) -> String {
    names
        .take(40)
        .map(|name| format!("`{:.40}`", name.escape_debug().to_string()))
        .collect::<Vec<_>>()
        .join(", ")
}

fn no_code<'a>(names: impl Iterator<Item = &'a String>) -> anyhow::Error {
    anyhow!("no column of code among {}; name it with --code-column", list(names))
}

impl Columns {
    /// Whether these are the names of a table with code in it.
    pub(super) fn has_code<'a>(&self, names: impl Iterator<Item = &'a String> + Clone) -> bool {
        find(names.clone(), &self.code, CODE).or_else(|| find(names, &self.before, BEFORE)).is_some()
    }

    pub(super) fn require_code(&self, names: &[String]) -> Result<()> {
        if self.has_code(names.iter()) { Ok(()) } else { Err(no_code(names.iter())) }
    }

    /// The record's row, and its fix if it has a before/after pair of columns. `number` is its default id.
    pub(super) fn rows(&self, mut fields: Fields, number: u64) -> Result<(Row, Option<Row>)> {
        let fields = &mut fields;
        let has_pair = self.before.is_some()
            || (self.code.is_none()
                && find(fields.keys(), &None, CODE).is_none()
                && find(fields.keys(), &None, BEFORE).is_some());
        let code =
            if has_pair { take(fields, &self.before, BEFORE)? } else { take(fields, &self.code, CODE)? };
        let code = code.ok_or_else(|| no_code(fields.keys()))?;
        let after = if has_pair { take(fields, &self.after, AFTER)? } else { None };
        let label = take(fields, &self.label, LABEL)?.map(|value| truth(&value)).transpose()?;
        let flags = cwe_flags(fields)?;
        let mut row = Row {
            id: take(fields, &None, &["id", "idx"])?.and_then(text).unwrap_or_else(|| number.to_string()),
            code: source(code)?.context("its code is empty")?,
            label: false,
            cwe: self.cwes(fields)?,
            cve: take(fields, &self.cve, CVE)?.and_then(text),
            project: take(fields, &self.project, &["project"])?.and_then(text),
            pair: take(fields, &self.pair, &["pair"])?.and_then(text),
            family: take(fields, &self.family, &["family"])?.and_then(text),
            subject: take(fields, &None, &["subject"])?
                .and_then(text)
                .map_or(Ok(Subject::Source), subject)?,
            facts: take(fields, &None, &["facts"])?.map_or(Ok(Vec::new()), facts)?,
            other: BTreeMap::new(),
        };
        let paired = after.is_some();
        let fix = after.map(source).transpose()?.flatten().filter(|after| *after != row.code);
        row.label = match (label, &flags) {
            (Some(label), _) => label,
            (None, Some(cwes)) => !cwes.is_empty(),
            (None, None) if paired => true,
            (None, None) => {
                bail!("no column of labels among {}; name it with --label-column", list(fields.keys()))
            }
        };
        row.cwe.extend(flags.into_iter().flatten());
        row.cwe.sort();
        row.cwe.dedup();
        row.other = std::mem::take(fields);
        let fix = fix.filter(|_| row.label).map(|code| {
            let both = xxh3_64_with_seed(code.as_bytes(), xxh3_64(row.code.as_bytes()));
            row.pair.get_or_insert_with(|| format!("{both:016x}"));
            Row { id: format!("{}-fixed", row.id), code, label: false, ..row.clone() }
        });
        Ok((row, fix))
    }

    fn cwes(&self, fields: &mut Fields) -> Result<Vec<String>> {
        // VDISC's CSV files call the column `type`, which elsewhere holds other things.
        let in_type = find(fields.keys(), &None, &["type"]).map(|name| &fields[name]);
        let fallback =
            in_type.filter(|value| value.as_str().is_some_and(|text| text.contains("CWE"))).cloned();
        let listed = take(fields, &self.cwe, CWE)?.or(fallback).and_then(text).unwrap_or_default();
        let listed = listed.to_ascii_uppercase().replace("CWE ", "CWE-");
        Ok(listed.split([',', ';', ' ', '|', '[', ']', '\'', '"']).filter_map(cwe_name).collect())
    }
}

/// `CWE-120` for `cwe_0120` or `120`, and `CWE-other` for `other`.
pub fn cwe_name(text: &str) -> Option<String> {
    let text = text.trim().to_ascii_lowercase();
    match text.strip_prefix("cwe").unwrap_or(&text).trim_start_matches(['-', '_', ' ']) {
        "other" => Some("CWE-other".into()),
        number => number.parse::<std::num::NonZeroU16>().ok().map(|number| format!("CWE-{number}")),
    }
}

/// The true ones of VDISC's columns, each of which is named for a CWE; `None` if there are no such columns.
fn cwe_flags(fields: &mut Fields) -> Result<Option<Vec<String>>> {
    let is_flag =
        |name: &str| name.get(..3).is_some_and(|start| same_name(start, "cwe")) && cwe_name(name).is_some();
    let mut cwes: Option<Vec<String>> = None;
    for (name, value) in fields.extract_if(.., |name, _| is_flag(name)) {
        let set = truth(&value).with_context(|| format!("column `{name}`"))?;
        cwes.get_or_insert_default().extend(cwe_name(&name).filter(|_| set));
    }
    Ok(cwes)
}

fn truth(value: &Value) -> Result<bool> {
    let number = match value {
        Value::Bool(truth) => return Ok(*truth),
        Value::String(text) => match text.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" => return Ok(true),
            "false" | "no" => return Ok(false),
            number => number.parse().ok(),
        },
        _ => value.as_f64(),
    };
    match number {
        Some(0.0) => Ok(false),
        Some(1.0) => Ok(true),
        _ => Err(anyhow!("its label is {:.40}, not 0, 1, true or false", value.to_string())),
    }
}

/// A value as text, or `None` if it is empty. A list's items are joined by commas.
fn text(value: Value) -> Option<String> {
    let text = match value {
        Value::Null => return None,
        Value::String(text) => text.trim().to_owned(),
        Value::Array(items) => items.into_iter().filter_map(text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    };
    (!text.is_empty()).then_some(text)
}

fn source(value: Value) -> Result<Option<String>> {
    match value {
        Value::Null => Ok(None),
        Value::String(code) if code.trim_start().is_empty() => Ok(None),
        Value::String(code) if code.contains('\r') => Ok(Some(code.replace("\r\n", "\n"))),
        Value::String(code) => Ok(Some(code)),
        other => Err(anyhow!("its code is {:.40}, not text", other.to_string())),
    }
}

fn subject(name: String) -> Result<Subject> {
    name.parse().map_err(|_| anyhow!("its subject is `{name:.40}`, not source, binary or slice"))
}

/// In a CSV file the object is a cell of JSON.
fn facts(value: Value) -> Result<Vec<(String, u32)>> {
    let counts: Result<Option<BTreeMap<String, u32>>, _> = match value {
        Value::String(cell) if cell.trim().is_empty() => Ok(None),
        Value::String(cell) => serde_json::from_str(&cell),
        other => serde_json::from_value(other),
    };
    Ok(counts.context("its facts are not an object of counts")?.into_iter().flatten().collect())
}
