//! Converts CRLF and CR to LF, since the `csv` crate counts lines by LF alone.

use std::io::{self, Read};

pub(super) struct LineFeedReader<R> {
    source: R,
    is_after_carriage_return: bool,
}

impl<R> LineFeedReader<R> {
    pub fn new(source: R) -> Self {
        Self { source, is_after_carriage_return: false }
    }
}

impl<R: Read> Read for LineFeedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (read_count, mut length) = (self.source.read(buffer)?, 0);
            for index in 0..read_count {
                let byte = buffer[index];
                if byte != b'\n' || !self.is_after_carriage_return {
                    buffer[length] = if byte == b'\r' { b'\n' } else { byte };
                    length += 1;
                }
                self.is_after_carriage_return = byte == b'\r';
            }
            // Returning 0 for a dropped LF would signal the end of the stream.
            if length > 0 || read_count == 0 {
                return Ok(length);
            }
        }
    }
}
