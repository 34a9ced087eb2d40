//! Finds values that are assigned to secret-sounding names, in settings, code and prose.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::SecretSpan;
use super::entropy::is_random;
use crate::model::MASK_MARK;

/// Each kind of secret, with the name endings that indicate it. Inside an ending, `_` stands for
/// `_`, `-`, `.`, a space or nothing.
const SECRET_NAMES: [(&str, &[&str]); 4] = [
    (
        "password",
        &[
            "password",
            "passwd",
            "pass_phrase",
            "passcode",
            "requirepass",
            "masterauth",
            "redis-cli_auth",
            "pwd",
            "pass",
            "pw",
            "密码",
            "密碼",
            "口令",
            "비밀번호",
            "비번",
            "암호",
            "패스워드",
            "パスワード",
            "passwort",
            "kennwort",
            "wachtwoord",
            "mot_de_passe",
            "contraseña",
            "contrasena",
            "senha",
            "palavra_passe",
            "parola",
            "hasło",
            "haslo",
            "heslo",
            "lösenord",
            "passord",
            "adgangskode",
            "salasana",
            "jelszó",
            "şifre",
            "mật_khẩu",
            "kata_sandi",
            "пароль",
            "парола",
            "лозинка",
            "κωδικός",
            "סיסמה",
            "كلمة_المرور",
            "كلمة_السر",
            "رمز_عبور",
            "पासवर्ड",
            "รหัสผ่าน",
        ],
    ),
    (
        "secret",
        &[
            "secret",
            "secret_key_base",
            "credential",
            "credentials",
            "密钥",
            "秘钥",
            "私钥",
            "시크릿",
            "секрет",
            "secreto",
            "geheimnis",
        ],
    ),
    (
        "token",
        &[
            "token",
            "auth",
            "令牌",
            "토큰",
            "トークン",
            "токен",
            "jeton",
        ],
    ),
    (
        "api_key",
        &[
            "api_key",
            "access_key",
            "secret_key",
            "private_key",
            "account_key",
            "signing_key",
            "encryption_key",
            "master_key",
            "license_key",
            "auth_key",
            "app_key",
            "api_키",
            "api_schlüssel",
            "api_ключ",
            "clé_api",
            "clave_api",
            "apiキー",
            "_key",
        ],
    ),
];

/// Words that are never masked: placeholders for a secret, and words that describe one.
const ORDINARY_WORDS: &str = "null none nil true false yes no on off undefined empty blank unset \
    string str text int bool boolean bytes char optional required secret password pass passwd \
    token key value example redacted todo tbd unknown wrong right correct incorrect invalid \
    valid weak strong long short secure insecure safe unsafe good bad fine ok okay new old same \
    different simple easy hard complex mandatory necessary important sensitive private public \
    plain plaintext cleartext visible hidden shown known set sent kept lost gone stale absent \
    present there here this that it not now also never always still reset read written given \
    taken stolen forgotten broken chosen random unique static temporary default fresh ready \
    enough live dead opaque basic bearer simple kerberos bcrypt scrypt argon2 argon2id pbkdf2 \
    md5 sha1 sha256 sha-256 sha512 sha-512 sha-1 complete unusable aes aes256 aes-256 base64 \
    utf-8 oauth oauth2 jwt case-sensitive read-only write-only one-time single-use the a an in \
    for to erforderlich falsch leer keins obligatoire requis obligatoria requerida obrigatória \
    обязателен нет";

/// Suffixes that a secret's name may have, as in `DB_PASSWORD_PROD`.
const NAME_SUFFIXES: &str = "prod production stage staging dev development test qa live local ci \
    old new admin root backup value plain b64 v1 v2";

/// How many bytes after a name its value may start. This and the next bound keep the scan linear.
const MAX_CONNECTOR_LEN: usize = 60;
const MAX_VALUE_LEN: usize = 1024;

