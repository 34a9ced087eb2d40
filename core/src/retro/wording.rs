//! Cuts a request and a reply down to the words worth reading later. No word is added.

use crate::text::{prose, truncate};

const OUTCOME_CHARACTERS: usize = 240;

/// The request without an opening such as "OK, so".
pub fn plain_request(request: &str) -> String {
    let opening = pattern!(
        r"(?i)^(?:(?:ok|okay|well|yes|yes please|yeah|yep|great|good|nice|cool|fine|alright|hmm+|oh|ah|thanks)[,.!]+ +(?:(?:so|and|but),? +)?|(?:好的?|嗯+|行)[，,。！]\s*|(?:네|응|좋아요?|그래)[,.!] +)+"
    );
    let rest = opening.replace(request, "");
    without_markup(if prose::length(&rest) >= 10 {
        &rest
    } else {
        request
    })
}

/// The message, if it briefly picks an option, as in "let's go with Postgres". It says too little
/// to be a memory alone, but the reply gives the context.
pub fn choice_in(message: &str) -> Option<&str> {
    let choice = pattern!(concat!(
        r"(?i)(?:^|[,.] )(?:(?:let['’]s|we['’]ll|we will|i['’]ll) (?:do|use|pick|take|go with|stick with|switch to)|go with) (?:[^\s,?]+ ?){1,4}$",
        r"|(?:就|还是)[用选].{1,20}$|\S로 (?:하자|가자|합시다|갑시다|하죠|가죠|할게요?)[.!]?$"
    ));
    let is_empty_or_unsure =
        pattern!(r"(?i) (?:it|that|this|so|both|all|them|the rest)[.!]?$|[?？吗]|\n");
    Some(message.trim()).filter(|text| {
        prose::length(text) <= 80 && choice.is_match(text) && !is_empty_or_unsure.is_match(text)
    })
}

/// The first informative sentences of a reply, or of its summary section. Skips filler and
/// announcements of what the agent is about to do.
pub fn gist(reply: &str) -> Option<String> {
    let is_filler = pattern!(concat!(
        r"(?i)^(?:(?:now|next|first|finally|so|ok|okay|actually|wait|but|and),? )*(?:let me|let's|i'll|i will|i'm going to|i need to|i should|i can see|i see|i understand|looking at|",
        r"you're (?:absolutely )?right|you are (?:absolutely )?right|here's|here is|here are|would you like|do you want|let me know|api error|no response)",
        r"|^(?:好的|让我|我来|现在我|接下来|알겠습니다|네,? )|(?:겠습니다|볼게요)[.!]?$|[?？]$"
    ));
    let lead_in = pattern!(
        r"(?i)(?:[,.]? (?:here's|here is|with the following|as follows).*|(?: by| that| which| to| including| with)?[:：])$"
    );
    // Cut the reply at a list of options, since the user may take none of them.
    let reply = pattern!(r"(?im)^[#* ]*(?:option|方案|옵션)(?: ?[1a一]|s?\**[:：]\**\s*$)")
        .find(reply)
        .map_or(reply, |option| &reply[..option.start()]);
    let closing = pattern!(
        r"(?im)^(?:#+ |\*\*)(?:summary|takeaways?|conclusion|总结|结论|요약|결론)[:：*]*\s*$"
    );
    let reply = closing
        .find_iter(reply)
        .last()
        .map_or(reply, |heading| &reply[heading.end()..]);
    let mut gist = String::new();
    for line in prose::prose_lines(reply).into_iter().take(6) {
        for span in line {
            let whole = without_markup(&reply[span.clone()]);
            let own = lead_in.replace(&whole, "");
            let items = if whole.ends_with([':', '：']) {
                list_at(&reply[span.end..])
            } else {
                Vec::new()
            };
            let is_unfinished =
                whole.ends_with(':') && pattern!(r"(?i) (?:is|are|was|were|be)$").is_match(&own);
            if prose::length(&own) < 20
                || is_filler.is_match(&own)
                || (is_unfinished && items.is_empty())
            {
                continue;
            }
            let sentence = if items.is_empty() {
                own.into_owned()
            } else {
                format!("{whole} {}", items.join("; "))
            };
            if !gist.is_empty()
                && gist.chars().count() + sentence.chars().count() > OUTCOME_CHARACTERS
            {
                break;
            }
            gist = format!("{gist} {sentence}");
        }
        if !gist.is_empty() {
            break;
        }
    }
    (!gist.is_empty()).then(|| truncate(gist.trim(), OUTCOME_CHARACTERS).into_owned())
}

/// The items of the list that the text starts with, without those nested in them.
fn list_at(text: &str) -> Vec<String> {
    let lines = text
        .lines()
        .filter(|line| !line.trim_matches(['*', ' ', '\r']).is_empty() && !line.starts_with("  "));
    let items = lines.map_while(|line| pattern!(r"^(?:[-*•]|[0-9]+[.)]) +(.+)").captures(line));
    items
        .take(6)
        .map(|item| {
            without_markup(&item[1])
                .trim_end_matches([':', '.', '。', ' ', '\r'])
                .to_owned()
        })
        .collect()
}

/// Replaces each Markdown link with its label, and removes bold markers.
fn without_markup(text: &str) -> String {
    pattern!(r"\[([^\[\]]+)\]\([^()\s]+\)")
        .replace_all(text, "$1")
        .replace("**", "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lead_in_gets_its_list_or_goes() {
        let listed = "For a small site, the simplest options are:\n\n1. **Vite** - fast.\n   - nested\n2. [esbuild](https://e.dev)\n\nMore.";
        assert_eq!(
            gist(listed).unwrap(),
            "For a small site, the simplest options are: Vite - fast; esbuild"
        );
        assert_eq!(gist("The command that you need is:\n```sh\nls\n```"), None);
        assert_eq!(
            gist("I fixed it in [main.rs](src/main.rs#L4) by:\n```\nx\n```").unwrap(),
            "I fixed it in main.rs"
        );
    }

    #[test]
    fn a_choice_names_what_was_chosen() {
        let chosen = [
            "fine, let's go with Postgres",
            "那就用 Redis 吧",
            "그럼 레디스로 하자",
        ];
        assert_eq!(chosen.map(choice_in), chosen.map(Some));
        assert_eq!(
            [
                "ok, let's do it",
                "let's use Redis?",
                "let's make it faster"
            ]
            .map(choice_in),
            [None; 3]
        );
    }

    #[test]
    fn a_request_loses_only_its_opening() {
        assert_eq!(
            plain_request("OK, so add an index to orders"),
            "add an index to orders"
        );
        assert_eq!(
            plain_request("好的，给订单表加一个索引"),
            "给订单表加一个索引"
        );
        assert_eq!(
            plain_request("Good names are missing here"),
            "Good names are missing here"
        );
    }
}
