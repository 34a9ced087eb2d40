//! Finds secrets by a vendor's prefix or by their structure.

use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use super::SecretSpan;
use super::assignments::is_placeholder;
use crate::support::builtin_regex;

/// A secret's pattern. It is compiled only when a text contains one of its cues, which keeps
/// start-up fast.
struct Shape {
    kind: &'static str,
    /// The pattern is tried only on a text that contains one of these substrings.
    cues: &'static [&'static str],
    /// Its first group, if it has one, is the secret.
    pattern: &'static str,
    regex: OnceLock<Regex>,
}

const fn shape(kind: &'static str, cues: &'static [&'static str], pattern: &'static str) -> Shape {
    Shape {
        kind,
        cues,
        pattern,
        regex: OnceLock::new(),
    }
}

static VENDOR_KEYS: [Shape; 31] = [
    shape("anthropic", &["sk-ant-"], r"sk-ant-[A-Za-z0-9_-]{16,}"),
    shape(
        "openai",
        &["sk-"],
        r"sk-(?:(?:proj|svcacct|admin|or-v1)-[A-Za-z0-9_-]{16,}|[A-Za-z0-9]{20,})",
    ),
    shape(
        "github",
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_[A-Za-z0-9_]{20,})",
    ),
    shape(
        "gitlab",
        &["glpat-", "gldt-", "glrt-", "glptt-"],
        r"gl(?:pat|dt|rt|ptt)-[A-Za-z0-9_-]{16,}",
    ),
    shape(
        "stripe",
        &["k_live_", "k_test_", "whsec_"],
        r"(?:[sr]k_(?:live|test)_|whsec_)[A-Za-z0-9]{16,}",
    ),
    shape(
        "aws",
        &["AKIA", "ASIA"],
        r"(?:AKIA|ASIA)[A-Z0-9]{16}(?-u:\b)",
    ),
    shape(
        "slack",
        &["xox", "xapp-"],
        r"(?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{10,}",
    ),
    shape(
        "slack",
        &["hooks.slack.com"],
        r"hooks\.slack\.com/(?:services|workflows)/([A-Za-z0-9/_-]{16,})",
    ),
    shape(
        "discord",
        &["/api/webhooks/"],
        r"discord(?:app)?\.com/api/webhooks/([0-9]+/[A-Za-z0-9_-]{16,})",
    ),
    shape(
        "google",
        &["AIza", "GOCSPX-", "ya29."],
        r"(?:AIza[A-Za-z0-9_-]{30,}|GOCSPX-[A-Za-z0-9_-]{20,}|ya29\.[A-Za-z0-9_-]{20,})",
    ),
    shape(
        "supabase",
        &["sbp_", "sb_secret_"],
        r"(?:sbp_[A-Za-z0-9]{30,}|sb_secret_[A-Za-z0-9_-]{20,})",
    ),
    shape(
        "vercel",
        &["vcp_", "vci_", "vca_", "vck_", "vercel_"],
        r"(?:vc[piak]|vercel)_[A-Za-z0-9]{24,}",
    ),
    shape("npm", &["npm_"], r"npm_[A-Za-z0-9]{30,}"),
    shape("pypi", &["pypi-Ag"], r"pypi-Ag[A-Za-z0-9_-]{30,}"),
    shape(
        "sendgrid",
        &["SG."],
        r"SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}",
    ),
    shape("twilio", &["SK"], r"SK[0-9a-f]{32}(?-u:\b)"),
    shape("huggingface", &["hf_"], r"hf_[A-Za-z0-9]{30,}"),
    shape("digitalocean", &["_v1_"], r"do[opr]_v1_[0-9a-f]{40,}"),
    shape(
        "shopify",
        &["shpat_", "shpca_", "shppa_", "shpss_"],
        r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}",
    ),
    shape("databricks", &["dapi"], r"dapi[0-9a-f]{32}"),
    shape("docker", &["dckr_pat_"], r"dckr_pat_[A-Za-z0-9_-]{20,}"),
    shape("linear", &["lin_api_"], r"lin_api_[A-Za-z0-9]{30,}"),
    shape("notion", &["ntn_"], r"ntn_[A-Za-z0-9]{30,}"),
    shape("groq", &["gsk_"], r"gsk_[A-Za-z0-9]{30,}"),
    shape("xai", &["xai-"], r"xai-[A-Za-z0-9]{30,}"),
    shape("vault", &["hvs.", "hvb."], r"hv[sb]\.[A-Za-z0-9_-]{20,}"),
    shape("atlassian", &["ATATT"], r"ATATT[A-Za-z0-9_=-]{30,}"),
    shape("alibaba", &["LTAI"], r"LTAI[A-Za-z0-9]{12,20}(?-u:\b)"),
    shape("tencent", &["AKID"], r"AKID[A-Za-z0-9]{32}"),
    shape(
        "telegram",
        &[":AA"],
        r"(?:bot)?([0-9]{8,10}:AA[A-Za-z0-9_-]{30,})",
    ),
    shape(
        "age",
        &["AGE-SECRET-KEY-1"],
        r"AGE-SECRET-KEY-1[A-Z0-9]{40,}",
    ),
];