/// A matcher for every spelling of the secret names, and the kind of secret for each pattern.
static NAMES: LazyLock<(AhoCorasick, Vec<&'static str>)> = LazyLock::new(|| {
    let mut spellings = Vec::new();
    let mut kinds = Vec::new();
    for (kind, names) in SECRET_NAMES {
        for name in names {
            let joiners: &[&str] = if name.starts_with('_') || !name.contains('_') {
                &["_"]
            } else {
                &["_", "-", ".", " ", ""]
            };
            for spelling in joiners.iter().map(|joiner| name.replace('_', joiner)) {
                // The search ignores the case of ASCII letters only.
                if !spelling.is_ascii() {
                    let (first, rest) = spelling.split_at(spelling.ceil_char_boundary(1));
                    spellings.extend([first.to_uppercase() + rest, spelling.to_uppercase()]);
                }
                spellings.push(spelling);
            }
            kinds.resize(spellings.len(), kind);
        }
    }
    let finder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .match_kind(MatchKind::LeftmostLongest)
        .build(spellings);
    (finder.expect("the built-in names are few and short"), kinds)
});

pub fn find(text: &str) -> Vec<SecretSpan> {
    let mut spans: Vec<SecretSpan> = Vec::new();
    for (name, kind) in secret_names(text) {
        if spans
            .last()
            .is_none_or(|(hidden, _)| hidden.end <= name.start)
            && let Some(value) = value_after(text, name, kind)
        {
            spans.push((value, kind));
        }
    }
    spans
}

/// Finds the password in `user:password@host:port` without a scheme. It must look like a secret,
/// which distinguishes it from an address or an image's tag.
pub fn find_before_host(text: &str) -> Vec<SecretSpan> {
    if !text.contains('@') {
        return Vec::new();
    }
    let login = pattern!(
        r#"(?:^|[\s"'`=(])[A-Za-z0-9_.-]+:([^\s"'`@/:]{6,128})@([A-Za-z0-9_.-]+):[0-9]{2,5}(?-u:\b)"#
    );
    let passwords = login
        .captures_iter(text)
        .filter(|found| !matches!(&found[2], "sha256" | "sha512"))
        .filter_map(|found| found.get(1));
    passwords
        .filter(|found| looks_like_secret(found.as_str()) && !is_placeholder(found.as_str()))
        .map(|found| (found.range(), "url_password"))
        .collect()
}

/// The kind of secret that a metadata field holds, judged by its name.
pub fn kind_of_field(name: &str, value: &str) -> Option<&'static str> {
    let (span, kind) = secret_names(name)
        .last()
        .filter(|(span, _)| span.end == name.len())?;
    let is_plain_number = kind != "password" && value.parse::<f64>().is_ok();
    let is_secret = if is_weak_name(&name[span]) {
        looks_random(value)
    } else {
        !is_placeholder(value) && !is_plain_number
    };
    is_secret.then_some(kind)
}

/// Finds the secret-sounding endings of names such as `DB_PASSWORD` and `apiKey`, but not of
/// `tokenizer` or `bypass`.
fn secret_names(text: &str) -> impl Iterator<Item = (Range<usize>, &'static str)> {
    let bytes = text.as_bytes();
    NAMES.0.find_iter(text).filter_map(move |found| {
        let is_english = bytes[found.end() - 1].is_ascii();
        let suffix = bytes[found.end()..]
            .iter()
            .take(MAX_CONNECTOR_LEN)
            .take_while(|byte| is_english && (byte.is_ascii_alphanumeric() || **byte == b'_'))
            .count();
        let has_other_suffix = !text[found.end()..found.end() + suffix]
            .split('_')
            .enumerate()
            .all(|(index, part)| {
                part.bytes().all(|byte| byte.is_ascii_digit())
                    || (index > 0
                        && NAME_SUFFIXES
                            .split(' ')
                            .any(|variant| part.eq_ignore_ascii_case(variant)))
            });
        let is_end_of_longer_word = found.len() <= 4
            && bytes[found.start()].is_ascii_alphabetic()
            && bytes[..found.start()].last().is_some_and(|last| {
                last.is_ascii_alphabetic()
                    && !(last.is_ascii_lowercase() && bytes[found.start()].is_ascii_uppercase())
            });
        // The kind in a marker names no value, or one mask would lead to the next.
        let kind_len = bytes[..found.start()].iter().rev().take(MAX_CONNECTOR_LEN);
        let kind_len = kind_len
            .take_while(|byte| byte.is_ascii_lowercase() || **byte == b'_')
            .count();
        let is_in_marker = bytes[..found.start() - kind_len].ends_with(MASK_MARK.as_bytes());
        (!has_other_suffix && !is_end_of_longer_word && !is_in_marker).then(|| {
            (
                found.start()..found.end() + suffix,
                NAMES.1[found.pattern()],
            )
        })
    })
}

