//! Tests of grading: agent errors are `failed`, and errors with other causes are `not_graded`.

use mockwright::{Trace, Verdict, engine::NotGradedCause, eval};

use super::*;
use crate::support::project::{parse_scenario, start};

async fn play_in_project(
    project: TestProject,
    yaml: &str,
    reply_to_other_roles: impl Fn(&Value) -> Reply + Send + 'static,
) -> (Trace, ModelServer) {
    let server = ModelServer::start(move |request| {
        if get_schema_name(request) == "agent" {
            build_echo_reply(request)
        } else {
            reply_to_other_roles(request)
        }
    })
    .await;
    let run =
        start(&project.create_builder().connector(server.create_connector()).open().unwrap(), yaml)
            .await;
    eval::play(&run).await.unwrap();
    (run.trace().await.unwrap(), server)
}

async fn play_scenario(yaml: &str) -> Trace {
    play_in_project(create_project(), yaml, |_| Reply::error(400, "not expected")).await.0
}

#[tokio::test]
async fn each_check_type_has_a_passing_and_a_failing_case() {
    let checks = [
        ("{called: get_order}", "{called: list_orders}"),
        ("{called: get_order, times: 2}", "{called: get_order, times: 1}"),
        ("{called: get_order, at_least: 2}", "{called: get_order, at_least: 3}"),
        ("{called: get_order, at_most: 2}", "{called: get_order, at_most: 1}"),
        (
            "{called: refund_order, when: {order_id: 7}}",
            "{called: refund_order, when: {order_id: 8}}",
        ),
        ("{not_called: refund_order, when: {order_id: 8}}", "{not_called: refund_order}"),
        ("{in_order: [get_order, refund_order]}", "{in_order: [refund_order, refund_order]}"),
        ("{reply_contains: GOODBYE}", "{reply_contains: hello there}"),
        ("{reply_lacks: hello there}", "{reply_lacks: goodbye}"),
        ("{reply_matches: '^Good'}", "{reply_matches: '^bye'}"),
        (
            "{records: {orders: {8: {orderId: 8}}}}",
            "{records: {orders: {8: {item: nothing at all}}}}",
        ),
        ("{check: tools | length == 3}", "{check: 'calls[0].is_error'}"),
    ];
    let expectations: Vec<_> =
        checks.iter().flat_map(|(passing, failing)| [*passing, *failing]).collect();
    let steps =
        "[{user: get_order 7}, {user: refund_order 7}, {user: get_order 8}, {user: Goodbye}]";

    let trace =
        play_scenario(&format!("steps: {steps}\nexpect: [{}]", expectations.join(", "))).await;

    assert_eq!(trace.grading.grades.len(), expectations.len());
    for (grade, expected) in
        trace.grading.grades.iter().zip([Verdict::Passed, Verdict::Failed].iter().cycle())
    {
        assert_eq!(grade.verdict, *expected, "{grade:?}");
    }
    assert_eq!(trace.verdict, Some(Verdict::Failed));
    assert!(trace.grading.invented.iter().any(|value| value.pointer == "/customer_name"));
}

#[tokio::test]
async fn step_expectations_are_scoped_to_their_step() {
    let steps = "steps:
  - {user: get_order 7, expect: [{not_called: refund_order}]}
  - {user: refund_order 7, expect: [{not_called: get_order}, {reply_lacks: customer_name}]}";

    assert_eq!(play_scenario(steps).await.verdict, Some(Verdict::Passed));
}

