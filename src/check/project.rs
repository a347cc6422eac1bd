//! Validates project-wide definitions: library mock sets, the policy, live targets and tools.

use super::{
    FindingCollector,
    cases::ToolMockChecker,
    report::{KnownTools, read_document_or_empty},
};
use crate::{
    file::Document,
    generate::find_binding_files,
    json::join_pointer,
    project::{CONFIG_FILE, POLICY_FILE, Project, ValidationError},
};

pub(super) fn check_definitions(
    project: &Project,
    known_tools: &KnownTools,
    findings: &mut FindingCollector,
) {
    check_bindings(project, findings);
    // If the project defines no tools, the agent supplies them, so names cannot be checked.
    if known_tools.values().all(|tool| tool.source.as_deref() == Some("built-in")) {
        return;
    }
    check_library(project, known_tools, findings);
    check_hidden_outputs(project, findings);
    let (policy, live) = (&project.definitions.policy, &project.config.live);
    let mut names = NameChecker {
        known_tools,
        findings,
        document: read_document_or_empty(&project.root.join(POLICY_FILE)),
    };
    names.check_tool_names("/tools", policy.tools.keys());
    names.check_tool_names("/empty_on_server_error", &policy.empty_on_server_error);
    names.check_source_names(
        "/sources",
        policy.sources.keys().filter(|name| !live.sources.contains_key(*name)),
    );
    names.document = read_document_or_empty(&project.root.join(CONFIG_FILE));
    names.check_tool_names("/live/tools", live.tools.keys());
    // Skip MCP sources, since an MCP server lists its tools at run time.
    let unlisted = live.sources.iter().filter(|(_, target)| target.as_spec().mcp.is_empty());
    names.check_source_names("/live/sources", unlisted.map(|(name, _)| name));
}

fn check_library(project: &Project, known_tools: &KnownTools, findings: &mut FindingCollector) {
    for (name, set) in &project.definitions.mock_sets {
        let Some(document) =
            &project.mock_set_files.get(name).map(|path| read_document_or_empty(path))
        else {
            continue;
        };
        for (tool, mocks) in &set.tools {
            let pointer = join_pointer("/tools", tool);
            match known_tools.get(tool) {
                Some(tool) => {
                    ToolMockChecker { tool, mocks, document, pointer }.check_mocks(findings)
                }
                None => findings.add_error(
                    "unknown_tool",
                    document,
                    ValidationError::from_unknown_name(pointer, "tool", tool, known_tools.keys()),
                ),
            }
        }
    }
}

fn check_bindings(project: &Project, findings: &mut FindingCollector) {
    for (name, path) in &project.tool_files {
        let Some(tool) = project.definitions.tools.get(name) else { continue };
        for problem in tool.binding.iter().flat_map(|binding| binding.find_problems(tool)) {
            let validation_error =
                ValidationError::new("", format!("in the `binding` of {name}, {problem}"));
            findings.add_warning("invalid_binding", &Document::new(path, ""), validation_error);
        }
    }
    for path in find_binding_files(&project.root) {
        let fix =
            Some("move manual edits to the tool's `binding` key, then delete the file".into());
        let validation_error = ValidationError {
            fix,
            ..ValidationError::new("", format!("binding file {} is no longer read", path.display()))
        };
        findings.add_warning("unused_binding_file", &Document::new(path, ""), validation_error);
    }
}

/// Reports unknown `hidden_outputs`, since a misspelled name would expose the field to the agent.
fn check_hidden_outputs(project: &Project, findings: &mut FindingCollector) {
    for (name, tool) in &project.definitions.tools {
        let Some(shape) = tool.response_schema.as_ref().map(|schema| schema.shape()) else {
            continue;
        };
        for (output, pointer) in tool.iter_hidden_pointers() {
            let parent = shape.get_at_pointer(pointer.rsplit_once('/').unwrap_or_default().0);
            let is_known = shape.get_at_pointer(&pointer).is_some() || parent.unwrap_or(shape).open;
            if let Some(path) = project.tool_files.get(name).filter(|_| !is_known) {
                let fields = parent.unwrap_or(shape).fields.keys();
                let validation_error = ValidationError::from_unknown_name(
                    "",
                    &format!("output of {name}"),
                    output,
                    fields,
                );
                findings.add_error("unknown_output", &Document::new(path, ""), validation_error);
            }
        }
    }
}

/// Checks that the tool and source names in `document` exist.
struct NameChecker<'a> {
    known_tools: &'a KnownTools,
    findings: &'a mut FindingCollector,
    document: Document,
}

impl NameChecker<'_> {
    fn check_tool_names<'n>(&mut self, pointer: &str, names: impl IntoIterator<Item = &'n String>) {
        for name in names.into_iter().filter(|name| !self.known_tools.contains_key(*name)) {
            let validation_error = ValidationError::from_unknown_name(
                join_pointer(pointer, name),
                "tool",
                name,
                self.known_tools.keys(),
            );
            self.findings.add_error("unknown_tool", &self.document, validation_error);
        }
    }

    fn check_source_names<'n>(
        &mut self,
        pointer: &str,
        names: impl IntoIterator<Item = &'n String>,
    ) {
        let sources = || self.known_tools.values().filter_map(|tool| tool.source.as_ref());
        for name in names.into_iter().filter(|name| !sources().any(|source| source == *name)) {
            let validation_error = ValidationError::from_unknown_name(
                join_pointer(pointer, name),
                "source",
                name,
                sources(),
            );
            self.findings.add_error("unknown_source", &self.document, validation_error);
        }
    }
}
