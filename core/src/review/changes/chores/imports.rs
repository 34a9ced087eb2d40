//! Tells whether hunks only sort, merge or split imports.

use std::collections::BTreeSet;

/// What one side of some hunks imports, and its other lines.
#[derive(Default, PartialEq)]
pub struct Imports<'a> {
    /// Each module, with each name that is taken from it.
    names: BTreeSet<(&'a str, &'a str)>,
    /// Comments move with their imports.
    comments: BTreeSet<&'a str>,
    code: Vec<&'a str>,
}

impl<'a> Imports<'a> {
    pub fn of(path: &str, sides: impl IntoIterator<Item = &'a str>) -> Self {
        // A statement takes one line, or runs to the bracket that closes its list of names.
        let statement_or_line = pattern!(
            r#"(?mx) ^[\ \t]* (?<statement>
                (?: from\ \S+\ import | import\b | (?:pub\S*\ )?use\ | using\ )
                  [^\n({]* (?: \([^()"]*\) | \{[^;]*?\}(?:;|\ from|$) ) .*
              | (?: from\ \S+\ import\b | import\b | (?:pub\S*\ )?use\ | using\ | \#include\b ) .*
              | "[\w./-]+"$
            ) | ^.+$"#
        );
        let mut found = Self::default();
        for part in sides
            .into_iter()
            .flat_map(|side| statement_or_line.captures_iter(side))
        {
            let whole = part.get_match().as_str().trim_end();
            match part
                .name("statement")
                .filter(|statement| is_import_in(path, statement.as_str()))
            {
                Some(statement) => found.names.extend(names_in(statement.as_str())),
                None if pattern!(r"^\s*(?:#\s|//|$)").is_match(whole) => {
                    found.comments.insert(whole.trim_start());
                }
                None => found.code.push(whole),
            }
        }
        found.comments.remove("");
        found
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// Whether they differ in nothing but imports and comments.
    pub fn has_same_code(&self, other: &Self) -> bool {
        self.code == other.code
    }
}

/// Whether a statement that looks like an import is one in the file's language.
fn is_import_in(path: &str, statement: &str) -> bool {
    match statement.split(' ').next() {
        Some("from" | "import" | "#include") => true,
        Some("using") => pattern!(r"^using (?:static |namespace )?[\w.:]+;").is_match(statement),
        Some(word) if word.starts_with('"') => path.ends_with(".go"),
        _ => pattern!(r"\.(?:rs|php)$").is_match(path),
    }
}

fn names_in(statement: &str) -> impl Iterator<Item = (&str, &str)> {
    let quoted = pattern!(r#"["'<]([^"'>]+)["'>]"#).captures(statement);
    let first_path = || pattern!(r"^(?:pub\S* )?\w+\s+([\w.]+)").captures(statement);
    let module = quoted.or_else(first_path).and_then(|found| found.get(1));
    let module = module.map_or("", |module| module.as_str());
    let names = pattern!(r"\w+|\*").find_iter(statement);
    names.map(move |name| (module, name.as_str()))
}
