//! Detects a reversal, such as "we're dropping Redis after all", and decides which earlier
//! statement it retracts.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::support::builtin_regex;
use crate::text::prose;
use crate::text::query::query_terms;

/// In `PATTERNS`, `X` stands for the thing that is given up. It matches this Latin-script name, or
/// a word in the pattern's own script.
const LATIN: &str = r"[A-Za-z][A-Za-z0-9_.+#/-]*(?: [A-Za-z0-9][A-Za-z0-9_.+#/-]*){0,3}";

/// Each pattern, and whether it is explicit: whether it implies by itself that `X` was in use.
const PATTERNS: [(&str, bool); 12] = [
    (
        r"(?:dropp(?:ing|ed)|drop|ditch(?:ing|ed)?|scrap(?:ping|ped)?|abandon(?:ing|ed)?|retir(?:e|ing|ed)|(?:get|getting|got) rid of|giv(?:e|ing) up on|gave up on|(?:we['’]re|we are) removing|no longer (?:use|using|want|need|on)|stop(?:ped|ping)? using|(?:mov|migrat|switch)[a-z]* (?:away from|off of|off|from|back from)|replac[a-z]+) X",
        true,
    ),
    (
        r"(?:switch|mov|migrat)[a-z]* (?:back )?to [^,.;]{1,40} from X",
        true,
    ),
    (
        r"(?:^|[,:;] )X (?:is|are) (?:out|gone|off the table)(?:$|[,.;!]| after| now)",
        true,
    ),
    (
        r"(?:(?:not|[a-z]+n['’]t) (?:be |going to |gonna )?(?:us(?:e|ing)|going with|doing|keeping)|instead of|rather than|no more|forget(?: about)?) X",
        false,
    ),
    (
        r"(?:不再(?:使?用)?|放弃(?:使用)?|放棄|弃用|棄用|废弃|砍掉|下掉|去掉|移除|停用) ?X",
        true,
    ),
    (r"不(?:使?用|要|上|走|搞) ?X ?(?:做\p{Han}{1,6})?了", true),
    (
        r"X ?(?:缓存|方案)?(?:还是|還是|就|最后|最终|我们|咱们|决定|也|先)*(?:不(?:用|要|上|搞)了|作废|放弃了|弃用|下掉|去掉|砍掉|[换換改](?:成|为|用|回))",
        true,
    ),
    (r"[从從] ?X ?(?:换|換|改|迁|遷|切)", true),
    (r"不(?:使?用|要) ?X", false),
    (
        r"X ?(?:은|는|을|를|도)? (?:(?:결국|그냥|이제|더 ?이상|더는|역시|다) )*(?:버리|버렸|버립|빼기로|빼자|빼고|뺐|뺍니|뺀다|걷어|접기로|접었|접고|포기|폐기|그만 쓰|제거하기로|없애기로)|X ?에서 .{1,30}로 (?:바꾸|바꿨|바꿉|변경|전환|옮|갈아|교체)",
        true,
    ),
    (
        r"X ?(?:은|는|을|를|도)? (?:(?:결국|그냥|이제|더 ?이상|더는|역시) )*(?:안 ?(?:쓰|써|씁|쓴|씀|쓸)|(?:쓰|사용하)지 (?:않|말))",
        false,
    ),
    (r"X ?(?:대신|말고)", false),
];

