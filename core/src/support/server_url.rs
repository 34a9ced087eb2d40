//! The URL of a PostgreSQL server, which may stand where a store's path does.

use std::path::{Path, PathBuf};

const SECRET_PARAMETERS: [&str; 2] = ["password", "sslpassword"];

/// The parts of a URL, still percent-encoded.
pub(crate) struct ServerUrl<'a> {
    scheme: &'a str,
    pub user: &'a str,
    #[cfg_attr(not(feature = "postgres"), allow(dead_code))]
    pub password: Option<&'a str>,
    /// The hosts, their ports and the database.
    pub place: &'a str,
    pub parameters: Vec<(&'a str, &'a str)>,
}

impl<'a> ServerUrl<'a> {
    /// People paste passwords without encoding them, so everything up to the last `@` before the
    /// parameters counts as the user and the password.
    pub fn parse(location: &'a Path) -> Option<Self> {
        let (scheme, rest) = location.to_str()?.trim().split_once("://")?;
        ["postgres", "postgresql"]
            .iter()
            .find(|known| scheme.eq_ignore_ascii_case(known))?;
        let query = pattern!(r"\?(?:[A-Za-z_]+=[^@]*(?:&|$)|(?:ssl)?password=|user=)").find(rest);
        let (rest, query) = rest.split_at(query.map_or(rest.len(), |found| found.start()));
        let (credentials, place) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (user, password) = match credentials.split_once(':') {
            Some((user, password)) => (user, Some(password)),
            None => (credentials, None),
        };
        let parameters = query
            .trim_start_matches('?')
            .split('&')
            .filter_map(|pair| pair.split_once('='));
        Some(Self {
            scheme,
            user,
            password,
            place,
            parameters: parameters.collect(),
        })
    }
}

/// Shows the URL without its password.
impl std::fmt::Display for ServerUrl<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let at = if self.user.is_empty() { "" } else { "@" };
        write!(
            f,
            "{}://{}{at}{}",
            self.scheme.to_ascii_lowercase(),
            self.user,
            self.place
        )?;
        let is_public =
            |(name, _): &&(&str, &str)| !SECRET_PARAMETERS.contains(&&*name.to_ascii_lowercase());
        for (index, (name, value)) in self.parameters.iter().filter(is_public).enumerate() {
            write!(f, "{}{name}={value}", if index == 0 { '?' } else { '&' })?;
        }
        Ok(())
    }
}

/// Whether a store's location is a `postgres://` or `postgresql://` URL.
pub fn is_server_url(location: &Path) -> bool {
    ServerUrl::parse(location).is_some()
}

/// A store's location as it may be shown or saved: a server's URL loses its password.
pub fn without_password(location: &Path) -> PathBuf {
    ServerUrl::parse(location).map_or_else(|| location.to_owned(), |url| url.to_string().into())
}

#[test]
fn a_password_is_left_out_however_it_is_written() {
    for (given, shown) in [
        (
            "postgres://bot:s3cret@db:5432/team",
            "postgres://bot@db:5432/team",
        ),
        (
            "POSTGRESQL://bot:s3@c/r?et@db/team?sslmode=require",
            "postgresql://bot@db/team?sslmode=require",
        ),
        ("postgres://bot:s3?c=ret@db/team", "postgres://bot@db/team"),
        (
            "postgres://db/team?password=s3@cret&schema=a",
            "postgres://db/team?schema=a",
        ),
        (
            "postgres://db/team?schema=a&password=s3@cret",
            "postgres://db/team?schema=a",
        ),
        ("memories.db", "memories.db"),
    ] {
        assert_eq!(without_password(given.as_ref()).to_str(), Some(shown));
    }
}
