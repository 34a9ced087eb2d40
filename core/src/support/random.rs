//! Random bits from the operating system.

use super::error::{Error, Result};

/// Random bits from the system. A generator in memory would repeat itself in a forked child.
pub(crate) fn random_bits() -> Result<u128> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::internal(format!("no randomness: {error}")))?;
    Ok(u128::from_le_bytes(bytes))
}
