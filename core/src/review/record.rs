//! Records verdicts.

use super::lookup::Verdicts;
use super::requests::{Review, ReviewFinding, Verdict};
use super::subject::Subject;
use super::verdicts::{StoredVerdict, fragment_for};
use crate::anchor::{PathPattern, relative};
use crate::engine::Handle;
use crate::model::{FileRef, Filter, Fragment, Status};
use crate::settings::Config;

use crate::support::{Error, Result, Timestamp, Warning};
use crate::text::dates::{Tense, resolve};
use crate::write;
use crate::write::{Added, OnConflict, WriteMode, put};

/// Stores the team's verdict on a finding, as a `review` fragment. Recording it twice is safe.
pub fn record_review(store: &Handle, mut review: Review) -> Result<Added> {
    store.database().check_writable()?;
    let config = store.current_config()?;
    let now = store.now();
    for (field, value) in [("path", &review.path), ("code", &review.code)] {
        if value.as_ref().is_some_and(|value| value.trim().is_empty()) {
            return Err(Error::invalid(format!(
                "{field} is blank; give it, or leave it out for a verdict that holds for any \
                 {field}"
            )));
        }
    }
    review.path = review_path(store, &config, review.path.as_deref())?;
    review.path.as_deref().map(PathPattern::new).transpose()?;
    let Review {
        finding,
        path,
        rule,
        code,
        ..
    } = review.clone();
    let subject = Subject::of(
        &ReviewFinding {
            finding,
            path,
            rule,
            code,
        },
        &config.rules,
    )?;
    let mut new = fragment_for(&review, &config.rules);
    let at = resolve("at", review.at.as_ref(), Tense::Past, now)?;
    new.is_unanchored = true;
    let mut time = at.unwrap_or(now);
    // Without a key, "dismissed, fixed, dismissed again" must not end as a duplicate of the first.
    if let (None, Some(at)) = (&review.key, at) {
        new = new.metadata("at", at.to_string());
    } else if review.key.is_none() {
        let overruled = store.database().read(|reader| {
            let projects = store.scope(reader, &Filter::new(), false)?.ids();
            let earlier = Verdicts::indexed(reader, projects, now)?.overlapping(&subject)?;
            let latest = earlier.iter().find(|stored| {
                stored.verdict != review.verdict || stored.record.fragment.has_expired(now)
            });
            Ok(latest.map(|stored| stored.record.fragment.clone()))
        })?;
        // Order the new verdict after one from the same instant, but not after one dated in the
        // future.
        let is_past = |last: &Fragment| last.created_at.as_micros() <= now.as_micros() + 1000;
        if let Some(last) = overruled.filter(is_past) {
            time = now.max(Timestamp::from_micros(last.created_at.as_micros() + 1));
            new = new.metadata("follows", last.id);
        }
    }
    let mut draft = write::prepare_draft(
        store,
        new.created_at(time).on_conflict(OnConflict::Update),
        &config,
    )?;
    let mut warnings = Vec::new();
    write::embed_drafts(store, &config, &mut [&mut draft], &mut warnings)?;
    let mut added = store.database().write(
        &store.wait().within([&*draft.fragment.project]).adding(1),
        |writer| {
            let project = writer.ensure_project(&draft.fragment.project)?;
            if let Some(stored) = draft
                .fragment
                .key
                .as_ref()
                .map(|key| writer.record_by_key(project, key))
                .transpose()?
                .flatten()
            {
                let is_replay = at.is_none() && stored.fragment.metadata == draft.fragment.metadata;
                match StoredVerdict::read(stored) {
                    None => draft.on_conflict = OnConflict::Error,
                    Some(old) if is_replay => {
                        draft.fragment.created_at = old.record.fragment.created_at
                    }
                    Some(old)
                        if at.is_some()
                            && (
                                old.record.fragment.created_at,
                                old.verdict != Verdict::Dismissed,
                            ) > (time, review.verdict != Verdict::Dismissed) =>
                    {
                        draft.on_conflict = OnConflict::Keep;
                    }
                    Some(old) => {
                        // A new verdict does not inherit the previous one's expiry.
                        let mut renewed = old.record.clone();
                        renewed.fragment.expires_at = draft.fragment.expires_at;
                        if old.record.fragment.metadata != draft.fragment.metadata {
                            renewed.set_status(Status::Active);
                        }
                        if renewed != old.record {
                            writer.replace(&old.record, &renewed)?;
                        }
                    }
                }
            }
            put(writer, draft, WriteMode::Assert, now)
        },
    )?;
    added.warnings.append(&mut warnings);
    if time > now.plus_days(1.0) {
        let message = format!(
            "at is in the future, so no verdict given before {} will replace this one",
            time.local_date()
        );
        added.warnings.push(Warning::new("dated_ahead", message));
    }
    Ok(added)
}

/// A finding's path relative to the project's root. `None` if it is absent or blank.
pub fn review_path(store: &Handle, config: &Config, path: Option<&str>) -> Result<Option<String>> {
    let root = store.root_for(config, &store.project_name(config, None)?);
    path.filter(|path| !path.trim().is_empty())
        .map(|path| relative(&FileRef::from(path).path, root))
        .transpose()
}
