//! The user's own words in Claude Code's dialogs: answers to questions, and reasons for a refusal.

use serde_json::Value;

use crate::capture::event::answer_line;

/// The answers in the result of `AskUserQuestion`, a line for each.
pub fn answers(details: &Value) -> Option<String> {
    // After a timeout, no person answered.
    let answers = details["answers"]
        .as_object()
        .filter(|_| details["afkTimeoutMs"].is_null())?;
    let mut lines = Vec::new();
    for (question, answer) in answers {
        let annotation = &details["annotations"][question];
        let Some(answer) = answer.as_str().filter(|_| annotation["unanswered"] != true) else {
            continue;
        };
        let parts = [
            Some(answer),
            description(details, question, answer),
            annotation["notes"].as_str(),
        ];
        let parts: Vec<&str> = parts
            .into_iter()
            .flatten()
            .filter(|part| !part.trim().is_empty())
            .collect();
        lines.extend((!parts.is_empty()).then(|| answer_line(question, &parts.join(" — "))));
    }
    lines.extend(details["response"].as_str().map(str::to_owned));
    Some(lines.join("\n")).filter(|text| !text.trim().is_empty())
}

/// What the dialog said about the option that the user picked.
fn description<'a>(details: &'a Value, question: &str, label: &str) -> Option<&'a str> {
    let asked = details["questions"]
        .as_array()?
        .iter()
        .find(|asked| asked["question"] == question)?;
    let option = asked["options"]
        .as_array()?
        .iter()
        .find(|option| option["label"] == label)?;
    option["description"].as_str()
}

/// What the user typed on refusing a tool call.
pub fn reason_for_refusal(result: &str) -> Option<String> {
    let rest = result.strip_prefix("The user doesn't want to proceed with this tool use.")?;
    let words = rest.split_once("the user said:\n")?.1;
    let words = words
        .rsplit_once("\n\nNote:")
        .map_or(words, |(words, _)| words)
        .trim();
    let Some((_, asked)) = words.split_once("Questions asked:") else {
        return Some(words.to_owned()).filter(|words| !words.is_empty());
    };
    // The host wrote the text around these answers.
    let answers = pattern!(r#"(?m)^\s*(?:- )?"?(.+?)"?\n\s*Answer: (.+)$"#).captures_iter(asked);
    let lines: Vec<String> = answers
        .map(|found| answer_line(&found[1], &found[2]))
        .collect();
    Some(lines.join("\n")).filter(|text| !text.is_empty())
}
