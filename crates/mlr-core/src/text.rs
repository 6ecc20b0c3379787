//! Keeps users' text from acting as anything but text.

use std::borrow::Cow;

/// Text with its control and direction characters escaped, so that a terminal or a page only shows it.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| {
        let sets_direction = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        c.is_control() || sets_direction
    };
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}