static STRUCTURES: [Shape; 11] = [
    // A truncated key has no END line, so its body is recognised as base64.
    shape(
        "private_key",
        &["PRIVATE KEY"],
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?:[^-]|-[^-])*-----END [A-Z ]*-----|(?:(?:\s|\\[nr])*[A-Za-z0-9+/=]{16,})+)",
    ),
    shape(
        "jwt",
        &["eyJ"],
        r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    ),
    shape(
        "bearer",
        &["uthorization", "UTHORIZATION"],
        r#"(?i-u:authorization)["']?[ \t]*[:=][ \t]*["']?(?i-u:bearer|basic|token|digest)[ \t]+([A-Za-z0-9._~+/=-]{6,})"#,
    ),
    shape(
        "bearer",
        &["earer ", "EARER "],
        r"(?i-u:bearer) +([A-Za-z._~+/-]*[0-9][A-Za-z0-9._~+/=-]{6,}|[A-Za-z._~+/-]{7,}[0-9][A-Za-z0-9._~+/=-]*|[A-Za-z]{20,})",
    ),
    shape(
        "url_password",
        &["://"],
        r#"://[^\s/:@"'<>]*:([^\s/"'<>]+|[0-9]*[^\s/0-9"'<>][^\s@"'<>]{0,64})@"#,
    ),
    // Go's MySQL driver: `user:password@tcp(host)/db`.
    shape(
        "url_password",
        &[
            "@tcp(",
            "@tcp4(",
            "@tcp6(",
            "@unix(",
            "@cloudsql(",
            "@(",
            "@/",
        ],
        r#"[A-Za-z0-9_.-]:([^\s"'`/][^\s"'`]{2,256})@(?:(?:tcp[46]?|unix|cloudsql)?\([^\s()]*\))?/"#,
    ),
    shape(
        "url_password",
        &["oracle:", "sqlplus", "expdp", "impdp", "sqlldr"],
        r#"(?:oracle:[a-z]+:|(?:sqlplus|expdp|impdp|sqlldr) +(?:-[A-Za-z]+ +)*(?:userid=)?)["']?[A-Za-z0-9_$#]+/([^\s@/]+)"#,
    ),
    shape(
        "password",
        &["IDENTIFIED ", "identified "],
        r#"(?i-u:identified (?:with [a-z0-9_]+ )?by) +["']([^\n"']+)["']"#,
    ),
    shape(
        "cookie",
        &[
            "SESSIONID=",
            "sessionid=",
            "SessionId=",
            "SESSID=",
            ".sid=",
            "_session=",
        ],
        r"(?:(?i-u:sessionid)|PHPSESSID|connect\.sid|_session)=([A-Za-z0-9%._~+/=:-]{20,})",
    ),
    shape(
        "password",
        &["curl "],
        r#"curl [^\n]*?(?:-u|--user) +["']?[^\s:"']+:([^\s"']+)"#,
    ),
    shape(
        "password",
        &["mysql", "mariadb", "sshpass"],
        r#"(?:(?:mysql|mariadb)-?(?:dump|admin|import|sh)? (?:[^\n|;&]*? )?-p|sshpass +-p *)["']?([^\s"']{4,})"#,
    ),
];

pub fn vendor_keys(text: &str) -> Vec<SecretSpan> {
    let mut spans = Vec::new();
    for_each_match(&VENDOR_KEYS, text, |start, secret| {
        // `task-…` is not an `sk-…` key, but one may follow an escaped line break or `%20`.
        let before = &text.as_bytes()[..start];
        let is_inside_word = before.last().is_some_and(u8::is_ascii_alphanumeric)
            && !matches!(before, [.., b'\\', _] | [.., b'%', _, _]);
        if !is_inside_word {
            spans.push(secret);
        }
    });
    spans
}

pub fn structures(text: &str) -> Vec<SecretSpan> {
    let mut spans = Vec::new();
    for_each_match(&STRUCTURES, text, |_, secret| {
        if !is_placeholder(&text[secret.0.clone()]) {
            spans.push(secret);
        }
    });
    spans
}

/// Calls `found` with where each match starts, and the secret in it.
fn for_each_match(shapes: &[Shape], text: &str, mut found: impl FnMut(usize, SecretSpan)) {
    static ANY_CUE: LazyLock<aho_corasick::AhoCorasick> = LazyLock::new(|| {
        let cues = VENDOR_KEYS
            .iter()
            .chain(&STRUCTURES)
            .flat_map(|shape| shape.cues);
        aho_corasick::AhoCorasick::new(cues).expect("the built-in cues are few and short")
    });
    if !ANY_CUE.is_match(text) {
        return;
    }
    for shape in shapes
        .iter()
        .filter(|shape| shape.cues.iter().any(|cue| text.contains(cue)))
    {
        for groups in shape
            .regex
            .get_or_init(|| builtin_regex(shape.pattern))
            .captures_iter(text)
        {
            let whole = groups.get_match();
            found(
                whole.start(),
                (groups.get(1).unwrap_or(whole).range(), shape.kind),
            );
        }
    }
}

#[cfg(test)]
#[test]
fn every_pattern_compiles() {
    for shape in VENDOR_KEYS.iter().chain(&STRUCTURES) {
        assert!(Regex::new(shape.pattern).is_ok(), "{}", shape.kind);
    }
}
