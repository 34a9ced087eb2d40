//! `review`: memories for a diff, verdicts on findings, linters' logs and stale anchors.

use std::io::Read;
use std::path::{Path, PathBuf};

use memcore::call::from_json;
use memcore::{
    CheckedFinding, DiffOptions, Error, ErrorKind, Fragment, ReviewFinding, Verdict, decode_code,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Invocation;
use super::review_learning::Learning;
use super::shared::{Filters, relative_to_checkout};
use crate::console::{Outcome, Stop, invalid};
use crate::render::{count, one_line, printable};

#[derive(clap::Args)]
pub struct Review {
    #[command(subcommand)]
    action: Option<Action>,
    /// A unified diff [default: standard input]
    diff: Option<PathBuf>,
    /// Maximum number of tokens to print [default: 2000]
    #[arg(long, value_name = "TOKENS")]
    budget: Option<usize>,
    /// The most memories for each file [default: 4, besides those that name the file]
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    #[command(flatten)]
    filters: Filters,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Record the team's verdict on a finding
    #[command(after_help = "Example:\n  \
        memcore review record \"Unused import\" dismissed --path 'tests/**' --rule F401 --reason \
        fixtures\n  \
        memcore review record --from verdicts.jsonl")]
    Record(Box<Record>),
    /// Show each finding's verdict, if it has one, and related verdicts
    #[command(after_help = "Example:\n  memcore review check findings.json --json")]
    Check {
        /// A JSON array, or JSON Lines, of {finding, path, rule, code} [default: standard input]
        file: Option<PathBuf>,
    },
    /// Pass a linter's log through, with dismissed results marked as suppressed or removed
    #[command(after_help = "Example:\n  memcore review filter --drop ruff.sarif > filtered.sarif")]
    Filter {
        /// SARIF 2.1.0, rdjson, rdjsonl or a GitLab code quality report [default: standard input]
        file: Option<PathBuf>,
        /// Remove dismissed results from SARIF too, as code scanning and reviewdog need
        #[arg(long)]
        drop: bool,
    },
    #[command(flatten)]
    Learning(Learning),
    /// Show whether the code that each memory is anchored to is fresh, moved, changed or gone
    #[command(after_help = "Example:\n  memcore review stale")]
    Stale,
}

#[derive(clap::Args)]
struct Record {
    /// The finding's text
    #[arg(required_unless_present_any = ["from", "finding"])]
    text: Option<String>,
    /// accepted, dismissed or fixed
    #[arg(value_name = "VERDICT", required_unless_present_any = ["from", "verdict"])]
    word: Option<Verdict>,
    /// The text, as an option
    #[arg(long, conflicts_with = "text", allow_hyphen_values = true)]
    finding: Option<String>,
    /// The verdict, as an option
    #[arg(long, conflicts_with = "word")]
    verdict: Option<Verdict>,
    /// A file, a folder or a glob [default: every file]
    #[arg(long)]
    path: Option<String>,
    /// The reason for the verdict
    #[arg(long)]
    reason: Option<String>,
    /// The linter's rule; without --code, the verdict covers the whole rule
    #[arg(long)]
    rule: Option<String>,
    /// The flagged code
    #[arg(long, allow_hyphen_values = true)]
    code: Option<String>,
    /// An idempotency key
    #[arg(long)]
    key: Option<String>,
    /// Who gave the verdict
    #[arg(long)]
    peer: Option<String>,
    /// Where it was given, such as a pull request's URL
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// When it was given [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// When the verdict expires, such as 90d
    #[arg(long, value_name = "TIME")]
    expires_at: Option<String>,
    /// Read verdicts from a JSON array or JSON Lines with these fields, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = [
        "text", "finding", "verdict", "path", "reason", "rule", "code", "key", "peer",
        "reference", "at", "expires_at",
    ])]
    from: Option<PathBuf>,
}

