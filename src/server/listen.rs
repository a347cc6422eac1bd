//! Serves a router until the app shuts down.

use std::{io, time::Duration};

use axum::{Router, serve::ListenerExt};
use tokio::net::TcpListener;

use super::App;

/// The time that in-flight requests and tasks have to finish after a shutdown signal.
const SHUTDOWN_GRACE_PERIOD: Duration = Duration::from_secs(8);

/// Returns after [`App::shutdown`] is cancelled, in-flight work finishes and the log is flushed.
pub async fn serve_router(app: &App, router: Router, listener: TcpListener) -> io::Result<()> {
    if !(listener.local_addr()?.ip().is_loopback() || app.settings().require_token) {
        let address = listener.local_addr()?;
        let message = format!("a server on non-loopback address {address} must require tokens");
        return Err(io::Error::other(message));
    }
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    let shutdown_signal = app.shutdown().clone().cancelled_owned();
    let drained = async {
        axum::serve(listener, router).with_graceful_shutdown(shutdown_signal).await?;
        app.wait_for_tasks().await;
        io::Result::Ok(())
    };
    let grace_timeout = async {
        app.shutdown().cancelled().await;
        tokio::time::sleep(SHUTDOWN_GRACE_PERIOD).await;
    };
    tokio::select! {
        drained = drained => drained?,
        () = grace_timeout => {
            tracing::warn!("shutdown timed out after {SHUTDOWN_GRACE_PERIOD:?} with tasks running");
        }
    }
    app.engine().store().flush_writes().await.map_err(io::Error::other)
}
