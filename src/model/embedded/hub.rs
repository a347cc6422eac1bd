//! Downloads a model's files into the Hugging Face cache.

use std::{path::PathBuf, sync::Arc, time::Duration};

use hf_hub::{
    HFClient, HFError, HFRepository, RepoTypeModel,
    progress::{DownloadEvent, ProgressEvent, ProgressHandler},
};
use tokio::{runtime::Runtime, sync::watch, time::timeout};

use super::error::EmbeddedModelError;
use crate::model::{DownloadProgress, ModelConnector};

type ProgressCallback = Arc<dyn Fn(DownloadProgress) + Send + Sync>;

pub struct HubRepository {
    name: String,
    repository: HFRepository<RepoTypeModel>,
    /// The runtime for hf-hub's async API. hf-hub has no timeout, and only async calls can be
    /// cancelled.
    runtime: Runtime,
    idle_timeout: Duration,
    on_progress: Option<ProgressCallback>,
}

/// Tracks one download, and forwards its progress to `on_progress`.
struct ProgressReporter {
    repository: String,
    bytes: watch::Sender<u64>,
    on_progress: Option<ProgressCallback>,
}

impl HubRepository {
    pub fn open(
        owner: &str,
        model: &str,
        connector: &ModelConnector,
    ) -> Result<Self, EmbeddedModelError> {
        let name = format!("{owner}/{model}");
        let mut client = HFClient::builder();
        if let Some(endpoint) = connector.get_variable("HF_ENDPOINT") {
            client = client.endpoint(endpoint);
        }
        if let Some(cache) = connector.get_variable("HF_HUB_CACHE") {
            client = client.cache_dir(cache);
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        Ok(Self {
            repository: client
                .build()
                .map_err(|error| build_download_error(&name, error))?
                .model(owner, model),
            runtime: runtime.map_err(|error| build_download_error(&name, error))?,
            idle_timeout: connector
                .get_timeout()
                .map_err(|error| build_download_error(&name, error))?,
            on_progress: connector.on_progress.clone(),
            name,
        })
    }

    /// Returns the cached path of `file`, downloading it if needed. Partial files are not cached.
    pub fn resolve_path(&self, file: &str) -> Result<PathBuf, EmbeddedModelError> {
        self.runtime.block_on(async {
            let cached = self.repository.download_file().filename(file).local_files_only(true);
            match cached.send().await.map_err(|error| convert_hub_error(file, error)) {
                Err(EmbeddedModelError::Download { .. }) => self.download_file(file).await,
                result => result,
            }
        })
    }

    async fn download_file(&self, file: &str) -> Result<PathBuf, EmbeddedModelError> {
        let reporter = Arc::new(ProgressReporter {
            repository: self.name.clone(),
            bytes: watch::Sender::new(0),
            on_progress: self.on_progress.clone().filter(|_| file.ends_with(".safetensors")),
        });
        let mut bytes = reporter.bytes.subscribe();
        let stalled = async { while timeout(self.idle_timeout, bytes.changed()).await.is_ok() {} };
        let download = self.repository.download_file().filename(file).progress(reporter.clone());
        let seconds = self.idle_timeout.as_secs_f64();
        let path = tokio::select! {
            path = download.send() => path.map_err(|error| convert_hub_error(file, error)),
            () = stalled => {
                Err(build_download_error(file, format!("no data received for {seconds} s (MOCKWRIGHT_TIMEOUT)")))
            }
        };
        reporter.report_progress(DownloadProgress::Finished);
        path
    }
}

fn convert_hub_error(file: &str, error: HFError) -> EmbeddedModelError {
    match error {
        HFError::EntryNotFound { .. } => EmbeddedModelError::Missing(file.into()),
        other => build_download_error(file, other),
    }
}

fn build_download_error(file: &str, reason: impl ToString) -> EmbeddedModelError {
    EmbeddedModelError::Download { file: file.into(), reason: reason.to_string() }
}

impl ProgressReporter {
    fn report_progress(&self, progress: DownloadProgress) {
        if let Some(on_progress) = &self.on_progress {
            on_progress(progress);
        }
    }
}

impl ProgressHandler for ProgressReporter {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else { return };
        let (bytes, total) = match event {
            DownloadEvent::Start { total_bytes, .. } => (0, *total_bytes),
            DownloadEvent::AggregateProgress { bytes_completed, total_bytes, .. } => {
                (*bytes_completed, *total_bytes)
            }
            DownloadEvent::Progress { files } => match files.first() {
                Some(file) => (file.bytes_completed, file.total_bytes),
                None => return,
            },
            DownloadEvent::Complete => return,
        };
        // Events also fire on a timer, so only a higher byte count resets the idle timeout.
        self.bytes.send_if_modified(|max_bytes| {
            std::mem::replace(max_bytes, bytes.max(*max_bytes)) < bytes
        });
        self.report_progress(DownloadProgress::Downloading {
            repository: self.repository.clone(),
            bytes,
            total,
        });
    }
}
