//! `init`, `uninstall` and `doctor`, on the settings of made-up clients.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::{Shell, stderr};

const PROGRAM: &str = env!("CARGO_BIN_EXE_memcore");
const CLAUDE: &str = r#"{
    "zebra": 1.50,
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "notify-me hook"}]}], "PreToolUse": []},
    "apple": "é"
}
"#;
const GEMINI: &str = "\u{feff}// mine\r\n{\r\n\t\"mcpServers\": {\r\n\t\t\"other\": {\"command\": \"x\"} // keep\r\n\t}\r\n}\r\n";
const CODEX: &str = "# mine\nmodel = 'x'\n\n[mcp_servers.other] # keep\ncommand = 'y'\n";
const ORIGINALS: [(&str, &str); 4] = [
    (".claude/settings.json", CLAUDE),
    (".gemini/settings.json", GEMINI),
    (".codex/config.toml", CODEX),
    (".cursor/mcp.json", ""),
];

fn with_clients() -> Shell {
    let shell = Shell::new();
    ORIGINALS
        .iter()
        .for_each(|(name, text)| shell.write(name, text));
    shell
}

fn parsed(shell: &Shell, name: &str) -> Value {
    serde_json::from_str(&shell.read(name)).unwrap()
}

#[test]
fn init_merges_is_idempotent_and_uninstall_gives_every_byte_back() {
    let shell = with_clients();
    let contents = || ORIGINALS.map(|(name, _)| shell.read(name));
    assert!(
        shell
            .text("init --dry-run")
            .contains(&format!("{PROGRAM} hook"))
    );
    assert!(contents() == ORIGINALS.map(|(_, text)| text) && !shell.path("home").exists());

    shell.text("init");
    let after = contents();
    assert!(
        shell.json("init")["changes"]
            .as_array()
            .unwrap()
            .iter()
            .all(|change| change["outcome"] == "unchanged")
    );
    assert_eq!(contents(), after);
    let settings = parsed(&shell, ".claude/settings.json");
    assert_eq!(
        settings.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["zebra", "hooks", "apple"]
    );
    assert_eq!(
        [0, 1].map(|group| &settings["hooks"]["Stop"][group]["hooks"][0]["command"]),
        [
            &json!("notify-me hook"),
            &json!(format!(
                "{PROGRAM} hook --db {}",
                shell.path("home/memories.db").display()
            ))
        ]
    );
    assert!(
        after[0].contains("1.50")
            && after[1].starts_with("\u{feff}// mine\r\n")
            && after[1].contains("// keep")
            && after[2].starts_with(CODEX)
    );
    assert_eq!(shell.read(".claude/settings.json.memcore-backup"), CLAUDE);
    assert_eq!(
        parsed(&shell, ".claude/.claude.json")["mcpServers"]["memcore"]["command"],
        PROGRAM,
        "the stand-in claude fails"
    );
    assert!(
        !shell.path(".cline").exists()
            && shell.json("doctor")["findings"]
                .as_array()
                .unwrap()
                .iter()
                .all(|finding| finding["status"] == "ok")
    );

    shell.text("uninstall");
    assert_eq!(contents(), ORIGINALS.map(|(_, text)| text));
    assert!(shell.path("home/memories.db").exists());
}

#[test]
fn uninstall_keeps_what_was_changed_since() {
    let shell = with_clients();
    shell.text("init");
    shell.write(
        ".claude/settings.json",
        &shell.read(".claude/settings.json").replace("1.50", "2"),
    );
    shell.write(
        ".codex/config.toml",
        &format!("{}\n[later]\nx = 1\n", shell.read(".codex/config.toml")),
    );
    shell.text("uninstall");
    assert_eq!(
        parsed(&shell, ".claude/settings.json"),
        serde_json::from_str::<Value>(&CLAUDE.replace("1.50", "2")).unwrap()
    );
    assert_eq!(
        shell.read(".codex/config.toml"),
        format!("{CODEX}\n[later]\nx = 1\n")
    );
}

#[test]
fn links_and_modes_survive_and_a_broken_file_is_named_and_left_alone() {
    let shell = Shell::new();
    shell.write("dotfiles/claude.json", "{}");
    std::fs::set_permissions(
        shell.path("dotfiles/claude.json"),
        PermissionsExt::from_mode(0o664),
    )
    .unwrap();
    std::fs::create_dir(shell.path(".claude")).unwrap();
    std::os::unix::fs::symlink(
        "../dotfiles/claude.json",
        shell.path(".claude/settings.json"),
    )
    .unwrap();
    let broken = [
        (".cursor/mcp.json", "{\"mcpServers\": {"),
        (".gemini/settings.json", "{\"mcpServers\": []}"),
        (".codex/config.toml", "[["),
    ];
    broken
        .iter()
        .for_each(|(name, text)| shell.write(name, text));
    let output = shell.run("init");
    assert!(!output.status.success());
    for (name, text) in broken {
        assert!(
            stderr(&output).contains(name) && shell.read(name) == text,
            "{name}"
        );
    }
    assert!(
        shell.path(".claude/settings.json").is_symlink()
            && shell.read("dotfiles/claude.json").contains("SessionStart")
    );
    assert_eq!(
        shell
            .path("dotfiles/claude.json")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o664
    );
}

