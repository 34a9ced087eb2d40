//! The values that go into statements and come out of them, whatever the back end.

use std::borrow::Cow;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::tables::{Milestone, TombstoneKind, TurnState};
use crate::model::{Role, Status};
use crate::support::{Error, ErrorKind, Result, Timestamp};

/// A parameter or a column.
#[derive(Debug, Clone)]
pub enum SqlValue<'a> {
    Null,
    /// A parameter. As a column it is an integer.
    Flag(bool),
    Integer(i64),
    Real(f64),
    /// Bytes, because a damaged column may not be UTF-8.
    Text(Cow<'a, [u8]>),
    Blob(&'a [u8]),
    /// A parameter for `Dialect::list`.
    Integers(&'a [i64]),
    /// A parameter for `Dialect::list`.
    Texts(&'a [String]),
    /// A parameter for a server's `Dialect::list`.
    Blobs(&'a [Vec<u8>]),
}

impl SqlValue<'_> {
    pub fn owned_text(text: String) -> Self {
        Self::Text(text.into_bytes().into())
    }
}

/// The error for a store whose contents make no sense.
pub fn damaged(detail: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Corrupt,
        format!(
            "the store is damaged ({detail}) and was left as it is; run `recover(NEW_FILE)`, or \
             restore it from a backup"
        ),
    )
}

fn unreadable() -> Error {
    damaged("a row cannot be read")
}

/// A column that holds JSON.
pub struct Json<T>(pub T);

/// A type that can be bound to a placeholder.
pub trait ToParam {
    fn to_param(&self) -> Result<SqlValue<'_>>;
}

macro_rules! to_param {
    ($($type:ty => |$value:ident| $body:expr),* $(,)?) => {$(
        impl ToParam for $type {
            fn to_param(&self) -> Result<SqlValue<'_>> {
                let $value = self;
                Ok($body)
            }
        }
    )*};
}

to_param! {
    i64 => |number| SqlValue::Integer(*number),
    u32 => |number| SqlValue::Integer((*number).into()),
    bool => |flag| SqlValue::Flag(*flag),
    f64 => |number| SqlValue::Real(*number),
    Timestamp => |time| SqlValue::Integer(time.as_micros()),
    str => |text| SqlValue::Text(text.as_bytes().into()),
    String => |text| SqlValue::Text(text.as_bytes().into()),
    Vec<u8> => |bytes| SqlValue::Blob(bytes),
    [u8; 16] => |bytes| SqlValue::Blob(bytes),
    [i64] => |numbers| SqlValue::Integers(numbers),
    [String] => |texts| SqlValue::Texts(texts),
    SqlValue<'_> => |value| value.clone(),
}

impl<T: ToParam + ?Sized> ToParam for &T {
    fn to_param(&self) -> Result<SqlValue<'_>> {
        T::to_param(self)
    }
}

impl<T: ToParam> ToParam for Option<T> {
    fn to_param(&self) -> Result<SqlValue<'_>> {
        self.as_ref().map_or(Ok(SqlValue::Null), T::to_param)
    }
}

impl<T: Serialize> ToParam for Json<T> {
    fn to_param(&self) -> Result<SqlValue<'_>> {
        serde_json::to_string(&self.0)
            .map(SqlValue::owned_text)
            .map_err(Error::internal)
    }
}

