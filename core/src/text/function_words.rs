//! Function words (stop words) in English, Chinese, Japanese and Korean, and irregular English
//! forms.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

const ENGLISH: &str = "a about after again all also am an and any are as at be because been \
    before being both but by can could did do does doing done during each for from had has have \
    having he her here hers him his how i if in into is it its just may me might more most much \
    must my no nor not of on once only or other our ours own please s same shall she should so \
    some such than that the their theirs them then there these they this those through to too \
    until us very was we were what when where whether which while who whom whose why will with \
    would you your yours";

/// Irregular forms that a stemmer cannot reduce to their base, as `form:base`.
const IRREGULAR: &str = "ate:eat became:become began:begin begun:begin bought:buy broke:break \
    broken:break brought:bring built:build came:come caught:catch children:child chose:choose \
    chosen:choose drew:draw drawn:draw drove:drive driven:drive eaten:eat fell:fall felt:feel \
    flew:fly forgot:forget forgotten:forget found:find froze:freeze frozen:freeze gave:give \
    given:give gone:go got:get grew:grow grown:grow heard:hear held:hold hid:hide hidden:hide \
    hung:hang indices:index kept:keep knew:know known:know led:lead lost:lose made:make \
    meant:mean met:meet paid:pay ran:run rebuilt:rebuild rewrote:rewrite rewritten:rewrite \
    said:say saw:see seen:see sent:send shown:show sold:sell spent:spend spoke:speak \
    spoken:speak taken:take taught:teach thought:think threw:throw thrown:throw told:tell \
    took:take understood:understand went:go won:win wrote:write written:write";

/// Longer words come first, so that each is matched whole.
const UNSPACED: &str = "为什么 是什么 怎么样 什么样 什么 怎么 怎样 如何 哪个 哪些 哪里 哪儿 多少 \
    是否 我们 你们 他们 这个 那个 请问 一下 的 了 吗 呢 吧 啊 是 在 和 与 把 被 我 你 他 她 它 \
    这 那 哪 谁 有 ですか ます です は が を に の で と も か";

const KOREAN_WORDS: &str = "무엇 무슨 뭐 뭘 뭐야 뭔가 어디 어디서 언제 누구 누가 왜 어떻게 어떤 \
    어느 얼마 얼마나 몇 우리 그 이 저 것 수 좀 및 등";

const KOREAN_ENDINGS: &str = "이었는가 하였는가 했습니다 되었는가 에서는 으로는 입니까 입니다 \
    합니다 했는가 하는가 되는가 인가요 하나요 했나요 에서 에게 으로 까지 부터 보다 처럼 에는 \
    인가 일까 한다 했다 이다 된다 하는 하고 해야 했지 해요 나요 는가 은 는 이 가 을 를 의 에 로 \
    와 과 도 만";

pub fn is_english(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| ENGLISH.split(' ').collect());
    word.len() <= 7 && WORDS.contains(word)
}

pub fn base_form(word: &str) -> &str {
    static BASES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        IRREGULAR
            .split(' ')
            .filter_map(|pair| pair.split_once(':'))
            .collect()
    });
    BASES.get(word).copied().unwrap_or(word)
}

/// For each character of Chinese or Japanese text, whether it is part of a function word.
pub fn mark_unspaced(run: &str) -> Vec<bool> {
    static WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| UNSPACED.split(' ').collect());
    let mut marks = Vec::new();
    let mut function_until = 0;
    for (at, _) in run.char_indices() {
        if at >= function_until {
            function_until = at
                + WORDS
                    .iter()
                    .find(|word| run[at..].starts_with(**word))
                    .map_or(0, |word| word.len());
        }
        marks.push(at < function_until);
    }
    marks
}

/// For each syllable of a Korean word, whether it is part of a particle, an ending or a question
/// word.
pub fn mark_hangul(word: &str) -> Vec<bool> {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| KOREAN_WORDS.split(' ').collect());
    static ENDINGS: LazyLock<Vec<&str>> = LazyLock::new(|| KOREAN_ENDINGS.split(' ').collect());
    let stem = ENDINGS
        .iter()
        .find_map(|ending| word.strip_suffix(ending))
        .unwrap_or(word);
    let stem_end = if WORDS.contains(word) || WORDS.contains(stem) {
        0
    } else {
        stem.len()
    };
    word.char_indices().map(|(at, _)| at >= stem_end).collect()
}
