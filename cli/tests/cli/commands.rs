use serde_json::json;

use crate::{Shell, stderr};

#[test]
fn a_memory_goes_from_add_to_rm() {
    let shell = Shell::new();
    let id = shell.add("'Calls time out' --type decision --key k --topic t --weight 0.8 --tag a --tag b --file src/a.rs:1-9 --created-at 2026-01-02T03:04:05Z --metadata pr=812");
    let stored = shell.json(&format!("get {}", &id[18..]));
    let fields = [
        "type",
        "key",
        "topic",
        "weight",
        "tags",
        "created_at",
        "metadata",
    ]
    .map(|name| stored[name].clone());
    assert_eq!(
        json!(fields),
        json!(["decision", "k", "t", 0.8, ["a", "b"], "2026-01-02T03:04:05Z", {"pr": "812"}])
    );
    assert_eq!(
        shell.json("search timed calls --explain")["hits"][0]["fragment"]["id"],
        id
    );

    assert_eq!(
        shell.json("edit --key k --content 'Calls hang' --topic ''")["topic"],
        json!(null)
    );
    assert_eq!(
        shell.refusal("edit --key k --weight 1 --expected-revision 1"),
        "conflict"
    );
    assert_eq!(
        shell.json(&format!("history {id}"))[1]["content"],
        "Calls time out"
    );
    assert_eq!(
        [
            &shell.json("pin --key k")["pinned"],
            &shell.json("unpin --key k")["pinned"]
        ],
        [true, false]
    );
    assert!(shell.text("load --budget 100").contains("Calls hang"));
    assert_eq!(
        shell.json("edit --key k 'Calls stall'")["content"],
        "Calls stall"
    );

    assert_eq!(
        shell.json(&format!("rm {id}")),
        json!({"deleted": 1, "ids": [id], "purged": true, "remaining_in": []})
    );
    assert_eq!(shell.refusal(&format!("get {id}")), "not_found");
}

#[test]
fn statuses_change_by_confirm_done_sweep_and_restore() {
    let shell = Shell::new();
    let id = shell.add("--content '- write docs' --type todo --status candidate");
    assert_eq!(shell.json(&format!("confirm {id}"))["status"], "active");
    assert_eq!(shell.json(&format!("done {id}"))["status"], "done");
    assert_eq!(
        shell.json("sweep --now 200d")["archived"][0]["reason"],
        "faded"
    );
    assert!(
        shell.contents("--status archived").is_empty(),
        "--now alone is a preview"
    );
    shell.json("sweep --now 200d --yes");
    assert_eq!(
        shell.contents("--status archived --since yesterday"),
        ["- write docs"]
    );
    assert_eq!(shell.json(&format!("restore {id}"))["status"], "done");
}

#[test]
fn forget_and_wipe_show_what_would_go_and_need_a_yes() {
    let shell = Shell::new();
    for note in [
        "'staging lives on the old host'",
        "'logs are JSON'",
        "'staging elsewhere' --project other",
    ] {
        shell.add(note);
    }
    for (line, shown) in [("forget staging", "old host"), ("wipe", "2 fragments")] {
        let output = shell.run(line);
        assert!(
            !output.status.success()
                && stderr(&output).contains(shown)
                && stderr(&output).contains("--yes")
        );
    }
    assert_eq!(shell.json("forget staging --yes")["deleted"], 1);
    assert_eq!(shell.json("wipe --yes")["deleted"], 1);
    assert_eq!(shell.contents("--all-projects"), ["staging elsewhere"]);
}

