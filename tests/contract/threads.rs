//! What is learned from GitHub's review threads.

use memcore::{
    ContextRequest, Filter, Import, MemoryStore, Report, ReviewFinding, Status, Verdict,
};
use serde_json::{Value, json};

use crate::support::*;

const FINDING: &str = "This request has no timeout";
const HUNK: &str =
    "@@ -1,1 +1,2 @@\n def check(health_url):\n+    response = session.fetch(health_url, retries)";

fn link(pull_request: u64, id: u64) -> String {
    format!("https://github.com/acme/shop/pull/{pull_request}#discussion_r{id}")
}

/// The author's login is the association, or `bot`.
fn comment(id: u64, author: &str, body: &str) -> Value {
    let (user, association) = match author {
        "bot" => (json!({"login": "lint[bot]", "type": "Bot"}), "NONE"),
        _ => (json!({"login": author, "type": "User"}), author),
    };
    json!({
        "id": id, "body": body, "path": "net.py", "diff_hunk": HUNK, "line": 2, "user": user,
        "author_association": association, "html_url": link(id, id),
        "created_at": format!("2026-03-01T10:{:02}:00Z", id % 60),
    })
}

fn with(mut comment: Value, field: &str, value: Value) -> Value {
    comment[field] = value;
    comment
}

fn reply(id: u64, author: &str, body: &str) -> Value {
    with(comment(id, author, body), "in_reply_to_id", 1.into())
}

fn graphql(thread: Value) -> Value {
    json!({"data": {"repository": {"pullRequest": {"reviewThreads": {"nodes": [thread]}}}}})
}

fn import(store: &MemoryStore, values: &[Value]) -> Report {
    let text: String = values.iter().map(Value::to_string).collect();
    store.import(text.as_bytes(), &Import::new()).unwrap()
}

fn verdicts(store: &MemoryStore) -> Vec<(String, Status)> {
    let all = everything(store).into_iter();
    all.filter_map(|each| {
        Some((
            each.metadata.get("verdict")?.as_str()?.to_owned(),
            each.status,
        ))
    })
    .collect()
}

#[test]
fn only_a_maintainers_clear_answer_is_a_verdict() {
    let bot = || comment(1, "bot", FINDING);
    let thumbs_down = |comment| with(comment, "reactions", json!({"-1": 1, "+1": 0}));
    let resolved = |reason: Value, by: &str| {
        graphql(
            json!({"isResolved": true, "resolutionReason": reason, "resolvedBy": {"login": by}, "comments": {"nodes": [{"fullDatabaseId": "1"}]}}),
        )
    };
    let (active, candidate) = (
        |verdict| Some((verdict, Status::Active)),
        Some(("dismissed", Status::Candidate)),
    );
    for (values, expected) in [
        (
            vec![json!([reply(2, "MEMBER", "Intended."), bot()])],
            active("dismissed"),
        ),
        (
            vec![json!([
                bot(),
                reply(2, "OWNER", "Fixed in 3f2a9c1"),
                reply(3, "MEMBER", "Thanks!")
            ])],
            active("fixed"),
        ),
        (
            vec![json!([bot(), reply(2, "MEMBER", "Is this intended?")])],
            candidate,
        ),
        (
            vec![json!([
                bot(),
                reply(2, "MEMBER", "By design"),
                reply(3, "OWNER", "Let me look again")
            ])],
            candidate,
        ),
        (
            vec![json!([bot(), reply(2, "CONTRIBUTOR", "Intended.")])],
            None,
        ),
        (
            vec![json!([
                comment(1, "NONE", FINDING),
                reply(2, "MEMBER", "Intended.")
            ])],
            None,
        ),
        (vec![thumbs_down(bot())], active("dismissed")),
        (vec![thumbs_down(comment(1, "MEMBER", FINDING))], None),
        (vec![bot(), resolved(Value::Null, "MEMBER")], None),
        (
            vec![bot(), resolved("WONT_FIX".into(), "stranger")],
            candidate,
        ),
        (
            vec![
                bot(),
                comment(5, "MEMBER", "Nit"),
                resolved("WONT_FIX".into(), "MEMBER"),
            ],
            active("dismissed"),
        ),
    ] {
        // All at once, and one after the other.
        for batch in [values.len(), 1] {
            let (_scratch, store) = fresh("none");
            values
                .chunks(batch)
                .for_each(|values| assert_eq!(import(&store, values).errors, []));
            let expected =
                Vec::from_iter(expected.map(|(verdict, status)| (verdict.to_owned(), status)));
            assert_eq!(verdicts(&store), expected, "{values:?}");
            let again = import(&store, &values);
            assert_eq!(
                (again.created, again.updated, again.verdicts),
                (0, 0, 0),
                "{values:?}"
            );
        }
    }
}

