//! Validates one mock set: reports unreachable cases and invalid responses.

use std::sync::LazyLock;

use regex::Regex;

use super::{FindingCollector, find_response_problem};
use crate::{
    file::Document,
    json::{self, join_pointer},
    project::{Case, Response, ToolMocks, ValidationError},
    schema::{JsonType, Shape},
    tool::Tool,
};

static ARGUMENT_IN_TEMPLATE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\{[{%][^}]*?\barguments\.(\w+)").ok());

/// Checks a mock set's entry for one tool, located at `pointer` in `document`.
pub(super) struct ToolMockChecker<'a> {
    pub tool: &'a Tool,
    pub mocks: &'a ToolMocks,
    pub document: &'a Document,
    pub pointer: String,
}

impl ToolMockChecker<'_> {
    pub fn check_mocks(&self, findings: &mut FindingCollector) {
        for (index, case) in self.mocks.cases.iter().enumerate() {
            let location = format!("{}/cases/{index}", self.pointer);
            self.check_case_reachability(index, case, &location, findings);
            for validation_error in self.find_unknown_arguments(case) {
                findings.add_error(
                    "unknown_argument",
                    self.document,
                    validation_error.with_pointer_prefix(&location),
                );
            }
            for (number, response) in case.respond.iter().enumerate() {
                self.check_response(response, &format!("{location}/respond/{number}"), findings);
            }
        }
        for (index, fault) in self.mocks.faults.iter().enumerate() {
            let location = format!("{}/faults/{index}/respond", self.pointer);
            self.check_response(&fault.respond, &location, findings);
        }
        if let Some(response) = &self.mocks.otherwise.0 {
            let location = format!("{}/otherwise", self.pointer);
            self.check_response(response, &location, findings);
            if self.mocks.cases.iter().any(Case::is_catch_all) {
                let message = "`otherwise` is unreachable, since a case has no conditions";
                findings.add_warning(
                    "hidden_case",
                    self.document,
                    ValidationError::new(location, message),
                );
            }
        }
    }

    fn check_case_reachability(
        &self,
        index: usize,
        case: &Case,
        location: &str,
        findings: &mut FindingCollector,
    ) {
        let mut earlier = self.mocks.cases[..index].iter().enumerate();
        if let Some((number, shadowing_case)) =
            earlier.find(|(_, earlier)| shadows_case(earlier, case))
        {
            let (name, shadowing_case) =
                (case.get_display_name(index), shadowing_case.get_display_name(number));
            let message =
                format!("`{name}` is unreachable, since `{shadowing_case}` matches all its calls");
            let validation_error = ValidationError::new(location, message)
                .with_fix(format!("move the case above `{shadowing_case}`"));
            findings.add_warning("hidden_case", self.document, validation_error);
        }
    }

    fn find_unknown_arguments(&self, case: &Case) -> Vec<ValidationError> {
        let shape = self.tool.parameters.shape();
        let conditions = case.when.iter().filter(|(path, _)| !shape.fields.contains_key(*path));
        let conditions = conditions.filter_map(|(path, _)| {
            Some(
                find_unknown_segment(shape, path.split('.'))?
                    .with_pointer_prefix(&join_pointer("/when", path)),
            )
        });
        let leaves = case.arguments_contain.iter().flat_map(json::collect_leaves);
        let contained = leaves.filter_map(|(pointer, _)| {
            let steps: Vec<_> = json::split_pointer(&pointer).collect();
            Some(
                find_unknown_segment(shape, steps.iter().map(String::as_str))?
                    .with_pointer_prefix("/arguments_contain"),
            )
        });
        conditions.chain(contained).collect()
    }

    fn check_response(&self, response: &Response, location: &str, findings: &mut FindingCollector) {
        if let Some(problem) = find_response_problem(self.tool, response) {
            let message = format!("invalid response for tool `{}`: {problem}", self.tool.name);
            findings.add_error(
                "invalid_response",
                self.document,
                ValidationError::new(location, message),
            );
        }
        let text = json::to_value(response.spec()).to_string();
        for named in ARGUMENT_IN_TEMPLATE.iter().flat_map(|pattern| pattern.captures_iter(&text)) {
            if let Some(validation_error) =
                find_unknown_segment(self.tool.parameters.shape(), [&named[1]])
            {
                findings.add_error(
                    "unknown_argument",
                    self.document,
                    validation_error.with_pointer_prefix(location),
                );
            }
        }
    }
}

/// Whether every call that matches `later` also matches `earlier`, by syntactic comparison.
fn shadows_case(earlier: &Case, later: &Case) -> bool {
    let is_in_later = |condition| later.when.iter().any(|other| other == condition);
    earlier.is_catch_all()
        || earlier.when.iter().all(is_in_later)
            && (earlier.arguments_contain.is_none()
                || earlier.arguments_contain == later.arguments_contain)
}

/// Returns an error for the first of `steps` that does not exist in `shape`.
fn find_unknown_segment<'s>(
    mut shape: &Shape,
    steps: impl IntoIterator<Item = &'s str>,
) -> Option<ValidationError> {
    for step in steps {
        let is_scalar =
            || !shape.allows_type(JsonType::Object) && !shape.allows_type(JsonType::Array);
        shape = match shape.get_at_pointer(&join_pointer("", step)) {
            Some(inner) => inner,
            None if shape.items.is_some() && shape.fields.is_empty() => {
                let validation_error =
                    ValidationError::new("", format!("a list has no field `{step}`"));
                return Some(
                    validation_error
                        .with_fix(format!("use `*.{step}` to match that field in any item")),
                );
            }
            None if shape.open && !is_scalar() => return None,
            None => {
                return Some(ValidationError::from_unknown_name(
                    "",
                    "argument",
                    step,
                    shape.fields.keys(),
                ));
            }
        };
    }
    None
}
