//! Every setting: its name, where it lives, its default and what it accepts.

use serde_json::{Value, json};

use crate::privacy;
use crate::support::{Error, Result, quoted};

pub const MODEL: &str = "model";
pub const FILTER_PATTERNS: &str = "filter_patterns";
pub const MASK_PATTERNS: &str = "mask_patterns";
pub const EXCLUDE: &str = "exclude";
pub const INDEX: &str = "index";
pub const MIN_SIMILARITY: &str = "min_similarity";
pub const INJECT_CANDIDATES: &str = "inject_candidates";
pub const RECALL_LIMIT: &str = "recall.limit";
pub const RECALL_BUDGET: &str = "recall.budget";
pub const RECALL_MODE: &str = "recall.mode";
pub const RECALL_CADENCE: &str = "recall.cadence";
pub const RECALL_CONVERSATIONS: &str = "recall.conversations";
pub const CAPTURE_NOTICE: &str = "capture.notice";
pub const CAPTURE_MODE: &str = "capture.mode";
pub const CAPTURE_INTERVAL: &str = "capture.interval";
pub const MIN_LENGTH: &str = "capture.min_length";
pub const MAX_LENGTH: &str = "capture.max_length";
pub const RETENTION_DAYS: &str = "capture.retention_days";
pub const EXTRACTOR: &str = "capture.extractor";
pub const REVIEW_JUDGE: &str = "review.judge";
pub const REVIEW_TRUST_REACTIONS: &str = "review.trust_reactions";
pub const SYNTHESIS: &str = "synthesis.mode";
pub const PEER_DEFAULT: &str = "peer.default";
pub const PEER_PIN: &str = "peer.pin";
pub const PEER_PREFIX: &str = "peer.prefix";
pub const REFLECT_CADENCE: &str = "reflect.cadence";
pub const SESSION_STRATEGY: &str = "session.strategy";
pub const RETRO_LANGUAGE: &str = "retro.language";
pub const SYNC_TARGET: &str = "sync.target";
pub const THRESHOLD: &str = "forget.threshold";
pub const CAPACITY: &str = "forget.capacity";
pub const GRACE_DAYS: &str = "forget.grace_days";
pub const STRENGTH: &str = "forget.strength";
pub const OFFLINE: &str = "offline";
pub const ENGINE: &str = "runtime.engine";
pub const LIBRARY: &str = "runtime.library";
pub const EMBED_TIMEOUT: &str = "embed.timeout";
pub const LLM_PROVIDER: &str = "llm.provider";
pub const LLM_MODEL: &str = "llm.model";
pub const LLM_API_VERSION: &str = "llm.api_version";
pub const LLM_COMMAND: &str = "llm.command";
pub const LLM_TIMEOUT: &str = "llm.timeout";
pub const HALF_LIFE_PREFIX: &str = "half_life.";

/// The built-in types, with their half-lives in days.
pub const HALF_LIVES: [(&str, f64); 7] = [
    ("decision", 365.0),
    ("review", 365.0),
    ("insight", 180.0),
    ("code", 60.0),
    ("todo", 30.0),
    ("session_summary", 21.0),
    ("tool_probability", 3.0),
];

/// Where a setting is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    /// In the store, with one value for all projects.
    Store,
    /// In the store, and a project may have its own value.
    Project,
    /// In `config.toml`, because a store that someone else wrote must not make this machine load
    /// code or go online.
    Machine,
}

/// The values that a setting accepts.
#[derive(Clone, Copy)]
enum Accepts {
    Flag,
    /// A whole number of 1 or more.
    Count,
    /// A number between this minimum and maximum, inclusive.
    Number(f64, f64),
    /// A number of days that is at least this minimum, or `inf`.
    Days(f64),
    Word(&'static [&'static str]),
    Text,
    /// A text without a secret.
    Name,
    Url,
    /// The name of an environment variable.
    Variable,
    Patterns,
    Projects,
    /// Read-only as a setting. `set_model` changes it.
    Model,
}

pub struct Definition {
    pub name: &'static str,
    pub home: Home,
    accepts: Accepts,
    /// The default value as JSON. A default of `null` also lets the setting be set to `none`.
    default: &'static str,
    pub help: &'static str,
}

const fn define(
    name: &'static str,
    home: Home,
    accepts: Accepts,
    default: &'static str,
    help: &'static str,
) -> Definition {
    Definition {
        name,
        home,
        accepts,
        default,
        help,
    }
}

