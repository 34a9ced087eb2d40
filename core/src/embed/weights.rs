//! Reads tensors of floats from a safetensors file.

use std::fs::File;
use std::io;
use std::path::Path;

use safetensors::{Dtype, SafeTensors};

pub fn malformed(detail: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, detail.to_string())
}

/// Maps a model's file into memory.
pub fn map(path: &Path) -> io::Result<memmap2::Mmap> {
    // SAFETY: the mapping is only read. Downloads and preparation replace a file by renaming, which
    // leaves a mapping of the old one intact, and a user's own file is mapped only while it is
    // converted.
    unsafe { memmap2::Mmap::map(&File::open(path)?) }
}

pub struct Weights<'a> {
    tensors: SafeTensors<'a>,
    /// What a checkpoint with a task's head puts before the encoder's names, such as `bert.`.
    prefix: String,
}

impl<'a> Weights<'a> {
    /// `landmark` is the name of a tensor that every checkpoint of this kind has.
    pub fn read(bytes: &'a [u8], landmark: &str) -> io::Result<Self> {
        let tensors = SafeTensors::deserialize(bytes).map_err(malformed)?;
        let names = tensors.names();
        let prefix = names.iter().find_map(|name| name.strip_suffix(landmark));
        Ok(Self {
            prefix: prefix.unwrap_or_default().to_owned(),
            tensors,
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.matrix(name).is_ok()
    }

    /// The named tensor. One with a single dimension is a matrix of one row.
    pub fn matrix(&self, name: &str) -> io::Result<Matrix<'a>> {
        let old_name = name
            .replace("LayerNorm.weight", "LayerNorm.gamma")
            .replace("LayerNorm.bias", "LayerNorm.beta");
        let spellings = [
            format!("{}{name}", self.prefix),
            format!("{}{old_name}", self.prefix),
            name.to_owned(),
        ];
        let tensor = spellings
            .iter()
            .find_map(|name| self.tensors.tensor(name).ok())
            .ok_or_else(|| malformed(format!("it has no tensor {name}")))?;
        let is_float = matches!(tensor.dtype(), Dtype::F32 | Dtype::F16 | Dtype::BF16);
        let (height, width) = match *tensor.shape() {
            [width @ (1..)] if is_float => (1, width),
            [height @ (1..), width @ (1..)] if is_float => (height, width),
            _ => {
                return Err(malformed(format!(
                    "its tensor {name} is not a matrix of floats"
                )));
            }
        };
        Ok(Matrix {
            data: tensor.data(),
            dtype: tensor.dtype(),
            height,
            width,
        })
    }
}

/// A tensor as rows of numbers. Rows are converted one at a time, because the word embedding table
/// is hundreds of megabytes.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    data: &'a [u8],
    dtype: Dtype,
    pub height: usize,
    pub width: usize,
}

impl Matrix<'_> {
    pub fn rows(&self) -> impl Iterator<Item = Vec<f32>> {
        let halves = |row: &[u8], convert: fn([u8; 2]) -> f32| {
            row.as_chunks().0.iter().copied().map(convert).collect()
        };
        self.data
            .chunks_exact(self.data.len() / self.height)
            .map(move |row| match self.dtype {
                Dtype::F16 => halves(row, |bytes| half::f16::from_le_bytes(bytes).to_f32()),
                Dtype::BF16 => halves(row, |bytes| half::bf16::from_le_bytes(bytes).to_f32()),
                _ => row
                    .as_chunks()
                    .0
                    .iter()
                    .copied()
                    .map(f32::from_le_bytes)
                    .collect(),
            })
    }

    pub fn numbers(&self) -> Vec<f32> {
        self.rows().flatten().collect()
    }

    /// Cuts the rows into `N` equal parts, as for layers that were fused into one.
    pub fn split<const N: usize>(self) -> io::Result<[Self; N]> {
        if !self.height.is_multiple_of(N) {
            return Err(malformed("a fused layer has the wrong size"));
        }
        let bytes = self.data.len() / N;
        Ok(std::array::from_fn(|part| Self {
            data: &self.data[part * bytes..][..bytes],
            height: self.height / N,
            ..self
        }))
    }
}

/// Rounds the numbers to bytes from -127 to 127, and returns those with the factor that restores
/// their size.
pub fn quantise(numbers: &[f32]) -> (Vec<i8>, f32) {
    let scale = numbers.iter().fold(f32::MIN_POSITIVE, |largest, number| {
        largest.max(number.abs() / 127.0)
    });
    let round = |number: &f32| (number / scale + 0.5_f32.copysign(*number)) as i8;
    (numbers.iter().map(round).collect(), scale)
}
