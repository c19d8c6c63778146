//! What a scan is told, besides its paths.

use weakspot_binary::Cpu;
use weakspot_ir::Rule;
use weakspot_known::Database;
use weakspot_models::Model;
use weakspot_values::Library;

use crate::{Build, Patterns, Project, Ranking};

pub struct Settings {
    pub project: Project,
    pub respect_gitignore: bool,
    pub excluded: Option<Patterns>,
    pub build: Build,
    pub raw_image: RawImage,
    pub rules: Vec<&'static Rule>,
    /// Rules that are off for some paths.
    pub rules_off: Vec<(Patterns, Vec<&'static Rule>)>,
    /// `None` for the built-in table, which is then loaded only if something is analysed.
    pub library: Option<Library>,
    pub databases: Vec<Database>,
    /// A model of slices, in place of the built-in one.
    pub judge: Option<Model>,
    pub ranking: Option<Ranking>,
    pub progress: Box<dyn Progress>,
}

impl Settings {
    /// Every rule, no ranking and no progress.
    pub fn new(project: Project) -> Settings {
        Settings {
            project,
            respect_gitignore: true,
            excluded: None,
            build: Build::default(),
            raw_image: RawImage::default(),
            rules: crate::rules(),
            rules_off: Vec::new(),
            library: None,
            databases: vec![Database::builtin()],
            judge: None,
            ranking: None,
            progress: Box::new(()),
        }
    }
}

/// How to read machine code that has no header to say so.
#[derive(Default)]
pub struct RawImage {
    pub cpu: Option<&'static Cpu>,
    pub base: Option<u64>,
}

/// Work is counted in bytes of code. More turns up as images are opened.
pub trait Progress: Sync {
    fn expect(&self, _bytes: u64) {}
    fn advance(&self, _bytes: u64) {}
    fn describe(&self, _activity: &str) {}
}

impl Progress for () {}
