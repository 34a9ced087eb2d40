//! The lines of a Claude Code transcript.

use serde_json::Value;

use super::{Transcript, dialogs, is_open, planned, text_of};
use crate::capture::event::{EventKind, PLAN_APPROVED, Task};
use crate::model::{Role, id_of};

impl Transcript {
    /// Returns whether the line is of a type that Claude Code writes.
    pub(super) fn read_claude(&mut self, line: &Value) -> bool {
        let kind = line["type"].as_str().unwrap_or_default();
        let is_known = line["sessionId"].is_string()
            || line["message"].is_object()
            || ["summary", "file-history-snapshot"].contains(&kind);
        // Skip generated lines. A subagent's prompts, for example, were written by the main agent.
        if !is_known
            || [
                "isSidechain",
                "isMeta",
                "isCompactSummary",
                "isApiErrorMessage",
            ]
            .iter()
            .any(|flag| line[flag] == true)
        {
            return is_known;
        }
        self.enter(&line["sessionId"], &line["cwd"]);
        let content = &line["message"]["content"];
        let attachment = &line["attachment"];
        let is_human = |origin: &Value| origin["kind"].as_str().is_none_or(|kind| kind == "human");
        match kind {
            "user" if blocks(content, "tool_result").next().is_some() => self.read_results(line),
            "user" if is_human(&line["origin"]) => {
                self.read_typed(line, content, line["parentUuid"].as_str())
            }
            "attachment"
                if attachment["type"] == "queued_command" && is_human(&attachment["origin"]) =>
            {
                self.read_typed(line, &attachment["prompt"], None);
            }
            "assistant" if line["message"]["model"] != "<synthetic>" => {
                let text = text_of(content);
                if !text.trim().is_empty() {
                    self.push(
                        line,
                        line["uuid"].as_str(),
                        "",
                        EventKind::said(Role::Assistant, text),
                    );
                }
                blocks(content, "tool_use").for_each(|call| self.read_call(line, call));
            }
            _ => {}
        }
        true
    }

    /// Reads what the user typed: a prompt, a slash command's arguments or a shell command.
    fn read_typed(&mut self, line: &Value, content: &Value, parent: Option<&str>) {
        let text = text_of(content);
        let name = line["uuid"].as_str();
        let inside = |tag: &str| {
            Some(
                text.split_once(&format!("<{tag}>"))?
                    .1
                    .split_once(&format!("</{tag}>"))?
                    .0
                    .trim()
                    .to_owned(),
            )
        };
        let wrapper = pattern!(concat!(
            r"^\s*(?:<system-reminder>(?s:.*?)</system-reminder>\s*)*",
            r"(?:<(command-(?:name|message|args)|local-command-[a-z]+|bash-(?:input|stdout|stderr)|task-notification|teammate-message|user-prompt-submit-hook)[ >]",
            r"|\[Request interrupted by user)"
        ));
        let typed = match wrapper
            .captures(&text)
            .map(|found| found.get(1).map(|tag| tag.as_str()))
        {
            None => Some(text.clone()),
            Some(Some("bash-input")) => {
                inside("bash-input")
                    .into_iter()
                    .for_each(|command| self.push(line, name, "", EventKind::Ran(command)));
                None
            }
            Some(Some(tag)) if tag.starts_with("command-") => inside("command-args"),
            Some(_) => None,
        };
        if let Some(text) = typed.filter(|text| !text.trim().is_empty()) {
            let parent = parent.map(|parent| id_of(&[parent]));
            self.push(
                line,
                name,
                "",
                EventKind::Said {
                    role: Role::User,
                    text,
                    peer: None,
                    parent,
                    is_queued: line["type"] == "attachment",
                },
            );
        }
    }

