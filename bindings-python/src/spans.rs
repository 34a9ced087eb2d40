//! Passes a call's spans to the logger `memcore`.

use memcore::call::Span;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;

const DEBUG: u8 = 10;

/// The logger, if it takes debug messages. A program that has not imported `logging` has none, and is
/// spared the import.
pub fn logger(py: Python<'_>) -> PyResult<Option<&Bound<'_, PyAny>>> {
    static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    static LOGGER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let name = intern!(py, "logging");
    if LOGGER.get(py).is_none() && !MODULES.import(py, "sys", "modules")?.contains(name)? {
        return Ok(None);
    }
    let get = || {
        py.import(name)?
            .call_method1("getLogger", ("memcore",))
            .map(Bound::unbind)
    };
    let logger = LOGGER.get_or_try_init(py, get)?.bind(py);
    Ok(logger
        .call_method1(intern!(py, "isEnabledFor"), (DEBUG,))?
        .is_truthy()?
        .then_some(logger))
}

pub fn log(logger: &Bound<'_, PyAny>, spans: Vec<Span>) -> PyResult<()> {
    for Span {
        name,
        parent,
        milliseconds,
        counts,
        ..
    } in spans
    {
        let counted: String = counts
            .iter()
            .map(|(what, count)| format!(" {what}={count}"))
            .collect();
        let (options, extra) = (PyDict::new(logger.py()), PyDict::new(logger.py()));
        extra.set_item("span", name)?;
        extra.set_item("span_parent", parent)?;
        extra.set_item("milliseconds", milliseconds)?;
        extra.set_item("counts", counts)?;
        options.set_item("extra", extra)?;
        logger.call_method(
            "debug",
            ("%s took %.2f ms%s", name, milliseconds, counted),
            Some(&options),
        )?;
    }
    Ok(())
}