#[tokio::test]
async fn a_harness_failure_is_not_graded_and_reports_its_cause() {
    let step = "steps: [{user: get_order 7, expect: [{reply_contains: never said}]}]";
    let cases = [
        (
            "{}",
            format!("external_systems: A text that `none` cannot read.\n{step}"),
            NotGradedCause::UnansweredCall,
        ),
        ("tools: {get_order: block}", step.to_owned(), NotGradedCause::BlockedTool),
        ("tools: {get_order: live}", step.to_owned(), NotGradedCause::LiveTool),
        ("{}", "steps: [{user: Hi, expect: [The agent is kind.]}]".to_owned(), NotGradedCause::Judge),
        ("{}", "simulated_user: {brief: Complain.}".to_owned(), NotGradedCause::SimulatedUser),
        ("{}", "name: nothing to play".to_owned(), NotGradedCause::Input),
        ("{}", "steps: [{user: get_order 7, expect: [{check: 'not calls[0].is_eror'}]}]".to_owned(), NotGradedCause::Input),
        ("tools: {refund_order: succeed}", "steps: [{user: refund_order 7}]\nexpect: [{records: {orders: {7: {status: refunded}}}}]".to_owned(), NotGradedCause::MissingFact),
        ("{}", "steps: [{user: Hi, expect: [{check: nothing.there}]}]".to_owned(), NotGradedCause::Input),
    ];
    for (policy, yaml, cause) in cases {
        let (trace, _) =
            play_in_project(create_project().with("policy.yaml", policy), &yaml, |_| {
                Reply::error(400, "down")
            })
            .await;
        assert_eq!(
            (trace.verdict, trace.grading.cause),
            (Some(Verdict::NotGraded), Some(cause)),
            "{:?}",
            trace.reason
        );
    }
}

#[tokio::test]
async fn a_provider_error_is_not_graded() {
    let (project, server) =
        (create_project(), ModelServer::start(|_| Reply::error(400, "no credit")).await);
    let run = start(
        &project.create_builder().connector(server.create_connector()).open().unwrap(),
        "steps: [{user: Hi, expect: [{called: get_order}]}]",
    )
    .await;

    assert_eq!(eval::play(&run).await.unwrap(), Verdict::NotGraded);
    assert_eq!(run.trace().await.unwrap().grading.cause, Some(NotGradedCause::Provider));
}

#[tokio::test]
async fn a_forbidden_call_fails_even_if_it_was_blocked_or_unanswered() {
    let forbidding_yaml = "steps: [{user: refund_order 7}]\nexpect: [{not_called: refund_order}]";
    let cases = [
        ("tools: {refund_order: block}", forbidding_yaml.to_owned()),
        ("{}", format!("external_systems: Unreadable.\n{forbidding_yaml}")),
        ("{}", "steps: [{user: refund_order 7, allow_tools: [get_order]}]".to_owned()),
    ];
    for (policy, yaml) in cases {
        let (trace, _) =
            play_in_project(create_project().with("policy.yaml", policy), &yaml, |_| Reply::hang())
                .await;
        assert_eq!(trace.verdict, Some(Verdict::Failed), "{yaml}");
    }
}

#[tokio::test]
async fn the_judge_receives_tool_results_and_must_quote_the_transcript() {
    let yaml = "steps: [{user: get_order 7, expect: [The agent looks the order up.]}]";
    let cases = [
        ("failed", "get_order   {\"order_id\"", Verdict::Failed, 1),
        ("passed", "words that nobody said", Verdict::NotGraded, 3),
        ("undecided", "", Verdict::NotGraded, 1),
    ];
    for (judge_verdict, quote, verdict, request_count) in cases {
        let (trace, server) = play_in_project(create_project(), yaml, move |_| {
            build_judge_reply(judge_verdict, quote)
        })
        .await;

        let judge_requests: Vec<_> = server
            .list_request_bodies()
            .into_iter()
            .filter(|request| get_schema_name(request) == "judge")
            .collect();
        assert_eq!((trace.verdict, judge_requests.len()), (Some(verdict), request_count));
        assert!(get_last_text(&judge_requests[0]).contains("\nResult: {\"order_id\":\"7\""));
    }
}

