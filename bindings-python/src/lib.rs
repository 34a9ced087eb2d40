//! `memcore._native`: converts Python values, calls core without the GIL, and converts back.

mod embedder;
mod from_python;
mod spans;
mod store;
mod to_python;
mod watch;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

/// The one place where core's errors become Python's.
fn raise(py: Python<'_>, error: &memcore::Error) -> PyErr {
    let exception = py
        .import("memcore._errors")
        .and_then(|errors| errors.call_method1("error_for", (error.code(), error.message())));
    exception.map_or_else(|failure| failure, PyErr::from_value)
}

#[pyfunction]
fn project_id(py: Python<'_>, url_or_path: &Bound<'_, PyAny>) -> PyResult<String> {
    let place = from_python::json(url_or_path).and_then(memcore::call::from_json::<String>);
    place
        .and_then(|place| py.detach(|| memcore::project_id(&place)))
        .map_err(|error| raise(py, &error))
}

#[pyfunction]
fn suggest_onnx_runtime(library: PathBuf) {
    memcore::suggest_onnx_runtime(library);
}

#[pyfunction]
fn run_cli(py: Python<'_>, launcher: Vec<String>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| memcore_cli::run(&launcher, arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::store::{Cursor, Loader, Store};
    #[pymodule_export]
    use super::watch::Cancel;
    #[pymodule_export]
    use super::{project_id, run_cli, suggest_onnx_runtime};

    #[pymodule_export]
    const VERSION: &str = memcore::VERSION;
}
