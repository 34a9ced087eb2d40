//! Arguments that several commands have.

use std::io::Read;

use memcore::{Filter, Metadata, Target};

use serde_json::{Value, json};

use crate::console::{Outcome, invalid};

/// One memory, by id or by key.
#[derive(clap::Args)]
pub struct TargetArgs {
    /// The memory's id, or a unique prefix or suffix of it
    #[arg(required_unless_present = "key")]
    id: Option<String>,
    /// Select the memory by its key instead
    #[arg(long, conflicts_with = "id")]
    key: Option<String>,
    /// Look in every project
    #[arg(long)]
    all_projects: bool,
}

impl TargetArgs {
    /// With `--key` there is no id argument, so the value parsed as the id belongs to the next
    /// positional argument. This removes and returns that value.
    pub fn take_argument_after_key(&mut self) -> Option<String> {
        self.id.take_if(|_| self.key.is_some())
    }

    pub fn target(&self) -> Target {
        let target = self.key.as_ref().map_or_else(
            || Target::id(self.id.clone().unwrap_or_default()),
            Target::key,
        );
        target.all_projects(self.all_projects)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Only these types
    #[arg(long = "type", short, value_name = "TYPE", value_delimiter = ',')]
    types: Vec<String>,
    /// Only with this tag; repeat it to require several
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Only these statuses: active, candidate, done, superseded, archived or all [default:
    /// active,candidate]
    #[arg(long, value_delimiter = ',')]
    status: Vec<String>,
    /// Created at or after this time, such as 2026-06-01, 7d or yesterday
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Created at or before this time; a date includes its whole day
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// First stored at or after this time, whenever it was created
    #[arg(long, value_name = "TIME")]
    stored_since: Option<String>,
    /// Only from this conversation
    #[arg(long)]
    session: Option<String>,
    /// Only about or from this peer
    #[arg(long)]
    peer: Option<String>,
    /// Act as this peer, and omit what is private to other peers
    #[arg(long, value_name = "PEER")]
    for_peer: Option<String>,
    /// Only on this topic
    #[arg(long)]
    topic: Option<String>,
    /// Only with a key that starts with this prefix
    #[arg(long, value_name = "PREFIX")]
    key_prefix: Option<String>,
    /// Only with this metadata: NAME=TEXT, NAME!=TEXT, a comparison such as 'stars>=3', or a JSON
    /// object, which may have operators such as $in
    #[arg(long, value_name = "NAME=VALUE")]
    metadata: Vec<String>,
    /// Only pinned memories
    #[arg(long)]
    pinned: bool,
    /// Look in every project
    #[arg(long)]
    all_projects: bool,
    /// Leave out the project `global`
    #[arg(long)]
    no_global: bool,
}

impl Filters {
    pub fn filter(self) -> Outcome<Filter> {
        let mut filter = Filter::new()
            .types(self.types)
            .tags(self.tags)
            .all_projects(self.all_projects)
            .status_words(&self.status)?;
        filter.since = self.since.map(Into::into);
        filter.until = self.until.map(Into::into);
        filter.stored_since = self.stored_since.map(Into::into);
        filter.session = self.session;
        filter.peer = self.peer;
        filter.topic = self.topic;
        filter.key_prefix = self.key_prefix;
        filter.pinned = self.pinned.then_some(true);
        filter.include_global = self.no_global.then_some(false);
        filter.metadata = metadata_filter(&self.metadata)?;
        filter.for_peer = self.for_peer;
        Ok(filter)
    }
}

/// As `metadata`, and also reads comparisons. Their value is a number if it looks like one.
fn metadata_filter(arguments: &[String]) -> Outcome<Metadata> {
    const OPERATORS: [(&str, &str); 5] = [
        (">=", "$gte"),
        ("<=", "$lte"),
        ("!=", "$ne"),
        (">", "$gt"),
        ("<", "$lt"),
    ];
    let mut filter = Metadata::new();
    for argument in arguments {
        let (name, rest) = argument.split_at(argument.find(['<', '>', '!', '=', '{']).unwrap_or(0));
        let comparison = OPERATORS
            .iter()
            .find_map(|(sign, operator)| Some((*operator, rest.strip_prefix(sign)?.trim())));
        let conditions = match comparison {
            None => match rest
                .strip_prefix('=')
                .and_then(|text| Some((text.parse::<serde_json::Number>().ok()?, text)))
            {
                Some((number, text)) if !name.is_empty() => {
                    Metadata::from_iter([(name.trim().to_owned(), json!({"$in": [number, text]}))])
                }
                _ => metadata(std::slice::from_ref(argument))?.unwrap_or_default(),
            },
            Some((operator, text)) => {
                let condition = match (operator, text.parse::<serde_json::Number>()) {
                    ("$ne", Ok(number)) => json!({"$nin": [number, text]}),
                    (_, Ok(number)) => json!({operator: {"$number": number}}),
                    (_, Err(_)) => json!({operator: text}),
                };
                Metadata::from_iter([(name.trim().to_owned(), condition)])
            }
        };
        for (name, condition) in conditions {
            match (filter.get_mut(&name), condition) {
                (Some(Value::Object(earlier)), Value::Object(more))
                    if more.keys().all(|name| !earlier.contains_key(name)) =>
                {
                    earlier.extend(more)
                }
                (Some(Value::Object(_)), _) | (Some(_), Value::Object(_)) => {
                    return Err(invalid(format!(
                        "--metadata has two conditions of one kind on {name}; give one JSON object, with $in or $nin for a list"
                    )));
                }
                (_, condition) => drop(filter.insert(name, condition)),
            }
        }
    }
    Ok(filter)
}

/// Merges `NAME=VALUE` pairs, whose values are strings, and JSON objects into one object.
pub fn metadata(arguments: &[String]) -> Outcome<Option<Metadata>> {
    let mut metadata = Metadata::new();
    for argument in arguments {
        match argument
            .split_once('=')
            .filter(|_| !argument.trim_start().starts_with('{'))
        {
            Some((name, value)) => drop(metadata.insert(name.to_owned(), value.into())),
            None => match serde_json::from_str::<Metadata>(argument) {
                Ok(object) => metadata.extend(object),
                Err(error) if error.to_string().starts_with("recursion limit") => {
                    return Err(memcore::limits::too_deep().into());
                }
                Err(_) => {
                    return Err(invalid(
                        "--metadata takes NAME=VALUE, or a JSON object such as {\"pr\": 812}",
                    ));
                }
            },
        }
    }
    Ok((!arguments.is_empty()).then_some(metadata))
}

/// The text itself or, for `-`, standard input without its last line break.
pub fn text_or_stdin(text: String) -> Outcome<String> {
    if text != "-" {
        return Ok(text);
    }
    // Read just past the limit, so that the library rejects oversized input and an endless stream
    // cannot hang the command.
    let max_bytes = memcore::limits::CONTENT_BYTES + 8;
    let mut bytes = Vec::new();
    std::io::stdin()
        .take(max_bytes as u64)
        .read_to_end(&mut bytes)?;
    if bytes.len() == max_bytes {
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    let text = memcore::decode_text(&bytes).map_err(|_| {
        invalid("standard input is not valid UTF-8; convert it first, for example with iconv")
    })?;
    Ok(strip_final_newline(&text).to_owned())
}

pub fn strip_final_newline(text: &str) -> &str {
    text.strip_suffix("\r\n")
        .or_else(|| text.strip_suffix('\n'))
        .unwrap_or(text)
}

/// Parses a vector written as `0.1,0.2` or as a JSON array.
pub fn vector(text: Option<String>) -> Outcome<Option<Vec<f32>>> {
    let numbers = |text: String| {
        text.trim()
            .trim_matches(['[', ']'])
            .split(',')
            .map(|number| number.trim().parse())
            .collect::<Result<_, _>>()
    };
    text.map(numbers).transpose().map_err(|_| {
        invalid("--vector takes numbers with commas between them, such as 0.1,-0.4,0.2")
    })
}

/// Resolves a path, with an optional line range, as a shell user expects. In a subfolder of a
/// checkout, a path that exists in that subfolder is rewritten relative to the checkout's root.
pub fn relative_to_checkout(path: String) -> String {
    let here = std::env::current_dir()
        .ok()
        .filter(|here| memcore::checkout_of(here).is_some_and(|root| root != *here));
    let inside = here.filter(|here| {
        here.join(memcore::FileRef::from(path.as_str()).path)
            .exists()
    });
    let from_root = |here: std::path::PathBuf| {
        Some(
            here.strip_prefix(memcore::checkout_of(&here)?)
                .ok()?
                .join(&path)
                .to_str()?
                .to_owned(),
        )
    };
    inside.and_then(from_root).unwrap_or(path)
}
