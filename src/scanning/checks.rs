//! The arguments that say what to look for: rules, models and databases.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use weakspot_engine::{Order, Ranking};
use weakspot_ir::Rule;
use weakspot_known::Database;
use weakspot_models::{Model, Subject};
use weakspot_values::Library;

use super::config::{Config, RuleName};
use super::names;
use super::setup::Setup;

#[derive(clap::Args)]
#[command(next_help_heading = "Rules and models")]
pub struct Checks {
    /// Run only these rules; `weakspot explain` lists them
    #[arg(long, value_name = "RULE,...", value_delimiter = ',', value_parser = names::rule)]
    select: Vec<&'static Rule>,
    /// Turn these rules off
    #[arg(long, value_name = "RULE,...", value_delimiter = ',', value_parser = names::rule)]
    ignore: Vec<&'static Rule>,
    /// Use this model in place of the built-in one for what it reads
    #[arg(long = "model", value_name = "FILE")]
    models: Vec<PathBuf>,
    /// Add a database from `weakspot known build`
    #[arg(long = "known", value_name = "FILE")]
    databases: Vec<PathBuf>,
}

impl Checks {
    /// The scan will rank `top` functions in `order`.
    pub fn apply(&self, setup: &mut Setup, order: Order, top: usize) -> Result<()> {
        let Setup { settings, config, .. } = setup;
        settings.rules = self.rules(config);
        for (pattern, names) in &config.per_path_ignore {
            settings.rules_off.push((config.patterns(std::slice::from_ref(pattern))?, rules_of(names)));
        }
        if !config.functions.is_empty() {
            let library = settings.library.insert(Library::builtin().clone());
            library.extend(config.functions.clone()).with_context(|| config.path.display().to_string())?;
        }
        for path in &self.databases {
            let database =
                open_database(path).with_context(|| format!("cannot use the database {}", path.display()));
            settings.databases.push(database?);
        }
        let mut models = self.open_models()?;
        settings.judge = models.extract_if(.., |model| model.subject() == Subject::Slice).next();
        settings.ranking = (top > 0).then_some(Ranking { order, top, models });
        Ok(())
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.models.iter().chain(&self.databases)
    }

    /// `--select` replaces both of the configuration's lists; `--ignore` adds to them.
    fn rules(&self, config: &Config) -> Vec<&'static Rule> {
        let (selected, ignored) = match &self.select[..] {
            [] => (config.select.as_deref().map(rules_of), rules_of(&config.ignore)),
            selected => (Some(selected.to_vec()), Vec::new()),
        };
        let mut rules = weakspot_engine::rules();
        rules.retain(|rule| selected.as_ref().is_none_or(|selected| selected.contains(rule)));
        rules.retain(|rule| !ignored.contains(rule) && !self.ignore.contains(rule));
        rules
    }

    fn open_models(&self) -> Result<Vec<Model>> {
        let mut models: Vec<Model> = Vec::new();
        for path in &self.models {
            let model = Model::open(path)?;
            if let Some(at) = models.iter().position(|other| other.subject() == model.subject()) {
                let (first, second) = (self.models[at].display(), path.display());
                bail!("{first} and {second} read the same kind of code; give one of them");
            }
            models.push(model);
        }
        Ok(models)
    }
}

fn rules_of(names: &[RuleName]) -> Vec<&'static Rule> {
    names.iter().map(|name| name.0).collect()
}

fn open_database(path: &Path) -> Result<Database> {
    const HEAD_BYTES: u64 = 64;
    // The head comes first, so that a huge file of another kind is refused unread.
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes)?;
    if Database::open(bytes.clone()).err() != Some(weakspot_known::Error::NotADatabase) {
        file.read_to_end(&mut bytes)?;
    }
    Ok(Database::open(bytes)?)
}
