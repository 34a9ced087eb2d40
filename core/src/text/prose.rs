//! Finds a person's own sentences in a message, and leaves out the code, logs and diffs that they
//! pasted.

use std::ops::Range;

pub type Span = Range<usize>;

/// The sentences of each line of prose. Lines that break a sentence count as one.
pub fn prose_lines(text: &str) -> Vec<Vec<Span>> {
    let mut lines: Vec<Span> = Vec::new();
    let mut start = 0;
    let mut pastes = Pastes::default();
    let mut follows_prose = false;
    for whole_line in text.split_inclusive('\n') {
        let line = whole_line.trim_end().trim_end_matches('\\');
        let is_own = !pastes.holds(line) && is_prose(line);
        if is_own {
            let marker = pattern!(r"^\s*(?:(?:[-*•]|[0-9]{1,2}[.)])\s+|[0-9]{1,2}、)?")
                .find(line)
                .map_or("", |marker| marker.as_str());
            let own = start + marker.len()..start + line.len();
            match lines
                .last_mut()
                .filter(|_| follows_prose && marker.trim().is_empty())
            {
                Some(last) if runs_on(&text[last.clone()], &text[own.clone()]) => {
                    last.end = own.end
                }
                _ => lines.push(own),
            }
        }
        follows_prose = is_own;
        start += whole_line.len();
    }
    lines
        .into_iter()
        .map(|line| sentences(&text[line.clone()], line.start))
        .collect()
}

/// Every sentence of prose, in order.
pub fn sentence_spans(text: &str) -> Vec<Span> {
    prose_lines(text).concat()
}

/// Whether the sentence at the end of `before` goes on in the next line.
fn runs_on(before: &str, next: &str) -> bool {
    /// A line this long was probably wrapped by an editor.
    const WRAPPED_LENGTH: usize = 60;
    let line = before.rsplit('\n').next().unwrap_or(before);
    if line.ends_with(['.', '!', '?', ':', '。', '！', '？', '：']) {
        return false;
    }
    let is_unfinished = pattern!(concat!(
        r"(?i-u:(?:^| )(?:not|never|no|longer|cannot|dont|wont|against|avoid|stop|stopped|without|the|a|an|of|to|and|or|but|because|unless|if|than|we|will|must|should|always|use|using|with|for|from|into))$",
        r"|(?i-u:(?:not|never|n't|no longer)(?: to| ever)? (?:store|commit|run|deploy|add|call|allow|support|put|push|want|need|import|touch|log))$",
        r"|n['’]t$|(?:[,，、不别別勿没]|不要|不再|不能|禁止|停止|放弃|[은는을를]|(?:^| )[안못])$"
    ));
    let is_capitalised = line.starts_with(char::is_uppercase);
    is_unfinished.is_match(line)
        || (next.starts_with(['않', '말', '마', '못']) && line.ends_with('지'))
        || (next.starts_with(char::is_lowercase)
            && (is_capitalised || line.len() >= WRAPPED_LENGTH))
}

/// Follows the pasted blocks of a message, line by line.
#[derive(Default)]
struct Pastes {
    is_fenced: bool,
    is_wrapped: bool,
    is_in_output: bool,
    has_diff: bool,
    /// Whether the last line with words announced something pasted.
    is_announced: bool,
}

impl Pastes {
    fn holds(&mut self, line: &str) -> bool {
        let opens = line.contains("<pasted_content id=");
        let was_wrapped = self.is_wrapped || opens;
        self.is_wrapped = was_wrapped && !line.contains("</pasted_content id=");
        let is_fence = line.trim_start().starts_with("```") && line.matches("```").count() == 1;
        self.is_fenced ^= is_fence && !was_wrapped;
        if was_wrapped || is_fence || self.is_fenced {
            (self.is_announced, self.is_in_output) = (false, false);
            return true;
        }
        // Pasted output runs to the next empty line. A diff continues past empty lines.
        let is_diff_line = line.starts_with([' ', '+', '-']);
        self.has_diff = line.starts_with("@@ -")
            || (self.has_diff && (self.is_in_output || line.is_empty() || is_diff_line));
        if line.is_empty() {
            self.is_in_output = false;
        } else {
            self.is_in_output |=
                self.is_announced || starts_paste(line) || (self.has_diff && is_diff_line);
            self.is_announced = !self.is_in_output && announces_paste(line);
        }
        self.is_in_output
    }
}

