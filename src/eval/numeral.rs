//! Parses numbers as spreadsheets format them, such as `21,5` and `1,899.99`.

/// Returns the normalised interpretations of `text`: `21.5` for `21,5`, and `1.234` or `1234` for
/// `1,234`. Empty if `text` has no comma, or is not a number.
pub fn parse_comma_numeral(text: &str) -> Vec<String> {
    let marks = [(',', &['.', ' ', '\u{a0}', '\u{202f}'][..]), ('.', &[','][..])];
    let marks = marks.into_iter().filter(|_| text.contains(','));
    marks
        .filter_map(|(decimal_mark, separators)| normalize_numeral(text, decimal_mark, separators))
        .collect()
}

/// Returns the normalised numeral for `text`, if its comma can only be a decimal mark.
pub fn parse_decimal_comma(text: &str) -> Option<String> {
    let [numeral] = parse_comma_numeral(text).try_into().ok()?;
    normalize_numeral(text, '.', &[',']).is_none().then_some(numeral)
}

pub fn has_decimal_comma(text: &str) -> bool {
    parse_decimal_comma(text).is_some()
}

/// Whether `text` is a number such as `1.234`, whose `.` may separate thousands.
pub fn has_ambiguous_point(text: &str) -> bool {
    text.contains('.') && !text.contains(',') && normalize_numeral(text, ',', &['.']).is_some()
}

fn normalize_numeral(text: &str, decimal_mark: char, separators: &[char]) -> Option<String> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let (whole, fraction) = match text.split_once(decimal_mark) {
        Some((whole, fraction)) => (whole, is_digits(fraction).then(|| format!(".{fraction}"))?),
        None => (text, String::new()),
    };
    let groups: Vec<_> = whole.strip_prefix('-').unwrap_or(whole).split(separators).collect();
    let is_grouped_correctly = match &groups[..] {
        [first, rest @ ..] if !rest.is_empty() => {
            first.len() <= 3 && !first.starts_with('0') && rest.iter().all(|group| group.len() == 3)
        }
        _ => true,
    };
    (is_grouped_correctly && groups.iter().all(|group| is_digits(group)))
        .then(|| whole.replace(separators, "") + &fraction)
}
