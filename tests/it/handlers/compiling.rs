//! Validation and repair of model-written handlers, and the compiled output.

use futures_util::future::try_join_all;
use mockwright::{
    Scenario, Source,
    generate::{
        RecordingMode,
        compile::{CompilationResult, ToolAnswerSource},
    },
};
use serde_json::{Value, json};

use super::fixtures::{
    self, GET_ACCOUNT, SCENARIO, WITHDRAW, build_draft, build_handler, join_messages,
};
use crate::support::project::{ServerProcess, TestProject, call, parse_scenario};

const UNCHECKED_WITHDRAW: &str = "function withdraw(args, db) {
  const held = account(db, args.id);
  return db.put('accounts', args.id, {...held, balance: held.balance - args.amount});
}";

/// Compiles the scenario `yaml`. Returns the compilation and each model request's prompt.
async fn compile_scenario(
    project: &TestProject,
    yaml: &str,
    replies: &[Value],
) -> (CompilationResult, Vec<String>) {
    let server = fixtures::start_model(replies.to_vec()).await;
    let engine = project.create_builder_with_model(&server).open().unwrap();
    let compilation = engine.compile(&parse_scenario(yaml), &[]).await.unwrap();
    (compilation, server.list_request_bodies().iter().map(join_messages).collect())
}

fn list_answer_sources(compilation: &CompilationResult) -> Vec<ToolAnswerSource> {
    compilation.report.tools.iter().map(|tool| tool.answered_by).collect()
}

fn build_repair_reply() -> Value {
    json!({"handlers": [build_handler("withdraw", WITHDRAW)]})
}

