//! Keeps users' text from acting as anything but text, in a terminal or a spreadsheet.

pub use mlr_core::printable;
use std::borrow::Cow;

/// Whether a spreadsheet would run this cell.
///
/// A call needs brackets, a bar or a `!`. So a sign before plain words, as in `-a3Fx_9`, is harmless.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start();
    let is_plain = |c: char| c.is_alphanumeric() || " _.-".contains(c);
    match text.strip_prefix(['+', '-', '@']) {
        Some(rest) => !rest.chars().all(is_plain) && text.trim_end().parse::<f64>().is_err(),
        None => text.starts_with('='),
    }
}

/// A cell that a spreadsheet would not run as a formula, nor a terminal as a command.
///
/// Guarding twice changes nothing more, so text is matched by its guarded form.
pub fn guarded(text: &str) -> Cow<'_, str> {
    let text = printable(text);
    if is_formula(&text) { format!("'{text}").into() } else { text }
}
