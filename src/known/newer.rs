//! A release that is newer than some fixes. Where it seems to lack one, upstream reverted or replaced that fix.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use weakspot_engine::{Body, Code, CodeFile, Project, Settings, load};
use weakspot_known::{Builder, Database, Flaw, flaws_in};

#[derive(Clone)]
pub struct Release {
    year: u16,
    tree: PathBuf,
}

impl Release {
    pub fn parse(typed: &str) -> Result<Release> {
        let parse =
            |(year, tree): (&str, &str)| Some(Release { year: year.parse().ok()?, tree: tree.into() });
        typed.split_once('=').and_then(parse).context("write it as YEAR=TREE, such as 2022=linux-6.1")
    }

    pub fn supersede(&self, builder: &mut Builder) -> Result<()> {
        let databases = [Database::open(builder.build().bytes)?];
        let in_file = |file: &CodeFile| match &file.body {
            Body::Source { text, functions, .. } => {
                functions.iter().flat_map(|it| flaws_in(&databases, &text[it.range.clone()])).collect()
            }
            Body::Machine(_) => Vec::new(),
        };
        let in_code = |code: Code| code.files.par_iter().flat_map(in_file).collect::<Vec<Flaw>>();
        let loaded =
            load(std::slice::from_ref(&self.tree), &Settings::new(Project::around(&self.tree)?), in_code);
        if let Some(failure) = loaded.omissions.failures.first() {
            bail!("{}: {}", failure.file.shown, failure.message);
        }
        builder.supersede(self.year, &loaded.results.into_iter().flatten().collect());
        Ok(())
    }
}
