//! How a hit in a long fragment is shown.

use crate::Shell;

#[test]
fn search_shows_the_passage_that_matches() {
    let shell = Shell::new();
    let padding = "Nothing of note happened here. ".repeat(60);
    let document = format!("Début. {padding}The puppy needs a walk. {padding}The end.");
    shell.add(&format!("'{document}'"));
    shell.add("'The kitten sleeps'");

    let text = shell.text("search puppy");
    assert!(
        text.contains("The puppy needs a walk") && text.contains('…') && !text.contains("Début"),
        "{text}"
    );
    let hit = shell.json("search puppy")["hits"][0].take();
    assert_eq!(hit["fragment"]["content"], document.as_str());
    let [start, end] =
        ["start", "end"].map(|field| hit["passage"][field].as_u64().unwrap() as usize);
    let passage: String = document.chars().take(end).skip(start).collect();
    assert_eq!(hit["passage"]["text"], passage.as_str());
    assert!(passage.contains("puppy"));

    assert!(shell.json("search kitten")["hits"][0]["passage"].is_null());
}
