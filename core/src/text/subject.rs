//! Decides whether two similar sentences are about different things, and so can both be true.
//!
//! "The orders service is written in Go" and "The billing service is written in Go" differ in their
//! subject. "The timeout is 5 s" and "The timeout is 10 s" differ in a value, so one may have
//! replaced the other.

use std::collections::BTreeSet;

use super::analyzer::{Role, analyze};

/// Only the start of a long text is read, since that is where its subject is.
const MAX_BYTES: usize = 400;

pub fn have_different_subjects(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|text| &text[..text.floor_char_boundary(MAX_BYTES)]);
    let [ids_a, ids_b] = [a, b].map(identifiers);
    if !ids_a.is_subset(&ids_b) && !ids_b.is_subset(&ids_a) {
        return true;
    }
    let Some(((subject_a, rest_a), (subject_b, rest_b))) = split_at_verb(a)
        .zip(split_at_verb(b))
        .or_else(|| split_at_shared_ending(a, b))
    else {
        return false;
    };
    if assigns_role(subject_a, rest_a) && assigns_role(subject_b, rest_b) {
        return false;
    }
    // A subject that only adds words to the other, or whose words the other has elsewhere, is a
    // rewording.
    !content_words(subject_a).is_subset(&content_words(b))
        && !content_words(subject_b).is_subset(&content_words(a))
}

/// The numbers that name a thing, such as those of "issue 101", "#7", "PAY-12", "第3号" and "12번".
fn identifiers(text: &str) -> BTreeSet<&str> {
    let named = pattern!(concat!(
        r"(?:(?i-u:\b(?:issue|bug|ticket|pr|mr|pull request|incident|case|task|story|order|invoice|customer|user|tenant|step|item|rule|room|shard|adr|rfc|migration|build|job))",
        r"|问题|工单|缺陷|订单|任务|事故|步骤|이슈|버그|티켓|주문)[ #-]*([0-9]+)(?:$|[^0-9.%a-zA-Z秒分天次个초분일개회])",
        r"|(?:#|(?-u:\b)[A-Z]{2,10}-)([0-9]+)(?-u:\b)|([0-9]+) ?(?:号|번 )"
    ));
    // A name such as UTF-8 or SHA-256 is a value.
    let is_standard = |found: &regex::Captures<'_>| {
        ["UTF", "SHA", "AES", "RSA", "ISO", "GPT"]
            .iter()
            .any(|name| found[0].starts_with(name))
    };
    let is_quantity = |found: &regex::Captures<'_>| {
        let next = text[found.get_match().end()..]
            .split(|c: char| !c.is_ascii_alphabetic())
            .next()
            .unwrap_or_default();
        ["times", "s", "ms", "seconds", "minutes", "hours", "days"].contains(&next)
    };
    named
        .captures_iter(text)
        .filter(|found| !is_standard(found) && !is_quantity(found))
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
        .collect()
}

/// Splits a sentence into its subject and the rest, from the verb on. In Korean the subject ends at
/// its particle.
fn split_at_verb(text: &str) -> Option<(&str, &str)> {
    let verb = pattern!(concat!(
        r"(?i-u: (?:is|are|was|were|has|have|had|must|should|shall|can|cannot|will|does|uses|runs|needs|requires|supports|depends|listens|lives|stores|returns|expires|prefers|likes|works|times out) )",
        r"|是|使用|采用|用的|由|已|需要|必须|运行|部署在|支持|依赖|监听|喜欢|[은는이가] "
    ));
    verb.find(text).map(|found| text.split_at(found.start()))
}

type SubjectAndRest<'a> = (&'a str, &'a str);

/// The fallback for an unknown verb: splits two sentences that differ only in the word after the
/// article, such as "The orders service talks to Kafka" and "The billing service talks to Kafka".
fn split_at_shared_ending<'a>(
    a: &'a str,
    b: &'a str,
) -> Option<(SubjectAndRest<'a>, SubjectAndRest<'a>)> {
    let split = |text: &'a str| {
        let (article, rest) = text.split_once(' ')?;
        ["the", "our"]
            .contains(&article.to_ascii_lowercase().as_str())
            .then(|| rest.split_once(' '))?
    };
    split(a)
        .zip(split(b))
        .filter(|((_, rest_a), (_, rest_b))| rest_a == rest_b)
}

/// Whether the sentence assigns a role, as in "Redis is our cache". There the grammatical subject
/// is the value, and the rest says what it is for.
fn assigns_role(subject: &str, rest: &str) -> bool {
    let role = pattern!(
        r"^(?i-u: (?:is|are|was|were) (?:now )?(?:the|our|my|used|preferred|required|on call|responsible|in charge)\b)|^是(?:我们|默认|首选)"
    );
    role.is_match(rest) && subject.split_whitespace().count() <= 2
}

/// The meaningful terms of a text. Numbers are left out, because one that is not an identifier is a
/// value, as in "5 retries are allowed".
fn content_words(text: &str) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    analyze(text, &mut |word, role| {
        if matches!(role, Role::Word | Role::Character)
            && !word.starts_with(|c: char| c.is_ascii_digit())
        {
            words.insert(word.to_owned());
        }
    });
    words
}

#[cfg(test)]
#[test]
fn another_subject_is_told_from_another_value() {
    for (a, b) in [
        ("Issue 101 is fixed", "Issue 202 is fixed"),
        (
            "Fixed PAY-12 in the importer",
            "Fixed PAY-31 in the importer",
        ),
        ("Merged #7 after review", "Merged #9 after review"),
        (
            "The orders service is written in Go",
            "The billing service is written in Go",
        ),
        (
            "The orders service talks to Kafka",
            "The billing service talks to Kafka",
        ),
        (
            "The timeout for orders is 5 s",
            "The timeout for billing is 10 s",
        ),
        ("Staging uses Postgres 16", "Production uses Postgres 16"),
        ("问题101已修复", "问题202已修复"),
        ("订单服务是用Go写的", "账单服务是用Go写的"),
        ("이슈 101 수정 완료", "이슈 202 수정 완료"),
        (
            "주문 서비스는 Go로 작성되었다",
            "결제 서비스는 Go로 작성되었다",
        ),
    ] {
        assert!(have_different_subjects(a, b), "{a} / {b}");
    }
    for (a, b) in [
        ("The timeout is 5 s", "The timeout is 10 s"),
        ("The timeout is 5 s", "The request timeout is 10 s"),
        (
            "The orders service is written in Go",
            "The orders service is written in Rust",
        ),
        ("Issue 101 is open", "Issue 101 is fixed"),
        ("5 retries are allowed", "3 retries are allowed"),
        ("Python 3.9 is required", "Python 3.12 is required"),
        (
            "Redis is our session cache",
            "Memcached is our session cache",
        ),
        ("Hash files with SHA-1", "Hash files with SHA-256"),
        ("Retry each job 3 times", "Retry each job 5 times"),
        ("We use npm for installs", "We use pnpm for installs"),
        ("Always deploy on Fridays", "Never deploy on Fridays"),
        ("超时时间是5秒", "超时时间是10秒"),
        ("타임아웃은 5초입니다", "타임아웃은 10초입니다"),
    ] {
        assert!(!have_different_subjects(a, b), "{a} / {b}");
    }
}
