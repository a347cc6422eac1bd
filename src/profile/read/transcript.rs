//! Parses tool calls from OpenAI, Anthropic and Gemini conversation transcripts.

use std::collections::{HashMap, HashSet};

use super::{
    CallTarget, CallTime, LogSkipReason, LoggedBody, ParsedCall, flat,
    record::{RawJson, RawObject},
    subject::infer_subject,
};
use crate::profile::{FieldMapping, stats::CallSubject};

/// The size at which `pending_calls` is cleared.
const MAX_PENDING_CALLS: usize = 10_000;

/// The parser state of one conversation.
#[derive(Default)]
pub struct TranscriptParser {
    /// The tool name and inferred subject of each call that has no result yet, by call id.
    pending_calls: HashMap<String, (String, CallSubject)>,
    defined_tools: HashSet<String>,
    subject: Option<CallSubject>,
    call_time: Option<CallTime>,
    /// The arguments of the most recently parsed calls, which the collector consumes.
    pub arguments: Vec<String>,
}

/// Whether `record` is one message, or one item of OpenAI's Responses API.
pub fn is_message(record: &RawObject) -> bool {
    record.get_first(&["role", "message.role"]).is_some()
        || record.get_string("type").is_some_and(|kind| kind.starts_with("function_call"))
}

/// Returns the messages of `record`, if it is a whole conversation.
pub fn find_messages<'a>(record: &RawObject<'a>) -> Option<Vec<RawObject<'a>>> {
    let keys = ["messages", "contents", "conversation", "input", "request.messages"];
    keys.iter().map(|key| record.get_records(key)).find(|messages| messages.iter().any(is_message))
}

/// Returns the subject that `conversation` declares.
pub fn find_subject<'a>(
    conversation: &RawObject<'a>,
    mapping: &FieldMapping,
) -> Option<RawJson<'a>> {
    let subject = flat::find_mapped_field(conversation, &mapping.subject, flat::SUBJECT);
    subject.or_else(|| conversation.get_first(&["user", "metadata.user_id"]))
}

impl TranscriptParser {
    pub fn from_conversation(conversation: &RawObject, mapping: &FieldMapping) -> Self {
        let name = |tool: &RawObject| {
            Some(tool.get_first(&["function.name", "name"])?.to_text().into_owned())
        };
        Self {
            pending_calls: HashMap::new(),
            defined_tools: conversation.get_records("tools").iter().filter_map(name).collect(),
            subject: find_subject(conversation, mapping).map(RawJson::to_subject),
            arguments: Vec::new(),
            call_time: Some(CallTime::from_json(flat::find_mapped_field(
                conversation,
                &mapping.timestamp,
                flat::TIMESTAMP,
            ))),
        }
    }

    /// Returns the calls whose results are in the message `record`.
    pub fn read_message<'a>(
        &mut self,
        record: &RawObject<'a>,
        mapping: &FieldMapping,
    ) -> Vec<Result<ParsedCall<'a>, LogSkipReason>> {
        let wrapped = record.get("message").and_then(RawJson::parse_record);
        let message = wrapped.as_ref().unwrap_or(record);
        let blocks = ["tool_calls", "content", "parts"].map(|key| message.get_records(key));
        let parts = || blocks.iter().flatten().chain([message]);
        parts().for_each(|part| self.register_call(part).unwrap_or_default());
        let time = flat::find_mapped_field(record, &mapping.timestamp, flat::TIMESTAMP);
        let call_time = time
            .map(|time| CallTime::from_json(Some(time)))
            .or(self.call_time)
            .unwrap_or(CallTime::Unknown);
        let subject = flat::find_mapped_field(record, &mapping.subject, flat::SUBJECT)
            .map(RawJson::to_subject);
        let subject = subject.or(self.subject);
        let with_context = |call: ParsedCall<'a>| ParsedCall {
            call_time,
            subject: subject.unwrap_or(call.subject),
            ..call
        };
        parts()
            .filter_map(|part| self.parse_result(part))
            .map(|call| call.map(with_context))
            .collect()
    }

    fn register_call(&mut self, part: &RawObject) -> Option<()> {
        let inner = part
            .get_first(&["function", "function_call", "functionCall"])
            .and_then(RawJson::parse_record);
        let call = inner.as_ref().unwrap_or(part);
        let (name, arguments) =
            (call.get_string("name")?, call.get_first(&["arguments", "input", "args"])?);
        let id = part.get_first(&["call_id", "id"]).or_else(|| call.get("id"));
        if self.pending_calls.len() == MAX_PENDING_CALLS {
            self.pending_calls.clear();
        }
        let id = id.map_or_else(|| name.clone(), RawJson::to_text).into_owned();
        self.arguments.push(arguments.0.to_owned());
        self.pending_calls.insert(id, (name.into_owned(), infer_subject(Some(arguments), None)));
        Some(())
    }

    fn parse_result<'a>(
        &mut self,
        part: &RawObject<'a>,
    ) -> Option<Result<ParsedCall<'a>, LogSkipReason>> {
        let inner = part.get("functionResponse").and_then(RawJson::parse_record);
        let kind = part.get_first(&["role", "type"]).map(RawJson::to_text).unwrap_or_default();
        let is_result =
            ["tool", "function", "tool_result", "function_call_output"].contains(&&*kind);
        let answer = inner.as_ref().or(is_result.then_some(part))?;
        // An OpenAI tool call also has the type `function`, but has no content.
        let content = answer.get_first(&["content", "output", "response"])?;
        let id = answer.get_first(&[
            "tool_call_id",
            "tool_use_id",
            "call_id",
            "id",
            "name",
            "tool_name",
        ]);
        let pending_call = id.and_then(|id| self.pending_calls.remove(&*id.to_text()));
        let named = || Some((answer.get_string("name")?.into_owned(), CallSubject::default()));
        let Some((name, arguments)) = pending_call.or_else(named) else {
            return Some(Err(LogSkipReason::NoCall));
        };
        let target = CallTarget::Tool {
            has_definition: self.defined_tools.contains(&name),
            name: name.into(),
        };
        let mut call = ParsedCall::new(target, arguments, LoggedBody::from_content(content));
        call.is_error = answer.get("is_error").map_or(call.is_error, RawJson::is_true);
        Some(Ok(call))
    }
}
