//! Tests of `mockwright chat` with piped stdin.

use super::{build_command, create_shop_project, run_with_stdin, start_tool_calling_model};

#[tokio::test]
async fn a_chat_prints_calls_and_replies_and_show_gives_the_same_timeline() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);

    let chat =
        run_with_stdin(build_command(&project, &model, &["chat"]), "hello\r\n\r\nget_order 7\r\n")
            .await;

    assert_eq!(chat.code, 0, "{chat:?}");
    for stdout_text in [chat.stdout, project.run_cli(&["show"]).await.stdout] {
        let parts = ["user: hello", "agent: heard hello", "1 get_order {", "agent: {"];
        let offsets =
            parts.map(|part| stdout_text.find(part).unwrap_or_else(|| panic!("{stdout_text}")));
        assert!(offsets.is_sorted(), "{stdout_text}");
    }
}

#[tokio::test]
async fn a_fork_replays_a_turn_with_another_agent_version() {
    let project =
        create_shop_project().with("agents/support.yaml", "versions: {draft: {prompt: Draft.}}");
    let model = start_tool_calling_model().await;

    let chat = run_with_stdin(
        build_command(&project, &model, &["chat"]),
        "one\ntwo\n/fork 2 support@draft\n",
    )
    .await;

    assert_eq!(chat.code, 0, "{chat:?}");
    let [_, original, replayed] = &model.list_request_bodies()[..] else { panic!() };
    assert!(replayed["messages"][0]["content"].as_str().unwrap().starts_with("Draft."));
    assert_eq!(
        replayed["messages"].as_array().unwrap()[1..],
        original["messages"].as_array().unwrap()[1..]
    );
}

#[tokio::test]
async fn a_piped_chat_exits_at_a_stop_and_resumes_after_review() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let lines = "/stop-on refund_order\nrefund_order 7\nengine\n";

    let chat = run_with_stdin(build_command(&project, &model, &["chat"]), lines).await;
    assert_eq!(chat.code, 3, "{chat:?}");
    let review =
        run_with_stdin(project.build_command_with_model(&model, &["review"]), "error Too late.\n")
            .await;
    let resumed = run_with_stdin(
        build_command(&project, &model, &["chat", "--json", "--resume"]),
        "thanks\n",
    )
    .await;

    assert!(review.stdout.contains(r#"agent: {"error":"Too late."}"#), "{review:?}");
    assert_eq!(resumed.parse_json()["text"], "heard thanks");
    assert_eq!(model.list_request_bodies()[2]["messages"].as_array().unwrap().len(), 6);
}

#[tokio::test]
async fn a_chat_without_an_agent_model_fails_before_reading_stdin() {
    let chat = create_shop_project().run_cli(&["chat"]).await;

    assert_eq!(chat.code, 2);
    assert!(chat.stderr.contains("--model openai/NAME"), "{chat:?}");
}
