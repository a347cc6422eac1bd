//! Converts a complete reply to server-sent events for a streaming request. Events are sent only
//! after the reply is complete, so that an error can still set the HTTP status.

use serde_json::{Value, json};

use crate::{json, model::Api};

/// Formats `reply` as a `text/event-stream` body.
pub fn format_events(api: Api, request: &Value, reply: &Value) -> String {
    match api {
        Api::Chat => {
            let chunks = build_chunks(reply, request["stream_options"]["include_usage"] == true);
            chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).collect::<String>()
                + "data: [DONE]\n\n"
        }
        Api::Responses => {
            let mut events = EventWriter::default();
            events.write_response(reply);
            events.text
        }
    }
}

fn build_chunks(reply: &Value, with_usage: bool) -> Vec<Value> {
    let chunk = |choices: Value, usage: &Value| {
        merge_objects(
            reply,
            json!({"object": "chat.completion.chunk", "choices": choices, "usage": usage}),
        )
    };
    let mut chunks = Vec::new();
    for (index, choice) in json::as_list(&reply["choices"]).iter().enumerate() {
        let mut delta = choice["message"].clone();
        let calls = delta.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten();
        calls.enumerate().for_each(|(index, call)| json::set_value(call, "/index", index.into()));
        let content_choice = json!({"index": index, "delta": delta, "logprobs": choice["logprobs"], "finish_reason": null});
        let reason = choice["finish_reason"].as_str().unwrap_or("stop");
        let end = json!({"index": index, "delta": {}, "finish_reason": reason});
        chunks.extend([content_choice, end].map(|choice| chunk(json!([choice]), &Value::Null)));
    }
    chunks.extend(with_usage.then(|| chunk(json!([]), &reply["usage"])));
    chunks
}

#[derive(Default)]
struct EventWriter {
    text: String,
    count: usize,
}

impl EventWriter {
    fn write_response(&mut self, reply: &Value) {
        let initial_response =
            merge_objects(reply, json!({"status": "in_progress", "output": [], "usage": null}));
        for kind in ["created", "in_progress"] {
            self.write_event(kind, &json!({}), json!({ "response": initial_response }));
        }
        json::as_list(&reply["output"])
            .iter()
            .enumerate()
            .for_each(|(i, item)| self.write_item(i, item));
        let final_status = if reply["status"] == "incomplete" { "incomplete" } else { "completed" };
        self.write_event(final_status, &json!({}), json!({ "response": reply }));
    }

    fn write_item(&mut self, index: usize, item: &Value) {
        let output = json!({ "output_index": index });
        let location = merge_objects(&output, json!({"item_id": item["id"]}));
        let kind = item["type"].as_str().unwrap_or_default();
        let empty_fields = match kind {
            "message" => json!({"status": "in_progress", "content": []}),
            "function_call" => json!({"status": "in_progress", "arguments": ""}),
            "custom_tool_call" => json!({"input": ""}),
            "reasoning" => json!({"summary": []}),
            _ => json!({}),
        };
        self.write_event(
            "output_item.added",
            &output,
            json!({"item": merge_objects(item, empty_fields)}),
        );
        match kind {
            "message" => {
                self.write_parts("content_part", "content_index", &location, &item["content"])
            }
            "reasoning" => self.write_parts(
                "reasoning_summary_part",
                "summary_index",
                &location,
                &item["summary"],
            ),
            "function_call" => {
                let location = merge_objects(&location, json!({"name": item["name"]}));
                self.write_field("function_call_arguments", &location, item, "arguments");
            }
            "custom_tool_call" => {
                self.write_field("custom_tool_call_input", &location, item, "input")
            }
            _ => {}
        }
        self.write_event("output_item.done", &output, json!({ "item": item }));
    }

    fn write_parts(&mut self, kind: &str, index_key: &str, item: &Value, parts: &Value) {
        for (index, part) in json::as_list(parts).iter().enumerate() {
            let location = merge_objects(item, json!({ index_key: index }));
            let (text_kind, field) = match part["type"].as_str() {
                Some("refusal") => ("refusal", "refusal"),
                Some("summary_text") => ("reasoning_summary_text", "text"),
                _ => ("output_text", "text"),
            };
            let empty = merge_objects(part, json!({ field: "" }));
            self.write_event(&format!("{kind}.added"), &location, json!({ "part": empty }));
            self.write_field(
                text_kind,
                &merge_objects(&location, json!({"logprobs": []})),
                part,
                field,
            );
            self.write_event(&format!("{kind}.done"), &location, json!({ "part": part }));
        }
    }

    fn write_field(&mut self, kind: &str, location: &Value, source: &Value, field: &str) {
        self.write_event(&format!("{kind}.delta"), location, json!({"delta": source[field]}));
        self.write_event(&format!("{kind}.done"), location, json!({ field: source[field] }));
    }

    fn write_event(&mut self, kind: &str, location: &Value, fields: Value) {
        let kind = format!("response.{kind}");
        let head = json!({"type": kind, "sequence_number": self.count});
        self.text += &format!(
            "event: {kind}\ndata: {}\n\n",
            merge_objects(&head, merge_objects(location, fields))
        );
        self.count += 1;
    }
}

fn merge_objects(base: &Value, overrides: Value) -> Value {
    let fields = json::iter_entries(base).chain(json::iter_entries(&overrides));
    fields.map(|(key, value)| (key, value.clone())).collect()
}
