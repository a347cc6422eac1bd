//! Joins the entries of a rewritten container, each with the comments and white space around it.

use std::ops::Range;

use yamlpath::Document as Tree;

use super::{comments::read_comments, layout::ContainerLayout, rewrite::TextSplice};

/// The new text of one entry.
pub(super) struct RenderedEntry<'t> {
    /// The index of the matching old entry.
    pub old_index: Option<usize>,
    /// Comments with no position in `body`, which are written directly above the entry.
    pub displaced_comments: Vec<&'t str>,
    pub body: String,
}

/// A YAML mapping or list in the original text.
pub(super) struct YamlContainer<'t> {
    pub tree: &'t Tree,
    pub layout: &'t ContainerLayout<'t>,
    /// The offset of the line break before the comments that belong to the first entry, if any.
    pub comments_start: Option<usize>,
}

impl<'t> YamlContainer<'t> {
    /// Returns a splice that replaces the container's entries, or `None` if `entries` is empty.
    pub fn join_entries(&self, mut entries: Vec<RenderedEntry<'t>>) -> Option<TextSplice> {
        let (text, layout) = (self.tree.source(), self.layout);
        let (last_old, last_position) = (layout.entries.last()?, entries.len().checked_sub(1)?);
        let headings = self.relocate_removed_comments(&mut entries);
        let has_trailing_comma = self.split_separator(layout.entries.len() - 1).0;
        let (mut output, mut ends_in_comment) = (String::new(), false);
        for (position, entry) in entries.iter().enumerate() {
            let prefix = self.format_prefix(entry, &headings[position], ends_in_comment);
            output += &if position == 0 { self.trim_first_prefix(&prefix) } else { prefix };
            output += &entry.body;
            if layout.is_flow && (position < last_position || has_trailing_comma) {
                output.push(',');
            }
            let comment = entry.old_index.map_or("", |index| self.split_separator(index).1);
            output += comment;
            ends_in_comment = !comment.is_empty();
        }
        output += &self.format_comment_lines(&headings[entries.len()]);
        ends_in_comment |= !headings[entries.len()].is_empty();
        if layout.is_flow && ends_in_comment && !text[last_old.separator_end..].starts_with('\n') {
            output += &self.format_line_break();
        }
        Some((self.get_prefix_range(0).start..last_old.separator_end, output))
    }

    /// Moves the comments of each removed mapping entry to a new key, if there is one. Otherwise a
    /// removed entry's comments are dropped, except headings (comments followed by a blank line).
    /// Returns the headings, indexed by the entry that they now precede.
    fn relocate_removed_comments(&self, entries: &mut [RenderedEntry<'t>]) -> Vec<Vec<&'t str>> {
        let mut is_kept = vec![false; self.layout.entries.len()];
        entries.iter().filter_map(|entry| entry.old_index).for_each(|index| is_kept[index] = true);
        let new_position = entries.iter().position(|entry| entry.old_index.is_none());
        let mut headings = vec![Vec::new(); entries.len() + 1];
        for (index, old) in self.layout.entries.iter().enumerate().filter(|(i, _)| !is_kept[*i]) {
            let prefix = self.get_prefix_range(index);
            if let Some(position) = new_position.filter(|_| old.key.is_some()) {
                let comments = read_comments(self.tree, prefix.start..old.separator_end);
                entries[position].displaced_comments.extend(comments);
            } else if let Some(length) = self.tree.source()[prefix.clone()].rfind("\n\n") {
                let next = entries.iter().position(|entry| entry.old_index > Some(index));
                let comments = read_comments(self.tree, prefix.start..prefix.start + length);
                headings[next.unwrap_or(entries.len())].extend(comments);
            }
        }
        headings
    }

    /// Formats the white space and comments between `entry` and the previous entry.
    fn format_prefix(
        &self,
        entry: &RenderedEntry,
        headings: &[&str],
        follows_comment: bool,
    ) -> String {
        let (layout, line_break) = (self.layout, self.format_line_break());
        let old_range = entry.old_index.map(|index| self.get_prefix_range(index));
        let old_range = old_range.filter(|range| !range.is_empty() || entry.old_index > Some(0));
        let mut prefix = match old_range {
            Some(range) => remove_leading_commas(&self.tree.source()[range]),
            None if layout.is_flow && !layout.is_multiline => " ".to_owned(),
            None => line_break.clone(),
        };
        let has_comments = !headings.is_empty() || !entry.displaced_comments.is_empty();
        if (follows_comment || has_comments) && !prefix.contains('\n') {
            prefix.clone_from(&line_break);
        }
        if !headings.is_empty() {
            prefix = format!(
                "{}\n\n{}",
                self.format_comment_lines(headings),
                prefix.trim_start_matches('\n')
            );
        }
        entry
            .displaced_comments
            .iter()
            .fold(prefix, |prefix, comment| prefix + comment + &line_break)
    }

    /// Removes leading blank lines from `prefix`, the text before the first entry.
    fn trim_first_prefix(&self, prefix: &str) -> String {
        match (self.comments_start, prefix.trim_start()) {
            (Some(_), _) if !prefix.contains('\n') => self.format_line_break(),
            (Some(_), _) => format!("\n{}", prefix.trim_start_matches('\n')),
            // A comment needs white space after the opening bracket.
            (None, comments) if self.layout.is_flow && !comments.is_empty() => {
                format!(" {comments}")
            }
            (None, comments) => comments.to_owned(),
        }
    }

    fn get_prefix_range(&self, index: usize) -> Range<usize> {
        let entries = &self.layout.entries;
        let (previous, end) = (index.checked_sub(1), entries[index].span.start);
        previous.map(|index| entries[index].separator_end).or(self.comments_start).unwrap_or(end)
            ..end
    }

    /// Returns `(has_comma, comment)` for the rest of the last line of the flow-style entry
    /// `index`.
    fn split_separator(&self, index: usize) -> (bool, &'t str) {
        let entry = &self.layout.entries[index];
        let separator = &self.tree.source()[entry.end..entry.separator_end];
        separator.trim_start().strip_prefix(',').map_or((false, separator), |rest| (true, rest))
    }

    fn format_comment_lines(&self, comments: &[&str]) -> String {
        comments.iter().map(|comment| self.format_line_break() + comment).collect()
    }

    fn format_line_break(&self) -> String {
        format!("\n{}", self.layout.indent)
    }
}

/// Removes line-leading commas from `prefix`, since each comma is written after its entry.
fn remove_leading_commas(prefix: &str) -> String {
    let remove_comma = |line: &str| match line.trim_start().starts_with(',') {
        true => line.replacen(',', " ", 1),
        false => line.to_owned(),
    };
    prefix.split_inclusive('\n').map(remove_comma).collect()
}
