//! Reads the code that a linter flagged, in each form in which a verdict may quote it.

use std::ops::Range;

/// The most lines that are read past a region to close its brackets.
const MAX_STATEMENT_LINES: usize = 40;
/// How many of the nearest starts, and of the nearest ends, the expressions around a region have.
const MAX_BOUNDARIES: usize = 8;

/// What a linter's columns count.
#[derive(Clone, Copy)]
pub enum ColumnUnit {
    Characters,
    Utf8,
    Utf16,
}

/// Lines and columns count from 1, and the last column is not included.
#[derive(Clone, Copy)]
pub struct Region {
    pub lines: (u64, Option<u64>),
    pub columns: (Option<u64>, Option<u64>),
    pub unit: ColumnUnit,
}

pub struct SourceFile {
    pub text: String,
    line_starts: Vec<usize>,
}

impl SourceFile {
    pub fn new(text: String) -> Self {
        let first = text.len() - text.trim_start_matches('\u{feff}').len();
        let later = text.match_indices('\n').map(|(at, _)| at + 1);
        let starts = [first].into_iter().chain(later);
        Self {
            line_starts: starts.filter(|start| *start < text.len()).collect(),
            text,
        }
    }

    pub fn has_line(&self, number: u64) -> bool {
        number <= self.line_starts.len() as u64 && !self.line_starts.is_empty()
    }

    fn line(&self, index: usize) -> Range<usize> {
        let start = self.line_starts[index];
        let end = self
            .line_starts
            .get(index + 1)
            .map_or(self.text.len(), |next| *next);
        start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len()
    }

    fn offset(&self, line: usize, column: u64, unit: ColumnUnit) -> usize {
        let line = self.line(line);
        let mut counted = 1;
        for (offset, c) in self.text[line.clone()].char_indices() {
            if counted >= column {
                return line.start + offset;
            }
            counted += match unit {
                ColumnUnit::Characters => 1,
                ColumnUnit::Utf8 => c.len_utf8() as u64,
                ColumnUnit::Utf16 => c.len_utf16() as u64,
            };
        }
        line.end
    }

    /// The region's whole statement, the region alone, its lines, its first line, and the complete
    /// expressions around it. The file must have the region's first line.
    pub fn quotations(&self, region: &Region) -> Vec<&str> {
        let index =
            |line: u64| (line.min(self.line_starts.len() as u64) as usize).saturating_sub(1);
        let first = index(region.lines.0);
        let last = region.lines.1.map_or(first, index).max(first);
        let lines = self.line(first).start..self.line(last).end;
        let start = self.offset(first, region.columns.0.unwrap_or(1), region.unit);
        let end = self
            .offset(last, region.columns.1.unwrap_or(u64::MAX), region.unit)
            .max(start);

        let open_brackets = |text: &str| {
            text.matches(['(', '[']).count() as i64 - text.matches([')', ']']).count() as i64
        };
        let mut statement = lines.clone();
        let mut open = open_brackets(&self.text[lines.clone()]);
        for next in (last + 1..self.line_starts.len()).take(MAX_STATEMENT_LINES) {
            if open <= 0 {
                break;
            }
            open += open_brackets(&self.text[self.line(next)]);
            statement.end = self.line(next).end;
        }

        let before = self.text[statement.start..start].char_indices().rev();
        let starts = before.map(|(offset, _)| statement.start + offset);
        let starts = [start]
            .into_iter()
            .chain(starts)
            .filter(|at| self.starts_expression(*at));
        let after = self.text[end..statement.end].char_indices();
        let ends = after.map(|(offset, _)| end + offset).chain([statement.end]);
        let ends: Vec<_> = ends
            .filter(|at| ends_expression(&self.text[..*at], &self.text[*at..statement.end]))
            .take(MAX_BOUNDARIES)
            .collect();
        let indent = self.text[lines.clone()].len() - self.text[lines.clone()].trim_start().len();
        let expressions = starts
            .take(MAX_BOUNDARIES)
            .chain([start.min(lines.start + indent)])
            .flat_map(|start| ends.iter().map(move |end| start..*end));

        let whole = [statement.clone(), start..end, lines, self.line(first)];
        let mut all: Vec<&str> = whole
            .into_iter()
            .chain(expressions)
            .map(|span| self.text[span].trim())
            .filter(|code| !code.is_empty())
            .collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// `db.run(q)` starts an expression in `x = db.run(q)`, but not in `unsafe_db.run(q)` or in
    /// `other.db.run(q)`.
    fn starts_expression(&self, at: usize) -> bool {
        let continues_name = |c: char| c.is_alphanumeric() || "_.$".contains(c);
        let (before, rest) = self.text.split_at(at);
        rest.starts_with(|c: char| c.is_alphanumeric() || "_$([{\"'`!*&".contains(c))
            && !before.ends_with(continues_name)
            && !before.ends_with([')', ']'])
            && !before.ends_with("::")
            && !before.ends_with("->")
    }
}

/// `eval(a)` is complete in `x = eval(a)`, but `assert user` is not in `assert user.is_admin`.
fn ends_expression(before: &str, rest: &str) -> bool {
    let rest = rest.trim_start();
    !before.ends_with(char::is_whitespace)
        && (before.ends_with([')', ']'])
            || rest.is_empty()
            || rest.starts_with([',', ')', ':', ';', '#', '{'])
            || rest.starts_with("//"))
}
