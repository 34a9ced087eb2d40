//! Applies the stored verdicts to a linter's log: SARIF, reviewdog's rdjson and rdjsonl, or GitLab's
//! code quality report.

mod diagnostics;
mod flagged_code;
mod items;
mod matcher;
mod sarif;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use self::diagnostics::ReadItem;
use self::items::Items;
use self::matcher::{FileCache, Matcher};
use super::lookup::{Verdicts, all_records};
use crate::anchor::Tree;
use crate::engine::Handle;
use crate::model::Filter;
use crate::support::{Error, Result, Warning, limits};

/// A linter's log, with the verdicts applied to its results.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FilteredSarif {
    /// The log, as JSON text in the format that it came in.
    pub sarif: String,
    /// How many results the log had, in all of its runs.
    pub results: u64,
    /// How many results have the verdict `dismissed`, and were marked as suppressed or removed.
    pub suppressed: u64,
    /// How many results have the verdict `fixed`, and so have come back.
    pub regressions: u64,
    /// Problems that did not fail the call, such as flagged code that could not be read.
    pub warnings: Vec<Warning>,
}

enum Log<'a> {
    Sarif {
        runs: Items<'a>,
    },
    Diagnostics(Items<'a>, ReadItem),
    /// A valid log that lists no results.
    Empty,
}

/// The fields that tell the formats apart.
#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    version: Option<&'a RawValue>,
    runs: Option<&'a RawValue>,
    diagnostics: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
    source: Option<&'a RawValue>,
}

impl<'a> Log<'a> {
    fn read(text: &'a str) -> Result<Self> {
        let unknown = || {
            Error::invalid(
                "this is not a SARIF 2.1.0 log, rdjson or a GitLab code quality report; ask the \
                 tool for one of those, as with `ruff check --output-format sarif`",
            )
        };
        let invalid = |error| Error::invalid(format!("the log is not valid JSON: {error}"));
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
        let first = values
            .next()
            .ok_or_else(|| {
                Error::invalid(
                    "the log is empty; check that the linter ran, and wrote to this file or pipe",
                )
            })?
            .map_err(invalid)?;
        let outline = serde_json::from_str::<Outline<'a>>(first.get()).ok();
        let outline = outline.filter(|_| first.get().starts_with('{'));
        if outline
            .as_ref()
            .is_some_and(|outline| outline.version.is_none() && outline.message.is_some())
        {
            return Ok(Self::Diagnostics(
                Items::lines(text),
                diagnostics::reviewdog,
            ));
        }
        if let Some(more) = values.next() {
            let more = more.map_err(invalid)?.get();
            return Err(items::error_at(
                text,
                more,
                "a second log starts here; filter each on its own",
            ));
        }
        Ok(match outline {
            None if first.get().starts_with('[') => {
                Self::Diagnostics(Items::of(text, first, "the report")?, diagnostics::gitlab)
            }
            Some(Outline {
                version: Some(version),
                runs,
                ..
            }) if version.get() == "\"2.1.0\"" => match runs {
                Some(runs) => Self::Sarif {
                    runs: Items::of(text, runs, "runs")?,
                },
                None => Self::Empty,
            },
            Some(Outline {
                diagnostics: Some(list),
                ..
            }) => Self::Diagnostics(
                Items::of(text, list, "diagnostics")?,
                diagnostics::reviewdog,
            ),
            Some(Outline {
                version: None,
                source: Some(_),
                ..
            }) => Self::Empty,
            _ => return Err(unknown()),
        })
    }
}

/// Marks the dismissed results of a log as suppressed. With `drop`, or if the format has no such
/// mark, it removes them.
pub fn filter_sarif(store: &Handle, text: &str, drop: bool) -> Result<FilteredSarif> {
    limits::check_bytes("the SARIF log", text.len(), limits::SARIF_BYTES)?;
    let text = text.trim_start_matches('\u{feff}');
    let log = Log::read(text)?;
    let (config, records) = store.database().read(|reader| {
        let projects = store.scope(reader, &Filter::new(), true)?.ids();
        Ok((reader.config.clone(), all_records(reader, &projects)?))
    })?;
    let here = || {
        std::fs::canonicalize(".")
            .map(|here| Tree::new(&here, false))
            .map_err(|error| Error::io("open", ".".as_ref(), error))
    };
    let mut matcher = Matcher {
        store,
        rules: &config.rules,
        verdicts: Verdicts::loaded(records, store.now()),
        tree: store
            .tree_for(&config, &store.project_name(&config, None)?)
            .map_or_else(here, Ok)?,
        files: FileCache::default(),
        report: FilteredSarif::default(),
        unread: 0,
        applied: Vec::new(),
    };
    let sarif = match log {
        Log::Sarif { runs } => sarif::filter(text, runs, drop, &mut matcher)?,
        Log::Diagnostics(items, read) => diagnostics::filter(text, items, read, &mut matcher)?,
        Log::Empty => text.to_owned(),
    };
    store.note_use(matcher.applied);
    if matcher.unread > 0 {
        let message = format!(
            "the code of {} of the results is not in {}, so no verdict on code was applied to \
             them; give the root that the linter ran in",
            matcher.unread,
            matcher.tree.root().display()
        );
        matcher
            .report
            .warnings
            .push(Warning::new("code_unread", message));
    }
    Ok(FilteredSarif {
        sarif,
        ..matcher.report
    })
}