/// Words that belong neither to the name of what is given up nor to its purpose.
const FILLER: &str = r"(?i)(?-u:\b)(?:after all|any ?more|actually|changed? (?:my|our) minds?|change of plans?|on second thought|from now on|for (?:now|good)|going forward|in the end|completely|entirely|altogether|decided|going|we['’]re|let['’]?s|i['’]m|now|okay|ok|so|just|using|use|instead|finally|today)(?-u:\b)|改主意|想了想|算了|还是|還是|最后|最终|决定|決定|我们|咱们|以后|之前|说的|彻底|结果|결국|역시|이제|그냥|우리|저희|앞으로|더 ?이상|생각";
const CHANGE_OF_MIND: &str = r"(?i)after all|any ?more|no more|actually|changed? (?:my|our) minds?|change of plan|second thought|scratch that|改主意|想了想|算了|还是|還是|결국|이제|더 ?이상|더는|생각.{0,3}바[뀌꿨]|역시|취소|번복";
/// Negates or hedges a reversal that follows it, as in "we're not dropping Redis".
const NEGATION_BEFORE: &str = r"(?i)(?:not|never|n['’]t|if|whether|might|maybe)(?: [a-z]+){0,2} $|(?:不会|不能|别|不要|如果|要是)$";
/// Articles and the like at the start of a name.
const LEADING_WORDS: &str = r"(?i)^(?:(?:the|our|an?|using|that|this|all|old) )*";
/// The first word that is no longer part of a name.
const END_OF_NAME: &str = r"(?i) (?:after|any ?more|for|in|on|as|to|and|with|because|since|from|now|it|we|so|but|is|are|was|completely|entirely|altogether|at)(?-u:\b)|\. ";
/// Captures the purpose that follows a name.
const PURPOSE: &str = r"(?i)^ (?:after all )?(?:for|in|as|on|from) ([^,.;]*?)(?: and | because | since |[,.;]|$)|^ ?做(\p{Han}{1,6}?)了";
/// Rejects the name that follows it, as in "Memcached over Redis".
const REJECTION_BEFORE: &str = r"(?:(?-u:\b)(?:no|not|never|without|over|than|instead of|avoid|drop[a-z]*|ditch[a-z]*|from|off|replac[a-z]*)|n['’]t)(?: (?:use|using|the|add|any|a))* $|(?:不|别|放弃|弃用|去掉|禁止|从)\p{Han}{0,2} ?$";
/// Rejects the name before it, in Korean or Chinese.
const REJECTION_AFTER: &str = r"^ ?(?:[은는을를도] )?(?:결국 |이제 )?(?:안 |말고|대신|쓰지 |버[리렸]|빼)|^ ?(?:还是)?不[用要上]";

static COMPILED: LazyLock<Vec<(Regex, bool)>> = LazyLock::new(|| {
    let compile = |(source, is_explicit): (&str, bool)| {
        let native = match source.chars().find(|c| !c.is_ascii() && *c != '’') {
            None => "",
            Some('가'..='힣') => "|[가-힣]{2,}?",
            Some(_) if source.ends_with('X') => r"|[\p{Han}--了吧]{2,8}",
            Some(_) => r"|\p{Han}{2,8}?",
        };
        let start = if native.is_empty() && !source.starts_with("(?:^") {
            r"(?-u:\b)"
        } else {
            ""
        };
        (
            builtin_regex(&format!(
                "(?i){start}{}",
                source.replace('X', &format!("({LATIN}{native})"))
            )),
            is_explicit,
        )
    };
    PATTERNS.map(compile).into()
});

/// A statement that gives something up.
#[derive(Debug)]
pub struct Reversal {
    /// The first word of what is given up, in lower case.
    pub word: String,
    terms: HashSet<u64>,
    /// The terms of the use for which it is given up, as in "for sessions".
    purpose: HashSet<u64>,
    is_explicit: bool,
    /// Whether the text marks a change of mind, as with "after all".
    pub is_change_of_mind: bool,
}

/// The effect of a reversal on an earlier statement.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReversalKind {
    /// The reversal clearly retracts it.
    TakesBack,
    /// The reversal may retract it; a person must decide.
    Doubts,
}

fn terms(text: &str) -> HashSet<u64> {
    let text = pattern!(FILLER).replace_all(text, " ");
    // `query_terms` requires function words if a text has no others. A dummy word prevents that.
    let all = query_terms(&format!("{text} 0"));
    all.into_iter()
        .filter(|term| term.is_required && term.text.chars().count() > 1)
        .map(|term| term.id)
        .collect()
}

