//! The JSON lines of a file that another program may still be writing.

use std::io::{BufRead, Read};
use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Error, Result, lenient_object, limits};

pub struct Lines {
    input: Box<dyn BufRead>,
    pub path: PathBuf,
    /// The lines that are left of a file that was read whole, and its length.
    document: Option<(std::vec::IntoIter<Value>, u64)>,
    /// Where the next line starts.
    pub offset: u64,
    /// How many non-blank lines were skipped.
    pub unreadable: u64,
    /// Whether the file ends within a line that is not a whole object.
    pub is_cut_short: bool,
}

impl Lines {
    pub fn new(input: Box<dyn BufRead>, path: PathBuf, offset: u64) -> Self {
        Self {
            input,
            path,
            offset,
            unreadable: 0,
            is_cut_short: false,
            document: None,
        }
    }

    /// The offset moves only at the end, since no part of a document can be read by itself.
    pub fn of_document(lines: Vec<Value>, path: PathBuf, length: u64) -> Self {
        Self {
            document: Some((lines.into_iter(), length)),
            ..Self::new(Box::new(std::io::empty()), path, 0)
        }
    }

    pub fn is_document(&self) -> bool {
        self.document.is_some()
    }

    /// The next object. A last line that is only half written is left for the next reading.
    pub fn next(&mut self) -> Result<Option<Value>> {
        if let Some((lines, length)) = &mut self.document {
            return Ok(lines.next().or_else(|| {
                self.offset = *length;
                None
            }));
        }
        loop {
            let mut line = Vec::new();
            let failed = |error| Error::io("read", &self.path, error);
            let mut length = self
                .input
                .by_ref()
                .take(limits::LINE_BYTES as u64)
                .read_until(b'\n', &mut line)
                .map_err(failed)?;
            let is_ended = line.ends_with(b"\n");
            let is_too_long = length == limits::LINE_BYTES && !is_ended;
            if is_too_long {
                length += self.input.skip_until(b'\n').map_err(failed)?;
            }
            let object = if is_too_long {
                None
            } else {
                lenient_object(&line)
            };
            if object.is_none() && !is_ended && !is_too_long {
                self.is_cut_short |= !line.trim_ascii().is_empty();
                self.input = Box::new(std::io::empty());
                return Ok(None);
            }
            self.offset += length as u64;
            match object {
                Some(object) => return Ok(Some(object)),
                None => self.unreadable += u64::from(!line.trim_ascii().is_empty()),
            }
        }
    }
}
