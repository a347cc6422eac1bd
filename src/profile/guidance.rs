//! Formats a profile as text for a model prompt.

use super::{Frequencies, Profile, ResponseProfile, Shape, ShapeType};

/// The maximum number of field lines per response group. The schema covers the other fields.
const MAX_LINES: usize = 60;
const MAX_CHOICES: usize = 12;

impl Profile {
    /// Formats common values, id patterns, ranges and errors, with one field per line.
    pub fn format_guidance(&self) -> String {
        let success = self.success.iter().flat_map(|success| format_response_lines(success, false));
        let errors = self.errors.iter().flat_map(|error| {
            let frequency = format_percent(error.calls as f64 / self.calls.max(1) as f64);
            let status = error.status.map(|status| format!(" {status}")).unwrap_or_default();
            let body =
                format_response_lines(error, true).into_iter().map(|line| format!("  {line}"));
            [format!("Error{status} ({frequency} of real calls):")].into_iter().chain(body)
        });
        success.chain(errors).collect::<Vec<_>>().join("\n")
    }
}

/// Formats one line per field. `with_types` is set for errors, which have no schema in the prompt.
fn format_response_lines(responses: &ResponseProfile, with_types: bool) -> Vec<String> {
    let line = |(path, shape): (String, &Shape)| {
        let types = with_types.then(|| shape.format_type_names());
        let facts: Vec<_> = types.into_iter().chain(describe_shape(shape)).collect();
        let path = if path.is_empty() { "the result" } else { &path };
        (!facts.is_empty()).then(|| format!("- {path}: {}", facts.join("; ")))
    };
    let fields =
        responses.shape.iter().flat_map(Shape::list_descendants).filter_map(line).take(MAX_LINES);
    fields.chain(format_frequencies("- messages:", &responses.messages)).collect()
}

fn describe_shape(shape: &Shape) -> impl Iterator<Item = String> {
    let facts = [
        format_frequencies("often", &shape.values),
        format_frequencies("matches", &shape.patterns),
        shape.format.map(|format| format.to_string()),
        shape.range.as_ref().map(|[low, high]| format!("about {low} to {high}")),
        shape.digits.map(|[min, max]| format!("{min} to {max} digits")),
        shape.length.map(|[shortest, longest]| format!("{shortest} to {longest} items")),
        shape.present.map(|frequency| format!("present in {}", format_percent(frequency))),
        shape
            .types
            .get(&ShapeType::Null)
            .map(|frequency| format!("null in {}", format_percent(*frequency))),
    ];
    facts.into_iter().flatten()
}

fn format_frequencies(prefix: &str, frequencies: &Frequencies) -> Option<String> {
    let listed = frequencies.iter().take(MAX_CHOICES);
    let listed: Vec<_> = listed
        .map(|(value, frequency)| format!("`{value}` {}", format_percent(*frequency)))
        .collect();
    (!listed.is_empty()).then(|| format!("{prefix} {}", listed.join(", ")))
}

pub(super) fn format_percent(frequency: f64) -> String {
    if frequency < 0.005 { "under 1%".to_owned() } else { format!("{:.0}%", frequency * 100.0) }
}
