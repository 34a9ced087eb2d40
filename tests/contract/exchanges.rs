//! What is extracted from an exchange between the user and the agent, and what is not.

use memcore::{Filter, Fragment, Inject, MemoryStore};

use crate::support::*;

const OPTIONS: &str = "There are three ways to schedule the reports:\n\n1. **Cron**: simple, but tied to one host.\n\
    2. **Temporal**: durable, with retries built in.\n3. **Airflow**: heavy to operate.\n\nWhich do you prefer?";

fn memories(store: &MemoryStore) -> Vec<Fragment> {
    let mut all = everything(store);
    all.retain(|fragment| fragment.source.surface != "derived");
    all
}

/// What is kept of an answer to a reply.
fn settled(store: &MemoryStore, scratch: &Scratch, reply: &str, answer: &str) -> Vec<String> {
    store.wipe().unwrap();
    talk(
        scratch,
        store,
        answer,
        &["How should the weekly reports be scheduled?", reply, answer],
    );
    memories(store)
        .into_iter()
        .map(|fragment| fragment.content)
        .collect()
}

#[test]
fn a_pick_keeps_the_chosen_option_alone_with_what_it_was_for() {
    let (scratch, store) = fresh("none");
    for answer in [
        "2",
        "option 2 please",
        "the second one",
        "not 1, the middle one",
        "let's go with temporal",
        "第二个吧",
        "2번으로 가자",
    ] {
        let expected = "Chose: Temporal: durable, with retries built in.\nFor: How should the weekly reports be scheduled?";
        assert_eq!(
            settled(&store, &scratch, OPTIONS, answer),
            [expected],
            "{answer}"
        );
    }
    let text = injected(&store, "later", "how did we schedule the weekly reports?");
    assert!(
        text.contains("Temporal") && !text.contains("Airflow"),
        "{text}"
    );
    for answer in [
        "yes",
        "first run the tests",
        "what does 2 cost?",
        "fix the 2 failing tests",
    ] {
        assert_eq!(settled(&store, &scratch, OPTIONS, answer), NONE, "{answer}");
    }
}

#[test]
fn a_yes_settles_a_lasting_proposal_in_each_language() {
    let (scratch, store) = fresh("none");
    let proposal = "I suggest we keep generated reports for 30 days in the archive bucket. Shall I set that up?";
    let cases = [
        (proposal, "yes", "30 days"),
        (proposal, "ok, but 45", "for 45 days"),
        (
            "我建议所有报表统一按 UTC 时间生成。要这样做吗？",
            "好",
            "UTC",
        ),
        (
            "보고서는 모두 PDF 형식으로 통일하는 것을 제안합니다. 그렇게 할까요?",
            "그렇게 하자",
            "PDF",
        ),
    ];
    for (reply, answer, kept) in cases {
        let found = settled(&store, &scratch, reply, answer);
        assert!(
            found.len() == 1 && found[0].contains(kept),
            "{answer}: {found:?}"
        );
    }
    assert_eq!(settled(&store, &scratch, proposal, "no"), NONE);
    assert_eq!(
        settled(
            &store,
            &scratch,
            "The change is in. Want me to run the tests?",
            "yes please"
        ),
        NONE
    );
}

#[test]
fn deleting_a_choice_erases_the_option_from_the_conversation() {
    let (scratch, store) = fresh("none");
    settled(&store, &scratch, OPTIONS, "2");
    assert!(store.delete(&memories(&store)[0].id).unwrap().is_gone());
    assert!(!scratch.holds("Temporal"));
}

#[test]
fn a_root_cause_is_kept_as_the_agents() {
    let (scratch, store) = fresh("multilingual");
    let cause = "The mail relay silently drops any message with more than 50 recipients, so the digest never reaches the large teams.";
    let reply = format!("I looked at the relay's logs. {cause} I now send in batches.");
    talk(
        &scratch,
        &store,
        "s",
        &[
            "why do some teams never get the digest?",
            &reply,
            "thanks, add a changelog entry",
            "Added under Unreleased.",
        ],
    );
    let kept = memories(&store);
    assert_eq!(kept.len(), 1, "{kept:?}");
    assert!(kept[0].source.surface == "agent" && kept[0].content.starts_with(cause));
    assert!(
        injected(
            &store,
            "later",
            "can the relay send one message to 200 recipients?"
        )
        .contains("found by the agent")
    );
}

