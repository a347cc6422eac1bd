//! Renders the agent's system prompt with its variables and the current time.

use jiff::ZonedDateTime;
use serde_json::json;

use crate::{
    clock,
    json::Object,
    project::{Agent, ValidationError},
    template,
};

/// Renders `agent.prompt`. `overrides` contains the scenario's variables, which take precedence
/// over `agent.variables`.
pub(super) fn render_prompt(
    agent: &Agent,
    overrides: &Object,
    now: &ZonedDateTime,
) -> Result<String, ValidationError> {
    let source = agent.prompt.as_deref().unwrap_or_default();
    let (timestamp, weekday) = (clock::format_rfc3339(now), now.strftime("%A").to_string());
    let time_zone = clock::get_zone_name(now);
    let defaults = agent.variables.clone().into_iter().filter(|(_, value)| !value.is_null());
    let variables: Object = defaults.chain(overrides.clone()).collect();
    let mut values = json!({
        "now": timestamp, "today": now.date(), "weekday": weekday, "time_zone": time_zone,
        "variables": variables,
    });
    variables.into_iter().for_each(|(name, value)| values[name] = value);
    let referenced_names = template::find_variables(source).unwrap_or_default();
    let prompt =
        template::render_text(source, &template::build_scope(&values)).map_err(|error| {
            let missing = referenced_names.iter().filter(|name| values.get(name).is_none()).min();
            let fix = missing.map(|name| format!("set `{name}` under `variables`, or with --var"));
            ValidationError {
                fix,
                ..ValidationError::new("", format!("the agent's `prompt` failed to render {error}"))
            }
        })?;
    if agent.tell_time == Some(false)
        || referenced_names.contains("now")
        || referenced_names.contains("today")
    {
        return Ok(prompt);
    }
    Ok(format!("{prompt}\n\nIt is now {weekday}, {timestamp} ({time_zone}).")
        .trim_start()
        .to_owned())
}
