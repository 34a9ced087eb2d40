//! Calls the caller's embedder, and converts what it returns or raises.

use memcore::EmbedderError;
use pyo3::exceptions::{PyException, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::{from_python, watch};

pub fn embed(function: &Py<PyAny>, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedderError> {
    let outcome = Python::try_attach(|py| {
        call(function.bind(py), texts).map_err(|raised| {
            let message = raised.to_string();
            // KeyboardInterrupt and SystemExit are meant for the program, so a warning must not
            // swallow them.
            if !raised.is_instance_of::<PyException>(py) {
                watch::stop_call(raised);
            }
            EmbedderError::from(message)
        })
    });
    outcome.unwrap_or_else(|| Err("Python is shutting down".into()))
}

fn call(function: &Bound<'_, PyAny>, texts: &[&str]) -> PyResult<Vec<Vec<f32>>> {
    let py = function.py();
    let returned = function.call1((PyList::new(py, texts.iter().copied())?,))?;
    vectors(returned).map_err(|raised| {
        if raised.is_instance_of::<PyTypeError>(py) {
            PyTypeError::new_err(format!(
                "it must return one vector of numbers for each text ({})",
                raised.value(py)
            ))
        } else {
            raised
        }
    })
}

fn vectors(returned: Bound<'_, PyAny>) -> PyResult<Vec<Vec<f32>>> {
    listed(returned)?
        .try_iter()?
        .map(|row| from_python::vector(&listed(row?)?))
        .collect()
}

/// `tolist` reads any precision and layout, and tensors that have no buffer.
fn listed(value: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyAny>> {
    if value.hasattr("tolist")? {
        value.call_method0("tolist")
    } else {
        Ok(value)
    }
}
