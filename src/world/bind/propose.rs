//! Infers a binding from a tool's name and schemas. Ambiguous fields stay unbound, since a wrong
//! binding produces wrong answers.

use indexmap::IndexMap;

use super::{
    kind_index::{KindIndex, RecordLookup, unwrap_envelope},
    naming::{ParsedToolName, parse_id_prefix, parse_kind},
};
use crate::{
    schema::Shape,
    tool::{Binding, IdPart, RecordLocator, Tool},
    world::{RecordKind, is_same_name, names::split_words},
};

/// Field names too common to imply that two kinds share the value.
const GENERIC_FIELDS: &[&str] = &[
    "id",
    "name",
    "title",
    "status",
    "state",
    "type",
    "description",
    "url",
    "email",
    "created_at",
    "updated_at",
];

pub fn propose_binding(tool: &Tool, kind_index: &KindIndex) -> Binding {
    let tool_name = ParsedToolName::from_tool(tool);
    let effect = tool_name.infer_effect(tool);
    let mut builder =
        BindingBuilder { tool, kind_index, tool_name: &tool_name, locators: Vec::new() };
    let (record_pointer, shape) = unwrap_envelope(tool, &tool_name);
    match RecordLookup::from_tool(tool) {
        Some(lookup) => builder.add_lookup_locator(&lookup),
        None => {
            builder.add_argument_locators();
            builder.add_result_locators(&record_pointer, shape, effect.may_write());
        }
    }
    if let Some(shape) = shape {
        builder.add_nested_locators(&record_pointer, shape, 0);
    }
    // An aggregate, such as a total, depends on records that are not in its result.
    let aggregated = (0..tool_name.noun.len())
        .filter_map(|end| kind_index.find_kind_by_suffix(&tool_name.noun[..=end]));
    let also = aggregated
        .filter(|_| builder.locators.is_empty())
        .map(|lookup| lookup.kind.to_string())
        .take(1)
        .collect();
    Binding { effect, records: builder.locators, also }
}

pub(super) struct BindingBuilder<'a> {
    tool: &'a Tool,
    pub kind_index: &'a KindIndex<'a>,
    pub tool_name: &'a ParsedToolName,
    pub locators: Vec<RecordLocator>,
}

