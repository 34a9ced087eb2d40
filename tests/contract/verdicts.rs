//! Which verdict stands on a finding.

use memcore::Verdict::{Accepted, Dismissed, Fixed};
use memcore::{Export, Filter, Import, MemoryStore, Review, ReviewFinding, Sweep, Verdict};
use serde_json::json;

use crate::support::*;

fn standing(store: &MemoryStore, finding: ReviewFinding) -> Option<Verdict> {
    let checked = store
        .check_findings_with(&[finding], |_, _| None)
        .unwrap()
        .remove(0);
    let verdict = checked.verdict.map(|standing| standing.verdict);
    assert_eq!(
        (checked.suppress, checked.regression),
        (verdict == Some(Dismissed), verdict == Some(Fixed))
    );
    verdict
}

#[test]
fn findings_are_the_same_by_path_with_rule_and_code_or_text() {
    let (_scratch, store) = fresh("none");
    for review in [
        Review::new("Shell injection", Dismissed)
            .path("src/run.py")
            .rule("S602")
            .code("call(cmd, shell=True)"),
        Review::new("Use of assert", Dismissed)
            .path("tests/**")
            .rule("S101"),
        Review::new("`limit` is off by one on line 12.", Fixed).path("src/[id]/page.ts"),
        Review::new("x < 10 is never true", Dismissed).path("*.go"),
        Review::new("L1 loss is applied twice", Dismissed).path("**/models"),
        Review::new("Too long", Dismissed).path("b.py:10-20"),
    ] {
        store.record_review(review).unwrap();
    }
    let finding = ReviewFinding::new;
    for (finding, expected) in [
        (
            finding("other words", "./src/run.py")
                .rule("s602")
                .code("  call(cmd,\n shell = True,\n)"),
            Some(Dismissed),
        ),
        (
            finding("other words", "src/run.py")
                .rule("S602")
                .code("call(user, shell=True)"),
            None,
        ),
        (
            finding("other words", "src/run.py")
                .rule("S603")
                .code("call(cmd, shell=True)"),
            None,
        ),
        (finding("Shell injection", "src/run.pyi"), None),
        (
            finding("other words", "tests\\unit\\a.py")
                .rule("S101")
                .code("assert x"),
            Some(Dismissed),
        ),
        (finding("Use of assert", "src/tests.py").rule("S101"), None),
        (
            finding("LIMIT is  off by one on line 40", "src/[id]/page.ts"),
            Some(Fixed),
        ),
        (
            finding("`limit` is off by one on line 12.", "src/i/page.ts"),
            None,
        ),
        (
            finding("x < 10 is never true", "cmd/main.go"),
            Some(Dismissed),
        ),
        (
            finding("L1 loss is applied twice", "app/models/a.py"),
            Some(Dismissed),
        ),
        (finding("L2 loss is applied twice", "app/models/a.py"), None),
        (finding("Too long", "b.py"), Some(Dismissed)),
        (finding("x > 10 is never true", "cmd/main.go"), None),
        (finding("x < 11 is never true", "cmd/main.go"), None),
    ] {
        assert_eq!(standing(&store, finding.clone()), expected, "{finding:?}");
    }
    assert_eq!(
        standing(
            &store.scoped("other").unwrap(),
            finding("x < 10 is never true", "main.go")
        ),
        None
    );
}

#[test]
fn the_latest_verdict_stands_in_every_order_of_arrival() {
    let given = [
        (Dismissed, "2026-01-01"),
        (Accepted, "2026-02-01"),
        (Fixed, "2026-03-01"),
    ];
    for order in [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ] {
        for key in [None, Some("thread-1".to_owned())] {
            let (_scratch, store) = fresh("none");
            for (verdict, at) in order.iter().chain(&order).map(|place| given[*place]) {
                let mut review = Review::new("Leaks a handle", verdict).path("a.rs").at(at);
                review.key = key.clone();
                store.record_review(review).unwrap();
            }
            assert_eq!(
                standing(&store, ReviewFinding::new("Leaks a handle", "a.rs")),
                Some(Fixed),
                "{order:?} {key:?}"
            );
            assert_eq!(everything(&store).len(), if key.is_some() { 1 } else { 3 });
        }
    }
}

