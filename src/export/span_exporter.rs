//! Exports spans in the background. Tool calls never block on the collector: a call only marks its
//! run as changed, and the run's spans are read from the log later.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use opentelemetry_proto::tonic::trace::v1::Span;

use super::{ExportError, OtlpClient, SpanReader};
use crate::engine::{Engine, EventObserver, Run};

const EXPORT_INTERVAL: Duration = Duration::from_secs(2);
/// The idle timeout after which an open run's root span is exported, since many runs never end.
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

/// An event observer that exports the spans of every observed run.
pub struct SpanExporter {
    collector: OtlpClient,
    include_content: bool,
    /// The runs with new events, and the `seq` of the first new event.
    changed: parking_lot::Mutex<HashMap<String, (Engine, u64)>>,
    /// The runs whose root span is not yet exported, and the time of each run's last change.
    open: tokio::sync::Mutex<HashMap<String, (SpanReader, Instant)>>,
}

impl EventObserver for SpanExporter {
    fn on_event_appended(&self, run: &Run, seq: u64) {
        let mut changed = self.changed.lock();
        if !changed.contains_key(run.id()) {
            changed.insert(run.id().to_owned(), (run.engine().clone(), seq));
        }
    }
}

impl SpanExporter {
    /// Exports every `EXPORT_INTERVAL`, until the returned exporter is dropped.
    pub fn spawn_exporter(collector: OtlpClient, include_content: bool) -> Arc<Self> {
        let (changed, open) = Default::default();
        let exporter = Arc::new(Self { collector, include_content, changed, open });
        let weak_exporter = Arc::downgrade(&exporter);
        tokio::spawn(async move {
            let mut was_failing = false;
            loop {
                tokio::time::sleep(EXPORT_INTERVAL).await;
                let Some(exporter) = weak_exporter.upgrade() else { break };
                let failure = exporter.export_pending_spans(IDLE_TIMEOUT).await.err();
                if let Some(error) = failure.as_ref().filter(|_| !was_failing) {
                    tracing::warn!("{error}; `mockwright export` can export the spans later");
                }
                was_failing = failure.is_some();
            }
        });
        exporter
    }

    /// Exports all remaining spans, including the root spans of open runs.
    pub async fn flush_spans(&self) -> Result<(), ExportError> {
        self.export_pending_spans(Duration::ZERO).await
    }

    async fn export_pending_spans(&self, idle_timeout: Duration) -> Result<(), ExportError> {
        let mut open = self.open.lock().await;
        let changed = std::mem::take(&mut *self.changed.lock());
        let mut spans = Vec::new();
        for (id, (engine, first_seq)) in changed {
            let reader = open
                .remove(&id)
                .map_or_else(|| SpanReader::new(&id, self.include_content), |(r, _)| r);
            if let Some((reader, new_spans)) = read_spans(reader, engine, first_seq).await {
                spans.extend(new_spans);
                open.insert(id, (reader, Instant::now()));
            }
        }
        let finished = open.extract_if(|_, (reader, changed_at)| {
            reader.has_ended() || changed_at.elapsed() >= idle_timeout
        });
        spans.extend(finished.map(|(_, (reader, _))| reader.build_root_span()));
        self.collector.send_spans(spans).await
    }
}

/// Reads the spans, starting at event `first_seq`. Returns `None` on a store error, which is
/// reported separately to the run's caller.
async fn read_spans(
    mut reader: SpanReader,
    engine: Engine,
    first_seq: u64,
) -> Option<(SpanReader, Vec<Span>)> {
    engine.store().flush_writes().await.ok()?;
    let read =
        move || reader.read_new_spans(engine.store(), first_seq).ok().map(|spans| (reader, spans));
    tokio::task::spawn_blocking(read).await.ok()?
}
