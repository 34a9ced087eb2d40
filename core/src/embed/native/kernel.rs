//! The int8 matrix product of one tile, for each kind of processor. All give the same sums.

use super::math::rotate;

/// A tile of the product has this many rows and columns.
pub const ROWS: usize = 6;
pub const COLUMNS: usize = 64;
/// How many products one lane of an instruction adds up.
pub const DEPTH: usize = 4;

/// Each row's inputs, [`DEPTH`] at a time.
pub type Inputs<'a> = [&'a [[u8; DEPTH]]; ROWS];
/// The weights of each column for [`DEPTH`] inputs.
pub type Weights = [[i8; DEPTH]; COLUMNS];
pub type Sums = [[i32; COLUMNS]; ROWS];

/// A value of such a type proves that the processor has the instructions.
pub trait Kernel: Copy {
    /// What is added to each input, from -127 to 127, before it is stored as a byte. The sums
    /// include it.
    const OFFSET: u8;

    fn multiply(self, inputs: Inputs<'_>, weights: &[Weights], sums: &mut Sums);

    /// Does what [`rotate`] does.
    fn rotate(self, row: &mut [f32]) {
        rotate(row);
    }
}

/// Work that is compiled once for each kernel, with that kernel's instructions. `run` and what it
/// calls must be `#[inline(always)]`.
pub trait Job {
    type Output;

    fn run(self, kernel: impl Kernel) -> Self::Output;
}

/// Whether the processor has a kernel that beats the ONNX runtimes.
pub fn is_fast() -> bool {
    #[cfg(target_arch = "x86_64")]
    return x86::Avx2::detect().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Runs the job with the fastest kernel that the processor has.
pub fn dispatch<J: Job>(job: J) -> J::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(kernel) = x86::Vnni::detect() {
        return kernel.run(job);
    } else if let Some(kernel) = x86::Avx2::detect() {
        return kernel.run(job);
    }
    job.run(Portable)
}

#[derive(Clone, Copy)]
struct Portable;

impl Kernel for Portable {
    const OFFSET: u8 = 0;

