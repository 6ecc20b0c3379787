//! Lets the user end long work, without losing its result or leaving a temporary file.

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// The exit code of a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

/// Catches Ctrl-C and termination, from when it is made.
pub struct Signals {
    /// Set by the first Ctrl-C. A second one ends the program at once.
    pub interrupt: Arc<AtomicBool>,
    /// Whether no file is being written, so that termination may take effect.
    is_between_files: Arc<AtomicBool>,
    /// A termination that came while one was.
    deferred: Arc<AtomicUsize>,
}

impl Signals {
    pub fn catch() -> Result<Self> {
        let interrupt = Arc::new(AtomicBool::new(false));
        let is_between_files = Arc::new(AtomicBool::new(true));
        let deferred = Arc::new(AtomicUsize::new(0));
        flag::register_conditional_shutdown(SIGINT, INTERRUPTED.into(), Arc::clone(&interrupt))?;
        flag::register(SIGINT, Arc::clone(&interrupt))?;
        flag::register_conditional_default(SIGTERM, Arc::clone(&is_between_files))?;
        flag::register_usize(SIGTERM, Arc::clone(&deferred), SIGTERM as usize)?;
        Ok(Self { interrupt, is_between_files, deferred })
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }

    /// Fails if either signal has come, so that a long write can give up.
    pub fn check(&self) -> io::Result<()> {
        let has_come = self.is_interrupted() || self.deferred.load(Ordering::Relaxed) != 0;
        if has_come { Err(io::Error::other("interrupted")) } else { Ok(()) }
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.is_interrupted() { INTERRUPTED.into() } else { ExitCode::SUCCESS }
    }

    /// Writes a file whole or not at all. Termination waits until no temporary file is left.
    pub fn write_file(&self, path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        // A pipe has no temporary file, and could block for ever.
        let is_stream = path.exists() && !path.is_file();
        self.is_between_files.store(is_stream, Ordering::SeqCst);
        let outcome = mlr_io::write_atomically(path, fill);
        self.is_between_files.store(true, Ordering::SeqCst);
        if self.deferred.load(Ordering::SeqCst) != 0 {
            signal_hook::low_level::emulate_default_handler(SIGTERM)?;
        }
        outcome.with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn write_text(&self, path: &Path, text: &str) -> Result<()> {
        self.write_file(path, |file| Ok(file.write_all(text.as_bytes())?))
    }
}
