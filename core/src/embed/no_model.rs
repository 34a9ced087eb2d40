//! A placeholder for `Model` in a build without a runtime. No model can be loaded.

use std::sync::Arc;

use super::{Engine, Environment};
use crate::model::{ModelSpec, Vectors};
use crate::support::{Error, Result, Watch};

pub enum Model {}

impl Model {
    pub fn load(_: &ModelSpec, _: &Environment, _: &Watch) -> Result<Arc<Self>> {
        Err(Error::model(
            "this build has no model runtime; build memcore with the `rten` or `ort` feature",
        ))
    }

    pub fn discard_if_damaged(_: &ModelSpec) -> bool {
        false
    }

    pub fn is_prepared(_: &ModelSpec) -> bool {
        false
    }

    pub fn width(&self) -> usize {
        match *self {}
    }

    pub fn fingerprint(&self) -> &str {
        match *self {}
    }

    pub fn engine(&self) -> Engine {
        match *self {}
    }

    pub fn embed(&self, _: &[&str], _: &Watch) -> Result<Vec<Vectors>> {
        match *self {}
    }

    pub fn embed_whole(&self, _: &[&str], _: &Watch) -> Result<Vec<Vec<f32>>> {
        match *self {}
    }

    pub fn score_pairs(&self, _: &str, _: &[&str], _: &Watch) -> Result<Vec<f32>> {
        match *self {}
    }
}
