//! Writing a file so that a failure leaves the earlier one whole.

use atomic_write_file::AtomicWriteFile;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// As many links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// Large enough that system calls take little of the time.
const BUFFER_BYTES: usize = 1 << 16;

/// What a path stands for, once its links are followed.
enum Destination {
    /// A regular file, or none yet. It is replaced in one step.
    File(PathBuf),
    /// Writing through a second descriptor would start at another place in a redirected file.
    StandardOutput,
    /// A device, a pipe or another open descriptor. It cannot be replaced, so it is appended to.
    Stream,
}

impl Destination {
    fn of(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| existing.is_dir()) {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let mut path = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            let folder = fs::canonicalize(path.parent().unwrap_or(&path))?;
            let lists_descriptors =
                folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"));
            if lists_descriptors {
                return Ok(if path.ends_with("1") { Self::StandardOutput } else { Self::Stream });
            }
            match fs::read_link(&path) {
                Ok(target) => path = folder.join(target),
                Err(_) if existing.as_ref().is_none_or(fs::Metadata::is_file) => return Ok(Self::File(path)),
                Err(_) => return Ok(Self::Stream),
            }
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }
}

/// Fails now if [`write_atomically`] could not begin on this path. It changes nothing.
pub fn check_writable(path: &Path) -> io::Result<()> {
    match Destination::of(path)? {
        Destination::File(path) => {
            // A name that is too long shows only when it is looked up.
            path.try_exists()?;
            AtomicWriteFile::open(path)?.discard()
        }
        Destination::StandardOutput | Destination::Stream => Ok(()),
    }
}

/// Fills a temporary file beside `path`, and puts it in place of `path` only if all went well.
///
/// On Linux that file has no name until then, so nothing is left even if the process is killed. A
/// symbolic link is followed, and an existing file keeps its permissions. A device, a pipe or an
/// open descriptor such as `/dev/stdout` is appended to.
pub fn write_atomically<E: From<io::Error>>(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<(), E> {
    let write = |sink: &mut dyn Write| -> Result<(), E> {
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, sink);
        fill(&mut writer)?;
        Ok(writer.flush()?)
    };
    match Destination::of(path)? {
        Destination::StandardOutput => write(&mut io::stdout().lock()),
        Destination::Stream => write(&mut File::options().append(true).open(path)?),
        Destination::File(path) => {
            let mut file = AtomicWriteFile::open(path)?;
            write(&mut file)?;
            Ok(file.commit()?)
        }
    }
}
