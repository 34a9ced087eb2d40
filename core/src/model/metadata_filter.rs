//! Conditions on a fragment's metadata: plain values, nested objects and operators such as `$gte`.

use std::cmp::Ordering;

use serde_json::Value;

use super::fragment::Metadata;
use crate::support::{Error, Result, quoted};

/// JSON Schema and some serialisers give data these names, so they are fields and not operators.
const DOLLAR_FIELDS: [&str; 4] = ["$schema", "$id", "$ref", "$type"];

/// A text that spells a number, in the syntax that Rust and PostgreSQL share.
pub const DECIMAL: &str = "^-{0,1}[0-9]{1,30}([.][0-9]{1,30}){0,1}$";

/// What one field must be.
#[derive(Debug, Clone, PartialEq)]
pub enum FieldTest {
    IsObject,
    Exists(bool),
    OneOf(Vec<Value>),
    /// A missing field passes.
    NoneOf(Vec<Value>),
    /// `>`, `>=`, `<` or `<=`, which holds only between two numbers or two texts.
    Compares(&'static str, Value),
    /// The same with a number, for a field that is one or spells one, as a CSV cell does.
    ComparesAsNumber(&'static str, Value),
}

/// Tests that must all pass, each with the names that lead to its field.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct MetadataFilter(pub Vec<(Vec<String>, FieldTest)>);

impl MetadataFilter {
    pub fn parse(wanted: &Metadata) -> Result<Self> {
        let mut filter = Self::default();
        filter.add_fields(&[], wanted).map(|()| filter)
    }

    fn add_fields(&mut self, path: &[String], wanted: &Metadata) -> Result<()> {
        for (name, value) in wanted {
            if name.starts_with('$') && !DOLLAR_FIELDS.contains(&name.as_str()) {
                let test = FieldTest::of_operator(name, value)?;
                if path.is_empty() {
                    return Err(Error::invalid(format!(
                        "{name} needs a field; write {{\"stars\": {{\"{name}\": …}}}}"
                    )));
                }
                self.0.push((path.to_vec(), test));
                continue;
            }
            let path = [path, std::slice::from_ref(name)].concat();
            match value {
                Value::Object(fields) if fields.is_empty() => {
                    self.0.push((path, FieldTest::IsObject))
                }
                Value::Object(fields) => self.add_fields(&path, fields)?,
                _ => self.0.push((path, FieldTest::OneOf(vec![value.clone()]))),
            }
        }
        Ok(())
    }

    pub fn matches(&self, stored: &Value) -> bool {
        self.0.iter().all(|(path, test)| {
            test.passes(path.iter().try_fold(stored, |value, name| value.get(name)))
        })
    }
}

impl FieldTest {
    fn of_operator(operator: &str, operand: &Value) -> Result<Self> {
        let needs = |what: &str| {
            Err(Error::invalid(format!(
                "{operator} takes {what}; correct the metadata filter"
            )))
        };
        let sign = match (operator, operand) {
            ("$eq", _) => return Ok(Self::OneOf(vec![operand.clone()])),
            ("$ne", _) => return Ok(Self::NoneOf(vec![operand.clone()])),
            ("$in", Value::Array(values)) => return Ok(Self::OneOf(values.clone())),
            ("$nin", Value::Array(values)) => return Ok(Self::NoneOf(values.clone())),
            ("$in" | "$nin", _) => return needs("a list"),
            ("$exists", Value::Bool(exists)) => return Ok(Self::Exists(*exists)),
            ("$exists", _) => return needs("true or false"),
            ("$gt", _) => ">",
            ("$gte", _) => ">=",
            ("$lt", _) => "<",
            ("$lte", _) => "<=",
            _ => {
                return Err(Error::invalid(format!(
                    "unknown operator {} in the metadata filter; use $eq, $ne, $gt, $gte, $lt, $lte, $in, $nin or $exists",
                    quoted(operator)
                )));
            }
        };
        match operand {
            Value::Number(_) | Value::String(_) => Ok(Self::Compares(sign, operand.clone())),
            Value::Object(fields) if fields.len() == 1 && operand["$number"].is_number() => {
                Ok(Self::ComparesAsNumber(sign, operand["$number"].clone()))
            }
            _ => needs("a number or a text"),
        }
    }

    fn passes(&self, field: Option<&Value>) -> bool {
        let is_among = |values: &[Value]| {
            field.is_some_and(|field| values.iter().any(|value| is_equal(field, value)))
        };
        match self {
            Self::IsObject => field.is_some_and(Value::is_object),
            Self::Exists(exists) => field.is_some() == *exists,
            Self::OneOf(values) => is_among(values),
            Self::NoneOf(values) => !is_among(values),
            Self::ComparesAsNumber(sign, bound) => {
                let text = field
                    .and_then(Value::as_str)
                    .filter(|text| pattern!(DECIMAL).is_match(text));
                let spelled = text
                    .and_then(|text| text.parse::<f64>().ok())
                    .map(Value::from);
                Self::Compares(sign, bound.clone()).passes(spelled.as_ref().or(field))
            }
            Self::Compares(sign, bound) => match field.and_then(|field| compare(field, bound)) {
                Some(Ordering::Greater) => sign.starts_with('>'),
                Some(Ordering::Less) => sign.starts_with('<'),
                Some(Ordering::Equal) => sign.ends_with('='),
                None => false,
            },
        }
    }
}

fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        (Value::Number(a), Value::Number(b)) => match a.as_i128().zip(b.as_i128()) {
            Some((a, b)) => Some(a.cmp(&b)),
            None => a.as_f64()?.partial_cmp(&b.as_f64()?),
        },
        _ => None,
    }
}

/// JavaScript writes 1 where Python writes 1.0.
fn is_equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(_), Value::Number(_)) => compare(a, b) == Some(Ordering::Equal),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(name, a)| b.get(name).is_some_and(|b| is_equal(a, b)))
        }
        _ => a == b,
    }
}