pub static DEFINITIONS: &[Definition] = &[
    define(
        MODEL,
        Home::Store,
        Accepts::Model,
        "\"multilingual\"",
        "The embedding model; change it with `set_model(NAME)`",
    ),
    define(
        FILTER_PATTERNS,
        Home::Store,
        Accepts::Patterns,
        "[]",
        "Regular expressions; a write that matches one is not stored",
    ),
    define(
        MASK_PATTERNS,
        Home::Store,
        Accepts::Patterns,
        "[]",
        "Regular expressions whose matches are masked like secrets",
    ),
    define(
        EXCLUDE,
        Home::Store,
        Accepts::Projects,
        "[]",
        "Projects, and all below them, that get no capture, context, sync or agents' tools",
    ),
    define(
        INDEX,
        Home::Project,
        Accepts::Word(&["auto", "scan", "hnsw"]),
        "\"auto\"",
        "How vectors are searched: auto, scan or hnsw",
    ),
    define(
        MIN_SIMILARITY,
        Home::Project,
        Accepts::Number(-1.0, 1.0),
        "null",
        "Minimum cosine similarity for a hit without keywords; none uses the model's",
    ),
    define(
        INJECT_CANDIDATES,
        Home::Project,
        Accepts::Flag,
        "false",
        "Whether context holds unconfirmed fragments",
    ),
    define(
        RECALL_LIMIT,
        Home::Project,
        Accepts::Count,
        "5",
        "Hits that a search returns, and memories that a prompt is given",
    ),
    define(
        RECALL_BUDGET,
        Home::Project,
        Accepts::Count,
        "2000",
        "Tokens that context may take",
    ),
    define(
        RECALL_MODE,
        Home::Project,
        Accepts::Word(&["hybrid", "context", "tools"]),
        "\"hybrid\"",
        "How agents recall: context (injection only), tools (only when asked) or hybrid",
    ),
    define(
        RECALL_CADENCE,
        Home::Project,
        Accepts::Count,
        "1",
        "Inject memories once in this many prompts",
    ),
    define(
        RECALL_CONVERSATIONS,
        Home::Project,
        Accepts::Flag,
        "true",
        "Whether injections quote earlier conversations",
    ),
    define(
        CAPTURE_NOTICE,
        Home::Project,
        Accepts::Flag,
        "true",
        "Whether a line tells you what was remembered",
    ),
    define(
        CAPTURE_MODE,
        Home::Project,
        Accepts::Word(&["auto", "explicit", "off"]),
        "\"auto\"",
        "What conversations yield: auto, explicit (only \"remember this\") or off (not even turns)",
    ),
    define(
        CAPTURE_INTERVAL,
        Home::Project,
        Accepts::Count,
        "1",
        "Hooks extract memories after this many of the user's turns",
    ),
    define(
        MIN_LENGTH,
        Home::Project,
        Accepts::Count,
        "12",
        "The shortest statement to capture, in characters; a CJK one counts as two",
    ),
    define(
        MAX_LENGTH,
        Home::Project,
        Accepts::Count,
        "600",
        "The longest statement to capture",
    ),
    define(
        RETENTION_DAYS,
        Home::Project,
        Accepts::Days(0.0),
        "90",
        "Days for which turns are kept, or inf; with 0, only until they are extracted",
    ),
    define(
        EXTRACTOR,
        Home::Project,
        Accepts::Word(&["auto", "builtin"]),
        "\"auto\"",
        "auto (the LLM, if this machine has one) or builtin",
    ),
    define(
        REVIEW_JUDGE,
        Home::Project,
        Accepts::Word(&["auto", "off"]),
        "\"auto\"",
        "Whether this machine's LLM, if it has one, judges reworded findings: auto or off",
    ),
    define(
        REVIEW_TRUST_REACTIONS,
        Home::Project,
        Accepts::Flag,
        "true",
        "Whether a thumbs-down on a bot's comment dismisses it when the import does not say who \
         gave it",
    ),
    define(
        SYNTHESIS,
        Home::Project,
        Accepts::Word(&["auto", "off"]),
        "\"auto\"",
        "Whether this machine's LLM, if it has one, writes answers, reflections and overviews: \
         auto or off",
    ),
    define(
        PEER_DEFAULT,
        Home::Project,
        Accepts::Name,
        "null",
        "The user to assume when no peer is named",
    ),
    define(
        PEER_PIN,
        Home::Project,
        Accepts::Flag,
        "false",
        "Whether every user's message is the default user's, whatever name it has",
    ),
    define(
        PEER_PREFIX,
        Home::Project,
        Accepts::Name,
        "null",
        "A prefix for the names of unknown speakers",
    ),
    define(
        REFLECT_CADENCE,
        Home::Project,
        Accepts::Count,
        "null",
        "A peer is reflected on after this many turns; none turns that off",
    ),
    define(
        SESSION_STRATEGY,
        Home::Project,
        Accepts::Word(&["session", "directory", "repository", "global"]),
        "\"session\"",
        "How ingested messages are grouped into sessions: session, directory, repository or global",
    ),
    define(
        RETRO_LANGUAGE,
        Home::Project,
        Accepts::Word(&["en", "zh", "ko"]),
        "\"en\"",
        "The language of retrospectives' headings: en, zh or ko",
    ),
    define(
        THRESHOLD,
        Home::Project,
        Accepts::Number(0.0, 1.0),
        "0.05",
        "A sweep archives fragments whose survival is below this",
    ),
    define(
        CAPACITY,
        Home::Project,
        Accepts::Count,
        "null",
        "Live fragments that a sweep leaves in a project",
    ),
    define(
        GRACE_DAYS,
        Home::Project,
        Accepts::Number(0.0, 1e6),
        "90",
        "Days from archiving to deletion",
    ),
    define(
        STRENGTH,
        Home::Project,
        Accepts::Number(0.0, 1e3),
        "1",
        "Multiplies the speed of fading; 0 turns it off",
    ),
    define(
        SYNC_TARGET,
        Home::Machine,
        Accepts::Name,
        "null",
        "The folder or git remote to sync with, where none is named",
    ),
    define(
        OFFLINE,
        Home::Machine,
        Accepts::Flag,
        "false",
        "Never download a model",
    ),
    define(
        ENGINE,
        Home::Machine,
        Accepts::Word(&["auto", "native", "ort", "rten"]),
        "\"auto\"",
        "What runs the model: auto, native, ort or rten",
    ),
    define(
        LIBRARY,
        Home::Machine,
        Accepts::Text,
        "null",
        "The path of the ONNX Runtime library",
    ),
    define(
        "embed.url",
        Home::Machine,
        Accepts::Url,
        "null",
        "The base of the API for an api:NAME model, such as http://localhost:11434/v1",
    ),
    define(
        "embed.key_variable",
        Home::Machine,
        Accepts::Variable,
        "null",
        "The variable that holds that API's key; none uses OPENAI_API_KEY, if it is set",
    ),
    define(
        "embed.key_header",
        Home::Machine,
        Accepts::Word(&["authorization", "x-api-key", "api-key"]),
        "\"authorization\"",
        "The header that carries that key",
    ),
    define(
        EMBED_TIMEOUT,
        Home::Machine,
        Accepts::Number(0.1, 3600.0),
        "30",
        "Seconds for one batch of texts, retries included",
    ),
    define(
        LLM_PROVIDER,
        Home::Machine,
        Accepts::Word(&["anthropic", "openai", "claude"]),
        "null",
        "anthropic, openai (or a compatible server), claude (runs claude -p) or none",
    ),
    define(
        LLM_MODEL,
        Home::Machine,
        Accepts::Text,
        "null",
        "The LLM's name; openai needs one, and the others default to Haiku",
    ),
    define(
        "llm.url",
        Home::Machine,
        Accepts::Url,
        "null",
        "The API's base, such as http://localhost:11434/v1; none uses the provider's",
    ),
    define(
        "llm.key_variable",
        Home::Machine,
        Accepts::Variable,
        "null",
        "The variable that holds the key; none uses ANTHROPIC_API_KEY or OPENAI_API_KEY",
    ),
    define(
        "llm.key_header",
        Home::Machine,
        Accepts::Word(&["authorization", "x-api-key", "api-key"]),
        "\"authorization\"",
        "The header that carries the key",
    ),
    define(
        LLM_API_VERSION,
        Home::Machine,
        Accepts::Text,
        "\"2026-10-21\"",
        "The anthropic-version header",
    ),
    define(
        LLM_COMMAND,
        Home::Machine,
        Accepts::Text,
        "\"claude\"",
        "The program that the provider claude runs",
    ),
    define(
        LLM_TIMEOUT,
        Home::Machine,
        Accepts::Number(0.1, 3600.0),
        "45",
        "Seconds for one answer, retries included",
    ),
];

