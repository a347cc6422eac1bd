//! Compares results with an earlier job's, to find regressions and fixes.

use std::{collections::HashMap, path::Path};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::ResultLine;
use crate::{engine::Verdict, eval::RowResult, file::FileError};

/// An earlier job's row verdicts, keyed by table name and row content hash.
#[derive(Debug, Default)]
pub struct Baseline(IndexMap<(String, u64), RowVerdicts>);

/// The verdicts of one row over its repeats and identical copies.
#[derive(Debug, Default)]
struct RowVerdicts {
    id: String,
    has_explicit_id: bool,
    has_pass: bool,
    has_failure: bool,
    has_ungraded: bool,
}

/// Row ids, grouped by verdict change. Rows that are now `not_graded` are excluded.
#[derive(Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct BaselineComparison {
    /// The ids of rows that failed in this job and passed in the baseline.
    pub broke: Vec<String>,
    /// The ids of rows that failed in this job and have no pass or failure in the baseline.
    pub new_failures: Vec<String>,
    pub fixed: Vec<String>,
}

impl Baseline {
    /// Reads results that were written as JSON Lines.
    pub fn from_file(path: &Path) -> Result<Self, FileError> {
        let mut baseline = Self::default();
        for line in ResultLine::read_result_file(path)? {
            let ResultLine { table, row, .. } = line?;
            baseline.add_row(&table, &row);
        }
        Ok(baseline)
    }

    pub fn add_row(&mut self, table: &str, row: &RowResult) {
        let verdicts = self.0.entry((table.to_owned(), row.hash_content())).or_insert_with(|| {
            let has_explicit_id = row.get_explicit_id().is_some();
            RowVerdicts { id: row.id.clone(), has_explicit_id, ..RowVerdicts::default() }
        });
        match row.verdict {
            Some(Verdict::Passed) => verdicts.has_pass = true,
            Some(Verdict::Failed) => verdicts.has_failure = true,
            _ => verdicts.has_ungraded = true,
        }
    }

    /// Compares `current` with this baseline. Rows are matched by content hash, and edited rows by
    /// explicit id, never by position.
    pub fn compare_results(&self, current: &Self) -> BaselineComparison {
        let edited: HashMap<_, _> = (self.0.iter())
            .filter(|(key, row)| row.has_explicit_id && !current.0.contains_key(*key))
            .map(|((table, _), row)| ((table, &row.id), row))
            .collect();
        let (mut comparison, no_verdicts) = (BaselineComparison::default(), RowVerdicts::default());
        for (key, row) in &current.0 {
            let find_by_id =
                || edited.get(&(&key.0, &row.id)).copied().filter(|_| row.has_explicit_id);
            comparison.add_row(self.0.get(key).or_else(find_by_id).unwrap_or(&no_verdicts), row);
        }
        comparison
    }
}

impl BaselineComparison {
    fn add_row(&mut self, before: &RowVerdicts, current: &RowVerdicts) {
        let ids = match (current.has_failure, before.has_pass, before.has_failure) {
            (true, true, false) => &mut self.broke,
            // A row that failed only some repeats in the baseline is a regression if all repeats
            // now fail.
            (true, true, true) if !current.has_pass => &mut self.broke,
            (true, false, false) => &mut self.new_failures,
            (false, _, true) if !current.has_ungraded => &mut self.fixed,
            _ => return,
        };
        ids.push(current.id.clone());
    }
}
