//! What a build would tell the compiler: from flags, the configuration and `compile_commands.json`.

use std::path::{Path, PathBuf};

use path_clean::clean;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use weakspot_source::{Options, Target};

use crate::Project;
use crate::project::spell;

#[derive(Default)]
pub struct Build {
    /// For files that have no compile command. Its include folders are those of all files.
    common: Options,
    by_file: FxHashMap<PathBuf, Options>,
}

/// An entry of `compile_commands.json`. It is only ever read as words.
#[derive(Deserialize)]
pub struct CompileCommand {
    directory: PathBuf,
    file: PathBuf,
    #[serde(default)]
    arguments: Vec<String>,
    #[serde(default)]
    command: String,
}

impl Build {
    /// `include_folders` are absolute. They and `defines` win over what the commands say.
    pub fn new(
        project: &Project,
        target: Target,
        include_folders: &[PathBuf],
        defines: &[String],
        commands: &[CompileCommand],
    ) -> Build {
        let key = |folder: &Path| spell(project.relative(folder)).to_string();
        let include_folders: Vec<_> = include_folders.iter().map(|folder| key(folder)).collect();
        let mut common = Options { include_folders, defines: defines.to_vec(), target };
        let moved = Relocation::find(project, commands);
        let mut by_file = FxHashMap::default();
        let mut all_folders = Vec::new();
        for command in commands {
            let locate = |path: &Path| moved.apply(clean(command.directory.join(path)));
            let Flags { folders, defines: own_defines } = command.flags();
            let mut options = common.clone();
            options.include_folders.extend(folders.iter().map(|folder| key(&locate(folder.as_ref()))));
            let is_overridden = |own: &String| defines.iter().any(|it| macro_name(it) == macro_name(own));
            options.defines.extend(own_defines.into_iter().filter(|own| !is_overridden(own)));
            all_folders.extend(options.include_folders.clone());
            by_file.entry(project.relative(&locate(&command.file)).to_owned()).or_insert(options);
        }
        let mut seen = FxHashSet::default();
        common.include_folders.extend(all_folders);
        common.include_folders.retain(|folder| seen.insert(folder.clone()));
        Build { common, by_file }
    }

    pub(crate) fn for_headers(&self) -> &Options {
        &self.common
    }

    pub(crate) fn for_file(&self, in_project: &Path) -> &Options {
        self.by_file.get(in_project).unwrap_or(&self.common)
    }

    pub(crate) fn all_include_folders(&self) -> impl Iterator<Item = &Path> {
        self.common.include_folders.iter().map(Path::new)
    }
}

#[derive(Default, Debug, PartialEq)]
struct Flags {
    folders: Vec<String>,
    defines: Vec<String>,
}

impl CompileCommand {
    /// `folder` holds the database, and is absolute.
    pub fn parse_all(json: &str, folder: &Path) -> serde_json::Result<Vec<CompileCommand>> {
        let mut commands: Vec<CompileCommand> = serde_json::from_str(json)?;
        commands.iter_mut().for_each(|command| command.directory = folder.join(&command.directory));
        Ok(commands)
    }

    fn flags(&self) -> Flags {
        let mut words = self.arguments.iter().cloned().chain(shlex::Shlex::new(&self.command));
        let mut flags = Flags::default();
        while let Some(word) = words.next() {
            let known = ["-I", "-isystem", "-iquote", "-idirafter", "-D", "-U"];
            let Some(flag) = known.into_iter().find(|flag| word.starts_with(flag)) else { continue };
            let attached = Some(&word[flag.len()..]).filter(|value| !value.is_empty());
            let Some(value) = attached.map(str::to_owned).or_else(|| words.next()) else { break };
            if let "-D" | "-U" = flag {
                flags.defines.retain(|define| macro_name(define) != macro_name(&value));
                flags.defines.extend((flag == "-D").then_some(value));
            } else {
                flags.folders.push(value);
            }
        }
        flags
    }
}

fn macro_name(define: &str) -> &str {
    define.split(['=', '(']).next().unwrap_or(define)
}

/// A compilation database holds absolute paths, which go stale when its tree is copied elsewhere.
struct Relocation<'a> {
    from: Option<PathBuf>,
    to: &'a Path,
}

impl Relocation<'_> {
    /// The outermost folder that, replaced by the project's root, makes a listed file exist.
    fn find<'a>(project: &'a Project, commands: &[CompileCommand]) -> Relocation<'a> {
        const FILES_TRIED: usize = 100;
        let files = commands.iter().take(FILES_TRIED).map(|it| clean(it.directory.join(&it.file)));
        let old_root = |file: PathBuf| {
            let fits = |root: &&Path| file.strip_prefix(root).is_ok_and(|it| project.root.join(it).is_file());
            file.ancestors().filter(fits).last().map(Path::to_owned)
        };
        let is_in_place = files.clone().any(|file| file.starts_with(&project.root) && file.is_file());
        Relocation { from: files.filter(|_| !is_in_place).find_map(old_root), to: &project.root }
    }

    fn apply(&self, path: PathBuf) -> PathBuf {
        self.from
            .as_ref()
            .and_then(|from| path.strip_prefix(from).ok())
            .map_or(path.clone(), |it| self.to.join(it))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_read_in_every_spelling() {
        let command = r#"cc -Ia -I "b c" -isystem d -DX=1 -D Y -DNAME=\"n\" -UY -DX=2 -c f.c"#;
        let entry = CompileCommand {
            directory: "/".into(),
            file: "f.c".into(),
            arguments: vec![],
            command: command.into(),
        };
        let Flags { folders, defines } = entry.flags();
        assert_eq!(folders, ["a", "b c", "d"]);
        assert_eq!(defines, ["NAME=\"n\"", "X=2"]);
    }
}
