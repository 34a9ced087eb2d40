//! Runs ModernBERT models with int8 matrix products, on weights that are mapped from disk in the
//! order in which they are multiplied.
//!
//! ONNX runtimes must copy int8 weights into each process to be fast, which a program that starts
//! for one search cannot afford.

mod attention;
mod encoder;
mod kernel;
mod layout;
mod linear;
mod math;

use std::path::Path;

use self::encoder::Encoder;
pub use self::kernel::is_fast;
pub use self::layout::Layout;
use super::Engine;
use super::data_file::DATA_FILE;
use super::runtime::{Batch, Outcome, Runtime, TokenVectors};
use super::weights::map;

pub struct Native {
    layout: Layout,
    data: memmap2::Mmap,
}

impl Native {
    pub fn load(folder: &Path, layout: &Layout) -> Outcome<Self> {
        Ok(Self {
            layout: layout.clone(),
            data: map(&folder.join(DATA_FILE))?,
        })
    }
}

impl Runtime for Native {
    fn engine(&self) -> Engine {
        Engine::Native
    }

    fn run(&self, batch: &Batch<'_>, _: Option<usize>) -> Outcome<TokenVectors> {
        Ok(kernel::dispatch(Encoder {
            layout: &self.layout,
            data: &self.data,
            batch,
        }))
    }
}
