//! Finding and opening transcripts.

use std::collections::HashMap;
use std::fs;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::lines::Lines;
use super::{Transcript, documents};
use crate::storage::Bookmark;
use crate::support::{Error, Result, Timestamp};

const CHECKED_BYTES: u64 = 512;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

fn open_file(path: &Path) -> Result<File> {
    match path.metadata() {
        // Opening a pipe would wait for its writer.
        Ok(found) if !found.is_file() => Err(Error::invalid(format!(
            "{} is not a file; name a transcript",
            path.display()
        ))),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            Err(Error::not_found(format!(
                "there is no transcript at {}; check the path",
                path.display()
            )))
        }
        _ => File::open(path).map_err(|error| Error::io("read", path, error)),
    }
}

/// A file's name without `suffix`, in any letter case.
pub(super) fn without_suffix<'a>(name: &'a str, suffix: &str) -> &'a str {
    match name.split_at_checked(name.len().saturating_sub(suffix.len())) {
        Some((stem, end)) if end.eq_ignore_ascii_case(suffix) => stem,
        _ => name,
    }
}

/// A whole transcript, plain or compressed.
pub fn open(path: &Path) -> Result<Transcript> {
    let failed = |error| Error::io("read", path, error);
    let mut file = BufReader::new(open_file(path)?);
    let about = file.get_ref().metadata().map_err(failed)?;
    let modified = about.modified().ok().map(Into::into);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if documents::is_document(&name) {
        let lines = Lines::of_document(
            documents::lines_of(path, &name)?,
            path.to_owned(),
            about.len(),
        );
        return Ok(Transcript {
            modified,
            ..Transcript::new(lines, name.into_owned(), false)
        });
    }
    let input: Box<dyn BufRead> = match file.fill_buf().map_err(failed)? {
        start if start.starts_with(&ZSTD_MAGIC) => {
            let decoder = ruzstd::decoding::StreamingDecoder::new(file);
            Box::new(BufReader::new(
                decoder.map_err(|error| failed(std::io::Error::other(error)))?,
            ))
        }
        // UTF-16, as PowerShell writes a copy.
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            Box::new(BufReader::new(encoding_rs_io::DecodeReaderBytes::new(file)))
        }
        _ => Box::new(file),
    };
    // Copilot names the folder after the session.
    let folder = path
        .parent()
        .and_then(Path::file_name)
        .filter(|_| name.eq_ignore_ascii_case("events.jsonl"));
    let name = folder.map_or(name, |folder| folder.to_string_lossy());
    let session = without_suffix(without_suffix(&name, ".zst"), ".jsonl").to_owned();
    Ok(Transcript {
        modified,
        ..Transcript::new(Lines::new(input, path.to_owned(), 0), session, false)
    })
}

/// Opens a transcript at the bookmark, or at its start if the file has been replaced.
pub fn open_at(bookmark: &Bookmark) -> Result<Transcript> {
    let path = Path::new(&bookmark.path);
    let mut file = open_file(path)?;
    let offset = if checksum_before(path, bookmark.offset) == Some(bookmark.checksum) {
        bookmark.offset
    } else {
        0
    };
    let mut whole = Transcript {
        session: bookmark.session.clone(),
        is_session_fixed: true,
        modified: None,
        ..open(path)?
    };
    if whole.lines.is_document() {
        return Ok(whole);
    }
    // Only the first line says whose conversation it is, and where it ran.
    if offset > 0
        && let Some(first) = whole.lines.next()?
    {
        whole.read_line(&first);
        // Gemini's rewind names an earlier message.
        while whole.is_gemini
            && whole.offset() < offset
            && let Some(line) = whole.lines.next()?
        {
            whole.read_line(&line);
        }
    }
    file.seek(SeekFrom::Start(offset))
        .map_err(|error| Error::io("read", path, error))?;
    let lines = Lines::new(Box::new(BufReader::new(file)), path.to_owned(), offset);
    Ok(Transcript {
        lines,
        events: Vec::new(),
        calls: HashMap::new(),
        ..whole
    })
}

/// A checksum of the bytes just before `offset`, to detect a replaced file. `None` if the file
/// cannot be read that far.
pub fn checksum_before(path: &Path, offset: u64) -> Option<u32> {
    let mut file = open_file(path).ok()?;
    let mut bytes = vec![0; offset.min(CHECKED_BYTES) as usize];
    file.seek(SeekFrom::Start(offset - bytes.len() as u64))
        .ok()?;
    file.read_exact(&mut bytes)
        .ok()
        .map(|()| crc32fast::hash(&bytes))
}

/// The file itself, or the transcripts in a folder and below it. Links to folders are not followed.
pub fn transcripts_under(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return open_file(path).map(|_| vec![path.to_owned()]);
    }
    let mut folders = vec![path.to_owned()];
    let mut files = Vec::new();
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder)
            .map_err(|error| Error::io("read", &folder, error))?
            .flatten()
        {
            let path = entry.path();
            let name = entry.file_name().to_string_lossy().to_lowercase();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if !["tool-results", "snapshot", "checkpoints", "tool-outputs"]
                    .contains(&name.as_str())
                {
                    folders.push(path);
                }
            } else if name.ends_with(".jsonl")
                || documents::is_document(&name)
                || (name.ends_with(".jsonl.zst") && !path.with_extension("").exists())
            {
                files.push(path);
            }
        }
    }
    // Oldest first, so that a reversal comes after what it takes back.
    files.sort_by_cached_key(|path| (first_time(path), path.clone()));
    Ok(files)
}

fn first_time(path: &Path) -> Option<Timestamp> {
    let is_document = documents::is_document(&path.file_name()?.to_string_lossy());
    let mut lines = (!is_document).then(|| open(path).ok())??.lines;
    std::iter::from_fn(|| lines.next().ok()?)
        .take(20)
        .find_map(|line| line["timestamp"].as_str()?.parse().ok())
}
