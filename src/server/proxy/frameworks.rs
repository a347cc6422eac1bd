//! Detects the control tools of agent frameworks: hand-offs and structured outputs. They have no
//! external effects, and the agent must execute them itself.
//!
//! A name is not sufficient: `transfer_to_savings` is an ordinary tool. Each signature pairs a
//! name with the exact description that its framework generates.

use std::sync::LazyLock;

use regex::Regex;

use crate::tool::Tool;

/// Pairs of a description regex and a name template. `$1` is the regex's first capture.
const SIGNATURES: [(&str, &str); 7] = [
    // OpenAI Agents SDK
    (r"^Handoff to the (.+?) agent to handle the request\.(?: |$)", "transfer_to_$1"),
    // langgraph-supervisor and langgraph-swarm
    (r"^Ask agent '(.+)' for help$", "transfer_to_$1"),
    // AutoGen
    (r"^Handoff to (\w+)\.$", "transfer_to_$1"),
    // Pydantic AI, with one output type and with several
    (r"^The final response which ends this conversation$", "final_result"),
    (r"^(.+): The final response which ends this conversation$", "final_result_$1"),
    // Instructor
    (r"^Correctly extracted `(.+)` with all the required parameters with correct types$", "$1"),
    // smolagents
    (r"^Provides a final answer to the given problem\.$", "final_answer"),
];

static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let compile_signature = |(pattern, name)| Some((Regex::new(pattern).ok()?, name));
    SIGNATURES.into_iter().filter_map(compile_signature).collect()
});

pub fn is_framework_tool(tool: &Tool) -> bool {
    PATTERNS.iter().any(|(description, name)| {
        description.captures(&tool.description).is_some_and(|captured| {
            let mut expected = String::new();
            captured.expand(name, &mut expected);
            normalize_name(&expected).eq(normalize_name(&tool.name))
        })
    })
}

/// Keeps only the lowercase alphanumerics of `name`, since frameworks format agent names
/// differently.
fn normalize_name(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase())
}
