//! Infers the record locators for the records in a tool's result.

use super::{
    kind_index::RecordLookup,
    naming::{parse_id_prefix, parse_kind},
    propose::{BindingBuilder, build_identity_map, find_id_field},
};
use crate::{
    json,
    schema::Shape,
    tool::IdPart,
    world::{RecordKind, names::split_words, record_match::ANY_OBJECT_PATTERN},
};

const MAX_DEPTH: usize = 3;

impl BindingBuilder<'_> {
    pub fn add_result_locators(
        &mut self,
        record_pointer: &str,
        shape: Option<&Shape>,
        is_write: bool,
    ) {
        let lookup = self.kind_index.find_kind_by_suffix(&self.tool_name.noun);
        let named =
            lookup.map(|lookup| lookup.kind.clone()).or_else(|| self.tool_name.infer_kind());
        let find_addressed_index = |kind: &RecordKind| {
            self.locators.iter().position(|locator| RecordKind::new(&locator.kind) == *kind)
        };
        let Some(shape) = shape else {
            let Some(kind) = named.filter(|kind| {
                find_addressed_index(kind).is_none()
                    && (!is_write || self.tool_name.has_create_verb())
            }) else {
                return;
            };
            let field = lookup.map_or("id", RecordLookup::get_primary_id_argument).to_owned();
            return self.add_locator(
                &kind,
                vec![IdPart { argument: None, field: Some(field) }],
                Some(ANY_OBJECT_PATTERN),
                None,
            );
        };
        if let Some(item) = &shape.items {
            return self.add_object_locator(&format!("{record_pointer}/*"), item, named);
        }
        let similar =
            self.kind_index.find_similar_kind(shape).or(lookup
                .filter(|lookup| lookup.list_shared_fields(shape).count() == shape.fields.len()));
        match similar.and_then(|lookup| Some((lookup, find_addressed_index(&lookup.kind)?))) {
            Some((lookup, index)) => {
                self.bind_addressed_record(index, lookup, record_pointer, shape)
            }
            // The result of a write, such as a refund receipt, is a separate record.
            None => {
                let new_id = shape.fields.keys().find(|name| {
                    self.find_argument(name).is_none()
                        && split_words(name).last().is_some_and(|w| w == "id")
                });
                let id_kind = new_id.and_then(|name| parse_kind(&parse_id_prefix(name)?));
                let named = named.filter(|kind| {
                    find_addressed_index(kind).is_none()
                        && find_id_field(shape, "id", Some(kind)).is_some()
                        || is_write && self.tool_name.has_create_verb()
                });
                self.add_object_locator(
                    record_pointer,
                    shape,
                    named.or(id_kind.filter(|_| is_write)),
                );
            }
        }
    }

    fn bind_addressed_record(
        &mut self,
        index: usize,
        lookup: &RecordLookup,
        record_pointer: &str,
        shape: &Shape,
    ) {
        let locator = &mut self.locators[index];
        if let Some(part) = locator.id.last_mut() {
            part.field = find_id_field(shape, lookup.get_primary_id_argument(), Some(&lookup.kind));
        }
        locator.at = Some(if record_pointer.is_empty() { "/" } else { record_pointer }.to_owned());
        let shared: Vec<_> = lookup.list_shared_fields(shape).collect();
        locator.fields =
            (shared.len() < shape.fields.len()).then(|| build_identity_map(shared.into_iter()));
    }

    /// Binds an object that has an id field to the most similar kind, or else to `named`.
    fn add_object_locator(
        &mut self,
        record_pointer: &str,
        shape: &Shape,
        named: Option<RecordKind>,
    ) {
        let Some(kind) =
            self.kind_index.find_similar_kind(shape).map(|lookup| lookup.kind.clone()).or(named)
        else {
            return;
        };
        let names = self
            .kind_index
            .get(&kind)
            .map_or_else(|| vec!["id"], |lookup| lookup.id_arguments.clone());
        let part = |(index, name): (usize, &&str)| {
            let is_primary = index == names.len() - 1;
            let argument =
                self.find_argument(name).filter(|_| !is_primary || !record_pointer.contains('*'));
            let field = find_id_field(shape, name, is_primary.then_some(&kind))
                .filter(|_| is_primary || argument.is_none());
            (argument.is_some() || field.is_some()).then_some(IdPart { argument, field })
        };
        if let Some(id) = names.iter().enumerate().map(part).collect() {
            self.add_locator(&kind, id, Some(record_pointer), None);
        }
    }

    /// Binds records of known kinds that are nested in the result, such as an order's `customer`.
    pub fn add_nested_locators(&mut self, record_pointer: &str, shape: &Shape, depth: usize) {
        let (record_pointer, shape) =
            shape.items.as_deref().map_or((record_pointer.to_owned(), shape), |item| {
                (format!("{record_pointer}/*"), item)
            });
        for (name, field) in shape.fields.iter().filter(|_| depth < MAX_DEPTH) {
            let pointer = json::join_pointer(&record_pointer, name);
            let (item_pointer, object) = field
                .items
                .as_deref()
                .map_or((pointer.clone(), field), |item| (format!("{pointer}/*"), item));
            let lookup = self
                .kind_index
                .find_kind_by_suffix(&split_words(name))
                .or_else(|| self.kind_index.find_similar_kind(object));
            // A list item must match in every field: an order line's price is not the product's.
            let min_shared_count =
                if field.items.is_some() { object.fields.len().max(2) } else { 2 };
            if let Some(lookup) = lookup
                .filter(|lookup| lookup.list_shared_fields(object).count() >= min_shared_count)
            {
                let before = self.locators.len();
                self.add_object_locator(&item_pointer, object, Some(lookup.kind.clone()));
                // The unshared fields belong to the parent record.
                let shared: Vec<_> = lookup.list_shared_fields(object).collect();
                if let Some(locator) =
                    self.locators.get_mut(before).filter(|_| shared.len() < object.fields.len())
                {
                    locator.fields = Some(build_identity_map(shared.into_iter()));
                }
            }
            self.add_nested_locators(&pointer, field, depth + 1);
        }
    }
}
