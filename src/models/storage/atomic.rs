//! Writes a file so that its path always holds the whole old contents or the whole new ones.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::write_behind::WriteBehind;
use crate::base::error::{Error, Result};
use crate::base::terminal::Stdout;
use crate::text::input::compression::Compression;

/// Gives `fill` a temporary file beside `path`, syncs it, and renames it to `path`. The contents are compressed if the
/// name says so, because other programs go by the name.
///
/// A file that is replaced keeps its permissions, and a symbolic link keeps pointing to it. Pipes, devices
/// and standard output (`-`) cannot be replaced, so they are written as they are. A file that cannot be renamed over,
/// such as a bind mount, is refused: writing into it would end any process that has it mapped.
pub fn write_atomically(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    write_uncompressed(path, |out| match Compression::of_name(path) {
        Some(compression) => compression.compress(out, fill),
        None => fill(out),
    })
}

/// As [`write_atomically`], whatever the name says.
pub fn write_uncompressed(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let written = WriteTarget::of(path).and_then(|target| match target {
        WriteTarget::Stdout => match buffered(Stdout::lock(), fill) {
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            other => other,
        },
        WriteTarget::Stream => buffered(OpenOptions::new().append(true).open(path)?, fill),
        WriteTarget::File { path, old } => replace(&path, old, |file| buffered(WriteBehind::new(file), fill)),
    });
    written.map_err(|cause| Error::io("write", path.display(), cause))
}

/// Whether `path` can take [`write_with_late_header`].
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub fn is_seekable(path: &Path) -> bool {
    Compression::of_name(path).is_none() && matches!(WriteTarget::of(path), Ok(WriteTarget::File { .. }))
}

/// As [`write_atomically`]. The bytes that `fill` returns then replace the first that it wrote.
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub fn write_with_late_header(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<Vec<u8>>,
) -> Result<()> {
    let written = WriteTarget::of(path).and_then(|target| match target {
        WriteTarget::File { path, old } => replace(&path, old, |mut file| {
            let header = buffered(WriteBehind::new(file), fill)?;
            file.rewind().and_then(|()| file.write_all(&header))
        }),
        _ => Err(io::ErrorKind::NotSeekable.into()),
    });
    written.map_err(|cause| Error::io("write", path.display(), cause))
}

fn replace(path: &Path, old: Option<Metadata>, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let file = PendingFile::for_target(path, old.as_ref())?;
    if let Some(old) = &old {
        inherit(file.file(), old);
    }
    fill(file.file())?;
    file.file().sync_all()?;
    file.rename_to(path).map_err(|cause| explain(cause, old.as_ref()))?;
    // Some file systems cannot sync a folder, and the file is in place either way.
    let _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
    Ok(())
}

/// The error for a file that cannot be renamed over.
fn pinned() -> io::Error {
    io::Error::other(
        "it cannot be replaced by renaming, and writing into it would crash programs that have it open; make its \
         folder writable, mount the folder and not the file, or choose another name",
    )
}

