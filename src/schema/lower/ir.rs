//! The intermediate representation of a schema: only the structure and bounds of its values.
//!
//! Unlike a [`Shape`](crate::schema::Shape), a node preserves alternatives and recursion.

use serde_json::Value;

use super::SchemaDialect;
use crate::{json::Object, schema::JsonType};

/// A schema's root, and the definitions that it uses more than once.
#[derive(Debug)]
pub struct SchemaIr {
    pub root: SchemaNode,
    pub definitions: Vec<SchemaNode>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SchemaNode {
    Any,
    /// An enumeration of the allowed values.
    Values(Vec<Value>),
    /// A string, number, integer, boolean or null, with the keywords that bound it.
    Scalar(JsonType, Object),
    Array(ArrayNode),
    Object(ObjectNode),
    /// A union of alternative nodes. An empty union matches no value.
    Union(Vec<SchemaNode>),
    /// An index into [`SchemaIr::definitions`].
    Ref(usize),
}

#[derive(Debug, Clone, PartialEq)]
pub struct ArrayNode {
    pub prefix: Vec<SchemaNode>,
    pub items: Box<SchemaNode>,
    pub bounds: Object,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ObjectNode {
    pub fields: Vec<PropertyNode>,
    /// The schema of additional properties, if the object expects them.
    pub additional: Option<Box<SchemaNode>>,
    /// The pattern that the keys of additional properties must match.
    pub key_pattern: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PropertyNode {
    pub name: String,
    pub node: SchemaNode,
    pub required: bool,
}

impl SchemaNode {
    pub const NEVER: Self = Self::Union(Vec::new());

    /// Returns the simplest node that accepts what any of `options` accepts.
    pub fn from_options(options: impl IntoIterator<Item = Self>) -> Self {
        let mut distinct = Vec::new();
        for option in options.into_iter().flat_map(Self::into_options) {
            if option == Self::Any {
                return Self::Any;
            }
            if !distinct.contains(&option) {
                distinct.push(option);
            }
        }
        match distinct.len() {
            1 => distinct.remove(0),
            _ => Self::Union(distinct),
        }
    }

    fn into_options(self) -> Vec<Self> {
        match self {
            Self::Union(options) => options,
            other => vec![other],
        }
    }
}

impl ObjectNode {
    pub fn find_field(&self, name: &str) -> Option<&PropertyNode> {
        self.fields.iter().find(|field| field.name == name)
    }
}

impl SchemaIr {
    /// Flattens `node` to its alternatives, none of which is a union or a reference.
    pub fn flatten_options<'s>(&'s self, node: &'s SchemaNode) -> Vec<&'s SchemaNode> {
        let (mut options, mut pending, mut visited) = (Vec::new(), vec![node], Vec::new());
        while let Some(node) = pending.pop() {
            match node {
                SchemaNode::Ref(index) if visited.contains(index) => {}
                SchemaNode::Ref(index) => {
                    visited.push(*index);
                    pending.push(&self.definitions[*index]);
                }
                SchemaNode::Union(inner) => pending.extend(inner.iter().rev()),
                option => options.push(option),
            }
        }
        options
    }

    /// Whether `dialect` cannot express `node`, so that its values are encoded as JSON strings.
    pub fn is_json_encoded(&self, node: &SchemaNode, dialect: SchemaDialect) -> bool {
        let is_free_form = |option: &SchemaNode| match option {
            SchemaNode::Any => true,
            SchemaNode::Object(object) => object.additional.is_some(),
            SchemaNode::Array(list) => !list.prefix.is_empty(),
            SchemaNode::Values(values) => values.iter().any(|v| v.is_array() || v.is_object()),
            _ => false,
        };
        !dialect.supports_free_form && self.flatten_options(node).into_iter().any(is_free_form)
    }

    pub fn accepts_null(&self, node: &SchemaNode) -> bool {
        self.flatten_options(node).into_iter().any(|option| match option {
            SchemaNode::Any | SchemaNode::Scalar(JsonType::Null, _) => true,
            SchemaNode::Values(values) => values.contains(&Value::Null),
            _ => false,
        })
    }
}
