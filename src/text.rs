//! String utility functions.

use std::borrow::Cow;

/// Trims `text` and replaces each whitespace sequence with one space.
pub fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Truncates `text` to `max_bytes` by replacing its middle with an omission marker.
pub fn truncate_middle(text: &str, max_bytes: usize) -> Cow<'_, str> {
    const MARKER_BYTES: usize = 40;
    if text.len() <= max_bytes {
        return text.into();
    }
    let half = max_bytes.saturating_sub(MARKER_BYTES) / 2;
    let (end, start) = (text.floor_char_boundary(half), text.ceil_char_boundary(text.len() - half));
    format!("{}[… {} bytes omitted …]{}", &text[..end], start - end, &text[start..]).into()
}
