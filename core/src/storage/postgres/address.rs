//! Reads a URL and libpq's environment variables into what a connection needs.

use std::collections::BTreeMap;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tokio_postgres::Config;
use tokio_postgres::config::Host;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::password_file;
use super::tls::TlsOptions;
use crate::support::server_url::ServerUrl;
use crate::support::{Error, Result, paths};

/// The variables that give a parameter its default.
const VARIABLES: [(&str, &str); 12] = [
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("port", "PGPORT"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];
const DEFAULT_PORT: u16 = 5432;
const MIN_CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection that a network has dropped in silence is noticed after about this long.
const KEEPALIVE: Duration = Duration::from_secs(30);

/// It has no `Debug`, since it holds a password.
pub struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    pub schema: Option<String>,
    pub connect_timeout: Duration,
}

impl Address {
    /// Unless the URL says otherwise, connecting may take about as long as the store's `timeout`.
    pub fn of(url: &ServerUrl<'_>, timeout: Duration) -> Result<Self> {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let defaults = VARIABLES
            .into_iter()
            .filter_map(|(name, variable)| Some((name, paths::env_text(variable)?)));
        let given = url
            .password
            .map(|password| ("password", password))
            .into_iter()
            .chain(url.parameters.iter().copied());
        let mut parameters: BTreeMap<&str, String> = defaults
            .chain(given.map(|(name, value)| (name, decoded(value))))
            .collect();

        let password = parameters
            .remove("password")
            .filter(|password| !password.is_empty());
        let password_file = parameters.remove("passfile");
        let schema = take_schema(&mut parameters);
        let tls = TlsOptions {
            mode: parameters.remove("sslmode"),
            root: parameters.remove("sslrootcert"),
            certificate: parameters.remove("sslcert"),
            key: parameters.remove("sslkey"),
        };
        parameters
            .entry("application_name")
            .or_insert("memcore".to_owned());

        let mut config = parse(url.place, parameters)?;
        if !url.user.is_empty() {
            config.user(decoded(url.user));
        }
        fill_from_environment(&mut config);
        if let Some(password) =
            password.or_else(|| stored_password(&config, password_file.as_deref()))
        {
            config.password(password);
        }
        let (ssl_mode, tls) = tls.connector()?;
        config
            .ssl_mode(ssl_mode)
            .keepalives_idle(KEEPALIVE)
            .tcp_user_timeout(2 * KEEPALIVE);
        Ok(Self {
            connect_timeout: config
                .get_connect_timeout()
                .copied()
                .unwrap_or(timeout.clamp(MIN_CONNECT_TIMEOUT, MAX_CONNECT_TIMEOUT)),
            config,
            tls,
            schema,
        })
    }
}

/// Has the driver read the hosts, the database and the parameters that it knows.
fn parse(place: &str, mut parameters: BTreeMap<&str, String>) -> Result<Config> {
    let (hosts, database) = place.split_once('/').unwrap_or((place, ""));
    // The driver gives a host in a URL its own port, and would take `port` for a second one.
    let port = (!hosts.is_empty())
        .then(|| parameters.remove("port"))
        .flatten();
    let port = port.filter(|_| !pattern!(":[0-9]+$").is_match(hosts));
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    let encoded = |(name, value): (&&str, &String)| {
        format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC))
    };
    let query = parameters.iter().map(encoded).collect::<Vec<_>>().join("&");
    format!("postgres://{hosts}{port}/{database}?{query}").parse().map_err(|error: tokio_postgres::Error| {
        let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
        Error::invalid(format!("the server's URL cannot be read: {cause}; write it as postgres://USER@HOST:PORT/DATABASE"))
    })
}

/// The schema, from `schema` or from a `search_path` among the `options`. That option is not sent,
/// since PgBouncer refuses it.
fn take_schema(parameters: &mut BTreeMap<&str, String>) -> Option<String> {
    let named = ["schema", "currentSchema", "search_path"].map(|name| parameters.remove(name));
    let options = parameters.remove("options").unwrap_or_default();
    let search_path = pattern!(r#"(?:-c\s*|--)search_path=(?:"([^"]+)"|([^\s,]+))\S*"#);
    let in_options =
        search_path
            .captures(&options)
            .and_then(|found| match (found.get(1), found.get(2)) {
                (Some(quoted), _) => Some(quoted.as_str().to_owned()),
                (_, plain) => Some(plain?.as_str().to_lowercase()),
            });
    let rest = search_path.replace_all(&options, "");
    if !rest.trim().is_empty() {
        parameters.insert("options", rest.into_owned());
    }
    named
        .into_iter()
        .flatten()
        .chain(in_options)
        .find(|name| !name.is_empty())
}

fn fill_from_environment(config: &mut Config) {
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        let hosts = paths::env_text("PGHOST").unwrap_or("localhost".to_owned());
        hosts.split(',').for_each(|host| _ = config.host(host));
    }
    let user = ["PGUSER", "USER", "USERNAME"]
        .into_iter()
        .find_map(paths::env_text);
    if let Some(user) = user.filter(|_| config.get_user().is_none()) {
        config.user(user);
    }
    if let Some(database) = paths::env_text("PGDATABASE").filter(|_| config.get_dbname().is_none())
    {
        config.dbname(database);
    }
}

fn stored_password(config: &Config, file: Option<&str>) -> Option<String> {
    let host = match config.get_hosts().first() {
        Some(Host::Tcp(name)) => name,
        _ => "localhost",
    };
    let port = config
        .get_ports()
        .first()
        .unwrap_or(&DEFAULT_PORT)
        .to_string();
    let user = config.get_user()?;
    password_file::find(
        file,
        [host, &port, config.get_dbname().unwrap_or(user), user],
    )
}