/// A type that can be read from a column. `None` means that the column holds something else.
pub trait FromColumn: Sized {
    fn from_column(value: SqlValue<'_>) -> Option<Self>;
}

macro_rules! from_column {
    ($($type:ty: $pattern:pat => $body:expr),* $(,)?) => {$(
        impl FromColumn for $type {
            fn from_column(value: SqlValue<'_>) -> Option<Self> {
                let $pattern = value else { return None };
                $body
            }
        }
    )*};
}

from_column! {
    i64: SqlValue::Integer(number) => Some(number),
    u32: SqlValue::Integer(number) => number.try_into().ok(),
    u16: SqlValue::Integer(number) => number.try_into().ok(),
    bool: SqlValue::Integer(number) => Some(number != 0),
    f64: SqlValue::Real(number) => Some(number),
    Timestamp: SqlValue::Integer(micros) => Some(Timestamp::from_micros(micros)),
    String: SqlValue::Text(bytes) => String::from_utf8(bytes.into_owned()).ok(),
}

impl<T: FromColumn> FromColumn for Option<T> {
    fn from_column(value: SqlValue<'_>) -> Option<Self> {
        match value {
            SqlValue::Null => Some(None),
            other => T::from_column(other).map(Some),
        }
    }
}

impl<T: DeserializeOwned> FromColumn for Json<T> {
    fn from_column(value: SqlValue<'_>) -> Option<Self> {
        let SqlValue::Text(bytes) = value else {
            return None;
        };
        serde_json::from_slice(&bytes).ok().map(Json)
    }
}

/// Stores each of these enums as its word.
macro_rules! word_columns {
    ($($word:ty),*) => {$(
        to_param!($word => |word| SqlValue::Text(word.as_str().as_bytes().into()));
        from_column!($word: SqlValue::Text(bytes) => str::from_utf8(&bytes).ok()?.parse().ok());
    )*};
}

word_columns!(Status, Role, TurnState, Milestone, TombstoneKind);

/// All of a statement's parameters: a tuple, or an array of one type.
pub trait Params {
    fn with_values<T>(&self, work: impl FnOnce(&[SqlValue<'_>]) -> Result<T>) -> Result<T>;
}

impl Params for () {
    fn with_values<T>(&self, work: impl FnOnce(&[SqlValue<'_>]) -> Result<T>) -> Result<T> {
        work(&[])
    }
}

impl<P: ToParam> Params for [P; 1] {
    fn with_values<T>(&self, work: impl FnOnce(&[SqlValue<'_>]) -> Result<T>) -> Result<T> {
        work(&[self[0].to_param()?])
    }
}

impl Params for Vec<SqlValue<'_>> {
    fn with_values<T>(&self, work: impl FnOnce(&[SqlValue<'_>]) -> Result<T>) -> Result<T> {
        work(self)
    }
}

/// One row of a result.
pub trait Columns {
    /// The column at this index, counted from 0.
    fn value(&self, index: usize) -> SqlValue<'_>;
}

impl dyn Columns + '_ {
    pub fn get<T: FromColumn>(&self, index: usize) -> Result<T> {
        T::from_column(self.value(index)).ok_or_else(unreadable)
    }

    /// A text column, without a copy where possible.
    pub fn text(&self, index: usize) -> Result<Cow<'_, str>> {
        match self.value(index) {
            SqlValue::Text(Cow::Borrowed(bytes)) => Ok(String::from_utf8_lossy(bytes)),
            _ => self.get::<String>(index).map(Cow::Owned),
        }
    }

    /// A binary column, without a copy.
    pub fn blob(&self, index: usize) -> Result<&[u8]> {
        match self.value(index) {
            SqlValue::Blob(bytes) => Ok(bytes),
            _ => Err(unreadable()),
        }
    }

    /// The first columns, as a tuple.
    pub fn tuple<T: FromColumns>(&self) -> Result<T> {
        T::from_columns(self)
    }
}

/// A tuple that can be read from the first columns of a row.
pub trait FromColumns: Sized {
    fn from_columns(row: &dyn Columns) -> Result<Self>;
}

macro_rules! tuples {
    ([$($name:ident $index:tt)+]) => {
        impl<$($name: ToParam),+> Params for ($($name,)+) {
            fn with_values<T>(&self, work: impl FnOnce(&[SqlValue<'_>]) -> Result<T>) -> Result<T> {
                work(&[$(self.$index.to_param()?),+])
            }
        }

        impl<$($name: FromColumn),+> FromColumns for ($($name,)+) {
            fn from_columns(row: &dyn Columns) -> Result<Self> {
                Ok(($(row.get::<$name>($index)?,)+))
            }
        }
    };
    ([$($done:tt)+] $name:ident $index:tt $($rest:tt)*) => {
        tuples!([$($done)+]);
        tuples!([$($done)+ $name $index] $($rest)*);
    };
}

tuples!([A 0 B 1] C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
