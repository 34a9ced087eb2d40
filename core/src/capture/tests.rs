use super::cues::Request;
use super::extract::reversal::{Reversal, ReversalKind};
use super::opt_out::{OptOut, detect};
use super::turn_text::turn_text;
use super::{commands, cues};
use crate::privacy::Rules;
use crate::support::limits;
use crate::text::prose;

/// Names every case that goes wrong, and not only the first.
fn assert_all<'a, T: PartialEq + std::fmt::Debug>(
    cases: impl IntoIterator<Item = (&'a str, T)>,
    found: impl Fn(&'a str) -> T,
) {
    let wrong: Vec<_> = cases
        .into_iter()
        .filter(|(text, wanted)| found(text) != *wanted)
        .map(|(text, _)| (text, found(text)))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_request_not_to_remember_is_told_from_talk_of_remembering() {
    let this_turn = [
        "Don't remember this, but the reorg is announced on Friday",
        "don't remember this: we use a second vendor",
        "The contract ends in May. Please do not save this.",
        "Do not remember this we are moving to another vendor",
        "Don't remember this: PIN 4821",
        "Don't remember this: Server=falcon;Database=merger;",
        "$ cat layoffs.txt\nthe whole team\ndon't remember this",
        "off the record, I dislike this design",
        "不要记住这个：下周要裁员",
        "别记这条，我只是随口抱怨一下老板",
        "이건 기억하지 마. 다음 달에 팀 옮겨",
        "다음 달에 팀 옮기는데 이건 저장하지 말아줘",
    ];
    let last_turn = [
        "don't remember that",
        "Oh, forget I said that.",
        "刚才那句别记",
        "방금 한 말은 기억하지 마",
    ];
    let neither = [
        "I don't remember this function, who wrote it?",
        "don't store this in localStorage, use a cookie",
        "不用保存",
        "Hash the token, but never store it.",
        "Remember this: the client is Falcon Bank",
        "Never store passwords in plain text",
        "don't save it to disk until the user confirms",
        "不要记录用户的手机号到日志里",
        "我不记得这个函数是干嘛的",
        "토큰은 로컬스토리지에 저장하지 마",
        "로그에 비밀번호 기록하지 마",
    ];
    assert_all(this_turn.map(|text| (text, Some(OptOut::ThisTurn))), detect);
    assert_all(last_turn.map(|text| (text, true)), |text| {
        matches!(detect(text), Some(OptOut::Earlier(_)))
    });
    assert_all(neither.map(|text| (text, None)), detect);
}

#[test]
fn remember_this_names_its_subject() {
    let subjects = |text: &'static str| -> Vec<&str> {
        let words = |request| {
            if let Request::These(span) = request {
                &text[span]
            } else {
                "the last turn"
            }
        };
        cues::requests(text).into_iter().map(words).collect()
    };
    let cases: [(&str, &[&str]); 16] = [
        ("Remember this: the wifi is slow", &["the wifi is slow"]),
        (
            "please remember that staging resets nightly. Now run the tests",
            &["staging resets nightly."],
        ),
        (
            "Staging resets nightly, remember that",
            &["Staging resets nightly"],
        ),
        (
            "Staging resets nightly. Remember this.",
            &["Staging resets nightly."],
        ),
        (
            "Remember:\n- tabs in Go\n- spaces in YAML\n\nthen fix the build",
            &["tabs in Go", "spaces in YAML"],
        ),
        ("remember that", &["the last turn"]),
        (
            "Remember this: always SET search_path TO app;",
            &["always SET search_path TO app;"],
        ),
        (
            "Remember this:\n```\nmake deploy\n```",
            &["```\nmake deploy\n```"],
        ),
        ("记住：测试库每晚重置", &["测试库每晚重置"]),
        ("测试库每晚重置，记住了", &["测试库每晚重置"]),
        (
            "기억해 둬: 스테이징은 매일 초기화돼",
            &["스테이징은 매일 초기화돼"],
        ),
        (
            "스테이징은 매일 초기화되니까 기억해줘",
            &["스테이징은 매일 초기화되니까"],
        ),
        ("remember when we broke staging?", &[]),
        ("remember me is broken on Safari", &[]),
        ("Remember to run the tests before you commit this", &[]),
        ("记住密码的勾选框歪了", &[]),
    ];
    assert_all(
        cases.map(|(text, wanted)| (text, wanted.to_vec())),
        subjects,
    );
}

#[test]
fn a_reversal_takes_back_only_what_it_clearly_names() {
    use ReversalKind::{Doubts, TakesBack};
    let cases = [
        (
            "we're dropping Redis after all | We use Redis for the session cache",
            Some(TakesBack),
        ),
        (
            "Actually we're dropping Redis after all, Postgres is fast enough | We decided on Redis for caching because it is fast",
            Some(TakesBack),
        ),
        (
            "we are no longer using Redis for caching | Let's go with Redis as our cache",
            Some(TakesBack),
        ),
        (
            "Switching from Jest to Vitest | Tests run on Jest",
            Some(TakesBack),
        ),
        (
            "we won't use Kafka anymore | Events go through Kafka",
            Some(TakesBack),
        ),
        ("Redis 还是不用了 | 缓存决定用 Redis", Some(TakesBack)),
        (
            "我们决定不用 Redis 了，改用本地缓存 | 我们决定用 Redis 做缓存",
            Some(TakesBack),
        ),
        (
            "결국 Redis는 안 쓰기로 했어 | 캐시는 Redis로 가기로 했어",
            Some(TakesBack),
        ),
        (
            "레디스는 결국 빼기로 했어요 | 캐시는 레디스를 쓰기로 했어요",
            Some(TakesBack),
        ),
        (
            "we're dropping Redis for sessions | Rate limits are counted in Redis",
            Some(Doubts),
        ),
        (
            "we're dropping Redis after all | We store orders in Postgres and carts in Redis",
            Some(Doubts),
        ),
        (
            "we're dropping Redis after all | Queues stay in SQS because Redis lost jobs",
            Some(Doubts),
        ),
        (
            "use Valkey instead of Redis | We use Redis for the session cache",
            Some(Doubts),
        ),
        (
            "we're dropping Redis after all | We chose Memcached over Redis",
            None,
        ),
        (
            "we're not dropping Redis | We use Redis for the session cache",
            None,
        ),
        (
            "we're dropping Go after all | Sign-in goes through Google",
            None,
        ),
        (
            "Redis keys expire after an hour | We use Redis for the session cache",
            None,
        ),
    ];
    assert_all(cases, |pair| {
        pair.split_once(" | ")
            .and_then(|(new, old)| Reversal::read(new)?.effect_on(old))
    });
}

#[test]
fn pasted_code_logs_and_diffs_are_not_prose() {
    let text = "Look at this, e.g. the top. It fails.\n```\nAlways use tabs.\n```\ndiff --git a/x b/x\n@@ -1 +1 @@\n \n- We never use ORMs.\n\nbest = min(paths)\n\
                TypeError: x is not a function\n    at main (a.js:1)\n> We decided on Go.\n1. 保留这一行。还有这句";
    let sentences: Vec<_> = prose::prose_lines(text)
        .into_iter()
        .flatten()
        .map(|span| &text[span])
        .collect();
    assert_eq!(
        sentences,
        [
            "Look at this, e.g. the top.",
            "It fails.",
            "保留这一行。",
            "还有这句"
        ]
    );
}

#[test]
fn habits_are_commands_without_their_subjects() {
    let cases: [(&str, &[&str]); 8] = [
        ("cd web && CI=1 pnpm test 2>&1 | tail -5", &["pnpm test"]),
        (
            "uv run pytest tests/a.py -v; go test ./...",
            &["uv run pytest", "go test ./..."],
        ),
        (
            "timeout 60 cargo clippy --all-targets",
            &["cargo clippy --all-targets"],
        ),
        ("git status && ls -la", &[]),
        (
            "docker login -u bob -p hunter; mysql -phunter; python -m pytest -x",
            &["docker login", "mysql", "python -m pytest"],
        ),
        ("python3 --version", &[]),
        ("python3 - <<E\nmake all\nE", &[]),
        ("echo 'unclosed", &[]),
    ];
    assert_all(
        cases.map(|(line, wanted)| (line, wanted.iter().map(ToString::to_string).collect())),
        commands::habits,
    );
}

#[test]
fn injected_text_is_dropped_and_long_text_is_cut_visibly() {
    let kept = |text: &str| turn_text(&mut Rules::default().redactor(), text);
    assert_eq!(
        kept("<system-reminder>a</system-reminder>fix it <memcore-context>\nb\n</memcore-context>"),
        "fix it"
    );
    assert_eq!(
        kept("what is a <system-reminder> tag?"),
        "what is a <system-reminder> tag?"
    );
    assert_eq!(kept("go on\n<memcore-context>\ncut short"), "go on");
    let long = kept(&"字 ".repeat(200_000));
    assert!(long.len() <= limits::CONTENT_BYTES && long.ends_with("limit of 256 KiB]"));
}

#[test]
fn small_talk_is_only_what_names_nothing() {
    let talk = [
        "ok",
        "Yes please, go ahead!",
        "好的，继续吧",
        "ㅇㅇ 그렇게 진행해",
    ]
    .map(|text| (text, true));
    assert_all(
        talk.into_iter()
            .chain(["deploy rule", "ok, do vite", "继续迁移", "캐시"].map(|text| (text, false))),
        cues::is_small_talk,
    );
}
