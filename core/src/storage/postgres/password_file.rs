//! Reads libpq's password file, whose lines are `host:port:database:user:password`.

use std::path::PathBuf;

use crate::support::{paths, text_of_file};

/// The password of the first line that matches. As in libpq, a file that others can read is ignored.
pub fn find(file: Option<&str>, wanted: [&str; 4]) -> Option<String> {
    let path = file.map(PathBuf::from).or_else(default_path)?;
    let path = paths::expand_home(&path);
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&path.metadata().ok()?.permissions()) & 0o077 != 0 {
        return None;
    }
    text_of_file(&path)?
        .lines()
        .filter(|line| !line.starts_with('#'))
        .find_map(|line| {
            let mut fields = fields(line).into_iter();
            let matches = wanted.iter().all(|wanted| {
                fields
                    .next()
                    .is_some_and(|field| field == "*" || field == *wanted)
            });
            fields.next().filter(|_| matches)
        })
}

fn default_path() -> Option<PathBuf> {
    if cfg!(windows) {
        Some(dirs::config_dir()?.join("postgresql").join("pgpass.conf"))
    } else {
        Some(dirs::home_dir()?.join(".pgpass"))
    }
}

fn fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(c) = characters.next() {
        match c {
            '\\' => field.extend(characters.next()),
            ':' => fields.push(std::mem::take(&mut field)),
            _ => field.push(c),
        }
    }
    fields.push(field);
    fields
}
