//! Converts values to and from PostgreSQL's binary format.
//!
//! Its text cannot hold NUL, so bytes 0 and 1 are stored as 1,1 and 1,2. That keeps order and prefixes.

use std::borrow::Cow;
use std::error::Error;

use bytes::{BufMut, BytesMut};
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::storage::value::{Columns, SqlValue};

type Converted<T> = Result<T, Box<dyn Error + Sync + Send>>;

fn escaped(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text);
    if text.contains(['\0', '\u{1}']) {
        text.replace('\u{1}', "\u{1}\u{2}")
            .replace('\0', "\u{1}\u{1}")
    } else {
        text.into_owned()
    }
}

fn unescaped(stored: &[u8]) -> Cow<'_, [u8]> {
    if !stored.contains(&1) {
        return stored.into();
    }
    let mut bytes = stored.iter().copied();
    let next = || match bytes.next()? {
        1 => Some(bytes.next()?.saturating_sub(1)),
        byte => Some(byte),
    };
    std::iter::from_fn(next).collect()
}

/// A parameter that owns its value, since it is sent from another thread.
#[derive(Debug, Clone)]
pub enum Parameter {
    Flag(bool),
    Integer(i64),
    Real(f64),
    Text(String),
    Blob(Vec<u8>),
    Integers(Vec<i64>),
    Texts(Vec<String>),
    Blobs(Vec<Vec<u8>>),
}

impl Parameter {
    /// `None` for null, which goes into the statement's text so that the server infers its type.
    pub fn of(value: &SqlValue<'_>) -> Option<Self> {
        Some(match value {
            SqlValue::Null => return None,
            SqlValue::Flag(flag) => Self::Flag(*flag),
            SqlValue::Integer(number) => Self::Integer(*number),
            SqlValue::Real(number) => Self::Real(*number),
            SqlValue::Text(text) => Self::Text(escaped(text)),
            SqlValue::Blob(bytes) => Self::Blob(bytes.to_vec()),
            SqlValue::Integers(numbers) => Self::Integers(numbers.to_vec()),
            SqlValue::Texts(texts) => {
                Self::Texts(texts.iter().map(|text| escaped(text.as_bytes())).collect())
            }
            SqlValue::Blobs(blobs) => Self::Blobs(blobs.to_vec()),
        })
    }

    pub fn kind(&self) -> Type {
        match self {
            Self::Flag(_) => Type::BOOL,
            Self::Integer(_) => Type::INT8,
            Self::Real(_) => Type::FLOAT8,
            Self::Text(_) => Type::TEXT,
            Self::Blob(_) => Type::BYTEA,
            Self::Integers(_) => Type::INT8_ARRAY,
            Self::Texts(_) => Type::TEXT_ARRAY,
            Self::Blobs(_) => Type::BYTEA_ARRAY,
        }
    }
}

impl ToSql for Parameter {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        match self {
            Self::Flag(flag) => out.put_u8((*flag).into()),
            Self::Integer(number) => out.put_i64(*number),
            Self::Real(number) => out.put_f64(*number),
            Self::Text(text) => out.put_slice(text.as_bytes()),
            Self::Blob(bytes) => out.put_slice(bytes),
            Self::Integers(numbers) => return numbers.to_sql(kind, out),
            Self::Texts(texts) => return texts.to_sql(kind, out),
            Self::Blobs(blobs) => return blobs.to_sql(kind, out),
        }
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

struct Column<'a>(SqlValue<'a>);

impl<'a> FromSql<'a> for Column<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Converted<Self> {
        Ok(Self(match *kind {
            Type::BOOL => SqlValue::Integer(bool::from_sql(kind, raw)?.into()),
            Type::INT4 => SqlValue::Integer(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => SqlValue::Integer(i64::from_sql(kind, raw)?),
            Type::FLOAT8 => SqlValue::Real(f64::from_sql(kind, raw)?),
            Type::TEXT | Type::NAME => SqlValue::Text(unescaped(raw)),
            _ => SqlValue::Blob(raw),
        }))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl Columns for tokio_postgres::Row {
    fn value(&self, index: usize) -> SqlValue<'_> {
        let column = self.try_get::<_, Option<Column<'_>>>(index);
        column
            .ok()
            .flatten()
            .map_or(SqlValue::Null, |column| column.0)
    }
}

#[test]
fn escaping_is_reversible_and_keeps_order() {
    let texts = [
        "",
        "\0",
        "\0\u{1}",
        "\u{1}",
        "\u{1}\u{1}",
        "\u{2}",
        "a",
        "a\0b",
    ];
    assert!(texts.map(|text| escaped(text.as_bytes())).is_sorted());
    for text in texts {
        let stored = escaped(text.as_bytes());
        assert!(!stored.contains('\0') && unescaped(stored.as_bytes()) == text.as_bytes());
    }
}
