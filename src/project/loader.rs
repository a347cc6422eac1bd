//! Loads a project from its directory.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use indexmap::IndexMap;
use serde::de::DeserializeOwned;

use super::{
    Agent, MockSet, ProjectConfig, ProjectDefinitions, Scenario, TableFile,
    file_lookup::resolve_reference,
    walk::{FileFingerprint, list_definition_files, list_optional_directory, read_fingerprints},
};
use crate::{
    file::{Document, FileError, get_file_stem},
    profile,
    prompts::PromptTemplates,
    tool::{self, Tool},
};

pub const CONFIG_FILE: &str = "mockwright.yaml";
pub const POLICY_FILE: &str = "policy.yaml";
/// The directory for local state, which git ignores.
pub const STATE_DIRECTORY: &str = ".mockwright";

/// The paths whose changes trigger a reload, in addition to the config's `tools`.
const WATCHED_PATHS: &[&str] = &[
    CONFIG_FILE,
    POLICY_FILE,
    "tools",
    "agents",
    "mocks",
    "handlers",
    profile::PROFILES_DIRECTORY,
    "prompts",
];

/// A directory of definition files. An empty directory is a valid project.
#[derive(Debug, Clone)]
pub struct Project {
    pub root: PathBuf,
    pub config: ProjectConfig,
    pub definitions: Arc<ProjectDefinitions>,
    pub prompts: Arc<PromptTemplates>,
    /// The file path of each mock set in `mocks/`, keyed by set name.
    pub mock_set_files: IndexMap<String, PathBuf>,
    /// The file path of each tool, keyed by tool name.
    pub tool_files: IndexMap<String, PathBuf>,
    extra_tools: Vec<PathBuf>,
    fingerprints: Vec<FileFingerprint>,
}

/// A scenario and its source document, for error locations.
#[derive(Debug, Clone)]
pub struct ScenarioFile {
    pub scenario: Scenario,
    pub document: Document,
}

impl Project {
    /// Searches upwards from `start` for a config file, or else for `tools/` and `scenarios/`.
    pub fn find_root(start: &Path) -> Option<PathBuf> {
        let absolute = std::env::current_dir().ok()?.join(start);
        // Try `start` before its absolute form, since it is shorter in messages.
        let ancestors = || start.ancestors().chain(absolute.ancestors());
        let has_project_layout = |directory: &&Path| {
            directory.join("tools").is_dir() && directory.join("scenarios").is_dir()
        };
        let found = ancestors()
            .find(|directory| directory.join(CONFIG_FILE).is_file())
            .or_else(|| ancestors().find(has_project_layout));
        found.map(Path::to_owned)
    }

    pub fn load(root: impl Into<PathBuf>) -> Result<Self, FileError> {
        Self::load_with_tools(root, Vec::new())
    }

    /// Loads `root` and the tool files in `extra_tools`, which override tools of the same name.
    pub fn load_with_tools(
        root: impl Into<PathBuf>,
        extra_tools: Vec<PathBuf>,
    ) -> Result<Self, FileError> {
        let root = root.into();
        let config: ProjectConfig = load_optional_file(&root.join(CONFIG_FILE))?;
        let fingerprints = read_fingerprints(list_watched_paths(&root, &config, &extra_tools));
        let existing = |directory: &str| {
            Vec::from_iter(Some(root.join(directory)).filter(|path| path.exists()))
        };
        let mut paths = existing("tools");
        paths.extend(config.tools.iter().map(|path| root.join(path)));
        let (mut tools, mut tool_files) = load_definitions_by_name(&paths, "tool", load_tool_file)?;
        let (extra, extra_files) = load_definitions_by_name(&extra_tools, "tool", load_tool_file)?;
        tools.extend(extra);
        tool_files.extend(extra_files);
        let (mock_sets, mock_set_files) =
            load_definitions_by_name(&existing("mocks"), "mock set", load_mock_set_file)?;
        let (agents, _) = load_definitions_by_name(&existing("agents"), "agent", load_agent_file)?;
        let policy = load_optional_file(&root.join(POLICY_FILE))?;
        let profiles = profile::load_profiles(&root.join(profile::PROFILES_DIRECTORY))?;
        let handlers = super::handlers::load_handlers(&root, tools.keys())?;
        let definitions =
            Arc::new(ProjectDefinitions { tools, agents, mock_sets, policy, profiles, handlers });
        let prompts = Arc::new(PromptTemplates::load(&root.join("prompts"))?);
        Ok(Self {
            root,
            config,
            definitions,
            prompts,
            mock_set_files,
            tool_files,
            extra_tools,
            fingerprints,
        })
    }

    /// Reloads the project, or returns `None` if its files are unchanged.
    pub fn reload(&self) -> Result<Option<Self>, FileError> {
        let changed = read_fingerprints(self.list_watched_paths()) != self.fingerprints;
        changed.then(|| Self::load_with_tools(&self.root, self.extra_tools.clone())).transpose()
    }

    /// Lists the files and directories whose changes trigger a reload.
    pub fn list_watched_paths(&self) -> impl Iterator<Item = PathBuf> + use<> {
        list_watched_paths(&self.root, &self.config, &self.extra_tools).into_iter()
    }

