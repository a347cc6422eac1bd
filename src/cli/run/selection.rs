//! Selects scenarios and tables by path and tag.

use std::path::{Path, PathBuf};

use crate::{
    cli::exit::CliError,
    project::{Project, ScenarioFile, TableFile, list_definition_files},
};

#[derive(Default)]
pub struct RunSelection {
    pub scenarios: Vec<ScenarioFile>,
    pub tables: Vec<TableFile>,
}

impl RunSelection {
    /// Selects the files in `paths` that match `tags`. A project directory selects only its
    /// scenarios; tables make more model requests, so they must be listed explicitly.
    pub fn new(project: &Project, paths: &[PathBuf], tags: &[String]) -> Result<Self, CliError> {
        let mut selected = Self {
            scenarios: if paths.is_empty() { project.load_scenarios()? } else { Vec::new() },
            ..Self::default()
        };
        for path in paths {
            let path = &resolve_path(project, path)?;
            let scenario_directory = Some(path.join("scenarios"))
                .filter(|scenario_directory| scenario_directory.is_dir());
            let files = list_definition_files(scenario_directory.as_ref().unwrap_or(path))?;
            let (tables, others): (Vec<_>, Vec<_>) =
                files.into_iter().partition(|file| TableFile::is_table_file(file));
            let is_in_tables_directory = |file: &PathBuf| {
                path.is_dir()
                    && file.parent().is_some_and(|directory| directory.ends_with("tables"))
            };
            selected.tables.extend(
                tables.iter().map(|file| TableFile::read(file)).collect::<Result<Vec<_>, _>>()?,
            );
            let row_files: Vec<_> =
                selected.tables.iter().flat_map(TableFile::list_row_files).collect();
            for file in others
                .iter()
                .filter(|file| !row_files.contains(file) && !is_in_tables_directory(file))
            {
                selected.scenarios.push(ScenarioFile::read(file)?);
            }
        }
        let has_tag = |file_tags: &[String]| {
            tags.is_empty() || file_tags.iter().any(|tag| tags.contains(tag))
        };
        selected.scenarios.retain(|file| has_tag(&file.scenario.tags));
        selected.tables.retain(|file| has_tag(&file.table.tags));
        match (selected.scenarios.len() + selected.tables.len(), tags) {
            (0, []) => Err(CliError::Usage(
                "no scenario to run was found; add a file to scenarios/, such as `steps: [{user: Hello}]`, or pass a table's path".into(),
            )),
            (0, _) => Err(CliError::Usage(format!("no scenario or table is tagged {}", tags.join(" or ")))),
            _ => Ok(selected),
        }
    }

    /// Whether the selection includes every scenario and table of `project`.
    pub fn is_whole_project(&self, project: &Project) -> Result<bool, CliError> {
        let is_same_file =
            |a: &PathBuf, b: &PathBuf| a.canonicalize().ok() == b.canonicalize().ok();
        let selected: Vec<_> = self.list_paths().collect();
        let all = Self { scenarios: project.load_scenarios()?, tables: project.load_tables()? };
        Ok(all
            .list_paths()
            .all(|path| selected.iter().any(|selected_path| is_same_file(selected_path, path))))
    }

    pub fn list_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.scenarios
            .iter()
            .map(|file| &file.document.path)
            .chain(self.tables.iter().map(|file| &file.document.path))
    }
}

/// Resolves `path` against the working directory, then the project root, then as a scenario name.
fn resolve_path(project: &Project, path: &Path) -> Result<PathBuf, CliError> {
    if let Some(found) = [path.to_owned(), project.root.join(path)].into_iter().find(|p| p.exists())
    {
        return Ok(found);
    }
    let name = path.to_str().filter(|_| path.extension().is_none());
    let named = name.map(|name| project.find_scenario(name)).transpose()?.flatten();
    Ok(named.map_or_else(|| path.to_owned(), |file| file.document.path))
}
