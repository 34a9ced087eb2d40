//! Counts where stored sign bits disagree with a query's, for 32 vectors at a time.
//!
//! The bytes of a group of vectors are interleaved, so one register holds the same byte of each,
//! and one shuffle looks up four bits of each, as in FastScan (André, Kermarrec and Le Scouarnec,
//! 2015).

pub const GROUP: usize = 32;
/// Each byte adds at most 24 to a count, so the sum over this many bytes fits in a `u8`.
const BYTES_PER_SUM: usize = 8;

/// Eight dimensions of a query: their signs, and which are large and so have three times the
/// weight.
#[derive(Clone, Copy)]
pub struct QueryByte {
    pub signs: u8,
    pub large: u8,
}

impl QueryByte {
    #[inline(always)]
    const fn distance_to(self, stored: u8) -> u8 {
        let differing = stored ^ self.signs;
        (differing.count_ones() + 2 * (differing & self.large).count_ones()) as u8
    }
}

/// A query's bits, in the forms that the processors need.
pub struct QueryBits {
    bytes: Vec<QueryByte>,
    #[cfg(target_arch = "x86_64")]
    tables: Vec<avx2::Tables>,
}

impl QueryBits {
    pub fn new(bytes: Vec<QueryByte>) -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            tables: bytes.iter().map(avx2::tables).collect(),
            bytes,
        }
    }

    /// The weighted disagreements of each vector. For each group, `stored` holds a row for each of
    /// the query's bytes.
    pub fn disagreements(&self, stored: &[[u8; GROUP]]) -> Vec<[u16; GROUP]> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has the feature, as checked above.
            return unsafe { avx2::disagreements(stored, &self.tables) };
        }
        #[cfg(target_arch = "aarch64")]
        if std::arch::is_aarch64_feature_detected!("neon") {
            // SAFETY: the processor has the feature, as checked above.
            return unsafe { neon::disagreements(stored, &self.bytes) };
        }
        portable(stored, &self.bytes)
    }
}

fn portable(stored: &[[u8; GROUP]], query: &[QueryByte]) -> Vec<[u16; GROUP]> {
    let count = |group: &[[u8; GROUP]]| {
        let mut totals = [0; GROUP];
        for (rows, query) in group.chunks(BYTES_PER_SUM).zip(query.chunks(BYTES_PER_SUM)) {
            let mut sums = [0; GROUP];
            for (row, byte) in rows.iter().zip(query) {
                sums.iter_mut()
                    .zip(row)
                    .for_each(|(sum, stored)| *sum += byte.distance_to(*stored));
            }
            totals
                .iter_mut()
                .zip(sums)
                .for_each(|(total, sum): (&mut u16, u8)| *total += u16::from(sum));
        }
        totals
    };
    stored.chunks_exact(query.len()).map(count).collect()
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{BYTES_PER_SUM, GROUP, QueryByte};

    /// How far ahead the scan asks for memory.
    const PREFETCH_BYTES: usize = 3072;

    /// Lookup tables for four dimensions of a query, indexed by `large << 4 | signs`. Each gives
    /// the weighted disagreements for every value of four stored bits.
    static TABLES: [[u8; 16]; 256] = {
        let mut tables = [[0; 16]; 256];
        let mut entry = 0;
        while entry < 256 * 16 {
            let half = entry / 16;
            let stored = entry % 16;
            tables[half][stored] = QueryByte {
                signs: half as u8 & 15,
                large: half as u8 >> 4,
            }
            .distance_to(stored as u8);
            entry += 1;
        }
        tables
    };

    /// The tables for the low and the high four bits of one byte.
    pub type Tables = [[u8; 16]; 2];

    pub fn tables(byte: &QueryByte) -> Tables {
        [
            byte.large << 4 | byte.signs & 15,
            byte.large & 0xf0 | byte.signs >> 4,
        ]
        .map(|half| TABLES[usize::from(half)])
    }

    #[target_feature(enable = "avx2")]
    pub fn disagreements(stored: &[[u8; GROUP]], tables: &[Tables]) -> Vec<[u16; GROUP]> {
        let load = |table: &[u8; 16]| {
            // SAFETY: both types are 16 bytes, and any bytes are valid in each.
            _mm256_broadcastsi128_si256(unsafe { transmute::<[u8; 16], __m128i>(*table) })
        };
        let mask = _mm256_set1_epi8(15);
        let mut counts = Vec::with_capacity(stored.len() / tables.len());
        for group in stored.chunks_exact(tables.len()) {
            let mut totals = [_mm256_setzero_si256(); 2];
            for (rows, tables) in group
                .chunks(BYTES_PER_SUM)
                .zip(tables.chunks(BYTES_PER_SUM))
            {
                // The processor's own prefetching stops at each page.
                for line in (0..BYTES_PER_SUM * GROUP).step_by(64) {
                    _mm_prefetch(
                        rows.as_ptr()
                            .cast::<i8>()
                            .wrapping_add(PREFETCH_BYTES + line),
                        _MM_HINT_T0,
                    );
                }
                let mut sums = _mm256_setzero_si256();
                for (row, [low, high]) in rows.iter().zip(tables) {
                    // SAFETY: both types are 32 bytes, and any bytes are valid in each.
                    let bytes = unsafe { transmute::<[u8; GROUP], __m256i>(*row) };
                    let low = _mm256_shuffle_epi8(load(low), _mm256_and_si256(bytes, mask));
                    let high = _mm256_shuffle_epi8(
                        load(high),
                        _mm256_and_si256(_mm256_srli_epi16(bytes, 4), mask),
                    );
                    sums = _mm256_add_epi8(sums, _mm256_add_epi8(low, high));
                }
                totals[0] = _mm256_add_epi16(
                    totals[0],
                    _mm256_cvtepu8_epi16(_mm256_castsi256_si128(sums)),
                );
                totals[1] = _mm256_add_epi16(
                    totals[1],
                    _mm256_cvtepu8_epi16(_mm256_extracti128_si256(sums, 1)),
                );
            }
            // SAFETY: both types are 64 bytes, and any bytes are valid in each.
            counts.push(unsafe { transmute::<[__m256i; 2], [u16; GROUP]>(totals) });
        }
        counts
    }
}

