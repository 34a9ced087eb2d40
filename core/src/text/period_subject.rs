//! Separates what a question is about from the words that only ask what happened.

use std::sync::LazyLock;

use regex::Regex;

use super::analyzer::{Role, analyze};
use super::period_cues::is_hangul;
use crate::support::builtin_regex;

/// Any form of these counts.
const ENGLISH: &str = "accomplish achieve activity afternoon ago anybody anyone anything around \
    back between brief catch change complete day decide decision discuss early else evening event \
    everything far finish get give go going happen hey highlight important interesting know last \
    late learn let list main make memory mention mid morning new news night notable note now occur \
    ok overview progress recall recap record remember remind save say show since something status \
    stuff summarise summarize summary talk team tell thing till today up update work";

/// Words that are no part of a subject, even beside one.
const CHINESE_FRAME: &str = "为什么|有没有|有什么|有哪些|是什么|怎么样|告诉我|发生了|决定了|讨论了|\
    我们|我們|咱们|你们|大家|什么|什麼|哪些|怎样|如何|请问|帮我|给我|一下|关于|做了|干了|以来|以來|\
    [的了吗呢吧啊呀啥]";

/// Words that count only in a run that has no others, because 事 is also in 事务 and 工作 in 工作流.
const CHINESE_GENERIC: &str = "发生|發生|决定|讨论|总结|回顾|汇总|概括|列出|记录|记得|工作|事情|事儿|\
    情况|进展|进度|内容|东西|动态|消息|变化|更新|完成|主要|重要|之间|期间|现在|至今|早上|上午|中午|\
    下午|晚上|[我你他她都做干幹搞忙说聊看过有是在从自到对和还些点事新份里内中末初底晚请嘛]";

const KOREAN_NOUNS: &str = "무엇|무슨|무얼|뭐|뭘|뭔|어떤|어떻게|우리|저희|내가|제가|나는|일|것|거|게|\
    작업|업무|내용|사항|소식|결정|요약|정리|논의|진행|상황|변경|기록|얘기|이야기|새로운|주요|대해|대한|\
    관련|사이|동안|이후|이래|지난|아침|오전|오후|저녁|밤|좀";

const KOREAN_PARTICLES: &str = "에서|부터|까지|[들이가은는을를에엔의도서]";

const KOREAN_VERBS: &str = "(?:했|하였|됐|되었|있었|있|였|이었|일어났|생겼|정했|어땠)\
    (?:습니까|습니다|는지|는가|더라|[어지나니냐죠던는을다])?요?\
    |(?:해|알려|말해|보여)(?:줘|줘요|주세요|줄래|봐)?|한|된|하는|정한|일어난|어때요?|야|줘|주세요";

/// The words before and after a period that are neither function words nor ways of asking.
pub fn around(before: &str, after: &str) -> String {
    let words = runs(before).chain(runs(without_particle(after)));
    let kept: Vec<_> = words.filter_map(subject_in).collect();
    kept.join(" ")
}

/// Drops what is attached to a Korean time word, such as 에는 or 말에.
fn without_particle(after: &str) -> &str {
    static ATTACHED: LazyLock<Regex> =
        LazyLock::new(|| builtin_regex(&format!("^(?:말|초|중|쯤|간)?(?:{KOREAN_PARTICLES})*$")));
    let rest = after.trim_start_matches(is_hangul);
    let attached = &after[..after.len() - rest.len()];
    if !attached.is_empty() && ATTACHED.is_match(attached) {
        rest
    } else {
        after
    }
}

fn is_han(c: char) -> bool {
    ('\u{3400}'..='\u{9fff}').contains(&c)
}

/// Splits at spaces, at the punctuation of sentences, and where the script changes.
fn runs(text: &str) -> impl Iterator<Item = &str> {
    let is_break = |c: char| c.is_whitespace() || ",;?!，。、；：？！".contains(c);
    text.split(is_break).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let script = |c| (is_han(c), is_hangul(c));
            let own = script(rest.chars().next()?);
            let run;
            (run, rest) = rest.split_at(rest.find(|c| script(c) != own).unwrap_or(rest.len()));
            Some(run)
        })
    })
}

fn subject_in(run: &str) -> Option<&str> {
    static ASKING: LazyLock<Vec<String>> = LazyLock::new(|| {
        let mut stems = Vec::new();
        analyze(ENGLISH, &mut |stem, _| stems.push(stem.to_owned()));
        stems
    });
    static KOREAN: LazyLock<Regex> = LazyLock::new(|| {
        builtin_regex(&format!(
            "^(?:(?:{KOREAN_NOUNS})(?:{KOREAN_PARTICLES}){{0,2}})*(?:{KOREAN_VERBS})?$"
        ))
    });
    let run = if run.starts_with(is_han) {
        chinese_subject(run)
    } else if run.starts_with(is_hangul) && KOREAN.is_match(run) {
        ""
    } else {
        run.trim_end_matches(['.', ':'])
    };
    let mut has_subject = false;
    analyze(run, &mut |term, role| {
        has_subject |= match role {
            Role::Function => false,
            Role::Word => !ASKING.iter().any(|stem| stem == term),
            Role::Whole | Role::Character | Role::Pair => true,
        };
    });
    has_subject.then_some(run)
}

fn chinese_subject(run: &str) -> &str {
    static GENERIC: LazyLock<Regex> =
        LazyLock::new(|| builtin_regex(&format!("^(?:{CHINESE_FRAME}|{CHINESE_GENERIC})*$")));
    static FRAMED: LazyLock<Regex> = LazyLock::new(|| {
        builtin_regex(&format!("^(?:{CHINESE_FRAME})*(..+?)(?:{CHINESE_FRAME})*$"))
    });
    if GENERIC.is_match(run) {
        return "";
    }
    let inner = FRAMED.captures(run).and_then(|found| found.get(1));
    inner.map_or(run, |inner| inner.as_str())
}
