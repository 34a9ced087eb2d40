//! What a user settles by answering the agent: with a "yes", a pick, an answer in a dialog, or by
//! approving a plan.

use super::answer;
use super::statements::Statement;
use super::wording::Labels;
use crate::capture::classify::{REPLIES, UTTERANCES};
use crate::capture::event::{PLAN_APPROVED, read_answer_line};
use crate::capture::markers;
use crate::capture::offers::{Offer, alternatives_in, recommends};
use crate::model::Turn;
use crate::text::prose::Span;
use crate::text::{Words, prose, truncate};

const CHOICE_CHARACTERS: usize = 320;
const PLAN_CHARACTERS: usize = 480;
/// A reply to an open question is its answer only if it is this short.
const SHORT_ANSWER: usize = 60;
/// From this probability, what was agreed to is one action and no lasting choice.
const ONE_OFF_SHARE: f32 = 0.6;
/// The probability of being a proposal that a bare request for leave needs.
const LASTING_SHARE: f32 = 0.15;

/// The statements that the user's `text` settles. `reply` is the agent's turn before it, and
/// `request` the user's before that.
pub fn settled_by(text: &str, reply: Option<&Turn>, request: Option<&Turn>) -> Vec<Statement> {
    let mut statements = dialog_answers(text);
    if let Some(reply) = reply.filter(|_| statements.is_empty()) {
        let was_asked = request.is_some_and(|request| markers::asks(&request.text));
        let exchange = Exchange {
            answer: text,
            reply,
            was_asked,
        };
        statements.extend(if text == PLAN_APPROVED {
            exchange.plan()
        } else {
            exchange.settled()
        });
    }
    statements
}

fn dialog_answers(text: &str) -> Vec<Statement> {
    let mut statements = Vec::new();
    let mut start = 0;
    for line in text.split('\n') {
        if let Some((question, answer)) = read_answer_line(line)
            && (!is_one_off(question) || UTTERANCES.by_wording(answer).is_worth_keeping())
        {
            let content = format!("{question} → {}", truncate(answer, CHOICE_CHARACTERS));
            statements.push(Statement::settling(
                content,
                text,
                start..start + line.len(),
            ));
        }
        start += line.len() + 1;
    }
    statements
}

fn is_one_off(proposal: &str) -> bool {
    REPLIES
        .by_wording(proposal)
        .probability_of(&["offer", "progress"])
        >= ONE_OFF_SHARE
}

struct Exchange<'a> {
    answer: &'a str,
    reply: &'a Turn,
    /// Whether the reply answers a question of the user's.
    was_asked: bool,
}