impl Review {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let console = call.console;
        match self.action {
            None => {
                let mut options = DiffOptions::new().filter(self.filters.filter()?);
                (options.budget, options.limit) = (self.budget, self.limit);
                let diff = read_bytes(self.diff.as_deref(), "a diff")?;
                let found = call
                    .existing_or_empty()?
                    .for_diff_with(&decode_code(&diff), options)?;
                console.warn_all(&found.warnings);
                console.show(&found, |found| printable(found.markdown.trim_end()))?;
                match (found.markdown.is_empty(), found.omitted) {
                    (_, more @ 1..) => console.note(format_args!(
                        "{} did not fit the budget.",
                        count(more, "more fragment")
                    )),
                    (true, _) if found.sampled => {
                        console.note("No memory bears on its paths, or on a sample of its hunks.")
                    }
                    (true, _) => console.note("No memory bears on this change."),
                    _ => {}
                }
                Ok(())
            }
            Some(Action::Record(record)) => record.run(call),
            Some(Action::Check { file }) => {
                let findings = parse_items(&read_words(file.as_deref(), "findings")?)?
                    .into_iter()
                    .collect::<Result<Vec<ReviewFinding>, _>>()?;
                let checked = call.existing_or_empty()?.check_findings(&findings)?;
                checked
                    .first()
                    .into_iter()
                    .for_each(|first| console.warn_all(&first.warnings));
                console.show(&checked, |checked| {
                    findings
                        .iter()
                        .zip(checked)
                        .map(describe)
                        .collect::<Vec<_>>()
                        .join("\n")
                })
            }
            Some(Action::Learning(learning)) => learning.run(call),
            Some(Action::Filter { file, drop }) => {
                let filtered = call.existing_or_empty()?.filter_sarif_with(
                    &words(&read_bytes(file.as_deref(), "a linter's log")?, "log")?,
                    drop,
                )?;
                console.warn_all(&filtered.warnings);
                let log = memcore::call::harmless(filtered.sarif);
                // JSON Lines with every result removed is an empty file.
                if !log.trim().is_empty() {
                    console.line(log.trim_end())?;
                }
                console.note(format_args!(
                    "{}: {} suppressed, {}.",
                    count(filtered.results, "result"),
                    filtered.suppressed,
                    count(filtered.regressions, "regression")
                ));
                Ok(())
            }
            Some(Action::Stale) => {
                let store = call.existing_or_empty()?;
                let anchored = store.stale()?;
                let entry = |fragment: &Fragment| {
                    let files = fragment.files.iter().filter_map(|file| {
                        let place = file
                            .moved_to
                            .as_ref()
                            .map(|place| format!(" to {place}"))
                            .unwrap_or_default();
                        Some(format!(
                            "\n    {}",
                            one_line(&format!("{file}: {}{place}", file.freshness?))
                        ))
                    });
                    call.lines(&store).line("", fragment) + &files.collect::<String>()
                };
                console.show(&anchored, |anchored| {
                    anchored.iter().map(entry).collect::<Vec<_>>().join("\n")
                })?;
                match anchored
                    .iter()
                    .filter(|fragment| fragment.is_stale())
                    .count()
                {
                    0 => console.note("Nothing is stale."),
                    stale => console.note(format_args!(
                        "{stale} stale. `memcore confirm ID` says that one still holds; or edit \
                         or rm it."
                    )),
                }
                Ok(())
            }
        }
    }
}

impl Record {
    fn run(self, call: &Invocation<'_>) -> Outcome {
        let outcome = |added: &memcore::Added| {
            format!(
                "{} {}",
                added.outcome,
                added.id.as_deref().unwrap_or_default()
            )
        };
        if let Some(file) = self.from {
            let reviews = parse_items::<memcore::Review>(&read_words(Some(&file), "verdicts")?)?;
            let store = call.create()?;
            let mut all = Vec::new();
            let total = reviews.len();
            for (position, review) in reviews.into_iter().enumerate() {
                match review.and_then(|review| {
                    store
                        .record_review(review)
                        .map_err(|error| with_item_number(position, &error))
                }) {
                    Err(error)
                        if matches!(
                            error.kind(),
                            ErrorKind::InvalidInput | ErrorKind::Conflict
                        ) =>
                    {
                        call.console.error(&error)
                    }
                    added => all.push(added?),
                }
            }
            all.iter()
                .for_each(|added| call.console.warn_all(&added.warnings));
            call.console.show(&all, |all| {
                all.iter().map(outcome).collect::<Vec<_>>().join("\n")
            })?;
            return if all.len() == total {
                Ok(())
            } else {
                Err(Stop::Reported)
            };
        }
        let verdict = self
            .word
            .or(self.verdict)
            .ok_or_else(|| invalid("the verdict is missing; give accepted, dismissed or fixed"))?;
        let mut review =
            memcore::Review::new(self.text.or(self.finding).unwrap_or_default(), verdict);
        review.path = self.path.map(relative_to_checkout);
        review.reason = self.reason;
        review.rule = self.rule;
        review.code = self.code;
        review.key = self.key;
        review.peer = self.peer;
        review.reference = self.reference;
        review.at = self.at.map(Into::into);
        review.expires_at = self.expires_at.map(Into::into);
        let added = call.create()?.record_review(review)?;
        call.console.warn_all(&added.warnings);
        call.console.show(&added, outcome)
    }
}

