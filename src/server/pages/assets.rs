//! The scripts, the stylesheet and the icons, which are compiled into the binary.

use axum::{
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use rust_embed::RustEmbed;

use crate::server::{Path, Problem};

#[derive(RustEmbed)]
#[folder = "web/assets/"]
struct EmbeddedAssets;

/// Serves an asset with an ETag and `no-cache`, so that an upgrade never mixes asset versions.
pub async fn serve_asset(
    Path(path): Path<String>,
    request_headers: HeaderMap,
) -> Result<Response, Problem> {
    let file = EmbeddedAssets::get(&path).ok_or_else(|| Problem::not_found("asset", &path))?;
    let tag = format!("\"{}\"", hex::encode(file.metadata.sha256_hash()));
    if request_headers.get(header::IF_NONE_MATCH).is_some_and(|cached_tag| *cached_tag == tag) {
        return Ok((StatusCode::NOT_MODIFIED, [(header::ETAG, tag)]).into_response());
    }
    let headers = [
        (header::CONTENT_TYPE, file.metadata.mimetype().to_owned()),
        (header::CACHE_CONTROL, "no-cache".to_owned()),
        (header::ETAG, tag),
    ];
    Ok((headers, file.data).into_response())
}
