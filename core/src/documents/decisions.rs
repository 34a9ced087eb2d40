//! Reads decision records, in the forms of Nygard and of MADR.

use super::sections::{Document, Section};
use crate::model::Status;
use crate::text::truncate;

/// How much of the decision, or of the status, a caveat quotes.
const MAX_QUOTED_CHARACTERS: usize = 240;

/// What a decision record says of itself and of others.
pub struct DecisionRecord {
    /// The numbers of the records that it supersedes.
    pub supersedes: Vec<u32>,
}

#[derive(PartialEq)]
enum Part {
    Status,
    Decision,
    Options,
    Other,
}

fn part_named(heading: &str) -> Part {
    let heading = heading
        .trim_start_matches(|c: char| !c.is_alphabetic())
        .trim_end_matches([':', '：', ' ']);
    if pattern!(r"(?i)^(?:status|状态|狀態|상태)$").is_match(heading) {
        Part::Status
    } else if pattern!(r"(?i)^(?:(?:the |final )?decision(?: outcome| made)?|outcome|chosen (?:option|solution)|决[策定议](?:结果|内容)?|決[策定](?:結果)?|(?:의사 ?)?결정(?: ?사항| ?결과| ?내용)?)$").is_match(heading) {
        Part::Decision
    } else if pattern!(r"(?i)\boptions\b|alternative|pros and cons|^option \w+|^rejected|备选|候选|可选方案|考虑.*(?:方案|选项)|替代方案|優缺點|优缺点|대안|선택지|고려.*(?:옵션|방안)|장단점").is_match(heading) {
        Part::Options
    } else {
        Part::Other
    }
}

/// The innermost heading with a known name decides. Below "Decision", only "Options" changes that.
fn part_of(section: &Section) -> Part {
    let mut parts = section
        .headings
        .iter()
        .enumerate()
        .rev()
        .map(|(depth, heading)| (depth, part_named(heading)));
    // A title such as "Options for the queue" names no part.
    let is_title = |depth: usize, part: &Part| {
        depth == 0 && *part == Part::Options && !pattern!(r"(?i)^(?:considered |rejected )?(?:options|alternatives)(?: considered)?$|^pros and cons").is_match(&section.headings[0])
    };
    let is_aside = section.headings.last().is_some_and(|last| {
        pattern!(r"(?i)consequences|confirmation|后果|影响|결과와|영향").is_match(last)
    });
    match parts.find(|(depth, part)| *part != Part::Other && !is_title(*depth, part)) {
        Some((_, Part::Decision)) if is_aside => Part::Other,
        Some((_, part)) => part,
        None => Part::Other,
    }
}

/// The status as it is written: in the front matter, under its heading, or in a line near the top.
fn written_status(document: &Document) -> Option<String> {
    let in_front = || document.front.get("status")?.as_str();
    let in_section = || {
        Some(
            document
                .sections
                .iter()
                .find(|section| part_of(section) == Part::Status)?
                .body
                .as_str(),
        )
    };
    let line = pattern!(r"(?im)^[\s*_|:-]*(?:status|状态|狀態|상태)[\s*_]*[:：|][\s*_]*(.+)");
    let in_line = || {
        document
            .sections
            .iter()
            .take(2)
            .find_map(|section| Some(line.captures(&section.body)?.get(1)?.as_str()))
    };
    in_front()
        .or_else(in_section)
        .or_else(in_line)
        .map(str::to_owned)
}

/// `None` if the text is prose, such as what a page says about the status of a job.
fn status_of(written: &str) -> Option<Status> {
    // A struck-out word no longer holds, and "Supersedes" is about another record.
    let written = pattern!(r"(?i)~~.*?~~|\b(?:partially|partly) superseded|(?:super[sc]edes|replaces|amends|deprecates)\b.*").replace_all(written, "");
    let retired = pattern!(
        r"(?i)super[sc]eded|rejected|not (?:accepted|approved|adopted)|deprecated|obsolete|withdrawn|declined|abandoned|replaced|retired|reverted|废弃|廢棄|弃用|拒绝|否决|被.*(?:取代|替代)|已(?:取代|替代)|폐기|거부|기각|반려|대체됨"
    );
    let accepted = pattern!(r"(?i)accepted|approved|adopted|已接受|已采纳|已批准|승인|채택");
    let proposed =
        pattern!(r"(?i)proposed|draft|pending|review|not yet|提议|提案|草案|草稿|제안|초안|검토");
    // In "The Zipkin proposal was rejected", the word is about something else.
    let has_other_subject = pattern!(
        r"(?i)\b(?:the|an?|its|their|each|every) \w+(?: \w+){0,3} (?:was|were|is|are|(?:has|have) been|(?:can|may) be)\b[^.\n]*"
    );
    let is_about_record = pattern!(r"(?i)^the (?:adr|decision|record|proposal|rfc|status) ");
    let own = has_other_subject.replace_all(&written, |found: &regex::Captures<'_>| {
        if is_about_record.is_match(&found[0]) {
            found[0].to_owned()
        } else {
            String::new()
        }
    });
    if retired.is_match(&own) {
        Some(Status::Superseded)
    } else if proposed.is_match(&own)
        && (!accepted.is_match(&own) || own.to_lowercase().contains("not yet"))
    {
        Some(Status::Candidate)
    } else {
        (accepted.is_match(&own) || own == written).then_some(Status::Active)
    }
}

