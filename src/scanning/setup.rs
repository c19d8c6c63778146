//! The arguments that say which code to read and how, joined with the configuration into settings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use weakspot_binary::Cpu;
use weakspot_engine::{Build, CompileCommand, Project, RawImage, Settings, folder_of};
use weakspot_source::Target;

use super::config::Config;
use super::progress::Bar;
use super::{names, read_text};
use crate::output;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading code")]
pub struct Inputs {
    /// Files and folders: source, binaries or firmware images [default: .]
    #[arg(value_name = "PATH", help_heading = None)]
    paths: Vec<PathBuf>,
    /// Look for headers here first
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// The type widths of source, and the CPU of a raw image: avr, cortex-m, mips, x86-64, ...
    #[arg(long, value_name = "NAME", value_parser = names::target)]
    target: Option<&'static str>,
    /// Where a raw image is loaded, such as 0x08000000
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    base: Option<u64>,
    /// Also read what git ignores
    #[arg(long)]
    no_ignore: bool,
    /// Read this configuration, not the nearest weakspot.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Read no weakspot.toml, as for a tree that shouldn't choose its own rules
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
}

fn address(typed: &str) -> Result<u64> {
    let hexadecimal = typed.strip_prefix("0x").or(typed.strip_prefix("0X"));
    let parsed = hexadecimal.map_or_else(|| typed.parse(), |digits| u64::from_str_radix(digits, 16));
    // 08000000 is surely not meant as decimal.
    let is_ambiguous = hexadecimal.is_none() && typed.len() > 1 && typed.starts_with('0');
    parsed.ok().filter(|_| !is_ambiguous).context("write an address as 0x08000000, or in decimal")
}

pub struct Setup {
    pub paths: Vec<PathBuf>,
    /// Dropping them clears the progress bar.
    pub settings: Settings,
    pub config: Config,
}

impl Inputs {
    pub fn set_up(&self) -> Result<Setup> {
        let first = self.paths.first().map_or(Path::new("."), PathBuf::as_path);
        let nearest = || Config::find(folder_of(first)).filter(|_| !self.no_config);
        let config =
            self.config.clone().or_else(nearest).map_or(Ok(Config::default()), |it| Config::read(&it))?;
        let paths = match (&self.paths[..], &config.paths[..]) {
            ([], []) => vec![first.to_owned()],
            ([], paths) => paths.iter().map(|path| config.folder.join(path)).collect(),
            (paths, _) => paths.to_vec(),
        };
        let project = Project::around(&paths[0]).context("cannot find the working folder")?;
        let target_name = self.target.or(config.target.as_ref().map(|it| it.0));
        let target = config.types.applied_to(target_name.and_then(Target::named).unwrap_or_default());
        // Of two definitions, the later holds.
        let defines = [&config.defines[..], &self.defines].concat();
        let commands = compile_commands(&config, [folder_of(&paths[0]), &project.root])?;
        let settings = Settings {
            respect_gitignore: !self.no_ignore,
            excluded: (!config.exclude.is_empty()).then(|| config.patterns(&config.exclude)).transpose()?,
            build: Build::new(&project, target, &self.include_folders(&config), &defines, &commands),
            raw_image: RawImage { cpu: target_name.and_then(Cpu::named), base: self.base },
            progress: Box::new(Bar::new()),
            ..Settings::new(project)
        };
        Ok(Setup { paths, settings, config })
    }

    /// One that is missing is only a warning: an SDK isn't on every machine that scans.
    fn include_folders(&self, config: &Config) -> Vec<PathBuf> {
        let configured = config.include_dirs.iter().map(|dir| config.folder.join(dir));
        let locate = |dir: PathBuf| {
            let warn = |error| {
                output::warning(format_args!("cannot use the include folder {}: {error}", dir.display()))
            };
            dir.canonicalize().map_err(warn).ok()
        };
        self.include_dirs.iter().cloned().chain(configured).filter_map(locate).collect()
    }
}

/// The configured database, or the first that is in one of `folders` or in its `build`.
fn compile_commands(config: &Config, folders: [&Path; 2]) -> Result<Vec<CompileCommand>> {
    let places = folders.into_iter().flat_map(|folder| [folder.to_owned(), folder.join("build")]);
    let present = || places.map(|place| place.join("compile_commands.json")).find(|path| path.is_file());
    let configured = config.compile_commands.as_ref().map(|path| config.folder.join(path));
    let Some(path) = configured.or_else(present) else { return Ok(Vec::new()) };
    CompileCommand::parse_all(&read_text(&path)?, &folder_of(&path).canonicalize()?)
        .with_context(|| format!("{} is not a compilation database", path.display()))
}
