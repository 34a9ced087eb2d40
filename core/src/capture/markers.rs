//! Words that plainly mark what a remark is. A classifier's opinion counts for less without them.

use crate::text::prose;

/// Puts work off until later.
pub fn defers_work(text: &str) -> bool {
    pattern!(concat!(
        r"(?i)(?-u:\b)(?:todo|to-do|to do:|note to self|remind me|follow-?up|backlog|at some point|eventually|some ?day|sometime|another (?:day|time)|not (?:today|now|this (?:week|sprint))",
        r"|(?:for|until|till) later|later on|^later|after (?:the )?(?:launch|release|demo)|before (?:the )?(?:launch|release)|on the (?:[a-z]+ )?list|some other (?:day|time)|come back to|next (?:week|sprint|month|quarter)|put off|can wait|on hold|park(?:ed)? (?:it|that|this)|still (?:need|have) to|when (?:we|i) (?:get|have) (?:time|a chance))(?-u:\b)",
        r"|待办|待辦|回头|回頭|以后再|之后再|之後要|改天|下周再|下週|先放|还没做|没做|还没补|提醒我|有空再",
        r"|보류|나중에|다음 ?(?:주|분기|스프린트)에|담에|담주|할 ?일|잊지 ?말고|언젠가"
    ))
    .is_match(text)
}

/// Says that work is finished or called off.
pub fn ends_work(text: &str) -> bool {
    pattern!(concat!(
        r"(?i)(?-u:\b)(?:done|did|finished|completed?|merged|shipped|landed|deployed|live|fixed|sorted|resolved|handled|implemented|in place|took care|taken care|knocked|wrapped up|at last",
        r"|(?:tick|cross|check|strike|mark)(?:ed)? (?:[a-z]+ ){0,4}off|close[sd]?|cancell?ed|dropp?(?:ed|ing)?|scrap(?:ped)?|forget|moot|not happening|not doing|off the list|no need|no longer|any ?more|wont|won['’]t",
        r"|(?:is|are|was|were|been|got|i|we|[a-z]+['’](?:s|ve))(?: (?:all|now|already|finally|just))? [a-z]+(?:ed|en|lt|nt|ote))(?-u:\b)|✅",
        r"|完|好了|搞定|已|上线了|取消|不做|不用.{0,6}了|不需要了|砍|划掉|解决|[补加改修写换迁删]了",
        r"|끝|완료|[했됐왔뒀줬았었였렸쳤겼냈놨]|마침|해결|처리|취소|안 ?하기로|접[자음]|[함됨]|필요 ?없"
    ))
    .is_match(text)
}

/// Says that something is different from before.
pub fn marks_change(text: &str) -> bool {
    pattern!(concat!(
        r"(?i)[^.,!] now(?-u:\b)|^now (?:we|it|the|our)|(?-u:\b)(?:from (?:here|today|this)|misspoke|correction|going forward|these days|nowadays|as of|starting|any ?more|no longer|instead|actually|after all|scrap|scratch|ditch|stop (?:using|[a-z]+ing)|new (?:rule|policy|convention|plan|limit|default)|the old|took over|taken over|takes over",
        r"|(?:chang|switch|mov|migrat|replac|swapp?|rais|lower|bump|increas|reduc|extend|shorten|dropp?|renam|relocat|doubl|halv|retir|tighten|relax)(?:e|es|s|ed|ing)?|(?:up|down|back) to|cut (?:it |that )?to|make (?:it|that))(?-u:\b)",
        r"|[^修]改|^改|换|換|挪|迁|遷|搬|[调調][到成为整高低大小了]|升|降|涨|提到|提高|延长|缩短|放宽|以后|以後|今后|现在|現在|[日天月周]起|不再|不用|接手",
        r"|바[꾸꿨꿔꿈뀌뀜뀐]|변경|옮[기겼겨김]|이전|전환|교체|갈아|이제|앞으로|부터|늘[리렸려림]|줄[이였여임]|올[리렸려림]|낮[추췄춰춤]|대신|말고|더 ?이상|조정"
    ))
    .is_match(text)
}

/// Says that one thing has taken the place of another.
pub fn marks_swap(text: &str) -> bool {
    pattern!(r"(?i)(?-u:)(?:switched|swapped|replaced|migrated|moved (?:over )?to|took over|the old)(?-u:)|换成|換成|改用|改成|原来那|바꿨|갈아탔|교체했")
        .is_match(text)
}

/// Is for this once, or only supposed.
pub fn is_passing(text: &str) -> bool {
    pattern!(concat!(
        r"(?i)(?-u:\b)(?:(?:just|only) (?:for )?(?:this (?:once|time|run|one)|now|today|a (?:sec|second|minute|moment))|(?:just|only) (?:want )?to (?:see|check|test) (?:if|whether)|this (?:once|time only)|for this (?:answer|reply|one|run|message) only|temporar(?:y|ily)|for the next [a-z0-9]+ (?:min|hour)[a-z]*",
        r"|hypothetical(?:ly)?|what if|suppose|imagine|pretend|thinking (?:out loud|aloud)|out of curiosity|just curious|daydream[a-z]*|in theory|if we (?:had|were|ever))(?-u:\b)",
        r"|就这一?次|就這一?次|这次先|這次先|临时|臨時|暂时|暫時|假如|假设|假設|如果哪天|要是哪天|纯属|純粹|纯粹|随便想|好奇",
        r"|오늘[은만] |이번만|이번 한 ?번|임시로|잠깐만|잠시만|만약|가정|상상|그냥 궁금|혹시라도"
    ))
    .is_match(text)
}