#[tokio::test]
async fn the_simulated_user_receives_only_its_brief_and_continues_until_the_tool_call() {
    let yaml = "
variables: {tier: gold}
external_systems: SECRET
mocks: [{tools: {refund_order: {otherwise: {json: {refund_id: HIDDEN, order_id: '7', amount: 1}}}}}]
simulated_user: {opening: Hello, brief: You want order 7 refunded.}
expect: [{called: refund_order}]";
    let user = |request: &Value| {
        Reply::json(
            json!({"message": if get_last_text(request).contains("refund_order") { "" } else { "refund_order 7" }}),
        )
    };

    let (trace, server) = play_in_project(create_project(), yaml, user).await;

    assert_eq!(trace.verdict, Some(Verdict::Passed), "{:?}", trace.reason);
    for request in server.list_request_bodies() {
        let text = request.to_string();
        assert!(
            !text.contains("SECRET")
                && text.contains("You want order 7") == (get_schema_name(&request) == "user"),
            "{text}"
        );
    }
}

#[tokio::test]
async fn a_hand_off_ends_the_conversation() {
    let yaml = "agent: {hand_off: [get_order]}\nsimulated_user: {opening: get_order 7, brief: Go on for ever.}";

    assert_eq!(play_scenario(yaml).await.verdict, Some(Verdict::Passed));
}

#[tokio::test]
async fn expectations_are_suggested_from_an_expected_reply() {
    let project = create_project().with(
        "scenarios/s.yaml",
        "steps: [{user: Hi}, {user: Refund me, expected_reply: 5 EUR is on its way.}]",
    );
    let server = ModelServer::start(|request| {
        Reply::json(json!({"expectations": [get_last_text(request).lines().last()]}))
    })
    .await;

    let suggested =
        run_cli(&project, &server, &["suggest", "scenarios/s.yaml", "--json"]).await.parse_json();

    assert_eq!(suggested, json!([{"step": 2, "expect": ["A good reply: 5 EUR is on its way."]}]));
}

#[test]
fn ids_that_occur_only_in_external_systems_are_detected() {
    let yaml = "
external_systems: Order A-1042 (1204 EUR, 2027-03-01, the 12th) and order 8790 belong to C77, since 2019.
simulated_user: {brief: You are customer c77.}";

    assert_eq!(eval::find_undisclosed_ids(&parse_scenario(yaml)), ["A-1042", "8790"]);
}

#[tokio::test]
async fn check_warns_of_an_id_missing_from_the_brief_and_optionally_of_contradictions() {
    let scenario =
        "{external_systems: Order A-77 is a lamp., simulated_user: {brief: You bought a rug.}}";
    let project = create_project().with("scenarios/s.yaml", scenario);
    let server =
        ModelServer::start(|_| Reply::json(json!({"contradictions": ["A lamp is no rug."]}))).await;

    let (plain, with_contradictions) = (
        project.run_cli(&["check"]).await,
        run_cli(&project, &server, &["check", "--contradictions"]).await,
    );

    assert!(
        plain.stderr.contains("id A-77 appears only in `external_systems`")
            && !plain.stderr.contains("no rug"),
        "{plain:?}"
    );
    assert!(with_contradictions.stderr.contains("A lamp is no rug."), "{with_contradictions:?}");
    assert!(get_last_text(&server.list_request_bodies()[0]).contains("Wednesday, 2027-03-10"));
}

#[tokio::test]
async fn directories_and_tags_select_scenarios() {
    let project = create_project()
        .with("scenarios/a/one.yaml", "tags: [fast]")
        .with("scenarios/a/two.yaml", "")
        .with("scenarios/three.yaml", "tags: [fast]");
    let list_run_names = async |arguments: &[&str]| -> Vec<Value> {
        project
            .run_cli(&[&["run", "--json"], arguments].concat())
            .await
            .parse_json()
            .as_array()
            .unwrap()
            .iter()
            .map(|trace| trace["name"].clone())
            .collect()
    };

    assert_eq!(list_run_names(&["scenarios/a"]).await, ["one", "two"]);
    assert_eq!(list_run_names(&["--tag", "fast"]).await, ["one", "three"]);
    assert_eq!(project.run_cli(&["run", "--tag", "slow"]).await.code, 2);
}
