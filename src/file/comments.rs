//! Finds unquoted YAML values that a comment truncates, as in `text: Order #8790 was lost`.

use std::sync::LazyLock;

use regex::Regex;
use serde_saphyr::granit_parser::{Parser, ScalarStyle};

/// Matches a `#` that starts a comment and is directly followed by text.
static UNSPACED_COMMENT: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\s#[^\s#]").ok());

/// A plain scalar followed by an unspaced comment. Both fields are byte offsets.
#[derive(Clone, Copy)]
pub(super) struct CommentTruncation {
    pub scalar_end: usize,
    pub comment_start: usize,
}

/// Finds every comment truncation in `yaml` before the first syntax error.
pub(super) fn find_truncations(yaml: &str) -> impl Iterator<Item = CommentTruncation> {
    let events = has_unspaced_comment(yaml).then(|| Parser::new_from_str(yaml));
    let mut previous_end = 0;
    events.into_iter().flatten().map_while(Result::ok).filter_map(move |(event, span)| {
        let ((value, style), range) = (event.scalar()?, span.byte_range()?);
        let is_plain = matches!(style, ScalarStyle::Plain { .. });
        if is_plain && ["", "~"].contains(&value) && span.slice(yaml) != Some("~") {
            return find_empty_value_truncation(yaml, previous_end);
        }
        previous_end = range.end;
        let comment_start = find_comment(yaml, range.end).filter(|_| is_plain)?;
        let is_same_line = !yaml[range.end..comment_start].contains('\n');
        let is_truncated = match is_same_line {
            true => !is_annotated_literal(value, &yaml[comment_start + 1..]),
            false => is_continuation_line(yaml, range.start, comment_start),
        };
        is_truncated.then_some(CommentTruncation { scalar_end: range.end, comment_start })
    })
}

/// Whether an unspaced comment in `line` starts inside brackets and includes the closing bracket.
pub(super) fn comment_hides_bracket(line: &str) -> bool {
    let comment = UNSPACED_COMMENT.as_ref().and_then(|pattern| pattern.find(line));
    let code = &line[..comment.map_or(0, |comment| comment.start())];
    code.matches(['[', '{']).count() > code.matches([']', '}']).count()
}

fn has_unspaced_comment(text: &str) -> bool {
    text.contains('#') && UNSPACED_COMMENT.as_ref().is_some_and(|pattern| pattern.is_match(text))
}

/// Returns the offset of an unspaced comment separated from `offset` only by whitespace.
fn find_comment(yaml: &str, offset: usize) -> Option<usize> {
    let rest = yaml.get(offset..)?.trim_start();
    let first = rest.strip_prefix('#')?.chars().next()?;
    (!first.is_whitespace() && first != '#').then_some(yaml.len() - rest.len())
}

/// Finds a comment that replaces an entire value, as in `user: #8790 is late`. `offset` is the end
/// of the previous scalar.
fn find_empty_value_truncation(yaml: &str, offset: usize) -> Option<CommentTruncation> {
    let rest = yaml.get(offset..)?;
    let indicators =
        rest[..rest.find(|c: char| !c.is_whitespace() && !":-".contains(c))?].trim_end();
    let scalar_end = offset + indicators.len();
    let comment_start = find_comment(yaml, scalar_end)?;
    let is_same_line = !yaml[scalar_end..comment_start].contains('\n');
    is_same_line.then_some(CommentTruncation { scalar_end, comment_start })
}

/// Whether `value` is a literal and `comment` is intentional: true for `seed: 7 #lucky`, false for
/// `user: 2 #10 envelopes`.
fn is_annotated_literal(value: &str, comment: &str) -> bool {
    let is_literal =
        ["true", "false", "null", "~"].contains(&value) || value.parse::<f64>().is_ok();
    is_literal && !comment.starts_with(|c: char| c.is_ascii_digit())
}

/// Whether the comment is indented as a wrapped line of the scalar would be.
fn is_continuation_line(yaml: &str, scalar_start: usize, comment_start: usize) -> bool {
    let get_line_prefix = |offset: usize| yaml[..offset].rsplit('\n').next().unwrap_or_default();
    let prefix = get_line_prefix(scalar_start);
    let key = prefix.trim_start_matches([' ', '-']);
    let min_indent = prefix.len() - key.len() + usize::from(!key.is_empty());
    get_line_prefix(comment_start).len() >= min_indent
}
