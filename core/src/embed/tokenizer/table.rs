//! A map from bytes to numbers that is used straight from its file.

use std::collections::BTreeMap;
use std::path::Path;

use fst::raw::{Fst, Output};
use tokenizers::Result;

use crate::embed::weights::map;

pub struct Table(Fst<memmap2::Mmap>);

impl Table {
    pub fn write(path: &Path, entries: BTreeMap<impl AsRef<[u8]>, u64>) -> Result<()> {
        Ok(std::fs::write(
            path,
            fst::Map::from_iter(entries)?.as_fst().as_bytes(),
        )?)
    }

    /// Returns `None` if there is no such file.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        path.is_file()
            .then(|| Ok(Self(Fst::new(map(path)?)?)))
            .transpose()
    }

    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<u64> {
        self.0.get(key).map(Output::value)
    }

    /// Every key that `text` starts with, shortest first, and its value.
    pub fn prefixes<'a>(&self, text: &'a str) -> impl Iterator<Item = (&'a str, u64)> {
        let start = (self.0.root(), Output::zero());
        let path = text.bytes().scan(start, |(node, output), byte| {
            let step = node.transition(node.find_input(byte)?);
            (*node, *output) = (self.0.node(step.addr), output.cat(step.out));
            Some(
                node.is_final()
                    .then(|| output.cat(node.final_output()).value()),
            )
        });
        path.enumerate()
            .filter_map(|(last, value)| Some((text.get(..=last)?, value?)))
    }
}
