//! The operation table as JSON Schema. `scripts/generate` makes the bindings' types from it.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::operations::OPERATIONS;
use super::table::ProjectArgument;
use crate::admin::OpenOptions;
use crate::recall::List;
use crate::support::Progress;
use crate::write::BulkOptions;

/// Separate schema generators for requests and results, because a type such as `FileRef` accepts
/// more forms as input than it has as output.
pub struct Generators {
    pub requests: SchemaGenerator,
    pub results: SchemaGenerator,
}

impl Generators {
    /// Describes one named argument of an operation.
    pub fn argument<T: JsonSchema + DeserializeOwned>(&mut self, name: &str) -> Value {
        json!({
            "name": name,
            "required": serde_json::from_value::<T>(Value::Null).is_err(),
            "is_path": std::any::type_name::<T>().contains("PathBuf"),
            "schema": self.requests.subschema_for::<T>(),
        })
    }
}

/// Every operation with its arguments and result, and the definitions of their types.
///
/// Each operation also takes `root`, and one that is `scoped` takes `project`.
pub fn schema() -> Value {
    let settings = |path: &'static str| {
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = path.into())
    };
    let mut generators = Generators {
        requests: settings("/requests").for_deserialize().into_generator(),
        results: settings("/results").for_serialize().into_generator(),
    };
    let mut operations = Map::new();
    for operation in OPERATIONS {
        let mut description = (operation.describe)(&mut generators);
        description["scoped"] = (operation.project == ProjectArgument::Scoped).into();
        operations.insert(operation.name.to_owned(), description);
    }
    // Opening, listing and bulk loading are not single calls, so the table lacks their types.
    generators
        .requests
        .subschema_for::<(OpenOptions, List, BulkOptions)>();
    generators.results.subschema_for::<Progress>();
    json!({
        "operations": operations,
        "requests": generators.requests.take_definitions(true),
        "results": generators.results.take_definitions(true),
    })
}