impl Exchange<'_> {
    fn words(&self, span: &Span) -> &str {
        self.reply.text[span.clone()].trim()
    }

    fn lines(&self, spans: &[&Span]) -> String {
        spans
            .iter()
            .map(|span| self.words(span))
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn settled(&self) -> Option<Statement> {
        let offer = Offer::in_reply(&self.reply.text);
        // What the agent did not ask for is answered only by a turn that says little else.
        let is_terse = answer::is_terse(self.answer);
        let is_choice =
            offer.asks_for_choice || (is_terse && (offer.names_choice || self.was_asked));
        if !offer.options.is_empty() && (is_choice || is_terse) {
            let chosen = self
                .chosen(&offer, &offer.options, is_choice)
                .or_else(|| self.own_choice(&offer));
            if chosen.is_some() || offer.asks_for_choice {
                return chosen;
            }
        }
        let alternatives = alternatives_in(&self.reply.text);
        let is_open = offer.question.is_some()
            || (!offer.proposal.is_empty() && !answer::adds_something(self.answer));
        if !is_open {
            return self
                .chosen(&offer, &alternatives, is_choice)
                .filter(|_| is_terse);
        }
        self.chosen(&offer, &alternatives, true)
            .or_else(|| self.agreed(&offer))
            .or_else(|| self.answered(&offer))
    }

    /// An answer that turns all options down for something else.
    fn own_choice(&self, offer: &Offer) -> Option<Statement> {
        let (_, own) = self
            .answer
            .split_once([',', '，', '.', '。'])
            .filter(|_| answer::rejects_all(self.answer))?;
        let own = answer::first_clauses(own);
        let rejected: Vec<&Span> = offer.options.iter().collect();
        (Words::of(own).len() >= 2 && !markers::asks(own)).then(|| {
            let content = format!(
                "{}: {}",
                Labels::of(own).chose,
                truncate(own, CHOICE_CHARACTERS)
            );
            Statement::settling(content, self.answer, 0..self.answer.len())
                .on_proposal(self.reply, &self.lines(&rejected))
        })
    }

    /// The options that the answer picks. Unless `is_choice`, the list may be just a list.
    fn chosen(&self, offer: &Offer, spans: &[Span], is_choice: bool) -> Option<Statement> {
        let options: Vec<&str> = spans.iter().map(|span| self.words(span)).collect();
        let mut pick = answer::pick(self.answer, &options, is_choice);
        let recommended = self.recommended(offer, &options).filter(|_| is_choice);
        if pick.wants_other && pick.rejected.is_empty() {
            pick.rejected.extend(recommended.or(Some(0)));
        }
        if pick.chosen.is_empty() {
            let mut left: Vec<usize> = (0..options.len())
                .filter(|at| !pick.rejected.contains(at))
                .collect();
            if left.len() != 1 || !is_choice {
                let leaves_it = answer::agrees(self.answer) || answer::defers(self.answer);
                left.retain(|at| leaves_it && recommended == Some(*at));
            }
            pick.chosen = left;
        }
        let texts: Vec<String> = pick
            .chosen
            .iter()
            .map(|at| option_text(options[*at]))
            .collect();
        let text = texts.join("; ");
        let chosen: Vec<&Span> = pick.chosen.iter().map(|at| &spans[*at]).collect();
        // The steps of a how-to are numbered as options are.
        let is_step =
            pattern!(r"(?i)^(?:go to|click|open|navigate|copy|paste|scroll|log in|sign in) ");
        (!text.is_empty() && !is_one_off(&text) && !is_step.is_match(&text))
            .then(|| self.statement(Labels::of(&text).chose, &text, &chosen))
    }

    fn recommended(&self, offer: &Offer, options: &[&str]) -> Option<usize> {
        let advice = offer
            .proposal
            .iter()
            .map(|span| self.words(span))
            .filter(|words| recommends(words));
        let named = advice.filter_map(|words| {
            let by_label = answer::pick(words, options, false).chosen.first().copied();
            let named_at = |option: &str| {
                let name = option_text(option).to_lowercase();
                let name = name
                    .split([':', '：', '(', '（', ',', '，'])
                    .next()?
                    .trim()
                    .to_owned();
                words.to_lowercase().find(&name)
            };
            let by_name = || {
                (0..options.len())
                    .filter_map(|at| Some((named_at(options[at])?, at)))
                    .min()
            };
            let by_place = || {
                let places = [["former", "前者", "전자"], ["latter", "后者", "후자"]];
                places
                    .iter()
                    .position(|names| names.iter().any(|name| words.contains(name)))
            };
            by_label.or_else(|| Some(by_name()?.1)).or_else(by_place)
        });
        named
            .chain(options.iter().position(|option| recommends(option)))
            .next()
    }

    /// The proposal that the answer agrees to.
    fn agreed(&self, offer: &Offer) -> Option<Statement> {
        if !answer::agrees(self.answer) {
            return None;
        }
        // "Shall I go ahead?" says nothing by itself.
        let has_substance = |span: &&Span| Words::of(self.words(span)).len() >= 4;
        let mut spans: Vec<&Span> = offer
            .proposal
            .iter()
            .filter(has_substance)
            .take(2)
            .collect();
        if spans.is_empty() {
            let asks_leave = pattern!(
                r"(?i)shall|should|want|like|ok|good|go ahead|proceed|work for|agree|how about|要|可以|行吗|好吗|怎么样|如何|까요|나요|래요"
            );
            let question = offer
                .question
                .as_ref()
                .filter(|span| asks_leave.is_match(self.words(span)))?;
            let span = Some(question)
                .filter(has_substance)
                .or(offer.before_question.as_ref())?;
            let is_lasting = REPLIES
                .by_wording(self.words(span))
                .probability_of(&["proposal"])
                >= LASTING_SHARE;
            spans.extend(is_lasting.then_some(span));
        }
        let text = prose::plain(&self.lines(&spans));
        if text.is_empty() || is_one_off(&text) {
            return None;
        }
        let text = with_users_number(&text, answer::first_clauses(self.answer));
        Some(self.statement(Labels::of(&text).agreed, &text, &spans))
    }

    /// A short answer to an open question about a lasting choice.
    fn answered(&self, offer: &Offer) -> Option<Statement> {
        let span = offer.question.as_ref()?;
        let question = prose::plain(self.words(span));
        let is_open = pattern!(r"(?i)^(?:which|what|where|how (?:many|long|often|much))|哪|多少|多久|什么|어느|어떤|몇|얼마|어디|뭐로").is_match(&question);
        let is_answer = prose::length(self.answer) <= SHORT_ANSWER
            && UTTERANCES.by_wording(self.answer).probability_of(&[
                "question",
                "command",
                "temporary",
            ]) < 0.5
            && !crate::capture::is_small_talk(self.answer);
        let is_lasting = REPLIES.by_wording(&question).probability_of(&["proposal"]) >= 0.4;
        (is_open && is_answer && is_lasting).then(|| {
            let content = format!("{question} → {}", prose::plain(self.answer));
            Statement::settling(content, self.answer, 0..self.answer.len())
                .on_proposal(self.reply, self.words(span))
        })
    }

    /// A plan's title, and as many of its steps as fit, with those that decide something first.
    fn plan(&self) -> Option<Statement> {
        let plan = &self.reply.text;
        let title = plan.lines().find(|line| !line.trim().is_empty())?;
        let mut steps: Vec<(f32, Span)> = prose::sentence_spans(plan)
            .into_iter()
            .filter(|span| {
                !title.contains(self.words(span)) && Words::of(self.words(span)).len() >= 3
            })
            .take(60)
            .map(|span| {
                let words = self.words(&span);
                (
                    UTTERANCES.by_wording(words).keep()
                        + REPLIES.by_wording(words).probability_of(&["proposal"]),
                    span,
                )
            })
            .collect();
        steps.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut left = PLAN_CHARACTERS.saturating_sub(title.chars().count());
        steps.retain(|(_, span)| {
            left.checked_sub(self.words(span).chars().count() + 2)
                .inspect(|rest| left = *rest)
                .is_some()
        });
        steps.sort_by_key(|(_, span)| span.start);
        let quoted: Vec<&str> = [title]
            .into_iter()
            .chain(steps.iter().map(|(_, span)| self.words(span)))
            .collect();
        let lines: Vec<String> = quoted
            .iter()
            .map(|line| truncate(&prose::plain(line), PLAN_CHARACTERS).into_owned())
            .collect();
        let content = format!("{}: {}", Labels::of(plan).plan, lines.join("\n- "));
        Some(
            Statement::settling(content, self.answer, 0..self.answer.len())
                .on_proposal(self.reply, &quoted.join("\n")),
        )
    }

    fn statement(&self, label: &str, text: &str, proposal: &[&Span]) -> Statement {
        let labels = Labels::of(text);
        let answer = answer::first_clauses(self.answer);
        let start = self.answer.find(answer).unwrap_or(0);
        let mut content = format!("{label}: {}", truncate(text, CHOICE_CHARACTERS));
        if answer::adds_something(answer) {
            content += &format!(
                "\n{}: {}",
                labels.user_said,
                truncate(answer, CHOICE_CHARACTERS / 2)
            );
        }
        Statement::settling(content, self.answer, start..start + answer.len())
            .on_proposal(self.reply, &self.lines(proposal))
    }
}

