//! Questions about a time. The clock stands at noon on Monday, 15 June 2026.

use memcore::{Filter, MemoryStore, NewFragment, Search};

use crate::support::*;

const MOVED: &str = "Moved the billing service to Postgres";
const RENAMED: &str = "Renamed the staging cluster";
const UPGRADED: &str = "Upgraded the billing service to Java 21";
const ROTATED: &str = "Rotated the signing certificates";
const FIXED: &str = "Fixed the flaky login test";

/// A store without a model, and one with the default.
fn diaries() -> [(Scratch, MemoryStore); 2] {
    ["none", "multilingual"].map(|model| {
        let (scratch, store) = fresh(model);
        let entries = [
            (MOVED, "2026-03-03T12:00:00Z"),
            (RENAMED, "2026-03-20T12:00:00Z"),
            (UPGRADED, "2026-06-09T12:00:00Z"),
            (ROTATED, "2026-06-11T12:00:00Z"),
            (FIXED, "2026-06-15T11:59:00Z"),
        ];
        store
            .add_many(entries.map(|(text, time)| NewFragment::new(text).created_at(time)))
            .unwrap();
        (scratch, store)
    })
}

#[test]
fn a_question_that_is_only_a_date_gets_the_notes_of_that_day() {
    for (_scratch, store) in diaries() {
        for question in [
            "what happened on 3 March",
            "what did we do on March 3rd, 2026?",
            "3月3日发生了什么",
            "3월 3일에 무슨 일이 있었어?",
        ] {
            assert_eq!(found(&store, question), [MOVED], "{question}");
        }
        assert_eq!(found(&store, "what did we do today?"), [FIXED]);
        assert_eq!(found(&store, "what happened on 10 March"), NONE);
    }
}

#[test]
fn a_question_about_last_week_gets_its_notes_newest_first() {
    for (_scratch, store) in diaries() {
        for question in [
            "last week",
            "what did we do last week?",
            "上周我们做了什么",
            "지난주에 뭐 했어?",
        ] {
            assert_eq!(found(&store, question), [ROTATED, UPGRADED], "{question}");
        }
        assert_eq!(found(&store, Search::new("last week").limit(1)), [ROTATED]);
    }
}

#[test]
fn a_question_with_a_subject_gets_that_subject_and_its_period_first() {
    for (_scratch, store) in diaries() {
        for (question, first_two) in [
            (
                "what did we do to the billing service last week?",
                [UPGRADED, MOVED],
            ),
            (
                "what did we do to the billing service in March?",
                [MOVED, UPGRADED],
            ),
        ] {
            assert_eq!(found(&store, question)[..2], first_two, "{question}");
        }
    }
}

#[test]
fn an_unrelated_question_gets_nothing_for_naming_today() {
    for (_scratch, store) in diaries() {
        for question in [
            "what's the weather today",
            "今天天气怎么样",
            "오늘 날씨 어때?",
        ] {
            assert_eq!(found(&store, question), NONE, "{question}");
        }
    }
}

#[test]
fn a_question_about_a_period_keeps_to_its_filter_and_its_project() {
    let (_scratch, store) = fresh("none");
    let note = |text: &str| NewFragment::new(text).created_at("5d");
    store
        .add_many([
            note(MOVED).kind("decision"),
            note(RENAMED),
            note(ROTATED).kind("decision").project("other"),
        ])
        .unwrap();
    assert_eq!(found(&store, "last week").len(), 2);
    let decisions = Search::new("last week").filter(Filter::new().types(["decision"]));
    assert_eq!(found(&store, decisions), [MOVED]);
}

#[test]
fn forgetting_a_time_word_offers_only_what_says_it() {
    let (_scratch, store) = fresh("none");
    store
        .add_many(["Deploy with helm", "The today widget crashes"])
        .unwrap();
    let hits = store.find_to_forget("today", None).unwrap().hits;
    let offered: Vec<_> = hits.iter().map(|hit| &hit.fragment.content).collect();
    assert_eq!(offered, ["The today widget crashes"]);
}
