//! Changing one stored fragment.

use super::requests::Edit;
use super::results::Edited;
use super::revise::{edited, revise};
use super::topic::TopicPolicy;
use crate::anchor;
use crate::engine::{
    Embedding, Handle, STORED_WITHOUT_VECTOR, store_embedding, warn_on_model_error,
};
use crate::model::{Fragment, Status, Target};
use crate::storage::Record;
use crate::support::{Error, Result, Timestamp, Warning};

/// Stores a new revision, keeps the old one in the history, and renews the fragment's survival.
pub fn update(store: &Handle, target: impl Into<Target>, mut edit: Edit) -> Result<Edited> {
    let _span = tracing::debug_span!("update").entered();
    store.database().check_writable()?;
    let target = target.into();
    let config = store.config_for_vectors(edit.vector.is_some())?;
    edit.project = edit
        .project
        .map(|project| store.parse_project(&project))
        .transpose()?;
    let now = store.now();
    let seen = store
        .database()
        .read(|reader| store.find(reader, &target))?;
    // Changing the content confirms the fragment against the current code, so renew its anchors.
    if edit.files.is_none()
        && edit
            .content
            .as_ref()
            .is_some_and(|content| *content != seen.fragment.content)
    {
        edit.files = Some(store.reanchored(&seen.fragment, &config).files)
            .filter(|files| *files != seen.fragment.files);
    }
    let tree = edit.files.as_ref().and_then(|_| {
        store.tree_for(
            &config,
            edit.project.as_ref().unwrap_or(&seen.fragment.project),
        )
    });
    let mut warnings =
        anchor::anchor(edit.files.as_deref_mut().unwrap_or_default(), tree.as_ref())?;
    let (preview, warning) = edited(&seen.fragment, &edit, &config, now)?;
    warnings.extend(warning);
    let needs_model = store.can_embed(&config.model)
        && edit.embed != Some(false)
        && preview.content != seen.fragment.content;
    let embedding = match &edit.vector {
        Some(vector) => Some(Embedding::from_caller(vector, &config.model)?),
        None if needs_model => warn_on_model_error(
            store
                .embed_texts(&config.model, &[&preview.content])
                .and_then(|mut one| one.pop().transpose()),
            STORED_WITHOUT_VECTOR,
            &mut warnings,
        )?
        .flatten(),
        None => None,
    };
    // Two moves in opposite directions would deadlock if each took its second lock later.
    let destination = edit.project.as_deref().map(|name| config.canonical(name));
    let fragment = store.database().write(
        &store
            .wait()
            .within(destination.into_iter().chain([&*seen.fragment.project])),
        |writer| {
            let old = store.find(writer, &target)?;
            if let Some(expected) = edit
                .expected_revision
                .filter(|expected| *expected != old.fragment.revision)
            {
                let id = &old.fragment.id;
                let revision = old.fragment.revision;
                return Err(Error::conflict(format!(
                    "fragment {id} is at revision {revision}, not {expected}; read it again, and \
                 repeat the edit"
                )));
            }
            let wanted = if old == seen {
                preview
            } else {
                edited(&old.fragment, &edit, &config, now)?.0
            };
            let is_external = config.model.width.is_some() && !store.can_embed(&config.model);
            if is_external
                && embedding.is_none()
                && wanted.content != old.fragment.content
                && writer.vectors(config.model.id, old.row)?.is_some()
            {
                let message = "the old text's vector is dropped, so only keywords find it; pass a \
                           vector for the new text";
                warnings.push(Warning::new("vectors_waiting", message));
            }
            let record = if wanted == old.fragment {
                old
            } else {
                revise(writer, &old, wanted, TopicPolicy::Assertion, now)?
            };
            store_embedding(writer, &record, embedding.as_ref())?;
            Ok(record.fragment)
        },
    )?;
    Ok(Edited { fragment, warnings })
}

