//! The arguments of one call.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::model::Target;
use crate::prompt::ContextRequest;
use crate::recall::Search;
use crate::review::DiffOptions;
use crate::support::{Error, Result, from_json, limits, quoted};
use crate::write::{Edit, NewFragment};

/// The arguments of one call, by name. A `null` counts as an omitted argument, except in the fields
/// that an edit can clear.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Request {
    /// The arguments as JSON values.
    pub fields: Map<String, Value>,
    /// The argument `vector`, for hosts that hold it as a buffer and so need not convert it to
    /// JSON.
    pub vector: Option<Vec<f32>>,
}

/// Whether a memory helped.
#[derive(serde::Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct Vote {
    /// Whether the memory helped.
    pub helpful: bool,
    /// Where the feedback was given, such as a comment's URL.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
}

impl Request {
    /// Makes a request from a JSON object of arguments. A JSON string is short for an object with
    /// that `content`.
    pub fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Object(fields) => Ok(Self {
                fields,
                vector: None,
            }),
            Value::String(_) => Ok(Self {
                fields: Map::from_iter([("content".to_owned(), value)]),
                vector: None,
            }),
            _ => Err(Error::invalid(
                "expected a text, or an object with the documented fields",
            )),
        }
    }

    /// Parses JSON text as [`from_value`](Self::from_value) expects it, or fails with
    /// `invalid_input`.
    pub fn from_text(json: &str) -> Result<Self> {
        Self::from_value(
            serde_json::from_str(json).map_err(|error| match error.to_string() {
                cause if cause.starts_with("recursion limit") => limits::too_deep(),
                cause => Error::invalid(format!(
                    "the request is not valid JSON, or holds a lone surrogate: {cause}"
                )),
            })?,
        )
    }

    /// Sets the argument `vector` from a buffer.
    #[must_use]
    pub fn with_vector(self, vector: Option<Vec<f32>>) -> Self {
        Self { vector, ..self }
    }

    /// Removes and parses one argument. Returns `None` if it is absent or null.
    pub(super) fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        self.fields
            .shift_remove(name)
            .filter(|value| !value.is_null())
            .map(|value| from_json(value).map_err(|error| error.about(name)))
            .transpose()
    }

    /// Removes and parses one argument, which may be omitted only if `T` can be null.
    pub(super) fn argument<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        match self.take(name)? {
            Some(value) => Ok(value),
            None => serde_json::from_value(Value::Null)
                .map_err(|_| Error::invalid(format!("{name} is missing; pass it"))),
        }
    }

    /// Removes all remaining arguments and parses them as `T`, which must refuse unknown fields.
    pub(super) fn read_rest<T: DeserializeOwned>(&mut self) -> Result<T> {
        std::mem::take(self).read()
    }

    pub(super) fn take_vector(&mut self) -> Result<Option<Vec<f32>>> {
        Ok(self.take("vector")?.or(self.vector.take()))
    }

    /// Moves the named arguments into a request of their own.
    pub(super) fn split_off(&mut self, names: &[&str]) -> Self {
        Self {
            fields: names
                .iter()
                .filter_map(|name| self.fields.shift_remove_entry(*name))
                .collect(),
            vector: None,
        }
    }

    /// Parses all arguments as `T`, which must refuse unknown fields.
    pub(super) fn read<T: DeserializeOwned>(self) -> Result<T> {
        self.read_keeping_nulls(&[])
    }

    /// As `read`, but passes on a null in the fields named in `clearable`.
    pub(super) fn read_keeping_nulls<T: DeserializeOwned>(
        mut self,
        clearable: &[&str],
    ) -> Result<T> {
        self.fields
            .retain(|name, value| !value.is_null() || clearable.contains(&name.as_str()));
        self.fields
            .extend(self.vector.map(|_| ("vector".to_owned(), Value::Null)));
        from_json(Value::Object(self.fields))
    }

    /// Fails if any argument is left, so that a misspelled one is never ignored.
    pub(super) fn end(self) -> Result<()> {
        match self.fields.iter().find(|(_, value)| !value.is_null()) {
            Some((name, _)) => Err(Error::invalid(format!(
                "unknown field {}; this call does not take it",
                quoted(name)
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn new_fragment(&mut self) -> Result<NewFragment> {
        Ok(NewFragment {
            vector: self.take_vector()?,
            ..self.read_rest()?
        })
    }

    pub(super) fn target(&mut self) -> Result<Target> {
        self.split_off(&["id", "key", "projects", "all_projects"])
            .read()
    }

    pub(super) fn edit(&mut self) -> Result<Edit> {
        let clearable = ["topic", "session", "peer", "expires_at"];
        Ok(Edit {
            vector: self.take_vector()?,
            ..std::mem::take(self).read_keeping_nulls(&clearable)?
        })
    }

    /// Splits off a call's own options, and reads the rest as a filter.
    fn options_and_filter(&mut self, options: &[&str]) -> Result<(Self, crate::model::Filter)> {
        let own = self.split_off(options);
        let listed = format!("expected one of `{}`, ", options.join("`, `"));
        let with_options = |error: Error| match error.message().starts_with("unknown field") {
            true => Error::invalid(error.message().replacen("expected one of ", &listed, 1)),
            false => error,
        };
        Ok((own, self.read_rest().map_err(with_options)?))
    }

    /// Reads a search. The filter's fields are top-level arguments, not a nested object.
    pub(super) fn search(&mut self) -> Result<Search> {
        let vector = self.take_vector()?;
        let (own, filter) = self.options_and_filter(&[
            "query",
            "limit",
            "mode",
            "min_similarity",
            "touch",
            "rerank",
        ])?;
        Ok(Search {
            vector,
            filter,
            ..own.read()?
        })
    }

    pub(super) fn diff_options(&mut self) -> Result<DiffOptions> {
        let (own, filter) = self.options_and_filter(&["budget", "limit"])?;
        Ok(DiffOptions {
            filter,
            ..own.read()?
        })
    }

    pub(super) fn context(&mut self) -> Result<ContextRequest> {
        let vector = self.take_vector()?;
        let (own, filter) =
            self.options_and_filter(&["query", "budget", "touch", "card", "conversations"])?;
        Ok(ContextRequest {
            vector,
            filter,
            ..own.read()?
        })
    }
}
