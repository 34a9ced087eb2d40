//! The memories that bear on a change, with diffs from git itself.

use memcore::{ChangedFile, DiffOptions, Filter, NewFragment, Review, Verdict, estimate_tokens};

use crate::support::*;

fn contents(file: &ChangedFile) -> Vec<&str> {
    file.memories
        .iter()
        .map(|bearing| bearing.fragment.content.as_str())
        .collect()
}

fn added(path: &str, lines: &[String]) -> String {
    format!(
        "--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{} @@\n+{}\n",
        lines.len(),
        lines.join("\n+")
    )
}

#[test]
fn every_kind_of_change_is_matched_by_its_path() {
    let scratch = Scratch::new("none");
    let folder = repository(&scratch, "app");
    let before = [
        "old name.txt",
        "gone.sql",
        "logo.png",
        "文档/설계 \"1\".md",
        "dos.bat",
    ];
    let bodies: [&[u8]; 5] = [
        b"stays\nas it is\n",
        b"-- a/fake\n++ b/fake\n",
        b"\0\x01",
        b"1\n",
        b"one\r\ntwo\r\n",
    ];
    before
        .iter()
        .zip(bodies)
        .for_each(|(name, body)| write(&folder, name, body));
    git(&folder, &["add", "."]);
    git(&folder, &["commit", "-m", "before"]);
    let store = open_in(&scratch, &folder);
    for (number, name) in before.iter().enumerate() {
        add(
            &store,
            NewFragment::new(format!("note {number}")).files([*name]),
        );
    }
    git(&folder, &["mv", "old name.txt", "new name.txt"]);
    git(&folder, &["rm", "gone.sql"]);
    before[2..].iter().for_each(|name| {
        write(
            &folder,
            name,
            if name.ends_with("png") {
                "\0\x02"
            } else {
                "one\r\n2\r\n"
            },
        )
    });

    for flag in [
        "--patch",
        "--binary",
        "--no-prefix",
        "--color=always",
        "--unified=0",
    ] {
        let diff = git(&folder, &["diff", "HEAD", flag]);
        for diff in [diff.replace("\r\n", "\n").replace('\n', "\r\n"), diff] {
            let files = store.for_diff(&diff, None).unwrap().files;
            let seen: Vec<_> = files
                .iter()
                .map(|file| {
                    (
                        &*file.path,
                        file.change.as_str(),
                        file.binary,
                        contents(file),
                    )
                })
                .collect();
            let expected = [
                ("dos.bat", "modified", false, vec!["note 4"]),
                ("gone.sql", "deleted", false, vec!["note 1"]),
                ("logo.png", "modified", true, vec!["note 2"]),
                ("new name.txt", "renamed", false, vec!["note 0"]),
                (before[3], "modified", false, vec!["note 3"]),
            ];
            assert_eq!(seen, expected, "{flag}");
        }
    }
    assert!(store.for_diff("", None).unwrap().files.is_empty());
}

#[test]
fn hunks_find_memories_by_meaning_and_only_standing_verdicts() {
    let (_scratch, store) = fresh("multilingual");
    let notes = [
        "No foreign keys in the database; we will shard later",
        "Passwords are hashed with argon2",
        "Stand-up is at ten on Mondays",
        "The mobile app supports dark mode",
    ];
    notes
        .iter()
        .for_each(|note| drop(add(&store, NewFragment::new(*note).kind("decision"))));
    for (verdict, at) in [
        (Verdict::Dismissed, "2026-01-01"),
        (Verdict::Fixed, "2026-02-01"),
    ] {
        store
            .record_review(Review::new("Too slow", verdict).path("auth/*.py").at(at))
            .unwrap();
    }
    store
        .record_review(
            Review::new("Passwords are stored with md5", Verdict::Dismissed).path("scripts/**"),
        )
        .unwrap();
    let diff = added(
        "db/004.sql",
        &["ALTER TABLE orders ADD FOREIGN KEY (user_id) REFERENCES users (id);".into()],
    ) + &added(
        "auth/login.py",
        &[
            "def store_password(user, password):".into(),
            "    user.hash = md5(password)".into(),
        ],
    ) + &added(
        "geometry.py",
        &["def area(radius): return math.pi * radius ** 2".into()],
    );
    let found = store.for_diff(&diff, None).unwrap();
    let expected = [
        vec![notes[0]],
        vec![notes[1], "Too slow\nReview fixed"],
        vec![],
    ];
    assert_eq!(
        found.files.iter().map(contents).collect::<Vec<_>>(),
        expected
    );
    assert!(
        !found.sampled && found.markdown.starts_with("### db/004.sql\n\n- ("),
        "{}",
        found.markdown
    );
}