fn announces_paste(line: &str) -> bool {
    line.ends_with([':', '：'])
        && pattern!(concat!(
            r"(?i-u:(?:\b(?:here|this|get|got|getting|see|below|following|past[a-z]+|from|full)\b(?u:.){0,40}|^(?:the )?)",
            r"\b(?:logs?|output|errors?|trace(?:back)?|warnings?|e-?mail|readme|ticket|article|comment|message)",
            r"(?: [a-z]+){0,3}|\b(?:says|said|wrote|prints|printed|shows)):$",
            r"|(?i-u:translate|summari[sz]e|proofread|reword|rephrase).*:$|(?:翻[译譯成]|总结|總結|润色|번역|요약).*[:：]$",
            r"|(?:日志|日誌|报错|報錯|输出|輸出|堆栈|邮件|原文|로그|에러|오류|출력|메일).{0,8}[:：]$"
        ))
        .is_match(line)
}

fn starts_paste(line: &str) -> bool {
    pattern!(concat!(
        r"^(?:diff --git |@@ -[0-9]|(?:\+\+\+|---) [^ ]+/|Traceback \(|[=_]{5}|\$ ",
        // The ways in which a log line starts: a date and time, a time, or a level.
        r"|\[?(?:[0-9]{2,4}[-/][0-9]{2}[-/][0-9]{2,4}[T ]|[A-Z][a-z]{2} [ 0-9]?[0-9] |[IWEF][0-9]{4} )[0-9]{2}:",
        r"|\[?[0-9]{2}:[0-9]{2}:[0-9]{2}|\[(?:ERROR|WARN|WARNING|INFO|DEBUG|error|warn|warning|info|debug)\]",
        r"|(?:time|level|ts)=|(?:[0-9]{1,3}\.){3}[0-9]{1,3} - |(?:npm (?:WARN|warn|error|notice)|hint:|remote:) )"
    ))
    .is_match(line)
}

fn is_prose(line: &str) -> bool {
    let is_marked = pattern!(concat!(
        r"^(?:\t| {4}|\s*(?:[>|{}<+]|#+ |//|/\*|at [^ ]+[(:]|E {3})|\[(?:REDACTED|cut):[^\]]*\]$",
        r"|[A-Za-z0-9_.]*(?:Error|Exception|error\[[A-Za-z0-9-]+\]|^error|^warning|^fatal|^panic):|(?:ERROR|WARN|INFO|DEBUG|FAILED|FAIL|npm ERR!) )",
        r#"|^["“「『].{40,}["”」』]$|^[^ ]*[/\\][^ \p{Han}]*$|^(?:const|let|var) [A-Za-z_$][A-Za-z0-9_]* = |\(at <?[^ ]+:[0-9]+\)$"#,
        r"|[{;]$|^\s*[A-Za-z_][A-Za-z0-9_.]*(?: [+:]?= |\(.*\)$)|^[^ ]+\.[a-z]+:[0-9]+:"
    ));
    let (letters, all) = line
        .chars()
        .filter(|c| !c.is_whitespace())
        .fold((0, 0), |(letters, all), c| {
            (letters + usize::from(c.is_alphanumeric()), all + 1)
        });
    letters > 0 && letters * 5 >= all * 3 && !is_marked.is_match(line)
}

fn sentences(line: &str, offset: usize) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut start = 0;
    for end in pattern!(r#"[.!?]+["”')*]*(?: +|$)|[。！？]+[”」）*]* *"#).find_iter(line) {
        let before = &line[start..end.start()];
        let last_word = before.rsplit([' ', '(']).next().unwrap_or(before);
        let is_abbreviation =
            ["e.g", "i.e", "vs", "etc", "cf", "approx", "incl"].contains(&last_word);
        if !is_abbreviation && !before.is_empty() {
            spans.push(offset + start..offset + line[..end.end()].trim_end().len());
            start = end.end();
        }
    }
    spans.extend((start < line.len()).then_some(offset + start..offset + line.len()));
    spans
}

/// The length in characters, where a CJK character counts as two because it carries about twice the
/// information.
pub fn length(text: &str) -> usize {
    text.chars().map(width).sum()
}

/// What one character adds to [`length`].
pub fn width(c: char) -> usize {
    if c >= '\u{2e80}' { 2 } else { 1 }
}

pub fn is_question(sentence: &str) -> bool {
    sentence
        .trim_end_matches(['!', '！', ' ', ')', '*'])
        .ends_with(['?', '？'])
}

/// The text on one line, without Markdown's emphasis and link targets.
pub fn plain(text: &str) -> String {
    let text = pattern!(r"\[([^\]\n]+)\]\([^) \n]+\)").replace_all(text, "$1");
    let text = pattern!(r"(?m)^ *#+ |\*\*([^*\n]+)\*\*").replace_all(&text, "$1");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
