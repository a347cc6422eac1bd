//! Converts a schema of any draft to draft 2020-12, and reports its errors.

use serde_json::{Value, json};

use super::{
    LocatedError, Schema,
    definitions::DefinitionTable,
    direction,
    keywords::{DEFINITIONS_PREFIX, KeywordType, is_annotation},
    legacy, pattern,
    references::ReferenceResolver,
};
use crate::json::{Object, as_list, iter_entries, join_pointer, to_text};

/// The maximum nesting depth of subschemas.
const MAX_DEPTH: usize = 64;

/// Normalization options that depend on the type of the enclosing document.
#[derive(Clone, Copy)]
pub(crate) struct NormalizeOptions {
    /// Whether the keywords next to a `$ref` are ignored, as they are before draft 2019-09.
    pub ignores_ref_siblings: bool,
    /// The flag of the properties to omit: `readOnly` in a request, `writeOnly` in a response.
    pub excluded_flag: Option<&'static str>,
}

pub(super) struct NormalizedSchema {
    pub json: Value,
    /// Whether the source schema is in a non-standard dialect rather than a JSON Schema draft.
    pub is_rewritten: bool,
}

/// Normalizes the schemas of one document. Each definition is normalized once.
pub(crate) struct SchemaNormalizer<'d> {
    resolver: ReferenceResolver<'d>,
    options: NormalizeOptions,
    definitions: DefinitionTable<'d>,
    is_rewritten: bool,
}

pub(super) fn normalize_schema(schema: &Value) -> Result<NormalizedSchema, LocatedError> {
    let ignores_ref_siblings =
        schema["$schema"].as_str().is_some_and(|uri| uri.contains("/draft-0"));
    let mut normalizer = SchemaNormalizer::new(
        schema,
        NormalizeOptions { ignores_ref_siblings, excluded_flag: None },
    );
    let root = normalizer.convert_schema(schema, "", 0)?;
    normalizer.convert_definitions(&root, "")?;
    let json = normalizer.definitions.attach_definitions(root)();
    Ok(NormalizedSchema { json, is_rewritten: normalizer.is_rewritten })
}

impl<'d> SchemaNormalizer<'d> {
    pub fn new(document: &'d Value, options: NormalizeOptions) -> Self {
        let (resolver, definitions) =
            (ReferenceResolver::new(document), DefinitionTable::default());
        Self { resolver, options, definitions, is_rewritten: false }
    }

    /// Normalizes `schema`, located at `pointer`, and inlines the target of a bare `$ref`.
    pub fn normalize_subschema(
        &mut self,
        schema: &Value,
        pointer: &str,
    ) -> Result<Value, LocatedError> {
        let part = self.convert_schema(schema, pointer, 0)?;
        self.convert_definitions(&part, pointer)?;
        Ok(self.definitions.inline_reference(part))
    }

    /// Builds a schema from the normalized `root` and the definitions reachable from it.
    pub fn build_schema(&self, root: Value) -> Schema {
        Schema::from_lazy(self.definitions.attach_definitions(root))
    }

    fn convert_definitions(&mut self, root: &Value, pointer: &str) -> Result<(), LocatedError> {
        while let Some((location, source)) = self.definitions.get_next_unconverted() {
            let converted = self.convert_schema(source, &location, 0)?;
            self.definitions.push_converted(converted);
        }
        self.definitions.check_expansion(root, pointer)
    }

    fn convert_schema(
        &mut self,
        schema: &Value,
        location: &str,
        depth: usize,
    ) -> Result<Value, LocatedError> {
        match schema {
            Value::Bool(_) => return Ok(schema.clone()),
            Value::Object(_) if depth <= MAX_DEPTH => {}
            Value::Object(_) => {
                return Err(LocatedError::new(
                    location,
                    format!("subschema exceeds the maximum nesting depth of {MAX_DEPTH}"),
                ));
            }
            _ => {
                return Err(LocatedError::new(
                    location,
                    "a schema must be a map, as in {\"type\": \"string\"}",
                ));
            }
        }
        self.is_rewritten |= legacy::is_dialect(schema);
        let mut normalized = self.convert_reference(schema, location)?;
        let ignores_siblings = self.options.ignores_ref_siblings && !normalized.is_empty();
        for (source_key, value) in iter_entries(schema) {
            if source_key == "dependencies" && !ignores_siblings {
                self.convert_dependencies(
                    value,
                    &join_pointer(location, source_key),
                    depth,
                    &mut normalized,
                )?;
            } else if let Some((keyword, value)) =
                legacy::upgrade_keyword(schema, source_key, value)
                && (!ignores_siblings || is_annotation(keyword))
                && let Some(value) =
                    self.convert_keyword(keyword, &value, (location, source_key), depth)?
            {
                normalized.insert(keyword.to_owned(), value);
            }
        }
        if !ignores_siblings {
            self.finalize_fields(schema, location, &mut normalized);
        }
        Ok(if legacy::is_nullable(schema) { legacy::make_nullable(normalized) } else { normalized }
            .into())
    }

