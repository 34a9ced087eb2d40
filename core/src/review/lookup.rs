//! Finds the verdicts on a finding, and decides which of them is current.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::subject::Subject;
use super::verdicts::StoredVerdict;
use crate::anchor::PathPattern;
use crate::model::{NO_CODE, Place, ProjectId, Row, Status, is_glob, verdict_keys};
use crate::storage::{Reader, Record};
use crate::support::{Result, Timestamp};

/// How many verdicts are read under one key. Under a key with code, they are the latest.
const MAX_PER_KEY: usize = 48;

pub type Shared = Rc<StoredVerdict>;

enum Source<'a> {
    Index(&'a Reader<'a>, Vec<ProjectId>),
    /// The rows by subject and code, the latest first.
    Loaded(HashMap<i64, BTreeMap<i64, Vec<Row>>>),
}

/// The verdicts of some projects.
pub struct Verdicts<'a> {
    source: Source<'a>,
    now: Timestamp,
    /// `None` for a row that holds no verdict.
    known: RefCell<HashMap<Row, Option<Shared>>>,
    patterns: RefCell<HashMap<String, Option<PathPattern>>>,
}

impl<'a> Verdicts<'a> {
    /// Reads verdicts as they are needed.
    pub fn indexed(
        reader: &'a Reader<'a>,
        projects: Vec<ProjectId>,
        now: Timestamp,
    ) -> Result<Self> {
        if !reader.has_format_2() {
            return Ok(Self::loaded(all_records(reader, &projects)?, now));
        }
        Ok(Self {
            source: Source::Index(reader, projects),
            now,
            known: RefCell::default(),
            patterns: RefCell::default(),
        })
    }

    /// Keeps all of these in memory, which is faster for thousands of findings.
    pub fn loaded(mut records: Vec<Record>, now: Timestamp) -> Self {
        records.sort_by_key(|record| Reverse(record.fragment.created_at));
        let mut rows = HashMap::<i64, BTreeMap<i64, Vec<Row>>>::new();
        let mut known = HashMap::new();
        for record in records {
            for key in verdict_keys(&record.fragment.metadata) {
                let by_code = rows.entry(key.subject).or_default();
                by_code.entry(key.code).or_default().push(record.row);
            }
            known.insert(record.row, StoredVerdict::read(record).map(Rc::new));
        }
        Self {
            source: Source::Loaded(rows),
            now,
            known: known.into(),
            patterns: RefCell::default(),
        }
    }

    /// The rows under a subject's key with this code, or with any.
    fn rows(&self, subject: i64, code: Option<i64>) -> Result<Vec<Row>> {
        match &self.source {
            Source::Index(reader, projects) => {
                let rows = |project: &_| reader.verdict_rows(*project, subject, code, MAX_PER_KEY);
                Ok(projects
                    .iter()
                    .map(rows)
                    .collect::<Result<Vec<_>>>()?
                    .concat())
            }
            Source::Loaded(rows) => {
                let codes = code.map_or(i64::MIN..=i64::MAX, |code| code..=code);
                let own = rows.get(&subject).into_iter();
                let found = own.flat_map(|by_code| by_code.range(codes.clone()));
                Ok(found
                    .flat_map(|(_, rows)| rows)
                    .copied()
                    .take(MAX_PER_KEY)
                    .collect())
            }
        }
    }

    /// The verdicts at these rows, whatever their status, the latest first.
    pub fn at(&self, mut rows: Vec<Row>) -> Result<Vec<Shared>> {
        rows.sort_unstable();
        rows.dedup();
        let mut known = self.known.borrow_mut();
        let mut unread = rows.clone();
        unread.retain(|row| !known.contains_key(row));
        if let (Source::Index(reader, _), false) = (&self.source, unread.is_empty()) {
            for record in reader.records(&unread)? {
                known.insert(record.row, StoredVerdict::read(record).map(Rc::new));
            }
        }
        let mut found: Vec<_> = rows
            .iter()
            .filter_map(|row| known.get(row)?.clone())
            .collect();
        found.sort_by(|a, b| b.precedence().cmp(&a.precedence()));
        Ok(found)
    }

