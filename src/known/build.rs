//! `weakspot known build`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use weakspot_known::{Builder, Built, Fix, changed_functions};
use weakspot_report::{count, printable};

use super::newer::Release;
use super::{commits, datasets, patches};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// A data set with flawed and fixed pairs, a git repository, a source tree, a folder of patches or a patch
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Where to write the database
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Take this commit, or range of commits [default: those whose message names a CVE]
    #[arg(long = "commit", value_name = "REV")]
    commits: Vec<String>,
    /// What findings call the project [default: the data set's column, or the folder's name]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// Leave out pairs, named commits and named patches that have no CVE
    #[arg(long)]
    cve_only: bool,
    /// A release that came after the CVEs up to YEAR; leave out those that it would be reported for
    #[arg(long, value_name = "YEAR=TREE", value_parser = Release::parse)]
    newer: Vec<Release>,
}

/// What a fix is known as, and where it was made.
pub struct Label {
    names: Vec<String>,
    has_cve: bool,
    project: String,
}

impl Label {
    /// By the CVEs that `description` names, or else by `fallback`.
    pub fn new(description: &str, fallback: &str, project: &str) -> Label {
        let cves = cves_in(description);
        let has_cve = !cves.is_empty();
        Label { names: if has_cve { cves } else { vec![fallback.into()] }, has_cve, project: project.into() }
    }

    pub fn has_cve(&self) -> bool {
        self.has_cve
    }
}

/// Takes fixes from every kind of source.
pub struct Fixes {
    builder: Builder,
    project: Option<String>,
    cve_only: bool,
}

impl Fixes {
    pub fn add_function(&mut self, label: &Label, flawed: &str, fixed: &str) {
        if label.has_cve || !self.cve_only {
            let project = self.project.as_ref().unwrap_or(&label.project);
            self.builder.add(Fix { cves: &label.names, project, flawed, fixed });
        }
    }

    pub fn add_file(&mut self, label: &Label, path: &str, before: &str, after: &str) {
        match changed_functions(path, before, after) {
            Ok(changed) => {
                changed.into_iter().for_each(|[flawed, fixed]| self.add_function(label, flawed, fixed))
            }
            Err(error) => output::warning(format_args!("left out {}: {error}", printable(path))),
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    output::check_outputs([&args.output], &args.sources)?;
    let mut fixes = Fixes { builder: Builder::default(), project: args.project, cve_only: args.cve_only };
    let (mut folders, mut patch_files, mut has_repository) = (Vec::new(), Vec::new(), false);
    for source in &args.sources {
        let in_source = || format!("cannot read {}", source.display());
        if source.metadata().with_context(in_source)?.is_dir() {
            folders.push(source.as_path());
            if commits::is_repository(source) {
                has_repository = true;
                commits::add(source, &args.commits, &mut fixes).with_context(in_source)?;
            }
        } else if patches::is_patch(source) {
            patch_files.push(source.as_path());
        } else {
            datasets::add(source, &mut fixes)?;
        }
    }
    ensure!(
        has_repository || args.commits.is_empty(),
        "--commit needs the top folder of a git repository as a SOURCE"
    );
    if args.commits.is_empty() || !patch_files.is_empty() {
        patches::add(&folders, &patch_files, &mut fixes)?;
    }
    for release in &args.newer {
        release.supersede(&mut fixes.builder)?;
    }
    write(&args.output, &fixes.builder.build())
}

fn write(path: &Path, built: &Built) -> Result<()> {
    for (why, &pairs) in &built.left_out {
        output::note(format_args!("left out {}: {why}", count(pairs, "pair")));
    }
    ensure!(
        built.functions > 0,
        "found no fix to a C or C++ function, so nothing was written; a data set needs pairs, and commits and \
         patches need to name a CVE or to be named on the command line"
    );
    weakspot_files::write(path, &built.bytes)?;
    let (functions, flaws) = (count(built.functions, "function"), count(built.cves, "flaw"));
    output::note(format_args!("wrote {}: {functions} for {flaws}", path.display()));
    Ok(())
}

/// The name of a folder that the user may have given as `.`.
pub fn project_name(folder: &Path) -> String {
    let folder = folder.canonicalize().unwrap_or_default();
    folder.file_name().unwrap_or_default().to_string_lossy().trim_end_matches(".git").into()
}

/// In order and without repeats, whatever their case and their choice of `-` or `_`.
fn cves_in(text: &str) -> Vec<String> {
    let text = text.to_ascii_uppercase().replace('_', "-");
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let cve = |rest: &str| {
        let (year, number) = rest.split_once('-').filter(|(year, _)| year.len() == 4 && digits(year) == 4)?;
        (digits(number) >= 4).then(|| format!("CVE-{year}-{}", &number[..digits(number)]))
    };
    text.split("CVE-").skip(1).filter_map(cve).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn cves_are_found_however_they_are_spelt() {
    let text = "0001-cve-2021-3449.patch (CVE_2020_12345, CVE-2021-3449), not CVE-21-1234 or CVE-2021-XXXX";
    assert_eq!(cves_in(text), ["CVE-2020-12345", "CVE-2021-3449"]);
}
