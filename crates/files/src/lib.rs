//! Writes files so that a full disk, an error or Ctrl-C never costs the earlier version.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

/// Replaces the file at `path` with `bytes`, wholly or not at all. Errors name the path.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    write_with(path, |out| out.write_all(bytes.as_ref()))
}

/// Replaces the file at `path` with what `fill` writes, wholly or not at all. Errors name the path.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut Output) -> io::Result<()>) -> io::Result<()> {
    let mut output = Output::create(path)?;
    fill(&mut output)?;
    output.commit()
}

/// A file being written. It takes the place of its target on [`commit`](Output::commit); dropped before
/// that, it leaves the target as it was.
pub struct Output {
    path: Box<Path>,
    file: BufWriter<File>,
    /// Where it will go. A device or a pipe, such as `/dev/null`, is written directly.
    target: Option<PathBuf>,
}

impl Output {
    pub fn create(path: &Path) -> io::Result<Output> {
        Output::open(path).map_err(|error| naming(path, error))
    }

    fn open(path: &Path) -> io::Result<Output> {
        let target = match fs::metadata(path) {
            Ok(existing) if !existing.is_file() => None,
            // A symbolic link stays one: the file that it points to is replaced.
            Ok(_) => Some(fs::canonicalize(path)?),
            Err(_) => Some(std::path::absolute(path)?),
        };
        // The draft has no name, so that Ctrl-C leaves nothing behind.
        let file = target
            .as_deref()
            .map_or_else(|| File::create(path), |it| tempfile::tempfile_in(folder_of(it)))?;
        Ok(Output { path: path.into(), file: BufWriter::new(file), target })
    }

    pub fn commit(mut self) -> io::Result<()> {
        self.flush()?;
        let Some(target) = &self.target else { return Ok(()) };
        replace(target, self.file.get_mut()).map_err(|error| naming(&self.path, error))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|error| naming(&self.path, error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(|error| naming(&self.path, error))
    }
}

fn replace(target: &Path, draft: &mut File) -> io::Result<()> {
    // Unlike tempfile's own files, which are private, this one has the permissions of any new file.
    let mut copy = tempfile::Builder::new()
        .prefix(".weakspot-")
        .make_in(folder_of(target), |it| File::create_new(it))?;
    if let Ok(existing) = fs::metadata(target) {
        copy.as_file().set_permissions(existing.permissions())?;
    }
    draft.rewind()?;
    io::copy(draft, copy.as_file_mut())?;
    copy.as_file().sync_all()?;
    copy.persist(target)?;
    Ok(())
}

fn folder_of(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

fn naming(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_keeps_the_earlier_file_and_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("report");
        write(&path, "first").unwrap();
        let result = write_with(&path, |out| out.write_all(b"sec").and(Err(io::Error::other("disk full"))));
        assert!(result.is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "first");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn a_draft_is_never_seen_in_the_folder() {
        let folder = tempfile::tempdir().unwrap();
        let mut output = Output::create(&folder.path().join("report")).unwrap();
        output.write_all(b"half").and_then(|()| output.flush()).unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn an_error_names_the_path() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("missing/report");
        let message = write(&path, "").unwrap_err().to_string();
        assert!(message.starts_with(&format!("cannot write {}: ", path.display())), "{message}");
    }

    #[cfg(unix)]
    #[test]
    fn a_link_and_its_targets_permissions_survive() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let (link, target) = (folder.path().join("link"), folder.path().join("target"));
        fs::write(&target, "old").unwrap();
        fs::set_permissions(&target, fs::Permissions::from_mode(0o600)).unwrap();
        symlink(&target, &link).unwrap();
        write(&link, "new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&target).unwrap(), "new");
        assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o600);
    }
}
