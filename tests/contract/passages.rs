//! A long fragment is matched, shown and excerpted by its best passage.

use std::ops::Range;

use memcore::{ContextRequest, Edit, Inject, MemoryStore, Mode, Search, estimate_tokens};

use crate::support::*;

/// A fact, the dull steps that it is buried in, and two ways to ask for its paragraph.
struct Case {
    step: &'static str,
    fact: &'static str,
    /// The rest of the fact's paragraph.
    around: [&'static str; 2],
    keyword: &'static str,
    paraphrase: &'static str,
}

const ENGLISH: Case = Case {
    step: "Step # of the build compiles one more module and caches its output. ",
    fact: "The office puppy needs a walk at noon and a bowl of fresh water. ",
    around: [
        "She is a beagle of six months, and belongs to Ada. Her leash hangs by the door, and \
         the treats are in the top drawer. She sleeps in the basket under the window, and \
         chews any shoe that is left out. ",
        "She likes the park, but barks at cats and chases squirrels. Brush her coat after a \
         muddy outing, and never feed her chocolate. The vet gives her a vaccination each \
         spring.",
    ],
    keyword: "puppy",
    paraphrase: "how do we take care of our dog?",
};
const CHINESE: Case = Case {
    step: "构建的第#步会再编译一个模块，并把产物写入缓存。",
    fact: "办公室的小狗中午需要散步，还要给它换一碗清水。",
    around: [
        "它是一只六个月大的比格犬，主人是小王。牵引绳挂在门口，零食放在最上面的抽屉里。\
         它睡在窗户下面的窝里，看到没收好的鞋子就会咬。它很亲人，听到自己的名字就会摇着尾巴跑过来。",
        "它喜欢去公园，但见到猫就叫，还爱追松鼠。在外面玩得一身泥以后要给它梳毛，千万不要喂它吃巧克力。\
         每年春天兽医会给它打疫苗，顺便修剪指甲。",
    ],
    keyword: "小狗",
    paraphrase: "怎么照顾我们养的宠物？",
};
const KOREAN: Case = Case {
    step: "빌드의 #번째 단계는 모듈을 하나 더 컴파일하고 결과를 캐시에 넣는다. ",
    fact: "사무실 강아지는 정오에 산책을 시키고 물을 갈아 줘야 한다. ",
    around: [
        "여섯 달 된 비글이고 주인은 민수다. 목줄은 문 옆에 걸려 있고 간식은 맨 위 서랍에 있다. \
         창문 아래 바구니에서 자고, 치우지 않은 신발은 물어뜯는다. ",
        "공원을 좋아하지만 고양이를 보면 짖고 다람쥐를 쫓는다. 진흙탕에서 놀고 오면 털을 빗겨 주고, 초콜릿은 절대 먹이면 안 된다. \
         봄마다 수의사가 예방 접종을 한다.",
    ],
    keyword: "강아지",
    paraphrase: "애완동물 관리",
};

impl Case {
    fn steps(&self, numbers: Range<usize>) -> String {
        numbers
            .map(|number| self.step.replace('#', &number.to_string()))
            .collect()
    }

