//! The `init`, `call`, `run`, `runs` and `show` commands.

use serde_json::json;

use crate::support::{
    model_server::{ModelServer, Reply},
    project::{CommandOutput, SHOP_TOOLS, TestProject},
};

#[tokio::test]
async fn init_creates_a_runnable_project() {
    let project = TestProject::empty();
    assert_eq!(project.run_cli(&["init"]).await.code, 0);
    assert_eq!(project.run_cli(&["check"]).await.code, 0);

    let run = project.run_cli(&["run", "--model", "none"]).await;

    assert_eq!(run.code, 0, "{run:?}");
    assert!(run.stdout.contains(r#""order_id":"A100""#), "{run:?}");
    let id = project.run_cli(&["runs", "--json"]).await.parse_json()[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    for name in ["latest", &id[..4]] {
        let trace = project.run_cli(&["show", name, "--json"]).await.parse_json();
        assert_eq!((&trace["id"], &trace["verdict"]), (&json!(id), &json!("passed")));
    }
}

#[tokio::test]
async fn init_keeps_existing_files_and_selects_a_model_whose_key_is_set() {
    let project = TestProject::empty()
        .with("tools/mine.yaml", SHOP_TOOLS)
        .with(".env", "OPENAI_API_KEY=not-a-key");
    project.run_cli(&["init"]).await;

    assert!(project.read("mockwright.yaml").contains("\nmodel: openai/"));
    assert_eq!(project.list_files("tools"), [project.resolve_path("tools/mine.yaml")]);
}

#[tokio::test]
async fn call_works_without_a_project_and_sends_external_systems_to_the_model() {
    let project = TestProject::empty().with("shop.yaml", SHOP_TOOLS);
    let server = ModelServer::start(|_| {
        Reply::json(json!({"why": "", "status": 404, "error": "No order 9"}))
    })
    .await;
    let arguments = [
        "call",
        "get_order",
        r#"{"order_id":"9"}"#,
        "--tools",
        "shop.yaml",
        "--json",
        "--external-systems",
        "There are no orders.",
    ];

    let answer =
        CommandOutput::from_command(project.build_command_with_model(&server, &arguments)).await;

    assert_eq!(answer.code, 0);
    assert_eq!(
        (&answer.parse_json()["status"], &answer.parse_json()["result"]),
        (&json!(404), &json!({"error": "No order 9"}))
    );
    let [request] = &server.list_request_bodies()[..] else {
        panic!("expected exactly one model request")
    };
    assert!(request["messages"][1]["content"].as_str().unwrap().contains("There are no orders."));
}

#[tokio::test]
async fn external_systems_without_a_capable_model_is_unanswered_with_a_hint() {
    let project = TestProject::shop();
    for model_flags in [&[][..], &["--model", "none"]] {
        let call = [
            "call",
            "get_order",
            r#"{"order_id":"9"}"#,
            "--json",
            "--external-systems",
            "Order 9 is lost.",
        ];
        let answer = project.run_cli(&[&call, model_flags].concat()).await;

        assert_eq!((answer.code, &answer.parse_json()["outcome"]), (1, &json!("unanswered")));
        assert!(answer.stderr.contains("--model ollama/NAME"), "{answer:?}");
    }
}

#[tokio::test]
async fn a_validation_error_shows_its_file_line_excerpt_and_hint() {
    let cases = [
        ("name: x\nexternal_sytems: y", "s.yaml:2:1", "did you mean `external_systems`?"),
        ("steps:\n  - call: {tool: get_ordr}", "s.yaml:2:12", "did you mean `get_order`?"),
        ("name: x\n\nclock: next week", "s.yaml:3:8", "use 2027-03-10"),
        (
            "mocks:\n  - tools:\n      get_order:\n        otherwize: not_found",
            "s.yaml:4:9",
            "did you mean `otherwise`?",
        ),
    ];
    for (yaml, location, hint) in cases {
        let run = TestProject::shop().with("scenarios/s.yaml", yaml).run_cli(&["run"]).await;

        assert_eq!(run.code, 2);
        let excerpt = yaml.lines().last().unwrap();
        assert!(
            [location, excerpt, hint].iter().all(|fragment| run.stderr.contains(fragment)),
            "{}",
            run.stderr
        );
    }
}

#[tokio::test]
async fn run_without_scenarios_is_an_error() {
    assert_eq!(TestProject::shop().run_cli(&["run"]).await.code, 2);
}
