//! Finds the current verdict on each of a linter's results, and counts them.

use std::collections::HashMap;
use std::rc::Rc;

use super::FilteredSarif;
use super::flagged_code::{Region, SourceFile};
use crate::anchor::{Tree, within};
use crate::engine::Handle;
use crate::model::Row;
use crate::privacy::Rules;
use crate::review::lookup::{Shared, Verdicts};
use crate::review::requests::{ReviewFinding, Verdict};
use crate::review::subject::{Code, Subject};
use crate::support::{Result, limits};

/// The files that were read are forgotten beyond this size.
const MAX_CACHED_BYTES: usize = 16 << 20;

/// One result of a linter, whatever the format of its log.
pub struct LintResult<'a> {
    pub message: &'a str,
    pub rule: Option<&'a str>,
    pub path: Option<String>,
    pub region: Option<Region>,
    /// The flagged code, if the log quotes it.
    pub snippet: Option<&'a str>,
}

/// A path from the root, with its file. There is neither for a path outside the tree.
type Located = (Option<String>, Option<Rc<SourceFile>>);

pub struct Matcher<'a> {
    pub store: &'a Handle,
    pub rules: &'a Rules,
    pub verdicts: Verdicts<'a>,
    pub tree: Tree,
    pub files: FileCache,
    pub report: FilteredSarif,
    /// How many results name code that could not be read.
    pub unread: u64,
    pub applied: Vec<Row>,
}

#[derive(Default)]
pub struct FileCache {
    files: HashMap<String, Located>,
    bytes: usize,
}

impl FileCache {
    fn locate(&mut self, tree: &Tree, given: &str) -> Located {
        if let Some(known) = self.files.get(given) {
            return known.clone();
        }
        if self.bytes > MAX_CACHED_BYTES {
            *self = Self::default();
        }
        let path = within(given, Some(tree.root()));
        let text = path.as_ref().and_then(|path| tree.text(path));
        self.bytes += 4 * given.len() + text.as_ref().map_or(0, String::len);
        let located = (path, text.map(|text| Rc::new(SourceFile::new(text))));
        self.files.insert(given.to_owned(), located.clone());
        located
    }
}

impl Matcher<'_> {
    pub fn verdict_on(&mut self, result: &LintResult<'_>) -> Result<Option<Shared>> {
        self.store.watch.check()?;
        let located = result
            .path
            .as_ref()
            .map(|path| self.files.locate(&self.tree, path));
        let is_outside = located.as_ref().is_some_and(|(path, _)| path.is_none());
        let (path, file) = located.unwrap_or_default();
        let source = file
            .as_deref()
            .zip(result.region.as_ref())
            .filter(|(file, region)| file.has_line(region.lines.0));
        let is_unread = result.region.is_some() && source.is_none() && result.snippet.is_none();

        let finding = ReviewFinding {
            finding: result.message.to_owned(),
            path,
            rule: result.rule.map(str::to_owned),
            code: None,
        };
        let mut current = None;
        if let Ok(mut subject) = Subject::of(&finding, self.rules)
            && self.verdicts.has_any_for(&subject)?
        {
            let quotations = source.map(|(file, region)| file.quotations(region));
            let codes = quotations.into_iter().flatten().chain(result.snippet);
            let codes = codes.filter(|code| code.len() <= limits::QUERY_BYTES);
            let mut found = Vec::new();
            for code in codes.map(Some).chain([None]) {
                subject.code = code.map(|code| Code::of(code, self.rules));
                found.extend(self.verdicts.current(&subject, true)?);
            }
            current = found
                .into_iter()
                .max_by(|a, b| a.precedence().cmp(&b.precedence()));
        }

        let verdict = current.as_ref().map(|stored| stored.verdict);
        self.report.results += 1;
        self.report.suppressed += u64::from(verdict == Some(Verdict::Dismissed));
        self.report.regressions += u64::from(verdict == Some(Verdict::Fixed));
        self.unread += u64::from(is_outside || is_unread);
        self.applied
            .extend(current.as_ref().map(|stored| stored.record.row));
        Ok(current)
    }
}

pub fn is_dismissal(verdict: Option<&Shared>) -> bool {
    verdict.is_some_and(|stored| stored.verdict == Verdict::Dismissed)
}