    /// Loads every table in `tables/`.
    pub fn load_tables(&self) -> Result<Vec<TableFile>, FileError> {
        let files = list_optional_directory(&self.root.join("tables"))?;
        files
            .iter()
            .filter(|path| TableFile::is_table_file(path))
            .map(|path| TableFile::read(path))
            .collect()
    }

    /// Finds the table whose path or name is `reference`. Fails if several files match.
    pub fn find_table(&self, reference: &str) -> Result<Option<TableFile>, FileError> {
        let found = resolve_reference(reference, self.load_tables()?, |file| {
            let (name, path) = (file.table.name.as_deref(), &file.document.path);
            (name.unwrap_or_default(), path.strip_prefix(&self.root).unwrap_or(path))
        });
        found.map_err(|ambiguous| FileError::new(self.root.join("tables"), ambiguous))
    }

    /// Finds the scenario whose path or name is `reference`. Fails if several files match.
    pub fn find_scenario(&self, reference: &str) -> Result<Option<ScenarioFile>, FileError> {
        let found = resolve_reference(reference, self.load_scenarios()?, |file| {
            let (name, path) = (file.scenario.name.as_deref(), &file.document.path);
            (name.unwrap_or_default(), path.strip_prefix(&self.root).unwrap_or(path))
        });
        found.map_err(|ambiguous| FileError::new(self.root.join("scenarios"), ambiguous))
    }

    /// Lists the tools defined inline in the `tools` key of scenario files.
    pub fn list_inline_tools(&self) -> Result<Vec<Tool>, FileError> {
        let definitions = self.load_scenarios()?.into_iter().flat_map(|file| file.scenario.tools);
        Ok(definitions.flat_map(|definition| tool::import_tools(&definition)).flatten().collect())
    }

    /// Loads every scenario in `scenarios/`.
    pub fn load_scenarios(&self) -> Result<Vec<ScenarioFile>, FileError> {
        let files = list_optional_directory(&self.root.join("scenarios"))?;
        files.iter().map(|path| ScenarioFile::read(path)).collect()
    }
}

impl ScenarioFile {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let document = Document::read(path)?;
        let mut scenario: Scenario = document.parse_or_default()?;
        scenario.name.get_or_insert_with(|| get_file_stem(path));
        Ok(Self { scenario, document })
    }
}

fn list_watched_paths(root: &Path, config: &ProjectConfig, extra: &[PathBuf]) -> Vec<PathBuf> {
    let paths = WATCHED_PATHS.iter().map(PathBuf::from).chain(config.tools.clone());
    paths.map(|path| root.join(path)).chain(extra.to_vec()).collect()
}

fn load_optional_file<T: DeserializeOwned + Send + Default>(path: &Path) -> Result<T, FileError> {
    let mut similar_paths =
        ["yml", "yaml.txt"].into_iter().map(|extension| path.with_extension(extension));
    if let Some(misnamed) = similar_paths.find(|other| other.is_file()).filter(|_| !path.exists()) {
        let name = path.file_name().unwrap_or_default().display();
        return Err(FileError::new(
            misnamed,
            format!("unsupported file extension: only `{name}` is loaded"),
        )
        .with_fix(format!("rename it to {name}")));
    }
    if path.exists() { Document::read(path)?.parse_or_default() } else { Ok(T::default()) }
}

type DefinitionsByName<T> = (IndexMap<String, Arc<T>>, IndexMap<String, PathBuf>);
type DefinitionReader<T> = fn(&Path) -> Result<Vec<(String, T)>, FileError>;

/// Loads the definitions in `paths` and their file paths, keyed by name. Fails on a duplicate name.
fn load_definitions_by_name<T>(
    paths: &[PathBuf],
    kind_name: &str,
    read: DefinitionReader<T>,
) -> Result<DefinitionsByName<T>, FileError> {
    let (mut definitions, mut files): DefinitionsByName<T> = Default::default();
    for path in paths
        .iter()
        .map(|path| list_definition_files(path))
        .collect::<Result<Vec<_>, _>>()?
        .concat()
    {
        for (name, definition) in read(&path)? {
            if let Some(first) =
                files.insert(name.clone(), path.clone()).filter(|first| *first != path)
            {
                let message =
                    format!("the {kind_name} `{name}` is also defined in {}", first.display());
                return Err(FileError::new(&path, message)
                    .with_fix("rename or remove one of the two definitions".to_owned()));
            }
            definitions.insert(name, Arc::new(definition));
        }
    }
    Ok((definitions, files))
}

fn load_tool_file(path: &Path) -> Result<Vec<(String, Tool)>, FileError> {
    Ok(tool::load_tools(path)?.into_iter().map(|tool| (tool.name.clone(), tool)).collect())
}

fn load_mock_set_file(path: &Path) -> Result<Vec<(String, MockSet)>, FileError> {
    let mut set = MockSet::read(&Document::read(path)?)?;
    if set.name.is_empty() {
        set.name = get_file_stem(path);
    }
    Ok(vec![(set.name.clone(), set)])
}

fn load_agent_file(path: &Path) -> Result<Vec<(String, Agent)>, FileError> {
    let mut agent = Agent::read(&Document::read(path)?)?;
    Ok(vec![(agent.name.get_or_insert_with(|| get_file_stem(path)).clone(), agent)])
}
