//! Prints and writes the results of `run` and `merge`, and checks them against CI thresholds.

use std::path::PathBuf;

use super::{
    exit::{CliError, Exit},
    flags::GlobalFlags,
    output::{self, BOLD, DIM, apply_style, format_count},
    show,
};
use crate::{
    engine::Verdict,
    eval::{
        Job, NOTHING_CHECKED, RowResult,
        report::{
            Baseline, BaselineComparison, Fraction, JobSummary, PassRate, PassThresholds,
            ResultFormat, ResultReport, RowLimit,
        },
    },
    file::{check_path_writable, write_stream_atomically},
    json,
    text::collapse_whitespace,
};

/// The maximum number of printed rows. If a job has more rows, passed rows are omitted.
const MAX_PRINTED_ROWS: usize = 40;
const MAX_CELL_CHARS: usize = 40;

#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
pub struct ResultFlags {
    /// Write results as .jsonl, .csv, .xlsx, .xml (JUnit) or .md. Can be repeated.
    #[arg(short, long, value_name = "FILE", value_parser = parse_output_file)]
    output: Vec<(PathBuf, ResultFormat)>,
    /// Pass if at least this fraction of the graded rows passes, as in 0.9 or 90%.
    #[arg(long, value_name = "SHARE")]
    min_pass_rate: Option<Fraction>,
    /// The maximum number of not-graded rows, as a count or a percentage such as 5%.
    #[arg(long, value_name = "N")]
    max_not_graded: Option<RowLimit>,
    /// An earlier .jsonl results file. Reports regressions and fixes, and fails only on new
    /// failures.
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

impl ResultFlags {
    pub fn list_output_paths(&self) -> Vec<PathBuf> {
        self.output.iter().map(|(path, _)| path.clone()).collect()
    }

    /// Checks that each output is writable and is not one of `inputs`. Called before any model
    /// request.
    pub fn check_outputs(&self, inputs: impl Iterator<Item = PathBuf>) -> Result<(), CliError> {
        let inputs: Vec<_> = inputs.flat_map(|path| path.canonicalize()).collect();
        let is_input =
            |path: &PathBuf| path.canonicalize().is_ok_and(|canonical| inputs.contains(&canonical));
        if let Some(path) = self.list_output_paths().into_iter().find(is_input) {
            let path = path.display();
            return Err(CliError::Usage(format!(
                "output file {path} is also the table's `rows` input; pass another file to -o"
            )));
        }
        Ok(self.output.iter().try_for_each(|(path, _)| check_path_writable(path))?)
    }

    /// Reads the --baseline file. Called before the jobs run, since -o may name the same file.
    pub fn read_baseline(&self) -> Result<Option<Baseline>, CliError> {
        Ok(self.baseline.as_deref().map(Baseline::from_file).transpose()?)
    }