#[test]
fn a_large_diff_says_that_it_was_sampled_and_keeps_to_the_budget() {
    let (_scratch, store) = fresh("none");
    let lines: Vec<_> = (0..100)
        .map(|line| format!("let value = compute({line});"))
        .collect();
    let diff: String = (0..50)
        .map(|file| added(&format!("src/{file}.rs"), &lines))
        .collect();
    store
        .add_many((0..50).map(|file| {
            NewFragment::new(format!("About file {file}")).files([format!("src/{file}.rs")])
        }))
        .unwrap();
    let whole = store.for_diff(&diff, Some(100_000)).unwrap();
    assert!(
        whole.sampled
            && whole.markdown.contains("only a sample")
            && whole.files.iter().all(|file| file.memories.len() == 1)
    );
    let cut = store.for_diff(&diff, Some(300)).unwrap();
    assert!(estimate_tokens(&cut.markdown) <= 300 && (1..50).contains(&cut.omitted));
}

#[test]
fn stored_text_stays_text_in_the_markdown() {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    let (_scratch, store) = fresh("none");
    let text = "@team #12 ![x](https://example.com/x.png) <img src=x> &#64;lead **b** `c` www.example.com\n# Title\n```\n| a |\n<!--";
    add(&store, NewFragment::new(text).files(["<b>@x.rs"]));
    let markdown = store
        .for_diff(&added("<b>@x.rs", &["1".into()]), None)
        .unwrap()
        .markdown;
    let mut shown = String::new();
    for event in Parser::new_ext(
        &markdown,
        Options::all() - Options::ENABLE_SMART_PUNCTUATION,
    ) {
        match event {
            Event::Text(text) => shown += &text,
            Event::Start(Tag::Heading { .. } | Tag::List(_) | Tag::Item) | Event::End(_) => {}
            live => panic!("{live:?} in {markdown}"),
        }
    }
    assert!(
        ["@team", "@x", "#12", "https://", "www."]
            .iter()
            .all(|live| !shown.contains(live)),
        "{shown}"
    );
    assert!(
        shown
            .replace('\u{200b}', "")
            .ends_with(&text.replace('\n', " ")),
        "{shown}"
    );
}

fn edited(path: &str, old: &str, new: &str) -> String {
    let marked = |mark: char, text: &str| -> String {
        text.lines().map(|line| format!("{mark}{line}\n")).collect()
    };
    let (removed, added) = (old.lines().count(), new.lines().count());
    format!(
        "--- a/{path}\n+++ b/{path}\n@@ -10,{removed} +10,{added} @@\n{}{}",
        marked('-', old),
        marked('+', new)
    )
}

