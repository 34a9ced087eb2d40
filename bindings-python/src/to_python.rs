//! Converts the core library's results to Python objects through serde, so that no field is listed
//! twice.
//!
//! A struct becomes an instance of the class with the same name in `memcore._types`, and a
//! `Timestamp` becomes a `datetime`.

use std::fmt::Display;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyString};
use pyo3::{IntoPyObjectExt, intern};
use serde::Serialize;
use serde::ser::{self, Impossible};

type Object<'py> = Bound<'py, PyAny>;

pub fn convert<'py>(py: Python<'py>, value: &(impl Serialize + ?Sized)) -> PyResult<Object<'py>> {
    static TYPES: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let types = TYPES.get_or_try_init(py, || py.import("memcore._types").map(Bound::unbind))?;
    value
        .serialize(Converter(types.bind(py)))
        .map_err(|failure| failure.0)
}

/// A serializer that builds Python objects. It holds the module `memcore._types`.
#[derive(Clone, Copy)]
struct Converter<'a, 'py>(&'a Bound<'py, PyModule>);

#[derive(Debug)]
struct Failure(PyErr);

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Failure {}

impl ser::Error for Failure {
    fn custom<T: Display>(message: T) -> Self {
        Self(PyTypeError::new_err(message.to_string()))
    }
}

macro_rules! scalars {
    ($($method:ident: $type:ty),*) => {$(
        fn $method(self, value: $type) -> Result<Object<'py>, Failure> {
            Ok(value.into_bound_py_any(self.0.py())?)
        }
    )*};
}

/// Implements serializer methods that no result needs, as errors.
macro_rules! unsupported {
    ($($method:ident($($argument:ty),*) -> $result:ty),*) => {$(
        fn $method(self, $(_: $argument),*) -> Result<$result, Failure> {
            Err(ser::Error::custom(concat!("a result needs ", stringify!($method))))
        }
    )*};
}

impl<'a, 'py> ser::Serializer for Converter<'a, 'py> {
    type Ok = Object<'py>;
    type Error = Failure;
    type SerializeSeq = Items<'a, 'py>;
    type SerializeMap = Fields<'a, 'py>;
    type SerializeStruct = Fields<'a, 'py>;
    type SerializeTuple = Impossible<Object<'py>, Failure>;
    type SerializeTupleStruct = Self::SerializeTuple;
    type SerializeTupleVariant = Self::SerializeTuple;
    type SerializeStructVariant = Self::SerializeTuple;

    scalars! {
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64,
        serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64,
        serialize_f32: f32, serialize_f64: f64, serialize_bool: bool,
        serialize_char: char, serialize_str: &str, serialize_bytes: &[u8]
    }

    unsupported! {
        serialize_unit_struct(&'static str) -> Self::Ok,
        serialize_unit_variant(&'static str, u32, &'static str) -> Self::Ok,
        serialize_tuple(usize) -> Self::SerializeTuple,
        serialize_tuple_struct(&'static str, usize) -> Self::SerializeTuple,
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Self::SerializeTuple,
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Self::SerializeTuple
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn serialize_none(self) -> Result<Self::Ok, Failure> {
        Ok(self.0.py().None().into_bound(self.0.py()))
    }

    fn serialize_unit(self) -> Result<Self::Ok, Failure> {
        self.serialize_none()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Self::Ok, Failure> {
        value.serialize(self)
    }

    /// `Timestamp` is the only newtype struct in results. It holds microseconds since the epoch.
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        micros: &T,
    ) -> Result<Self::Ok, Failure> {
        let py = self.0.py();
        let since_epoch = self
            .0
            .getattr(intern!(py, "MICROSECOND"))?
            .mul(micros.serialize(self)?)?;
        Ok(self.0.getattr(intern!(py, "EPOCH"))?.add(since_epoch)?)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        value: &T,
    ) -> Result<Self::Ok, Failure> {
        value.serialize(self)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Items<'a, 'py>, Failure> {
        Ok(Items(self, PyList::empty(self.0.py())))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Fields<'a, 'py>, Failure> {
        let fields = PyDict::new(self.0.py());
        Ok(Fields {
            converter: self,
            object: fields.clone().into_any(),
            fields,
            key: None,
        })
    }

    /// Fills the instance's `__dict__` directly. A frozen dataclass allows this, and it is several
    /// times faster than calling `__init__`.
    fn serialize_struct(self, name: &'static str, _: usize) -> Result<Fields<'a, 'py>, Failure> {
        let py = self.0.py();
        let class = self.0.getattr(PyString::intern(py, name))?;
        let object = class.call_method1(intern!(py, "__new__"), (&class,))?;
        let fields = object
            .getattr(intern!(py, "__dict__"))?
            .cast_into()
            .map_err(PyErr::from)?;
        Ok(Fields {
            converter: self,
            object,
            fields,
            key: None,
        })
    }
}

struct Items<'a, 'py>(Converter<'a, 'py>, Bound<'py, PyList>);

impl<'py> ser::SerializeSeq for Items<'_, 'py> {
    type Ok = Object<'py>;
    type Error = Failure;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Failure> {
        Ok(self.1.append(value.serialize(self.0)?)?)
    }

    fn end(self) -> Result<Self::Ok, Failure> {
        Ok(self.1.into_any())
    }
}

struct Fields<'a, 'py> {
    converter: Converter<'a, 'py>,
    object: Object<'py>,
    fields: Bound<'py, PyDict>,
    key: Option<Object<'py>>,
}

impl<'py> ser::SerializeMap for Fields<'_, 'py> {
    type Ok = Object<'py>;
    type Error = Failure;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Failure> {
        self.key = Some(key.serialize(self.converter)?);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Failure> {
        Ok(self
            .fields
            .set_item(self.key.take(), value.serialize(self.converter)?)?)
    }

    fn end(self) -> Result<Self::Ok, Failure> {
        Ok(self.object)
    }
}

impl<'py> ser::SerializeStruct for Fields<'_, 'py> {
    type Ok = Object<'py>;
    type Error = Failure;

    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: &'static str,
        value: &T,
    ) -> Result<(), Failure> {
        Ok(self.fields.set_item(
            PyString::intern(self.fields.py(), name),
            value.serialize(self.converter)?,
        )?)
    }

    fn end(self) -> Result<Self::Ok, Failure> {
        Ok(self.object)
    }
}
