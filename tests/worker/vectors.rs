//! Shared by the worker and the tests that check on it.

/// A vector for the model `external:16` that depends on the text alone.
pub fn vector_of(text: &str) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(text.bytes().fold(0, |seed: u64, byte| {
        seed.wrapping_mul(131).wrapping_add(byte.into())
    }));
    (0..16).map(|_| rng.f32() - 0.5).collect()
}