/// Whether the name usually means something other than a secret, as `cache_key` and `auth` do.
fn is_weak_name(name: &str) -> bool {
    ["_key", "auth"].iter().any(|weak| {
        name.get(..weak.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(weak))
    })
}

/// The syntax between a name and a value, from the most to the least likely to be an assignment.
#[derive(Clone, Copy, PartialEq)]
enum Connector {
    /// `NAME=value`, `--name value`, `<name>value`, or `name: value` alone on a line.
    Setting,
    /// `name = value`, which may be code.
    Code,
    /// "the password is value".
    Prose,
    /// "password value".
    Space,
}

/// The span of the value that follows a name, if that value looks like a secret.
fn value_after(text: &str, name: Range<usize>, kind: &str) -> Option<Range<usize>> {
    let (connector, start) = connector_after(text, &name)?;
    let (value, is_quoted) = value_at(text, start, connector)?;
    let word = &text[value.clone()];
    let after = &text[value.end..];
    if is_placeholder(word) {
        return None;
    }
    let is_variable =
        connector == Connector::Setting && !text[name.clone()].contains(char::is_lowercase);
    let is_database_key = ["primary", "foreign", "cache", "idempotency", "partition"]
        .iter()
        .any(|kind| text[..name.start].ends_with(kind));
    let name = &text[name];
    let is_password = kind == "password"
        && !["pass", "pw"]
            .iter()
            .any(|short| name.eq_ignore_ascii_case(short));
    let is_secret = match connector {
        _ if is_weak_name(name) => looks_random(word) && !is_database_key,
        _ if !is_password && word.len() < 12 && word.parse::<u64>().is_ok() => false,
        _ if kind != "password" && word.len() < 6 => false,
        Connector::Space => {
            is_password
                && looks_like_secret(word)
                && word.len() >= 6
                && word.contains(|c: char| c.is_ascii_digit())
                && word.contains(char::is_alphabetic)
                && !word.contains('-')
                || looks_random(word)
        }
        _ if is_quoted => is_password || !word.contains(' '),
        _ if is_expression(word) && (!is_variable || word.contains(['/', '_'])) => false,
        Connector::Setting => name != "pass" || looks_like_secret(word),
        Connector::Code => {
            looks_like_secret(word)
                || (is_password
                    && ends_clause(after)
                    && !after.starts_with([';', ',', ')'])
                    && !is_code_name(word))
        }
        Connector::Prose
            if word
                .split_once('-')
                .is_some_and(|(_, last)| is_descriptive_word(last)) =>
        {
            false
        }
        Connector::Prose => {
            looks_like_secret(word)
                || (is_password && ends_clause(after) && !is_descriptive_word(word))
        }
    };
    is_secret.then_some(value)
}

