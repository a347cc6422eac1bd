//! Writes results as JUnit XML. A row that is not graded is reported as an error, not a failure.

use std::io::{self, Write};

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::ResultReport;
use crate::{engine::Verdict, eval::RowResult};

pub fn write_junit(report: ResultReport, writer: &mut dyn Write) -> io::Result<()> {
    let mut document = quick_junit::Report::new("mockwright");
    for job in report.0 {
        let mut suite = TestSuite::new(job.name());
        for row in job.iter_rows() {
            suite.add_test_case(build_test_case(job.name(), &row.map_err(io::Error::other)?));
        }
        document.add_test_suite(suite);
    }
    document.serialize(writer).map_err(io::Error::other)
}

fn build_test_case(table: &str, row: &RowResult) -> TestCase {
    let mut status = match row.verdict {
        Some(Verdict::Passed) => TestCaseStatus::success(),
        Some(Verdict::Failed) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Some(Verdict::NotGraded) => TestCaseStatus::non_success(NonSuccessKind::Error),
        Some(Verdict::Waiting) | None => TestCaseStatus::skipped(),
    };
    let runs: Vec<_> = row
        .cells
        .values()
        .filter_map(|cell| Some(format!("mockwright show {}", cell.run.as_ref()?)))
        .collect();
    status
        .set_type(row.get_verdict_name())
        .set_message(row.reason.as_deref().unwrap_or_default())
        .set_description(runs.join("\n"));
    let mut case = TestCase::new(row.format_label(), status);
    case.set_classname(table);
    case
}
