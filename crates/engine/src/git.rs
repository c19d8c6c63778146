//! Reads git repositories without running anything that their configuration names.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// git, to be run in `folder`, with no file monitor, hooks, pager, signature check or network.
///
/// Use it only to read objects and the index. A command that compares with the working tree runs the
/// repository's filters, and one that prints a diff needs `--no-ext-diff --no-textconv`.
pub fn command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("-C").arg(folder).arg("--no-pager").stdin(Stdio::null());
    for setting in ["core.fsmonitor=", "core.hooksPath=/dev/null", "log.showSignature=false"] {
        git.args(["-c", setting]);
    }
    // A partial clone would fetch missing objects, through whatever program it names for that.
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "").env("GIT_OPTIONAL_LOCKS", "0");
    // A hook sets these for its own repository, which need not be the one in `folder`.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    git
}

/// What git prints; when it fails, the error is what it said.
pub fn output(folder: &Path, arguments: &[&str]) -> io::Result<Vec<u8>> {
    let output = command(folder).args(arguments).output().map_err(cannot_run)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(io::Error::other(said.trim().trim_start_matches("fatal: ").to_owned()))
}

/// The NUL-separated records that `-z` asks for.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

pub(crate) fn path(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// The contents of the named objects, in order.
pub fn blobs(folder: &Path, ids: &[String]) -> io::Result<Vec<Vec<u8>>> {
    let mut git = command(folder);
    git.args(["cat-file", "--batch", "--buffer"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = git.spawn().map_err(cannot_run)?;
    let (mut requests, replies) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
    let blobs = std::thread::scope(|scope| {
        // Should git stop early, the reader says so.
        scope.spawn(move || requests.write_all((ids.join("\n") + "\n").as_bytes()));
        let mut replies = BufReader::new(replies);
        ids.iter().map(|id| read_blob(&mut replies, id)).collect()
    });
    child.wait()?;
    blobs
}

fn read_blob(replies: &mut impl BufRead, id: &str) -> io::Result<Vec<u8>> {
    let mut header = String::new();
    replies.read_line(&mut header)?;
    let size: u64 = (header.split_whitespace().nth(2).and_then(|size| size.parse().ok()))
        .ok_or_else(|| io::Error::other(format!("the repository lacks the object {id}")))?;
    let mut blob = Vec::new();
    replies.take(size + 1).read_to_end(&mut blob)?;
    blob.pop();
    Ok(blob)
}

fn cannot_run(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot run git: {error}"))
}
