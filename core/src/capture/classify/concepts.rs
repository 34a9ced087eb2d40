//! The ideas that a request not to remember is made of. There are too many ways to word each for
//! the examples to cover, so they are listed here, and the classifier learns how they combine.

/// Each idea's wordings, separated by `|`. A space stands for the edge of a word.
const CONCEPTS: [&str; 11] = [
    // Not
    " dont | not | never | no | none | nothing | shouldnt | mustnt | wont | neednt | without | out of | off | stop | pause | skip | refrain | didnt | isnt | wasnt | cant | zero |停止|暂停|唔好|别|別|不|勿|无需|無需|甭|没|지 마|지마|말아|말고|말 것|말자|안 |않|없|금지|빼|ㄴㄴ|노노|멈춰|중지|제외|꺼",
    // Keep
    " remember| memori| save| saving | stor| record| note| noting | keep| kept | retain| log | logg| hold on| persist| captur| writ| file | carry| learn| stick| jot | preserv| retention| memory | end up| ends up|记|記|存|留|写进|寫進|收录|기억|저장|기록|남기|남겨|남지|메모|적지|적어|보관|외우|담아|담지",
    // Erase
    " forget| forgot| erase| wipe| scrub| purge| delet| remov| strike| scratch| unsay| unhear| unlearn| discard| drop | expunge| redact| retract| take back| pretend | clear |忘|删|刪|抹|擦|清|撤回|收回|当没|當沒|当我没|當我沒|잊|지워|지우|삭제|없던|못 들은|못 본|취소|날려",
    // The agent's memory
    " your memor| your note| your record| your log| your history| from memory| to memory| in memory| into memory| of memory| long term| longterm| memories| memcore| future session| future conversation| next session| later session|记忆|記憶|长期|長期|笔记|筆記|脑子|腦|메모리|기억에|기억으로|장기|머릿속|노트에",
    // What is said now
    " this message| this one | this part| this bit| what im | about to | what follows| the following| next message| im telling| tell you|这句|這句|这条|這條|這則|这段|這段|这话|這話|这事|這件事|这件事|下面|接下来|接下來|이 말|이 얘기|이 내용|이 메시지|이건|이거|지금 하는|지금 말",
    // What was said before
    " i said| i just | i told| i mentioned| ive told| ive said| i pasted| i shared| i typed| i wrote| i sent| said that| told you| last message| previous message| earlier| i never |刚才|剛才|刚刚|剛剛|刚说|我说|我說|上一|之前说|前面|上面|방금|아까|내가 한|제가 한|말한|말씀드린|얘기한|앞서|위에",
    // The whole conversation
    " conversation| convo| chat | this session| whole session| todays session| entire session| the session| this thread| we discuss| we talk| we say| we said| from now| today | tonight |对话|對話|会话|會話|聊|这次|這次|这轮|這輪|今天|本次|대화|세션|채팅|오늘|이번",
    // Secret
    " between us| between you| between ourselves| off the record| off the books| confiden| in private| privately| private | secret | incognito| your eyes| your ears| to yourself| personal| sensitive| ephemeral| unrecorded|保密|私下|私事|隐私|隱私|秘密|无痕|無痕|悄悄|你知我知|知道就|听听就|聽聽就|敏感|비밀|우리끼리|너만|오프 더|오프더|시크릿|사적|개인적|민감|듣기만|듣고",
    // Software that stores things
    " database| db | table| disk| cache| cookie| localstorage| redis| file | files | logs | commit| branch| server| endpoint| the app| the user| users | browser| api | buffer| heap| ram | column| row| repo| test| bucket| queue| field| function| widget|数据库|資料庫|表|磁盘|缓存|快取|日志|日誌|文件|檔案|接口|用户|用戶|内存|記憶體|提交|字段|浏览器|디비|테이블|캐시|로그|파일|서버|사용자|유저|커밋|브라우저|디스크|필드|함수",
    // Not knowing, and reminders
    " i dont remember| i cant remember| i forg| i always forg| i keep forg| do you remember| note that | dont forget| do not forget| remember to | remember when|不记得|不記得|记不|記不|别忘|別忘|不要忘|我忘|记得|기억 안 나|기억이 안|기억나|잊지 마|잊지 말|까먹|깜빡",
    // This
    " this | that | it |这|這|那|그거|그건|이 ",
];

/// How many numbers describe the ideas in a text.
pub const MEASURES: usize = CONCEPTS.len() * (CONCEPTS.len() + 1) / 2;

fn present(text: &str) -> [bool; CONCEPTS.len()] {
    let letters = text.to_lowercase().replace(['\'', '’'], "");
    let words = format!(" {} ", letters.replace(|c: char| !c.is_alphanumeric(), " "));
    CONCEPTS.map(|wordings| wordings.split('|').any(|wording| words.contains(wording)))
}

/// For each idea and each pair of ideas, whether the text has it.
pub fn measures(text: &str) -> Vec<f32> {
    let present = present(text);
    let pairs = (0..present.len()).flat_map(|first| {
        (first..present.len()).map(move |second| present[first] && present[second])
    });
    pairs
        .map(|has_both| if has_both { 0.3 } else { 0.0 })
        .collect()
}

/// Whether the text has the makings of a request not to remember. Without them, a high score only
/// means that the text is unlike all examples.
pub fn could_opt_out(text: &str) -> bool {
    let [
        not,
        keep,
        erase,
        memory,
        _,
        _,
        conversation,
        secret,
        _,
        not_knowing,
        _,
    ] = present(text);
    (not && (keep || conversation)) || (erase && !not_knowing) || memory || secret
}
