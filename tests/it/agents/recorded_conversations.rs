//! Replays GPT-4o's tau-bench airline conversations. A test server returns the assistant messages.

use std::{collections::HashMap, fs, sync::Arc};

use mockwright::{Outcome, Verdict, engine::TimelineEntry, eval};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::open_engine;
use crate::support::{
    get_public_data_path,
    model_server::{ModelServer, Reply},
    project::TestProject,
};

fn filter_by_role<'m>(role: &'m str, messages: &'m [Value]) -> impl Iterator<Item = &'m Value> {
    messages.iter().filter(move |message| message["role"] == role)
}

/// Builds a scenario with the user messages as steps and the recorded tool results as mocks.
fn build_scripted_scenario(messages: &[Value]) -> Value {
    let mut results = HashMap::<_, Vec<_>>::new();
    for result in filter_by_role("tool", messages) {
        let response = json!({"text": mockwright::template::escape_value(&result["content"])});
        results.entry(result["name"].as_str().unwrap()).or_default().push(response);
    }
    let tools = results
        .into_iter()
        .map(|(tool, responses)| (tool, json!({"cases": [{"respond": responses}]})));
    let steps = filter_by_role("user", messages).map(|message| json!({"user": message["content"]}));
    json!({"steps": steps.collect::<Value>(), "mocks": [{"tools": tools.collect::<Value>()}]})
}

fn extract_compared_fields(message: &Value) -> Value {
    json!([message["role"], message["content"], message["tool_calls"], message["tool_call_id"]])
}

#[tokio::test]
#[ignore = "reads ../shared/data"]
async fn public_data_each_recorded_conversation_runs_to_its_end_as_one_trace() {
    let directory = get_public_data_path("tau/airline");
    let read = |name| fs::read_to_string(directory.join(name)).unwrap();
    let agent = json!({"prompt": read("policy.md"), "hand_off": ["transfer_to_human_agents"]});
    let project = TestProject::empty()
        .with("tools/airline.json", read("tools.json"))
        .with("agents/airline.json", agent.to_string());
    let current_messages = Arc::new(Mutex::new(Vec::<Value>::new()));
    let recording = current_messages.clone();
    let model = ModelServer::start(move |request| {
        let next = request["messages"].as_array().unwrap().len() - 1;
        // A recording ends with a user message, so the last reply is not recorded.
        recording.lock().get(next).cloned().map_or(Reply::text("Goodbye."), Reply::message)
    })
    .await;
    let engine = open_engine(&project, &model);

    let episodes = read("recorded_messages.jsonl");
    for line in episodes.lines() {
        let episode: Value = serde_json::from_str(line).unwrap();
        let (name, messages) = (&episode["episode"], episode["messages"].as_array().unwrap());
        current_messages.lock().clone_from(messages);
        let mut generated = build_scripted_scenario(messages);
        generated["mocks"].take();
        for (scenario, is_scripted) in
            [(generated, false), (build_scripted_scenario(messages), true)]
        {
            let run = engine.start(serde_json::from_value(scenario).unwrap()).await.unwrap();

            assert_eq!(eval::play(&run).await.unwrap(), Verdict::Passed, "{name}");

            let trace = run.trace().await.unwrap();
            let users =
                trace.timeline.iter().filter(|entry| matches!(entry, TimelineEntry::User { .. }));
            assert_eq!(users.count(), filter_by_role("user", messages).count(), "{name}");
            assert_eq!(trace.calls.len(), filter_by_role("tool", messages).count(), "{name}");
            assert!(
                trace.calls.iter().all(|call| call.record.answer.outcome == Outcome::Mocked),
                "{name}"
            );
            let last = model.list_request_bodies().pop().unwrap();
            let sent: Vec<_> = last["messages"].as_array().unwrap()[1..]
                .iter()
                .map(extract_compared_fields)
                .collect();
            assert!(sent.len() + 2 >= messages.len(), "{name}");
            if is_scripted {
                assert_eq!(
                    sent,
                    messages[..sent.len()].iter().map(extract_compared_fields).collect::<Vec<_>>(),
                    "{name}"
                );
            }
            assert_eq!(last["tools"], serde_json::from_str::<Value>(&read("tools.json")).unwrap());
        }
    }
    assert_eq!(engine.list_runs(&Default::default()).unwrap().len(), 2 * episodes.lines().count());
}
