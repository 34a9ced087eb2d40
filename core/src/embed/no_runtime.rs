//! A placeholder for `Model` in a build without a runtime. No model can be loaded.

use std::sync::Arc;

use super::{Encoder, Environment};
use crate::model::ModelSpec;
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

    pub fn encoder(self: Arc<Self>, _: Option<&str>) -> Result<Arc<dyn Encoder>> {
        match *self {}
    }

    pub fn score_pairs(&self, _: &str, _: &[&str], _: &Watch) -> Result<Vec<f32>> {
        match *self {}
    }
}
