//! Turns a model's safetensors into a small ONNX graph of fused operators.
//!
//! A graph takes no attention mask: each batch holds texts of equal length, so there is no padding.

pub mod bert;
mod layers;
pub mod modernbert;
mod onnx;
