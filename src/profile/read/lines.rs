//! Reads JSON Lines in chunks on several threads.

use std::{
    io::{self, BufRead, BufReader, Read},
    sync::mpsc::sync_channel,
    thread,
};

use super::{LogReader, LogSkipReason};

const CHUNK_BYTES: usize = 512 << 10;
const MAX_LINE_BYTES: u64 = 16 << 20;

/// A buffer of complete lines.
struct LineChunk {
    first_line: usize,
    bytes: Vec<u8>,
    /// Whether the next line exceeded `MAX_LINE_BYTES` and was discarded.
    precedes_oversized_line: bool,
}

/// Distributes chunks to `readers` round-robin, so that the resulting profile is deterministic.
pub fn read_lines(source: impl Read, readers: &mut [LogReader]) -> io::Result<()> {
    let mut source = BufReader::new(source);
    thread::scope(|scope| {
        let start = |reader| {
            let (send, receive) = sync_channel::<LineChunk>(2);
            scope.spawn(move || receive.iter().fold(reader, process_chunk));
            send
        };
        let (queues, mut line) = (readers.iter_mut().map(start).collect::<Vec<_>>(), 1);
        for queue in queues.iter().cycle() {
            let Some(chunk) = read_next_chunk(&mut source, &mut line)? else { break };
            queue
                .send(chunk)
                .map_err(|_| io::Error::other("a log reader thread exited unexpectedly"))?;
        }
        Ok(())
    })
}

fn read_next_chunk(source: &mut impl BufRead, line: &mut usize) -> io::Result<Option<LineChunk>> {
    let mut bytes = Vec::with_capacity(CHUNK_BYTES + CHUNK_BYTES / 8);
    if source.take(CHUNK_BYTES as u64).read_to_end(&mut bytes)? == 0 {
        return Ok(None);
    }
    let rest_of_line = source.take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)?;
    let precedes_oversized_line = rest_of_line as u64 == MAX_LINE_BYTES;
    if precedes_oversized_line {
        if bytes.pop() != Some(b'\n') {
            source.skip_until(b'\n')?;
        }
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    }
    let first_line = *line;
    *line += count_newlines(&bytes) + usize::from(precedes_oversized_line);
    Ok(Some(LineChunk { first_line, bytes, precedes_oversized_line }))
}

/// Counts newlines by summing `u8` blocks, which is auto-vectorized, unlike `filter().count()`.
fn count_newlines(bytes: &[u8]) -> usize {
    let in_block = |block: &[u8]| block.iter().map(|byte| u8::from(*byte == b'\n')).sum::<u8>();
    bytes.chunks(128).map(|block| usize::from(in_block(block))).sum()
}

fn process_chunk<'r, 'b>(reader: &'r mut LogReader<'b>, chunk: LineChunk) -> &'r mut LogReader<'b> {
    let (text, _) = encoding_rs::UTF_8.decode_without_bom_handling(&chunk.bytes);
    reader.collector.position.line = chunk.first_line;
    for line in text.lines() {
        // Concatenated files may each start with a byte order mark.
        reader.read_line(line.trim_start_matches('\u{feff}'));
        reader.collector.position.line += 1;
    }
    if chunk.precedes_oversized_line {
        reader.collector.record_skip(LogSkipReason::TooLong);
    }
    reader
}