#[test]
fn a_mind_may_change_twice_and_a_dismissal_may_end() {
    let (scratch, store) = fresh("none");
    let finding = || ReviewFinding::new("Leaks a handle", "a.rs");
    for verdict in [Dismissed, Dismissed, Fixed, Dismissed, Dismissed] {
        store
            .record_review(Review::new("Leaks a handle", verdict).path("a.rs"))
            .unwrap();
        assert_eq!(standing(&store, finding()), Some(verdict));
    }
    assert_eq!(everything(&store).len(), 3);
    scratch.clock.advance_days(1.0);
    store
        .record_review(
            Review::new("Leaks a handle", Dismissed)
                .path("a.rs")
                .reason("for now")
                .expires_at("30d"),
        )
        .unwrap();
    scratch.clock.advance_days(31.0);
    assert_eq!(standing(&store, finding()), None);
    store.sweep(Sweep::new()).unwrap();
    assert_eq!(
        standing(&store, finding()),
        None,
        "the dismissal that it replaced must not come back"
    );
}

#[test]
fn a_broad_verdict_can_be_given_again_and_a_blank_never_widens_one() {
    let (_scratch, store) = fresh("none");
    for (verdict, path) in [
        (Dismissed, "src/**"),
        (Accepted, "src/a.py"),
        (Dismissed, "src/**"),
    ] {
        store
            .record_review(Review::new("Too long", verdict).path(path))
            .unwrap();
        assert_eq!(
            standing(&store, ReviewFinding::new("Too long", "src/a.py")),
            Some(verdict)
        );
    }
    let review = || Review::new("Too long", Dismissed).rule("E501");
    assert_eq!(
        [review().path(""), review().code(" ")].map(|blank| code(store.record_review(blank))),
        ["invalid_input"; 2]
    );
    assert_eq!(
        store
            .record_review(review().at("2099-01-01"))
            .unwrap()
            .warnings[0]
            .code,
        "dated_ahead"
    );
}

#[test]
fn in_sarif_code_that_only_overlaps_is_another_finding() {
    let (scratch, store) = fresh("none");
    let source = "x = run(\n    TRUSTED, shell=True)\nx = run(\n    request, shell=True)\nassert user\nassert user.is_admin\n";
    write(scratch.folder.path(), "a.py", source);
    for (rule, code) in [
        ("S602", "run(TRUSTED, shell=True)"),
        ("S101", "assert user"),
    ] {
        store
            .record_review(
                Review::new(rule, Dismissed)
                    .path("a.py")
                    .rule(rule)
                    .code(code),
            )
            .unwrap();
    }
    let results = [("S602", 1, 5, 8), ("S602", 3, 5, 8), ("S101", 5, 1, 7), ("S101", 6, 1, 7)].map(|(rule, line, start, end)| {
        let place = json!({"artifactLocation": {"uri": "a.py"}, "region": {"startLine": line, "startColumn": start, "endColumn": end}});
        json!({"ruleId": rule, "message": {"text": rule}, "locations": [{"physicalLocation": place}]})
    });
    let log = json!({"version": "2.1.0", "runs": [{"results": results}]}).to_string();
    let filtered = store
        .with_root(scratch.folder.path())
        .unwrap()
        .filter_sarif(&log)
        .unwrap();
    let marked: serde_json::Value = serde_json::from_str(&filtered.sarif).unwrap();
    assert_eq!(
        [0, 1, 2, 3].map(|place| marked["runs"][0]["results"][place]["suppressions"] != json!([])),
        [true, false, true, false]
    );
    assert_eq!(
        store.filter_sarif(&log).unwrap().warnings[0].code,
        "code_unread"
    );
}

