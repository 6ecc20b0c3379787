//! Writing a file so that a failure leaves the earlier one whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Fills a temporary file beside `path`, and renames it over `path` only if all went well.
///
/// A symbolic link is followed, and an existing file keeps its permissions. A device or a pipe
/// cannot be replaced, so it is written directly.
pub fn write_atomically<E: From<io::Error>>(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<(), E> {
    let write = |file: &File| -> Result<(), E> {
        let mut writer = BufWriter::with_capacity(1 << 16, file);
        fill(&mut writer)?;
        Ok(writer.flush()?)
    };
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return write(&File::create(path)?);
    }
    let target = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let folder = target.parent().unwrap_or(&target);
    let temporary = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Some(existing) = existing {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    write(temporary.as_file())?;
    temporary.as_file().sync_all()?;
    temporary.persist(&target).map_err(|failure| failure.error)?;
    Ok(())
}
