//! Makes sure that an event is answered once, where a client runs two of memcore's hooks for it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Seek, Write};
use std::time::{Duration, SystemTime};

const FILE: &str = "hook-claims.json";
const MAX_CLAIMS: usize = 256;

/// The hash of an event, the hook that took it, and when the claim ends.
type Claim = (u64, String, SystemTime);

/// Returns false if the event has been claimed, within the claim's time, by a hook that `is_rival`. If
/// the file cannot be used, the event is answered.
pub fn claim(
    event: impl Hash,
    hook: &str,
    time: Duration,
    is_rival: impl Fn(&str) -> bool,
) -> bool {
    let mut hasher = DefaultHasher::new();
    event.hash(&mut hasher);
    let (event, now) = (hasher.finish(), SystemTime::now());
    let update = || {
        let path = memcore::home_dir()
            .map_err(std::io::Error::other)?
            .join(FILE);
        let mut options = std::fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        file.lock()?;
        let mut text = String::new();
        file.read_to_string(&mut text)?;
        let mut claims: Vec<Claim> = serde_json::from_str(&text).unwrap_or_default();
        claims.retain(|(.., end)| *end > now);
        if claims
            .iter()
            .any(|(known, other, _)| *known == event && is_rival(other))
        {
            return Ok(false);
        }
        claims.insert(0, (event, hook.to_owned(), now + time));
        claims.truncate(MAX_CLAIMS);
        file.set_len(0)?;
        file.rewind()?;
        file.write_all(&serde_json::to_vec(&claims)?).map(|()| true)
    };
    let claimed: std::io::Result<bool> = update();
    claimed.unwrap_or(true)
}
