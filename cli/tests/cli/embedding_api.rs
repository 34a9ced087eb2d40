//! A store whose model is `api:NAME`, against a server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Output;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::{Shell, stderr};

const KEY: &str = "made-up-key-for-the-test";
const AXOLOTL: &str = "The axolotl is fed on Fridays";
const ZEPPELIN: &str = "The zeppelin is moored outside";

struct Request {
    /// In lower case.
    head: String,
    model: String,
    texts: Vec<String>,
}

/// Points `embed.url` at a new server, and hands over each request that it gets.
fn serve(
    shell: &Shell,
    answer: impl Fn(&[String]) -> (u16, Value) + Send + 'static,
) -> Receiver<Request> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    shell.write(
        "home/config.toml",
        &format!("[embed]\nurl = 'http://{address}'\n"),
    );
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let mut stream = BufReader::new(client);
            let mut head = String::new();
            while stream.read_line(&mut head).unwrap() > 2 {}
            let head = head.to_lowercase();
            let length = head
                .lines()
                .find_map(|line| line.strip_prefix("content-length: "));
            let mut body = vec![0; length.unwrap().parse().unwrap()];
            stream.read_exact(&mut body).unwrap();
            let body: Value = serde_json::from_slice(&body).unwrap();
            let texts: Vec<String> = serde_json::from_value(body["input"].clone()).unwrap();
            let (status, reply) = answer(&texts);
            let model = body["model"].as_str().unwrap().to_owned();
            let _ = sender.send(Request { head, model, texts });
            let response = format!(
                "HTTP/1.1 {status} X\r\nretry-after-ms: 1\r\nconnection: close\r\n\r\n{reply}"
            );
            let _ = stream.get_mut().write_all(response.as_bytes());
        }
    });
    requests
}

/// The answer of a model that knows two pairs of synonyms. It lists the last text first.
fn vectors(texts: &[String]) -> (u16, Value) {
    let item = |(index, text): (usize, &String)| {
        let has = |words: [&str; 2]| words.iter().any(|word| text.contains(word));
        let embedding = match (has(["axolotl", "salamander"]), has(["zeppelin", "airship"])) {
            (true, _) => [1, 0, 0],
            (_, true) => [0, 1, 0],
            _ => [0, 0, 1],
        };
        json!({"index": index, "embedding": embedding})
    };
    let data: Vec<Value> = texts.iter().enumerate().rev().map(item).collect();
    (200, json!({"data": data}))
}

fn run(shell: &Shell, line: &str) -> Output {
    let mut command = shell.command(line);
    command
        .env("MEMCORE_MODEL", "api:small")
        .env("OPENAI_API_KEY", KEY)
        .env("OTHER_KEY", "another-key");
    command.output().unwrap()
}