/// Gives the remedy, if `cause` says that the `old` file is a mount point or that its folder is not ours to change.
fn explain(cause: io::Error, old: Option<&Metadata>) -> io::Error {
    use io::ErrorKind::{CrossesDevices, PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    match cause.kind() {
        ResourceBusy | CrossesDevices | PermissionDenied | ReadOnlyFilesystem if old.is_some() => pinned(),
        _ => cause,
    }
}

#[cfg(target_os = "linux")]
fn is_mount_point(path: &Path) -> bool {
    use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};
    statx(CWD, path, AtFlags::empty(), StatxFlags::empty())
        .is_ok_and(|file| file.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

#[cfg(not(target_os = "linux"))]
fn is_mount_point(_: &Path) -> bool {
    false
}

/// In a sticky folder, such as `/tmp`, only root and the owners of the file and the folder may replace a file.
#[cfg(unix)]
fn is_kept_by_sticky_bit(folder: &Metadata, old: &Metadata, ours: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    folder.mode() & 0o1000 != 0 && ![0, folder.uid(), old.uid()].contains(&ours.uid())
}

#[cfg(not(unix))]
fn is_kept_by_sticky_bit(_: &Metadata, _: &Metadata, _: &Metadata) -> bool {
    false
}

/// Whether writing to `path` would replace a file that is not empty.
pub fn replaces_contents(path: &Path) -> bool {
    matches!(WriteTarget::of(path), Ok(WriteTarget::File { old: Some(old), .. }) if old.len() > 0)
}

/// Whether `path` is a name of standard output.
pub fn is_stdout(path: &Path) -> bool {
    path == Path::new("-") || path == Path::new("/dev/stdout")
}

/// Fails as [`write_atomically`] would for a missing folder, missing rights or a mounted file, and changes nothing.
pub fn check_writable(path: &Path) -> Result<()> {
    let checked = WriteTarget::of(path).and_then(|target| match target {
        WriteTarget::File { path, old } => PendingFile::for_target(&path, old.as_ref()).map(drop),
        // To open a pipe would wait for its reader, and to close it would end what that reads.
        WriteTarget::Stdout | WriteTarget::Stream => Ok(()),
    });
    checked.map_err(|cause| Error::io("write", path.display(), cause))
}

fn buffered<T>(to: impl Write, fill: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
    let mut writer = BufWriter::with_capacity(1 << 20, to);
    let result = fill(&mut writer)?;
    writer.flush().map(|()| result)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Best effort: not every file system has owners and modes, and only root may give a file away.
fn inherit(file: &File, old: &Metadata) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ =
            fchown(file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(file, None, Some(old.gid())));
    }
    let _ = file.set_permissions(old.permissions());
}

enum WriteTarget {
    Stdout,
    Stream,
    /// `path` is past any symbolic links.
    File {
        path: PathBuf,
        old: Option<Metadata>,
    },
}

impl WriteTarget {
    fn of(path: &Path) -> io::Result<Self> {
        if is_stdout(path) {
            return Ok(Self::Stdout);
        }
        let old = match fs::metadata(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && path.file_name().is_some() => None,
            other => Some(other?),
        };
        if old.as_ref().is_some_and(Metadata::is_dir)
            || path.to_string_lossy().ends_with(std::path::is_separator)
        {
            return Err(io::Error::other("it is a folder; give the name of a file"));
        }
        if let Some(old) = &old {
            if !old.is_file() {
                return Ok(Self::Stream);
            }
            // A rename would get past a file's write protection.
            OpenOptions::new().write(true).open(path)?;
        }
        // `metadata` has refused a circle of links. `canonicalize` would refuse a link to a file to come.
        let mut path = path.to_owned();
        while !names_a_descriptor(&path) {
            match fs::read_link(&path) {
                Ok(next) => path = folder_of(&path).join(next),
                Err(_) => return Ok(Self::File { path, old }),
            }
        }
        Ok(Self::Stream)
    }
}

/// Whether a path stands for a file that is already open. Its reader would not see a file renamed over that path.
fn names_a_descriptor(path: &Path) -> bool {
    path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd")
}

/// A file that goes away unless it is given its final name.
enum PendingFile {
    /// A file with no name, so not even `kill -9` leaves it behind.
    #[cfg(target_os = "linux")]
    Unnamed(File),
    Named(NamedTempFile),
}

impl PendingFile {
    /// Makes a file beside `path`. Fails if that file could not be renamed over the `old` file there.
    fn for_target(path: &Path, old: Option<&Metadata>) -> io::Result<Self> {
        let folder = folder_of(path);
        let pending = Self::create(folder).map_err(|cause| explain(cause, old))?;
        if let Some(old) = old
            && (is_mount_point(path)
                || is_kept_by_sticky_bit(&folder.metadata()?, old, &pending.file().metadata()?))
        {
            return Err(pinned());
        }
        Ok(pending)
    }

    fn create(folder: &Path) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{Mode, OFlags, open};
            // NFS, for one, has no unnamed files, and only /proc can give one a name.
            if let Ok(file) =
                open(folder, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, Mode::from(0o666))
                    .map(File::from)
                && descriptor_path(&file).exists()
            {
                return Ok(Self::Unnamed(file));
            }
        }
        // `File::create_new` gives the usual permissions, where `tempfile`'s own files are private.
        names().make_in(folder, |name| File::create_new(name)).map(Self::Named)
    }

    fn file(&self) -> &File {
        match self {
            #[cfg(target_os = "linux")]
            Self::Unnamed(file) => file,
            Self::Named(file) => file.as_file(),
        }
    }

    fn rename_to(self, path: &Path) -> io::Result<()> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Unnamed(file) => {
                use rustix::fs::{AtFlags, CWD, linkat};
                let link = |name: &Path| {
                    linkat(CWD, descriptor_path(&file), CWD, name, AtFlags::SYMLINK_FOLLOW)
                        .map_err(io::Error::from)
                };
                match link(path) {
                    // A link cannot replace a file, so the new one has a temporary name for an instant.
                    Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                        Ok(names().make_in(folder_of(path), link)?.persist(path)?)
                    }
                    other => other,
                }
            }
            Self::Named(file) => match file.persist(path) {
                Err(refusal) if cfg!(windows) && refusal.error.kind() == io::ErrorKind::PermissionDenied => {
                    replace_mapped(refusal.file, path)
                }
                other => Ok(other.map(drop)?),
            },
        }
    }
}

