//! The machinery behind the operation table: dispatch by name, and the table's description as JSON.

use std::path::PathBuf;

use super::operations::OPERATIONS;
use super::reply::Reply;
use super::request::Request;
use crate::api::MemoryStore;
use crate::support::{Error, Result, quoted};

/// What the argument `project` means to an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProjectArgument {
    /// The operation runs on a handle that is scoped to that project.
    Scoped,
    /// The operation reads `project` as one of its own arguments, if it takes one at all.
    Own,
}

/// One row of the table.
pub struct Operation {
    pub name: &'static str,
    pub project: ProjectArgument,
    pub run: fn(&MemoryStore, Request) -> Result<Reply>,
    #[cfg(feature = "schema")]
    pub describe: fn(&mut crate::call::schema::Generators) -> serde_json::Value,
}

/// Builds `OPERATIONS` from rows of the form `Scoped fn name(store, arguments) -> Result { body }`.
///
/// `name: Type` is one argument, which may be omitted if its type is an `Option`. After a `;` come
/// structs whose fields are arguments. Each struct takes all remaining arguments, unless `= reader`
/// names a function that takes only some.
macro_rules! operations {
    ($(
        $(#[doc = $doc:literal])*
        $project:ident fn $name:ident(
            $store:ident $(, $argument:ident: $type:ty)*
            $(; $group:ident: $group_type:ty $(= $reader:path)?)*
        ) -> $result:ty $body:block
    )*) => {
        pub const OPERATIONS: &[crate::call::table::Operation] = &[$(crate::call::table::Operation {
            name: stringify!($name),
            project: crate::call::table::ProjectArgument::$project,
            run: |$store, #[allow(unused_mut)] mut request| {
                $(let $argument: $type = request.argument(stringify!($argument))?;)*
                $(let $group: $group_type = operations!(@read request $($reader)?)?;)*
                request.end()?;
                let result: Result<$result> = $body;
                result.map(Into::into)
            },
            #[cfg(feature = "schema")]
            describe: |generators| serde_json::json!({
                "description": concat!($($doc),*).trim(),
                "arguments": [$(generators.argument::<$type>(stringify!($argument))),*],
                "groups": [$(generators.requests.subschema_for::<$group_type>()),*],
                "result": generators.results.subschema_for::<$result>(),
            }),
        }),*];
    };
    (@read $request:ident) => { $request.read_rest() };
    (@read $request:ident $reader:path) => { $reader(&mut $request) };
}

/// Runs the [`MemoryStore`] method of this name.
///
/// Listing and bulk loading are [`Pages`](super::Pages) and [`Feed`](super::Feed).
pub fn run(store: &MemoryStore, operation: &str, mut request: Request) -> Result<Reply> {
    let Some(found) = OPERATIONS.iter().find(|known| known.name == operation) else {
        return Err(Error::invalid(format!(
            "there is no operation {}",
            quoted(operation)
        )));
    };
    let mut store = store.clone();
    if let Some(root) = request.take::<PathBuf>("root")? {
        // The root belongs to the project that the call is about. In `update`, `project` is instead
        // where the fragment moves to.
        let project = request.fields.get("project").and_then(|name| name.as_str());
        if let Some(project) = project.filter(|_| operation != "update") {
            store = store.scoped(project)?;
        }
        store = store.with_root(root)?;
    }
    if found.project == ProjectArgument::Scoped
        && let Some(project) = request.take::<String>("project")?
    {
        store = store.scoped(&project)?;
    }
    (found.run)(&store, request)
}