fn json_of(shell: &Shell, line: &str) -> Value {
    let output = run(shell, &format!("{line} --json"));
    assert!(output.status.success(), "{line}: {}", stderr(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn found(shell: &Shell, query: &str) -> Vec<String> {
    let result = json_of(shell, &format!("search '{query}'"));
    let content = |hit: &Value| hit["fragment"]["content"].as_str().unwrap().to_owned();
    result["hits"]
        .as_array()
        .unwrap()
        .iter()
        .map(content)
        .collect()
}

fn waiting(shell: &Shell) -> u64 {
    json_of(shell, "stats")["waiting"].as_u64().unwrap()
}

/// Imports the two notes, with this many others between them.
fn import_notes(shell: &Shell, others: usize) {
    let lines: Vec<String> = [AXOLOTL.to_owned()]
        .into_iter()
        .chain((0..others).map(|number| format!("note {number}")))
        .chain([ZEPPELIN.to_owned()])
        .map(|text| json!({"content": text}).to_string())
        .collect();
    shell.write("notes.jsonl", &lines.join("\n"));
    assert_eq!(json_of(shell, "import notes.jsonl")["created"], others + 2);
}

/// Adds a note, which must be stored although it gets no vector, and returns the warning.
fn warning_of_add(shell: &Shell, text: &str) -> String {
    let added = json_of(shell, &format!("add '{text}'"));
    assert_eq!(added["outcome"], "created");
    assert_eq!(added["warnings"][0]["code"], "model_unavailable", "{added}");
    added["warnings"][0]["message"].as_str().unwrap().to_owned()
}

#[test]
fn texts_go_in_batches_and_each_gets_the_vector_with_its_index() {
    let shell = Shell::new();
    let requests = serve(&shell, vectors);
    import_notes(&shell, 68);
    let mut sizes = Vec::new();
    for Request { head, model, texts } in requests.try_iter() {
        assert!(head.starts_with("post /v1/embeddings "), "{head}");
        assert!(
            head.contains(&format!("authorization: bearer {KEY}")),
            "{head}"
        );
        assert_eq!(model, "small");
        sizes.push(texts.len());
    }
    assert_eq!(sizes, [32, 32, 6]);
    assert_eq!(found(&shell, "salamander"), [AXOLOTL]);
    assert_eq!(found(&shell, "airship"), [ZEPPELIN]);
}

#[test]
fn a_later_search_sends_its_query_and_nothing_else() {
    let shell = Shell::new();
    let requests = serve(&shell, vectors);
    import_notes(&shell, 0);
    found(&shell, "salamander");
    requests.try_iter().for_each(drop);
    found(&shell, "airship");
    let sent: Vec<_> = requests
        .try_iter()
        .flat_map(|request| request.texts)
        .collect();
    assert_eq!(sent, ["airship"]);
}

#[test]
fn a_batch_that_is_too_large_for_the_server_is_split() {
    let shell = Shell::new();
    serve(&shell, |texts| match texts.len() {
        ..=4 => vectors(texts),
        _ => (413, json!({"error": "too many inputs"})),
    });
    import_notes(&shell, 11);
    assert_eq!(waiting(&shell), 0);
    assert_eq!(found(&shell, "airship"), [ZEPPELIN]);
}

#[test]
fn a_text_that_the_server_refuses_holds_up_no_other() {
    let shell = Shell::new();
    serve(&shell, |texts| {
        if texts.iter().any(|text| text == AXOLOTL) {
            return (400, json!({"error": "the input is too long"}));
        }
        vectors(texts)
    });
    import_notes(&shell, 3);
    run(&shell, "reindex");
    assert_eq!(waiting(&shell), 1);
    assert_eq!(found(&shell, "airship"), [ZEPPELIN]);
}

#[test]
fn a_rate_limit_is_retried() {
    let shell = Shell::new();
    let attempts = AtomicUsize::new(0);
    let requests = serve(&shell, move |texts| {
        match attempts.fetch_add(1, Ordering::SeqCst) {
            0 | 1 => (429, json!({})),
            _ => vectors(texts),
        }
    });
    assert_eq!(
        json_of(&shell, &format!("add '{AXOLOTL}'"))["warnings"],
        json!([])
    );
    assert_eq!((requests.try_iter().count(), waiting(&shell)), (3, 0));
}

#[test]
fn the_key_may_come_from_another_variable_and_go_in_another_header() {
    let shell = Shell::new();
    let requests = serve(&shell, vectors);
    let settings =
        shell.read("home/config.toml") + "key_variable = 'OTHER_KEY'\nkey_header = 'api-key'\n";
    shell.write("home/config.toml", &settings);
    import_notes(&shell, 0);
    let head = requests.try_recv().unwrap().head;
    assert!(
        head.contains("\napi-key: another-key") && !head.contains(KEY),
        "{head}"
    );
}

#[test]
fn a_refused_key_is_not_tried_again_and_is_never_shown() {
    let shell = Shell::new();
    let requests = serve(&shell, |_| {
        (
            401,
            json!({"error": {"message": format!("Incorrect key {KEY}")}}),
        )
    });
    let warning = warning_of_add(&shell, AXOLOTL);
    assert!(
        warning.contains("401") && warning.contains("check the key"),
        "{warning}"
    );
    assert_eq!(requests.try_iter().count(), 1);
    for line in ["add 'another note'", "search axolotl", "reindex"] {
        let output = run(&shell, line);
        let shown = stderr(&output) + &String::from_utf8_lossy(&output.stdout);
        assert!(
            shown.contains("401") && !shown.contains(KEY),
            "{line}: {shown}"
        );
    }
}

#[test]
fn without_a_url_a_write_is_stored_and_the_warning_names_the_setting() {
    let shell = Shell::new();
    let warning = warning_of_add(&shell, AXOLOTL);
    assert!(warning.contains("embed.url"), "{warning}");
    assert_eq!(found(&shell, "axolotl"), [AXOLOTL]);
}

#[test]
fn a_model_that_does_not_answer_is_not_set() {
    let shell = Shell::new();
    shell.add("'a note'");
    serve(&shell, |_| (404, json!({"error": "no such model"})));
    assert_eq!(shell.refusal("model set api:small"), "model");
    assert_eq!(shell.json("stats")["model"], "none");

    serve(&shell, vectors);
    assert_eq!(shell.json("model set api:small")["embedded"], 1);
    assert_eq!(shell.json("stats")["model"], "api:small");
}

#[test]
fn a_failure_leaves_the_write_waiting_until_reindex() {
    let shell = Shell::new();
    serve(&shell, |_| (503, json!({"error": "the model is loading"})));
    assert!(warning_of_add(&shell, AXOLOTL).contains("the model is loading"));
    assert_eq!(found(&shell, "axolotl"), [AXOLOTL]);
    assert_eq!(waiting(&shell), 1);

    serve(&shell, vectors);
    assert_eq!(json_of(&shell, "reindex")["embedded"], 1);
    assert_eq!(waiting(&shell), 0);
    assert_eq!(found(&shell, "salamander"), [AXOLOTL]);
}

#[test]
fn a_vector_of_another_width_is_not_stored() {
    let shell = Shell::new();
    serve(&shell, vectors);
    import_notes(&shell, 0);
    serve(&shell, |_| {
        (200, json!({"data": [{"index": 0, "embedding": [1, 0]}]}))
    });
    let warning = warning_of_add(&shell, "another note");
    assert!(
        warning.contains("2 numbers, and the store needs 3"),
        "{warning}"
    );
    assert_eq!(waiting(&shell), 1);
}

#[test]
fn secrets_in_notes_and_queries_never_reach_the_server() {
    let shell = Shell::new();
    let requests = serve(&shell, vectors);
    json_of(
        &shell,
        "add 'The axolotl tank: the password is hunter2canary'",
    );
    assert_eq!(
        found(&shell, "salamander tank: the password is hunter3canary").len(),
        1
    );
    let sent: String = requests
        .try_iter()
        .flat_map(|request| request.texts)
        .collect();
    assert!(sent.contains("axolotl tank") && sent.contains("salamander tank"));
    assert!(!sent.contains("hunter2canary") && !sent.contains("hunter3canary"));
}