static HALF_LIFE: Definition = define(
    "half_life.TYPE",
    Home::Project,
    Accepts::Days(f64::MIN_POSITIVE),
    "null",
    "Idle days in which this type's survival halves, or inf",
);

pub fn definition(name: &str) -> Result<&'static Definition> {
    if let Some(kind) = name.strip_prefix(HALF_LIFE_PREFIX) {
        let is_name = (1..=64).contains(&kind.len())
            && kind
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_');
        if !is_name {
            return Err(Error::invalid(format!(
                "{} cannot name a type; use up to 64 lower-case letters, digits and _",
                quoted(kind)
            )));
        }
        return Ok(&HALF_LIFE);
    }
    DEFINITIONS
        .iter()
        .find(|definition| definition.name == name)
        .ok_or_else(|| {
            let known: Vec<_> = DEFINITIONS
                .iter()
                .chain([&HALF_LIFE])
                .map(|definition| definition.name)
                .collect();
            Error::invalid(format!(
                "unknown setting {}; use one of: {}",
                quoted(name),
                known.join(", ")
            ))
        })
}

pub fn default_of(name: &str) -> Value {
    match name.strip_prefix(HALF_LIFE_PREFIX) {
        Some(kind) => HALF_LIVES
            .iter()
            .find(|(known, _)| *known == kind)
            .map_or(Value::Null, |(_, days)| json_number(*days)),
        None => definition(name)
            .ok()
            .and_then(|definition| serde_json::from_str(definition.default).ok())
            .unwrap_or_default(),
    }
}

