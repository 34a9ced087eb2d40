//! Finds passwords on command lines, where the meaning of a short flag depends on the program.

use std::ops::Range;

use super::SecretSpan;
use super::assignments::is_placeholder;

/// Programs that take a password, and the flag that precedes it. `*` matches any ending.
const PASSWORD_FLAGS: [(&[&str], &str); 7] = [
    (
        &["redis-cli", "redis-benchmark", "valkey-cli", "keydb-cli"],
        "-a",
    ),
    (&["redis-server", "valkey-server"], "--requirepass"),
    (
        &[
            "mongo*",
            "cqlsh",
            "cypher-shell",
            "twine",
            "rabbitmqadmin",
            "beeline",
            "7z*",
            "rar",
            "unrar",
        ],
        "-p",
    ),
    (
        &[
            "sqlcmd",
            "bcp",
            "osql",
            "mosquitto_*",
            "ipmitool",
            "zip",
            "unzip",
        ],
        "-P",
    ),
    (&["ldap*"], "-w"),
    (&["keytool", "jarsigner"], "-storepass"),
    (&["keytool", "jarsigner"], "-keypass"),
];

/// The words that may precede `login -p PASSWORD`. "login" alone is too common in prose.
const BEFORE_LOGIN: [&str; 14] = [
    "docker", "podman", "buildah", "nerdctl", "skopeo", "oras", "regctl", "registry", "auth", "az",
    "acr", "oc", "cf", "cosign",
];

/// Programs whose flag takes a user and a password together, with the character between them.
const CREDENTIAL_FLAGS: [(&[&str], &str, char); 5] = [
    (&["http", "https", "xh"], "-a", ':'),
    (&["skopeo", "podman", "buildah"], "--creds", ':'),
    (&["etcdctl"], "--user", ':'),
    (&["smbclient", "rpcclient"], "-U", '%'),
    (&["lftp"], "-u", ','),
];

/// Programs that take the password joined to its flag. A separate word after the flag is a file.
const JOINED_ONLY: [&str; 3] = ["7z*", "rar", "unrar"];
/// The most words after a program that count as its arguments, so that later prose does not.
const MAX_WORDS: usize = 16;

pub fn find(text: &str) -> Vec<SecretSpan> {
    if !text.contains(" -") {
        return Vec::new();
    }
    let mut spans = Vec::new();
    let words = words_of(text);
    let flags: Vec<_> = (0..words.len())
        .filter(|index| text[words[*index].clone()].starts_with('-'))
        .collect();
    for (index, span) in words.iter().enumerate() {
        // Most words are prose. A pipe can put a flag two commands' length after its program.
        let next_flag = flags.get(flags.partition_point(|flag| *flag <= index));
        if next_flag.is_none_or(|flag| flag - index > 2 * MAX_WORDS + 1) {
            continue;
        }
        let program = text[span.clone()]
            .trim_end_matches(".exe")
            .rsplit(['/', '\\', '`', '"', '\'', '('])
            .next()
            .unwrap_or_default();
        let is_among = |names: &[&str]| {
            names.iter().any(|name| {
                name.strip_suffix('*')
                    .map_or(program == *name, |start| program.starts_with(start))
            })
        };
        let arguments = || arguments_after(text, &words[index..]);
        if is_among(&BEFORE_LOGIN)
            && arguments()
                .first()
                .is_some_and(|word| &text[word.clone()] == "login")
        {
            spans.extend(value_of(text, arguments(), "-p", true));
        }
        for (_, flag) in PASSWORD_FLAGS
            .iter()
            .filter(|(programs, _)| is_among(programs))
        {
            spans.extend(value_of(text, arguments(), flag, !is_among(&JOINED_ONLY)));
        }
        for (_, flag, separator) in CREDENTIAL_FLAGS
            .iter()
            .filter(|(programs, ..)| is_among(programs))
        {
            spans.extend(value_of(text, arguments(), flag, true).and_then(|both| {
                Some(both.start + text[both.clone()].find(*separator)? + 1..both.end)
            }));
        }
        // `echo PASSWORD | docker login --password-stdin`
        if is_among(&["echo", "printf"])
            && let Some([.., password]) = arguments().get(..)
        {
            let rest = &words[index + 1 + arguments().len()..];
            let is_piped = rest.first().is_some_and(|pipe| &text[pipe.clone()] == "|");
            if is_piped
                && arguments_after(text, rest)
                    .iter()
                    .any(|word| text[word.clone()].starts_with("--password-stdin"))
            {
                spans.push(unquoted(text, password.clone()));
            }
        }
    }
    spans.retain(|span| could_be_password(&text[span.clone()]));
    spans.into_iter().map(|span| (span, "password")).collect()
}