#[test]
fn each_client_gets_its_own_file_and_default_project() {
    let shell = Shell::new();
    shell.stand_in_claude("echo \"$@\" >> ~/calls");
    let cline = ".cline/data/settings/cline_mcp_settings.json";
    shell.write(cline, r#"{"mcpServers": {"memcore": {"autoApprove": ["memory_get"], "transport": {"type": "stdio", "command": "/old/memcore", "args": ["mcp"]}}}}"#);
    shell.text("init claude-code claude-desktop cline roo --db shared.db");
    let home = shell.path("home");
    let db = shell.path("shared.db");
    assert_eq!(
        shell.read("calls"),
        format!(
            "mcp add --scope user memcore --env MEMCORE_HOME={} -- {PROGRAM} mcp --db {}\n",
            home.display(),
            db.display()
        )
    );
    let entry = |name: &str| parsed(&shell, name)["mcpServers"]["memcore"].take();
    assert_eq!(
        (
            &entry(cline)["autoApprove"],
            &entry(cline)["transport"]["command"]
        ),
        (&json!(["memory_get"]), &json!(PROGRAM))
    );
    let app = if cfg!(target_os = "macos") {
        "Library/Application Support"
    } else {
        ".config"
    };
    assert_eq!(
        entry(&format!("{app}/Claude/claude_desktop_config.json"))["args"],
        json!(["mcp", "--db", db, "--project", "desktop"])
    );
    assert_eq!(
        entry(&format!(
            "{app}/Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json"
        ))["env"]["MEMCORE_HOME"],
        json!(home)
    );
}

#[test]
fn an_entry_keeps_its_options_and_variables() {
    let shell = Shell::new();
    shell.write(
        ".cursor/mcp.json",
        r#"{"mcpServers": {"memcore": {"command": "/moved/memcore", "args": ["mcp", "--db", "/team.db"]}}}"#,
    );
    shell.write(
        ".claude/settings.json",
        r#"{"hooks": {"Stop": [{"hooks": [{"command": "TZ='A B' memcore hook --project=work --stale"}]}]}}"#,
    );
    shell.run("doctor --fix");
    shell.text("init");
    let entry = parsed(&shell, ".cursor/mcp.json")["mcpServers"]["memcore"].take();
    assert!(
        entry["command"] == PROGRAM && entry["args"].to_string().contains(r#""--db","/team.db""#)
    );
    let stop = parsed(&shell, ".claude/settings.json")["hooks"]["Stop"].take();
    let command = stop[0]["hooks"][0]["command"].as_str().unwrap();
    assert!(
        stop[1].is_null()
            && command.starts_with(&format!("TZ='A B' {PROGRAM} hook --project work"))
            && !command.contains("stale")
    );
}

#[test]
fn here_touches_only_the_projects_files() {
    let shell = Shell::new();
    shell.write("repo/.git/HEAD", "");
    shell.write("repo/src/main.rs", "");
    let in_repo = |line: &str| {
        shell
            .command(line)
            .current_dir(shell.path("repo/src"))
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(in_repo("init claude-code cursor --here") && !in_repo("init claude-desktop --here"));
    assert!(
        shell
            .read("repo/.claude/settings.local.json")
            .contains("SessionStart")
            && shell.path("repo/.cursor/mcp.json").exists()
    );
    assert!(parsed(&shell, ".claude/.claude.json")["projects"][shell.path("repo").to_str().unwrap()]["mcpServers"]["memcore"].is_object());
    assert!(!shell.path(".claude/settings.json").exists() && !shell.path(".cursor").exists());
    assert!(
        in_repo("uninstall --here") && !shell.path("repo/.claude/settings.local.json").exists()
    );
}

#[test]
fn doctor_says_what_to_run_and_fixes_what_is_safe() {
    let shell = Shell::new();
    let findings = |line: &str| {
        let report: Value = serde_json::from_slice(&shell.run(line).stdout).unwrap();
        let troubles = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["status"] != "ok");
        troubles
            .map(|finding| {
                format!(
                    "{}: {}",
                    finding["check"].as_str().unwrap(),
                    finding["remedy"].as_str().unwrap()
                )
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(findings("doctor --json")[0], "store: memcore init");
    shell.text("init claude-code");
    shell.write(
        ".claude/settings.json",
        &shell
            .read(".claude/settings.json")
            .replace(PROGRAM, "/moved/memcore"),
    );
    std::fs::set_permissions(
        shell.path("home/memories.db"),
        PermissionsExt::from_mode(0o644),
    )
    .unwrap();
    assert_eq!(
        findings("doctor --json"),
        [
            "permissions: memcore doctor --fix",
            "claude-code: memcore init claude-code"
        ]
    );
    assert!(findings("doctor --json --fix").is_empty() && findings("doctor --json").is_empty());

    shell.add("'a note'");
    let mut bytes = std::fs::read(shell.path("home/memories.db")).unwrap();
    let length = bytes.len();
    bytes[length / 3..length / 2].fill(0xa5);
    std::fs::write(shell.path("home/memories.db"), &bytes).unwrap();
    assert!(findings("doctor --json --fix")[0].starts_with("integrity: "));
    assert_eq!(
        std::fs::read(shell.path("home/memories.db")).unwrap(),
        bytes
    );
}
