//! Hermes Agent's plugin file, and the choice of provider in its `config.yaml`.

use yaml_rust2::{Yaml, YamlLoader};

use super::{Inspection, SERVER_NAME};

/// Hermes finds a provider by the word `MemoryProvider` in this file.
const PLUGIN: &str = "\"\"\"Written by `memcore init hermes`. The MemoryProvider is in the \
    memcore package, which Hermes's Python needs.\"\"\"\n\nfrom memcore.hermes import \
    register\n\n__all__ = [\"register\"]\n";

/// The plugin file's text after installing or removing the plugin. A plugin that the user has
/// edited is kept.
pub fn plugin(text: &str, is_wanted: bool) -> Result<String, String> {
    match text {
        "" | PLUGIN => Ok(if is_wanted { PLUGIN } else { "" }.to_owned()),
        _ if text.contains("memcore.hermes") => Ok(text.to_owned()),
        _ => Err("it is not memcore's; move it away".to_owned()),
    }
}

pub fn found(is_present: bool) -> Inspection {
    Inspection {
        programs: is_present
            .then(|| SERVER_NAME.to_owned())
            .into_iter()
            .collect(),
        is_complete: is_present,
        obstacle: None,
    }
}

fn parse(text: &str) -> Result<Yaml, String> {
    Ok(YamlLoader::load_from_str(text)
        .map_err(|error| format!("it is not valid YAML: {error}"))?
        .pop()
        .unwrap_or(Yaml::Null))
}

/// Whether `config.yaml` selects memcore as the memory provider.
pub fn is_chosen(text: &str) -> Result<bool, String> {
    Ok(parse(text)?["memory"]["provider"].as_str() == Some(SERVER_NAME))
}

/// Selects or deselects memcore as the provider. Edits one line, to preserve comments and order,
/// and then checks that nothing else has changed.
pub fn choose(text: &str, is_wanted: bool) -> Result<String, String> {
    if is_chosen(text)? == is_wanted {
        return Ok(text.to_owned());
    }
    let mut lines = text.lines().map(str::to_owned).collect::<Vec<_>>();
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let start = lines
        .iter()
        .position(|line| line.starts_with("memory:"))
        .unwrap_or_else(|| {
            lines.push("memory:".to_owned());
            lines.len() - 1
        });
    let is_content =
        |line: &&String| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let block: Vec<_> = lines
        .iter()
        .enumerate()
        .skip(start + 1)
        .filter(|(_, line)| is_content(line))
        .take_while(|(_, line)| line.starts_with(' '))
        .collect();
    let indent = block.first().map_or("  ".to_owned(), |(_, line)| {
        " ".repeat(line.len() - line.trim_start().len())
    });
    let provider_line = block
        .iter()
        .find(|(_, line)| line.starts_with(&format!("{indent}provider:")))
        .map(|(index, line)| {
            (
                *index,
                line.find(" #").map_or("", |at| &line[at..]).to_owned(),
            )
        });
    let entry = format!(
        "{indent}provider: {}",
        if is_wanted { SERVER_NAME } else { "''" }
    );
    match provider_line {
        Some((index, comment)) => lines[index] = entry + &comment,
        None => lines.insert(start + 1, entry),
    }
    let edited = lines.join(ending) + ending;
    let other_settings = |text: &str| {
        let mut top = parse(text).ok()?.into_hash().unwrap_or_default();
        let mut memory = top
            .remove(&Yaml::String("memory".into()))
            .and_then(Yaml::into_hash)
            .unwrap_or_default();
        memory.remove(&Yaml::String("provider".into()));
        Some((top, memory))
    };
    if is_chosen(&edited) == Ok(is_wanted) && other_settings(&edited) == other_settings(text) {
        Ok(edited)
    } else {
        Err(format!(
            "its layout is unusual; set memory.provider to {} there yourself",
            if is_wanted { SERVER_NAME } else { "''" }
        ))
    }
}