/// Windows lets a mapped file be renamed, but not replaced or deleted. So the old file is moved aside, where the
/// programs that map it keep it, and the first such save after they end deletes it.
fn replace_mapped(new: NamedTempFile, path: &Path) -> io::Result<()> {
    let folder = folder_of(path);
    let prefix = format!(".{}.w2v-old-", path.file_name().unwrap_or_default().display());
    let aside = tempfile::Builder::new().prefix(&prefix).tempfile_in(folder)?.into_temp_path().to_path_buf();
    fs::rename(path, &aside)?;
    if let Err(refusal) = new.persist(path) {
        return fs::rename(&aside, path).and(Err(refusal.error));
    }
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

fn names() -> tempfile::Builder<'static, 'static> {
    let mut names = tempfile::Builder::new();
    names.prefix(".w2v-").suffix(".tmp");
    names
}

#[cfg(target_os = "linux")]
fn descriptor_path(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)).into()
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn write(path: &Path, text: &str) {
        write_atomically(path, |out| out.write_all(text.as_bytes())).unwrap();
    }

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_mapped_file_is_moved_aside_and_comes_back_if_the_new_one_fails() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        write(&path, "old");
        write(&folder.path().join(".model.w2v-old-left"), "older");
        let pending = || NamedTempFile::new_in(&folder).unwrap();

        let vanished = pending();
        fs::remove_file(&vanished).unwrap();
        assert!(replace_mapped(vanished, &path).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");

        let new = pending();
        fs::write(&new, "new").unwrap();
        replace_mapped(new, &path).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        write(&path, "old");
        let error = write_atomically(&path, |out| {
            out.write_all(&vec![0; 3 << 20])?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(error.unwrap_err().to_string().contains("free some space"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn a_new_file_has_the_usual_permissions_and_an_old_one_keeps_its_own() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        let usual = folder.path().join("usual");
        fs::write(&usual, "").unwrap();
        write(&path, "old");
        assert_eq!(mode(&path), mode(&usual));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o604)).unwrap();
        write(&path, "new");
        assert_eq!((mode(&path), fs::read_to_string(&path).unwrap().as_str()), (0o604, "new"));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }

    #[test]
    fn a_symbolic_link_is_written_through() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("latest");
        symlink("model", &link).unwrap();
        for text in ["to a file to come", "to a file that is there"] {
            write(&link, text);
            assert!(link.is_symlink());
            assert_eq!(fs::read_to_string(folder.path().join("model")).unwrap(), text);
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_named_pipe_stays_a_pipe() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("pipe");
        rustix::fs::mkfifoat(rustix::fs::CWD, &path, 0o600.into()).unwrap();
        check_writable(&path).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| write(&path, "through"));
            assert_eq!(fs::read_to_string(&path).unwrap(), "through");
        });
        assert!(!path.is_file());
    }

    #[test]
    fn the_check_refuses_folders_and_missing_folders_and_creates_nothing() {
        let folder = tempfile::tempdir().unwrap();
        for path in ["", "missing/", "missing/model"] {
            assert!(check_writable(&folder.path().join(path)).is_err(), "{path}");
        }
        check_writable(&folder.path().join("model")).unwrap();
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
}
