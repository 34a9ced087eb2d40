//! Turns portable statements into PostgreSQL's, and holds back those whose results nobody waits for.

use std::fmt::Write;

use super::values::Parameter;
use crate::storage::value::{Params, SqlValue};
use crate::support::Result;

/// The protocol allows 65,535.
const MAX_PARAMETERS: usize = 16_000;

#[derive(Clone, Default)]
pub struct Statement {
    pub text: String,
    pub parameters: Vec<Parameter>,
}

impl Statement {
    pub fn new(portable: &str, params: impl Params) -> Result<Self> {
        params.with_values(|values| Ok(Self::of(portable, values)))
    }

    pub fn of(portable: &str, values: &[SqlValue<'_>]) -> Self {
        let mut statement = Self::default();
        statement.append(portable, values);
        statement
    }

    /// A statement with no parameters.
    pub fn plain(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            parameters: Vec::new(),
        }
    }

    /// Appends text whose placeholders are `?` or `?1`.
    fn append(&mut self, portable: &str, values: &[SqlValue<'_>]) {
        let mut numbers: Vec<Option<usize>> = vec![None; values.len()];
        let mut highest = 0;
        let mut pieces = portable.split('?');
        self.text += pieces.next().unwrap_or_default();
        for piece in pieces {
            let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
            let place = piece[..piece.len() - rest.len()]
                .parse()
                .unwrap_or(highest + 1);
            highest = highest.max(place);
            if let Some(number @ None) = numbers.get_mut(place - 1)
                && let Some(parameter) = Parameter::of(&values[place - 1])
            {
                self.parameters.push(parameter);
                *number = Some(self.parameters.len());
            }
            let _ = match numbers.get(place - 1).copied().flatten() {
                Some(number) => write!(self.text, "${number}{rest}"),
                None => write!(self.text, "NULL{rest}"),
            };
        }
    }
}

/// The statements that go with the next round trip.
#[derive(Default)]
pub struct Queue {
    statements: Vec<Statement>,
    /// The portable text of each of the last statements, as long as they are plain inserts.
    inserts: Vec<String>,
}

impl Queue {
    /// A run of plain inserts becomes one statement for each table, which the server plans once.
    pub fn push(&mut self, portable: &str, values: &[SqlValue<'_>]) {
        let row = portable.split_once("VALUES ").and_then(|(head, rest)| {
            let (row, ending) = rest.split_at(rest.find(')')? + 1);
            let is_plain = head.starts_with("INSERT INTO")
                && ["", "ON CONFLICT DO NOTHING"].contains(&ending.trim());
            is_plain.then_some((row, ending))
        });
        let Some((row, ending)) = row else {
            self.inserts.clear();
            return self.statements.push(Statement::of(portable, values));
        };
        let first = self.statements.len() - self.inserts.len();
        match self.inserts.iter().position(|known| known == portable) {
            Some(place) if self.statements[first + place].parameters.len() < MAX_PARAMETERS => {
                let statement = &mut self.statements[first + place];
                statement.text.truncate(statement.text.len() - ending.len());
                statement.text.push(',');
                statement.append(row, values);
                statement.text += ending;
            }
            full => {
                // Rows that depend on this one must not join a statement that comes before it.
                if full.is_some() {
                    self.inserts.clear();
                }
                self.inserts.push(portable.to_owned());
                self.statements.push(Statement::of(portable, values));
            }
        }
    }

    pub fn take(&mut self) -> Vec<Statement> {
        std::mem::take(self).statements
    }

    pub fn len(&self) -> usize {
        self.statements.len()
    }
}

#[test]
fn placeholders_are_renumbered_and_inserts_are_joined() {
    use SqlValue::{Integer, Null};
    let mut queue = Queue::default();
    queue.push(
        "UPDATE a SET b = ?2, c = ?2 WHERE d = ?1 AND e = ?",
        &[Null, Integer(1), Integer(2)],
    );
    for table in ["a", "b", "a"] {
        queue.push(
            &format!("INSERT INTO {table} VALUES (?, ?) ON CONFLICT DO NOTHING"),
            &[Integer(1), Null],
        );
    }
    let texts: Vec<_> = queue
        .take()
        .into_iter()
        .map(|statement| statement.text)
        .collect();
    let expected = [
        "UPDATE a SET b = $1, c = $1 WHERE d = NULL AND e = $2",
        "INSERT INTO a VALUES ($1, NULL),($2, NULL) ON CONFLICT DO NOTHING",
        "INSERT INTO b VALUES ($1, NULL) ON CONFLICT DO NOTHING",
    ];
    assert_eq!(texts, expected);
}
