//! Lets a person change a text in their own editor.

use std::io::IsTerminal;
use std::process::Command;

use crate::console::{Outcome, invalid};

/// Opens `text` in `VISUAL` or `EDITOR`, and hands the result to `apply`.
///
/// If `apply` fails, the file is kept and the error names it, so that the user's work is not lost.
pub fn edit<T>(
    text: &str,
    extension: &str,
    apply: impl FnOnce(&str) -> memcore::Result<T>,
) -> Outcome<T> {
    let named = ["VISUAL", "EDITOR"].iter().find_map(|name| {
        std::env::var(name)
            .ok()
            .filter(|value| !value.trim().is_empty())
    });
    let fallback = std::io::stdin()
        .is_terminal()
        .then(|| if cfg!(windows) { "notepad" } else { "vi" }.to_owned());
    let editor = named.or(fallback).ok_or_else(|| {
        invalid("there is no terminal for an editor; give the change as arguments, or set EDITOR")
    })?;
    let words = if std::path::Path::new(&editor).is_file() {
        Some(vec![editor.clone()])
    } else {
        shlex::split(&editor)
    };
    let Some([program, arguments @ ..]) = words.as_deref() else {
        return Err(invalid("EDITOR is not a command; correct it"));
    };

    let file = tempfile::Builder::new()
        .prefix("memcore-")
        .suffix(extension)
        .tempfile()?
        .into_temp_path();
    std::fs::write(&file, text)?;
    match Command::new(program).args(arguments).arg(&file).status() {
        Ok(status) if status.success() => {}
        Ok(status) => {
            return Err(invalid(format!(
                "the editor ended with {status}; nothing was changed"
            )));
        }
        Err(error) => {
            return Err(invalid(format!(
                "cannot run the editor {program}: {error}; correct EDITOR"
            )));
        }
    }
    let edited = memcore::decode_text(&std::fs::read(&file)?).map(String::from);
    let edited = edited.map_err(|_| {
        memcore::Error::new(
            memcore::ErrorKind::InvalidInput,
            "the file was not saved as UTF-8",
        )
    });
    edited.and_then(|edited| apply(&edited)).map_err(|error| {
        let kept = file
            .keep()
            .map(|path| format!(". Your text is kept in {}", path.display()))
            .unwrap_or_default();
        memcore::Error::new(error.kind(), format!("{error}{kept}")).into()
    })
}