    pub async fn report_results(
        &self,
        jobs: &[Job],
        baseline: Option<Baseline>,
        globals: &GlobalFlags,
    ) -> Result<Exit, CliError> {
        for (path, format) in &self.output {
            write_stream_atomically(path, |file| ResultReport(jobs).write_results(*format, file))?;
        }
        let mut printed = Vec::new();
        for job in jobs {
            match (should_print_traces(job), globals.json) {
                (true, _) => printed.extend(report_traces(job, globals).await?),
                (false, true) => job
                    .iter_rows()
                    .try_for_each(|row| row.map(|row| printed.push(json::to_value(&row))))?,
                (false, false) => print_rows(job)?,
            }
        }
        if globals.json {
            output::print_json(&printed);
        }
        jobs.iter().flat_map(|job| &job.spec().skipped_lines).for_each(output::print_warning);
        let summary = Job::summarize_jobs(jobs)?;
        print_totals(
            &summary,
            if jobs.iter().all(should_print_traces) { "scenario" } else { "row" },
        );
        warn_about_unchecked_runs(jobs)?;
        let comparison =
            baseline.map(|baseline| compare_with_baseline(&baseline, jobs)).transpose()?;
        let thresholds = PassThresholds {
            min_pass_rate: self.min_pass_rate,
            max_not_graded: self.max_not_graded,
        };
        Ok(thresholds.decide_verdict(&summary.rows, comparison.as_ref()).into())
    }
}

fn warn_about_unchecked_runs(jobs: &[Job]) -> Result<(), CliError> {
    let mut run_count = 0;
    for row in jobs.iter().filter(|job| !job.spec().scenarios.is_empty()).flat_map(Job::iter_rows) {
        let reasons = row?.cells.into_values().filter_map(|cell| cell.reason);
        run_count += reasons.filter(|reason| reason.starts_with(NOTHING_CHECKED)).count();
    }
    if run_count > 0 {
        output::print_warning(format_args!(
            "{} checked nothing; add `expect`",
            format_count(run_count, "passing run")
        ));
    }
    Ok(())
}

fn parse_output_file(text: &str) -> Result<(PathBuf, ResultFormat), String> {
    ResultFormat::from_path(text.as_ref()).map(|format| (text.into(), format))
}

fn should_print_traces(job: &Job) -> bool {
    let spec = job.spec();
    !spec.scenarios.is_empty() && spec.all_rows == spec.scenarios.len() as u64
}

/// Prints each scenario's trace, or returns the traces if `--json` is set.
async fn report_traces(
    job: &Job,
    globals: &GlobalFlags,
) -> Result<Vec<serde_json::Value>, CliError> {
    let (mut traces, mut unpassed_rows) = (Vec::new(), Vec::new());
    for row in job.iter_rows() {
        let row = row?;
        if let Some(run) = row.cells.values().find_map(|cell| cell.run.as_ref()) {
            traces.push(job.engine().read_trace(run).await?);
        }
        unpassed_rows.extend((row.verdict != Some(Verdict::Passed)).then_some(row));
    }
    traces.iter().filter(|_| !globals.json).for_each(|trace| show::print_trace(trace, false));
    show::print_default_model_note(
        job.engine(),
        traces.iter().flat_map(|trace| &trace.calls).map(|call| &call.record.answer),
    );
    unpassed_rows.iter().filter(|_| traces.len() != 1).for_each(print_reason);
    Ok(traces.iter().filter(|_| globals.json).map(json::to_value).collect())
}

fn print_rows(job: &Job) -> Result<(), CliError> {
    let status = job.get_status()?;
    let is_short_table = status.counts.values().sum::<u64>() <= MAX_PRINTED_ROWS as u64;
    let shown = job.iter_rows().filter(|row| {
        is_short_table
            || !row
                .as_ref()
                .is_ok_and(|row| row.verdict.is_none_or(|verdict| verdict == Verdict::Passed))
    });
    let rows = shown.take(MAX_PRINTED_ROWS).collect::<Result<Vec<_>, _>>()?;
    let format_cells = |row: &RowResult| {
        let texts = status.columns.iter().map(|name| {
            row.cells.get(name).map(|cell| truncate_cell(&cell.to_text())).unwrap_or_default()
        });
        [row.format_label(), row.get_verdict_name().replace('_', " ")]
            .into_iter()
            .chain(texts)
            .collect::<Vec<_>>()
    };
    output::print_line(format_args!(
        "{}  {}",
        apply_style(BOLD, job.name()),
        apply_style(DIM, format_args!("job {}", job.id()))
    ));
    if !rows.is_empty() {
        output::print_table(
            ["ROW", "VERDICT"].into_iter().chain(status.columns.iter().map(String::as_str)),
            rows.iter().map(format_cells),
        );
    }
    output::print_line("");
    rows.iter().filter(|row| row.verdict != Some(Verdict::Passed)).for_each(print_reason);
    Ok(())
}

fn truncate_cell(text: &str) -> String {
    let line = collapse_whitespace(text);
    line.char_indices()
        .nth(MAX_CELL_CHARS)
        .map_or_else(|| line.clone(), |(end, _)| format!("{}…", &line[..end]))
}

fn print_reason(row: &RowResult) {
    let Some(verdict) = row.verdict else { return };
    let run = row
        .cells
        .values()
        .filter_map(|cell| Some((cell.verdict, cell.run.as_ref()?)))
        .max_by_key(|(verdict, _)| *verdict);
    let link = run.map(|(_, run)| format!("  run {run}")).unwrap_or_default();
    let reason = output::sanitize_text(format_args!(
        "{}: {}",
        row.format_label(),
        row.reason.as_deref().unwrap_or_default()
    ));
    output::print_note(format_args!(
        "{} {reason}{}",
        output::format_verdict(verdict),
        apply_style(DIM, link)
    ));
}

fn print_totals(JobSummary { rows, columns, model_requests, tokens }: &JobSummary, noun: &str) {
    let PassRate { passed, failed, not_graded, waiting, pending, .. } = *rows;
    let counts = [
        (passed, Verdict::Passed),
        (failed, Verdict::Failed),
        (not_graded, Verdict::NotGraded),
        (waiting, Verdict::Waiting),
    ];
    let parts = counts
        .into_iter()
        .filter(|(row_count, _)| *row_count > 0)
        .map(|(row_count, verdict)| format!("{row_count} {}", output::format_verdict(verdict)));
    let parts: Vec<_> = parts.chain((pending > 0).then(|| format!("{pending} not run"))).collect();
    if noun == "row" {
        columns.iter().filter(|_| columns.len() > 1).for_each(|(name, rate)| {
            output::print_note(output::sanitize_text(format_args!("{name}: {rate}")))
        });
        let cost = format!(
            "{}, {}",
            format_count(*model_requests as usize, "model request"),
            format_count(*tokens as usize, "token")
        );
        output::print_note(format_args!("Pass rate {rows}  {}", apply_style(DIM, cost)));
    }
    output::print_note(format_args!(
        "{}: {}",
        format_count(rows.count_rows() as usize, noun),
        parts.join(", ")
    ));
    if waiting > 0 {
        output::print_note(
            "After the stops are answered, rerun with --resume for the complete results.",
        );
    }
}

fn compare_with_baseline(
    baseline: &Baseline,
    jobs: &[Job],
) -> Result<BaselineComparison, CliError> {
    let mut current = Baseline::default();
    for job in jobs {
        job.iter_rows().try_for_each(|row| row.map(|row| current.add_row(job.name(), &row)))?;
    }
    let comparison = baseline.compare_results(&current);
    for (label, ids) in [
        ("Broke", &comparison.broke),
        ("Failed, with no earlier verdict", &comparison.new_failures),
        ("Fixed", &comparison.fixed),
    ] {
        output::print_note(output::sanitize_text(format_args!(
            "{label}: {}",
            if ids.is_empty() { "none".into() } else { ids.join(", ") }
        )));
    }
    Ok(comparison)
}