/// Words as a shell would split them, with each line break and `;` as a word of its own.
fn words_of(text: &str) -> Vec<Range<usize>> {
    let word = pattern!(r#"\\\r?\n|[\n;]|"[^"\n]{0,128}"|'[^'\n]{0,128}'|[!-:<-~]+"#);
    let mut words = Vec::new();
    for found in word
        .find_iter(text)
        .filter(|found| !found.as_str().starts_with("\\\n") && !found.as_str().starts_with("\\\r"))
    {
        // A quoted string may be one argument or a whole command.
        let inner = unquoted(text, found.range());
        let is_command = inner.len() < found.len() && text[inner.clone()].contains(" -");
        if is_command {
            words.extend(
                word.find_iter(&text[inner.clone()])
                    .map(|part| inner.start + part.start()..inner.start + part.end()),
            );
        } else {
            words.push(found.range());
        }
    }
    words
}

/// The words after the first, up to the end of its command.
fn arguments_after<'a>(text: &str, words: &'a [Range<usize>]) -> &'a [Range<usize>] {
    let rest = words.get(1..).unwrap_or_default();
    let is_argument =
        |word: &&Range<usize>| !["\n", ";", "|", "||", "&&"].contains(&&text[(*word).clone()]);
    &rest[..rest.iter().take(MAX_WORDS).take_while(is_argument).count()]
}

/// The value of `-p VALUE`, `-p=VALUE` or `-pVALUE`.
fn value_of(
    text: &str,
    arguments: &[Range<usize>],
    flag: &str,
    may_be_separate: bool,
) -> Option<Range<usize>> {
    arguments.iter().enumerate().find_map(|(index, word)| {
        let rest = text[word.clone()].strip_prefix(flag)?;
        let value = match rest.strip_prefix('=') {
            _ if rest.is_empty() => arguments
                .get(index + 1)
                .filter(|next| may_be_separate && !text[(*next).clone()].starts_with('-'))?
                .clone(),
            Some(value) => word.end - value.len()..word.end,
            // `-port` and `-append` are flags of their own.
            None if may_be_separate
                && rest
                    .bytes()
                    .all(|byte| byte.is_ascii_lowercase() || byte == b'-') =>
            {
                return None;
            }
            None => word.end - rest.len()..word.end,
        };
        Some(unquoted(text, value))
    })
}

/// Narrows a span to exclude surrounding quotes and the punctuation of a sentence that it ends.
fn unquoted(text: &str, span: Range<usize>) -> Range<usize> {
    let word = &text[span.clone()];
    let opened = word.trim_start_matches(['"', '\'', '\\']);
    let endings: &[char] = if opened.len() < word.len() {
        &['"', '\'', '\\', '`']
    } else {
        &['"', '\'', '\\', '`', ',', '.', ')']
    };
    let start = span.end - opened.len();
    start..start + opened.trim_end_matches(endings).len()
}

/// False for a port, a path, a placeholder or a word that describes the flag.
fn could_be_password(value: &str) -> bool {
    let is_port = value
        .split([':', '.'])
        .all(|part| part.parse::<u16>().is_ok());
    let is_path = ["/", "./", "~/"]
        .iter()
        .any(|start| value.starts_with(start));
    let is_about_flag = [
        "flag", "option", "argument", "switch", "and", "with", "takes",
    ]
    .contains(&value);
    !is_port && !is_path && !is_about_flag && !is_placeholder(value)
}
