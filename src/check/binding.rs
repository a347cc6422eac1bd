//! Validates the binding in a tool's definition against the tool's schemas.

use crate::{
    schema::Shape,
    tool::{Binding, RecordLocator, Tool, ToolEffect},
    world::ANY_OBJECT_PATTERN,
};

impl Binding {
    /// Returns one message per problem, such as an argument or field that `tool` does not have.
    pub fn find_problems(&self, tool: &Tool) -> Vec<String> {
        let mut problems: Vec<_> =
            self.records.iter().flat_map(|locator| locator.find_problems(tool)).collect();
        if tool.effect != ToolEffect::Unknown && self.effect.may_write() != tool.effect.may_write()
        {
            problems.push(format!("`effect` contradicts the definition of tool `{}`", tool.name));
        }
        problems
    }
}

impl RecordLocator {
    fn find_problems(&self, tool: &Tool) -> Vec<String> {
        let result = tool.response_schema.as_ref().map(|schema| schema.shape());
        let pointer = self.get_pointer().filter(|pointer| *pointer != ANY_OBJECT_PATTERN);
        let mut problems = Vec::new();
        if self.id.is_empty()
            || self
                .id
                .iter()
                .any(|part| part.argument.is_none() && (part.field.is_none() || self.at.is_none()))
        {
            problems.push(
                "each part of `id` requires an `argument`, or a `field` and an `at`".to_owned(),
            );
        }
        let nested = self.fields.iter().flatten().filter(|(_, name)| name.contains('/'));
        problems.extend(
            nested.map(|(_, name)| format!("the record field `{name}` must not contain `/`")),
        );
        let arguments = self.id.iter().filter_map(|part| part.argument.as_ref());
        let unknown =
            arguments.filter(|name| is_missing_field(tool.parameters.shape(), &format!("/{name}")));
        problems.extend(unknown.map(|name| format!("the tool has no argument `{name}`")));
        if let Some(pointer) = self.at.as_ref().filter(|pointer| !pointer.starts_with('/')) {
            problems.push(format!("`at` is `{pointer}`, and must start with /"));
        } else if let Some((result, pointer)) = result.zip(pointer) {
            let fields = self
                .id
                .iter()
                .filter_map(|part| part.field.as_ref())
                .chain(self.fields.iter().flat_map(|f| f.keys()));
            let paths = [pointer.to_owned()]
                .into_iter()
                .chain(fields.map(|field| format!("{pointer}/{field}")));
            problems.extend(
                paths
                    .filter(|path| is_missing_field(result, path))
                    .map(|path| format!("the response schema has no field {path}")),
            );
        }
        problems.into_iter().map(|problem| format!("{}: {problem}", self.kind)).collect()
    }
}

/// Whether `pointer` cannot exist in `shape`. A shape with no listed fields allows any field.
fn is_missing_field(shape: &Shape, pointer: &str) -> bool {
    let parent = pointer.rsplit_once('/').map(|(parent, _)| parent);
    let unlisted = |parent| {
        shape.get_at_pointer(parent).map_or_else(
            || !is_missing_field(shape, parent),
            |p| p.fields.is_empty() && p.items.is_none(),
        )
    };
    shape.get_at_pointer(pointer).is_none() && !parent.is_some_and(unlisted)
}
