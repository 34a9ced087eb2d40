//! A stand-in for a model: texts that share character n-grams get vectors that are near.

pub const WIDTH: usize = 256;

pub fn embed(text: &str) -> Vec<f32> {
    let mut vector = vec![0.0_f32; WIDTH];
    for word in text.to_lowercase().split(|c: char| !c.is_alphanumeric()) {
        // A Chinese or Korean character says about as much as three letters.
        let sizes = if word.is_ascii() { 3..=4 } else { 1..=2 };
        let characters: Vec<char> = word.chars().collect();
        for gram in sizes.flat_map(|size| characters.windows(size)) {
            let hash = fnv1a(&String::from_iter(gram));
            let sign = if hash & 1 == 0 { 1.0 } else { -1.0 };
            vector[(hash >> 8) as usize % WIDTH] += sign;
        }
    }
    let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
    vector.iter().map(|x| x / length).collect()
}

/// Written out because the standard library's hash may change between versions.
fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    })
}
