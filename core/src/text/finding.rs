//! The text of a review finding, as it is compared.

use unicode_normalization::UnicodeNormalization;

/// Normalises away letter case, quotes, line numbers and the final full stop. Operators and other
/// numbers are kept.
pub fn plain_finding(text: &str) -> String {
    let folded = caseless::default_case_fold_str(
        &text
            .nfkc()
            .filter(|c| !"`'\"‘’“”".contains(*c))
            .collect::<String>(),
    );
    let numberless = pattern!(
        r"(?-u:\b)(?:lines? |(?:at|on) l)[0-9]+(?: ?[-–] ?l?[0-9]+)?(?-u:\b)|第 ?[0-9]+ ?行|[0-9]+ ?(?:번째 줄|번 줄|행)"
    )
    .replace_all(&folded, "line");
    numberless
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .trim_end_matches(['.', '。', '!'])
        .to_owned()
}