#[test]
fn chores_bring_nothing_and_changes_that_look_like_them_do() {
    let (_scratch, store) = fresh("multilingual");
    add(&store, "User names are case-insensitive");
    add(
        &store,
        NewFragment::new("Ask the platform team first").files(["**/*"]),
    );
    for (path, old, new) in [
        ("user.js", "// returns teh name", "// returns the name"),
        ("Cargo.lock", "name = \"user\"", "name = \"username\""),
        (
            "web/package.json",
            "\"user-names\": \"^1.2.0\",",
            "\"user-names\": \"^1.10.3\",",
        ),
        (
            ".github/workflows/ci.yml",
            "- uses: actions/checkout@v3",
            "- uses: actions/checkout@v4",
        ),
        (
            "user/__init__.py",
            "__version__ = '1.4.0'",
            "__version__ = '1.5.0rc1'",
        ),
        (
            "user.py",
            "name = user_name( 'a',b )",
            "name = user_name(\n    \"a\",\n    b,\n)",
        ),
        (
            "user.py",
            "import user\nimport names",
            "import names\nimport user",
        ),
        (
            "user.py",
            "from user import b\nfrom user import a",
            "from user import (\n    a,\n    b,\n)",
        ),
        (
            "user.rs",
            "use user::b;\nuse user::a;",
            "use user::{\n    a,\n    b,\n};",
        ),
        (
            "user.ts",
            "import { b, a } from './user';",
            "import {\n  a,\n  b,\n} from \"./user\";",
        ),
        (
            "user.py",
            "f(u'user '\n  'name', 0xff)",
            "f(\"user name\", 0xFF)",
        ),
        (
            "user.py",
            "        name,\n        user)",
            "        name,\n        user,\n    )",
        ),
        (
            "user.py",
            "    The user.\n    \"\"\"\n    if (not name):",
            "    The user.\n    \"\"\"\n    if not name:",
        ),
        (
            "user/__version__.py",
            "__build__ = 0x022501",
            "__build__ = 0x022600",
        ),
        ("README.md", "User names\nare long", "User names are\nlong"),
    ] {
        assert_eq!(
            brought_up(&store, &edited(path, old, new)),
            NONE,
            "{path}: {new}"
        );
    }
    for (path, old, new) in [
        ("net.py", "timeout = 1.5", "timeout = 2.5"),
        ("net.py", "host = '127.0.0.1'", "host = '0.0.0.0'"),
        ("net.py", "if a:\n    b()\n    c()", "if a:\n    b()\nc()"),
        ("net.js", "send('a b')", "send('ab')"),
        (
            "Net.cs",
            "using var a = Open(b + 5);",
            "using var a = Open(b - 5);",
        ),
        (
            "net.json",
            "[\n\"a\"\n],\n[\n\"b\"\n]",
            "[\n\"b\"\n],\n[\n\"a\"\n]",
        ),
        ("net.py", "f('a '\n  f'{b}')", "f('a '\n  '{b}')"),
        ("net.sh", "eval 'rm $x'", "eval \"rm $x\""),
        ("net.py", "x = (a + b) * c", "x = a + b * c"),
        (
            "net.py",
            "from a import b",
            "from a import (\n    b,\n    c,\n)",
        ),
        (
            "net.py",
            "from a import b, c\nfrom d import e",
            "from a import b\nfrom d import c, e",
        ),
        ("net.py", "import a\nb()\nc()", "import a\nc()\nb()"),
        (
            "net.py",
            "import a\n# It blocks.",
            "import a\n# It returns at once.",
        ),
        ("net.py", "f('a',\n  'b')", "f('a'\n  'b')"),
        (
            "net.py",
            "if a:\n    b()\n    c()\ndef d():\n    \"\"\"",
            "if a:\n    b()\nc()\ndef d():\n    \"\"\"",
        ),
        ("package.json", "\"a\": \"1.0.0\"", "\"b\": \"1.0.0\""),
    ] {
        assert_eq!(
            brought_up(&store, &edited(path, old, new)),
            ["Ask the platform team first"],
            "{new}"
        );
    }
    add(
        &store,
        NewFragment::new("Stay on version 1").files(["web/package.json"]),
    );
    let bump = edited("web/package.json", "\"a\": \"1.0.0\"", "\"a\": \"2.0.0\"");
    assert_eq!(brought_up(&store, &bump), ["Stay on version 1"]);
}

