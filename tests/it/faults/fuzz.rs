//! Fuzz tests: no input makes a parser panic, hang or overflow its stack.
//! The seeds are in `tests/fixtures/seeds`.

use std::path::{Path, PathBuf};

use mockwright::{
    Engine, Scenario, Verdict,
    eval::{self, Job, RowSource},
    file::{Document, parse_variables},
    generate::RecordingMode,
    json,
    profile::{Profile, ProfileBuilder, TimeFilter},
    project::{MockSet, ScenarioFile, TableFile, edit::rewrite_document, list_definition_files},
    schema::{Schema, SchemaDialect},
    tool,
};
use serde_json::Value;
use tokio::runtime::Runtime;

use super::mutation::{Mutator, run_fuzzer};
use crate::support::project::{SHOP_TOOLS, TestProject, parse_scenario};

const CSV_SEED: &str = "Calls;;\r\n\r\ntool;result;latency_ms\r\nget_order;\"{\"\"a\"\": 1}\";1,5\r\nping;\"é\n\";2\r\n";

const ANCHORED_YAML_SEED: &str = "# Top\n- &a {x: 1, y: [é, 'b']}  # é\n- <<: *a\n  text: |+\n    é\n\n  ? k\n  : >-\n    v\n- *a\n";

fn read_seed_text(name: &str) -> String {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/seeds");
    Document::read(&directory.join(format!("{name}.yaml"))).unwrap().text
}

fn load_seeds(name: &str) -> Vec<Value> {
    create_document(read_seed_text(name).as_bytes()).parse().unwrap()
}

fn create_document(input: &[u8]) -> Document {
    Document::new("input.yaml", String::from_utf8_lossy(input))
}

/// Opens an engine with `no_live` and the model `none`, so mutated input causes no real request.
fn open_offline_engine(project: &TestProject) -> Engine {
    project.create_builder().model("none").no_live(true).open().unwrap()
}

/// Returns whether `schema` can be sampled, and asserts that the sample validates against it.
fn exercise_schema(schema: &Schema) -> bool {
    let _ = (schema.get_description(), schema.shape());
    let sample = schema.sample_value_with_seed(1);
    sample
        .iter()
        .for_each(|sample| assert!(schema.accepts(sample), "sample {sample} violates its schema"));
    for dialect in [SchemaDialect::COMPATIBLE, SchemaDialect::OPENAI, SchemaDialect::GEMINI] {
        let _ = schema
            .lower_to_dialect(dialect)
            .map(|lowered| lowered.restore_value(sample.clone().unwrap_or_default()));
    }
    sample.is_ok()
}

#[test]
fn fuzz_tool_definitions() {
    let seeds = load_seeds("tools");
    let generate_input = |mutator: &mut Mutator| match mutator.sample_one_in(6) {
        true => mutator.mutate_bytes(SHOP_TOOLS.as_bytes()),
        false => mutator.mutate_document(&seeds),
    };
    run_fuzzer("tools", generate_input, |input| {
        let Ok(tools) = tool::parse_tools(&create_document(input)) else { return false };
        for tool in &tools {
            exercise_schema(&tool.parameters);
            tool.response_schema.as_ref().map(exercise_schema);
        }
        true
    });
}

#[test]
fn fuzz_schemas() {
    let seeds = load_seeds("schemas");
    run_fuzzer(
        "schemas",
        |mutator| mutator.mutate_document(&seeds),
        |input| {
            serde_json::from_slice::<Value>(input)
                .is_ok_and(|schema| exercise_schema(&schema.into()))
        },
    );
}

#[test]
fn fuzz_logs() {
    let (seeds, project) = (load_seeds("logs"), TestProject::empty());
    let tools =
        tool::parse_tools(&Document::new("tools.json", self::load_seeds("tools")[0].to_string()))
            .unwrap();
    let (settings, now) = (&Default::default(), "2027-03-10T09:00:00Z".parse().unwrap());
    let generate_input = |mutator: &mut Mutator| match *mutator
        .choose_item(&["table", "document", "lines", "lines"])
    {
        "table" => mutator.mutate_bytes(CSV_SEED.as_bytes()),
        "document" => mutator.mutate_document(&seeds),
        _ => {
            let seed = mutator.choose_item(&seeds);
            // A profile retains a value only if it occurs in several calls.
            let lines =
                [(); 3].map(|()| format!("{}\n", mutator.mutate_value(seed, &seeds)).repeat(6));
            lines.concat().into_bytes()
        }
    };
    run_fuzzer("logs", generate_input, |input| {
        project.write("calls", input);
        let built = ProfileBuilder { tools: &tools, settings, now, since: TimeFilter::AllTime }
            .build_from_logs(&[project.resolve_path("calls")]);
        built.is_ok_and(|built| !built.profiles.is_empty())
    });
}

