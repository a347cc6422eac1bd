//! The helpers available to handlers: clock, random values, money rounding and call ordinals.

use mockwright::Scenario;
use serde_json::json;

use super::{
    assert_unanswered, build_bank_scenario, evaluate_expression, run_handler, start_without_model,
};
use crate::support::project::{CommandOutput, TestProject, call};

#[tokio::test]
async fn dates_follow_the_scenarios_clock() {
    let dates = "[now(), now('-2 hours'), today('+1 month'), shift('2027-02-27', '2 days')]";
    let expected = ["2027-03-10T09:00:00Z", "2027-03-10T07:00:00Z", "2027-04-10", "2027-03-01"];
    assert_eq!(evaluate_expression(dates).await, json!(expected));
}

#[tokio::test]
async fn date_ignores_the_system_clock_and_time_zone() {
    let yaml = "
        clock: 2027-03-10T09:00:00Z
        tools: [{name: act, parameters: {}}]
        handlers: |
          const act = () => [new Date(), Date.now(), new Date().getHours(), new Date(2027, 0, 2),
            new Date('2027-01-02T03:04'), new Date('2027-01-02T03:04+01:00'), new Date('Jan 2, 2027'),
            new Date('2027-01-02 03:04'), new (new Date(0).constructor)() instanceof Date]";
    let project = TestProject::empty().with("scenarios/s.yaml", yaml);
    let mut command = project.build_command(&["call", "act", "--scenario", "s", "--json"]);
    command.env("TZ", "JST-9");
    let (day, minute) = ("2027-01-02T00:00:00.000Z", "2027-01-02T03:04:00.000Z");
    let (now, offset) = ("2027-03-10T09:00:00.000Z", "2027-01-02T02:04:00.000Z");
    let expected = json!([now, 1_804_669_200_000_u64, 9, day, minute, offset, day, minute, true]);
    assert_eq!(CommandOutput::from_command(command).await.parse_json()["result"], expected);
}

#[tokio::test]
async fn money_rounds_halves_away_from_zero() {
    let amounts = "[money(1.005), money(-2.675), money(0.1 + 0.2), money(2.5, 0), money(1.0049)]";
    assert_eq!(evaluate_expression(amounts).await, json!([1.01, -2.68, 0.3, 3, 1]));
}

#[tokio::test]
async fn random_values_are_seeded_and_a_keyed_value_is_stable_across_calls() {
    let project = TestProject::empty();
    let handlers =
        "const act = (a, db) => [Math.random(), db.newId('accounts', 'A-'), random('k')]";
    let mut results = Vec::new();
    for seed in [1, 1, 2] {
        let run =
            start_without_model(&project, Scenario { seed, ..build_bank_scenario(handlers) }).await;
        results.push([call(&run, "act", json!({})).await, call(&run, "act", json!({})).await]);
    }
    assert_eq!(results[0], results[1]);
    assert_ne!(results[0], results[2]);
    let [first, second] = &results[0];
    assert!(first.result[0] != second.result[0] && first.result[1] != second.result[1]);
    assert_eq!(first.result[2], second.result[2]);
}

#[tokio::test]
async fn a_new_id_never_collides_with_an_existing_one() {
    let handler_body =
        "for (let i = 0; i < N; i++) db.put('accounts', db.newId('accounts', '', 1), {});
                return db.list('accounts').length";
    assert_eq!(run_handler(&handler_body.replace('N', "9")).await.result, 11);
    assert_unanswered(&run_handler(&handler_body.replace('N', "10")).await, &["used up"]);
}

#[tokio::test]
async fn failed_calls_count_towards_the_ordinals() {
    let project = TestProject::empty();
    let handlers = "const act = (args, db, call) =>
        call.ordinalBy('id') == 1 ? fail('Timed out', 504) : [call.ordinal, call.ordinalBy('id')]";
    let run = start_without_model(&project, build_bank_scenario(handlers)).await;
    for id in ["A", "B"] {
        assert_eq!(call(&run, "act", json!({"id": id})).await.status, 504);
    }
    assert_eq!(call(&run, "act", json!({"id": "A", "note": 1})).await.result, json!([3, 2]));
}

#[tokio::test]
async fn an_invalid_helper_argument_reports_the_expected_value() {
    for (body, fragment) in [
        ("fail('No', 200)", "from 400 to 599"),
        ("db.put('accounts', args.id, {})", "an id must be"),
        ("db.put('accounts', 'A', 5)", "must be an object"),
        ("return today('soon')", "not a valid duration"),
    ] {
        assert_unanswered(&run_handler(body).await, &["line 2", fragment]);
    }
}