/// Keeps a fragment from fading, and puts it first in context.
pub fn pin(store: &Handle, target: impl Into<Target>) -> Result<Fragment> {
    change_fragment(store, target.into(), |old, _| match old.fragment.status {
        Status::Archived => Err(wrong_status(&old.fragment, "restore it first")),
        _ => Ok(Fragment {
            pinned: true,
            ..old.fragment.clone()
        }),
    })
}

/// Lets a pinned fragment fade again, counting from now.
pub fn unpin(store: &Handle, target: impl Into<Target>) -> Result<Fragment> {
    change_fragment(store, target.into(), |old, _| {
        Ok(Fragment {
            pinned: false,
            ..old.fragment.clone()
        })
    })
}

/// Makes a candidate active, and renews a fragment's anchors to match the current code.
pub fn confirm(store: &Handle, target: impl Into<Target>) -> Result<Fragment> {
    let target = target.into();
    let (config, seen) = store
        .database()
        .read(|reader| Ok((reader.config.clone(), store.find(reader, &target)?.fragment)))?;
    let files = store.reanchored(&seen, &config).files;
    change_fragment(store, target, |old, _| match old.fragment.status {
        Status::Candidate | Status::Active if old.fragment.files == seen.files => Ok(Fragment {
            status: Status::Active,
            files,
            ..old.fragment.clone()
        }),
        Status::Candidate | Status::Active => Ok(Fragment {
            status: Status::Active,
            ..old.fragment.clone()
        }),
        _ => Err(wrong_status(
            &old.fragment,
            "only a candidate can be confirmed; restore brings back others",
        )),
    })
}

/// Marks a fragment as superseded by another of its project.
pub fn supersede_by(store: &Handle, target: impl Into<Target>, by: &str) -> Result<Fragment> {
    store.database().write(&store.wait(), |writer| {
        let old = store.find(writer, &target.into())?;
        let successor = store.find(writer, &Target::id(by).projects([&old.fragment.project]))?;
        if successor.row == old.row || !successor.fragment.status.is_live() {
            return Err(wrong_status(
                &successor.fragment,
                "only another, live fragment can supersede one",
            ));
        }
        super::topic::supersede(writer, &old, &successor.fragment.id)?;
        Ok(writer.known_record(old.row)?.fragment)
    })
}

/// Closes a todo.
pub fn done(store: &Handle, target: impl Into<Target>) -> Result<Fragment> {
    change_fragment(store, target.into(), |old, _| {
        match old.fragment.kind.as_str() {
            "todo" => Ok(Fragment {
                status: Status::Done,
                ..old.fragment.clone()
            }),
            kind => Err(Error::invalid(format!(
                "fragment {} has the type {kind}, and only a todo can be done; edit or delete it \
                 instead",
                old.fragment.id
            ))),
        }
    })
}

/// Undoes an archiving, and drops an expiry that has passed. A done or superseded fragment becomes
/// active.
pub fn restore(store: &Handle, target: impl Into<Target>) -> Result<Fragment> {
    change_fragment(store, target.into(), |old, now| {
        let status = match old.fragment.status {
            Status::Archived => old.archived_from.unwrap_or(Status::Active),
            Status::Candidate => Status::Candidate,
            _ => Status::Active,
        };
        Ok(Fragment {
            status,
            expires_at: old.fragment.expires_at.filter(|at| *at > now),
            ..old.fragment.clone()
        })
    })
}

/// Stores the result of `wanted` as a new revision, unless it equals the stored fragment.
fn change_fragment(
    store: &Handle,
    target: Target,
    wanted: impl FnOnce(&Record, Timestamp) -> Result<Fragment>,
) -> Result<Fragment> {
    store.database().write(&store.wait(), |writer| {
        let old = store.find(writer, &target)?;
        let now = store.now();
        let wanted = wanted(&old, now)?;
        Ok(if wanted == old.fragment {
            wanted
        } else {
            revise(writer, &old, wanted, TopicPolicy::Assertion, now)?.fragment
        })
    })
}

fn wrong_status(fragment: &Fragment, advice: &str) -> Error {
    Error::invalid(format!(
        "fragment {} is {}; {advice}",
        fragment.id, fragment.status
    ))
}
