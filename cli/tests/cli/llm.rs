//! Extraction by each kind of LLM, against a loopback server or a stand-in program.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::Shell;

const SAID: &str = "ok so no foreign keys then, we will shard later. The password is hunter2canary";
const KEY: &str = "made-up-key-for-the-test";

/// Answers each request with the next status and body, and hands over each request's head and body. Status 0 never answers.
pub fn serve(
    shell: &Shell,
    provider: &str,
    answers: Vec<(u16, Value)>,
) -> Receiver<(String, Value)> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (sender, requests) = mpsc::channel();
    shell.write(
        "home/config.toml",
        &format!(
            "[llm]\nprovider = '{provider}'\nmodel = 'small'\nurl = 'http://{}'\n",
            listener.local_addr().unwrap()
        ),
    );
    std::thread::spawn(move || {
        for (status, answer) in answers {
            let mut stream = BufReader::new(listener.accept().unwrap().0);
            let mut head = String::new();
            while stream.read_line(&mut head).unwrap() > 2 {}
            let length = head
                .to_lowercase()
                .split("content-length: ")
                .nth(1)
                .unwrap()
                .lines()
                .next()
                .unwrap()
                .parse()
                .unwrap();
            let mut body = vec![0; length];
            stream.read_exact(&mut body).unwrap();
            let _ = sender.send((head.to_lowercase(), serde_json::from_slice(&body).unwrap()));
            match status {
                0 => drop(stream.read(&mut [0])),
                _ => write!(
                    stream.get_mut(),
                    "HTTP/1.1 {status} X\r\nretry-after-ms: 1\r\nconnection: close\r\n\r\n{answer}"
                )
                .unwrap(),
            }
        }
    });
    requests
}

fn memories() -> Value {
    json!({"memories": [
        {"turn": 1, "type": "Decision", "content": "No foreign keys; we will shard later", "quote": "no foreign keys then, we will shard later"},
        {"turn": 1, "type": "insight", "content": "The team expects heavy growth", "quote": "we expect heavy growth"},
        {"turn": 1, "type": "insight", "content": "Deploys need no review at all", "quote": "we will shard later"},
    ]})
}

fn anthropic(stop_reason: &str) -> Value {
    json!({"content": [{"type": "thinking", "thinking": "{"}, {"type": "text", "text": memories().to_string()}], "stop_reason": stop_reason})
}

fn store(shell: &Shell) -> Value {
    shell.type_in("s", SAID);
    let output = shell
        .command("store s.jsonl --json")
        .env("ANTHROPIC_API_KEY", KEY)
        .output()
        .unwrap();
    serde_json::from_slice(&output.stdout).unwrap()
}

fn assert_extracted(shell: &Shell) {
    assert_eq!(
        shell.contents("--status active --type decision,insight"),
        ["No foreign keys; we will shard later"]
    );
    assert_eq!(
        shell.contents("--status candidate"),
        [
            "Deploys need no review at all",
            "The team expects heavy growth"
        ]
    );
}

#[test]
fn anthropic_is_retried_gets_masked_text_and_only_a_true_quote_is_active() {
    let shell = Shell::new();
    let requests = serve(
        &shell,
        "anthropic",
        vec![
            (529, json!({})),
            (429, json!({})),
            (200, anthropic("end_turn")),
        ],
    );
    assert_eq!(store(&shell)["pending"], 0);
    assert_extracted(&shell);
    let (head, body) = requests.try_iter().nth(2).unwrap();
    assert!(
        head.starts_with("post /v1/messages ")
            && head.contains(&format!("bearer {KEY}"))
            && head.contains("anthropic-version: ")
    );
    assert_eq!(
        body["output_config"]["format"]["schema"]["additionalProperties"],
        false
    );
    assert!(body.get("temperature").is_none() && !body.to_string().contains("hunter2canary"));

    let id = shell.json("list --type decision")[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    shell.text(&format!("rm {id}"));
    assert!(shell.text("sessions show s").contains("ok so [deleted]"));
}

#[test]
fn a_compatible_server_that_knows_no_schemas_is_asked_the_older_way() {
    let shell = Shell::new();
    let content = format!("<think>{{hm}}</think>```json\n{}\n```", memories());
    let answer = json!({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]});
    let requests = serve(
        &shell,
        "openai",
        vec![
            (400, json!({"error": {"message": "unknown field"}})),
            (200, answer),
        ],
    );
    store(&shell);
    assert_extracted(&shell);
    let requests: Vec<_> = requests.try_iter().collect();
    assert!(
        requests[0].0.starts_with("post /v1/chat/completions ")
            && !requests[0].0.contains("authorization")
    );
    assert_eq!(
        [0, 1].map(|number| &requests[number].1["response_format"]["type"]),
        ["json_schema", "json_object"]
    );
}