/// An option as one line of prose, without its code.
fn option_text(option: &str) -> String {
    let prose: String = option.split("```").step_by(2).collect();
    let parts = prose
        .split(['\n', '|'])
        .map(|part| prose::plain(part).replace("**", ""));
    let parts: Vec<String> = parts
        .map(|part| part.trim_matches([' ', ':', '：', '-', '*']).to_owned())
        .filter(|part| !part.is_empty())
        .collect();
    match parts.split_first() {
        Some((name, rest)) if !rest.is_empty() => format!("{name}: {}", rest.join("; ")),
        _ => parts.concat(),
    }
}

/// The proposal with the number that the user gave in place of its own, as in "ok, but 20s".
fn with_users_number(proposal: &str, answer: &str) -> String {
    let quantity = pattern!(concat!(
        r"[0-9][0-9.,]*(?: ?(?:%|(?i-u:(?:ms|s|secs?|seconds?|m|mins?|minutes?|h|hours?|days?|weeks?|months?|[kmg]i?b)\b))",
        r"| ?(?:秒|分钟|小时|天|周|个月|초|분|시간|일|주|개월))?"
    ));
    let numbers = |text| -> Vec<_> {
        let is_part_of_name =
            |text: &str, at: usize| text[..at].ends_with(|c: char| c.is_ascii_alphabetic());
        quantity
            .find_iter(text)
            .filter(|found| !is_part_of_name(text, found.start()))
            .collect()
    };
    let amends =
        pattern!(r"(?i)but|make it|though|instead|不过|不過|但|改成|改为|근데|대신|단,|다만|지만")
            .is_match(answer);
    match (&numbers(proposal)[..], &numbers(answer)[..]) {
        ([old], [new]) if amends => {
            let is_bare = new
                .as_str()
                .ends_with(|c: char| c.is_ascii_digit() || ".,".contains(c));
            let digits = old
                .as_str()
                .find(|c: char| !c.is_ascii_digit() && !".,".contains(c))
                .filter(|_| is_bare);
            let end = digits.map_or(old.end(), |digits| old.start() + digits);
            format!(
                "{}{}{}",
                &proposal[..old.start()],
                new.as_str().trim_end_matches(['.', ',']),
                &proposal[end..]
            )
        }
        (_, [_, ..]) if amends && !answer::adds_something(answer) => {
            format!("{proposal} → {answer}")
        }
        _ => proposal.to_owned(),
    }
}
