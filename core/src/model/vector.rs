//! Quantised vectors, as they are stored and scored: one byte per component, and a scale factor.

use std::sync::Arc;

use super::calibration::{Calibration, centred_length};
use crate::support::{Error, ROUNDER, Result, integer_dot, sum_pairs, with_simd};

const SCALE_BYTES: usize = size_of::<f32>();

/// The vectors of one fragment, one per passage of its text. Each is a scale, then its numbers as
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
        if !has_direction(vector) {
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
            && Self::each(&self.0, width).all(|(scale, _)| scale.is_normal())
    }

    /// Each stored vector as its scale and its numbers.
    pub fn each(data: &[u8], width: usize) -> impl Iterator<Item = (f32, &[u8])> {
        let split = data
            .chunks_exact(SCALE_BYTES + width)
            .filter_map(<[u8]>::split_first_chunk);
        split.map(|(scale, numbers)| (f32::from_le_bytes(*scale), numbers))
    }

    /// The first passage's vector, to search with.
    pub fn first(
        &self,
        width: usize,
        calibration: Option<&Arc<Calibration>>,
    ) -> Option<QueryVector> {
        Some(QueryVector::new(
            &Self::numbers(&self.0, width).next()?,
            calibration,
        ))
    }

    /// Each stored vector, as a unit vector of floats.
    pub fn numbers(data: &[u8], width: usize) -> impl Iterator<Item = Vec<f32>> {
        Self::each(data, width).map(|(scale, numbers)| {
            numbers
                .iter()
                .map(|byte| f32::from(*byte as i8) * scale)
                .collect()
        })
    }
}

/// Scales the vector so that its largest magnitude is `largest`, and rounds it to integers.
fn quantise(vector: &[f32], largest: f32) -> Vec<i16> {
    // The bits of positive floats are ordered as they are, and integers compile to SIMD.
    let magnitudes = vector.iter().map(|number| number.abs().to_bits());
    let max_magnitude = f32::from_bits(magnitudes.fold(f32::MIN_POSITIVE.to_bits(), u32::max));
    let round = |number: &f32| (number / max_magnitude * largest + ROUNDER).to_bits() as i16;
    vector.iter().map(round).collect()
}

/// The factor that scales these integers to a unit vector.
fn unit_scale(numbers: &[i16]) -> f32 {
    let squares: i64 = numbers
        .iter()
        .map(|number| i64::from(i32::from(*number).pow(2)))
        .sum();
    1.0 / (squares.max(1) as f32).sqrt()
}

/// A unit vector as integers, to be multiplied with stored ones.
#[derive(Debug, Clone)]
pub struct Direction {
    numbers: Vec<i16>,
    scale: f32,
}

impl Direction {
    pub fn new(vector: &[f32]) -> Self {
        // At most 1,023, so that the widest vector's products still sum within an i32.
        let numbers = quantise(vector, 1023.0);
        Self {
            scale: unit_scale(&numbers),
            numbers,
        }
    }

    /// The dot product with one of [`Vectors::each`].
    pub fn dot(&self, (scale, numbers): (f32, &[u8])) -> f32 {
        integer_dot(&self.numbers, numbers) as f32 * scale * self.scale
    }
}

/// A vector, ready to be compared with many stored ones.
///
/// Vectors are stored as the model gives them. With a calibration, both sides are centred as they
/// are compared.
#[derive(Debug, Clone)]
pub struct QueryVector {
    /// Centred, and of unit length.
    pub unit: Vec<f32>,
    pub direction: Direction,
    centre: Option<(Arc<Calibration>, Direction)>,
}

impl QueryVector {
    pub fn new(vector: &[f32], calibration: Option<&Arc<Calibration>>) -> Self {
        let calibration = calibration.filter(|calibration| calibration.suits(vector));
        let centred = calibration.map(|calibration| calibration.without_centre(vector));
        let direction = Direction::new(centred.as_deref().unwrap_or(vector));
        Self {
            unit: direction
                .numbers
                .iter()
                .map(|number| f32::from(*number) * direction.scale)
                .collect(),
            direction,
            centre: calibration
                .map(|calibration| (calibration.clone(), Direction::new(&calibration.centre))),
        }
    }

    pub fn width(&self) -> usize {
        self.unit.len()
    }

    pub fn calibration(&self) -> Option<&Arc<Calibration>> {
        self.centre.as_ref().map(|(calibration, _)| calibration)
    }

    /// The length of a stored vector once it is centred.
    pub fn length_of(&self, stored: (f32, &[u8])) -> f32 {
        self.centre
            .as_ref()
            .map_or(1.0, |(_, centre)| centred_length(centre.dot(stored)))
    }

    /// The cosine to the nearest of a fragment's vectors.
    pub fn similarity(&self, stored: &[u8]) -> f32 {
        let cosine = |stored| self.direction.dot(stored) / self.length_of(stored);
        Vectors::each(stored, self.width())
            .map(cosine)
            .fold(-1.0, f32::max)
            .min(1.0)
    }
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    with_simd(
        #[inline(always)]
        || sum_pairs(a, b, |a, b| a * b),
    )
}

/// Scales a vector to unit length. One of zeros stays as it is.
pub fn normalise(vector: &mut [f32]) {
    let length = dot(vector, vector).sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|number| *number /= length);
}

/// Whether the numbers are finite, and not all zeros.
pub fn has_direction(vector: &[f32]) -> bool {
    // Without an early exit, this compiles to SIMD.
    let is_finite = vector
        .iter()
        .fold(true, |all, number| all & number.is_finite());
    is_finite && vector.iter().any(|number| number.is_normal())
}