/// The connector that follows a name, and the offset at which the value starts.
fn connector_after(text: &str, name: &Range<usize>) -> Option<(Connector, usize)> {
    let rest = &text[name.end..];
    let window = &rest[..rest.floor_char_boundary(MAX_CONNECTOR_LEN)];
    let value_start = |tail: &str| {
        name.end + window.len() - tail.trim_start_matches([' ', '\t', '\u{3000}']).len()
    };
    let before = text[..name.start].bytes().rev().take(MAX_CONNECTOR_LEN);
    let mut before_name =
        before.skip_while(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(byte));
    let is_flag = before_name
        .clone()
        .take_while(|byte| !byte.is_ascii_whitespace())
        .last()
        == Some(b'-');
    let starts_line = before_name
        .find(|byte| !b" \t-\"'".contains(byte))
        .is_none_or(|byte| byte == b'\n');

    if let Some(tail) = window
        .strip_prefix("</name>")
        .and_then(|tail| tail.trim_start().strip_prefix("<value>"))
    {
        return Some((Connector::Setting, value_start(tail)));
    }
    if let Some(tail) = window
        .strip_prefix('>')
        .filter(|tail| !tail.starts_with(char::is_whitespace))
    {
        let is_element = rest[..rest.floor_char_boundary(MAX_VALUE_LEN)]
            .split('<')
            .nth(1)
            .is_some_and(|tag| tag.starts_with('/'));
        return is_element.then(|| (Connector::Setting, value_start(tail)));
    }
    // `{"name": NAME, "value": …}`, and the like in YAML and in XML's attributes.
    if let Some(pair) =
        pattern!(r#"\A["']?\s*,?\s*["']?(?:value|(?:Parameter)?Value)["']? ?[:=]"#).find(window)
    {
        return Some((Connector::Setting, value_start(&window[pair.end()..])));
    }
    if starts_line && ["requirepass", "masterauth"].contains(&&text[name.clone()]) {
        return Some((Connector::Setting, value_start(window)));
    }
    // In "Password (prod): …", the space tells a remark from a function's parameters.
    if let Some(remark) = pattern!(r"\A(?: \(|（)[^()（）\n]+[)）]\** ?[:：]").find(window) {
        return Some((Connector::Prose, value_start(&window[remark.end()..])));
    }
    // A remark with no space before it, or the next cell of a table.
    if let Some(gap) =
        pattern!(r"\A ?(?:[(（][^()（）\n]+[)）]\** ?[:：=]|[`*]* *\| *`?)").find(window)
    {
        return Some((Connector::Space, value_start(&window[gap.end()..])));
    }
    let closed = window.trim_start_matches(['"', '\'', '`', '\\', ']', '*']);
    let spaced = closed.trim_start_matches([' ', '\t']);
    if spaced.starts_with("==") || spaced.starts_with("::") {
        return None;
    }
    if let Some((sign, tail)) = [":=", "=>", "=", ":", "：", "＝"]
        .iter()
        .find_map(|sign| Some((*sign, spaced.strip_prefix(sign)?)))
    {
        let tail = tail.strip_prefix("** ").unwrap_or(tail);
        // `name: str = "value"` has a type before the value, and JSON and YAML may put the value on
        // the next line.
        let is_type = |text: &str| {
            text.trim()
                .bytes()
                .all(|byte| byte.is_ascii_alphabetic() || b"&<>[]?'| ".contains(&byte))
        };
        if let Some((_, value)) = tail
            .split_once(" = ")
            .filter(|(kind, _)| sign == ":" && is_type(kind))
        {
            return Some((Connector::Code, value_start(value)));
        }
        if let Some((marker, below)) = tail
            .split_once('\n')
            .filter(|(marker, _)| ["", "|", "|-", ">", ">-"].contains(&marker.trim()))
        {
            let is_value = !marker.trim().is_empty()
                || (closed.len() < window.len() && below.trim_start().starts_with('"'));
            return is_value.then(|| (Connector::Setting, value_start(below)));
        }
        let is_alone = || {
            let line = &text[value_start(tail)..];
            let line = line[..line.floor_char_boundary(MAX_VALUE_LEN)]
                .lines()
                .next()
                .unwrap_or_default();
            line.split(" #").next().is_some_and(|value| {
                !value.trim().contains(' ') && !value.trim().ends_with([',', ';'])
            })
        };
        let connector = match sign {
            "=" if spaced.len() == closed.len() && !tail.starts_with(' ') => Connector::Setting,
            ":" if starts_line && is_alone() => Connector::Setting,
            ":" | "：" => Connector::Prose,
            _ => Connector::Code,
        };
        return Some((connector, value_start(tail)));
    }
    if let Some(tail) = after_copula(spaced).or_else(|| after_loose_connector(spaced)) {
        return Some((
            Connector::Prose,
            value_start(tail.trim_start_matches([':', '：'])),
        ));
    }
    let is_spaced = window.starts_with(' ') && !spaced.starts_with('-');
    if is_spaced && is_flag && text[..name.start].ends_with('-') {
        return Some((Connector::Setting, value_start(spaced)));
    }
    (is_spaced || !text[name.clone()].is_ascii()).then(|| (Connector::Space, value_start(window)))
}

/// The text after a linking verb or particle such as "is", "for staging is", "是" or "은".
fn after_copula(text: &str) -> Option<&str> {
    const CJK: [&str; 17] = [
        "就是",
        "改成了",
        "改成",
        "改为",
        "设置为",
        "设为",
        "是",
        "为",
        "為",
        "은",
        "는",
        "이",
        "가",
        "을",
        "를",
        "は",
        "が",
    ];
    const ENGLISH: [&str; 9] = [
        "is now ",
        "is still ",
        "is set to ",
        "has been changed to ",
        "changed to ",
        "is: ",
        "is ",
        "was ",
        "to ",
    ];
    if let Some(tail) = CJK.iter().find_map(|copula| text.strip_prefix(copula)) {
        return Some(tail);
    }
    let has_prefix = |text: &'_ str, word: &str| {
        text.get(..word.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    let subject_end = if ["for ", "of ", "on "]
        .iter()
        .any(|word| has_prefix(text, word))
    {
        text.find(" is ")? + 1
    } else {
        0
    };
    let text = &text[subject_end..];
    let copula = ENGLISH.iter().find(|copula| has_prefix(text, copula))?;
    // "a password to login" names no secret, while "set the password to hunter2" does.
    let tail = &text[copula.len()..];
    (*copula != "to "
        || tail.split(' ').next().is_some_and(|word| {
            word.starts_with(['"', '\'', '`']) || looks_like_secret(word.trim_end_matches('.'))
        }))
    .then_some(tail)
}

/// The text after "for staging:", "ist", "для базы —" and the like, if it looks like a secret.
///
/// [`ORDINARY_WORDS`] is almost all English, so in other languages the value's form must decide.
fn after_loose_connector(text: &str) -> Option<&str> {
    const PREPOSITIONS: [&str; 14] = [
        "for ", "of ", "für ", "von ", "voor ", "pour ", "de ", "du ", "del ", "para ", "do ",
        "da ", "для ", "от ",
    ];
    const CONNECTORS: [&str; 9] = [
        ": ", "ist ", "lautet ", "est ", "es ", "é ", "è ", "— ", "– ",
    ];
    fn strip_connector(text: &str) -> Option<&str> {
        CONNECTORS
            .iter()
            .find_map(|connector| text.strip_prefix(connector))
    }
    let has_subject = PREPOSITIONS.iter().any(|word| text.starts_with(word));
    let line = text.lines().next()?;
    let starts = line
        .match_indices([' ', ':'])
        .map(|(at, sign)| at + usize::from(sign == " "));
    let tail = std::iter::once(0)
        .chain(starts.take(if has_subject { 4 } else { 0 }))
        .find_map(|at| strip_connector(&text[at..]))?;
    let value = tail
        .split_whitespace()
        .next()?
        .trim_matches(['"', '\'', '`', '.', ',']);
    (value.len() >= 6 && value.contains(char::is_alphabetic) && looks_like_secret(value))
        .then_some(tail)
}

/// The value's span, and whether it was in quotes.
fn value_at(text: &str, start: usize, connector: Connector) -> Option<(Range<usize>, bool)> {
    let rest = &text[start..];
    let rest = &rest[..rest.floor_char_boundary(MAX_VALUE_LEN)];
    let quotes = [
        ("\\\"", "\\\""),
        ("\"", "\""),
        ("'", "'"),
        ("`", "`"),
        ("“", "”"),
        ("‘", "’"),
        ("「", "」"),
    ];
    let opened = quotes.iter().find(|(open, _)| rest.starts_with(open));
    let (start, rest) = opened.map_or((start, rest), |(open, _)| {
        (start + open.len(), &rest[open.len()..])
    });
    if let Some((_, close)) = opened {
        let line = rest.lines().next().unwrap_or_default();
        if let Some((end, _)) = line
            .match_indices(close)
            .find(|(at, _)| !line[..*at].ends_with('\\'))
        {
            return Some((start..start + end, true));
        }
    }
    let is_query = connector == Connector::Setting
        && text[..start]
            .bytes()
            .rev()
            .take(MAX_CONNECTOR_LEN)
            .take_while(u8::is_ascii_graphic)
            .any(|byte| byte == b'?' || byte == b'&');
    // CJK text follows a value without a space, while accented letters belong to it.
    let ends_value = |c: char| {
        c.is_whitespace()
            || c >= '\u{2000}'
            || matches!(c, '"' | '\'' | '`')
            || (c == '&' && is_query)
    };
    let word = &rest[..rest.find(ends_value).unwrap_or(rest.len())];
    let word = word.split("</").next().unwrap_or(word);
    let word = if word.starts_with(MASK_MARK) {
        word
    } else {
        word.trim_end_matches(['.', ',', ';', ':', ')', ']', '}', '?'])
    };
    (!word.is_empty()).then(|| (start..start + word.len(), false))
}

/// Whether the value only stands in for a secret: a variable, a template, stars or a plain word.
pub fn is_placeholder(value: &str) -> bool {
    let value = value.trim();
    let lower = value.to_ascii_lowercase();
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '('])
            || name
                .bytes()
                .all(|byte| byte.is_ascii_uppercase() || byte == b'_')
            || name
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte == b'_')
    });
    value.len() < 3
        || is_variable
        || (value.starts_with(MASK_MARK)
            && value.matches(['[', ']']).count() == 2
            && value
                .trim_end_matches(['.', ',', ';', ')', '}'])
                .ends_with(']'))
        || ["%(", "{{", "your_", "your-", "your "]
            .iter()
            .any(|start| lower.starts_with(start))
        || (value.starts_with(['<', '{'])
            && (value.contains(['>', '}']) || !looks_like_secret(value)))
        || (value.starts_with('%') && value.ends_with('%'))
        || lower.chars().all(|c| "*x.•…_-#".contains(c))
        || ORDINARY_WORDS.split(' ').any(|word| word == lower)
}

