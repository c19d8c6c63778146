//! Measures how often `similar` has a function's own build for another CPU among the first five.
//!
//! `cargo run --release --example similar -- BUILD...`, where a BUILD is a source tree, a program with symbols,
//! or `STRIPPED=UNSTRIPPED`. The functions of each are looked for in every other build that is a program.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use weakspot_engine::{Body, Code, Project, Settings, load};
use weakspot_ir::{Name, Place};
use weakspot_known::similar::{Index, Profile, profiles};

const FIRST: usize = 5;
const LEAST_CALLS: usize = 3;

struct Build {
    path: String,
    profiles: Vec<Profile>,
    /// What each function is really called, when no other has that name.
    names: Vec<Option<Name>>,
}

fn describe(path: &str) -> Result<Vec<Profile>> {
    let path = PathBuf::from(path);
    let settings = Settings::new(Project::around(&path)?);
    let loaded = load(&[path], &settings, |Code { files, units }| {
        profiles(&units, |unit, function| match &files[unit].body {
            Body::Source { text, functions, .. } => Some(&text[functions[function].range.clone()]),
            Body::Machine(_) => None,
        })
    });
    ensure!(!loaded.results.is_empty(), "a build can't be read");
    Ok(loaded.results.into_iter().flatten().collect())
}

fn read(argument: &str) -> Result<Build> {
    let (path, unstripped) = argument.split_once('=').unwrap_or((argument, argument));
    let profiles = describe(path)?;
    let named = if path == unstripped { profiles.clone() } else { describe(unstripped)? };
    let mut places: HashMap<&str, Vec<_>> = HashMap::new();
    for profile in &named {
        // gcc calls its specialised copies `name.isra.0`.
        places.entry(profile.name.split('.').next().unwrap_or_default()).or_default().push(place(profile));
    }
    let unique = places.iter().filter(|(name, places)| places.len() == 1 && !name.starts_with("sub_"));
    let by_place: HashMap<_, Name> = unique.map(|(&name, places)| (places[0], name.into())).collect();
    let names = profiles.iter().map(|profile| by_place.get(&place(profile)).copied()).collect();
    Ok(Build { path: path.into(), profiles, names })
}

fn place(profile: &Profile) -> (Option<Name>, Place) {
    (profile.start.line().map(|_| profile.path), profile.start)
}

/// How many of the functions that both builds have are found, how many there are, and what chance would give.
fn measure(from: &Build, to: &Build) -> (usize, usize, f64) {
    let index = Index::new(&to.profiles, &from.profiles[0]);
    let asked: Vec<_> = (from.profiles.iter().zip(&from.names))
        .filter(|(profile, name)| profile.calls >= LEAST_CALLS && name.is_some() && to.names.contains(name))
        .collect();
    let found = asked.par_iter().filter(|(profile, name)| {
        index.nearest(profile, FIRST).iter().any(|neighbour| to.names[neighbour.index] == **name)
    });
    (found.count(), asked.len(), FIRST as f64 / to.profiles.len() as f64)
}

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build_global()?;
    let builds: Vec<Build> =
        std::env::args().skip(1).map(|argument| read(&argument)).collect::<Result<_>>()?;
    let programs = || builds.iter().filter(|build| build.profiles[0].start.line().is_none());
    for from in &builds {
        for to in programs().filter(|to| to.path != from.path) {
            let (found, asked, chance) = measure(from, to);
            let (share, chance) = (100.0 * found as f64 / asked as f64, 100.0 * chance);
            println!(
                "{} -> {}: {found} of {asked}, {share:.1}% (by chance {chance:.1}%)",
                from.path, to.path
            );
        }
    }
    Ok(())
}