#[test]
fn fuzz_rows() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write_row_matrix(0, 0, [["id", "note"], ["1", "é"]]).unwrap();
    let utf16 = format!("\u{feff}{CSV_SEED}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let lines = b"{\"id\": 1}\n\n{\"id\": \"2\"}\n".to_vec();
    let (seeds, project) =
        ([CSV_SEED.into(), utf16, lines, workbook.save_to_buffer().unwrap()], TestProject::empty());
    let generate_input = |mutator: &mut Mutator| {
        let seed = mutator.choose_item(&seeds);
        mutator.mutate_bytes(seed)
    };
    run_fuzzer("rows", generate_input, |input| {
        let read = ["rows.csv", "rows.jsonl", "rows.yaml", "rows.xlsx"].map(|name| {
            project.write(name, input);
            let source =
                RowSource { path: &project.resolve_path(name), encoding: None, sheet: None };
            source.open().is_ok_and(|mut rows| rows.all(|row| row.is_ok()))
        });
        read.contains(&true)
    });
}

async fn play_scenario(engine: &Engine, scenario: Scenario) -> bool {
    let Ok(run) = engine.start(scenario).await else { return false };
    let result = eval::play(&run).await;
    // Every event written to the log must deserialise.
    run.trace().await.unwrap();
    result.is_ok()
}

#[test]
fn fuzz_scenarios() {
    let (seeds, project, runtime) =
        (load_seeds("scenarios"), TestProject::shop(), Runtime::new().unwrap());
    let engine = open_offline_engine(&project);
    run_fuzzer(
        "scenarios",
        |mutator| mutator.mutate_document(&seeds),
        |input| {
            create_document(input)
                .parse()
                .is_ok_and(|scenario| runtime.block_on(play_scenario(&engine, scenario)))
        },
    );
}

#[test]
fn fuzz_mock_sets() {
    let (scenarios, runtime) = (load_seeds("scenarios"), Runtime::new().unwrap());
    let seeds: Vec<_> =
        scenarios.iter().flat_map(|seed| json::as_list(&seed["mocks"])).cloned().collect();
    let mut scenario = scenarios[0].clone();
    scenario["mocks"] = ["fuzzed"].into();
    let project = TestProject::shop();
    let engine = open_offline_engine(&project);
    run_fuzzer(
        "mock-sets",
        |mutator| mutator.mutate_document(&seeds),
        |input| {
            project.write("mocks/fuzzed.yaml", input);
            create_document(input).parse::<MockSet>().is_ok()
                && engine.reload_project().is_ok()
                && mockwright::check::check_project(&engine).is_ok()
                && runtime.block_on(play_scenario(
                    &engine,
                    serde_json::from_value(scenario.clone()).unwrap(),
                ))
        },
    );
}

#[test]
fn fuzz_tables() {
    let (seeds, project, runtime) =
        (load_seeds("tables"), TestProject::shop(), Runtime::new().unwrap());
    let engine = open_offline_engine(&project);
    run_fuzzer(
        "tables",
        |mutator| mutator.mutate_document(&seeds),
        |input| {
            project.write("tables/fuzzed.yaml", input);
            let Ok(table) = TableFile::read(&project.resolve_path("tables/fuzzed.yaml")) else {
                return false;
            };
            runtime.block_on(async {
                let Ok(job) = Job::from_table(&engine, &table, Default::default()).await else {
                    return false;
                };
                job.run_rows(&Default::default(), |_| {}).await.unwrap();
                job.compute_summary().is_ok()
            })
        },
    );
}

/// The rewritten text must parse to the value that was saved.
#[test]
fn fuzz_edits() {
    let splice_sources = [load_seeds("scenarios"), load_seeds("tools")].concat();
    let files = ["tools", "scenarios", "tables"].map(read_seed_text);
    let mut texts: Vec<_> = files
        .iter()
        .flat_map(|file| file.split("\n- "))
        .map(|item| format!("- {item}\n"))
        .collect();
    texts.extend([
        SHOP_TOOLS.to_owned(),
        SHOP_TOOLS.replace('\n', "\r\n"),
        ANCHORED_YAML_SEED.to_owned(),
    ]);
    let generate_input = |mutator: &mut Mutator| {
        let text = mutator.choose_item(&texts).as_bytes();
        let text =
            if mutator.sample_one_in(2) { mutator.mutate_bytes(text) } else { text.to_vec() };
        let old = create_document(&text).parse::<Value>().ok().filter(Value::is_array);
        let new = mutator.mutate_value(old.as_ref().unwrap_or(&splice_sources[0]), &splice_sources);
        serde_json::to_vec(&(create_document(&text).text, new)).unwrap()
    };
    run_fuzzer("edits", generate_input, |input| {
        let Ok((text, new)) = serde_json::from_slice::<(String, Value)>(input) else {
            return false;
        };
        let Ok(saved) = rewrite_document(&create_document(text.as_bytes()), 0, &new) else {
            return false;
        };
        let values = create_document(saved.as_bytes()).parse_values().unwrap();
        assert!(json::is_equal(&values[0].1, &new), "{saved}");
        true
    });
}

#[test]
fn fuzz_recordings() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/shop");
    let (project, runtime) = (TestProject::shop(), Runtime::new().unwrap());
    let path = "recordings/second-refund-is-refused.jsonl";
    let lines = Document::read(&example.join(path)).unwrap().parse_values().unwrap();
    let lines: Vec<_> = lines.into_iter().map(|(_, line)| line).collect();
    let mut scenario = ScenarioFile::read(&example.join("scenarios/refund.yaml")).unwrap().scenario;
    scenario.steps.retain(|step| step.user.is_none());
    let generate_input = |mutator: &mut Mutator| {
        let chosen = mutator.choose_item(&lines).clone();
        let mutate = |line: &Value| {
            if *line == chosen { mutator.mutate_value(line, &lines) } else { line.clone() }
        };
        lines.iter().map(mutate).map(|line| format!("{line}\n")).collect::<String>().into_bytes()
    };
    run_fuzzer("recordings", generate_input, |input| {
        project.write(path, input);
        let engine = project.create_builder().recordings(RecordingMode::Replay).open().unwrap();
        runtime.block_on(async {
            let run = engine.start(scenario.clone()).await.unwrap();
            let verdict = eval::play(&run).await.unwrap();
            run.trace().await.unwrap();
            verdict == Verdict::Passed
        })
    });
}

