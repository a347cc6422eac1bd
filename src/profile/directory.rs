//! Loads and saves a directory of profiles, with one file per tool.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use serde::Deserialize;

use super::{FORMAT_VERSION, Profile};
use crate::file::{Document, FileError, write_json_durably};

/// The directory of profiles, relative to the project root.
pub const PROFILES_DIRECTORY: &str = "traffic_profiles";
const MAX_STEM_BYTES: usize = 120;

/// The fields common to every version of the file format.
#[derive(Deserialize)]
struct FileHeader {
    format: u32,
    tool: String,
}

/// Loads the profiles in `dir`, keyed by tool name. A missing directory yields an empty map.
pub fn load_profiles(dir: &Path) -> Result<IndexMap<String, Profile>, FileError> {
    let mut profiles = IndexMap::new();
    for path in list_profile_files(dir)? {
        let profile = Profile::load(&path)?;
        if let Some(duplicate) = profiles.insert(profile.tool.clone(), profile) {
            return Err(FileError::new(
                path,
                format!("duplicate profile for tool `{}`", duplicate.tool),
            )
            .with_fix("delete one of the two files".to_owned()));
        }
    }
    Ok(profiles)
}

/// Atomically writes one file for each of `profiles`, and returns the file paths. The other files
/// in `dir` are unchanged.
pub fn save_profiles(dir: &Path, profiles: &[Profile]) -> Result<Vec<PathBuf>, FileError> {
    let read_tool_name =
        |path: PathBuf| Some((Document::read(&path).ok()?.parse::<FileHeader>().ok()?.tool, path));
    let paths_by_tool: IndexMap<_, _> =
        list_profile_files(dir)?.into_iter().filter_map(read_tool_name).collect();
    let mut used_paths: HashSet<_> =
        paths_by_tool.values().map(|path| to_lowercase_path(path)).collect();
    let save = |profile: &Profile| {
        let existing = paths_by_tool.get(&profile.tool).cloned();
        let path =
            existing.unwrap_or_else(|| reserve_unique_path(dir, &profile.tool, &mut used_paths));
        write_json_durably(&path, profile).map(|()| path)
    };
    profiles.iter().map(save).collect()
}

impl Profile {
    pub fn load(path: &Path) -> Result<Self, FileError> {
        let document = Document::read(path)?;
        match serde_json::from_str::<Self>(&document.text) {
            Ok(profile) if profile.format == FORMAT_VERSION => Ok(profile),
            // The YAML parser is slower, but reports the position of the error.
            _ => match document.parse::<FileHeader>()?.format {
                FORMAT_VERSION => document.parse(),
                other => Err(document
                    .build_error_at("/format", format!("unsupported `format` {other}: this release reads format {FORMAT_VERSION}"))
                    .with_fix("upgrade Mockwright, or delete the file and rebuild the profile".to_owned())),
            },
        }
    }
}

fn list_profile_files(dir: &Path) -> Result<Vec<PathBuf>, FileError> {
    let listed = fs::read_dir(dir).and_then(|dir| dir.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = match listed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(|error| FileError::from_io(dir, "read", &error))?,
    };
    let hidden = |path: &Path| path.file_name().is_some_and(|n| n.as_encoded_bytes()[0] == b'.');
    paths.retain(|path| path.extension().is_some_and(|end| end == "json") && !hidden(path));
    paths.sort();
    Ok(paths)
}

fn reserve_unique_path(dir: &Path, tool: &str, used_paths: &mut HashSet<String>) -> PathBuf {
    let parts = tool.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
    let mut stem = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_");
    stem.truncate(MAX_STEM_BYTES);
    let stem = if stem.is_empty() { "tool" } else { &stem };
    let (mut path, mut suffix) = (dir.join(format!("{stem}.json")), 1);
    while !used_paths.insert(to_lowercase_path(&path)) {
        suffix += 1;
        path = dir.join(format!("{stem}-{suffix}.json"));
    }
    path
}

/// Lowercases `path` for comparison, since some file systems are case-insensitive.
fn to_lowercase_path(path: &Path) -> String {
    path.to_string_lossy().to_lowercase()
}