#[test]
fn while_the_llm_is_down_the_turns_wait_and_doctor_says_why() {
    let failures = [
        (
            (401, json!({"error": {"message": format!("bad key {KEY}")}})),
            "401 (bad key [the key])",
        ),
        (
            (
                429,
                json!({"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}),
            ),
            "429",
        ),
        ((0, Value::Null), "in time"),
    ];
    for (failure, cause) in failures {
        let shell = Shell::new();
        serve(
            &shell,
            "anthropic",
            vec![failure.clone(), (200, anthropic("end_turn"))],
        );
        shell.text(if failure.0 == 0 {
            "config set llm.timeout 0.5"
        } else {
            "config get llm.timeout"
        });
        let report = store(&shell);
        assert_eq!(
            (&report["pending"], &report["warnings"][0]["code"]),
            (&json!(1), &json!("extraction_failed"))
        );
        let doctor = shell.run("doctor");
        assert!(
            !doctor.status.success() && String::from_utf8_lossy(&doctor.stdout).contains(cause),
            "{cause}: {doctor:?}"
        );
        shell.text("config unset llm.timeout");
        shell.text("doctor --fix");
        assert_extracted(&shell);
    }
}

#[test]
fn an_unusable_answer_is_paid_for_once_and_the_built_in_extractor_takes_over() {
    let off_schema = json!({"content": [{"type": "text", "text": "{\"other\": 1}"}]});
    for (answer, cause) in [
        (anthropic("max_tokens"), "max_tokens"),
        (anthropic("refusal"), "refusal"),
        (off_schema, "schema"),
    ] {
        let shell = Shell::new();
        let answers = vec![
            (200, answer.clone()),
            (200, answer),
            (200, anthropic("end_turn")),
        ];
        let requests = serve(&shell, "anthropic", answers);
        shell.type_in("s", "TODO: migrate the ids of existing orders.");
        let report = store(&shell);
        assert!(
            report["pending"] == 0
                && report["warnings"][0]["message"]
                    .as_str()
                    .unwrap()
                    .contains(cause),
            "{report}"
        );
        assert_extracted(&shell);
        assert_eq!(
            shell.contents("--type todo"),
            ["TODO: migrate the ids of existing orders."]
        );
        let has_both = |(_, body): (String, Value)| {
            ["migrate", "shard"].map(|word| body["messages"].to_string().contains(word))
        };
        assert_eq!(
            requests.try_iter().map(has_both).collect::<Vec<_>>(),
            [[true, true], [true, false], [false, true]]
        );
        assert_eq!(shell.json("store s.jsonl")["warnings"], json!([]));
    }
}

#[test]
fn a_request_fits_a_small_context() {
    let shell = Shell::new();
    let answer = json!({"content": [{"type": "text", "text": "{\"memories\": []}"}]});
    let requests = serve(&shell, "anthropic", vec![(200, answer); 9]);
    for _ in 0..4 {
        shell.type_in("s", &"Please make the report a little longer. ".repeat(400));
    }
    assert_eq!(store(&shell)["pending"], 0);
    let sizes: Vec<_> = requests
        .try_iter()
        .map(|(_, body)| body["messages"].to_string().len())
        .collect();
    assert!(
        sizes.len() > 1 && sizes.iter().all(|size| *size < 11_000),
        "{sizes:?}"
    );
}

#[test]
fn claude_may_print_every_message() {
    let shell = Shell::new();
    shell.write("home/config.toml", "llm.provider = 'claude'");
    let printed = json!([{"type": "system"}, {"type": "result", "is_error": false, "structured_output": memories()}]);
    shell.stand_in_claude(&format!("echo '{printed}'"));
    store(&shell);
    assert_extracted(&shell);
}

#[test]
fn claude_runs_without_hooks_and_cannot_call_itself() {
    let shell = Shell::new();
    shell.write("home/config.toml", "llm.provider = 'claude'");
    shell.type_in("nested", "Remember this: said by the extractor");
    let event = json!({"hook_event_name": "Stop", "session_id": "nested", "transcript_path": shell.path("nested.jsonl")});
    let result = json!({"type": "result", "is_error": false, "structured_output": memories()});
    let memcore = env!("CARGO_BIN_EXE_memcore");
    shell.stand_in_claude(&format!(
        "echo \"$@\" > ~/arguments; cat > ~/input; echo '{event}' | {memcore} hook; echo '{result}'"
    ));
    shell.type_in("s", SAID);
    shell.hook("Stop", "s", json!({}));
    assert_extracted(&shell);
    assert!(
        shell.read("arguments").starts_with("-p --safe-mode")
            && shell.read("input").contains("shard later")
    );
    assert_eq!(shell.refusal("sessions show nested"), "not_found");
}

#[test]
fn a_claude_that_hangs_is_ended_with_all_that_it_started() {
    let shell = Shell::new();
    shell.write(
        "home/config.toml",
        "llm.provider = 'claude'\nllm.timeout = 2",
    );
    assert!(
        std::process::Command::new("mkfifo")
            .arg(shell.path("alive"))
            .status()
            .unwrap()
            .success()
    );
    shell.stand_in_claude("(sleep 60 && echo survived) > ~/alive & wait");
    let alive = shell.path("alive");
    let watcher = std::thread::spawn(|| std::fs::read(alive).unwrap());
    shell.type_in("s", SAID);
    shell.hook("Stop", "s", json!({}));
    assert!(
        watcher.join().unwrap().is_empty(),
        "the pipe closes only when the last process has ended"
    );
    assert!(
        shell.start("next")["systemMessage"]
            .as_str()
            .unwrap()
            .contains("did not answer in time")
    );
}

#[test]
fn the_llm_judges_a_rewording_once_and_its_failure_suppresses_nothing() {
    let shell = Shell::new();
    let same = json!({"answers": [{"pair": 1, "same": true}]}).to_string();
    let answer = json!({"choices": [{"message": {"content": same}, "finish_reason": "stop"}]});
    let requests = serve(&shell, "openai", vec![(401, json!({})), (200, answer)]);
    shell.text("review record 'The retry loop in fetch has no upper bound' dismissed --path a.py --reason supervised");
    shell.write(
        "new.json",
        r#"[{"finding": "fetch may retry without bound, password=hunter2canary", "path": "a.py"}]"#,
    );
    let failed = &shell.json("review check new.json")[0];
    assert_eq!(
        (&failed["suppress"], &failed["warnings"][0]["code"]),
        (&json!(false), &json!("judge_failed"))
    );
    for _ in 0..2 {
        let checked = &shell.json("review check new.json")[0];
        assert_eq!(
            (&checked["suppress"], &checked["warnings"]),
            (&json!(true), &json!([]))
        );
    }
    assert!(
        requests
            .iter()
            .all(|(_, body)| !body.to_string().contains("hunter2canary"))
    );
}
