//! Truncates text for prompts and error messages.

/// Replaces control characters in `text` with spaces, and truncates it to `limit` characters.
pub(super) fn truncate_line(text: &str, limit: usize) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let kept: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() { format!("{}…", kept.trim_end()) } else { kept }
}

/// Truncates `text` to `limit` characters at a sentence boundary, or else at a word boundary.
pub(super) fn truncate_sentences(text: &str, limit: usize) -> String {
    let Some((end, _)) = text.char_indices().nth(limit) else { return text.to_owned() };
    let kept = &text[..end];
    match kept.rsplit_once(". ").filter(|(sentences, _)| !sentences.ends_with(".g")) {
        Some((sentences, _)) => sentences.to_owned(),
        None => format!("{}…", kept.rsplit_once(' ').map_or(kept, |(words, _)| words)),
    }
}

/// Replaces each Markdown link in `text` with its label.
pub(super) fn strip_links(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, link)) = text.split_once("](")
        && let Some((before, label)) = before.rsplit_once('[')
        && let Some((_, after)) = link.split_once(')')
    {
        plain.extend([before, label]);
        text = after;
    }
    plain + text
}
