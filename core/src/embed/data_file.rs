//! The file of a prepared model's weights, which runtimes map instead of parsing.

use std::fs::File;
use std::io;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::weights::{Matrix, quantise};

pub const DATA_FILE: &str = "model.data";
/// ONNX Runtime maps only tensors that are aligned to a page, or to 64 KiB on Windows.
pub const MAPPED_ALIGNMENT: usize = 1 << 16;
const CACHE_LINE: usize = 64;

/// Where one tensor is in the file, in bytes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Region {
    pub offset: usize,
    pub length: usize,
}

/// A word embedding table in int8, with a scale for each row. The table is most of a model, and
/// quantising it loses no accuracy that matters.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct WordTable {
    pub bytes: Region,
    pub scales: Region,
    pub words: usize,
    pub width: usize,
}

pub struct DataFile {
    file: BufWriter<File>,
    length: usize,
}

impl DataFile {
    pub fn create(folder: &Path) -> io::Result<Self> {
        Ok(Self {
            file: BufWriter::new(File::create(folder.join(DATA_FILE))?),
            length: 0,
        })
    }

    pub fn append<T: bytemuck::NoUninit>(&mut self, numbers: &[T]) -> io::Result<Region> {
        let bytes: &[u8] = bytemuck::cast_slice(numbers);
        let is_large = bytes.len() >= MAPPED_ALIGNMENT;
        let offset = self.length.next_multiple_of(if is_large {
            MAPPED_ALIGNMENT
        } else {
            CACHE_LINE
        });
        self.file.write_all(&vec![0; offset - self.length])?;
        self.file.write_all(bytes)?;
        self.length = offset + bytes.len();
        Ok(Region {
            offset,
            length: bytes.len(),
        })
    }

    pub fn append_words(&mut self, table: Matrix<'_>) -> io::Result<WordTable> {
        let mut bytes = Vec::with_capacity(table.height * table.width);
        let mut scales = Vec::new();
        for (row, scale) in table.rows().map(|row| quantise(&row)) {
            bytes.extend(row);
            scales.push(scale);
        }
        Ok(WordTable {
            bytes: self.append(&bytes)?,
            scales: self.append(&scales)?,
            words: table.height,
            width: table.width,
        })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.file.flush()
    }
}