#[test]
fn each_memory_says_where_and_why_and_filters_and_the_limit_apply() {
    let (_scratch, store) = fresh("none");
    let rule = "Close the database cursor after each invoice query";
    add(&store, NewFragment::new(rule).kind("decision").tags(["db"]));
    add(
        &store,
        NewFragment::new("Billing is frozen in December").files(["billing"]),
    );
    add(
        &store,
        NewFragment::new("In Go, close the database cursor of an invoice query").files(["*.go"]),
    );
    let diff = edited("billing/a.py", "a = 1", "a = 2")
        + "@@ -40,1 +40,3 @@\n def total():\n+    cursor = database.cursor()\n+    cursor.query(invoice)\n";
    let memories = |options: DiffOptions| {
        store
            .for_diff_with(&diff, options)
            .unwrap()
            .files
            .remove(0)
            .memories
    };

    let all = memories(DiffOptions::new());
    let by_meaning = all
        .iter()
        .find(|each| each.fragment.content == rule)
        .unwrap();
    let hunk = by_meaning.hunk.unwrap();
    assert_eq!(
        (all.len(), hunk.index, hunk.start_line, hunk.end_line),
        (2, 1, 41, 42)
    );
    assert!(
        by_meaning.why.contains("cursor")
            && all.iter().any(|each| each.why.contains("covers billing"))
    );
    assert!(1.0 > all[0].score && all[0].score > all[1].score && all[1].score > 0.0);
    assert_eq!(memories(DiffOptions::new().limit(1))[..].len(), 1);
    for filter in [
        Filter::new().types(["decision"]),
        Filter::new().tags(["db"]),
    ] {
        let kept = memories(DiffOptions::new().filter(filter));
        assert!(kept.len() == 1 && kept[0].fragment.content == rule);
    }
    assert_eq!(
        code(store.for_diff_with(&diff, DiffOptions::new().limit(0))),
        "invalid_input"
    );
}

#[test]
fn a_rule_that_is_near_every_hunk_gives_way() {
    let (_scratch, store) = fresh("none");
    let general = "Each handler takes request, session and context, and returns a response";
    let specific = "A refund needs an idempotency token";
    store.add_many([general, specific]).unwrap();
    let handler = |body: &str| {
        format!(
            "def handler(request, session, context):\n    response = {body}\n    return response"
        )
    };
    let refund = new_file("a.py", &handler("refund(idempotency, token)"));
    assert_eq!(brought_up(&store, &refund), [general, specific]);
    for letter in 'a'..='z' {
        brought_up(
            &store,
            &new_file("a.py", &handler(&format!("step{letter}"))),
        );
    }
    assert_eq!(brought_up(&store, &refund), [specific, general]);
}

#[test]
fn a_malformed_diff_is_refused_with_its_line() {
    let (_scratch, store) = fresh("none");
    for (diff, line) in [
        ("--- a/x\n+++ b/x\n@@ -1 +one @@\n+a\n", "line 3 "),
        ("@@ -1 +1 @@\n+a\n", "line 1 "),
    ] {
        let error = store.for_diff(diff, None).unwrap_err();
        assert!(error.message().starts_with(line), "{error}");
    }
}

#[test]
fn a_diff_without_marks_or_with_other_paths_says_so() {
    let (scratch, store) = fresh("none");
    write(scratch.folder.path(), "src/a.py", "x = 2\n");
    let store = store.with_root(scratch.folder.path()).unwrap();
    add(
        &store,
        NewFragment::new("Keep it small").files(["src/a.py"]),
    );
    let diff =
        |path: &str, lines: &str| format!("--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n{lines}\n");
    let warning = |diff: &str| {
        store
            .for_diff(diff, None)
            .unwrap()
            .warnings
            .pop()
            .map(|warning| warning.code)
    };
    let by_words = diff("src/a.py", "x = [-1-]{+2+}");
    assert_eq!(brought_up(&store, &by_words), ["Keep it small"]);
    assert_eq!(warning(&by_words).unwrap(), "diff_unmarked");
    assert_eq!(
        warning(&diff("a.py", "-x = 1\n+x = 2")).unwrap(),
        "paths_unknown"
    );
    assert_eq!(warning(&diff("src/a.py", "-x = 1\n+x = 2")), None);
}