    fn multiply(self, inputs: Inputs<'_>, weights: &[Weights], sums: &mut Sums) {
        *sums = [[0; COLUMNS]; ROWS];
        for (sums, inputs) in sums.iter_mut().zip(inputs) {
            for (inputs, weights) in inputs.iter().zip(weights) {
                for (sum, weights) in sums.iter_mut().zip(weights) {
                    let product =
                        |(input, weight): (&u8, &i8)| i32::from(*input as i8) * i32::from(*weight);
                    *sum += inputs.iter().zip(weights).map(product).sum::<i32>();
                }
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, pod_read_unaligned};

    use super::{Inputs, Job, Kernel, ROWS, Sums, Weights};
    use crate::embed::native::math::HADAMARD;

    /// Lets the compiler drop the bounds checks in a kernel's loop.
    #[inline(always)]
    fn same_length(mut inputs: Inputs<'_>, steps: usize) -> Inputs<'_> {
        for row in &mut inputs {
            *row = &row[..steps];
        }
        inputs
    }

    /// Compilers turn the portable version into gathers, which are many times slower.
    #[target_feature(enable = "avx2,fma")]
    fn rotate(row: &mut [f32]) {
        let signs: [__m256; 3] = cast([1, 2, 4].map(|stride| {
            std::array::from_fn::<f32, 8, _>(|lane| if lane & stride == 0 { 1.0 } else { -1.0 })
        }));
        for block in row.as_chunks_mut::<HADAMARD>().0 {
            let mut parts: [__m256; 8] = cast(*block);
            for part in &mut parts {
                *part = _mm256_fmadd_ps(*part, signs[0], _mm256_permute_ps(*part, 0b10_11_00_01));
                *part = _mm256_fmadd_ps(*part, signs[1], _mm256_permute_ps(*part, 0b01_00_11_10));
                *part = _mm256_fmadd_ps(*part, signs[2], _mm256_permute2f128_ps(*part, *part, 1));
            }
            for _ in 0..3 {
                let before = parts;
                for pair in 0..4 {
                    parts[pair] = _mm256_add_ps(before[2 * pair], before[2 * pair + 1]);
                    parts[pair + 4] = _mm256_sub_ps(before[2 * pair], before[2 * pair + 1]);
                }
            }
            *block = cast(parts);
        }
    }

    /// AVX-512 with the instruction that multiplies and adds four bytes at once.
    #[derive(Clone, Copy)]
    pub struct Vnni(());

    impl Vnni {
        pub fn detect() -> Option<Self> {
            (is_x86_feature_detected!("avx512vnni")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512vl"))
            .then_some(Self(()))
        }

        pub fn run<J: Job>(self, job: J) -> J::Output {
            #[target_feature(enable = "avx512vnni,avx512bw,avx512vl")]
            fn specialised<J: Job>(kernel: Vnni, job: J) -> J::Output {
                job.run(kernel)
            }
            // SAFETY: `detect` found the features, or there would be no `self`.
            unsafe { specialised(self, job) }
        }
    }

    impl Kernel for Vnni {
        /// The instruction takes unsigned inputs.
        const OFFSET: u8 = 128;

        #[inline(always)]
        fn multiply(self, inputs: Inputs<'_>, weights: &[Weights], sums: &mut Sums) {
            #[target_feature(enable = "avx512vnni")]
            #[inline(never)]
            fn specialised(inputs: Inputs<'_>, weights: &[Weights], output: &mut Sums) {
                let inputs = same_length(inputs, weights.len());
                let mut sums = [[_mm512_setzero_si512(); 4]; ROWS];
                for (step, weights) in weights.iter().enumerate() {
                    let weights: [__m512i; 4] = cast(*weights);
                    for (sums, inputs) in sums.iter_mut().zip(inputs) {
                        let inputs = _mm512_set1_epi32(i32::from_le_bytes(inputs[step]));
                        for (sum, weights) in sums.iter_mut().zip(weights) {
                            *sum = _mm512_dpbusd_epi32(*sum, inputs, weights);
                        }
                    }
                }
                *output = cast(sums);
            }
            // SAFETY: `detect` found the feature, or there would be no `self`.
            unsafe { specialised(inputs, weights, sums) }
        }

        #[inline(always)]
        fn rotate(self, row: &mut [f32]) {
            // SAFETY: `detect` found the features, or there would be no `self`.
            unsafe { rotate(row) }
        }
    }

    #[derive(Clone, Copy)]
    pub struct Avx2(());

    impl Avx2 {
        pub fn detect() -> Option<Self> {
            (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"))
                .then_some(Self(()))
        }

        pub fn run<J: Job>(self, job: J) -> J::Output {
            #[target_feature(enable = "avx2,fma")]
            fn specialised<J: Job>(kernel: Avx2, job: J) -> J::Output {
                job.run(kernel)
            }
            // SAFETY: `detect` found the features, or there would be no `self`.
            unsafe { specialised(self, job) }
        }
    }

    impl Kernel for Avx2 {
        const OFFSET: u8 = 0;

        #[inline(always)]
        fn multiply(self, inputs: Inputs<'_>, weights: &[Weights], sums: &mut Sums) {
            #[target_feature(enable = "avx2")]
            #[inline(never)]
            fn specialised(inputs: Inputs<'_>, weights: &[Weights], output: &mut Sums) {
                let inputs = same_length(inputs, weights.len());
                let ones = _mm256_set1_epi16(1);
                for first in (0..super::COLUMNS).step_by(8) {
                    let mut sums = [_mm256_setzero_si256(); ROWS];
                    for (step, weights) in weights.iter().enumerate() {
                        let weights: __m256i =
                            pod_read_unaligned(bytemuck::cast_slice(&weights[first..first + 8]));
                        // Moving the weights' signs to the inputs keeps each pair of products within
                        // an i16, where the instruction would otherwise saturate.
                        let sizes = _mm256_abs_epi8(weights);
                        for (sum, inputs) in sums.iter_mut().zip(inputs) {
                            let inputs = _mm256_set1_epi32(i32::from_le_bytes(inputs[step]));
                            let pairs =
                                _mm256_maddubs_epi16(sizes, _mm256_sign_epi8(inputs, weights));
                            *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(pairs, ones));
                        }
                    }
                    for (output, sum) in output.iter_mut().zip(sums) {
                        output[first..first + 8].copy_from_slice(&cast::<_, [i32; 8]>(sum));
                    }
                }
            }
            // SAFETY: `detect` found the feature, or there would be no `self`.
            unsafe { specialised(inputs, weights, sums) }
        }

        #[inline(always)]
        fn rotate(self, row: &mut [f32]) {
            // SAFETY: `detect` found the features, or there would be no `self`.
            unsafe { rotate(row) }
        }
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
#[test]
fn every_kernel_gives_the_same_sums() {
    fn sums_of<K: Kernel>(kernel: K) -> Sums {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut number = || if rng.bool() { 127 } else { rng.i8(-127..=127) };
        let inputs = [(); ROWS].map(|()| {
            [[(); DEPTH]; 96].map(|step| step.map(|()| (number() as u8).wrapping_add(K::OFFSET)))
        });
        let weights: Vec<Weights> = (0..96)
            .map(|_| [[(); DEPTH]; COLUMNS].map(|column| column.map(|()| number())))
            .collect();
        let mut sums = [[0; COLUMNS]; ROWS];
        kernel.multiply(inputs.each_ref().map(|row| &row[..]), &weights, &mut sums);
        let total = |column: usize| {
            weights
                .iter()
                .flat_map(|step| step[column])
                .map(i32::from)
                .sum::<i32>()
        };
        sums.map(|row| {
            std::array::from_fn(|column| row[column] - i32::from(K::OFFSET) * total(column))
        })
    }
    let fast = [
        x86::Avx2::detect().map(sums_of),
        x86::Vnni::detect().map(sums_of),
    ];
    assert!(fast[0].is_some(), "this test needs a processor with AVX2");
    for sums in fast.into_iter().flatten() {
        assert_eq!(sums, sums_of(Portable));
    }
    let mut rows = [(); 2].map(|()| {
        (0..128)
            .map(|number| (number * number % 17) as f32)
            .collect::<Vec<_>>()
    });
    x86::Avx2::detect().unwrap().rotate(&mut rows[0]);
    Portable.rotate(&mut rows[1]);
    assert_eq!(rows[0], rows[1]);
}