#[test]
fn a_dismissed_secret_does_not_hide_another() {
    let (scratch, store) = fresh("none");
    let [test, real] =
        ["hunter2canary", "correct9horse"].map(|secret| format!("password = \"{secret}\""));
    store
        .record_review(
            Review::new("A password in code", Dismissed)
                .path("a.py")
                .rule("S105")
                .code(&test),
        )
        .unwrap();
    let finding = |code: &str| {
        ReviewFinding::new("Hardcoded password", "a.py")
            .rule("S105")
            .code(code)
    };
    assert_eq!(
        (
            standing(&store, finding(&test)),
            standing(&store, finding(&real))
        ),
        (Some(Dismissed), None)
    );
    assert!(!scratch.holds("hunter2canary"));
}

#[test]
fn similarity_never_suppresses_and_a_judges_answers_are_kept() {
    let (_scratch, store) = fresh("multilingual");
    let earlier = "`charge` retries on a timeout without an idempotency key, so a customer may be billed twice";
    store
        .record_review(
            Review::new(earlier, Dismissed)
                .path("pay.py")
                .reason("The gateway deduplicates"),
        )
        .unwrap();
    store
        .record_review(Review::new("The heading has a typo", Dismissed).path("README.md"))
        .unwrap();
    let findings = [
        ReviewFinding::new(
            "When the first attempt times out, `charge` takes the money a second time",
            "pay.py",
        ),
        ReviewFinding::new(
            "`charge` retries on a timeout without any back-off",
            "pay.py",
        ),
        ReviewFinding::new("超时后 charge 重试没有幂等键，可能重复扣款", "other.py"),
    ];
    let check = |store: &MemoryStore, judge: &mut dyn FnMut(&ReviewFinding) -> Option<bool>| {
        store
            .check_findings_with(&findings, |finding, _| judge(finding))
            .unwrap()
    };
    for checked in check(&store, &mut |_| None) {
        assert!(!checked.suppress && checked.verdict.is_none());
        let related: Vec<_> = checked
            .related
            .iter()
            .map(|each| (each.finding.as_str(), each.reason.as_deref()))
            .collect();
        assert_eq!(related, [(earlier, Some("The gateway deduplicates"))]);
    }
    let suppressed = |checked: Vec<memcore::CheckedFinding>| {
        checked.iter().map(|each| each.suppress).collect::<Vec<_>>()
    };
    assert_eq!(
        suppressed(check(&store, &mut |finding| Some(*finding != findings[1]))),
        [true, false, false]
    );

    let mut export = Vec::new();
    let (_other, copy) = fresh("multilingual");
    store.export_to(&mut export, &Export::new()).unwrap();
    copy.import(&export[..], &Import::new()).unwrap();
    for store in [&store, &copy] {
        assert_eq!(
            suppressed(check(store, &mut |_| panic!("asked again"))),
            [true, false, false]
        );
    }
}