    /// The verdicts in these places that have the subject's text or rule, and its code or none.
    fn sharing(
        &self,
        places: &[Place<'_>],
        subject: &Subject,
        any_code: bool,
    ) -> Result<Vec<Shared>> {
        let mut rows = Vec::new();
        for key in subject_keys(places, subject) {
            rows.extend(self.rows(key, Some(NO_CODE))?);
            match &subject.code {
                Some(code) => rows.extend(self.rows(key, Some(code.key))?),
                None if any_code => rows.extend(self.rows(key, None)?),
                None => {}
            }
        }
        self.at(rows)
    }

    /// Whether any verdict near the finding's path has its text or rule, on whatever code.
    pub fn has_any_for(&self, finding: &Subject) -> Result<bool> {
        for key in subject_keys(&Place::around(finding.path.as_deref()), finding) {
            if !self.rows(key, None)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a verdict's path covers a file. One without a path covers every file.
    pub fn covers(&self, own: Option<&str>, path: Option<&str>) -> bool {
        let (Some(own), Some(path)) = (own, path) else {
            return own.is_none();
        };
        let mut patterns = self.patterns.borrow_mut();
        let pattern = patterns
            .entry(own.to_owned())
            .or_insert_with(|| PathPattern::new(own).ok());
        own == path || pattern.as_ref().is_some_and(|pattern| pattern.covers(path))
    }

    /// Whether a verdict is live and the latest on its subject. An expired or faded verdict still
    /// hides the earlier ones that it replaced.
    pub fn is_current(&self, stored: &StoredVerdict) -> Result<bool> {
        if !stored.is_live(self.now) {
            return Ok(false);
        }
        let own = &stored.subject;
        let place = Place::of(own.path.as_deref());
        let key = match &own.rule {
            Some(rule) => place.with_rule(rule),
            None => place.with_text(&own.text),
        };
        let code = own.code.as_ref().map_or(NO_CODE, |code| code.key);
        let replaces = |other: &Shared| {
            other.record.fragment.status != Status::Candidate
                && (other.precedence(), other.record.row) > (stored.precedence(), stored.record.row)
                && other.subject.replaces(own)
        };
        Ok(!self.at(self.rows(key, Some(code))?)?.iter().any(replaces))
    }

    /// The current verdict on a finding. With `needs_code`, one that was given on some code never
    /// applies to a finding whose code is unknown.
    pub fn current(&self, finding: &Subject, needs_code: bool) -> Result<Option<Shared>> {
        let path = finding.path.as_deref();
        let any_code = !needs_code && finding.rule.is_none();
        for stored in self.sharing(&Place::around(path), finding, any_code)? {
            if self.covers(stored.subject.path.as_deref(), path)
                && stored.subject.applies_to(finding)
                && self.is_current(&stored)?
            {
                return Ok(Some(stored));
            }
        }
        Ok(None)
    }

    /// The latest verdicts whose paths cover a file. They may not be current.
    pub fn on_path(&self, path: Option<&str>) -> Result<Vec<Shared>> {
        let mut rows = Vec::new();
        for place in Place::around(path) {
            rows.extend(self.rows(place.all(), Some(NO_CODE))?);
        }
        let mut found = self.at(rows)?;
        found.retain(|stored| self.covers(stored.subject.path.as_deref(), path));
        Ok(found)
    }

    /// The verdicts, of any status, that could apply to the same finding as one on `subject`.
    pub fn overlapping(&self, subject: &Subject) -> Result<Vec<Shared>> {
        let path = subject.path.as_deref();
        let mut places = Place::around(path);
        let names_one_file =
            |path: &str| !is_glob(path) && std::path::Path::new(path).extension().is_some();
        if !path.is_some_and(names_one_file) {
            places.push(Place::Any);
        }
        let mut found = self.sharing(&places, subject, true)?;
        found.retain(|stored| {
            let other = &stored.subject;
            (other.applies_to(subject) || subject.applies_to(other))
                && (self.covers(other.path.as_deref(), path)
                    || self.covers(path, other.path.as_deref()))
        });
        Ok(found)
    }
}

fn subject_keys(places: &[Place<'_>], subject: &Subject) -> Vec<i64> {
    let keys = places.iter().flat_map(|place| {
        let by_rule = subject.rule_names().map(|rule| place.with_rule(rule));
        by_rule.chain([place.with_text(&subject.text)])
    });
    keys.collect()
}

pub fn all_records(reader: &Reader<'_>, projects: &[ProjectId]) -> Result<Vec<Record>> {
    let of_each = projects
        .iter()
        .map(|project| reader.verdict_records(*project));
    Ok(of_each.collect::<Result<Vec<_>>>()?.concat())
}
