use memcore::{NewFragment, Origin};
use serde_json::json;

use crate::support::*;

#[test]
fn a_setting_reaches_other_handles_and_a_project_may_differ() {
    let (scratch, store) = fresh("none");
    let other = scratch.open().scoped("other").unwrap();
    assert_eq!(
        code(other.add(NewFragment::new("text").kind("runbook"))),
        "invalid_input"
    );
    store.set_config("half_life.runbook", 30, false).unwrap();
    add(&other, NewFragment::new("text").kind("runbook"));

    store.set_config("recall.limit", "2", false).unwrap();
    store.set_config("recall.limit", 3, true).unwrap();
    let limits = [&store, &other]
        .map(|store| store.get_config("recall.limit").unwrap())
        .map(|setting| (setting.value, setting.origin));
    assert_eq!(
        limits,
        [(json!(3), Origin::Project), (json!(2), Origin::Store)]
    );
    store
        .add_many((0..9).map(|number| format!("note {number}")))
        .unwrap();
    assert_eq!(found(&store, "note").len(), 3);
}

#[test]
fn nonsense_is_refused() {
    let (_scratch, store) = fresh("none");
    let before = store.config().unwrap();
    for (name, value) in [
        ("recall.limit", "0"),
        ("recall.limit", "1.5"),
        ("forget.threshold", "2"),
        ("forget.strength", "NaN"),
        ("filter_patterns", "(unclosed"),
        ("filter_patterns", "x*"),
        ("half_life.todo", "0"),
        ("half_life.Bad Name", "3"),
        ("index", "btree"),
        ("model", "english"),
        ("forget.treshold", "0.1"),
    ] {
        assert_eq!(
            code(store.set_config(name, value, false)),
            "invalid_input",
            "{name} = {value}"
        );
    }
    assert_eq!(
        code(store.set_config("filter_patterns", "x", true)),
        "invalid_input"
    );
    assert_eq!(store.config().unwrap(), before);
}

#[test]
fn edited_text_is_applied_whole_or_not_at_all() {
    let (_scratch, store) = fresh("none");
    let text = store.config_text(false).unwrap();
    let edited = text.replace("recall.limit = 5", "recall.limit = 7") + "half_life.runbook = inf\n";
    assert_eq!(
        code(store.apply_config_text(
            &text,
            &edited.replace("forget.strength = 1", "forget.strength = -1"),
            false
        )),
        "invalid_input"
    );
    assert_eq!(store.config_text(false).unwrap(), text);
    assert_eq!(
        store.apply_config_text(&text, &edited, false).unwrap(),
        ["half_life.runbook", "recall.limit"]
    );
    assert_eq!(store.get_config("half_life.runbook").unwrap().value, "inf");
}