#[test]
fn fuzz_profiles() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("traffic_profiles");
    let read = |path: &PathBuf| Document::read(path).unwrap().parse::<Value>().unwrap();
    let mut seeds: Vec<_> = list_definition_files(&directory).unwrap().iter().map(read).collect();
    seeds.iter_mut().for_each(|seed| seed["tool"] = "look".into());
    let project = TestProject::empty().with("tools/a.yaml", "[{name: look, parameters: {}}]");
    let (engine, runtime) = (open_offline_engine(&project), Runtime::new().unwrap());
    let steps = parse_scenario(
        "{from_profiles: [errors], steps: [{call: {tool: look}}, {call: {tool: look}}]}",
    );
    run_fuzzer(
        "profiles",
        |mutator| mutator.mutate_document(&seeds),
        |input| {
            project.write("traffic_profiles/look.json", input);
            let Ok(profile) = Profile::load(&project.resolve_path("traffic_profiles/look.json"))
            else {
                return false;
            };
            let _ = (
                profile.format_guidance(),
                profile.sample_latency(1),
                profile.build_response_schema().as_ref().map(exercise_schema),
            );
            engine.reload_project().is_ok()
                && runtime.block_on(play_scenario(&engine, steps.clone()))
        },
    );
}

#[test]
fn fuzz_env_files() {
    let seed = b"# Keys\nexport A='x y' # z\nB=\"1\\n${A}\n2\"\nC=$B d\n";
    run_fuzzer(
        "env",
        |mutator| mutator.mutate_bytes(seed),
        |input| parse_variables(&create_document(input)).is_ok(),
    );
}

#[test]
fn a_json_table_with_a_syntax_error_is_reported_rather_than_skipped() {
    let project = TestProject::empty().with("tables/t.json", r#"{"rows": "a.csv" "columns": []}"#);

    assert!(project.open_engine().project().load_tables().is_err());
}