impl Reversal {
    /// Parses a text as a reversal, if it is one.
    pub fn read(text: &str) -> Option<Self> {
        // Compiling the patterns takes milliseconds, which most statements need not pay.
        let hint = pattern!(
            r"(?i)drop|ditch|scrap|abandon|retir|rid of|up on|remov|no |stop|mov|migrat|switch|replac| out| gone| off|not |n['’]t|instead|rather|forget|[不放弃棄废砍下去移停换換改从從作버빼뺐뺍뺀걷접포폐그제없안않말대]|에서"
        );
        if !hint.is_match(text) {
            return None;
        }
        COMPILED.iter().find_map(|(regex, is_explicit)| {
            let found = regex.captures(text)?;
            let whole = found.get(0)?;
            let name = found.iter().skip(1).flatten().next()?;
            let is_negated = pattern!(NEGATION_BEFORE).is_match(&text[..whole.start()]);
            let lead = pattern!(LEADING_WORDS).find(name.as_str())?.end();
            let rest = &name.as_str()[lead..];
            let length = pattern!(END_OF_NAME)
                .find(rest)
                .map_or(rest.len(), |end| end.start());
            let named = pattern!(FILLER).replace_all(&rest[..length], " ");
            let after = &text[name.start() + lead + length..];
            let clause_before = text[..whole.start().min(name.start())]
                .rsplit([',', '，', '。', '.', ';', ':', '：'])
                .next()?;
            let starts_with_for = clause_before
                .trim_start()
                .to_lowercase()
                .starts_with("for ");
            let purpose = match pattern!(PURPOSE).captures(after) {
                Some(purpose) => purpose.iter().skip(1).flatten().next()?.as_str(),
                None if clause_before.is_ascii() && !starts_with_for => "",
                None => clause_before,
            };
            let is_change_of_mind = pattern!(CHANGE_OF_MIND).is_match(text);
            let reversal = Self {
                word: named
                    .split_whitespace()
                    .next()?
                    .trim_end_matches('.')
                    .to_lowercase(),
                terms: terms(&named),
                purpose: terms(purpose),
                is_explicit: *is_explicit || is_change_of_mind,
                is_change_of_mind,
            };
            (!is_negated && !reversal.terms.is_empty()).then_some(reversal)
        })
    }

    /// The effect on an earlier statement. `None` if that statement does not mention the thing, or
    /// rejects it too.
    pub fn effect_on(&self, earlier: &str) -> Option<ReversalKind> {
        let lower = earlier.to_lowercase();
        let earlier_terms = terms(earlier);
        let (before, after) = lower.split_once(&self.word)?;
        let rejects_it_too = pattern!(REJECTION_BEFORE).is_match(before)
            || pattern!(REJECTION_AFTER).is_match(after);
        if rejects_it_too || !terms(&self.word).is_subset(&earlier_terms) {
            return None;
        }
        // Neither of these is clearly retracted by dropping Redis: "Postgres, because Redis lost
        // data" only mentions it, and "Postgres and Redis" also decides something else.
        let is_in_reason = pattern!(r"because|since |因为|由于|때문").is_match(before)
            || prose::prose_lines(before).concat().len() > 1;
        let names = pattern!(r"[A-Z][A-Za-z0-9]+")
            .find_iter(earlier)
            .filter(|name| name.start() > 0 && !self.terms.is_superset(&terms(name.as_str())));
        let decides_more = names.count() > 0
            && pattern!(r" and |, with |和|以及|랑 |[와과] |하고 ").is_match(earlier);
        let is_same_purpose = self.purpose.is_empty() || !self.purpose.is_disjoint(&earlier_terms);
        let is_certain = self.is_explicit
            && self.terms.is_subset(&earlier_terms)
            && is_same_purpose
            && !is_in_reason
            && !decides_more;
        Some(if is_certain {
            ReversalKind::TakesBack
        } else {
            ReversalKind::Doubts
        })
    }
}