#[tokio::test]
async fn a_correct_draft_takes_two_requests_and_the_prediction_prompt_excludes_it() {
    let (compilation, prompts) =
        compile_scenario(&fixtures::create_project(), SCENARIO, &[build_draft(WITHDRAW)]).await;
    assert!(compilation.report.has_passed(), "{:?}", compilation.report.tools);
    assert_eq!(compilation.resolved.records["accounts"]["A-17"]["opened_on"], "2027-03-07");
    let [_, prediction_prompt] = &prompts[..] else { panic!("{prompts:?}") };
    assert!(
        prediction_prompt.contains("$1,250.50") && prediction_prompt.contains(r#"{"id":"A-19"}"#)
    );
    assert!(
        !prediction_prompt.contains("Too little money") && !prediction_prompt.contains("1250.5")
    );
    assert_eq!(compilation.report.predicted_calls, 6);
}

#[tokio::test]
async fn a_rule_that_the_code_lacks_is_caught_by_the_prediction_and_repaired() {
    let (compilation, prompts) = compile_scenario(
        &fixtures::create_project(),
        SCENARIO,
        &[build_draft(UNCHECKED_WITHDRAW), build_repair_reply()],
    )
    .await;
    assert_eq!(
        (compilation.report.repairs, prompts.len(), compilation.report.has_passed()),
        (1, 3, true)
    );
    assert!(prompts[2].contains("They expected an error"), "{}", prompts[2]);
    assert!(compilation.compiled.handlers.source().contains(WITHDRAW));
}

#[tokio::test]
async fn a_prediction_mismatch_that_the_model_upholds_is_reported() {
    let upheld = json!({"upheld": [{"call": 3, "why": "It has an overdraft."}]});
    let (compilation, _) = compile_scenario(
        &fixtures::create_project(),
        SCENARIO,
        &[build_draft(UNCHECKED_WITHDRAW), upheld],
    )
    .await;
    assert!(compilation.report.has_passed(), "{:?}", compilation.report.tools);
    assert_eq!(compilation.report.upheld[0].upheld.as_deref(), Some("It has an overdraft."));
    assert_eq!(
        compilation.report.unused_sentences.last().unwrap(),
        "Nobody can take out more than is there."
    );
}

#[tokio::test]
async fn a_failing_tool_falls_back_to_the_model_after_two_repairs() {
    let throwing_code = "function withdraw(args, db) { return db.get('accounts', args.id).x.y }";
    for (code, problem) in [
        (UNCHECKED_WITHDRAW, "the prediction was an error"),
        (throwing_code, "TypeError"),
        ("function withdraw() { return {} }", "breaks the tool's schema"),
        ("function withdraw( {", "SyntaxError"),
        ("function take_out() {}", "no `function withdraw`"),
    ] {
        let (compilation, prompts) =
            compile_scenario(&fixtures::create_project(), SCENARIO, &[build_draft(code)]).await;
        assert_eq!(
            list_answer_sources(&compilation),
            [ToolAnswerSource::CompiledHandler, ToolAnswerSource::Model]
        );
        assert!(
            compilation.report.tools[1].problems[0].contains(problem),
            "{:?}",
            compilation.report.tools
        );
        assert_eq!(prompts.len(), 4);
        assert!(compilation.compiled.handlers.find_handler("withdraw").is_none());
    }
}

#[tokio::test]
async fn a_tool_that_depends_on_a_dropped_handler_is_also_dropped() {
    let mut reply = build_draft(UNCHECKED_WITHDRAW);
    let dependent_code =
        "function get_account(args, db) { return withdraw({...args, amount: 0}, db) }";
    reply["handlers"][0] = build_handler("get_account", dependent_code);
    let (compilation, _) = compile_scenario(&fixtures::create_project(), SCENARIO, &[reply]).await;
    assert_eq!(list_answer_sources(&compilation), [ToolAnswerSource::Model; 2]);
}

#[tokio::test]
async fn a_value_only_in_a_comment_is_reported_missing_unless_marked_unused() {
    let yaml = SCENARIO.replace("No others exist.", "Card C-99 ended on 4 May 2026.");
    let mut reply = build_draft(&format!("// Card C-99 ended on 2026-05-04.\n{WITHDRAW}"));
    let (compilation, _) =
        compile_scenario(&fixtures::create_project(), &yaml, &[reply.clone()]).await;
    assert_eq!(
        compilation.report.missing_values.len(),
        2,
        "{:?}",
        compilation.report.missing_values
    );
    assert!(!compilation.report.is_accepted() && compilation.compiled.records.is_empty());

    reply["unused"] = json!([{"quote": "C-99 ended on 4 May 2026", "why": "No tool shows cards."}]);
    let (compilation, prompts) =
        compile_scenario(&fixtures::create_project(), &yaml, &[reply]).await;
    assert_eq!(
        (compilation.report.has_passed(), prompts.len(), compilation.report.left_out.len()),
        (true, 2, 1)
    );
}

#[tokio::test]
async fn values_are_matched_in_their_normalised_record_formats() {
    let sentence =
        "Also 1.038,60 EUR, $48k, 15%, Jan 6, 04.03.2027, 7:40 pm, jo@example.com and tag 0881204.";
    let mut reply = build_draft(WITHDRAW);
    reply["records"]["notes"] = json!({"0881204": {
        "cents": 103_860, "deal": 48_000, "rate": 0.15, "on": ["2027-01-06", "2027-03-04T19:40:00Z"],
        "by": "Jo@example.com",
    }});
    let yaml = SCENARIO.replace("No others exist.", sentence);
    let (compilation, _) = compile_scenario(&fixtures::create_project(), &yaml, &[reply]).await;
    assert_eq!(compilation.report.missing_values, [""; 0]);
}

#[tokio::test]
async fn sample_records_are_used_for_probing_and_then_discarded() {
    let mut reply = build_draft(WITHDRAW);
    reply["sample_records"] = reply["records"].take();
    let yaml = "external_systems: Nobody can take out more than is there.";
    let (compilation, prompts) =
        compile_scenario(&fixtures::create_project(), yaml, &[reply]).await;
    assert!(
        compilation.report.has_passed() && prompts[1].contains("1250.5"),
        "{:?}",
        compilation.report.tools
    );
    assert_eq!(json!(compilation.compiled.records), json!({"accounts": {}}));
}

#[tokio::test]
async fn a_projects_handler_can_answer_over_the_compiled_records() {
    let project_handler =
        GET_ACCOUNT.replace("account(db, args.id)", "db.get('accounts', args.id) ?? fail('None')");
    let project = fixtures::create_project().with("handlers/bank.js", &project_handler);
    let mut reply = build_draft(WITHDRAW);
    reply["handlers"] = build_repair_reply()["handlers"].take();
    let (compilation, prompts) = compile_scenario(&project, SCENARIO, &[reply]).await;
    assert_eq!(
        list_answer_sources(&compilation),
        [ToolAnswerSource::ProjectHandler, ToolAnswerSource::CompiledHandler]
    );
    assert!(prompts[0].contains(&project_handler) && !prompts[1].contains(&project_handler));
}

#[tokio::test]
async fn scenarios_with_the_same_external_systems_share_one_replayable_compilation() {
    let (project, server) =
        (fixtures::create_project(), fixtures::start_model([build_draft(WITHDRAW)]).await);
    let engine = project.create_builder_with_model(&server).open().unwrap();
    let build_row_scenario =
        |n| Scenario { name: Some(format!("row {n}")), ..parse_scenario(SCENARIO) };
    try_join_all((0..20).map(|n| engine.with_compiled(build_row_scenario(n)))).await.unwrap();
    assert_eq!(server.list_request_bodies().len(), 2);

    let replay_engine = project.create_builder().recordings(RecordingMode::Replay).open().unwrap();
    let run = replay_engine
        .start(replay_engine.with_compiled(build_row_scenario(21)).await.unwrap())
        .await
        .unwrap();
    let answer = call(&run, "get_account", json!({"id": "A-17"})).await;
    assert_eq!((answer.source, &answer.result["balance"]), (Source::Handler, &json!(1250.5)));
}

#[tokio::test]
async fn the_api_compiles_inline_and_saved_scenarios() {
    let (project, server) =
        (fixtures::create_project(), fixtures::start_model([build_draft(WITHDRAW)]).await);
    let api_server =
        ServerProcess::start(project.build_command_with_model(&server, &["serve", "--port", "0"]))
            .await;
    let (status, compilation) =
        api_server.post("/api/compile", json!(parse_scenario(SCENARIO))).await;
    assert_eq!((status, project.list_files("compiled").len()), (200, 0), "{compilation}");
    let run = api_server
        .start_run(json!({"records": compilation["records"], "handlers": compilation["handlers"]}))
        .await;
    let call = json!({"tool": "get_account", "arguments": {"id": "A-17"}});
    let (_, answer) = api_server.post(&format!("/api/runs/{run}/calls"), call).await;
    assert_eq!(answer["result"], json!({"balance": 1250.5, "opened_on": "2027-03-07"}));

    let path = "/api/scenarios/bank/compiled";
    assert_eq!(api_server.get(path).await.0, 404);
    assert_eq!(api_server.post(path, json!({})).await.1["report"]["repairs"], 0);
    project.write("scenarios/bank.yaml", SCENARIO.replace("1,250", "1,350"));
    assert_eq!(api_server.get(path).await.1["stale"], "the text has changed");
}
