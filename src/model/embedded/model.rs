//! Sends requests to the worker thread that loads and runs the embedded model.

use std::sync::{OnceLock, mpsc};

use async_trait::async_trait;
use tokio::sync::oneshot;

use super::{decoder::ConstrainedDecoder, error::EmbeddedModelError, files::ModelFiles};
use crate::model::{Completion, Model, ModelCapability, ModelConnector, ModelError, Request};

const DEFAULT_REPOSITORY: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";

pub struct EmbeddedModel {
    name: String,
    source: String,
    connector: ModelConnector,
    /// The worker thread's job queue. The thread starts on the first request, and exits when this
    /// sender is dropped.
    jobs: OnceLock<mpsc::Sender<InferenceJob>>,
}

struct InferenceJob {
    request: Request,
    reply: oneshot::Sender<Result<Completion, String>>,
}

impl EmbeddedModel {
    /// Creates the model `name`. `source` is a directory, a repository, or empty for the default.
    pub fn new(name: &str, source: &str, connector: &ModelConnector) -> Self {
        let source = if source.is_empty() { DEFAULT_REPOSITORY } else { source }.to_owned();
        Self { name: name.into(), source, connector: connector.clone(), jobs: OnceLock::new() }
    }

    fn spawn_worker(&self) -> mpsc::Sender<InferenceJob> {
        let (sender, jobs) = mpsc::channel();
        let (source, connector) = (self.source.clone(), self.connector.clone());
        std::thread::spawn(move || {
            serve_requests(&jobs, || {
                let files = ModelFiles::open(&source, &connector)?;
                ConstrainedDecoder::load(&files)
            });
        });
        sender
    }
}

fn serve_requests(
    jobs: &mpsc::Receiver<InferenceJob>,
    load: impl Fn() -> Result<ConstrainedDecoder, EmbeddedModelError>,
) {
    while let Ok(first) = jobs.recv() {
        match load() {
            Ok(mut decoder) => {
                [first].into_iter().chain(jobs).for_each(|job| job.run(&mut decoder))
            }
            // Queued requests fail with the same error, and a later request retries the load.
            Err(error) => {
                for job in [first].into_iter().chain(jobs.try_iter()).collect::<Vec<_>>() {
                    job.reply.send(Err(error.to_string())).ok();
                }
            }
        }
    }
}

impl InferenceJob {
    fn run(self, decoder: &mut ConstrainedDecoder) {
        // Running inside the thread pool avoids waking it for each parallel step.
        let completion = candle_core::utils::with_threadpool(|| {
            decoder.generate_completion(&self.request, || !self.reply.is_closed())
        });
        self.reply.send(completion.map_err(|error| error.to_string())).ok();
    }
}

#[async_trait]
impl Model for EmbeddedModel {
    fn name(&self) -> &str {
        &self.name
    }

    fn ability(&self) -> ModelCapability {
        ModelCapability::Invents
    }

    async fn complete(&self, request: &Request) -> Result<Completion, ModelError> {
        let (reply, receiver) = oneshot::channel();
        self.jobs
            .get_or_init(|| self.spawn_worker())
            .send(InferenceJob { request: request.clone(), reply })
            .ok();
        let completion =
            receiver.await.unwrap_or_else(|_| Err("the inference thread has stopped".into()));
        completion.map_err(|reason| ModelError::Unavailable { model: self.name.clone(), reason })
    }
}