/// Validates a value, and returns it in its stored form. A string is parsed as the setting's type,
/// because a shell can pass only strings.
pub fn check(name: &str, value: &Value) -> Result<Value> {
    let definition = definition(name)?;
    let word = value.as_str().map(|text| text.trim().to_ascii_lowercase());
    let text = value
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty());
    let number = value.as_f64().or_else(|| word.as_ref()?.parse().ok());
    let is_none = value.is_null() || matches!(word.as_deref(), Some("none" | "null"));
    if is_none && definition.default == "null" && !matches!(definition.accepts, Accepts::Days(_)) {
        return Ok(Value::Null);
    }
    let (checked, wanted) = match definition.accepts {
        Accepts::Model => {
            return Err(Error::invalid(
                "changing the model re-embeds the store; run `set_model(NAME)`",
            ));
        }
        Accepts::Flag => (
            value
                .as_bool()
                .or_else(|| read_flag(word.as_deref()?))
                .map(Value::Bool),
            "true or false".to_owned(),
        ),
        Accepts::Count => (
            number
                .filter(|n| (1.0..=1e12).contains(n) && n.fract() == 0.0)
                .map(json_number),
            "a whole number of 1 or more".to_owned(),
        ),
        Accepts::Number(min, max) => (
            number.filter(|n| (min..=max).contains(n)).map(json_number),
            format!("a number from {min} to {max}"),
        ),
        Accepts::Days(min) => {
            let days = number.filter(|days| *days >= min).map(|days| {
                if days.is_finite() {
                    json_number(days)
                } else {
                    json!("inf")
                }
            });
            (
                days,
                format!(
                    "a number of days{}, or inf",
                    if min > 0.0 { " above 0" } else { "" }
                ),
            )
        }
        Accepts::Word(words) => (
            word.filter(|word| words.contains(&word.as_str()))
                .map(Value::String),
            format!("one of: {}", words.join(", ")),
        ),
        Accepts::Text => (text.map(Value::from), "a text".to_owned()),
        Accepts::Name => (
            text.map(|text| privacy::check_identifier(name, text).map(|()| text.into()))
                .transpose()?,
            "a text".to_owned(),
        ),
        Accepts::Url => {
            let is_url = |url: &&str| {
                url.split_once("://").is_some_and(|(scheme, rest)| {
                    ["http", "https"].contains(&scheme)
                        && !rest.is_empty()
                        && !rest.contains(['@', ' ', '?'])
                })
            };
            (
                text.filter(is_url).map(Value::from),
                "an http or https URL, without credentials or a query".to_owned(),
            )
        }
        Accepts::Variable => {
            let is_name = |name: &&str| {
                name.chars()
                    .all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
            };
            (
                text.filter(is_name).map(Value::from),
                "the name of a variable, such as MY_KEY, and never the key".to_owned(),
            )
        }
        Accepts::Patterns | Accepts::Projects => {
            let texts = read_list(value);
            for text in texts.iter().flatten() {
                match definition.accepts {
                    Accepts::Patterns => {
                        drop(privacy::compile(text).map_err(|error| error.about(name))?)
                    }
                    _ => privacy::check_identifier("project", text)?,
                }
            }
            (
                texts.map(Value::from),
                "a text or a list of texts".to_owned(),
            )
        }
    };
    checked.ok_or_else(|| Error::invalid(format!("{name} must be {wanted}")))
}

pub fn read_flag(word: &str) -> Option<bool> {
    match word.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn read_list(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::String(text) => {
            Some(serde_json::from_str(text).unwrap_or_else(|_| vec![text.clone()]))
        }
        other => serde_json::from_value(other.clone()).ok(),
    }
}

/// A JSON number, written as an integer if it is whole.
fn json_number(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < 1e15 {
        json!(number as i64)
    } else {
        json!(number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_is_json() {
        for definition in DEFINITIONS {
            let parsed = serde_json::from_str::<Value>(definition.default);
            assert!(parsed.is_ok(), "{}", definition.name);
        }
    }
}
