//! The later word wins: changed statements, closed todos, and what must not come back.

use memcore::{Filter, Ingest, Message, NewFragment, Status};

use crate::support::*;

#[test]
fn a_changed_number_tool_or_rule_retires_the_old_statement_and_its_exchange() {
    let (scratch, store) = fresh("multilingual");
    let cases = [
        (
            "We use npm as the package manager.",
            "From now on we switch to pnpm as the package manager.",
            "which package manager do we use?",
            " npm",
            "pnpm",
        ),
        (
            "Sessions expire after 30 minutes.",
            "Sessions now expire after 12 hours.",
            "when do our sessions expire?",
            "30 minutes",
            "12 hours",
        ),
        (
            "日志统一保留 7 天",
            "日志保留时间改成 30 天了",
            "我们的日志保留多久？",
            "7 天",
            "30 天",
        ),
        (
            "배포는 매주 화요일에 한다",
            "배포는 이제부터 매주 목요일로 바꿨어",
            "우리 배포는 무슨 요일이지?",
            "화요일",
            "목요일",
        ),
    ];
    for (number, (old, new, question, gone, current)) in cases.into_iter().enumerate() {
        let store = store.scoped(&format!("case-{number}")).unwrap();
        talk(&scratch, &store, "first", &[old, &format!("OK: {old}")]);
        talk(&scratch, &store, "second", &[new, "OK."]);
        assert_eq!(statements(&store), [new]);
        let text = injected(&store, "third", question) + &recalled(&store, question).concat();
        assert!(text.contains(current) && !text.contains(gone), "{text}");
    }
}

#[test]
fn the_same_words_about_another_thing_retire_nothing() {
    let (scratch, store) = fresh("multilingual");
    let both = [
        "The billing service is written in Go.",
        "The search service is written in Rust.",
    ];
    for text in both {
        talk(&scratch, &store, text, &[text, "OK."]);
    }
    talk(
        &scratch,
        &store,
        "task",
        &["Now update the billing service's README.", "Done."],
    );
    assert_eq!(statements(&store), both);
}

#[test]
fn what_a_program_keeps_by_key_is_only_flagged_and_comes_back_second() {
    let (scratch, store) = fresh("multilingual");
    add(
        &store,
        NewFragment::new("Sessions expire after 30 minutes.").key("ttl"),
    );
    scratch.clock.advance_days(1.0);
    talk(
        &scratch,
        &store,
        "s",
        &["Sessions now expire after 12 hours.", "OK."],
    );
    let text = injected(&store, "later", "when do sessions expire?");
    assert!(
        text.find("newer than a similar note] Sessions now")
            .unwrap()
            < text
                .find("older than a similar note] Sessions expire")
                .unwrap()
    );
    assert!(store.tidy(None).unwrap().pairs[0].reversal);
}

#[test]
fn saying_that_it_is_done_closes_the_todo_and_restoring_brings_it_back() {
    let (scratch, store) = fresh("multilingual");
    talk(
        &scratch,
        &store,
        "first",
        &[
            "TODO: add rate limiting.",
            "Noted.",
            "TODO: write the onboarding guide.",
            "Noted.",
        ],
    );
    talk(
        &scratch,
        &store,
        "second",
        &["Rate limiting is done.", "Good."],
    );
    assert_eq!(statements(&store), ["TODO: write the onboarding guide."]);
    assert_eq!(
        listed(&store, Filter::new().status([Status::Done])),
        ["TODO: add rate limiting."]
    );
    assert!(
        !recalled(&store, "rate limiting")
            .concat()
            .contains("TODO: add")
    );
    let closed = everything(&store)
        .into_iter()
        .find(|fragment| fragment.status == Status::Done)
        .unwrap();
    store.restore(&closed.id).unwrap();
    assert!(
        recalled(&store, "rate limiting")
            .concat()
            .contains("TODO: add")
    );
}

#[test]
fn an_old_conversation_that_is_read_late_does_not_win() {
    let (_scratch, store) = fresh("multilingual");
    let new = "From now on we switch to pnpm as the package manager.";
    say(&store, "new", new);
    let old = Message::user("We use npm as the package manager.").at("2026-01-05");
    store.ingest(Ingest::new([old]).session("old")).unwrap();
    assert_eq!(statements(&store), [new]);
}

#[test]
fn a_change_in_one_part_of_a_system_leaves_the_others_rule() {
    let (scratch, store) = fresh("multilingual");
    for both in [
        [
            "We use npm as the package manager in the frontend.",
            "From now on we switch to pnpm as the package manager in the backend.",
        ],
        [
            "前端用 npm 作为包管理器。",
            "从现在起后端的包管理器改用 pnpm。",
        ],
        [
            "프론트엔드 패키지 매니저는 npm을 사용해.",
            "이제부터 백엔드 패키지 매니저는 pnpm으로 바꾸자.",
        ],
    ] {
        let store = store.scoped(&format!("case-{}", both[0].len())).unwrap();
        talk(&scratch, &store, "first", &[both[0], "OK."]);
        talk(&scratch, &store, "second", &[both[1], "OK."]);
        assert_eq!(statements(&store), both);
    }
}

#[test]
fn work_that_is_almost_done_or_only_expected_closes_no_todo() {
    let (scratch, store) = fresh("multilingual");
    let english = "TODO: add rate limiting.";
    let korean = "TODO: 요청 제한 추가하기.";
    let cases = [
        (english, "Rate limiting is almost done."),
        (english, "Tell me when rate limiting is done."),
        (english, "Once rate limiting is done, we can release."),
        (english, "Check whether rate limiting is done."),
        ("TODO: 添加限流。", "限流快做完了。"),
        (korean, "요청 제한 추가 거의 끝났어."),
        (korean, "요청 제한 추가 끝나면 알려줘."),
    ];
    for (number, (todo, later)) in cases.into_iter().enumerate() {
        let store = store.scoped(&format!("case-{number}")).unwrap();
        talk(&scratch, &store, "first", &[todo, "Noted."]);
        talk(&scratch, &store, "second", &[later, "OK."]);
        assert_eq!(
            statements(&store).first().map(String::as_str),
            Some(todo),
            "{later}"
        );
    }
}
