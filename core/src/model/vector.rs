//! Quantised vectors, as they are stored and scored: one byte per component, and a scale factor.

use crate::support::{Error, Result, with_simd};

const SCALE_BYTES: usize = size_of::<f32>();

/// The vectors of one fragment, one per chunk of its text. Each is a scale, then its numbers as
/// `i8`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Vectors(pub Vec<u8>);

impl Vectors {
    /// Adds a vector, scaled to unit length.
    pub fn push(&mut self, vector: &[f32]) {
        let numbers = quantise(vector, 127.0);
        self.0.extend(unit_scale(&numbers).to_le_bytes());
        self.0.extend(numbers.iter().map(|number| *number as u8));
    }

    /// Checks that a caller's vector has the right width, is finite and is not all zeros.
    pub fn check(vector: &[f32], width: usize) -> Result<()> {
        if vector.len() != width {
            return Err(Error::invalid(format!(
                "the vector has {} numbers and this store's model needs {width}; pass one of that \
                 width",
                vector.len()
            )));
        }
        if !vector.iter().all(|number| number.is_finite())
            || !vector.iter().any(|number| number.is_normal())
        {
            return Err(Error::invalid(
                "the vector holds NaN or infinity, or is all zeros; pass finite numbers",
            ));
        }
        Ok(())
    }

    /// The stored size of one vector of this width.
    pub fn bytes_each(width: usize) -> usize {
        SCALE_BYTES + width
    }

    /// Whether the bytes are whole vectors of this width.
    pub fn fit(&self, width: usize) -> bool {
        !self.0.is_empty()
            && self.0.len().is_multiple_of(SCALE_BYTES + width)
            && Self::chunks(&self.0, width).all(|(scale, _)| scale.is_normal())
    }

    /// Each stored vector as its scale and its numbers.
    pub fn chunks(data: &[u8], width: usize) -> impl Iterator<Item = (f32, &[u8])> {
        let split = data
            .chunks_exact(SCALE_BYTES + width)
            .filter_map(<[u8]>::split_first_chunk);
        split.map(|(scale, numbers)| (f32::from_le_bytes(*scale), numbers))
    }

    /// The first chunk's vector, to search with.
    pub fn first(&self, width: usize) -> Option<QueryVector> {
        let (_, numbers) = Self::chunks(&self.0, width).next()?;
        Some(QueryVector::new(
            &numbers
                .iter()
                .map(|byte| f32::from(*byte as i8))
                .collect::<Vec<_>>(),
        ))
    }
}

/// Scales the vector so that its largest magnitude is `largest`, and rounds it to integers.
fn quantise(vector: &[f32], largest: f32) -> Vec<i16> {
    let max_magnitude = vector
        .iter()
        .fold(f32::MIN_POSITIVE, |max_magnitude, number| {
            max_magnitude.max(number.abs())
        });
    let round = |number: f32| (number + 0.5_f32.copysign(number)) as i16;
    vector
        .iter()
        .map(|number| round(number / max_magnitude * largest))
        .collect()
}

/// The factor that scales these integers to a unit vector.
fn unit_scale(numbers: &[i16]) -> f32 {
    let squares: i64 = numbers.iter().map(|number| i64::from(*number).pow(2)).sum();
    1.0 / (squares.max(1) as f32).sqrt()
}

/// A unit vector, ready to be compared with many stored ones.
#[derive(Debug, Clone)]
pub struct QueryVector {
    pub unit: Vec<f32>,
    numbers: Vec<i16>,
    scale: f32,
}

impl QueryVector {
    pub fn new(vector: &[f32]) -> Self {
        // At most 1,023, so that the widest vector's products still sum within an i32.
        let numbers = quantise(vector, 1023.0);
        let scale = unit_scale(&numbers);
        Self {
            unit: numbers
                .iter()
                .map(|number| f32::from(*number) * scale)
                .collect(),
            numbers,
            scale,
        }
    }

    pub fn width(&self) -> usize {
        self.unit.len()
    }

    /// The cosine to the nearest of a fragment's vectors.
    pub fn similarity(&self, stored: &[u8]) -> f32 {
        let cosine = |(scale, numbers): (f32, &[u8])| {
            let dot = with_simd(
                #[inline(always)]
                || {
                    self.numbers.iter().zip(numbers).fold(0_i32, |sum, (a, b)| {
                        sum.wrapping_add(i32::from(*a) * i32::from(*b as i8))
                    })
                },
            );
            dot as f32 * scale * self.scale
        };
        Vectors::chunks(stored, self.width())
            .map(cosine)
            .fold(-1.0, f32::max)
            .min(1.0)
    }
}
