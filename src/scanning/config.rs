//! `weakspot.toml`. It may come with the scanned tree, so no key names a program or a file to write.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Deserializer};
use weakspot_engine::{Patterns, folder_of};
use weakspot_ir::{Confidence, Rule, Severity};
use weakspot_report::Level;
use weakspot_source::Target;
use weakspot_values::library::Table;

use super::{names, read_text};

const FILE_NAME: &str = "weakspot.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    #[serde(skip)]
    pub path: PathBuf,
    /// What the paths below are relative to.
    #[serde(skip)]
    pub folder: PathBuf,
    pub paths: Vec<PathBuf>,
    pub exclude: Vec<String>,
    pub select: Option<Vec<RuleName>>,
    pub ignore: Vec<RuleName>,
    pub per_path_ignore: BTreeMap<String, Vec<RuleName>>,
    pub fail_severity: Option<LevelName<Severity>>,
    pub fail_confidence: Option<LevelName<Confidence>>,
    pub include_dirs: Vec<PathBuf>,
    pub defines: Vec<String>,
    pub compile_commands: Option<PathBuf>,
    pub target: Option<TargetName>,
    pub types: Types,
    pub functions: Table,
}

/// Where the target's types differ from those of the named target.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Types {
    int_bits: Option<Bits>,
    long_bits: Option<Bits>,
    pointer_bits: Option<Bits>,
    char_is_signed: Option<bool>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "i64")]
struct Bits(u8);

impl TryFrom<i64> for Bits {
    type Error = &'static str;

    fn try_from(bits: i64) -> Result<Bits, Self::Error> {
        [8, 16, 32, 64].contains(&bits).then_some(Bits(bits as u8)).ok_or("a width is 8, 16, 32 or 64 bits")
    }
}

pub struct RuleName(pub &'static Rule);
pub struct TargetName(pub &'static str);
pub struct LevelName<T>(pub T);

impl<'de> Deserialize<'de> for RuleName {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        named(from, names::rule).map(RuleName)
    }
}

impl<'de> Deserialize<'de> for TargetName {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        named(from, names::target).map(TargetName)
    }
}

impl<'de, T: Level> Deserialize<'de> for LevelName<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        named(from, names::level).map(LevelName)
    }
}

fn named<'de, D: Deserializer<'de>, T>(from: D, find: fn(&str) -> Result<T>) -> Result<T, D::Error> {
    find(&String::deserialize(from)?).map_err(serde::de::Error::custom)
}

impl Config {
    /// The nearest file in `folder` or above it, up to the root of its git repository.
    pub fn find(folder: &Path) -> Option<PathBuf> {
        for folder in folder.canonicalize().ok()?.ancestors() {
            let path = folder.join(FILE_NAME);
            if path.is_file() || folder.join(".git").exists() {
                return path.is_file().then_some(path);
            }
        }
        None
    }

    pub fn read(path: &Path) -> Result<Config> {
        let text = read_text(path)?;
        let config = toml::from_str(&text).map_err(|error| {
            let line = 1 + text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
            anyhow!("{}:{line}: {}", path.display(), with_suggestion(error.message()))
        })?;
        Ok(Config { path: path.to_owned(), folder: folder_of(path).canonicalize()?, ..config })
    }

    pub fn patterns(&self, patterns: &[String]) -> Result<Patterns> {
        Patterns::new(&self.folder, patterns).with_context(|| self.path.display().to_string())
    }
}

impl Types {
    pub fn applied_to(&self, target: Target) -> Target {
        Target {
            int_bits: self.int_bits.map_or(target.int_bits, |bits| bits.0),
            long_bits: self.long_bits.map_or(target.long_bits, |bits| bits.0),
            pointer_bits: self.pointer_bits.map_or(target.pointer_bits, |bits| bits.0),
            char_is_signed: self.char_is_signed.unwrap_or(target.char_is_signed),
            is_assumed: target.is_assumed && self.pointer_bits.is_none(),
            ..target
        }
    }
}

/// serde says ``unknown field `a`, expected one of `b`, `c` ``.
fn with_suggestion(message: &str) -> String {
    let message =
        message.replacen("unknown field", "unknown key", 1).replacen("unknown variant", "unknown value", 1);
    let mut quoted = message.split('`').skip(1).step_by(2);
    let meant = quoted
        .next()
        .filter(|_| message.starts_with("unknown"))
        .and_then(|typed| names::nearest(typed, quoted));
    match (meant, message.split_once(", expected")) {
        (Some(meant), Some((problem, _))) => format!("{problem}; did you mean `{meant}`?"),
        _ => message.clone(),
    }
}
