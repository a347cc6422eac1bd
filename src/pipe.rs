//! Writes to a child process's stdin and reads its output.

use std::io;

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::ChildStdin,
};

/// Writes `line` and closes `stdin`. Errors are ignored, since the child need not read it.
pub async fn write_line(stdin: Option<ChildStdin>, line: String) {
    if let Some(mut stdin) = stdin {
        stdin.write_all((line + "\n").as_bytes()).await.ok();
    }
}

/// Reads `pipe` to its end. Returns `None` as soon as the output exceeds `limit` bytes.
pub async fn read_text_with_limit(
    pipe: Option<impl AsyncRead + Unpin>,
    limit: usize,
) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes).await?;
    }
    Ok((bytes.len() <= limit).then(|| String::from_utf8_lossy(&bytes).into_owned()))
}
