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
