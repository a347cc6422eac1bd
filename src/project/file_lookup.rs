//! Resolves a reference to a scenario or table file. The path identifies a file, and a name is a
//! shorthand that must be unique.

use std::path::{Path, PathBuf};

use crate::file::get_file_stem;

/// A predicate over a candidate's name and path.
type MatchRule<'a> = &'a dyn Fn(&str, &Path) -> bool;

/// A reference that matches several definitions.
#[derive(Debug, Clone, thiserror::Error)]
#[error("`{reference}` matches several files: {}; use one of these paths", format_paths(paths))]
pub struct AmbiguousReference {
    pub reference: String,
    /// The paths of the matching files, relative to the project's root.
    pub paths: Vec<PathBuf>,
}

/// Finds the candidate that `reference` identifies: by its path, else by its name, else by its path
/// or file name without the extension.
///
/// `describe` returns a candidate's name and its path relative to the project's root. A path in
/// `reference` may omit the first directory, such as `scenarios/`.
pub(super) fn resolve_reference<T>(
    reference: &str,
    mut candidates: Vec<T>,
    describe: impl Fn(&T) -> (&str, &Path),
) -> Result<Option<T>, AmbiguousReference> {
    let is_path = |path: &Path| {
        path == Path::new(reference) || path.iter().skip(1).eq(Path::new(reference).iter())
    };
    let rules: [MatchRule; 3] =
        [&|_, path| is_path(path), &|name, _| name == reference, &|_, path| {
            is_path(&path.with_extension("")) || get_file_stem(path) == reference
        }];
    for rule in rules {
        let is_match = |candidate: &mut T| {
            let (name, path) = describe(candidate);
            rule(name, path)
        };
        let mut matches: Vec<_> = candidates.extract_if(.., is_match).collect();
        if matches.len() > 1 {
            let paths = matches.iter().map(|found| describe(found).1.to_owned()).collect();
            return Err(AmbiguousReference { reference: reference.to_owned(), paths });
        }
        if let Some(found) = matches.pop() {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn format_paths(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
}
