//! One name for all the URLs of a remote.

/// Hosts on which `Acme/App` and `acme/app` are one repository.
const CASELESS_HOSTS: [&str; 3] = ["github.com", "gitlab.com", "bitbucket.org"];

/// `host/owner/repo`, without scheme, credentials, port or `.git`.
pub fn normalise(url: &str) -> Option<String> {
    let url = url.trim();
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => {
            // The last `@`, because passwords are pasted with `/` and `@` unescaped.
            let (authority, path) = rest.rsplit('@').next()?.split_once('/')?;
            (without_port(authority), path)
        }
        None => {
            let rest = url.rsplit('@').next()?;
            let (host, path) = rest.split_once([':', '/'])?;
            let is_scp_style = rest[host.len()..].starts_with(':') && host.len() > 1;
            if !is_scp_style && !host.trim_matches('.').contains('.') {
                return None;
            }
            (host, path)
        }
    };
    let path = path.split(['?', '#']).next()?.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    if host.is_empty() || path.is_empty() {
        return None;
    }
    let host = host.to_lowercase();
    Some(match host.as_str() {
        "ssh.github.com" | "www.github.com" => format!("github.com/{}", path.to_lowercase()),
        "ssh.dev.azure.com" | "dev.azure.com" => {
            format!(
                "dev.azure.com/{}",
                path.trim_start_matches("v3/").replace("/_git/", "/")
            )
        }
        known if CASELESS_HOSTS.contains(&known) => format!("{host}/{}", path.to_lowercase()),
        _ => format!("{host}/{path}"),
    })
}

fn without_port(authority: &str) -> &str {
    match authority.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => authority,
    }
}

#[cfg(test)]
mod tests {
    use super::normalise;

    #[test]
    fn every_spelling_of_a_remote_gives_one_name() {
        for url in [
            "https://github.com/acme/gateway",
            "https://GitHub.com/Acme/Gateway.git/",
            "https://ada:p@ss/word@github.com/acme/gateway.git",
            "git@github.com:acme/gateway.git",
            "ssh://git@ssh.github.com:443/acme/gateway.git",
            "github.com/acme/gateway",
        ] {
            assert_eq!(
                normalise(url).as_deref(),
                Some("github.com/acme/gateway"),
                "{url}"
            );
        }
        assert_eq!(
            normalise("git@ssh.dev.azure.com:v3/org/team/app"),
            normalise("https://org@dev.azure.com/org/team/_git/app")
        );
        assert_eq!(
            normalise("https://git.example.org:8443/Team/App").as_deref(),
            Some("git.example.org/Team/App")
        );
    }

    #[test]
    fn a_bare_name_is_no_remote() {
        for text in ["", "app", "acme/app", "../app", "https://github.com/"] {
            assert_eq!(normalise(text), None, "{text}");
        }
    }
}