fn first_line(text: &str) -> String {
    truncate(
        text.trim().split("\n\n").next().unwrap_or_default(),
        MAX_QUOTED_CHARACTERS,
    )
    .replace('\n', " ")
}

/// If the document is a decision record, gives its sections their types, statuses and caveats.
pub fn decision_record(document: &mut Document) -> Option<DecisionRecord> {
    let statuses: Vec<&Section> = document
        .sections
        .iter()
        .filter(|section| part_of(section) == Part::Status)
        .collect();
    let [first, .., last] = statuses[..] else {
        return single_record(document);
    };
    if first.headings == last.headings {
        return single_record(document);
    }
    // A log of several records, each under its own heading. Their numbers name no files.
    let depth = first.headings.len() - 1;
    let all = std::mem::take(&mut document.sections);
    for sections in all.chunk_by(|a, b| a.headings.get(..depth) == b.headings.get(..depth)) {
        let mut record = Document {
            front: Default::default(),
            sections: sections.to_vec(),
        };
        single_record(&mut record);
        document.sections.extend(record.sections);
    }
    Some(DecisionRecord {
        supersedes: Vec::new(),
    })
}

fn single_record(document: &mut Document) -> Option<DecisionRecord> {
    let written = written_status(document);
    let status = written.as_deref().map_or(Some(Status::Active), status_of)?;
    let decision = document
        .sections
        .iter()
        .find(|section| part_of(section) == Part::Decision);
    let has_options = document
        .sections
        .iter()
        .any(|section| part_of(section) == Part::Options);
    if !(status == Status::Superseded
        || decision.is_some() && (written.is_some() || has_options || document.sections.len() <= 4))
    {
        return None;
    }
    let chosen = decision.map(|section| first_line(&section.body));
    // The status and the date say nothing by themselves.
    let is_header = pattern!(
        r"(?i)\A(?:[\s*_|:-]*(?:status|date|deciders|authors?|状态|日期|상태|날짜)[\s*_]*[:：|].*(?:\n|\z))+\z"
    );
    document
        .sections
        .retain(|section| part_of(section) != Part::Status && !is_header.is_match(&section.body));
    for section in &mut document.sections {
        match part_of(section) {
            Part::Decision => section.kind = Some("decision"),
            Part::Options => {
                section.caveat = chosen
                    .as_ref()
                    .map(|chosen| format!("These were only considered. What was decided: {chosen}"))
            }
            _ => {}
        }
    }
    let written = written.unwrap_or_default();
    if status != Status::Active {
        document.set_standing(status, &first_line(&written));
    }
    let header = document
        .front
        .get("supersedes")
        .map(|numbers| format!("supersedes {numbers}"))
        .unwrap_or_default();
    let claims = format!("{written}\n{header}");
    let claims =
        pattern!(r"(?i)(?:super[sc]edes|replaces)\b[^0-9\n]{0,24}([0-9]+)").captures_iter(&claims);
    let supersedes = claims
        .filter(|_| status == Status::Active)
        .filter_map(|claim| claim[1].parse().ok());
    Some(DecisionRecord {
        supersedes: supersedes.collect(),
    })
}

impl Document {
    /// Marks every section as not in force, with the reason.
    pub(super) fn set_standing(&mut self, status: Status, reason: &str) {
        for section in &mut self.sections {
            section.status = status;
            let earlier = section
                .caveat
                .take()
                .map(|caveat| format!("\n{caveat}"))
                .unwrap_or_default();
            section.caveat = Some(format!("Not in force. Status: {reason}{earlier}"));
        }
    }
}

/// The number that a record's file name starts with, as in `0007-queues.md` or `ADR-7.md`.
pub fn record_number(file_name: &str) -> Option<u32> {
    pattern!(r"(?i)^(?:adr[-_ ]?)?([0-9]{1,5})(?:[-_. ]|$)").captures(file_name)?[1]
        .parse()
        .ok()
}
