//! Exports runs over OTLP as OpenTelemetry traces that follow the GenAI semantic conventions.

mod attributes;
mod collector;
mod span_exporter;
mod spans;

pub use collector::{ExportError, OtlpClient, build_request, is_content_capture_enabled};
pub use span_exporter::SpanExporter;
pub use spans::SpanReader;
