//! `weakspot similar`.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use weakspot_engine::{Body, Code, Omissions, Settings, load};
use weakspot_ir::Place;
use weakspot_known::similar::{Index, Neighbour, Profile, profiles};
use weakspot_report::printable;

use crate::format::Format;
use crate::scanning::announce_omissions;
use crate::scanning::setup::{Inputs, Setup};
use crate::{Status, output};

/// How many shared terms the text format shows.
const SHOWN_TERMS: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// The function to start from: its name, a line inside it, or an address such as 0x8000
    #[arg(value_name = "FILE:FUNCTION", value_parser = Query::parse)]
    query: Query,
    /// Print the nearest N
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZeroUsize,
    /// What to print
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Clone)]
struct Query {
    file: PathBuf,
    function: String,
}

impl Query {
    fn parse(typed: &str) -> Result<Query> {
        // The colons of `Class::method` belong to the function.
        let colon =
            typed.replace("::", "__").rfind(':').filter(|&colon| colon > 0 && colon + 1 < typed.len());
        let colon =
            colon.context("write the file and the function with a colon between, as in src/dhcp.c:parse")?;
        Ok(Query { file: typed[..colon].into(), function: typed[colon + 1..].into() })
    }

    fn is_function(&self, profile: &Profile) -> bool {
        let address =
            self.function.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        match (profile.start, profile.end, address, self.function.parse::<u32>()) {
            (Place::Address(start), Place::Address(end), Some(address), _) => (start..end).contains(&address),
            (Place::Text { line: start, .. }, Place::Text { line: end, .. }, _, Ok(line)) => {
                (start..=end).contains(&line)
            }
            _ => profile
                .name
                .strip_suffix(&self.function)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with("::")),
        }
    }

    /// A file inside an image has no place on the disk, and goes by the path that findings show.
    fn is_file(&self, path: &Path) -> bool {
        path == self.file
            || path.canonicalize().is_ok_and(|path| self.file.canonicalize().is_ok_and(|file| file == path))
    }

    fn find(&self, profiles: &[Profile]) -> Result<Option<usize>> {
        let is_it =
            |&at: &usize| self.is_function(&profiles[at]) && self.is_file(Path::new(&*profiles[at].path));
        let found: Vec<usize> = (0..profiles.len()).filter(is_it).collect();
        if let [_, _, ..] = found[..] {
            let places: Vec<String> = found.iter().map(|&at| location(&profiles[at])).collect();
            bail!("`{}` is defined more than once; ask for one of {}", self.function, places.join(", "));
        }
        Ok(found.first().copied())
    }
}

pub fn run(args: Args) -> Result<Status> {
    let (query, Setup { paths, settings, .. }) = (&args.query, args.inputs.set_up()?);
    let (mut candidates, omissions) = describe(&paths, &settings);
    let asked = query.find(&candidates).and_then(|found| match found {
        Some(at) => Ok(candidates.remove(at)),
        None => describe_alone(query, &settings),
    });
    // This clears the progress bar.
    drop(settings);
    let asked = asked?;
    announce_omissions(&omissions.skipped, &omissions.failures);
    let neighbours = Index::new(&candidates, &asked).nearest(&asked, args.top.get());
    if neighbours.is_empty() {
        output::note(format_args!(
            "no function shares a call, a type or a constant with `{}`",
            printable(&asked.name)
        ));
    }
    args.format
        .print(&as_json(&asked, &neighbours, &candidates), |out| write_text(&neighbours, &candidates, out))?;
    Ok(if omissions.failures.is_empty() { Status::Clean } else { Status::Failed })
}

fn describe(paths: &[PathBuf], settings: &Settings) -> (Vec<Profile>, Omissions) {
    let loaded = load(paths, settings, |Code { files, mut units }| {
        units.iter_mut().zip(&files).for_each(|(unit, file)| unit.path = file.file.shown);
        profiles(&units, |unit, function| match &files[unit].body {
            Body::Source { text, functions, .. } => Some(&text[functions[function].range.clone()]),
            Body::Machine(_) => None,
        })
    });
    (loaded.results.into_iter().flatten().collect(), loaded.omissions)
}

fn describe_alone(query: &Query, settings: &Settings) -> Result<Profile> {
    // The file may lie inside an image.
    let image = query.file.to_str().and_then(|path| path.split_once("!/")).filter(|_| !query.file.exists());
    let on_disk = image.map_or(query.file.clone(), |(image, _)| image.into());
    let (mut profiles, omissions) = describe(&[on_disk], settings);
    if let Some(at) = query.find(&profiles)? {
        return Ok(profiles.swap_remove(at));
    }
    if let Some(failure) = omissions.failures.first() {
        bail!("{}: {}", failure.file.shown, failure.message);
    }
    let file = query.file.display();
    bail!("{file} has no function `{}`; `weakspot rank {file} --format csv` lists them", query.function)
}

/// In a form that `similar` takes back.
fn location(profile: &Profile) -> String {
    match profile.start {
        Place::Text { line, .. } => format!("{}:{line}", printable(&profile.path)),
        Place::Address(address) => format!("{}:{address:#x}", printable(&profile.path)),
    }
}

fn write_text(neighbours: &[Neighbour], candidates: &[Profile], out: &mut dyn Write) -> io::Result<()> {
    for Neighbour { index, similarity, shared } in neighbours {
        let profile = &candidates[*index];
        writeln!(out, "{similarity:.2}  {}  {}", printable(&profile.name), location(profile))?;
        let shown: Vec<String> = shared.iter().take(SHOWN_TERMS).map(ToString::to_string).collect();
        match shared.len() {
            0 => writeln!(out, "      shares only what its callees use")?,
            1..=SHOWN_TERMS => writeln!(out, "      shares {}", printable(&shown.join(" ")))?,
            all => {
                writeln!(out, "      shares {} and {} more", printable(&shown.join(" ")), all - SHOWN_TERMS)?
            }
        }
    }
    Ok(())
}

fn as_json(asked: &Profile, neighbours: &[Neighbour], candidates: &[Profile]) -> Value {
    let identify = |profile: &Profile| {
        let (path, name) = (profile.path.as_str(), profile.name.as_str());
        match profile.start {
            Place::Text { line, .. } => json!({ "path": path, "name": name, "start_line": line }),
            Place::Address(address) => json!({ "path": path, "name": name, "address": address }),
        }
    };
    let functions = neighbours.iter().map(|neighbour| {
        let mut function = identify(&candidates[neighbour.index]);
        function["similarity"] = json!((f64::from(neighbour.similarity) * 1e4).round() / 1e4);
        function["shared"] = neighbour.shared.iter().map(ToString::to_string).collect();
        function
    });
    json!({ "version": 1, "query": identify(asked), "functions": functions.collect::<Vec<_>>() })
}