#[test]
fn import_maps_columns_and_its_exit_status_tells_of_bad_rows() {
    let shell = Shell::new();
    let line = "import - --map content=Summary --map 'key=Issue id' --json";
    let output = shell.pipe(b"Issue id,Summary\n1,First\n2,\n3,Third\n", line);
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (
            output.status.code(),
            &report["created"],
            &report["errors"][0]["line"],
            &report["errors"][0]["key"]
        ),
        (Some(1), &json!(2), &json!(3), &json!("2"))
    );

    shell.text("export --out all.json");
    assert_eq!(shell.json("import all.json --db copy.db")["created"], 2);
    assert_eq!(shell.json("list --db copy.db"), shell.json("list"));
    assert_eq!(
        shell
            .pipe(
                shell.text("list --json").as_bytes(),
                "import - --db third.db"
            )
            .status
            .code(),
        Some(0)
    );
    assert_eq!(
        shell.json("list --db third.db").as_array().unwrap().len(),
        2
    );
    shell.text("backup backup.db");
    assert_eq!(shell.json("stats --db backup.db")["fragments"], 2);
}

#[test]
fn config_covers_the_store_and_the_machine() {
    let shell = Shell::new();
    shell.text("config set forget.capacity 10 --here");
    assert_eq!(
        [
            shell.text("config get forget.capacity"),
            shell.text("config get forget.capacity --project other")
        ],
        ["10\n", "none\n"]
    );
    shell.text("config set filter_patterns 'a+b' '[0-9]{9}' --project test");
    assert_eq!(
        shell.json("config get filter_patterns --project other")["value"],
        json!(["a+b", "[0-9]{9}"])
    );

    let file = shell.home.path().join("home/config.toml");
    std::fs::write(&file, "# mine\noffline = false\n").unwrap();
    shell.text("config set offline yes");
    assert_eq!(
        std::fs::read_to_string(file).unwrap(),
        "# mine\noffline = true\n"
    );
    assert_eq!(
        [
            shell.refusal("config set recall.limit 0"),
            shell.refusal("config get nope")
        ],
        ["invalid_input"; 2]
    );
}

#[cfg(unix)]
#[test]
fn edit_and_config_edit_use_the_editor() {
    let shell = Shell::new();
    let id = shell.add("'limit = 5'");
    for line in [format!("edit {id}"), "config edit".to_owned()] {
        assert!(
            shell
                .command(&line)
                .env("EDITOR", "perl -pi -e 's/limit = 5/limit = 6/'")
                .output()
                .unwrap()
                .status
                .success()
        );
    }
    assert_eq!(
        (shell.contents(""), shell.text("config get recall.limit")),
        (vec!["limit = 6".to_owned()], "6\n".to_owned())
    );
}

#[test]
fn projects_and_models_are_managed() {
    let shell = Shell::new();
    shell.add("text --project old");
    assert_eq!(shell.json("project merge old")["moved"], 1);
    shell.text("project alias nickname");
    shell.text("project exclude");
    let project = &shell.json("project list")[0];
    assert_eq!(
        json!([project["name"], project["aliases"], project["excluded"]]),
        json!(["test", ["nickname", "old"], true])
    );
    assert_eq!(shell.text("load"), "");
    shell.text("project include");
    assert_eq!(
        shell.text("project id git@github.com:acme/app.git"),
        "github.com/acme/app\n"
    );

    assert_eq!(shell.json("model set external:2")["waiting"], 1);
    shell.add("near --vector -1,0");
    assert_eq!(
        shell.json("search --vector [-1,0.1]")["hits"][0]["fragment"]["content"],
        "near"
    );
    assert_eq!(
        [
            &shell.json("model")["name"],
            &shell.json("reindex --rebuild")["model"]
        ],
        ["external:2"; 2]
    );
    assert_eq!(shell.refusal("list --model english"), "model");
}

#[test]
fn without_the_model_search_warns_and_goes_by_keywords() {
    let shell = Shell::new();
    let run = |line: &str| {
        shell
            .command(line)
            .env("MEMCORE_MODEL", "english")
            .env("MEMCORE_CACHE", "cache")
            .env("HF_HUB_CACHE", "hub")
            .output()
            .unwrap()
    };
    for (line, warns) in [
        ("add 'retry with jitter' --offline", true),
        ("search jitter --offline", true),
        ("load --offline", false),
    ] {
        let output = run(line);
        assert!(output.status.success() && !output.stdout.is_empty());
        assert_eq!(stderr(&output).contains("memcore reindex"), warns, "{line}");
    }
}