/// Asks about the project's past or its ways, so that an earlier conversation is likely to matter.
pub fn refers_back(text: &str) -> bool {
    pattern!(concat!(
        r"(?i)(?-u:\b)(?:did|was|were|had to|happened|remind me|again|still|already|these days|last (?:time|week)|earlier|originally|ended? up|settled?|decided?|agreed?|our|(?:do|does|are|have|should|can) we|this (?:app|project|repo|codebase))(?-u:\b)",
        r"|之前|上次|当时|當時|后来|最后|来着|來著|我们|我們|咱们|还是不是|过吗",
        r"|우리|저희|전에|지난|저번|그때|아직|결국|[했었였았됐][지더나는어죠]"
    ))
    .is_match(text)
}

/// Asks something, with or without a question mark.
pub fn asks(text: &str) -> bool {
    prose::is_question(text)
        || pattern!(concat!(
            r"(?i)(?:^|[,.] )(?:(?:so|and|ok|but|btw) )?(?:how (?:many|much|to)|(?:what|how|why|where|which|who)(?:['’]?s| (?:[a-z]+ )?(?:is|are|do|does|did|should|can|would|was))|(?:is|are) (?:the|there|it|this|that|we)|(?:does|can|could|should) (?:the|it|this|we|you|i))(?-u:\b)[^,.;]*$",
            r"|[吗嗎]$|(?:有啥|有什么|怎么办|怎么做|是啥|是多少|哪个|为啥)[^，。]{0,8}$|(?:[할될을일]까요?|나요|인가요?|(?:몇|뭐|뭘|어디|왜|언제)[^.,]{0,12}(?:임|야|지|냐|니|죠))$"
        ))
        .is_match(text.trim_end_matches(['.', ' ']))
}

/// Says that some of the work is left.
pub fn leaves_work(text: &str) -> bool {
    pattern!(concat!(
        r"(?i)(?-u:\b)(?:but|still|yet|half|halfway|partly|partial[a-z]*|rest|remain[a-z]*|left|started|progress|draft|so far|except|[0-9]+ of|(?:one|two|three|four|five) of|not (?:done|finished)|will|tomorrow|waiting|almost|nearly|soon|about to|(?:when|once|until|whether|if|unless|after|before) [^,.]*(?: (?:is|are|gets?|has|have)|['’]s) (?:been |all )?(?:done|finished|completed?|merged|shipped|landed|deployed|live|ready|fixed|implemented|in place)|(?:are|is|have|has)n['’]?t)(?-u:\b)",
        r"|还[没差有在剩得]|還[沒差有]|一半|部分|剩|只|先|但|不过|没[做有完]|开始|快[要做完好搞写]|几乎|幾乎|差不多|即将|即將|马上|馬上|是否|(?:^|[，。 ])等.{0,12}[完好]|[完好]了?(?:之后|以后|后|後|再|告诉|的话)|거의|곧|[나되하치내]면|는지|아직|일부|절반|반만|남[았음아은]|나머지|지만|못|시작|중[이임]"
    ))
    .is_match(text)
}

/// Holds a text to work on, in quotes after a colon.
pub fn quotes_text(text: &str) -> bool {
    pattern!(r#"[:：] ?["“「『][^"”」』]{15,}"#).is_match(text)
}

/// Lays down a rule or a choice.
pub fn sets_rule(text: &str) -> bool {
    pattern!(r"(?i)(?-u:\b)(?:always|never|from now on|going forward|don['’]?t (?:ever|use)|do not (?:ever|use)|we (?:use|decided|chose|settled|agreed)|i prefer)(?-u:\b)|一律|统一|永远|以后|决定|禁止|항상|절대|앞으로|하기로|무조건")
        .is_match(text)
}

/// Introduces a list of things that are forbidden or were turned down.
pub fn forbids_list(lead_in: &str) -> bool {
    pattern!(concat!(
        r"(?i)(?-u:\b)(?:not|never|avoid|forbidden|banned|prohibited|rejected|ruled out|deprecated|no longer|anti-?patterns?|dont|donts)(?-u:\b)|n['’]ts?(?-u:\b)",
        r"|禁止|严禁|嚴禁|不要|不许|不許|不能|不得|不准|不可|避免|否决|否決|放弃|放棄|금지|하지 ?[마말않]|말 것|안 ?[되돼된]|피[해할하]"
    ))
    .is_match(lead_in)
}

/// Whether each text is about another part of a system, such as the frontend and the backend. To
/// move something to a part is to give it a new value.
pub fn names_other_part(earlier: &str, later: &str) -> bool {
    let part = pattern!(concat!(
        r"(?i)(to (?:the )?|[到至成])?(?:(?-u:\b)(?:(front-?end)|(back-?end)|(staging)|(prod|production)|(ios)|(android))(?-u:\b)",
        r"|(前端|프론트(?:엔드)?)|(后端|後端|백엔드)|(预发|預發|스테이징)|(生产|生產|线上|프로덕션)|(아이폰)|(安卓|안드로이드))(으?로)?"
    ));
    const PARTS: usize = 6;
    let parts_of = |text: &str| -> Vec<usize> {
        let named = part.captures_iter(text).filter(|found| {
            let is_destination = found.get(1).or(found.get(2 * PARTS + 2)).is_some();
            !is_destination
        });
        named
            .filter_map(|found| (0..2 * PARTS).find(|group| found.get(group + 2).is_some()))
            .map(|group| group % PARTS)
            .collect()
    };
    let (earlier, later) = (parts_of(earlier), parts_of(later));
    // The parts come in pairs.
    earlier.iter().any(|part| later.contains(&(part ^ 1)))
        && !earlier.iter().any(|part| later.contains(part))
}
