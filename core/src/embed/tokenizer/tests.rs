use super::*;
use crate::embed::hub::Repository;
use crate::model::presets::{MULTILINGUAL, MULTILINGUAL_V1};

fn assert_same_tokens(source: &Path, texts: &[&str]) -> SpecialTokens {
    let whole = tokenizers::Tokenizer::from_file(source).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let special = prepare(source, folder.path()).unwrap();
    let ours = Tokenizer::load(folder.path()).unwrap();
    assert!(!matches!(ours.vocabulary, Vocabulary::InRules));
    for text in texts {
        assert_eq!(
            ours.encode(&[text]).unwrap()[0],
            whole.encode(*text, false).unwrap().get_ids(),
            "{text}"
        );
    }
    special
}

#[test]
fn a_mapped_vocabulary_segments_text_as_the_whole_one_does() {
    let texts = [
        "We chose PostgreSQL 16, and it's   unbelievably fast.",
        "当时选的哪个关系型数据库？",
        "캐시는  레디스를\n사용한다",
        "ｶﾅ ＡＢＣ café 🦀 \u{10ffff}\u{10fffe} x",
        "fn main() {\n\t\tlet xs = vec![12345678];\r\n}\n\n\n",
        "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa ========================",
        "",
    ];
    let watch = crate::support::Watch::default();
    for (preset, frame) in [
        (&MULTILINGUAL_V1, [0, 2]),
        (&MULTILINGUAL, [179_934, 179_938]),
    ] {
        let folder = Repository::open(preset.repository, false, &watch)
            .unwrap()
            .pinned(preset)
            .unwrap();
        let special = assert_same_tokens(&folder.join(RULES_FILE), &texts);
        assert_eq!([special.before, special.after].concat(), frame);
    }
}

#[test]
fn added_tokens_byte_fallback_and_unknown_characters_are_as_in_the_library() {
    let pieces = [
        "<unk>", "a", "b", "ab", "aab", "<0xC3>", "<0xA9>", "  ", "   ",
    ];
    let added = |id: usize| json!({"id": id, "content": pieces[id], "special": false, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false});
    let vocabulary: serde_json::Map<_, _> = pieces
        .iter()
        .zip(0..)
        .map(|(piece, id)| (piece.to_string(), json!(id)))
        .collect();
    let rules = json!({
        "version": "1.0", "added_tokens": [added(7), added(8)],
        "model": {"type": "BPE", "vocab": vocabulary, "merges": ["a b", "a ab"], "unk_token": "<unk>", "fuse_unk": true, "byte_fallback": true},
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, rules.to_string()).unwrap();
    assert_same_tokens(file.path(), &["aabab", "aéb", "a字字b", "ab     ab  "]);
}
