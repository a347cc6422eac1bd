//! Backs up the profiles that a rebuild replaces, so that drift can be reported later.

use std::path::PathBuf;

use super::{Project, STATE_DIRECTORY};
use crate::{
    file::FileError,
    profile::{Profile, load_profiles, save_profiles},
};

impl Project {
    /// Backs up each loaded profile that differs from its replacement in `rebuilt`.
    pub fn back_up_replaced_profiles(&self, rebuilt: &[Profile]) -> Result<(), FileError> {
        let replaced =
            |new: &Profile| self.definitions.profiles.get(&new.tool).filter(|old| *old != new);
        let replaced: Vec<_> = rebuilt.iter().filter_map(replaced).cloned().collect();
        save_profiles(&self.get_profile_backup_directory(), &replaced).map(drop)
    }

    /// Loads the profile of `tool` from before its last rebuild.
    pub fn load_previous_profile(&self, tool: &str) -> Result<Option<Profile>, FileError> {
        Ok(load_profiles(&self.get_profile_backup_directory())?.swap_remove(tool))
    }

    fn get_profile_backup_directory(&self) -> PathBuf {
        self.root.join(STATE_DIRECTORY).join("earlier_profiles")
    }
}
