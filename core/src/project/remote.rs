//! Parses git URLs, and normalises all URLs of one remote to the same name.

/// Hosts on which `Acme/App` and `acme/app` are one repository.
const CASE_INSENSITIVE_HOSTS: [&str; 3] = ["github.com", "gitlab.com", "bitbucket.org"];
const AZURE: &str = "dev.azure.com";

/// The parts of a git URL, without its credentials.
pub struct RemoteUrl<'a> {
    /// `ssh` for `host:path`, and empty for `host/path`.
    pub scheme: &'a str,
    /// The host with its port.
    pub authority: &'a str,
    pub host: &'a str,
    pub path: &'a str,
}

impl<'a> RemoteUrl<'a> {
    pub fn parse(url: &'a str) -> Option<Self> {
        let url = url.trim();
        if let Some((scheme, rest)) = url.split_once("://") {
            // The last `@`, because passwords are pasted with `/` and `@` unescaped.
            let (authority, path) = rest.rsplit('@').next()?.split_once('/')?;
            return Some(Self {
                scheme,
                authority,
                host: without_port(authority),
                path,
            });
        }
        let rest = url.rsplit('@').next()?;
        let (host, path) = rest.split_once([':', '/'])?;
        // One letter before the colon is a Windows drive.
        let is_scp_style = rest[host.len()..].starts_with(':') && host.len() > 1;
        let scheme = if is_scp_style { "ssh" } else { "" };
        (is_scp_style || host.trim_matches('.').contains('.')).then_some(Self {
            scheme,
            authority: host,
            host,
            path,
        })
    }

    pub fn is_ssh(&self) -> bool {
        self.scheme.to_ascii_lowercase().contains("ssh")
    }

    /// `host/owner/repo`, without scheme, credentials, port or `.git`.
    pub fn name(&self) -> Option<String> {
        let path = self.repository_path()?;
        match azure_repository(self.host, path) {
            Some([organisation, project, repository]) => {
                Some(format!("{AZURE}/{organisation}/{project}/{repository}"))
            }
            // GitLab and Bitbucket serve ssh on port 443 under this prefix.
            None => match self.host.strip_prefix("altssh.") {
                Some(host) if CASE_INSENSITIVE_HOSTS.contains(&host) => {
                    Self { host, ..*self }.first_release_name()
                }
                _ => self.first_release_name(),
            },
        }
    }

    /// The name that memcore 0.1.0 gave this remote. That version recognised fewer Azure URL forms.
    pub fn first_release_name(&self) -> Option<String> {
        let path = self.repository_path()?;
        let host = self.host.to_lowercase();
        Some(match host.as_str() {
            "ssh.github.com" | "www.github.com" => format!("github.com/{}", path.to_lowercase()),
            "ssh.dev.azure.com" | AZURE => format!(
                "{AZURE}/{}",
                path.trim_start_matches("v3/").replace("/_git/", "/")
            ),
            known if CASE_INSENSITIVE_HOSTS.contains(&known) => {
                format!("{host}/{}", path.to_lowercase())
            }
            _ => format!("{host}/{path}"),
        })
    }

    fn repository_path(&self) -> Option<&'a str> {
        let path = self.path.split(['?', '#']).next()?.trim_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path);
        (!self.host.is_empty() && !path.is_empty()).then_some(path)
    }
}

/// `host/owner/repo`, if the text is a git URL.
pub fn normalise(url: &str) -> Option<String> {
    RemoteUrl::parse(url)?.name()
}

/// Whether the host is a well-known code host, whose name no alias or mirror may override.
pub fn is_public_forge(host: &str) -> bool {
    let host = host.to_lowercase();
    let matches_forge = |forge: &&str| {
        ["", "ssh.", "www."]
            .iter()
            .any(|prefix| host.strip_prefix(prefix) == Some(forge))
    };
    CASE_INSENSITIVE_HOSTS
        .iter()
        .chain([&AZURE])
        .any(matches_forge)
        || host.ends_with(".visualstudio.com")
}

/// The organisation, project and repository, in any of the forms of Azure DevOps.
fn azure_repository<'a>(host: &'a str, path: &'a str) -> Option<[&'a str; 3]> {
    let lower = host.to_ascii_lowercase();
    let mut parts: Vec<&str> = path.split('/').collect();
    match lower.strip_suffix(".visualstudio.com") {
        Some("vs-ssh") => {}
        Some(organisation) => {
            if parts[0].eq_ignore_ascii_case("DefaultCollection") {
                parts.remove(0);
            }
            parts.insert(0, &host[..organisation.len()]);
        }
        None if lower == AZURE || lower == "ssh.dev.azure.com" => {}
        None => return None,
    }
    match parts[..] {
        // A repository with the same name as its project may omit the project.
        [organisation, "_git" | "_ssh", repository] => Some([organisation, repository, repository]),
        [organisation, project, "_git" | "_ssh", repository]
        | ["v3", organisation, project, repository] => Some([organisation, project, repository]),
        _ => None,
    }
}

/// The https URL of a repository that is reached over ssh.
pub fn web_url(host: &str, path: &str) -> String {
    let path = path.trim_start_matches('/');
    match (azure_repository(host, path), host) {
        (Some([organisation, project, repository]), _) => {
            format!("https://{AZURE}/{organisation}/{project}/_git/{repository}")
        }
        // `ssh.github.com` and `altssh.*` serve ssh on port 443, and no web pages.
        (None, "ssh.github.com") => format!("https://github.com/{path}"),
        (None, _) => format!("https://{}/{path}", host.trim_start_matches("altssh.")),
    }
}

/// The normalised name of a project that was given as a git URL or as a `visualstudio.com` path.
///
/// Returns `None` for any other text, which is used as it is, so that two different names never
/// become one project by accident.
pub fn corrected_name(typed: &str) -> Option<String> {
    let url = RemoteUrl::parse(typed)?;
    let is_git_url = match url.scheme.to_ascii_lowercase().as_str() {
        "" => url.host.to_ascii_lowercase().ends_with(".visualstudio.com"),
        "ssh" if !typed.contains("://") => {
            typed.contains('@') && (url.path.contains('/') || url.path.ends_with(".git"))
        }
        // Web services may differ only in their ports, which a name does not keep.
        "http" | "https" => {
            url.authority == url.host || (url.path.ends_with(".git") && !is_address(url.host))
        }
        "ssh" | "git" | "git+ssh" | "git+https" => {
            url.authority == url.host || !is_address(url.host)
        }
        _ => false,
    };
    let is_plain = !typed.trim().contains(['?', '#', ' ']);
    url.name()
        .filter(|name| is_git_url && is_plain && name != typed)
}

/// Whether the host is an IP address or this machine.
pub fn is_address(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host
            .trim_matches(['[', ']'])
            .parse::<std::net::IpAddr>()
            .is_ok()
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
            normalise("ssh://git@altssh.gitlab.com:443/Acme/shop.git").as_deref(),
            Some("gitlab.com/acme/shop")
        );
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