/// NEON counts the bits of each byte, so it needs no tables.
#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;
    use std::mem::transmute;

    use super::{BYTES_PER_SUM, GROUP, QueryByte};

    #[target_feature(enable = "neon")]
    pub fn disagreements(stored: &[[u8; GROUP]], query: &[QueryByte]) -> Vec<[u16; GROUP]> {
        let mut counts = Vec::with_capacity(stored.len() / query.len());
        for group in stored.chunks_exact(query.len()) {
            let mut totals = [[vdupq_n_u16(0); 2]; 2];
            for (rows, query) in group.chunks(BYTES_PER_SUM).zip(query.chunks(BYTES_PER_SUM)) {
                let mut sums = [vdupq_n_u8(0); 2];
                for (row, byte) in rows.iter().zip(query) {
                    // SAFETY: both types are 32 bytes, and any bytes are valid in each.
                    let halves = unsafe { transmute::<[u8; GROUP], [uint8x16_t; 2]>(*row) };
                    for (sum, half) in sums.iter_mut().zip(halves) {
                        let differing = veorq_u8(half, vdupq_n_u8(byte.signs));
                        let large = vcntq_u8(vandq_u8(differing, vdupq_n_u8(byte.large)));
                        *sum = vmlaq_u8(vaddq_u8(*sum, vcntq_u8(differing)), large, vdupq_n_u8(2));
                    }
                }
                for ([low, high], sum) in totals.iter_mut().zip(sums) {
                    *low = vaddw_u8(*low, vget_low_u8(sum));
                    *high = vaddw_high_u8(*high, sum);
                }
            }
            // SAFETY: both types are 64 bytes, and any bytes are valid in each.
            counts.push(unsafe { transmute::<[[uint16x8_t; 2]; 2], [u16; GROUP]>(totals) });
        }
        counts
    }
}

#[cfg(test)]
#[test]
fn every_processor_gets_the_same_counts() {
    let mut rng = fastrand::Rng::with_seed(1);
    for bytes in [1, 13, 48] {
        let query: Vec<_> = (0..bytes)
            .map(|_| QueryByte {
                signs: rng.u8(..),
                large: rng.u8(..),
            })
            .collect();
        let stored: Vec<[u8; GROUP]> = (0..3 * bytes)
            .map(|_| std::array::from_fn(|_| rng.u8(..)))
            .collect();
        assert_eq!(
            QueryBits::new(query.clone()).disagreements(&stored),
            portable(&stored, &query)
        );
    }
    let widest = vec![
        QueryByte {
            signs: 0,
            large: 255
        };
        crate::support::limits::VECTOR_WIDTH / 8
    ];
    assert_eq!(
        QueryBits::new(widest.clone()).disagreements(&vec![[255; GROUP]; widest.len()]),
        [[49_152; GROUP]]
    );
}
