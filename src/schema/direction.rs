//! Removes OpenAPI `readOnly` fields from requests and `writeOnly` fields from responses.

use serde_json::Value;

use super::references::ReferenceResolver;
use crate::json::{Object, as_list, iter_entries};

/// The maximum number of `allOf` base schemas searched for inherited fields.
const MAX_BASES: usize = 64;

/// Returns the names of the fields that set `flag`, in `schema` and its `allOf` base schemas.
pub(super) fn find_flagged_fields<'s, 'd: 's>(
    resolver: &ReferenceResolver<'d>,
    schema: &'s Value,
    pointer: &str,
    flag: &str,
) -> Vec<&'s str> {
    let resolved = |schema: &'s Value| {
        resolver.resolve_target(schema, pointer).map_or(schema, |(_, target)| target)
    };
    let (mut names, mut bases) = (Vec::new(), vec![schema]);
    for _ in 0..MAX_BASES {
        let Some(base) = bases.pop() else { break };
        let flagged = iter_entries(&base["properties"])
            .filter(|(_, field)| field[flag] == true || resolved(field)[flag] == true);
        names.extend(flagged.map(|(name, _)| name));
        bases.extend(as_list(&base["allOf"]).iter().map(resolved));
    }
    names
}

pub(super) fn drop_fields(schema: &mut Object, names: &[&str]) {
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => fields.retain(|n, _| !names.contains(&&**n)),
            ("required", Value::Array(required)) => {
                required.retain(|n| !names.iter().any(|name| n == name))
            }
            ("allOf", Value::Array(members)) => (members.iter_mut())
                .filter_map(Value::as_object_mut)
                .for_each(|member| drop_fields(member, names)),
            _ => {}
        }
    }
}
