//! Source text without its layout, and the fingerprints of its spans.

use std::fmt;

use super::layout::{Part, ends_line, parts};

const BASE: u64 = 0x0100_0000_01b3;
const MODULUS: u64 = (1 << 61) - 1;

fn times(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    ((product >> 61) as u64 + (product as u64 & MODULUS)) % MODULUS
}

/// Written as `length-hash-copies-lead`, in hexadecimal. It holds none of the text.
pub struct Fingerprint {
    pub length: usize,
    hash: u64,
    /// How often the text stood in its file.
    pub copies: u32,
    /// The empty lines at the start of its span.
    pub lead: u32,
}

impl Fingerprint {
    pub fn parse(text: &str) -> Option<Self> {
        let numbers: Vec<u64> = text
            .split('-')
            .map(|number| u64::from_str_radix(number, 16).ok())
            .collect::<Option<_>>()?;
        let [length, hash, copies, lead] = numbers[..] else {
            return None;
        };
        Some(Self {
            length: length.try_into().ok()?,
            hash,
            copies: copies.try_into().ok()?,
            lead: lead.try_into().ok()?,
        })
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:x}-{:x}-{:x}-{:x}",
            self.length, self.hash, self.copies, self.lead
        )
    }
}

/// A place at which a span may start or end: a line's end, or a brace or a semicolon, around which formatters move line breaks.
struct Edge {
    offset: usize,
    /// A polynomial hash of all that is before it, so that any span's hash takes one step.
    hash: u64,
    line_before: u32,
    line_after: u32,
    /// Whether a comma that ends its line follows, which is no part of a span.
    precedes_comma: bool,
    /// Whether the end of a block follows, with which no span starts.
    precedes_outdent: bool,
}

pub struct Flat {
    edges: Vec<Edge>,
}

impl Flat {
    pub fn new(text: &str, is_indented: bool) -> Self {
        let bytes = text.trim_start_matches('\u{feff}').as_bytes();
        let mut edges = Vec::<Edge>::new();
        let mut offset = 0;
        let mut hash = 0;
        let mut line = 1;
        let mut last_line = 0;
        let mut is_at_edge = true;
        let edge = |offset, hash, line_before, line_after| Edge {
            offset,
            hash,
            line_before,
            line_after,
            precedes_comma: false,
            precedes_outdent: false,
        };
        let with = |hash, byte: u8| (times(hash, BASE) + u64::from(byte)) % MODULUS;
        for (place, (&byte, part)) in bytes.iter().zip(parts(bytes, is_indented)).enumerate() {
            if let Part::Outdented(blocks) = part {
                edges.push(Edge {
                    precedes_outdent: true,
                    ..edge(offset, hash, last_line, line)
                });
                offset = offset + 1;
                hash = with(hash, blocks);
            }
            let is = |marks: &[u8]| part != Part::Quoted && marks.contains(&byte);
            if part != Part::Layout {
                let precedes_comma = is(b",") && ends_line(&bytes[place + 1..]);
                if is_at_edge || precedes_comma || is(b"}") {
                    edges.push(Edge {
                        precedes_comma,
                        ..edge(offset, hash, last_line, line)
                    });
                }
                offset = offset + 1;
                hash = with(hash, if byte == b'\'' { b'"' } else { byte });
                last_line = line;
                is_at_edge = is(b"{}");
            }
            is_at_edge |= is(b"\n;");
            line += u32::from(byte == b'\n');
        }
        edges.push(edge(offset, hash, last_line, u32::MAX));
        Self { edges }
    }

    /// Of these lines, or of the whole. `None` if the lines hold nothing.
    pub fn fingerprint(&self, lines: Option<(u32, u32)>) -> Option<Fingerprint> {
        let Some((first, last)) = lines else {
            return self.edges.last().map(|end| Fingerprint {
                length: end.offset,
                hash: end.hash,
                copies: 1,
                lead: 0,
            });
        };
        let start = self
            .edges
            .iter()
            .find(|edge| edge.line_after >= first && !edge.precedes_outdent)?;
        let end = self.edges.iter().position(|edge| edge.line_after > last)?;
        let end = self.edges[..end]
            .last()
            .filter(|before| before.precedes_comma && before.offset + 1 == self.edges[end].offset)
            .unwrap_or(&self.edges[end]);
        let length = end
            .offset
            .checked_sub(start.offset)
            .filter(|length| *length > 0)?;
        let found = Fingerprint {
            length,
            hash: hash_between(start, end, power(length)),
            copies: 0,
            lead: start.line_after - first,
        };
        Some(Fingerprint {
            copies: self.find(&found).len() as u32,
            ..found
        })
    }

    pub fn is_whole(&self, fingerprint: &Fingerprint) -> bool {
        self.edges
            .last()
            .is_some_and(|end| (end.offset, end.hash) == (fingerprint.length, fingerprint.hash))
    }

    /// The first and last line of each place that holds the text.
    pub fn find(&self, fingerprint: &Fingerprint) -> Vec<(u32, u32)> {
        let shift = power(fingerprint.length);
        let lines = |start: &Edge| {
            let end = self
                .edges
                .binary_search_by_key(&start.offset.checked_add(fingerprint.length)?, |edge| {
                    edge.offset
                })
                .ok()?;
            (hash_between(start, &self.edges[end], shift) == fingerprint.hash)
                .then_some((start.line_after, self.edges[end].line_before))
        };
        self.edges.iter().filter_map(lines).collect()
    }
}

fn power(exponent: usize) -> u64 {
    (0..usize::BITS).rev().fold(1, |result, bit| {
        times(
            times(result, result),
            if exponent >> bit & 1 == 1 { BASE } else { 1 },
        )
    })
}

fn hash_between(start: &Edge, end: &Edge, shift: u64) -> u64 {
    (end.hash + MODULUS - times(start.hash, shift)) % MODULUS
}
