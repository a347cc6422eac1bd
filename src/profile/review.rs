//! Lists every string in a profile that came from traffic, for manual review.

use serde::Serialize;

use super::{Frequencies, Profile, ResponseProfile, Shape};

/// The literal strings at one path in a profile.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PathLiterals {
    /// The response group: `success`, `error` or `error 404`.
    pub answer: String,
    pub path: String,
    /// The kind of literal: `keys`, `values`, `patterns` or `messages`.
    pub kind: &'static str,
    pub texts: Vec<String>,
}

impl Profile {
    /// Lists the profile's strings, except the tool name and the file format's keywords.
    pub fn list_literals(&self) -> Vec<PathLiterals> {
        self.list_responses()
            .into_iter()
            .flat_map(|(name, responses)| collect_literals(&name, responses))
            .collect()
    }
}

fn collect_literals(answer: &str, responses: &ResponseProfile) -> Vec<PathLiterals> {
    let texts = |frequencies: &Frequencies| frequencies.keys().cloned().collect::<Vec<_>>();
    let literals_at_path = |(path, shape): (String, &Shape)| {
        let keys = shape.fields.keys().cloned().collect();
        [("keys", keys), ("values", texts(&shape.values)), ("patterns", texts(&shape.patterns))]
            .map(|(kind, texts)| (path.clone(), kind, texts))
    };
    let in_shape =
        responses.shape.iter().flat_map(Shape::list_descendants).flat_map(literals_at_path);
    let all = in_shape.chain([(String::new(), "messages", texts(&responses.messages))]);
    all.filter(|(.., texts)| !texts.is_empty())
        .map(|(path, kind, texts)| PathLiterals { answer: answer.to_owned(), path, kind, texts })
        .collect()
}
