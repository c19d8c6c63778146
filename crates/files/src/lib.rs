//! Writes files so that a full disk, an error or Ctrl-C never costs the earlier version.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tempfile::NamedTempFile;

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
    /// The temporary file and its destination. A device or a pipe, such as `/dev/null`, has none.
    staged: Option<(tempfile::TempPath, Box<Path>)>,
}

impl Output {
    pub fn create(path: &Path) -> io::Result<Output> {
        Output::open(path).map_err(|error| naming(path, error))
    }

    fn open(path: &Path) -> io::Result<Output> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok(Output { path: path.into(), file: BufWriter::new(File::create(path)?), staged: None });
        }
        // A symbolic link stays one: the file that it points to is replaced.
        let target = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
        let (file, temporary) = temporary_beside(&target)?.into_parts();
        if let Some(metadata) = existing {
            file.set_permissions(metadata.permissions())?;
        }
        Ok(Output { path: path.into(), file: BufWriter::new(file), staged: Some((temporary, target.into())) })
    }

    pub fn commit(mut self) -> io::Result<()> {
        self.flush()?;
        let Some((temporary, target)) = self.staged else { return Ok(()) };
        let synced = self.file.get_ref().sync_all();
        synced.and_then(|()| Ok(temporary.persist(target)?)).map_err(|error| naming(&self.path, error))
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

/// Unlike tempfile's own files, which are private, this one has the permissions of any new file.
fn temporary_beside(target: &Path) -> io::Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(target);
    tempfile::Builder::new().prefix(".weakspot-").make_in(folder, |path| File::create_new(path))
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
