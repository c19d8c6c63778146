//! Pairs functions before a fix with those after it.

use std::collections::BTreeMap;

use weakspot_ir::Name;
use weakspot_source::{Error, Headers, Options, lower};

use crate::body::Body;

/// The text of each function that differs, before and after.
pub fn changed_functions<'a>(
    path: &str,
    before: &'a str,
    after: &'a str,
) -> Result<Vec<[&'a str; 2]>, Error> {
    let (before, after) = (functions(path, before)?, functions(path, after)?);
    let mut changed = Vec::new();
    for (name, old) in before {
        // Overloads and the branches of an `#if` share a name, and are paired in order.
        let Some(new) = after.get(&name) else { continue };
        let only_in = |these: &[&'a str], those: &[&str]| -> Vec<&'a str> {
            these.iter().copied().filter(|text| !those.contains(text)).collect()
        };
        let (old, new) = (only_in(&old, new), only_in(new, &old));
        if old.len() == new.len() {
            changed.extend(old.into_iter().zip(new).map(<[&str; 2]>::from));
        }
    }
    Ok(changed)
}

/// The name of the one function in `text`.
pub fn function_name(text: &str) -> Option<&str> {
    Some(Body::read(text)?.name)
}

fn functions<'a>(path: &str, text: &'a str) -> Result<BTreeMap<Name, Vec<&'a str>>, Error> {
    let mut by_name: BTreeMap<Name, Vec<&str>> = BTreeMap::new();
    for function in lower(path, text, &Headers::default(), &Options::default())?.functions {
        by_name.entry(function.name).or_default().push(&text[function.range]);
    }
    Ok(by_name)
}
