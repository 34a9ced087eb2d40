//! Every setting: its name, where it lives, its default and what it accepts.

use serde_json::{Value, json};

use crate::error::quoted;
use crate::{Error, Result};

pub const MODEL: &str = "model";
pub const FILTER_PATTERNS: &str = "filter_patterns";
pub const MASK_PATTERNS: &str = "mask_patterns";
pub const EXCLUDE: &str = "exclude";
pub const INDEX: &str = "index";
pub const MIN_SIMILARITY: &str = "min_similarity";
pub const INJECT_CANDIDATES: &str = "inject_candidates";
pub const RECALL_LIMIT: &str = "recall.limit";
pub const RECALL_BUDGET: &str = "recall.budget";
pub const THRESHOLD: &str = "forget.threshold";
pub const CAPACITY: &str = "forget.capacity";
pub const GRACE_DAYS: &str = "forget.grace_days";
pub const STRENGTH: &str = "forget.strength";
pub const OFFLINE: &str = "offline";
pub const ENGINE: &str = "runtime.engine";
pub const LIBRARY: &str = "runtime.library";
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Store,
    /// In the store, and a project may have its own value.
    Project,
    /// In `config.toml`: a store that someone else wrote must not make this machine load code or go online.
    Machine,
}

#[derive(Clone, Copy)]
enum Accepts {
    Flag,
    Count,
    Number(f64, f64),
    Days,
    Word(&'static [&'static str]),
    Path,
    Patterns,
    Projects,
    /// Shown here, and changed by `model set`.
    Model,
}

pub struct Definition {
    pub name: &'static str,
    pub home: Home,
    accepts: Accepts,
    /// As JSON. `null` also means that the setting may be set to `none`.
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
    Definition { name, home, accepts, default, help }
}

pub static DEFINITIONS: [Definition; 16] = [
    define(
        MODEL,
        Home::Store,
        Accepts::Model,
        "\"multilingual\"",
        "The embedding model; change it with `memcore model set`",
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
    define(EXCLUDE, Home::Store, Accepts::Projects, "[]", "Projects, and all below them, that get no context"),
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
        "The cosine that makes a hit without keywords; none takes the model's",
    ),
    define(INJECT_CANDIDATES, Home::Project, Accepts::Flag, "false", "Whether context holds unconfirmed fragments"),
    define(RECALL_LIMIT, Home::Project, Accepts::Count, "5", "Hits that a search returns"),
    define(RECALL_BUDGET, Home::Project, Accepts::Count, "2000", "Tokens that context may take"),
    define(
        THRESHOLD,
        Home::Project,
        Accepts::Number(0.0, 1.0),
        "0.05",
        "A sweep archives what has a survival under this",
    ),
    define(CAPACITY, Home::Project, Accepts::Count, "null", "Live fragments that a sweep leaves in a project"),
    define(GRACE_DAYS, Home::Project, Accepts::Number(0.0, 1e6), "90", "Days from archiving to deletion"),
    define(STRENGTH, Home::Project, Accepts::Number(0.0, 1e3), "1", "Multiplies the speed of fading; 0 turns it off"),
    define(OFFLINE, Home::Machine, Accepts::Flag, "false", "Never download a model"),
    define(
        ENGINE,
        Home::Machine,
        Accepts::Word(&["auto", "ort", "rten"]),
        "\"auto\"",
        "What runs the model: auto, ort or rten",
    ),
    define(LIBRARY, Home::Machine, Accepts::Path, "null", "The path of the ONNX Runtime library"),
];

static HALF_LIFE: Definition = define(
    "half_life.TYPE",
    Home::Project,
    Accepts::Days,
    "null",
    "Idle days in which this type's survival halves, or inf",
);

pub fn definition(name: &str) -> Result<&'static Definition> {
    if let Some(kind) = name.strip_prefix(HALF_LIFE_PREFIX) {
        let is_name = (1..=64).contains(&kind.len())
            && kind.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_');
        if !is_name {
            return Err(Error::invalid(format!(
                "{} cannot name a type; use up to 64 lower-case letters, digits and _",
                quoted(kind)
            )));
        }
        return Ok(&HALF_LIFE);
    }
    DEFINITIONS.iter().find(|definition| definition.name == name).ok_or_else(|| {
        let known: Vec<_> = DEFINITIONS.iter().chain([&HALF_LIFE]).map(|definition| definition.name).collect();
        Error::invalid(format!("unknown setting {}; use one of: {}", quoted(name), known.join(", ")))
    })
}

pub fn default_of(name: &str) -> Value {
    match name.strip_prefix(HALF_LIFE_PREFIX) {
        Some(kind) => {
            HALF_LIVES.iter().find(|(known, _)| *known == kind).map_or(Value::Null, |(_, days)| tidy_number(*days))
        }
        None => definition(name)
            .ok()
            .and_then(|definition| serde_json::from_str(definition.default).ok())
            .unwrap_or_default(),
    }
}

/// The value as it is stored. Text is read as the setting's own kind, since a shell has only text.
pub fn check(name: &str, value: &Value) -> Result<Value> {
    let definition = definition(name)?;
    let word = value.as_str().map(|text| text.trim().to_ascii_lowercase());
    let number = value.as_f64().or_else(|| word.as_ref()?.parse().ok());
    let is_none = value.is_null() || matches!(word.as_deref(), Some("none" | "null"));
    if is_none && definition.default == "null" && !matches!(definition.accepts, Accepts::Days) {
        return Ok(Value::Null);
    }
    let (checked, wanted) = match definition.accepts {
        Accepts::Model => {
            return Err(Error::invalid("changing the model re-embeds the store; run `memcore model set NAME`"));
        }
        Accepts::Flag => {
            (value.as_bool().or_else(|| read_flag(word.as_deref()?)).map(Value::Bool), "true or false".to_owned())
        }
        Accepts::Count => (
            number.filter(|n| (1.0..=1e12).contains(n) && n.fract() == 0.0).map(tidy_number),
            "a whole number of 1 or more".to_owned(),
        ),
        Accepts::Number(least, most) => {
            (number.filter(|n| (least..=most).contains(n)).map(tidy_number), format!("a number from {least} to {most}"))
        }
        Accepts::Days => {
            let days = number
                .filter(|days| *days > 0.0)
                .map(|days| if days.is_finite() { tidy_number(days) } else { json!("inf") });
            (days, "a number of days above 0, or inf".to_owned())
        }
        Accepts::Word(words) => (
            word.filter(|word| words.contains(&word.as_str())).map(Value::String),
            format!("one of: {}", words.join(", ")),
        ),
        Accepts::Path => (value.as_str().filter(|path| !path.is_empty()).map(Value::from), "a path".to_owned()),
        Accepts::Patterns | Accepts::Projects => {
            let texts = read_list(value);
            for text in texts.iter().flatten() {
                match definition.accepts {
                    Accepts::Patterns => drop(crate::privacy::compile(text).map_err(|error| error.about(name))?),
                    _ => crate::privacy::check_identifier("project", text)?,
                }
            }
            (texts.map(Value::from), "a text or a list of texts".to_owned())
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
        Value::String(text) => Some(serde_json::from_str(text).unwrap_or_else(|_| vec![text.clone()])),
        other => serde_json::from_value(other.clone()).ok(),
    }
}

fn tidy_number(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < 1e15 { json!(number as i64) } else { json!(number) }
}