impl BindingBuilder<'_> {
    pub fn add_locator(
        &mut self,
        kind: &RecordKind,
        id: Vec<IdPart>,
        record_pointer: Option<&str>,
        fields: Option<IndexMap<String, String>>,
    ) {
        let record_pointer = record_pointer.map(|record_pointer| {
            if record_pointer.is_empty() { "/" } else { record_pointer }.to_owned()
        });
        self.locators.push(RecordLocator {
            kind: kind.to_string(),
            id,
            at: record_pointer,
            fields,
            except: Vec::new(),
        });
    }

    pub fn find_argument(&self, name: &str) -> Option<String> {
        self.tool
            .parameters
            .shape()
            .fields
            .keys()
            .find(|parameter| is_same_name(parameter, name))
            .cloned()
    }

    fn add_lookup_locator(&mut self, lookup: &RecordLookup) {
        let part = |name: &&str| {
            let is_primary = *name == lookup.get_primary_id_argument()
                && parse_id_prefix(name)
                    .and_then(|s| parse_kind(&s))
                    .is_none_or(|kind| kind == lookup.kind);
            let field = match lookup.shape {
                Some(shape) => find_id_field(shape, name, is_primary.then_some(&lookup.kind)),
                None => Some((*name).to_owned()),
            };
            IdPart { argument: Some((*name).to_owned()), field }
        };
        let id = lookup.id_arguments.iter().map(part).collect();
        self.add_locator(&lookup.kind, id, Some(&lookup.pointer), None);
        self.add_parent_locator(lookup);
    }

    /// Binds the fields that a sub-resource, such as an asset's warranty, copies from its parent.
    fn add_parent_locator(&mut self, lookup: &RecordLookup) {
        let parent = self
            .kind_index
            .find_kind_by_id_name(lookup.get_primary_id_argument())
            .filter(|parent| parent.kind != lookup.kind);
        let Some((parent, id)) = parent.and_then(|parent| {
            Some((parent, self.find_id_in_arguments(parent, lookup.get_primary_id_argument())?))
        }) else {
            return;
        };
        let in_parent =
            |name: &String| Some((name.clone(), find_parent_field_name(parent, lookup, name)?));
        let shared: IndexMap<_, _> = lookup
            .shape
            .iter()
            .flat_map(|shape| shape.fields.keys())
            .filter_map(in_parent)
            .collect();
        if let (Some(locator), Some(shape), false) =
            (self.locators.last_mut(), lookup.shape, shared.is_empty())
        {
            locator.fields = Some(build_identity_map(
                shape.fields.keys().filter(|name| !shared.contains_key(*name)),
            ));
        }
        let has_shared_fields = !shared.is_empty();
        self.add_locator(
            &parent.kind,
            id,
            has_shared_fields.then_some(&lookup.pointer),
            has_shared_fields.then_some(shared),
        );
    }

    /// Returns the id parts of `lookup`, or `None` unless each is an argument of the tool. The last
    /// part is `primary_argument`.
    fn find_id_in_arguments(
        &self,
        lookup: &RecordLookup,
        primary_argument: &str,
    ) -> Option<Vec<IdPart>> {
        let scope = lookup
            .id_arguments
            .iter()
            .take(lookup.id_arguments.len() - 1)
            .map(|name| self.find_argument(name));
        scope
            .chain([Some(primary_argument.to_owned())])
            .map(|argument| Some(IdPart { argument: Some(argument?), field: None }))
            .collect()
    }

    fn add_argument_locators(&mut self) {
        for name in self.tool.parameters.shape().fields.keys() {
            let subject = parse_id_prefix(name).map(|subject| {
                if subject.is_empty() { self.tool_name.noun.clone() } else { subject }
            });
            let lookup = self
                .kind_index
                .find_kind_by_id_name(name)
                .or_else(|| self.kind_index.find_kind_by_suffix(subject.as_ref()?));
            let plain = || vec![IdPart { argument: Some(name.clone()), field: None }];
            let is_plain_id = split_words(name).last().is_some_and(|word| word == "id");
            match (lookup, subject.and_then(|subject| parse_kind(&subject))) {
                (Some(lookup), _) => self
                    .find_id_in_arguments(lookup, name)
                    .into_iter()
                    .for_each(|id| self.add_locator(&lookup.kind, id, None, None)),
                (None, Some(kind)) if is_plain_id => self.add_locator(&kind, plain(), None, None),
                _ => {}
            }
        }
    }
}

/// Returns the name of the `parent` field that corresponds to the `child` field `name`.
fn find_parent_field_name(
    parent: &RecordLookup,
    child: &RecordLookup,
    name: &str,
) -> Option<String> {
    let (owner, noun) = (parent.kind.name(), child.kind.name().rsplit('_').next()?);
    let is_generic = GENERIC_FIELDS.iter().any(|generic| is_same_name(generic, name));
    let is_owned = split_words(name).first().is_some_and(|word| word == owner);
    let plain = || {
        parent
            .find_field(name)
            .or_else(|| parent.find_field_by_prefix(name))
            .filter(|_| !is_generic)
    };
    let owned = || parent.find_field(name.get(owner.len()..).filter(|_| is_owned)?);
    Some(parent.find_field(&format!("{noun}_{name}")).or_else(plain).or_else(owned)?.0.clone())
}

/// Finds the field that corresponds to argument `name`. With `primary_kind`, the field's name may
/// add or omit the kind as a prefix.
pub(super) fn find_id_field(
    shape: &Shape,
    name: &str,
    primary_kind: Option<&RecordKind>,
) -> Option<String> {
    let short = split_words(name).pop().filter(|_| primary_kind.is_some());
    let long = primary_kind.map(|kind| format!("{kind}_{name}"));
    let mut candidates = [Some(name.to_owned()), long, short].into_iter().flatten();
    candidates.find_map(|expected| {
        shape.fields.keys().find(|field| is_same_name(field, &expected)).cloned()
    })
}

pub(super) fn build_identity_map<'n>(
    names: impl Iterator<Item = &'n String>,
) -> IndexMap<String, String> {
    names.map(|name| (name.clone(), name.clone())).collect()
}
