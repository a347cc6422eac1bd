//! Reads and updates the policy, and removes the settings of undefined tools and sources.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    attachment::save_definition,
    session::{self, with_editor},
};
use crate::{
    engine::{Engine, EngineError, live::format_write_warning},
    json,
    project::{Action, Policy, ValidationError, edit::DefinitionKind},
    tool::{Tool, ToolEffect},
};

/// The tool or source that a setting applies to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PolicySubject {
    Tool(String),
    Source(String),
}

/// The effective policy for the project's tools.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PolicyOverview {
    pub tools: Vec<ToolSetting>,
    /// The tools and sources that have settings but are no longer defined.
    pub gone: Vec<PolicySubject>,
}

/// The effective action of one tool when no mock set answers.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ToolSetting {
    pub tool: String,
    pub source: Option<String>,
    pub effect: ToolEffect,
    pub action: Action,
    /// The setting that determines `action`. Null if the default applies.
    pub set_by: Option<PolicySubject>,
    pub has_target: bool,
    /// A warning if running the tool live may modify real data.
    pub warning: Option<String>,
}

impl PolicySubject {
    pub fn get_name(&self) -> &str {
        let (Self::Tool(name) | Self::Source(name)) = self;
        name
    }

    fn get_section_key(&self) -> &'static str {
        match self {
            Self::Tool(_) => "tools",
            Self::Source(_) => "sources",
        }
    }
}

pub fn get_overview(engine: &Engine) -> Result<PolicyOverview, EngineError> {
    engine.reload_project()?;
    let (project, snapshot) = (engine.project(), engine.snapshot());
    let (policy, live) = (&project.definitions.policy, &project.config.live);
    let setting = |tool: &Tool| {
        let action = policy.get_action(tool).unwrap_or(Action::Generate);
        ToolSetting {
            tool: tool.name.clone(),
            source: tool.source.clone(),
            effect: tool.effect,
            action,
            set_by: find_setting_subject(policy, tool),
            has_target: live.find_target(tool).is_some(),
            warning: format_write_warning(tool, live).filter(|_| action == Action::Live),
        }
    };
    let tools = snapshot.tool_registry.tools.values().map(|tool| setting(tool)).collect();
    Ok(PolicyOverview { tools, gone: find_orphaned_subjects(engine)? })
}

/// Sets the `action` of `subject`, or with `None` removes the setting. Returns the warnings for the
/// tools that now run live.
pub fn set_action(
    engine: &Engine,
    subject: &PolicySubject,
    action: Option<Action>,
) -> Result<Vec<String>, EngineError> {
    let before = get_overview(engine)?.tools;
    update_policy(engine, |policy| match write_setting(engine, policy, subject, action)? {
        true => Ok(()),
        false => Err(build_missing_setting_error(subject).into()),
    })?;
    let is_affected = |current: &ToolSetting| {
        let was_live =
            before.iter().any(|old| old.tool == current.tool && old.action == Action::Live);
        !was_live || current.set_by.as_ref() == Some(subject)
    };
    Ok(get_overview(engine)?
        .tools
        .into_iter()
        .filter(is_affected)
        .filter_map(|tool| tool.warning)
        .collect())
}

/// Sets or removes the `action` of `subject` in `policy`. Returns false if there was no
/// setting to remove.
pub fn write_setting(
    engine: &Engine,
    policy: &mut Value,
    subject: &PolicySubject,
    action: Option<Action>,
) -> Result<bool, ValidationError> {
    let Some(action) = action else { return Ok(remove_setting(policy, subject).is_some()) };
    ensure_subject_defined(engine, subject)?;
    policy[subject.get_section_key()][subject.get_name()] = json::to_value(&action);
    Ok(true)
}

/// Moves the settings of a tool or source that is no longer defined to its new name. Returns the
/// warnings, as [`set_action`] does.
pub fn move_settings(
    engine: &Engine,
    from: &PolicySubject,
    to: &str,
) -> Result<Vec<String>, EngineError> {
    let to = match from {
        PolicySubject::Tool(_) => PolicySubject::Tool(to.to_owned()),
        PolicySubject::Source(_) => PolicySubject::Source(to.to_owned()),
    };
    update_policy(engine, |policy| {
        // Without its own setting, a tool inherits its source's setting, which may be `live`.
        if !find_orphaned_subjects(engine)?.contains(from) {
            let message = format!("`{}` is still defined, or has no setting", from.get_name());
            return Err(ValidationError::new("/from", message).into());
        }
        ensure_subject_defined(engine, &to)?;
        let before = policy.clone();
        if let Some(action) = remove_setting(policy, from) {
            if remove_setting(policy, &to).is_some() {
                return Err(EngineError::Conflict(format!(
                    "`{}` already has a policy setting",
                    to.get_name()
                )));
            }
            policy[to.get_section_key()][to.get_name()] = action;
        }
        for name in get_masked_tools_mut(policy, from)
            .into_iter()
            .flatten()
            .filter(|name| *name == from.get_name())
        {
            *name = to.get_name().into();
        }
        if *policy == before { Err(build_missing_setting_error(from).into()) } else { Ok(()) }
    })?;
    let moved =
        get_overview(engine)?.tools.into_iter().filter(|tool| tool.set_by.as_ref() == Some(&to));
    Ok(moved.filter_map(|tool| tool.warning).collect())
}

