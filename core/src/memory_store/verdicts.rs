//! Recording verdicts, and reading those that stand.

use super::{MemoryStore, Scope};
use crate::anchor::relative;
use crate::review::{Docket, PathPattern, Ruling, Subject, fragment_for};
use crate::settings::Config;
use crate::store::{Reader, Record};
use crate::text::dates::{Sense, resolve};
use crate::write::{Assertion, put};
use crate::{Added, Error, FileRef, Filter, OnConflict, Result, Review, ReviewFinding, Verdict, Warning};

impl MemoryStore {
    /// Stores what the team made of a finding, as a `review` fragment. Recording it twice is safe.
    ///
    /// Of the verdicts on one finding, that with the latest `at` stands, in whatever order they are recorded.
    pub fn record_review(&self, mut review: Review) -> Result<Added> {
        self.database().check_writable()?;
        let (config, now) = (self.current_config()?, self.now());
        for (field, value) in [("path", &review.path), ("code", &review.code)] {
            if value.as_ref().is_some_and(|value| value.trim().is_empty()) {
                return Err(Error::invalid(format!(
                    "{field} is blank; give it, or leave it out for a verdict that holds for any {field}"
                )));
            }
        }
        review.path = self.review_path(&config, review.path.as_deref())?;
        review.path.as_deref().map(PathPattern::new).transpose()?;
        let Review { finding, path, rule, code, .. } = review.clone();
        let subject = Subject::of(&ReviewFinding { finding, path, rule, code }, &config.rules)?;
        let (mut new, at) =
            (fragment_for(&review, &config.rules), resolve("at", review.at.as_ref(), Sense::Past, now)?);
        new.is_unanchored = true;
        let mut time = at.unwrap_or(now);
        // Without a key, "dismissed, fixed, dismissed again" must not end as a duplicate of the first.
        if let (None, Some(at)) = (&review.key, at) {
            new = new.metadata("at", at.to_string());
        } else if review.key.is_none() {
            let earlier = self
                .database()
                .read(|reader| self.verdict_records(reader, &self.scope(reader, &Filter::new(), false)?))?;
            let is_overruled = |ruling: &Ruling| {
                ruling.subject.overlaps(&subject)
                    && (ruling.verdict != review.verdict || ruling.record.fragment.has_expired(now))
            };
            let overruled = earlier
                .into_iter()
                .filter_map(Ruling::read)
                .filter(is_overruled)
                .max_by_key(|ruling| ruling.record.fragment.created_at);
            // One of the same instant is followed too, but not one that was dated ahead.
            let is_past = |last: &crate::Fragment| last.created_at.as_micros() <= now.as_micros() + 1000;
            if let Some(last) = overruled.map(|ruling| ruling.record.fragment).filter(is_past) {
                time = now.max(crate::Timestamp::from_micros(last.created_at.as_micros() + 1));
                new = new.metadata("follows", last.id);
            }
        }
        let (mut draft, mut warnings) =
            (self.draft(new.created_at(time).on_conflict(OnConflict::Update), &config)?, Vec::new());
        self.embed_drafts(&config, &mut [&mut draft], &mut warnings)?;
        let mut added = self.database().write(&self.wait(), |writer| {
            let project = writer.ensure_project(&draft.fragment.project)?;
            if let Some(stored) =
                draft.fragment.key.as_ref().map(|key| writer.record_by_key(project, key)).transpose()?.flatten()
            {
                let is_replay = at.is_none() && stored.fragment.metadata == draft.fragment.metadata;
                match Ruling::read(stored) {
                    None => draft.on_conflict = OnConflict::Error,
                    Some(old) if is_replay => draft.fragment.created_at = old.record.fragment.created_at,
                    Some(old)
                        if at.is_some()
                            && (old.record.fragment.created_at, old.verdict != Verdict::Dismissed)
                                > (time, review.verdict != Verdict::Dismissed) =>
                    {
                        draft.on_conflict = OnConflict::Keep;
                    }
                    Some(old) => {
                        // A new verdict does not inherit the old one's end.
                        let mut renewed = old.record.clone();
                        renewed.fragment.expires_at = draft.fragment.expires_at;
                        if old.record.fragment.metadata != draft.fragment.metadata {
                            renewed.set_status(crate::Status::Active);
                        }
                        if renewed != old.record {
                            writer.replace(&old.record, &renewed)?;
                        }
                    }
                }
            }
            put(writer, draft, Assertion::Fresh, now)
        })?;
        added.warnings.append(&mut warnings);
        if time > now.plus_days(1.0) {
            let message =
                format!("at is in the future, so no verdict given before {} will replace this one", time.local_date());
            added.warnings.push(Warning::new("dated_ahead", message));
        }
        Ok(added)
    }

    pub(super) fn docket(&self, reader: &Reader<'_>) -> Result<Docket> {
        Ok(Docket::new(self.verdict_records(reader, &self.scope(reader, &Filter::new(), true)?)?, self.now()))
    }

    fn verdict_records(&self, reader: &Reader<'_>, scope: &Scope) -> Result<Vec<Record>> {
        Ok(scope.ids().into_iter().map(|project| reader.verdict_records(project)).collect::<Result<Vec<_>>>()?.concat())
    }

    pub(super) fn review_path(&self, config: &Config, path: Option<&str>) -> Result<Option<String>> {
        let root = self.root_for(config, &self.project_name(config, None)?);
        path.filter(|path| !path.trim().is_empty()).map(|path| relative(&FileRef::from(path).path, root)).transpose()
    }
}
