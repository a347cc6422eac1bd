//! Sanitizes logged tool names, and converts URL paths to templates.

use std::borrow::Cow;

use super::{
    LoginSet, PrivacyRules,
    terms::is_neutral_word,
    vocabulary::{is_family_name, is_in_word_list, split_lowercase_words},
};

const PLACEHOLDER: &str = "{id}";
const MAX_SEGMENTS: usize = 12;
const VERBS: &str = "add book calculate calculator cancel check create delete describe edit \
    execute fetch find get list lookup modify query read refund remove retrieve run search send \
    set submit transfer update verify write";
/// Collections whose next path segment identifies a person, unless it is in `VERBS` or `ROUTES`.
const PERSON_COLLECTIONS: &str = "account agent assignee author client collaborator company contact customer \
    employee follower friend member org organization owner patient people person profile repo \
    reviewer staff team tenant u user";
/// Words in a tool name after which the next word may identify a person.
const RECIPIENT_MARKERS: &str =
    "alert ask call contact email for invite mention message notify page ping to";
const ROUTES: &str = "batch bulk count current export import invite login logout me register self";

/// A request's method and path template, used as a tool name, such as `GET /orders/{id}`.
pub struct PathTemplate<'s> {
    pub name: String,
    /// The segments that were replaced by placeholders.
    pub placeholders: Vec<&'s str>,
    /// The replaced segments that may be a route name or a login, for the user to review.
    pub suggestions: Vec<&'s str>,
}

impl PrivacyRules {
    /// Whether the tool `name` may be stored. `has_definition` is true if the log contains the
    /// tool's definition, which implies that a developer chose `name`.
    pub fn is_safe_tool_name(&self, name: &str, has_definition: bool) -> bool {
        let is_allowed_char = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        let is_identifier = name.len() <= 128
            && name.chars().all(is_allowed_char)
            && name.starts_with(|c: char| c.is_ascii_alphabetic());
        let words = split_lowercase_words(name);
        let is_allowlisted =
            !words.is_empty() && words.iter().all(|w| self.vocabulary.is_user_word(w));
        // A `name` with an uppercase initial or a space may be a company name, unless its first
        // word is a verb.
        let is_code = !name.starts_with(char::is_uppercase) && !name.contains(' ');
        let is_in_vocabulary = (is_code
            || words.first().is_some_and(|word| is_in_word_list(VERBS, word)))
            && self.vocabulary.is_name(&name.replace(' ', "_"));
        let has_verb = words.iter().any(|word| is_in_word_list(VERBS, word));
        self.has_tool_definition(name)
            || has_definition && is_identifier && is_code && has_verb
            || is_allowlisted
            || is_in_vocabulary && !self.may_contain_login(&words, has_verb)
    }

    /// Whether `words` may include a login. One non-technical word is allowed if `has_verb`.
    fn may_contain_login(&self, words: &[String], has_verb: bool) -> bool {
        let is_other = |word: &String| !self.vocabulary.is_term(word);
        words.iter().filter(|word| is_other(word)).count() > usize::from(has_verb)
            || words
                .array_windows()
                .any(|[word, next]| is_in_word_list(RECIPIENT_MARKERS, word) && is_other(next))
    }

    pub fn build_path_template<'s>(
        &self,
        method: &str,
        segments: &'s [Cow<str>],
    ) -> PathTemplate<'s> {
        let (mut kept, mut placeholders, mut suggestions) = (Vec::new(), Vec::new(), Vec::new());
        let mut before = ["", ""];
        for segment in segments.iter().take(MAX_SEGMENTS) {
            let stem = segment.strip_suffix(".json").unwrap_or(segment);
            let may_be_route =
                self.is_fixed_segment(stem) && !self.is_collection_member(before, stem);
            let is_collection = stem.ends_with('s') && is_neutral_word(stem);
            if may_be_route && (is_collection || self.vocabulary.is_technical_name(stem)) {
                kept.push(segment.to_string());
            } else {
                kept.push([PLACEHOLDER, &segment[stem.len()..]].concat());
                placeholders.push(stem);
                suggestions.extend(may_be_route.then_some(stem));
            }
            before = [before[1], stem];
        }
        PathTemplate { name: format!("{method} /{}", kept.join("/")), placeholders, suggestions }
    }

    /// Whether `segment` identifies a member of `collection`, as in `/users/night-shift`.
    fn is_collection_member(&self, [outer, collection]: [&str; 2], segment: &str) -> bool {
        let words = split_lowercase_words(segment);
        let is_route = words
            .first()
            .is_some_and(|word| is_in_word_list(VERBS, word) || is_in_word_list(ROUTES, word))
            || words.iter().all(|word| self.vocabulary.is_user_word(word));
        // In `/user/orders`, the singular refers to the authenticated user.
        let singular = collection.replace("ies", "y");
        let of_people = is_in_word_list(PERSON_COLLECTIONS, singular.trim_end_matches('s'))
            && collection != "user";
        let is_slug = collection.ends_with('s') && words.len() > 1 && !segment.ends_with('s');
        outer == "repos" || !is_route && (of_people || is_slug)
    }

    /// Replaces the `logins` in a path with placeholders. Returns `None` if `name` is not a path
    /// and contains a login.
    pub fn redact_tool_name(&self, logins: &LoginSet, name: &str) -> Option<String> {
        if self.has_tool_definition(name) {
            return Some(name.to_owned());
        }
        let Some((method, path)) = name.split_once(" /") else {
            let addresses = |[word, next]: &[String; 2]| {
                is_in_word_list(RECIPIENT_MARKERS, word) && logins.contains_login(next)
            };
            let has_login = logins.occurs_in_name(name)
                || split_lowercase_words(name).array_windows().any(addresses);
            return (!has_login).then(|| name.to_owned());
        };
        let mut before = PLACEHOLDER;
        let segment = |segment| {
            // A single word counts as a login only in the position of a collection member.
            let follows_a_name = std::mem::replace(&mut before, segment) != PLACEHOLDER;
            let is_login =
                follows_a_name && !segment.ends_with('s') && logins.contains_login(segment);
            if is_login || logins.occurs_in_name(segment) { PLACEHOLDER } else { segment }
        };
        Some(format!("{method} /{}", path.split('/').map(segment).collect::<Vec<_>>().join("/")))
    }

    /// Returns each template that results from replacing one literal segment of `template` with
    /// `{id}`.
    pub fn generalize_template(template: &str) -> Vec<String> {
        let parts: Vec<_> = template.split('/').collect();
        let widen = |index: usize| {
            [&parts[..index], &[PLACEHOLDER], &parts[index + 1..]].concat().join("/")
        };
        (1..parts.len()).filter(|index| parts[*index] != PLACEHOLDER).map(widen).collect()
    }

    /// Whether the path `segment` stays literal. A capitalised `segment` must name a collection, as
    /// in `/Accounts`.
    fn is_fixed_segment(&self, segment: &str) -> bool {
        let is_version =
            matches!(segment.as_bytes(), [b'v', b'0'..=b'9'] | [b'v', b'1', b'0'..=b'9']);
        let is_collection = segment.ends_with('s') && !is_family_name(segment);
        let is_name = || {
            !segment.contains(|c: char| c.is_ascii_digit() || c == '@')
                && (!segment.starts_with(char::is_uppercase) || is_collection)
                && segment.len() > 1
                && self.vocabulary.is_name(segment)
        };
        is_version || is_name()
    }
}