#[test]
fn a_rule_for_all_projects_goes_to_global_and_can_be_deleted_from_its_turn() {
    let (scratch, store) = fresh("none");
    talk(
        &scratch,
        &store,
        "s",
        &[
            "In all my projects, always use the echidna formatter.",
            "Understood.",
        ],
    );
    let other = store.scoped("other").unwrap();
    let hit = other.search("echidna formatter").unwrap().hits.remove(0);
    assert_eq!(hit.fragment.project, "global");
    store
        .scoped("global")
        .unwrap()
        .delete(&hit.fragment.id)
        .unwrap();
    assert!(!scratch.holds("echidna"));
}

#[test]
fn a_line_break_does_not_flip_the_sense() {
    let (_scratch, store) = fresh("multilingual");
    say(
        &store,
        "s",
        "We will not\nuse Redis for the job queue, because it loses data.",
    );
    assert_eq!(
        statements(&store),
        ["We will not use Redis for the job queue, because it loses data."]
    );
}

#[test]
fn pasted_text_musings_and_one_off_orders_are_neither_kept_nor_quoted() {
    let (scratch, store) = fresh("multilingual");
    for text in [
        "Here is the log:\nDec 01 09:00:01 web1 app[312]: config must always be loaded before the cache",
        "look at this\n<pasted_content id=\"3fa9\">\nWe decided that the config must always be loaded first.\n</pasted_content id=\"3fa9\">",
        "Suppose we decided to always load the config from the cache.",
        "Just this once, never load the config from the cache.",
        "The retry logic for webhooks is done.",
    ] {
        talk(&scratch, &store, "s", &[text, "OK."]);
    }
    assert_eq!(statements(&store), NONE);
    assert_eq!(
        injected(
            &store,
            "later",
            "when must the config be loaded, before the cache?"
        ),
        ""
    );
}

#[test]
fn a_summary_says_what_came_of_each_request() {
    let (scratch, store) = fresh("none");
    talk(
        &scratch,
        &store,
        "s",
        &[
            "Can you speed up the invoice page?",
            "Done. The page loads its rows in one query and takes 80 ms.",
        ],
    );
    assert_eq!(
        listed(&store, Filter::new().types(["session_summary"])),
        [
            "Asked: Can you speed up the invoice page?\nOutcome: The page loads its rows in one query and takes 80 ms."
        ]
    );
}

#[test]
fn the_user_is_told_once_of_what_was_remembered_unless_that_is_off() {
    let (_scratch, store) = fresh("none");
    let news = || {
        store
            .inject(Inject::new("s").prompt("ok"))
            .unwrap()
            .remembered
    };
    let id = say(&store, "s", "Remember this: staging resets nightly")
        .fragments
        .remove(0)
        .id;
    assert_eq!(news()[0].id, id);
    assert_eq!(news(), []);
    store.set_config("capture.notice", false, false).unwrap();
    say(&store, "s", "Remember this: the wifi is slow");
    assert_eq!(news(), []);
}

#[test]
fn deleting_a_choice_leaves_the_same_assent_in_other_conversations() {
    let (scratch, store) = fresh("none");
    for (session, tool) in [("a", "Temporal"), ("b", "Typst")] {
        let proposal =
            format!("I suggest we standardise on {tool} for all reports. Shall I go ahead?");
        talk(
            &scratch,
            &store,
            session,
            &["What about the reports?", &proposal, "Sounds good to me"],
        );
    }
    let first = memories(&store)
        .into_iter()
        .find(|fragment| fragment.content.contains("Temporal"))
        .unwrap();
    store.delete(&first.id).unwrap();
    assert_eq!(
        (&turns(&store, "a")[2][..], &turns(&store, "b")[2][..]),
        ("[deleted]", "Sounds good to me")
    );
}

#[test]
fn a_repeated_statement_is_one_memory_and_no_summary_outlives_it() {
    let (scratch, store) = fresh("multilingual");
    for (session, text) in [
        ("a", "I really prefer short answers."),
        ("b", "I really prefer short answers. Fix the build."),
        ("c", "Fix the tests. I really prefer short answers."),
        ("d", "We decided to use Redis for the session cache."),
        ("e", "We decided to use Redis for the session cache."),
        ("f", "We're dropping Redis for the session cache after all."),
    ] {
        talk(&scratch, &store, session, &[text, "Understood."]);
    }
    let at_start = store.inject(memcore::Inject::new("next")).unwrap().text;
    let is_preference = |text: &&String| text.contains("prefer short answers");
    assert_eq!(statements(&store).iter().filter(is_preference).count(), 1);
    assert!(
        !at_start.contains("decided to use Redis") && !at_start.contains("A conversation that"),
        "{at_start}"
    );
}
