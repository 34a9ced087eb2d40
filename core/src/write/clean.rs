//! Checks each field of a write against its limit and passes it through the privacy rules.

use crate::anchor;
use crate::model::{FileRef, Fragment, Metadata, Status};
use crate::privacy::Redactor;
use crate::support::limits::check_metadata;
use crate::support::{Error, Result, Warning, limits};

/// Cleans every field of a fragment in place.
pub fn fragment(redactor: &mut Redactor<'_>, fragment: &mut Fragment) -> Result<()> {
    weight(fragment.weight)?;
    let Fragment {
        key,
        topic,
        session,
        peer,
        source,
        ..
    } = &*fragment;
    for (field, value) in [
        ("key", key),
        ("topic", topic),
        ("session", session),
        ("peer", peer),
        ("source", &source.turn),
    ] {
        value
            .iter()
            .try_for_each(|value| redactor.identifier(field, value))?;
    }
    redactor.identifier("project", &fragment.project)?;
    fragment.source.surface = name(redactor, "source", &fragment.source.surface)?;
    fragment.content = content(redactor, &fragment.content)?;
    fragment.tags = tags(redactor, &fragment.tags)?;
    fragment.files = files(redactor, &fragment.files)?;
    fragment.metadata = metadata(redactor, std::mem::take(&mut fragment.metadata))?;
    Ok(())
}

/// Applies the current privacy rules to a stored fragment. Nothing is refused, since there is no
/// caller to correct it.
pub fn masked_again(redactor: &mut Redactor<'_>, stored: &Fragment) -> Fragment {
    let mut fragment = stored.clone();
    let paths = fragment.files.iter_mut().map(|file| &mut file.path);
    for text in [&mut fragment.content, &mut fragment.source.surface]
        .into_iter()
        .chain(&mut fragment.tags)
        .chain(paths)
    {
        *text = redactor.text(text);
    }
    for name in [&stored.key, &stored.topic, &stored.session, &stored.peer]
        .into_iter()
        .flatten()
    {
        redactor.note_filters(name);
    }
    fragment.tags = union(&[], &fragment.tags, String::eq);
    Fragment {
        metadata: redactor.metadata(stored.metadata.clone()),
        ..fragment
    }
}

/// Checks and masks the content. The result is blank if all of it was private.
pub fn content(redactor: &mut Redactor<'_>, content: &str) -> Result<String> {
    limits::check_bytes("content", content.len(), limits::CONTENT_BYTES)?;
    if content.trim().is_empty() {
        return Err(Error::invalid(
            "content is empty; give the text to remember",
        ));
    }
    let content = redactor.text(content);
    // Masking can lengthen the text, and what is stored must pass the limit again on import.
    limits::check_bytes(
        "content, with its secrets masked,",
        content.len(),
        limits::CONTENT_BYTES,
    )?;
    Ok(content)
}

pub fn weight(weight: f64) -> Result<f64> {
    if (0.0..=1.0).contains(&weight) {
        Ok(weight)
    } else {
        Err(Error::invalid(format!(
            "weight is {weight}; give a number from 0 to 1"
        )))
    }
}

/// Refuses the statuses that a caller may not set.
pub fn status(status: Status) -> Result<Status> {
    match status {
        Status::Active | Status::Candidate | Status::Done => Ok(status),
        other => Err(Error::invalid(format!(
            "the status {other} is set by memcore alone; use active, candidate or done"
        ))),
    }
}

fn name(redactor: &mut Redactor<'_>, field: &str, text: &str) -> Result<String> {
    limits::check_bytes(field, text.len(), limits::NAME_BYTES)?;
    Ok(redactor.text(text).trim().to_owned())
}

pub fn tags(redactor: &mut Redactor<'_>, tags: &[String]) -> Result<Vec<String>> {
    limits::check_count("tags", tags.len(), limits::TAGS)?;
    let tags = tags
        .iter()
        .map(|tag| name(redactor, "a tag", tag))
        .collect::<Result<Vec<_>>>()?;
    Ok(union(
        &[],
        tags.iter().filter(|tag| !tag.is_empty()),
        String::eq,
    ))
}

pub fn files(redactor: &mut Redactor<'_>, files: &[FileRef]) -> Result<Vec<FileRef>> {
    limits::check_count("files", files.len(), limits::FILES)?;
    let clean = |file: &FileRef| match (file.start_line, file.end_line) {
        (None, Some(_)) | (Some(0), _) => Err(Error::invalid(
            "a file's lines start at 1; write a span as src/a.rs:10-40",
        )),
        (Some(start), Some(end)) if end < start => Err(Error::invalid(format!(
            "the span {start}-{end} ends before it starts"
        ))),
        _ => {
            let fingerprint = file
                .fingerprint
                .clone()
                .filter(|fingerprint| anchor::is_fingerprint(fingerprint));
            Ok(FileRef {
                path: name(redactor, "a path", &file.path)?,
                fingerprint,
                freshness: None,
                moved_to: None,
                ..file.clone()
            })
        }
    };
    let files = files.iter().map(clean).collect::<Result<Vec<_>>>()?;
    Ok(union(
        &[],
        files.iter().filter(|file| !file.path.is_empty()),
        FileRef::is_same_place,
    ))
}

pub fn metadata(redactor: &mut Redactor<'_>, metadata: Metadata) -> Result<Metadata> {
    check_metadata(&metadata)?;
    let metadata = redactor.metadata(metadata);
    check_metadata(&metadata)?;
    Ok(metadata)
}

/// The items of `first`, followed by those of `more` that are not already present.
pub fn union<'a, T: Clone + 'a>(
    first: &[T],
    more: impl IntoIterator<Item = &'a T>,
    is_same: fn(&T, &T) -> bool,
) -> Vec<T> {
    let mut all = first.to_vec();
    for item in more {
        if !all.iter().any(|known| is_same(known, item)) {
            all.push(item.clone());
        }
    }
    all
}

/// Warnings about the secrets that were masked, and about an unclosed private span.
pub fn redaction_warnings(redactor: &Redactor<'_>) -> Vec<Warning> {
    let kinds = redactor
        .masked
        .iter()
        .copied()
        .collect::<Vec<_>>()
        .join(", ");
    let masked = (!kinds.is_empty()).then(|| {
        Warning::new(
            "secret_masked",
            format!("what looked like a secret ({kinds}) was masked before storing"),
        )
    });
    let unclosed = redactor.has_unclosed_span.then(|| {
        Warning::new(
            "private_unclosed",
            "a private tag is never closed, so all that follows it was dropped",
        )
    });
    masked.into_iter().chain(unclosed).collect()
}
