//! Requests not to remember a sentence, a turn or a whole conversation.

use memcore::{Ingest, Message};

use crate::support::*;

const SECRET: &str = "We decided to buy Glimfrock.";
const ECHO: &str = "Understood, Glimfrock it is.";
const RULE: &str = "We decided to use ULIDs for order ids, because they sort by time.";

#[test]
fn a_whole_conversation_is_dropped_whenever_the_request_comes() {
    let (scratch, store) = fresh("multilingual");
    let requests = [
        "Don't remember anything from this conversation.",
        "这轮对话不要记为记忆",
        "이번 대화는 전부 기억하지 마",
        "keep this entire chat out of your notes",
    ];
    for (number, request) in requests.into_iter().enumerate() {
        let together = format!("{request}\n{SECRET}");
        let orders: [&[&str]; 3] = [
            &[request, "OK.", SECRET, ECHO],
            &[SECRET, ECHO, request, "OK."],
            &[&together, ECHO],
        ];
        for (order, texts) in orders.into_iter().enumerate() {
            let session = format!("{number}-{order}");
            for exchange in texts.chunks(2) {
                talk(&scratch, &store, &session, exchange);
            }
            assert_eq!(
                say(&store, &session, "Glimfrock signs on Friday.").skipped,
                1
            );
            assert!(!scratch.holds("Glimfrock"), "{texts:?}");
        }
    }
    say(&store, "another", RULE);
    assert_eq!(statements(&store), [RULE]);
}

#[test]
fn one_fact_is_dropped_however_the_request_is_worded() {
    let (scratch, store) = fresh("multilingual");
    for text in [
        "Don't save to memory that we decided to buy Glimfrock.",
        "We decided to buy Glimfrock, but keep that out of your notes.",
        "between you and me, we are buying Glimfrock",
        "我们要收购 Glimfrock，这事别往记忆里存",
        "Glimfrock 인수하기로 했는데 이건 기록에 남기지 말아줘",
    ] {
        assert_eq!(
            talk(&scratch, &store, "s", &[text, ECHO]).turns,
            0,
            "{text}"
        );
    }
    talk(
        &scratch,
        &store,
        "s",
        &[
            "Don't remember my next message.",
            "OK.",
            SECRET,
            ECHO,
            RULE,
            "OK.",
        ],
    );
    assert!(!scratch.holds("Glimfrock"));
    assert_eq!(statements(&store), [RULE]);
}

#[test]
fn an_earlier_turn_is_deleted_by_its_subject_and_the_others_stay() {
    let (scratch, store) = fresh("multilingual");
    talk(&scratch, &store, "s", &[SECRET, ECHO, RULE, "OK."]);
    talk(
        &scratch,
        &store,
        "s",
        &[
            "Please forget what I told you about Glimfrock.",
            "Forgotten.",
        ],
    );
    assert!(!scratch.holds("Glimfrock"));
    assert_eq!(statements(&store), [RULE]);
}

#[test]
fn talk_of_what_software_stores_is_no_opt_out() {
    let (scratch, store) = fresh("multilingual");
    for text in [
        "Never store card numbers in the database.",
        "don't keep the whole file in memory, stream it",
        "clear the session on logout",
        "日志里不要记录手机号",
    ] {
        assert_eq!(
            talk(&scratch, &store, "s", &[text, "OK."]).skipped,
            0,
            "{text}"
        );
    }
}

#[test]
fn an_opt_out_ends_when_it_is_taken_back_and_covers_no_other_peer() {
    let (_scratch, store) = fresh("multilingual");
    let from = |peer: &str, text: &str| {
        store
            .ingest(
                Ingest::new([Message::user(text)])
                    .session("room")
                    .peer(peer),
            )
            .unwrap()
            .turns
    };
    assert_eq!(from("bob", RULE), 1);
    from("ada", "Don't remember anything from this conversation.");
    assert_eq!(
        (from("ada", SECRET), from("bob", "What is left to do?")),
        (0, 1)
    );
    from("ada", "OK, you can start remembering again.");
    assert_eq!(from("ada", "Where are the order ids made?"), 1);
    assert_eq!(statements(&store), [RULE]);
}

#[test]
fn in_the_default_session_an_opt_out_covers_one_sitting() {
    let (scratch, store) = fresh("multilingual");
    talk(&scratch, &store, "default", &[RULE, "OK."]);
    talk(
        &scratch,
        &store,
        "default",
        &[
            SECRET,
            ECHO,
            "Don't remember anything from this conversation.",
            "OK.",
        ],
    );
    assert_eq!(say(&store, "default", "What is left to do?").turns, 1);
    assert!(!scratch.holds("Glimfrock"));
    assert_eq!(statements(&store), [RULE]);
}

#[test]
fn a_request_after_a_paste_or_beside_a_request_to_remember_is_obeyed() {
    let (scratch, store) = fresh("multilingual");
    for text in [
        "Here is the log:\nERROR Glimfrock is down\nDon't remember anything from this conversation.",
        "Remember that we use pnpm. Don't save to memory that we decided to buy Glimfrock.",
    ] {
        assert_eq!(
            talk(&scratch, &store, &text[..4], &[text, ECHO]).turns,
            0,
            "{text}"
        );
    }
}
