//! `mockwright export`: writes runs as JSON or OpenTelemetry traces. Also exports the traces of
//! every other command, if the environment configures an OTLP receiver.

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use serde_json::Value;

use super::{
    exit::{CliError, Exit},
    flags::GlobalFlags,
    output,
};
use crate::{
    engine::{Engine, EngineError, Run, TraceParent},
    export::{self, OtlpClient, SpanExporter, SpanReader},
    file::write_file_atomically,
    json,
    model::EnvironmentLookup,
    store::RunFilter,
};

#[derive(clap::Args)]
pub struct ExportArgs {
    /// Run ids, id prefixes, or `latest`.
    #[arg(default_value = "latest")]
    runs: Vec<String>,
    /// Export every run, oldest first.
    #[arg(long, conflicts_with = "runs")]
    all: bool,
    #[arg(long, value_enum, default_value = "json", conflicts_with = "otlp")]
    format: ExportFormat,
    /// Write to this file instead of stdout.
    #[arg(short, long, value_name = "FILE", conflicts_with = "otlp")]
    output: Option<PathBuf>,
    /// Send to the OTLP receiver at this URL. Defaults to OTEL_EXPORTER_OTLP_ENDPOINT.
    #[arg(long, value_name = "URL")]
    otlp: Option<Option<String>>,
    /// Include arguments, results and messages in the spans.
    #[arg(long)]
    content: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ExportFormat {
    /// The trace, as the API returns it. Multiple runs are written one per line.
    Json,
    /// OpenTelemetry spans, as OTLP/JSON. Multiple runs are written one per line.
    Otlp,
}

static SPAN_EXPORTER: OnceLock<Option<Arc<SpanExporter>>> = OnceLock::new();

pub async fn execute_command(args: ExportArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let engine = globals.open_engine()?;
    let environment = engine.model_registry().environment();
    let content = args.content || export::is_content_capture_enabled(environment);
    let ids = args.resolve_run_ids(&engine)?;
    let load_spans = |id: &str| SpanReader::read_all_spans(engine.store(), id, content);
    if let Some(address) = &args.otlp {
        let collector = create_collector(address.as_deref(), environment)?;
        for id in &ids {
            collector.send_spans(load_spans(id)?).await?;
        }
        let runs = output::format_count(ids.len(), "run");
        output::print_note(format_args!("Sent {runs} to {}.", collector.get_origin()));
        return Ok(Exit::Success);
    }
    let mut lines = Vec::new();
    for id in &ids {
        let value: Value = match args.format {
            ExportFormat::Json => json::to_value(&engine.read_trace(id).await?),
            ExportFormat::Otlp => {
                json::to_value(&export::build_request(load_spans(id)?, environment))
            }
        };
        lines.push(if args.all || ids.len() > 1 {
            value.to_string()
        } else {
            format!("{value:#}")
        });
    }
    match args.output {
        Some(path) => write_file_atomically(&path, lines.join("\n") + "\n")?,
        None => lines.iter().for_each(output::print_line),
    }
    Ok(Exit::Success)
}

impl ExportArgs {
    fn resolve_run_ids(&self, engine: &Engine) -> Result<Vec<String>, EngineError> {
        if !self.all {
            return self.runs.iter().map(|name| engine.resolve_run_id(name)).collect();
        }
        let runs =
            engine.list_runs(&RunFilter { limit: Some(u32::MAX), ..RunFilter::default() })?;
        if runs.is_empty() {
            return Err(EngineError::not_found("run", "latest"));
        }
        Ok(runs.into_iter().rev().map(|run| run.id).collect())
    }
}

fn create_collector(
    address: Option<&str>,
    environment: &EnvironmentLookup,
) -> Result<OtlpClient, CliError> {
    match address {
        Some(address) => Ok(OtlpClient::from_base_url(address, environment)?),
        None => OtlpClient::from_environment(environment)?.ok_or_else(|| {
            CliError::Usage("OTEL_EXPORTER_OTLP_ENDPOINT is not set; pass the receiver's URL, as in --otlp http://localhost:4318".into())
        }),
    }
}

/// Returns the process's span exporter. The `OTEL_*` variables may be intended for another
/// program, so an invalid value causes only a warning.
pub fn get_span_exporter(environment: &EnvironmentLookup) -> Option<Arc<SpanExporter>> {
    let start = || {
        let warn = |error: &_| {
            output::print_warning(format_args!("OTLP trace export is disabled: {error}"))
        };
        let collector = OtlpClient::from_environment(environment).inspect_err(warn).ok()??;
        Some(SpanExporter::spawn_exporter(
            collector,
            export::is_content_capture_enabled(environment),
        ))
    };
    SPAN_EXPORTER.get_or_init(start).clone()
}

/// Sends the remaining traces before the process exits.
pub async fn flush_traces() {
    if let Some(Some(exporter)) = SPAN_EXPORTER.get()
        && let Err(error) = exporter.flush_spans().await
    {
        output::print_warning(format_args!("{error}; `mockwright export` can resend the traces"));
    }
}

/// Sets the parent span of `run` from the `TRACEPARENT` environment variable.
pub async fn set_trace_parent(run: &Run) -> Result<(), EngineError> {
    let parent = std::env::var("TRACEPARENT").ok();
    run.set_trace_parent(parent.as_deref().and_then(TraceParent::parse)).await
}
