//! Fixtures that build profiles from call logs, and accessors for the output.

use std::fs;

use jiff::Timestamp;
use mockwright::{
    file::FileError,
    profile::{
        BuildOutput, LogSkipReason, Profile, ProfileBuilder, ProfileSettings, Shape, TimeFilter,
    },
    tool::Tool,
};
use serde_json::{Value, json};

pub fn get_test_time() -> Timestamp {
    "2027-03-10T09:00:00Z".parse().unwrap()
}

/// The tool definitions, settings and time filter of a profile build.
#[derive(Default)]
pub struct BuildConfig {
    pub tools: Vec<Tool>,
    pub settings: ProfileSettings,
    pub since: TimeFilter,
}

impl BuildConfig {
    pub fn with_settings(settings: Value) -> Self {
        Self { settings: serde_json::from_value(settings).unwrap(), ..Self::default() }
    }

    pub fn create_builder(&self) -> ProfileBuilder<'_> {
        ProfileBuilder {
            tools: &self.tools,
            settings: &self.settings,
            now: get_test_time(),
            since: self.since,
        }
    }

    pub fn build_from_file(
        &self,
        name: &str,
        content: impl AsRef<[u8]>,
    ) -> Result<BuildOutput, FileError> {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join(name);
        fs::write(&path, content).unwrap();
        self.create_builder().build_from_logs(&[path])
    }

    pub fn build_from_calls(&self, calls: &[Value]) -> BuildOutput {
        self.build_from_file("calls.jsonl", to_jsonl(calls)).unwrap()
    }

    pub fn build_profile(&self, calls: &[Value]) -> Profile {
        let [profile] = self.build_from_calls(calls).profiles.try_into().unwrap();
        profile
    }
}

pub fn to_jsonl(calls: &[Value]) -> String {
    calls.iter().map(|call| format!("{call}\n")).collect()
}

/// Builds `count` calls of `get_order`, each with a different `order_id`.
pub fn build_order_calls(count: usize, build_result: impl Fn(usize) -> Value) -> Vec<Value> {
    let build_call =
        |n| json!({"tool": "get_order", "arguments": {"order_id": n}, "result": build_result(n)});
    (0..count).map(build_call).collect()
}

/// Adds `fields` to each of `calls`.
pub fn merge_fields(mut calls: Vec<Value>, fields: Value) -> Vec<Value> {
    let fields = fields.as_object().unwrap();
    calls.iter_mut().for_each(|call| call.as_object_mut().unwrap().extend(fields.clone()));
    calls
}

pub fn build_profile(calls: &[Value]) -> Profile {
    BuildConfig::default().build_profile(calls)
}

/// Returns the shape at `path` in the profile's success results.
pub fn get_shape<'p>(profile: &'p Profile, path: &str) -> &'p Shape {
    let shapes = profile.success.as_ref().unwrap().shape.as_ref().unwrap().list_descendants();
    let entry = shapes.into_iter().find(|(shape_path, _)| shape_path == path);
    entry.unwrap_or_else(|| panic!("path `{path}` not found in profile {}", json!(profile))).1
}

pub fn list_values<'p>(profile: &'p Profile, path: &str) -> Vec<&'p str> {
    get_shape(profile, path).values.keys().map(String::as_str).collect()
}

pub fn list_skip_counts(output: &BuildOutput) -> Vec<(LogSkipReason, u64)> {
    output.skipped.iter().map(|skipped| (skipped.reason, skipped.count)).collect()
}

pub fn list_call_counts(output: &BuildOutput) -> Vec<(&str, u64)> {
    output.profiles.iter().map(|profile| (profile.tool.as_str(), profile.calls)).collect()
}

/// Returns everything that a build can write or print without `--reveal`.
pub fn serialize_output(output: &BuildOutput) -> Value {
    json!([output.profiles, output.candidates, output.skipped])
}
