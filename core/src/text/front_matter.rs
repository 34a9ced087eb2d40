//! Parses the YAML or TOML front matter of a Markdown file.

use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

type Fields = serde_json::Map<String, Value>;

/// A longer entry is treated as plain text, which bounds the parser's recursion depth.
const MAX_PARSED_BYTES: usize = 4096;

/// The fields at the top of the text, by their names in lower case, and the rest of the text.
///
/// Each entry is parsed by itself, because agents' files often have one that is not valid YAML,
/// such as `globs: *.ts`.
pub fn front_matter(text: &str) -> (Fields, &str) {
    let block = pattern!(
        r"(?s)^\s*---[ \t]*\n((?:(?:#[^\n]*)?\n)*[^\s#:][^\n:]{0,40}:(?:[ \t][^\n]*)?(?:\n.*?)??)\n---[ \t]*(?:\n|$)"
    );
    let Some(found) = block.captures(text) else {
        return toml_front_matter(text).unwrap_or((Fields::new(), text));
    };
    let entries =
        pattern!(r"(?m)^([^\s#:-][^\n:]*):(.*(?:\n(?:[ \t#-].*)?$)*)").captures_iter(&found[1]);
    let fields =
        entries.filter_map(|entry| Some((entry[1].trim().to_lowercase(), value_of(&entry[2])?)));
    (fields.collect(), &text[found.get_match().end()..])
}

/// The block between two lines of `+++`, as Hugo and Zola write it.
fn toml_front_matter(text: &str) -> Option<(Fields, &str)> {
    let found = pattern!(r"(?s)^\s*\+\+\+ *\n(.*?)\n\+\+\+ *(?:\n|$)").captures(text)?;
    let table: toml_edit::DocumentMut = found[1].parse().ok()?;
    let plain = |value: &toml_edit::Value| {
        value.as_str().map_or_else(
            || value.clone().decorated("", "").to_string(),
            str::to_owned,
        )
    };
    let fields = table.iter().filter_map(|(name, item)| {
        let value = match item.as_value()? {
            toml_edit::Value::Array(items) => items.iter().map(plain).collect(),
            other => Value::from(plain(other)),
        };
        Some((name.to_lowercase(), value))
    });
    Some((fields.collect(), &text[found.get_match().end()..]))
}

/// Parses the source after a field's colon into a string or a list of strings.
fn value_of(source: &str) -> Option<Value> {
    // A comment needs a space after its `#` here, so that `fixes #12` stays whole.
    let comment = pattern!(r#"(?m)\n[ \t]*#[ \t].*|\n#.*|[ \t]+#[ \t][^"'\n]*$"#);
    let is_block = source.trim_start().starts_with(['|', '>']);
    let source = &*if is_block {
        source.into()
    } else {
        comment.replace_all(source, "")
    };
    let plain = source.trim();
    // Keep a plain one-line value as written. YAML would read `#12` as a comment and `1.10` as a
    // number.
    let is_structured =
        plain.starts_with(['[', '"', '\'', '|', '>']) || source.trim_end().contains('\n');
    // YAML aliases can expand a small document into gigabytes.
    let is_safe =
        source.len() <= MAX_PARSED_BYTES && !(source.contains('&') && source.contains('*'));
    let parsed = (is_structured && is_safe)
        .then(|| YamlLoader::load_from_str(&format!("value:{source}")).ok())
        .flatten();
    match parsed
        .as_ref()
        .and_then(|documents| documents.first())
        .map(|document| &document["value"])
    {
        Some(Yaml::Array(items)) => Some(items.iter().filter_map(scalar).collect()),
        Some(other) => scalar(other).map(Value::from),
        // Globs that start with `*` are not valid YAML.
        None if plain.starts_with("- ") => {
            let items = plain
                .lines()
                .filter_map(|line| line.trim().strip_prefix("- "));
            Some(
                items
                    .map(|item| item.trim().trim_matches(['"', '\'']))
                    .collect(),
            )
        }
        None => (!plain.is_empty()).then(|| {
            plain
                .strip_prefix('[')
                .and_then(|list| list.strip_suffix(']'))
                .unwrap_or(plain)
                .trim_matches(['"', '\''])
                .into()
        }),
    }
}

fn scalar(value: &Yaml) -> Option<String> {
    match value {
        Yaml::String(text) | Yaml::Real(text) => Some(text.trim().to_owned()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(flag) => Some(flag.to_string()),
        _ => None,
    }
}

#[test]
fn comments_tabs_and_bare_globs_are_read_as_meant() {
    let text = "---\t\nstatus: accepted # or rejected\nsee: fixes #12\nglobs:\n  - **/*.ts\n# the views\n\t- *.tsx # too\n---\t\nBody";
    let expected = serde_json::json!({"status": "accepted", "see": "fixes #12", "globs": ["**/*.ts", "*.tsx"]});
    let (fields, body) = front_matter(text);
    assert_eq!((Value::from(fields), body), (expected, "Body"));
}