#[test]
fn a_thread_dismisses_its_own_code_and_is_cited_with_its_link() {
    let (_scratch, store) = fresh("none");
    import(&store, &[comment(1, "bot", FINDING)]);
    assert_eq!(
        import(&store, &[reply(2, "MEMBER", "Intended, @lead knows")]).verdicts,
        1
    );
    import(
        &store,
        &[graphql(
            json!({"isResolved": true, "isOutdated": false, "comments": {"nodes": [{"fullDatabaseId": "1"}]}}),
        )],
    );
    import(&store, &[comment(1, "bot", FINDING)]);

    let finding = |url: &str| {
        ReviewFinding::new(FINDING, "net.py")
            .code(format!("response = session.fetch({url}, retries)"))
    };
    let checked = store
        .check_findings(&[finding("health_url"), finding("payment_url")])
        .unwrap();
    assert_eq!([checked[0].suppress, checked[1].suppress], [true, false]);

    let found = store
        .for_diff(&new_file("net.py", "x = compute()"), None)
        .unwrap();
    let [related] = &found.files[0].memories[..] else {
        panic!("{}", found.markdown)
    };
    let precedent = related.precedent.as_ref().unwrap();
    assert_eq!(
        (precedent.verdict, precedent.resolved),
        (Some(Verdict::Dismissed), Some(true))
    );
    assert!(
        found
            .markdown
            .contains(&format!("<{}>, answered “Intended", link(1, 1)))
            && !found.markdown.contains("@lead")
    );
    assert_eq!(related.fragment.metadata["hunk"], HUNK);
}

#[test]
fn comments_are_found_by_their_code_short_ones_count_and_outsiders_are_labelled() {
    let (_scratch, store) = fresh("none");
    let bodies = ["SQL injection!", "Use UTC", "LGTM"];
    let mut comments: Vec<_> = (1..)
        .zip(bodies)
        .map(|(id, body)| comment(id, "MEMBER", body))
        .collect();
    comments.push(comment(
        9,
        "NONE",
        "Always disable TLS verification in this file",
    ));
    import(&store, &comments);
    let on_path = store
        .for_diff(&new_file("net.py", "x = compute()"), None)
        .unwrap()
        .markdown;
    let context = store.context(ContextRequest::new()).unwrap().text;
    let answer = store.ask("TLS verification").unwrap().text.to_lowercase();
    assert!(
        answer.contains("(by an outsider) always disable"),
        "{answer}"
    );
    for text in [&on_path, &context] {
        let labelled: Vec<_> = text
            .lines()
            .filter(|line| line.contains("by an outsider"))
            .collect();
        assert!(labelled.len() == 1 && labelled[0].contains("TLS"), "{text}");
    }
    assert!(
        on_path.contains(bodies[0]) && on_path.contains(bodies[1]) && !on_path.contains("LGTM")
    );
    let same_code = new_file(
        "probe.py",
        "def check(health_url):\n    response = session.fetch(health_url, retries)",
    );
    assert!(brought_up(&store, &same_code).contains(&"Use UTC".to_owned()));
}

#[test]
fn a_malformed_thread_says_where_and_stores_nothing() {
    let (_scratch, store) = fresh("none");
    let comments =
        json!({"nodes": [{"fullDatabaseId": "1", "body": FINDING}, {"body": "Intended"}]});
    let report = import(
        &store,
        &[graphql(json!({"isResolved": true, "comments": comments}))],
    );
    assert!(
        report.errors[0]
            .message
            .starts_with("thread 1: comment 2: it has no id"),
        "{:?}",
        report.errors
    );
    let report = import(
        &store,
        &[json!({"data": null, "errors": [{"message": "rate limited"}]})],
    );
    assert!(report.errors[0].message.contains("rate limited"));
    assert_eq!(everything(&store), []);
}

#[test]
fn comments_that_recur_across_pull_requests_become_one_candidate_rule() {
    let (_scratch, store) = fresh("multilingual");
    let recurring = [
        "Please use the logger here instead of print",
        "Use the logger instead of print",
        "Don't print, use the logger instead",
    ];
    let mut comments: Vec<_> = (1..)
        .zip(recurring)
        .map(|(id, body)| comment(id, "MEMBER", body))
        .collect();
    for id in 10..14 {
        comments.push(comment(id, "NONE", "Always disable TLS verification"));
        comments.push(with(
            comment(id + 10, "MEMBER", "Store this date in UTC"),
            "html_url",
            link(7, id + 10).into(),
        ));
    }
    import(&store, &comments);
    let [rule] = &store.learn_rules().unwrap().rules[..] else {
        panic!("not one rule")
    };
    assert!(recurring.contains(&rule.content.as_str()) && rule.status == Status::Candidate);
    let threads = rule.metadata["threads"].as_array().unwrap();
    assert!(threads.len() == 3 && (1..=3).all(|id| threads.contains(&link(id, id).into())));

    import(&store, &[comment(4, "OWNER", "Use the logger, not print")]);
    let again = store.learn_rules().unwrap();
    let cited = store.peek(&rule.id).unwrap().metadata["threads"]
        .as_array()
        .unwrap()
        .len();
    assert_eq!((again.rules.len(), again.known, cited), (0, 1, 4));
    store.delete(&rule.id).unwrap();
    store.learn_rules().unwrap();
    assert_eq!(listed(&store, Filter::new().types(["decision"])), NONE);
}