fn describe((finding, checked): (&ReviewFinding, &CheckedFinding)) -> String {
    let state = match &checked.verdict {
        _ if checked.regression => "regression",
        current => current
            .as_ref()
            .map_or("new", |current| current.verdict.as_str()),
    };
    let reason = checked
        .verdict
        .iter()
        .filter_map(|current| current.reason.as_ref())
        .map(|reason| format!("\n    because {}", one_line(reason)));
    let related = checked.related.iter().map(|earlier| {
        format!(
            "\n    related, {}: {}",
            earlier.verdict,
            one_line(&earlier.finding)
        )
    });
    format!(
        "{state:<11}{}  {}{}",
        one_line(finding.path.as_deref().unwrap_or_default()),
        one_line(&finding.finding),
        reason.chain(related).collect::<String>()
    )
}

/// Reads what holds words that are to be stored or matched, and so must not be garbled.
fn read_words(file: Option<&Path>, what: &str) -> Outcome<String> {
    Ok(words(&read_bytes(file, what)?, what)?.into_owned())
}

fn words<'a>(bytes: &'a [u8], what: &str) -> Outcome<std::borrow::Cow<'a, str>> {
    memcore::decode_text(bytes)
        .map_err(|error| invalid(format!("cannot read the {what}: {}", error.message())))
}

pub(super) fn read_bytes(file: Option<&Path>, what: &str) -> Outcome<Vec<u8>> {
    let input: Box<dyn Read> = match file.filter(|file| *file != Path::new("-")) {
        Some(file) => Box::new(std::fs::File::open(file).map_err(|error| {
            let kind = if error.kind() == std::io::ErrorKind::NotFound {
                ErrorKind::NotFound
            } else {
                ErrorKind::Io
            };
            Error::new(
                kind,
                format!("cannot read {}: {error}; check the path", file.display()),
            )
        })?),
        None if std::io::IsTerminal::is_terminal(&std::io::stdin()) => {
            return Err(invalid(format!("pipe {what} in, or name a file")));
        }
        None => Box::new(std::io::stdin()),
    };
    let mut bytes = Vec::new();

    // Read just past the largest limit, so that the library rejects oversized input.
    input
        .take(memcore::limits::SARIF_BYTES as u64 + 8)
        .read_to_end(&mut bytes)?;
    bytes.shrink_to_fit();
    // UTF-16 shrinks as it is decoded, so the library would not see that it was cut.
    if bytes.len() > memcore::limits::SARIF_BYTES
        && decode_code(&bytes).len() <= memcore::limits::SARIF_BYTES
    {
        return Err(invalid(
            "the input is over the limit of 256 MiB; save it as UTF-8, or split it",
        ));
    }
    Ok(bytes)
}

fn with_item_number(position: usize, error: &Error) -> Error {
    Error::new(error.kind(), format!("item {}: {error}", position + 1))
}

/// Parses the objects of a JSON array or of JSON Lines. Each item may fail separately.
fn parse_items<T: DeserializeOwned>(text: &str) -> Outcome<Vec<memcore::Result<T>>> {
    if text.len() > memcore::limits::LINE_BYTES {
        return Err(invalid("the input is over the limit of 64 MiB; split it"));
    }
    memcore::limits::check_json(text.as_bytes())?;
    let values = serde_json::Deserializer::from_str(text)
        .into_iter()
        .collect::<Result<Vec<Value>, _>>();
    let values =
        values.map_err(|error| invalid(format!("the input is not valid JSON: {error}")))?;
    let items = values.into_iter().flat_map(|value| {
        if let Value::Array(items) = value {
            items
        } else {
            vec![value]
        }
    });
    Ok(items
        .enumerate()
        .map(|(position, item)| from_json(item).map_err(|error| with_item_number(position, &error)))
        .collect())
}
