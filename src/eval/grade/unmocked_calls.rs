//! Lists calls of provider-hosted and non-function tools, which appear only in the model's output
//! items.

use serde_json::Value;

use crate::{
    engine::{Event, Trace},
    json,
};

/// A tool call that the policy allowed and that bypassed the resolver.
pub struct UnmockedCall<'t> {
    pub seq: u64,
    /// A custom tool's name, or else the tool's type, such as `web_search`.
    pub tool: &'t str,
    pub item: &'t Value,
}

impl UnmockedCall<'_> {
    /// Formats only the input field of `item`, since `item` can also contain a generated image.
    pub fn format_input(&self) -> String {
        let keys = ["arguments", "input", "action", "operation", "queries", "code"];
        keys.iter().find_map(|key| self.item.get(key)).map(json::to_text).unwrap_or_default()
    }
}

pub fn list_unmocked_calls(trace: &Trace) -> impl Iterator<Item = UnmockedCall<'_>> {
    trace.events.iter().flat_map(|stored| {
        let items = match &stored.event {
            Event::AgentSaid(turn) => turn.items.as_slice(),
            _ => &[],
        };
        items.iter().filter_map(|item| {
            let tool = match item["type"].as_str()?.strip_suffix("_call")? {
                "function" => return None,
                "custom_tool" => item["name"].as_str()?,
                kind => kind,
            };
            Some(UnmockedCall { seq: stored.seq, tool, item })
        })
    })
}