/// Whether the value is code or a path that yields the secret, such as `os.environ["X"]`.
fn is_expression(value: &str) -> bool {
    let head = value.split(['(', '[', '<']).next().unwrap_or(value);
    let is_name = !head.is_empty()
        && head
            .bytes()
            .all(|byte| byte.is_ascii_alphabetic() || b"_.:&".contains(&byte));
    let is_path = ["/", "./", "~/", "../"]
        .iter()
        .any(|start| value.starts_with(start))
        && !looks_random(value);
    let is_constant = value.contains('_')
        && value
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    // After an opening bracket, a call has a name or a quote, while a password has a digit.
    let is_call = head.len() < value.len()
        && !value[head.len() + 1..].starts_with(|c: char| c.is_ascii_digit());
    (is_name && (is_call || head.contains(['.', ':', '&'])))
        || is_path
        || is_constant
        || value.contains("://")
}

fn is_code_name(value: &str) -> bool {
    value.contains('_') || value.contains(char::is_uppercase)
}

/// Whether the value has the digits or symbols that set a secret apart from an ordinary word.
fn looks_like_secret(value: &str) -> bool {
    let word = value.trim_end_matches('!');
    let is_quantity = word.len() < 4
        || word.split_once('-').is_some_and(|(number, unit)| {
            number.parse::<u32>().is_ok() && unit.bytes().all(|byte| byte.is_ascii_lowercase())
        });
    let is_compound = word.matches('-').count() >= 3;
    !is_quantity
        && (is_compound
            || word.contains(|c: char| c.is_ascii_digit() || "!@#$%^&*+=~".contains(c))
            || looks_random(word))
}

fn looks_random(value: &str) -> bool {
    let is_hex = value.len() >= 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hex || (value.len() >= 16 && !value.contains(' ') && is_random(value))
}

/// Whether the text after a value ends the clause, with punctuation or a final copula.
fn ends_clause(after: &str) -> bool {
    let is_final_copula = [
        "입니다",
        "이다",
        "이야",
        "야",
        "예요",
        "이에요",
        "임",
        "です",
    ]
    .iter()
    .any(|end| after.trim_start().starts_with(end));
    is_final_copula
        || after
            .chars()
            .find(|c| *c != ' ')
            .is_none_or(|next| ".,;!\n\r)。，；！".contains(next))
}

/// Whether a word looks like a description of a password, such as "hashed" or "changeable".
fn is_descriptive_word(word: &str) -> bool {
    [
        "ed", "ing", "ly", "able", "ible", "ive", "ous", "ful", "less", "tion", "ent", "where",
    ]
    .iter()
    .any(|ending| word.ends_with(ending))
}
