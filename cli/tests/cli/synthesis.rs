//! Answers, reflections and overviews by an LLM that also makes things up.

use serde_json::{Value, json};

use crate::Shell;
use crate::llm::serve;

fn reply(content: Value) -> (u16, Value) {
    (
        200,
        json!({"choices": [{"message": {"content": content.to_string()}, "finish_reason": "stop"}]}),
    )
}

fn statement(text: &str, sources: &[(&str, &str)]) -> Value {
    json!({"text": text, "sources": sources.iter().map(|(id, quote)| json!({"id": id, "quote": quote})).collect::<Value>()})
}

#[test]
fn only_statements_whose_citations_check_out_are_answered() {
    let shell = Shell::new();
    let [timeout, retries, private] = [
        "'Requests time out after 5 seconds'",
        "'Failed calls are retried twice'",
        "'My requests time out at once' --peer other",
    ]
    .map(|words| shell.add(words));
    let quote = (&*timeout, "time out after 5 seconds");
    let statements = [
        statement("Requests time out after 5 seconds.", &[quote]),
        statement(
            "Failed calls are retried twice.",
            &[(&retries, "are retried twice")],
        ),
        statement("Requests time out after 30 seconds.", &[quote]),
        statement("Deploys need no review.", &[quote]),
        statement(
            "Requests time out quickly.",
            &[(&timeout, "time out quickly")],
        ),
        statement(
            "Requests time out at once.",
            &[(&private, "time out at once")],
        ),
        statement("Requests time out.", &[]),
    ];
    let answer = || reply(json!({"statements": statements, "searches": ["retried calls"]}));
    let requests = serve(
        &shell,
        "openai",
        vec![
            answer(),
            answer(),
            answer(),
            reply(json!({"statements": [], "searches": []})),
            (401, json!({})),
        ],
    );
    let ask = |depth: u32| {
        shell.json(&format!(
            "peer ask lead 'when do requests time out?' --depth {depth}"
        ))
    };
    let shallow = ask(1);
    assert_eq!(
        (&shallow["text"], &shallow["dropped"]),
        (
            &json!(format!("Requests time out after 5 seconds. [{timeout}]")),
            &json!(6)
        )
    );
    let deep = ask(3);
    assert_eq!(
        (&deep["passes"], &deep["statements"][1]["citations"]),
        (&json!(2), &json!([retries]))
    );
    assert_eq!(ask(1)["text"], "Not known.");
    let failed = ask(1);
    assert_eq!(
        (&failed["warnings"][0]["code"], &failed["evidence"][0]["id"]),
        (&json!("llm_failed"), &json!(timeout))
    );
    assert!(
        requests
            .iter()
            .all(|(_, body)| !body.to_string().contains("at once"))
    );
}

#[test]
fn a_reflection_and_an_overview_keep_what_checks_out_and_the_overview_is_asked_for_once() {
    let shell = Shell::new();
    let [vegan, steak] = ["'I eat no meat at all'", "'My favourite dish is steak'"].map(|words| {
        shell.add(&format!(
            "{words} --peer lead --created-at '2026-06-02 12:00'"
        ))
    });
    let sources = [(&*vegan, "eat no meat"), (&*steak, "dish is steak")];
    let invented = statement("Owns a restaurant.", &sources);
    let reflection = json!({"conclusions": [invented], "contradictions": [statement("Eats no meat, and yet likes steak.", &sources)]});
    let overview = json!({"statements": [invented, statement("Noted that the favourite dish is steak.", &sources[1..])]});
    let _requests = serve(&shell, "openai", vec![reply(reflection), reply(overview)]);
    assert_eq!(shell.json("peer reflect lead --force")["dropped"], 1);
    assert_eq!(
        shell.contents("--status candidate"),
        ["Eats no meat, and yet likes steak."]
    );
    for _ in 0..2 {
        let retro = shell.json("retro weekly 2026-06-02");
        assert!(
            retro["markdown"]
                .as_str()
                .unwrap()
                .contains("### In short\n\n- Noted that the favourite dish is steak. [^1]\n\n###"),
            "{retro}"
        );
        assert_eq!(retro["warnings"], json!([]));
    }
}
