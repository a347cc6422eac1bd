//! Parses tool and argument names by common API naming conventions.

use crate::{
    tool::{Tool, ToolEffect},
    world::{RecordKind, is_id_name, names::split_words},
};

const READ_VERBS: &[&str] = &[
    "get", "fetch", "read", "retrieve", "lookup", "look", "show", "view", "describe", "track",
    "inspect", "preview", "count",
];
const LIST_VERBS: &[&str] = &["list", "search", "find", "query"];
const CREATE_VERBS: &[&str] =
    &["create", "add", "new", "open", "book", "place", "submit", "register", "post", "start"];
const WRITE_VERBS: &[&str] = &[
    "update", "set", "edit", "modify", "change", "delete", "remove", "cancel", "close", "send",
    "put", "patch", "write", "upsert",
];
const STOP_WORDS: &[&str] =
    &["details", "detail", "info", "all", "up", "a", "an", "the", "my", "single", "one"];
const PREPOSITIONS: &[&str] = &["by", "for", "from", "to", "in", "of", "with", "on"];

/// A tool's name, split into a verb and a noun.
pub struct ParsedToolName {
    verb: Option<String>,
    pub noun: Vec<String>,
    has_write_verb: bool,
}

impl ParsedToolName {
    pub fn from_tool(tool: &Tool) -> Self {
        let name_words = split_words(&tool.name);
        let is_write =
            |word: &String| [CREATE_VERBS, WRITE_VERBS].concat().contains(&word.as_str());
        let verb = name_words.iter().position(|word| {
            is_write(word) || [READ_VERBS, LIST_VERBS].concat().contains(&word.as_str())
        });
        // The noun follows the verb, unless the verb is the last word, as in `issues_list`.
        let noun = match verb {
            Some(index)
                if index > 0
                    && name_words
                        .get(index + 1)
                        .is_none_or(|next| PREPOSITIONS.contains(&next.as_str())) =>
            {
                &name_words[..index]
            }
            Some(index) => &name_words[index + 1..],
            None => name_words.get(1..).filter(|rest| !rest.is_empty()).unwrap_or(&name_words),
        };
        let noun = noun.iter().take_while(|word| !PREPOSITIONS.contains(&word.as_str()));
        let follows_conjunction =
            |index: usize| matches!(name_words[index - 1].as_str(), "or" | "and");
        Self {
            has_write_verb: name_words.iter().enumerate().any(|(index, word)| {
                is_write(word) && (Some(index) == verb || index > 0 && follows_conjunction(index))
            }),
            noun: noun.filter(|word| !STOP_WORDS.contains(&word.as_str())).cloned().collect(),
            verb: verb.map(|index| name_words[index].clone()),
        }
    }

    /// Returns the tool's declared effect, or else the effect that its name implies.
    pub fn infer_effect(&self, tool: &Tool) -> ToolEffect {
        match (tool.effect, &self.verb) {
            (ToolEffect::Unknown, _) if self.has_write_verb => ToolEffect::Write,
            (ToolEffect::Unknown, Some(_)) => ToolEffect::Read,
            (declared, _) => declared,
        }
    }

    pub fn has_list_verb(&self) -> bool {
        self.verb.as_deref().is_some_and(|verb| LIST_VERBS.contains(&verb))
    }

    pub fn has_create_verb(&self) -> bool {
        self.verb.as_deref().is_some_and(|verb| CREATE_VERBS.contains(&verb))
    }

    pub fn infer_kind(&self) -> Option<RecordKind> {
        parse_kind(&self.noun)
    }
}

/// Returns the words before the id suffix, such as `from_account` for `fromAccountId`, or `None`
/// if `name` is not an id.
pub fn parse_id_prefix(name: &str) -> Option<Vec<String>> {
    let mut subject = is_id_name(name).then(|| split_words(name))?;
    subject.pop();
    Some(subject)
}

pub fn parse_kind(words: &[String]) -> Option<RecordKind> {
    let name = words.join("_");
    let singular = match name.strip_suffix("ies") {
        Some(start) => format!("{start}y"),
        None if ["ss", "us", "is", "ses", "xes"].iter().any(|end| name.ends_with(end)) => name,
        None => name.strip_suffix('s').unwrap_or(&name).to_owned(),
    };
    (!singular.is_empty()).then(|| RecordKind::new(&singular))
}

/// Returns a kind for each suffix of `words`, longest first: `pending_order`, then `order`.
pub fn list_suffix_kinds(words: &[String]) -> impl Iterator<Item = RecordKind> + '_ {
    (0..words.len()).filter_map(|start| parse_kind(&words[start..]))
}
