//! The encoding of blocks on disk: length-prefixed arrays of little-endian numbers, followed by a
//! CRC-32 of all of them.

pub trait Number: Copy {
    const BYTES: usize;
    fn write(self, into: &mut [u8]);
    fn read(bytes: &[u8]) -> Self;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            const BYTES: usize = size_of::<Self>();

            fn write(self, into: &mut [u8]) {
                into.copy_from_slice(&self.to_le_bytes());
            }

            fn read(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytes.try_into().unwrap_or_default())
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64, i64, f32);

#[derive(Default)]
pub struct Encoder(Vec<u8>);

impl Encoder {
    pub fn array<T: Number>(mut self, numbers: &[T]) -> Self {
        self.0.extend((numbers.len() as u32).to_le_bytes());
        let start = self.0.len();
        self.0.resize(start + numbers.len() * T::BYTES, 0);
        self.0[start..]
            .chunks_exact_mut(T::BYTES)
            .zip(numbers)
            .for_each(|(into, number)| number.write(into));
        self
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.0.extend(crc32fast::hash(&self.0).to_le_bytes());
        self.0
    }
}

pub struct Decoder<'a>(&'a [u8]);

impl<'a> Decoder<'a> {
    pub fn new(data: &'a [u8]) -> Option<Self> {
        let (body, checksum) = data.split_last_chunk()?;
        (crc32fast::hash(body) == u32::from_le_bytes(*checksum)).then_some(Self(body))
    }

    pub fn array<T: Number>(&mut self) -> Option<Vec<T>> {
        let (length, rest) = self.0.split_first_chunk()?;
        let (bytes, rest) =
            rest.split_at_checked((u32::from_le_bytes(*length) as usize).checked_mul(T::BYTES)?)?;
        self.0 = rest;
        Some(bytes.chunks_exact(T::BYTES).map(T::read).collect())
    }
}
