//! Serves a router on a free loopback port.

use axum::{Router, serve::ListenerExt};
use tokio::{net::TcpListener, task::JoinHandle};

/// Returns the server's origin and task handle. Dropping the handle does not stop the server.
pub async fn serve_router(router: Router) -> (String, JoinHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    (origin, tokio::spawn(async { axum::serve(listener, router).await.unwrap() }))
}