/// Removes the settings of undefined tools and sources, and returns those subjects.
pub fn remove_orphaned_settings(engine: &Engine) -> Result<Vec<PolicySubject>, EngineError> {
    let mut removed = Vec::new();
    update_policy(engine, |policy| {
        removed = find_orphaned_subjects(engine)?;
        for subject in &removed {
            remove_setting(policy, subject);
            get_masked_tools_mut(policy, subject)
                .into_iter()
                .for_each(|names| names.retain(|n| n != subject.get_name()));
        }
        Ok(())
    })?;
    Ok(removed)
}

fn update_policy(
    engine: &Engine,
    change: impl FnOnce(&mut Value) -> Result<(), EngineError>,
) -> Result<(), EngineError> {
    with_editor(engine, |editor, _| {
        let mut stored = editor.read_definition(DefinitionKind::POLICY, "policy")?;
        let before = stored.value.clone();
        change(&mut stored.value)?;
        if stored.value == before {
            Ok(())
        } else {
            save_definition(editor, DefinitionKind::POLICY, stored).map(drop)
        }
    })
}

fn remove_setting(policy: &mut Value, subject: &PolicySubject) -> Option<Value> {
    policy.get_mut(subject.get_section_key())?.as_object_mut()?.shift_remove(subject.get_name())
}

/// Returns the `empty_on_server_error` list of `policy`, or `None` if `subject` is a source.
fn get_masked_tools_mut<'p>(
    policy: &'p mut Value,
    subject: &PolicySubject,
) -> Option<&'p mut Vec<Value>> {
    policy
        .get_mut("empty_on_server_error")?
        .as_array_mut()
        .filter(|_| matches!(subject, PolicySubject::Tool(_)))
}

fn find_setting_subject(policy: &Policy, tool: &Tool) -> Option<PolicySubject> {
    let tool_subject =
        policy.tools.contains_key(&tool.name).then(|| PolicySubject::Tool(tool.name.clone()));
    tool_subject.or_else(|| {
        tool.source.clone().filter(|s| policy.sources.contains_key(s)).map(PolicySubject::Source)
    })
}

fn ensure_subject_defined(engine: &Engine, subject: &PolicySubject) -> Result<(), ValidationError> {
    let PolicySubject::Source(name) = subject else {
        return session::find_tool(engine, subject.get_name()).map(drop);
    };
    let project = engine.project();
    let tool_sources = project.definitions.tools.values().filter_map(|tool| tool.source.as_ref());
    let sources: Vec<_> = tool_sources.chain(project.config.live.sources.keys()).collect();
    if sources.contains(&name) {
        Ok(())
    } else {
        Err(ValidationError::from_unknown_name("", "source", name, sources))
    }
}

/// Lists the undefined subjects that have settings. A scenario's inline tools count as defined.
fn find_orphaned_subjects(engine: &Engine) -> Result<Vec<PolicySubject>, EngineError> {
    let project = engine.project();
    let policy = &project.definitions.policy;
    let inline = project.list_inline_tools()?;
    let tools: indexmap::IndexSet<_> =
        policy.tools.keys().chain(&policy.empty_on_server_error).collect();
    let tools = tools.into_iter().filter(|name| !inline.iter().any(|tool| tool.name == **name));
    let sources = policy
        .sources
        .keys()
        .filter(|name| !inline.iter().any(|t| t.source.as_ref() == Some(*name)));
    let subjects =
        tools.cloned().map(PolicySubject::Tool).chain(sources.cloned().map(PolicySubject::Source));
    Ok(subjects.filter(|subject| ensure_subject_defined(engine, subject).is_err()).collect())
}

fn build_missing_setting_error(subject: &PolicySubject) -> ValidationError {
    ValidationError::new("", format!("the policy has no setting for `{}`", subject.get_name()))
}
