//! Downloads one file from the Hugging Face hub. The download is resumable and checksummed, and the
//! file appears only once it is complete.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ureq::http::{HeaderMap, Method, Request, Response};

use super::hub::{hub_home, sha256};
use crate::support::{Error, Result, Stage, Watch, http, paths};

/// The time limit for one response body. It detects a stalled transfer; a slow one is resumed.
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_REDIRECTS: usize = 10;

/// What the hub's response headers say about a file.
pub struct FileInfo {
    pub commit: Option<String>,
    checksum: Option<String>,
}

/// The token in `HF_TOKEN`, or else the one that a login saved.
fn token() -> Option<String> {
    let saved = || {
        let file = paths::env_path("HF_TOKEN_PATH").or_else(|| Some(hub_home()?.join("token")));
        crate::support::text_of_file(&file?)
    };
    let token = paths::env_text("HF_TOKEN").or_else(saved)?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

/// Where a redirect leads. For the headers alone, it is followed only within the hub, as for a
/// renamed model: a redirect to a large file's storage carries the headers that describe the file.
fn next_url(response: &Response<ureq::Body>, origin: &str, is_for_headers: bool) -> Option<String> {
    let location =
        header(response.headers(), "location").filter(|_| response.status().is_redirection())?;
    let url = if location.starts_with('/') {
        format!("{origin}{location}")
    } else {
        location.to_owned()
    };
    let is_move =
        url.starts_with(&format!("{origin}/")) && !response.headers().contains_key("x-linked-etag");
    (is_move || !is_for_headers).then_some(url)
}

/// Sends one request to the hub. Returns `None` if there is no such file.
fn request(
    method: Method,
    repository: &str,
    revision: &str,
    file: &str,
    from_byte: u64,
) -> Result<Option<Response<ureq::Body>>> {
    let endpoint =
        paths::env_text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
    let failed = |cause: &dyn std::fmt::Display| {
        Error::model(format!("cannot download {file} of {repository}: {cause}"))
    };
    let timeout = paths::env_text("HF_HUB_DOWNLOAD_TIMEOUT")
        .and_then(|seconds| seconds.parse::<u32>().ok())
        .unwrap_or(30);
    let agent = http::config()
        .max_redirects(0)
        .timeout_recv_response(Some(Duration::from_secs(timeout.into())))
        .timeout_recv_body(Some(TRANSFER_TIMEOUT))
        .build()
        .new_agent();
    let origin = endpoint.split('/').take(3).collect::<Vec<_>>().join("/");
    let send = |url: &str| {
        let mut request = Request::builder().method(&method).uri(url);
        // The token goes to the hub alone, and never to the storage that it redirects to.
        if let Some(token) = token().filter(|_| url.starts_with(&format!("{origin}/"))) {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        if from_byte > 0 {
            request = request.header("range", format!("bytes={from_byte}-"));
        }
        agent
            .run(request.body(()).map_err(|error| failed(&error))?)
            .map_err(|error| failed(&error))
    };
    let mut response = send(&format!(
        "{}/{repository}/resolve/{revision}/{file}",
        endpoint.trim_end_matches('/')
    ))?;
    for _ in 0..MAX_REDIRECTS {
        match next_url(&response, &origin, method == Method::HEAD) {
            Some(url) => response = send(&url)?,
            None => break,
        }
    }
    match response.status().as_u16() {
        404 => Ok(None),
        _ if response.status().is_redirection() && method != Method::HEAD => {
            Err(failed(&"the hub redirects without end"))
        }
        401 | 403 => Err(failed(&format_args!(
            "the hub answered {}; check the name, and for a gated model run `hf auth login` or set HF_TOKEN",
            response.status()
        ))),
        ..=399 | 416 => Ok(Some(response)),
        _ => Err(failed(&format_args!(
            "the hub answered {}",
            response.status()
        ))),
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers
        .get(name)?
        .to_str()
        .ok()
        .map(|value| value.trim_start_matches("W/").trim_matches('"'))
}

/// Asks the hub for a file's commit and checksum. Returns `None` if there is no such file.
pub fn describe(repository: &str, revision: &str, file: &str) -> Result<Option<FileInfo>> {
    Ok(
        request(Method::HEAD, repository, revision, file, 0)?.map(|response| {
            let tag = header(response.headers(), "x-linked-etag")
                .or_else(|| header(response.headers(), "etag"));
            // Only large files are tagged with their SHA-256.
            let checksum = tag.filter(|tag| tag.len() == 64).map(str::to_owned);
            FileInfo {
                commit: header(response.headers(), "x-repo-commit").map(str::to_owned),
                checksum,
            }
        }),
    )
}

/// Downloads a file to `target`, and verifies it against the `pinned` checksum or else the hub's.
/// Returns false if there is no such file. The caller must hold the repository's lock.
pub fn fetch(
    repository: &str,
    commit: &str,
    file: &str,
    pinned: Option<&str>,
    target: &Path,
    watch: &Watch,
) -> Result<bool> {
    let checksum = match pinned {
        Some(pinned) => Some(pinned.to_owned()),
        None => match describe(repository, commit, file)? {
            Some(info) => info.checksum,
            None => return Ok(false),
        },
    };
    paths::create_private_dir(paths::parent_of(target))?;
    let partial = PathBuf::from(format!("{}.incomplete", target.display()));
    let length = || partial.metadata().map_or(0, |file| file.len());
    // Without a checksum, the bytes left by an earlier run cannot be verified, so start over.
    let mut resume_at = if checksum.is_some() { length() } else { 0 };
    let mut may_hold_stale_bytes = resume_at > 0;
    loop {
        let Some(response) = request(Method::GET, repository, commit, file, resume_at)? else {
            return Ok(false);
        };
        match receive(response, resume_at, &partial, watch)? {
            Err(_) if length() > resume_at => resume_at = length(),
            Err(error) => {
                return Err(Error::model(format!(
                    "the download of {file} of {repository} broke off: {error}"
                )));
            }
            Ok(()) if checksum.is_none() || checksum == Some(sha256(&partial)?) => break,
            Ok(()) if may_hold_stale_bytes => (resume_at, may_hold_stale_bytes) = (0, false),
            Ok(()) => {
                let _ = fs::remove_file(&partial);
                return Err(Error::model(format!(
                    "the download of {file} of {repository} has the wrong checksum and was \
                     discarded"
                )));
            }
        }
    }
    fs::rename(&partial, target).map_err(|error| Error::io("write", target, error))?;
    Ok(true)
}

/// Writes the response's body to `partial`. The inner error is a network error, which is worth a
/// retry.
fn receive(
    response: Response<ureq::Body>,
    resume_at: u64,
    partial: &Path,
    watch: &Watch,
) -> Result<std::io::Result<()>> {
    let mut done = match response.status().as_u16() {
        416 => return Ok(Ok(())),
        206 => resume_at,
        _ => 0,
    };
    let cannot_write = |error| Error::io("write", partial, error);
    let mut file = paths::private_file_options()
        .create(true)
        .append(done > 0)
        .truncate(done == 0)
        .open(partial)
        .map_err(cannot_write)?;
    let total = response.body().content_length().map(|rest| done + rest);
    let mut body = response.into_body().into_reader();
    let mut buffer = vec![0; 1 << 18];
    loop {
        match body.read(&mut buffer) {
            Ok(0) => {
                return crate::support::sync_file(&file)
                    .map(Ok)
                    .map_err(cannot_write);
            }
            Ok(length) => {
                file.write_all(&buffer[..length]).map_err(cannot_write)?;
                done += length as u64;
                watch.report(Stage::Download, done, total)?;
            }
            Err(error) => return Ok(Err(error)),
        }
    }
}
