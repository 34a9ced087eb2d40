//! Renders a retrospective as Markdown, with front matter, links and footnotes that Obsidian reads.

use std::path::Path;

use super::period::{Level, Period};
use crate::model::{Line, Section};
use crate::text::escape_markdown;

word_enum! {
    /// The language of a retrospective's headings.
    Language as "language" {
        /// English.
        English = "en" | "english",
        /// Simplified Chinese.
        Chinese = "zh" | "chinese",
        /// Korean.
        Korean = "ko" | "korean",
    }
}

/// Indexed by language, then by level.
#[rustfmt::skip]
const TITLES: [[&str; 5]; 3] = [
    ["Daily retrospective", "Weekly retrospective", "Monthly retrospective", "Quarterly retrospective", "Yearly retrospective"],
    ["每日回顾", "每周回顾", "月度回顾", "季度回顾", "年度回顾"],
    ["일간 회고", "주간 회고", "월간 회고", "분기 회고", "연간 회고"],
];

/// Indexed by language, then by section.
#[rustfmt::skip]
const HEADINGS: [[&str; 7]; 3] = [
    ["In short", "Done", "Decided", "Noted", "Left open", "Files changed", "Commits"],
    ["概要", "已完成", "决定", "记录", "待办", "改动的文件", "提交"],
    ["요약", "한 일", "결정", "메모", "남은 일", "바뀐 파일", "커밋"],
];

const NOTHING: [&str; 3] = ["Nothing was recorded.", "没有记录。", "기록이 없습니다."];
const SOURCES: [&str; 3] = ["Sources", "来源", "출처"];

/// One project's part of a retrospective.
pub struct Chapter {
    pub project: String,
    pub lines: Vec<Line>,
    /// How many lines the period's days have in each section, before condensing.
    pub totals: [usize; 7],
}

/// Renders one period. `parts` are the non-empty periods of the level below, which get links.
pub fn render(
    period: Period,
    chapters: &[Chapter],
    parts: &[Period],
    language: Language,
) -> String {
    let projects: Vec<_> = chapters
        .iter()
        .map(|chapter| serde_json::Value::from(chapter.project.as_str()).to_string())
        .collect();
    let Period { level, first, last } = period;
    let language_index = language as usize;
    let mut text = format!(
        "---\nperiod: {level}\nstart: {first}\nend: {last}\nprojects: [{}]\ntags: [retro/{level}]\n---\n",
        projects.join(", ")
    );
    text += &format!(
        "# {} {}\n",
        TITLES[language_index][level as usize],
        period.name()
    );
    // Links include the folder, since a vault often has its own daily notes with the same names.
    let links: Vec<_> = parts
        .iter()
        .map(|part| format!("[[{}/{1}|{1}]]", part.level, part.name()))
        .collect();
    text.extend((!links.is_empty()).then(|| format!("\n{}\n", links.join(" · "))));
    text.extend(
        chapters
            .is_empty()
            .then(|| format!("\n{}\n", NOTHING[language_index])),
    );
    let mut footnotes = Vec::new();
    for chapter in chapters {
        text += &format!("\n## {}\n", escape_markdown(short_name(chapter, chapters)));
        for section in Section::ALL {
            let lines: Vec<_> = chapter
                .lines
                .iter()
                .filter(|line| line.section == *section)
                .collect();
            if !lines.is_empty() {
                let total = chapter.totals[*section as usize];
                let share = if total > lines.len() {
                    format!(" ({}/{total})", lines.len())
                } else {
                    String::new()
                };
                text += &format!(
                    "\n### {}{share}\n\n{}",
                    HEADINGS[language_index][*section as usize],
                    items(&lines, level, &mut footnotes)
                );
            }
        }
    }
    if !footnotes.is_empty() {
        text += &format!("\n## {}\n\n", SOURCES[language_index]);
        text.extend(
            footnotes
                .iter()
                .enumerate()
                .map(|(index, footnote)| format!("[^{}]: {footnote}\n", index + 1)),
        );
    }
    text
}

/// The project's heading. A path is shortened to its folder's name if that is unique in the report.
fn short_name<'a>(chapter: &'a Chapter, all: &[Chapter]) -> &'a str {
    let path = Path::new(&chapter.project);
    let is_unique = all
        .iter()
        .filter(|other| Path::new(&other.project).file_name() == path.file_name())
        .count()
        == 1;
    path.file_name()
        .and_then(|name| name.to_str())
        .filter(|_| path.is_absolute() && is_unique)
        .unwrap_or(&chapter.project)
}

/// Renders one section's lines, which must not be empty, and appends their citations to
/// `footnotes`.
fn items(lines: &[&Line], level: Level, footnotes: &mut Vec<String>) -> String {
    let mut cite = |lines: &[&Line]| {
        let ids: Vec<_> = lines
            .iter()
            .flat_map(|line| &line.citations)
            .map(String::as_str)
            .collect();
        let session = lines[0]
            .session
            .as_ref()
            .filter(|_| lines.len() == 1)
            .map(|session| format!(" ({})", escape_markdown(session)));
        footnotes.push(format!("{}{}", ids.join(", "), session.unwrap_or_default()));
        format!(" [^{}]", footnotes.len())
    };
    if lines[0].section == Section::Changed {
        let paths: Vec<_> = lines
            .iter()
            .map(|line| escape_except_code(&format!("`{}`", line.text)))
            .collect();
        return format!("{}{}\n", paths.join(", "), cite(lines));
    }
    let item = |line: &&Line| {
        let minute = line.at.local_minute();
        let text = escape_except_code(&line.text);
        let text = if line.superseded {
            format!("~~{text}~~")
        } else {
            text
        };
        let when = if level == Level::Daily {
            minute.get(11..)
        } else {
            minute.get(5..10)
        }
        .unwrap_or_default();
        match line.section {
            Section::Commits if line.citations[0].len() >= 40 => {
                format!("- {when} `{}` {text}\n", &line.citations[0][..9])
            }
            Section::Overview => format!("- {text}{}\n", cite(&[line])),
            Section::Open => format!("- [ ] {text}{}\n", cite(&[line])),
            _ => format!(
                "- {when} {text}{}\n{}",
                cite(&[line]),
                line.outcome
                    .as_ref()
                    .map(|outcome| format!("  - {}\n", escape_except_code(outcome)))
                    .unwrap_or_default()
            ),
        }
    };
    lines.iter().map(item).collect()
}

/// Puts text on one line and escapes all markup except code spans. That includes `%%`, which in
/// Obsidian would hide the rest of the page.
fn escape_except_code(text: &str) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut safe = String::new();
    let mut done = 0;
    let prose = |text: &str| {
        let [before, after] = [text.starts_with(' '), text.ends_with(' ') && text.len() > 1]
            .map(|has_space| if has_space { " " } else { "" });
        format!(
            "{before}{}{after}",
            escape_markdown(text).replace("%%", "%\\%")
        )
    };
    for span in pattern!(r"`[^`\p{Cc}]+`")
        .find_iter(&text)
        .filter(|span| !text[span.end()..].starts_with('`'))
    {
        safe += &(prose(&text[done..span.start()]) + span.as_str());
        done = span.end();
    }
    safe + &prose(&text[done..])
}
