//! Edits memcore's entry in Codex's `config.toml`.

use toml_edit::{Array, DocumentMut, Item, Table, TableLike};

use super::{Inspection, SERVER_NAME, Server};

const SERVERS: &str = "mcp_servers";

fn parse(text: &str) -> Result<DocumentMut, String> {
    // Report only the line number: the full message quotes the line, which may hold an API key.
    let line = |error: &toml_edit::TomlError| {
        error
            .span()
            .and_then(|span| text.get(..span.start))
            .map_or(1, |before| before.matches('\n').count() + 1)
    };
    text.parse().map_err(|error| {
        format!(
            "it is not valid TOML: line {}: {}",
            line(&error),
            error.message().trim()
        )
    })
}

/// Serializes the document with the original's line endings, since `toml_edit` writes only LF.
fn print(document: &DocumentMut, original: &str) -> String {
    let text = document.to_string();
    if original.contains("\r\n") {
        text.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        text
    }
}

fn section<'a>(
    table: &'a mut dyn TableLike,
    name: &str,
    is_inline: bool,
) -> Result<&'a mut dyn TableLike, String> {
    let mut new = Table::new();
    new.set_implicit(true);
    let new = if is_inline {
        Item::Value(new.into_inline_table().into())
    } else {
        Item::Table(new)
    };
    table
        .entry(name)
        .or_insert(new)
        .as_table_like_mut()
        .ok_or_else(|| format!("its {name} is not a table"))
}

fn args_of(entry: &dyn TableLike) -> Vec<&str> {
    entry
        .get("args")
        .and_then(Item::as_array)
        .into_iter()
        .flatten()
        .filter_map(|word| word.as_str())
        .collect()
}

fn own_entry(document: &DocumentMut) -> Option<&dyn TableLike> {
    document
        .get(SERVERS)?
        .get(SERVER_NAME)?
        .as_table_like()
        .filter(|entry| args_of(*entry).contains(&"mcp"))
}

fn set_text(table: &mut dyn TableLike, name: &str, text: &str) {
    if table.get(name).and_then(Item::as_str) != Some(text) {
        table.insert(name, toml_edit::value(text));
    }
}

pub fn add_server(text: &str, server: &Server) -> Result<String, String> {
    let mut document = parse(text)?;
    let is_ours = own_entry(&document).is_some();
    let is_inline = document.get(SERVERS).is_some_and(Item::is_inline_table);
    let entry = section(
        section(document.as_table_mut(), SERVERS, false)?,
        SERVER_NAME,
        is_inline,
    )?;
    if !entry.is_empty() && !is_ours {
        return Err(format!(
            "it has another program's server under the name {SERVER_NAME}; rename that"
        ));
    }
    set_text(entry, "command", &server.command);
    let args = server.args(
        &args_of(entry)
            .into_iter()
            .map(str::to_owned)
            .collect::<Vec<_>>(),
    );
    if args_of(entry) != args {
        entry.insert("args", toml_edit::value(Array::from_iter(args)));
    }
    for (name, value) in &server.env {
        set_text(section(entry, "env", true)?, name, value);
    }
    Ok(print(&document, text))
}

pub fn remove_server(text: &str) -> Result<String, String> {
    let mut document = parse(text)?;
    if own_entry(&document).is_none() {
        return Ok(text.to_owned());
    }
    let removed = section(document.as_table_mut(), SERVERS, false)?.remove(SERVER_NAME);
    // Removing a table also removes the comments above it. Keep them, because they may describe the
    // preceding entry.
    let above = removed
        .as_ref()
        .and_then(Item::as_table)
        .and_then(|table| table.decor().prefix()?.as_str());
    let trailing = format!(
        "{}{}",
        document.trailing().as_str().unwrap_or_default(),
        above
            .filter(|above| above.contains('#'))
            .unwrap_or_default()
    );
    document.set_trailing(trailing);
    Ok(print(&document, text))
}

pub fn find_server(text: &str) -> Result<Inspection, String> {
    let document = parse(text)?;
    let Some(entry) = own_entry(&document) else {
        return Ok(Inspection::default());
    };
    Ok(Inspection {
        programs: vec![
            entry
                .get("command")
                .and_then(Item::as_str)
                .unwrap_or_default()
                .to_owned(),
        ],
        is_complete: true,
        obstacle: (entry.get("enabled").and_then(Item::as_bool) == Some(false))
            .then_some("the server is disabled there"),
    })
}
