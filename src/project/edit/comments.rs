//! Finds the comments in a range of a YAML file.

use std::ops::Range;

use yamlpath::Document as Tree;

/// Returns the byte range of each comment that starts in `range`, from `#` to the end of line.
pub(super) fn find_comments(tree: &Tree, range: Range<usize>) -> Vec<Range<usize>> {
    let text = tree.source();
    let mut comments: Vec<Range<usize>> = Vec::new();
    for (offset, _) in text[range.clone()].match_indices('#') {
        let start = range.start + offset;
        let is_in_previous = comments.last().is_some_and(|comment| comment.contains(&start));
        if !is_in_previous && tree.range_spanned_by_comment(start, start + 1) {
            comments.push(start..find_line_end(text, start));
        }
    }
    comments
}

/// Returns the text of each comment that starts in `range`.
pub(super) fn read_comments(tree: &Tree, range: Range<usize>) -> Vec<&str> {
    find_comments(tree, range).into_iter().map(|comment| &tree.source()[comment]).collect()
}

pub(super) fn find_line_end(text: &str, offset: usize) -> usize {
    text[offset..].find('\n').map_or(text.len(), |length| offset + length)
}

/// Extends `line_end` over the following comment lines that are indented past `column`.
pub(super) fn skip_nested_comments(text: &str, line_end: usize, column: usize) -> usize {
    let (mut end, mut offset) = (line_end, line_end);
    for line in text[line_end..].split('\n').skip(1) {
        offset += 1 + line.len();
        let content = line.trim_start();
        if content.starts_with('#') && line.len() - content.len() > column {
            end = offset;
        } else if !content.is_empty() {
            break;
        }
    }
    end
}