    /// Normalizes the `value` of `keyword`. Returns `None` if the keyword can be omitted.
    fn convert_keyword(
        &mut self,
        keyword: &str,
        value: &Value,
        (parent, source_key): (&str, &str),
        depth: usize,
    ) -> Result<Option<Value>, LocatedError> {
        let Some(keyword_type) = KeywordType::from_keyword(keyword) else { return Ok(None) };
        let location = || join_pointer(parent, source_key);
        match keyword_type.find_type_mismatch(value) {
            Some(_) if is_annotation(keyword) => return Ok(None),
            Some(expected) => {
                return Err(LocatedError::new(
                    location(),
                    format!("`{source_key}` must be {expected}"),
                ));
            }
            None => {}
        }
        Ok(Some(match keyword_type {
            KeywordType::Schema => self.convert_schema(value, &location(), depth + 1)?,
            KeywordType::SchemaList => (as_list(value).iter().enumerate())
                .map(|(index, inner)| {
                    self.convert_member(inner, (parent, source_key), index, depth + 1)
                })
                .collect::<Result<_, _>>()?,
            KeywordType::SchemaMap => iter_entries(value)
                .map(|(name, inner)| {
                    let location = join_pointer(&location(), name);
                    let is_pattern = keyword == "patternProperties";
                    let name = if is_pattern {
                        self.convert_pattern(name, &location)?
                    } else {
                        name.to_owned()
                    };
                    Ok((name, self.convert_schema(inner, &location, depth + 1)?))
                })
                .collect::<Result<_, _>>()?,
            _ if keyword == "pattern" => self.convert_pattern(&to_text(value), &location())?.into(),
            _ if keyword == "type" => {
                return legacy::standardize_type(value)
                    .map_err(|message| LocatedError::new(location(), message));
            }
            _ => value.clone(),
        }))
    }

    fn convert_pattern(&mut self, source: &str, location: &str) -> Result<String, LocatedError> {
        let standard = pattern::standardize_pattern(source).ok_or_else(|| {
            let pattern = super::truncate::truncate_line(source, 60);
            let message = format!(
                "pattern `{pattern}` is not a regular expression, or is too large to compile"
            );
            LocatedError::new(location, message)
        })?;
        self.is_rewritten |= standard != source;
        Ok(standard)
    }

    /// Normalizes one schema of a list. An OpenAPI subtype may extend a base that lists it under
    /// `oneOf` or `anyOf`. To break that cycle, the base is inlined without those keywords.
    fn convert_member(
        &mut self,
        member: &Value,
        (parent, keyword): (&str, &str),
        index: usize,
        depth: usize,
    ) -> Result<Value, LocatedError> {
        if keyword == "allOf"
            && let Some((location, base @ Value::Object(keywords))) =
                self.resolver.resolve_target(member, parent)
            && keywords.contains_key("discriminator")
            && (as_list(&base["oneOf"]).iter().chain(as_list(&base["anyOf"]))).any(|choice| {
                self.resolver
                    .resolve_target(choice, &location)
                    .is_some_and(|(choice, _)| choice == parent)
            })
        {
            let mut keywords = keywords.clone();
            keywords.retain(|keyword, _| keyword != "oneOf" && keyword != "anyOf");
            self.is_rewritten = true;
            return self.convert_schema(&keywords.into(), &location, depth);
        }
        self.convert_schema(member, &format!("{parent}/{keyword}/{index}"), depth)
    }

    /// Splits `dependencies` of drafts 4 to 7 into `dependentRequired` and `dependentSchemas`.
    fn convert_dependencies(
        &mut self,
        dependencies: &Value,
        location: &str,
        depth: usize,
        normalized: &mut Object,
    ) -> Result<(), LocatedError> {
        for (name, dependency) in iter_entries(dependencies) {
            let (keyword, dependency) = match KeywordType::NameList.find_type_mismatch(dependency) {
                None => ("dependentRequired", dependency.clone()),
                _ => (
                    "dependentSchemas",
                    self.convert_schema(dependency, &join_pointer(location, name), depth + 1)?,
                ),
            };
            normalized.entry(keyword).or_insert(Value::Null)[name] = dependency;
        }
        Ok(())
    }

    /// Normalizes only the reference in `schema`. Returns an empty object if it has none.
    fn convert_reference(
        &mut self,
        schema: &Value,
        location: &str,
    ) -> Result<Object, LocatedError> {
        let mut keywords = ["$ref", "$dynamicRef", "$recursiveRef"].into_iter();
        let Some(keyword) = keywords.find(|keyword| schema.get(keyword).is_some()) else {
            return Ok(Object::new());
        };
        let reference = to_text(&schema[keyword]);
        let (keyword, value) = match self.resolver.resolve_reference(&reference, location) {
            Some((pointer, target)) => (
                "$ref",
                json!(format!(
                    "{DEFINITIONS_PREFIX}{}",
                    self.definitions.get_or_assign_name(pointer, target)
                )),
            ),
            None if reference.contains("://json-schema.org/draft") => ("type", json!("object")),
            None => {
                return Err(LocatedError::unresolved_reference(
                    join_pointer(location, keyword),
                    &reference,
                ));
            }
        };
        Ok(Object::from_iter([(keyword.to_owned(), value)]))
    }

    /// Collects the required names, and removes the fields that have `excluded_flag`.
    fn finalize_fields(&self, schema: &Value, location: &str, normalized: &mut Object) {
        match legacy::collect_required_names(schema) {
            names if names.is_empty() => normalized.shift_remove("required"),
            names => normalized.insert("required".to_owned(), names.into()),
        };
        if let Some(flag) = self.options.excluded_flag {
            direction::drop_fields(
                normalized,
                &direction::find_flagged_fields(&self.resolver, schema, location, flag),
            );
        }
    }
}
