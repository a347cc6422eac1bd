//! Updates statistics while a JSON value is parsed, without building the value.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::{CallSubject, ObjectStats, StatsNode};
use crate::profile::{
    ShapeType,
    privacy::{IdentityKind, LoginSet, PrivacyRules},
    read::{BorrowedKey, is_json_container},
};

const MAX_DEPTH: usize = 24;
const MAX_FIELDS_PER_OBJECT: usize = 500;
/// The maximum length of a counted value. A longer string is treated as free text.
const MAX_VALUE_BYTES: usize = 64;

/// The state for scanning one response into the statistics.
pub struct ResponseScanner<'s> {
    pub rules: &'s PrivacyRules,
    pub logins: &'s mut LoginSet,
    pub subject: CallSubject,
    /// The number of nodes that may still be allocated, across all tools.
    pub remaining_nodes: &'s mut usize,
    /// The message templates found in an error response. `None` for a successful response.
    pub messages: Option<Vec<String>>,
    /// Whether messages that are not in `keep.messages` are collected as suggestions.
    pub collects_suggestions: bool,
}

/// A serde visitor that records the next value in `node`.
struct ValueVisitor<'a, 's> {
    scan: &'a mut ResponseScanner<'s>,
    node: &'a mut StatsNode,
    depth: usize,
}

impl ResponseScanner<'_> {
    /// Records `json` in `node`. `json` is already validated, so this fails only on an out-of-range
    /// number or a lone surrogate.
    pub fn scan_json(&mut self, node: &mut StatsNode, json: &str) -> Result<(), serde_json::Error> {
        ValueVisitor { scan: self, node, depth: 0 }
            .deserialize(&mut serde_json::Deserializer::from_str(json))
    }

    pub fn scan_text(&mut self, node: &mut StatsNode, text: &str) {
        node.record_type(ShapeType::String);
        node.strings.add(text, self.subject);
        if node.identity_kind != IdentityKind::Unknown {
            self.rules.record_login(self.logins, text);
        }
        match text.len() {
            0 => {}
            1..=MAX_VALUE_BYTES => node.values.add_until_overflow(text, self.subject),
            _ => node.values.mark_overflowed(),
        }
        if let Some(messages) = &mut self.messages {
            messages.extend(self.rules.find_message_template(text, self.collects_suggestions));
        }
    }

    /// Returns true if the node `is_tracked`, or if the node and `depth` limits allow a new one.
    fn try_reserve_node(&mut self, is_tracked: bool, depth: usize) -> bool {
        let is_new = !is_tracked && depth < MAX_DEPTH && *self.remaining_nodes > 0;
        *self.remaining_nodes -= usize::from(is_new);
        is_tracked || is_new
    }

    /// Returns the node for `key`. `next` is its expected index, which usually avoids a hash
    /// lookup.
    fn get_field_node<'o>(
        &mut self,
        (objects, identity_kind): (&'o mut ObjectStats, IdentityKind),
        key: &str,
        next: &mut usize,
    ) -> &'o mut StatsNode {
        let fields = &mut objects.fields;
        let expected = fields.get_index(*next).filter(|(name, _)| *name == key).map(|_| *next);
        let index = expected.or_else(|| fields.get_index_of(key)).or_else(|| {
            let is_new = fields.len() < MAX_FIELDS_PER_OBJECT
                && !objects.other_keys.contains(key)
                && self.rules.is_possible_field_name(key)
                && self.try_reserve_node(false, 0);
            is_new.then(|| {
                fields
                    .insert_full(
                        key.to_owned(),
                        StatsNode::with_identity_kind(identity_kind.classify_field(key)),
                    )
                    .0
            })
        });
        if let Some(index) = index {
            *next = index + 1;
            return &mut objects.fields[index];
        }
        objects.other_keys.add(&key[..key.floor_char_boundary(MAX_VALUE_BYTES)], self.subject);
        objects.other_key_strings.add(key, self.subject);
        &mut objects.others
    }
}

impl ValueVisitor<'_, '_> {
    fn record_integer(self, number: i128) {
        self.node.record_type(ShapeType::Integer);
        self.node.numbers.add(number as f64, self.scan.subject);
        if self.node.values.is_complete() {
            self.node.values.add_until_overflow(&number.to_string(), self.scan.subject);
        }
    }
}

impl<'de> DeserializeSeed<'de> for ValueVisitor<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueVisitor<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.node.record_type(ShapeType::Null);
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        self.node.record_type(ShapeType::Boolean);
        Ok(())
    }

    fn visit_i64<E>(self, number: i64) -> Result<(), E> {
        self.record_integer(number.into());
        Ok(())
    }

    fn visit_u64<E>(self, number: u64) -> Result<(), E> {
        self.record_integer(number.into());
        Ok(())
    }

    fn visit_f64<E>(self, number: f64) -> Result<(), E> {
        self.node.record_type(ShapeType::Number);
        self.node.numbers.add(number, self.scan.subject);
        self.node.values.mark_overflowed();
        Ok(())
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        let Self { scan, node, depth } = self;
        if is_json_container(text) && scan.try_reserve_node(node.json.is_some(), depth) {
            node.record_type(ShapeType::String);
            let inner =
                ValueVisitor { scan, node: node.json.get_or_insert_default(), depth: depth + 1 };
            // A parse error only ends the scan of the embedded JSON; the outer string is valid.
            inner.deserialize(&mut serde_json::Deserializer::from_str(text)).ok();
        } else {
            scan.scan_text(node, text);
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        let Self { scan, node, depth } = self;
        node.record_type(ShapeType::Array);
        if !scan.try_reserve_node(node.items.is_some(), depth) {
            return IgnoredAny.visit_seq(array).map(drop);
        }
        let items = node
            .items
            .get_or_insert_with(|| StatsNode::with_identity_kind(node.identity_kind).into());
        let mut length = 0.0;
        while array
            .next_element_seed(ValueVisitor { scan, node: items, depth: depth + 1 })?
            .is_some()
        {
            length += 1.0;
        }
        node.lengths.add(length, scan.subject);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let Self { scan, node, depth } = self;
        node.record_type(ShapeType::Object);
        if !scan.try_reserve_node(node.objects.is_some(), depth) {
            return IgnoredAny.visit_map(object).map(drop);
        }
        let (objects, mut next) = (node.objects.get_or_insert_default(), 0);
        let identity_kind = node.identity_kind;
        objects.count += 1;
        while let Some(BorrowedKey(key)) = object.next_key()? {
            let node = scan.get_field_node((objects, identity_kind), &key, &mut next);
            object.next_value_seed(ValueVisitor { scan, node, depth: depth + 1 })?;
        }
        Ok(())
    }
}
