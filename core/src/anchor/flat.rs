//! Fingerprints spans of source text with a rolling hash that ignores formatting.

use std::fmt;

use super::layout::{ByteKind, classify, ends_line};

/// The base of the polynomial hash.
const BASE: u64 = 0x0100_0000_01b3;
/// A Mersenne prime, so that a product is reduced with a shift and a mask.
const MODULUS: u64 = (1 << 61) - 1;

/// `a * b` modulo [`MODULUS`].
fn mul_mod(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    ((product >> 61) as u64 + (product as u64 & MODULUS)) % MODULUS
}

/// Identifies a span of code without holding any of its text. It is written as
/// `length-hash-copies-leading_blank_lines`, in hexadecimal.
pub struct Fingerprint {
    /// The span's length in bytes, without its layout.
    pub length: usize,
    hash: u64,
    /// How many times the text occurred in its file when it was fingerprinted.
    pub copies: u32,
    /// The number of blank lines at the start of the span.
    pub leading_blank_lines: u32,
}

impl Fingerprint {
    pub fn parse(text: &str) -> Option<Self> {
        let numbers: Vec<u64> = text
            .split('-')
            .map(|number| u64::from_str_radix(number, 16).ok())
            .collect::<Option<_>>()?;
        let [length, hash, copies, leading_blank_lines] = numbers[..] else {
            return None;
        };
        Some(Self {
            length: length.try_into().ok()?,
            hash,
            copies: copies.try_into().ok()?,
            leading_blank_lines: leading_blank_lines.try_into().ok()?,
        })
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:x}-{:x}-{:x}-{:x}",
            self.length, self.hash, self.copies, self.leading_blank_lines
        )
    }
}

/// A position at which a span may start or end: the end of a line, a brace or a semicolon.
/// Formatters move line breaks around braces and semicolons.
struct Boundary {
    /// The number of bytes before this position, without layout.
    offset: usize,
    /// The polynomial hash of all text before this position, so that any span's hash takes constant
    /// time.
    hash: u64,
    /// The line of the last code before this position, counted from 1.
    line_before: u32,
    /// The line of the first code after this position.
    line_after: u32,
    /// Whether the next byte is a comma that ends its line. A span excludes such a final comma.
    precedes_comma: bool,
    /// Whether the end of an indented block comes next. A span never starts there.
    precedes_outdent: bool,
}

/// A source file without its layout, reduced to the hashes at its span boundaries.
pub struct Flat {
    boundaries: Vec<Boundary>,
}

impl Flat {
    pub fn new(text: &str, is_indented: bool) -> Self {
        let bytes = text.trim_start_matches('\u{feff}').as_bytes();
        let mut boundaries = Vec::<Boundary>::new();
        let mut offset = 0;
        let mut hash = 0;
        let mut line = 1;
        let mut last_line = 0;
        let mut is_at_boundary = true;
        let boundary = |offset, hash, line_before, line_after| Boundary {
            offset,
            hash,
            line_before,
            line_after,
            precedes_comma: false,
            precedes_outdent: false,
        };
        let extend_hash = |hash, byte: u8| (mul_mod(hash, BASE) + u64::from(byte)) % MODULUS;
        for (index, (&byte, kind)) in bytes.iter().zip(classify(bytes, is_indented)).enumerate() {
            if let ByteKind::Outdented(blocks) = kind {
                boundaries.push(Boundary {
                    precedes_outdent: true,
                    ..boundary(offset, hash, last_line, line)
                });
                offset += 1;
                hash = extend_hash(hash, blocks);
            }
            let is_one_of = |marks: &[u8]| kind != ByteKind::Quoted && marks.contains(&byte);
            if kind != ByteKind::Layout {
                let precedes_comma = is_one_of(b",") && ends_line(&bytes[index + 1..]);
                if is_at_boundary || precedes_comma || is_one_of(b"}") {
                    boundaries.push(Boundary {
                        precedes_comma,
                        ..boundary(offset, hash, last_line, line)
                    });
                }
                offset += 1;
                hash = extend_hash(hash, if byte == b'\'' { b'"' } else { byte });
                last_line = line;
                is_at_boundary = is_one_of(b"{}");
            }
            is_at_boundary |= is_one_of(b"\n;");
            line += u32::from(byte == b'\n');
        }
        boundaries.push(boundary(offset, hash, last_line, u32::MAX));
        Self { boundaries }
    }

    /// The fingerprint of an inclusive range of lines, or of the whole file. Returns `None` if the
    /// lines hold no code.
    pub fn fingerprint(&self, lines: Option<(u32, u32)>) -> Option<Fingerprint> {
        let Some((first, last)) = lines else {
            return self.boundaries.last().map(|end| Fingerprint {
                length: end.offset,
                hash: end.hash,
                copies: 1,
                leading_blank_lines: 0,
            });
        };
        let start = self
            .boundaries
            .iter()
            .find(|boundary| boundary.line_after >= first && !boundary.precedes_outdent)?;
        let end = self
            .boundaries
            .iter()
            .position(|boundary| boundary.line_after > last)?;
        let end = self.boundaries[..end]
            .last()
            .filter(|before| {
                before.precedes_comma && before.offset + 1 == self.boundaries[end].offset
            })
            .unwrap_or(&self.boundaries[end]);
        let length = end
            .offset
            .checked_sub(start.offset)
            .filter(|length| *length > 0)?;
        let found = Fingerprint {
            length,
            hash: hash_between(start, end, base_power(length)),
            copies: 0,
            leading_blank_lines: start.line_after - first,
        };
        Some(Fingerprint {
            copies: self.find(&found).len() as u32,
            ..found
        })
    }

    /// Whether the fingerprint matches the whole file.
    pub fn is_whole(&self, fingerprint: &Fingerprint) -> bool {
        self.boundaries
            .last()
            .is_some_and(|end| (end.offset, end.hash) == (fingerprint.length, fingerprint.hash))
    }

    /// The first and last line of each span that matches the fingerprint.
    pub fn find(&self, fingerprint: &Fingerprint) -> Vec<(u32, u32)> {
        let shift = base_power(fingerprint.length);
        let lines = |start: &Boundary| {
            let end = self
                .boundaries
                .binary_search_by_key(&start.offset.checked_add(fingerprint.length)?, |boundary| {
                    boundary.offset
                })
                .ok()?;
            (hash_between(start, &self.boundaries[end], shift) == fingerprint.hash)
                .then_some((start.line_after, self.boundaries[end].line_before))
        };
        self.boundaries.iter().filter_map(lines).collect()
    }
}

/// [`BASE`] to the power of `exponent`, modulo [`MODULUS`].
fn base_power(exponent: usize) -> u64 {
    (0..usize::BITS).rev().fold(1, |result, bit| {
        mul_mod(
            mul_mod(result, result),
            if exponent >> bit & 1 == 1 { BASE } else { 1 },
        )
    })
}

/// The hash of the text between two boundaries. `shift` is [`base_power`] of the text's length.
fn hash_between(start: &Boundary, end: &Boundary, shift: u64) -> u64 {
    (end.hash + MODULUS - mul_mod(start.hash, shift)) % MODULUS
}
