//! Converts Python values to the core library's JSON requests.

use memcore::call::Request;
use memcore::{Error, ErrorKind, Result, limits};
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyMapping, PyMemoryView, PyString, PyTuple,
};
use serde_json::{Map, Value};

/// Deeper than the core library's limit, so that the library reports excessive nesting. This limit
/// only keeps a cyclic value from overflowing the stack.
const MAX_DEPTH: usize = limits::METADATA_LEVELS + 8;

fn invalid(message: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidInput, message.to_string())
}

/// Converts a mapping of arguments to a request. A plain string becomes the request's content.
pub fn request(arguments: &Bound<'_, PyAny>) -> Result<Request> {
    if arguments.is_instance_of::<PyString>() {
        return Request::from_value(json(arguments)?);
    }
    let mut request = Request::default();
    for_each_item(arguments, &mut |name, value| {
        if name == "vector" && !value.is_none() {
            request.vector = Some(
                vector(value)
                    .map_err(|_| invalid("vector must be a flat list or buffer of numbers"))?,
            );
        } else {
            let value = json(value).map_err(|error| invalid(format!("{name}: {error}")))?;
            request.fields.insert(name, value);
        }
        Ok(())
    })?;
    Ok(request)
}

fn for_each_item(
    mapping: &Bound<'_, PyAny>,
    visit: &mut dyn FnMut(String, &Bound<'_, PyAny>) -> Result<()>,
) -> Result<()> {
    let items = mapping
        .cast::<PyMapping>()
        .map_err(|_| {
            invalid(format!(
                "expected a text or a mapping, not {}",
                mapping.get_type()
            ))
        })?
        .items();
    for item in items.map_err(invalid)? {
        let (name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) =
            item.extract().map_err(invalid)?;
        visit(
            text(
                name.cast()
                    .map_err(|_| invalid("the keys of a mapping must be texts"))?,
            )?,
            &value,
        )?;
    }
    Ok(())
}

fn text(string: &Bound<'_, PyString>) -> Result<String> {
    string.to_cow().map(Into::into).map_err(|_| {
        invalid(
            "the text holds a lone surrogate, so it is not valid UTF-8; decode it with \
             errors=\"replace\"",
        )
    })
}

pub fn json(value: &Bound<'_, PyAny>) -> Result<Value> {
    nested_json(value, MAX_DEPTH)
}

fn nested_json(value: &Bound<'_, PyAny>, levels: usize) -> Result<Value> {
    let levels = levels.checked_sub(1).ok_or_else(limits::too_deep)?;
    let converted =
        |result: PyResult<Bound<'_, PyAny>>| nested_json(&result.map_err(invalid)?, levels);
    let has = |name: &str| value.hasattr(name).unwrap_or(false);
    if value.is_none() {
        Ok(Value::Null)
    } else if let Ok(string) = value.cast::<PyString>() {
        text(string).map(Value::String)
    } else if let Ok(flag) = value.cast::<PyBool>() {
        Ok(flag.is_true().into())
    } else if value.is_instance_of::<PyInt>() {
        value
            .extract::<i64>()
            .map(Value::from)
            .or_else(|_| value.extract::<u64>().map(Value::from))
            .map_err(|_| invalid("the integer is too large for 64 bits; pass it as text"))
    } else if let Ok(number) = value.cast::<PyFloat>() {
        serde_json::Number::from_f64(number.value())
            .map(Value::Number)
            .ok_or_else(|| invalid("NaN and infinity cannot be stored; pass a finite number"))
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        value.try_iter().map_err(invalid)?.map(converted).collect()
    } else if value.is_instance_of::<PyDict>() || value.cast::<PyMapping>().is_ok() {
        let mut fields = Map::new();
        for_each_item(value, &mut |name, field| {
            nested_json(field, levels).map(|field| drop(fields.insert(name, field)))
        })?;
        Ok(fields.into())
    } else if has("isoformat") {
        converted(value.call_method0("isoformat"))
    } else if has("__fspath__") {
        converted(value.call_method0("__fspath__"))
    } else if has("__dataclass_fields__") {
        converted(value.getattr("__dict__"))
    } else if has("tolist") {
        // numpy's arrays and scalars.
        converted(value.call_method0("tolist"))
    } else if has("isdisjoint") {
        // A set, sorted so that the result is deterministic.
        converted(
            value
                .py()
                .import("builtins")
                .and_then(|builtins| builtins.call_method1("sorted", (value,))),
        )
    } else {
        Err(invalid(format!(
            "{} cannot be stored; pass text, numbers, dates, lists or mappings",
            value.get_type()
        )))
    }
}

/// Copies a buffer of floats, such as a numpy array, at once. Iterates over any other value.
pub fn vector(value: &Bound<'_, PyAny>) -> PyResult<Vec<f32>> {
    if !value.is_instance_of::<PyList>()
        && let Ok(view) = PyMemoryView::from(value)
    {
        let format: String = view.getattr("format")?.extract()?;
        let axes: usize = view.getattr("ndim")?.extract()?;
        let bytes = view.call_method0("tobytes")?;
        let bytes = bytes.cast::<PyBytes>()?.as_bytes();
        match (format.as_str(), axes) {
            ("f", 1) => {
                return Ok(bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|number| f32::from_ne_bytes(*number))
                    .collect());
            }
            ("d", 1) => {
                return Ok(bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|number| f64::from_ne_bytes(*number) as f32)
                    .collect());
            }
            ("B", _) | (_, 0 | 2..) => {
                return Err(pyo3::exceptions::PyTypeError::new_err("not a vector"));
            }
            _ => {}
        }
    }
    value
        .try_iter()?
        .take(limits::VECTOR_WIDTH + 1)
        .map(|number| number?.extract())
        .collect()
}
