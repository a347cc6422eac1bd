//! Locates a model's files in a local directory or the Hugging Face cache.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde::{Deserialize, de::DeserializeOwned};

use super::{error::EmbeddedModelError, hub::HubRepository};
use crate::model::ModelConnector;

const WEIGHTS: &str = "model.safetensors";
const SHARD_INDEX: &str = "model.safetensors.index.json";

pub enum ModelFiles {
    Directory(PathBuf),
    Hub(Box<HubRepository>),
}

impl ModelFiles {
    pub fn open(source: &str, connector: &ModelConnector) -> Result<Self, EmbeddedModelError> {
        if Path::new(source).is_dir() {
            return Ok(Self::Directory(source.into()));
        }
        let is_name = |part: &str| part.starts_with(char::is_alphanumeric) && !part.contains('/');
        let id = source.split_once('/').filter(|(owner, name)| is_name(owner) && is_name(name));
        let (owner, name) = id.ok_or_else(|| EmbeddedModelError::InvalidSource(source.into()))?;
        Ok(Self::Hub(HubRepository::open(owner, name, connector)?.into()))
    }

    pub fn resolve_path(&self, name: &str) -> Result<PathBuf, EmbeddedModelError> {
        match self {
            Self::Hub(hub) => hub.resolve_path(name),
            Self::Directory(directory) => {
                let path = Some(directory.join(name)).filter(|path| path.is_file());
                path.ok_or_else(|| EmbeddedModelError::Missing(name.into()))
            }
        }
    }

    pub fn read_text(&self, name: &str) -> Result<String, EmbeddedModelError> {
        let path = self.resolve_path(name)?;
        std::fs::read_to_string(&path)
            .map_err(|error| EmbeddedModelError::from_read_error(path, error))
    }

    pub fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<T, EmbeddedModelError> {
        serde_json::from_str(&self.read_text(name)?)
            .map_err(|error| EmbeddedModelError::from_read_error(name, error))
    }

    /// Returns the path of the weights file, or the paths of its shards.
    pub fn list_weight_paths(&self) -> Result<Vec<PathBuf>, EmbeddedModelError> {
        #[derive(Deserialize)]
        struct ShardIndex {
            weight_map: BTreeMap<String, String>,
        }
        let index: ShardIndex = match self.resolve_path(WEIGHTS) {
            Err(EmbeddedModelError::Missing(_)) => {
                self.read_json(SHARD_INDEX).map_err(|error| match error {
                    EmbeddedModelError::Missing(_) => EmbeddedModelError::Missing(WEIGHTS.into()),
                    other => other,
                })?
            }
            path => return Ok(vec![path?]),
        };
        let shards: BTreeSet<_> = index.weight_map.into_values().collect();
        shards.iter().map(|shard| self.resolve_path(shard)).collect()
    }
}