    fn read_call(&mut self, line: &Value, call: &Value) {
        let input = &call["input"];
        let first = self.events.len();
        let what = match call["name"].as_str().unwrap_or_default() {
            "Bash" | "PowerShell" => input["command"]
                .as_str()
                .map(|command| EventKind::Ran(command.to_owned())),
            "Write" | "Edit" | "MultiEdit" => input["file_path"]
                .as_str()
                .and_then(|path| self.changed(path)),
            "NotebookEdit" => input["notebook_path"]
                .as_str()
                .and_then(|path| self.changed(path)),
            "TodoWrite" => planned(&input["todos"], "content"),
            "TaskCreate" => tracked(&call["id"], &input["subject"], true),
            "TaskUpdate" => tracked(
                &input["taskId"],
                &input["subject"],
                is_open(&input["status"]),
            ),
            _ => None,
        };
        let name = call["id"].as_str().unwrap_or_default();
        if call["name"] == "ExitPlanMode" {
            self.plans.insert(
                name.to_owned(),
                input["plan"].as_str().unwrap_or_default().to_owned(),
            );
        }
        if let Some(what) = what {
            self.push(line, line["uuid"].as_str(), &format!("call {name}"), what);
            self.calls.insert(name.to_owned(), first..self.events.len());
        }
    }

    /// Reads what the user said in a dialog, which the transcript records as a tool's result.
    fn read_dialog(&mut self, line: &Value, result: &Value) {
        let call = result["tool_use_id"].as_str().unwrap_or_default();
        let details = &line["toolUseResult"];
        let text = text_of(&result["content"]);
        let plan = self.plans.remove(call);
        let mut push = |part: &str, what: EventKind| {
            self.push(line, line["uuid"].as_str(), &format!("{part} {call}"), what);
            self.events
                .last_mut()
                .into_iter()
                .for_each(|event| event.is_dialog = true);
        };
        let words = if result["is_error"] == true {
            dialogs::reason_for_refusal(&text)
        } else if text.starts_with("User has approved your plan")
            && (plan.is_some() || details["plan"].is_string())
        {
            let plan = details["plan"]
                .as_str()
                .map(str::to_owned)
                .or(plan)
                .filter(|plan| !plan.trim().is_empty());
            plan.map(|plan| {
                push("plan", EventKind::said(Role::Assistant, plan));
                PLAN_APPROVED.to_owned()
            })
        } else {
            dialogs::answers(details)
        };
        if let Some(text) = words {
            push(
                "dialog",
                EventKind::Said {
                    role: Role::User,
                    text,
                    peer: None,
                    parent: None,
                    is_queued: true,
                },
            );
        }
    }

    /// A result tells whether its call took effect, and the id of a new task. A tool's own output is
    /// never read.
    fn read_results(&mut self, line: &Value) {
        for result in blocks(&line["message"]["content"], "tool_result") {
            self.read_dialog(line, result);
            let call = result["tool_use_id"]
                .as_str()
                .and_then(|name| self.calls.remove(name))
                .unwrap_or_default();
            let task_id = task_id(&line["toolUseResult"]["task"]["id"]);
            for event in &mut self.events[call] {
                match (&mut event.what, &task_id) {
                    // A command that exits with an error did run, unlike one that the user refused.
                    (EventKind::Ran(_), _)
                        if text_of(&result["content"]).starts_with("Exit code") => {}
                    (what, _) if result["is_error"] == true => *what = EventKind::Nothing,
                    (EventKind::Tracked(task), Some(id)) => task.id.clone_from(id),
                    _ => {}
                }
            }
        }
    }
}

fn blocks<'a>(content: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    content
        .as_array()
        .into_iter()
        .flatten()
        .filter(move |block| block["type"] == kind)
}

fn task_id(id: &Value) -> Option<String> {
    id.as_str()
        .map(str::to_owned)
        .or_else(|| id.as_u64().map(|id| id.to_string()))
}

fn tracked(id: &Value, subject: &Value, is_open: bool) -> Option<EventKind> {
    Some(EventKind::Tracked(Task {
        id: task_id(id)?,
        subject: subject.as_str().map(str::to_owned),
        is_open,
    }))
}