    /// The fact comes after this many steps. The crab is one code point, but two UTF-16 units.
    fn document(&self, depth: usize) -> String {
        let (before, after) = (self.steps(0..depth), self.steps(depth..depth + 30));
        let paragraph = self.around.join(self.fact);
        format!("🦀 {before}\n\n{paragraph}\n\n{}", after.trim_end())
    }
}

/// The passage of the best hit, which must stand in its fragment where it says.
fn best_passage(store: &MemoryStore, search: impl Into<Search>) -> String {
    let result = store.search(search).unwrap();
    let hit = result.hits.first().expect("a hit");
    let passage = hit.passage.as_ref().expect("a passage");
    let content: Vec<char> = hit.fragment.content.chars().collect();
    assert_eq!(
        String::from_iter(&content[passage.start..passage.end]),
        passage.text
    );
    assert!(passage.end - passage.start <= 800, "{passage:?}");
    passage.text.clone()
}

/// Adds enough notes to move the earlier ones from the tail into a block.
fn seal(store: &MemoryStore) {
    store
        .add_many((0..100).map(|number| format!("filler {number}")))
        .unwrap();
}

#[test]
fn a_keyword_deep_in_a_long_fragment_finds_its_passage() {
    let (_scratch, store) = fresh("none");
    let cases = [ENGLISH, CHINESE, KOREAN];
    store
        .add_many(cases.iter().map(|case| case.document(60)))
        .unwrap();
    for is_sealed in [false, true] {
        if is_sealed {
            seal(&store);
        }
        for case in &cases {
            assert_eq!(found(&store, case.keyword), [case.document(60)]);
            let passage = best_passage(&store, case.keyword);
            assert!(passage.contains(case.fact.trim()), "{passage}");
        }
    }
}

#[test]
fn a_paraphrase_finds_its_passage_deep_in_a_long_fragment() {
    for case in [ENGLISH, CHINESE, KOREAN] {
        let (_scratch, store) = fresh("multilingual");
        store
            .add_many([case.document(60), "Invoices are sent monthly".to_owned()])
            .unwrap();
        for mode in [Mode::Vector, Mode::Hybrid] {
            let passage = best_passage(&store, Search::new(case.paraphrase).mode(mode));
            let paragraph = case.around.join(case.fact);
            let sentences = paragraph.split_inclusive(['.', '。']);
            let shown = sentences.filter(|sentence| passage.contains(sentence.trim()));
            assert!(shown.count() >= 3, "{mode}: {passage}");
        }
    }
}

#[test]
fn a_stray_keyword_in_one_passage_does_not_hide_another_that_is_close_in_meaning() {
    let (_scratch, store) = fresh("multilingual");
    store
        .add_many([ENGLISH.document(60), "Invoices are sent monthly".to_owned()])
        .unwrap();
    for mode in [Mode::Vector, Mode::Hybrid] {
        let search = Search::new("how do we take care of our dog, step by step?").mode(mode);
        assert!(best_passage(&store, search).contains("puppy"), "{mode}");
    }
}

#[test]
fn a_short_fragment_has_no_passage() {
    let (_scratch, store) = fresh("none");
    store
        .add_many([ENGLISH.fact.to_owned(), ENGLISH.steps(0..8) + ENGLISH.fact])
        .unwrap();
    let hits = store.search("puppy").unwrap().hits;
    assert!(
        hits.len() == 2 && hits.iter().all(|hit| hit.passage.is_none()),
        "{hits:?}"
    );
}

#[test]
fn words_scattered_over_a_document_do_not_outrank_a_note_that_has_them_together() {
    let (_scratch, store) = fresh("none");
    let note = "After the audit we agreed to rotate the signing certificate of the gateway by hand";
    let scattered = ["rotate", "signing", "certificate", "gateway"]
        .map(|word| format!("{word}, {word}, {word}. {}", ENGLISH.steps(0..20)));
    store
        .add_many([note.to_owned(), scattered.concat()])
        .unwrap();
    for is_sealed in [false, true] {
        if is_sealed {
            seal(&store);
        }
        let hits = store
            .search("rotate gateway signing certificate")
            .unwrap()
            .hits;
        assert_eq!(hits[0].fragment.content, note);
        assert!(
            hits[1..].iter().all(|hit| hit.explain.coverage < Some(0.5)),
            "{hits:?}"
        );
    }
}

#[test]
fn a_fragment_with_many_matching_passages_is_one_hit_and_crowds_out_no_other() {
    let (_scratch, store) = fresh("none");
    let note = format!("{}It needs a rollback.", ENGLISH.steps(0..8));
    store
        .add_many([note.clone(), "Rollback, then rollback again. ".repeat(5000)])
        .unwrap();
    let hits = found(&store, "rollback");
    assert!(hits.len() == 2 && hits[1] == note);
}

#[test]
fn passages_follow_an_update_and_go_with_a_delete() {
    for is_sealed in [false, true] {
        let (_scratch, store) = fresh("none");
        let id = add(&store, ENGLISH.document(60));
        add(&store, KOREAN.document(40));
        if is_sealed {
            seal(&store);
        }
        let update = |text: String| store.update(&id, Edit::new().content(text)).unwrap();

        update(ENGLISH.document(15).replace("puppy", "kitten"));
        assert_eq!(found(&store, "puppy"), NONE);
        assert!(best_passage(&store, "kitten").contains("kitten"));

        update("A kitten lives here".to_owned());
        assert_eq!(store.search("kitten").unwrap().hits[0].passage, None);

        update(ENGLISH.document(90));
        assert!(best_passage(&store, "puppy").contains("puppy"));

        store.delete(&id).unwrap();
        assert_eq!(found(&store, "puppy"), NONE);
        assert!(best_passage(&store, KOREAN.keyword).contains(KOREAN.keyword));
    }
}

#[test]
fn context_and_inject_give_the_passage_as_an_excerpt() {
    let (_scratch, store) = fresh("none");
    let document = ENGLISH.document(200);
    let id = add(&store, document.as_str());
    store.set_config("recall.budget", 400, false).unwrap();
    for context in [
        store.context(ContextRequest::from("puppy walk").budget(400)),
        store.inject(Inject::new("s").prompt("when does the puppy need a walk?")),
    ] {
        let context = context.unwrap();
        let text = &context.text;
        assert!(
            text.contains(&id)
                && text.contains(", excerpt] …")
                && text.contains(ENGLISH.fact.trim()),
            "{text}"
        );
        assert!(estimate_tokens(text) <= 400, "{text}");
        assert_eq!(context.omitted, 0);
        assert_eq!(context.fragments[0].content, document);
    }
}

#[test]
fn a_session_that_has_seen_one_excerpt_still_gets_another() {
    let (_scratch, store) = fresh("none");
    add(
        &store,
        ENGLISH.document(200) + " The zeppelin is moored outside.",
    );
    let inject = |prompt: &str| store.inject(Inject::new("s").prompt(prompt)).unwrap().text;
    assert!(inject("when does the puppy need a walk?").contains("puppy"));
    assert_eq!(inject("when does the puppy need a walk?"), "");
    assert!(inject("where is the zeppelin moored?").contains("zeppelin"));
}

#[test]
fn a_long_answer_gives_its_start_within_any_fair_budget() {
    let (_scratch, store) = fresh("none");
    let id = add(
        &store,
        format!("Rollback procedure: {}", "drain the node. ".repeat(900)),
    );
    let assert_shown = |text: &str| {
        assert!(
            text.contains(&id) && text.contains(", excerpt] Rollback procedure: drain the node."),
            "{text}"
        )
    };
    assert_shown(&store.context("rollback procedure").unwrap().text);
    for budget in [90, 150, 1000] {
        let request = ContextRequest::from("rollback procedure").budget(budget);
        let text = store.context(request).unwrap().text;
        assert_shown(&text);
        assert!(estimate_tokens(&text) <= budget, "{text}");
    }
    let request = Inject::new("s").prompt("what is the rollback procedure?");
    let text = store.inject(request.max_length(300)).unwrap().text;
    assert_shown(&text);
    assert!(text.encode_utf16().count() <= 300, "{text}");
}

#[test]
fn a_long_fragment_is_given_whole_if_the_budget_allows() {
    let (_scratch, store) = fresh("none");
    add(&store, ENGLISH.document(20));
    let text = store
        .context(ContextRequest::from("puppy").budget(5000))
        .unwrap()
        .text;
    assert!(
        text.contains("Step 0 of") && text.contains("Step 49 of") && !text.contains("excerpt"),
        "{text}"
    );
}

#[test]
fn a_copy_of_deleted_text_is_reported_though_it_spans_passages() {
    let sentences = |form: &str| -> String {
        (0..60)
            .map(|number| form.replace('#', &number.to_string()))
            .collect()
    };
    for text in [
        sentences("Vendor v# holds the contract c#. "),
        sentences("供应商#号持有合同。") + "到期后作废",
        // Nothing separates these words, so a passage ends inside one.
        format!("The path is {} for now", sentences("part#/piece#-")),
    ] {
        for is_sealed in [false, true] {
            let (_scratch, store) = fresh("none");
            add(
                &store,
                format!("{}{text} {}", ENGLISH.steps(0..15), ENGLISH.steps(15..30)),
            );
            if is_sealed {
                seal(&store);
            }
            let deleted = store.delete(&add(&store, text.as_str())).unwrap();
            assert_eq!(deleted.places(), ["fragments"], "{text}");
        }
    }
}