#[test]
fn githubs_review_comments_are_imported_by_id_and_suppress_nothing() {
    let (_scratch, store) = fresh("none");
    let comment = |id: u64, body: &str| {
        json!({
            "id": id, "body": body, "path": "src/a.rs", "diff_hunk": "@@ -1 +1 @@", "user": {"login": "reviewer"},
            "original_start_line": 3, "original_line": 5, "line": null, "created_at": "2025-04-14T16:00:49Z",
        })
    };
    let import = |text: String| {
        let report = store.import(text.as_bytes(), &Import::new()).unwrap();
        (
            report.created,
            report.updated,
            report.duplicate,
            report.failed,
        )
    };
    // `gh api --paginate` puts the pages one after another, and with `--slurp` in one array.
    assert_eq!(
        import(format!(
            "{}{}",
            json!([comment(10, "Needs a test")]),
            json!([comment(11, "Nit")])
        )),
        (2, 0, 0, 0)
    );
    assert_eq!(
        import(json!([[comment(10, "Needs two tests")], [comment(11, "Nit")]]).to_string()),
        (0, 1, 1, 0)
    );
    let stored = store
        .list(Filter::new().key_prefix("10"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(
        json!([
            stored.kind,
            stored.content,
            stored.peer,
            stored.files[0].to_string(),
            stored.created_at
        ]),
        json!([
            "review",
            "Needs two tests",
            "reviewer",
            "src/a.rs:3-5",
            "2025-04-14T16:00:49Z"
        ])
    );
    assert_eq!(
        standing(&store, ReviewFinding::new("Nit", "src/a.rs")),
        None
    );
}

#[test]
fn a_dismissal_covers_its_own_code_and_check_and_nothing_new() {
    let (_scratch, store) = fresh("none");
    let dismissed = [
        ("SQL injection", "S608", "safe_db.execute(query)"),
        ("`os` imported but unused", "F401", "import os, re"),
        ("G104: Errors unhandled.", "gosec", "os.Open(name)"),
    ];
    for (text, rule, code) in dismissed {
        store
            .record_review(Review::new(text, Dismissed).path("a").rule(rule).code(code))
            .unwrap();
    }
    store
        .record_review(Review::new("SA4006: never used", Dismissed).rule("staticcheck"))
        .unwrap();
    store
        .record_review(
            Review::new("Ours", Dismissed)
                .rule("G304")
                .code("os.ReadFile(name)"),
        )
        .unwrap();
    let finding = |(text, rule, code): (&str, &str, &str)| {
        ReviewFinding::new(text, "a").rule(rule).code(code)
    };
    for same in dismissed.into_iter().chain([
        ("G304: File inclusion", "gosec", "os.ReadFile(name)"),
        ("SA4006: `x` is never used", "staticcheck", "x := 1"),
    ]) {
        assert_eq!(standing(&store, finding(same)), Some(Dismissed), "{same:?}");
    }
    let other_code = ("SQL injection", "S608", "cur.execute(request.args['q'])");
    for new in [
        other_code,
        ("SQL injection", "S608", ""),
        ("`re` imported but unused", "F401", "import os, re"),
        ("G304: Potential file inclusion", "gosec", "os.Open(name)"),
        ("SA5011: possible nil dereference", "staticcheck", "x := 1"),
    ] {
        assert_eq!(standing(&store, finding(new)), None, "{new:?}");
    }
    let checked = store
        .check_findings_with(&[finding(other_code)], |_, earlier| {
            Some(earlier.finding == "SQL injection")
        })
        .unwrap();
    assert!(!checked[0].suppress && checked[0].related[0].finding == "SQL injection");
}

#[test]
fn a_verdict_is_found_after_it_is_edited_moved_or_deleted() {
    let (_scratch, store) = fresh("none");
    let id = store
        .record_review(Review::new("Too long", Dismissed).path("src/"))
        .unwrap()
        .id
        .unwrap();
    let finding = || ReviewFinding::new("Too long", "src/deep/a.py");
    assert_eq!(standing(&store, finding()), Some(Dismissed));
    store
        .update(&id, memcore::Edit::new().project("other"))
        .unwrap();
    let other = store.scoped("other").unwrap();
    assert_eq!(
        (standing(&store, finding()), standing(&other, finding())),
        (None, Some(Dismissed))
    );
    other.delete(&id).unwrap();
    assert_eq!(standing(&other, finding()), None);
}

#[test]
fn a_dismissal_does_not_cover_the_same_string_in_quotes_that_expand_it() {
    let (_scratch, store) = fresh("none");
    let review = Review::new("SQL injection", Dismissed)
        .path("a.php")
        .rule("sql");
    store
        .record_review(review.code("query('select $id', 'a');"))
        .unwrap();
    let of = |code: &str| {
        standing(
            &store,
            ReviewFinding::new("SQL injection", "a.php")
                .rule("sql")
                .code(code),
        )
    };
    assert_eq!(of("query('select $id', \"a\");"), Some(Dismissed));
    assert_eq!(of("query(\"select $id\", 'a');"), None);
}
