use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/thermostat");
pub const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");

pub const CLEAN: &str = "int twice(int x)\n{\n    return 2 * x;\n}\n";

/// A function with a command injection on its third line.
pub fn flawed(name: &str) -> String {
    format!("void {name}(void)\n{{\n    system(getenv(\"QUERY_STRING\"));\n}}\n")
}

/// A whole program with a command injection.
pub const FLAWED_PROGRAM: &str = "#include <stdio.h>
#include <stdlib.h>
int main(void)
{
    char line[64];
    if (!fgets(line, sizeof line, stdin))
        return 1;
    return system(line) != 0;
}
";

/// A folder to run in.
pub struct Tree(TempDir);

impl Tree {
    pub fn new(files: &[(&str, &str)]) -> Tree {
        let tree = Tree(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| tree.write(path, text));
        tree
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// `words` are split at spaces.
    pub fn command(&self, program: &str, words: &str) -> Command {
        let mut command = Command::new(program);
        command.args(words.split_whitespace()).current_dir(self.0.path()).env_remove("CLICOLOR_FORCE");
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE");
        command
    }

    /// Runs another program, which must succeed.
    pub fn tool(&self, program: &str, words: &str) {
        let run = Run::from(self.command(program, words).output().unwrap());
        assert_eq!(run.status, 0, "{program} {words}: {}", run.stderr);
    }

    pub fn commit(&self) {
        self.tool("git", "init -q -b main");
        self.tool("git", "add -A");
        self.tool("git", "-c user.name=t -c user.email=t@example.org commit -qm change");
    }

    pub fn weakspot(&self, words: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_weakspot"), words)
    }

    pub fn run(&self, words: &str) -> Run {
        self.weakspot(words).output().unwrap().into()
    }

    pub fn scan(&self, words: &str) -> Run {
        self.run(&format!("scan --format json {words}"))
    }

    /// Runs with a path that may hold spaces.
    pub fn run_on(&self, path: impl AsRef<Path>, words: &str) -> Run {
        self.weakspot(words).arg(path.as_ref()).output().unwrap().into()
    }
}

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            status: output.status.code().expect("no signal"),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Two fields of each item of one of the JSON's lists, joined by a colon.
    pub fn pairs(&self, list: &str, first: &str, second: &str) -> Vec<String> {
        let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
        items(&self.json()[list])
            .iter()
            .map(|it| format!("{}:{}", text(&it[first]), text(&it[second])))
            .collect()
    }

    /// Each finding as `path:line`.
    pub fn places(&self) -> Vec<String> {
        self.pairs("findings", "path", "line")
    }

    /// Each skipped path as `path:reason`.
    pub fn skipped(&self) -> Vec<String> {
        self.pairs("skipped", "path", "reason")
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!((self.status, self.places()), (0, vec![]), "{}", self.stderr);
    }

    #[track_caller]
    pub fn assert_fails(&self, saying: &str) {
        assert!(self.status == 2 && self.stderr.contains(saying), "expected `{saying}`: {self:?}");
    }
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}
