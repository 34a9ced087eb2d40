//! The words in which people write rules about a kind of file or a construct. A rule says "error
//! handling" where the code says `catch`.

use std::sync::LazyLock;

use regex::RegexSet;

const OF_PATH: &[(&str, &str)] = &[
    (
        r"(?:^|[/_.-])(?:tests?|specs?|__tests__|e2e|testing|conftest)(?:[/_.-]|$)|[a-z]Tests?\.",
        "test coverage assertion",
    ),
    (
        r"\.(?:md|mdx|rst|adoc)$|(?:^|/)docs?/",
        "documentation docs example",
    ),
    (
        r"\.github/|\.gitlab-ci|\.circleci|\.buildkite|Jenkinsfile|(?:^|/)ci/",
        "ci workflow pipeline",
    ),
    (
        r"\.(?:ya?ml|toml|ini|cfg|conf|env|properties|json)$|(?i:config|settings)",
        "configuration config",
    ),
    (r"(?i:dockerfile|docker-compose)", "docker container image"),
    (
        r"package\.json|Cargo\.toml|go\.mod|pyproject\.toml|requirements.*\.txt|pom\.xml|\.gradle|Gemfile",
        "dependency version",
    ),
    (
        r"Makefile|CMakeLists|\.cmake$|\.bazel$|\.bzl$|\.gradle",
        "build",
    ),
    (r"(?i:migrat)|\.sql$|\.prisma$", "database migration schema"),
    (
        r"(?:^|[/_.-])(?:api|routes?|routers?|controllers?|endpoints?|openapi)(?:[/_.-]|$)|\.proto$|\.graphql$",
        "api endpoint",
    ),
    (r"(?i:auth|security|permission|crypto)", "security"),
    (r"\.(?:tsx|jsx)$", "react component"),
    (r"\.(?:vue|svelte)$", "component"),
    (r"\.(?:css|scss|less)$", "css style"),
    (r"\.(?:sh|bash|zsh|ps1)$", "shell script"),
    (r"\.pyi?$", "python"),
    (r"\.[cm]?tsx?$", "typescript"),
    (r"\.[cm]?jsx?$", "javascript"),
    (r"\.go$", "go golang"),
    (r"\.rs$", "rust"),
    (r"\.rb$", "ruby"),
    (r"\.kts?$", "kotlin"),
    (r"\.cs$", "c#"),
    (r"\.(?:cc|cpp|cxx|hpp|cu)$", "c++"),
    (r"\.tf$", "terraform"),
];

const OF_CODE: &[(&str, &str)] = &[
    (
        r"\b(?:catch|except|raise|throws?|rescue|panic|unwrap|Errorf)\b|err != nil|\bErr\(",
        "error handling exception",
    ),
    (
        r"(?i:\blog(?:ger|ging)?[.:!(]|console\.\w+\(|\bprint(?:ln|f)?!?\(|\b(?:warn|info|debug)!\()",
        "logging log message",
    ),
    (
        r"\b(?:None|null|nil|nullptr|undefined|Optional|Option)\b|\?\.|\?\?",
        "null check optional",
    ),
    (
        r"\b(?:async|await|Promise|go func|chan|spawn|synchronized)\b|(?i:mutex|\block\b|thread|atomic)",
        "async concurrency race",
    ),
    (r#"(?m)^\s*(?://|# |/\*|\* |"{3})"#, "comment documentation"),
    (
        r"\b(?:def|fn|func|function|class|struct|interface|enum)\s+\w",
        "name naming function",
    ),
    (
        r"(?m)^\s*(?:import|from \S+ import|use|#include)\b|\brequire\(",
        "import",
    ),
    (
        r":\s*[Aa]ny\b|\bas (?:any|unknown)\b|ts-ignore|type: ignore|\bcast\(",
        "type safety",
    ),
    (
        r"(?m)^\s*(?:for|while)\b|\.(?:forEach|map|filter)\(",
        "loop performance",
    ),
    (r"[=<>(,]\s*[0-9]{2,}\b", "constant hardcoded"),
    (
        r"process\.env|os\.environ|(?i:getenv)|env::var",
        "environment variable configuration",
    ),
    (
        r"(?i:password|secret|credential|api_?key|sanitiz)|\beval\(|innerHTML",
        "security sensitive",
    ),
    (
        r"\b(?:SELECT|INSERT INTO|DELETE FROM|(?:CREATE|ALTER) TABLE)\b",
        "database query sql",
    ),
    (
        r"\b(?:assert\w*|expect)\s*[(!. ]|\b(?:it|describe)\(",
        "test assertion",
    ),
    (r"\buse(?:Effect|State|Memo|Callback|Ref)\b", "react hook"),
    (
        r"\bfetch\(|\brequests\.\w+\(|\bhttp\.|\baxios\b",
        "http request network",
    ),
];

type Table = &'static [(&'static str, &'static str)];

fn compiled(table: Table) -> RegexSet {
    // Word boundaries in ASCII are enough for code, and much faster.
    let patterns = table.iter().map(|(pattern, _)| {
        pattern
            .replace(r"\b", r"(?-u:\b)")
            .replace(r"\w", "[0-9A-Za-z_]")
    });
    RegexSet::new(patterns).expect("the built-in patterns are valid")
}

fn words(table: Table, set: &RegexSet, text: &str) -> String {
    let matches = set.matches(text).into_iter();
    matches.flat_map(|index| [table[index].1, " "]).collect()
}

pub fn of_path(path: &str) -> String {
    static SET: LazyLock<RegexSet> = LazyLock::new(|| compiled(OF_PATH));
    words(OF_PATH, &SET, path)
}

pub fn of_code(code: &str) -> String {
    static SET: LazyLock<RegexSet> = LazyLock::new(|| compiled(OF_CODE));
    words(OF_CODE, &SET, code)
}
