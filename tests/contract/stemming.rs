//! A word finds its other forms, in languages besides English.

use memcore::{Mode, Search};

use crate::support::*;

#[test]
fn a_keyword_finds_its_inflected_forms() {
    let cases = [
        ("заказ", "Мы храним заказы в базе"),
        ("طلبات", "نحفظ الطلبات في القاعدة"),
        ("Bestellung", "Die Bestellungen werden nachts exportiert"),
        ("déployer", "Les services sont déployés le vendredi"),
        (
            "redémarrage",
            "Nous évitons les redémarrages pendant la nuit",
        ),
        ("guardar", "Guardamos los pedidos en Postgres"),
    ];
    // Once in the tail, and once sealed into a block.
    for filler in [0, 100] {
        let (_scratch, store) = fresh("none");
        store.add_many(cases.map(|(_, note)| note)).unwrap();
        store
            .add_many((0..filler).map(|number| format!("filler {number}")))
            .unwrap();
        for (query, note) in cases {
            let search = Search::new(query).mode(Mode::Keyword);
            assert_eq!(found(&store, search), [note], "{query}, {filler}");
        }
    }
}

#[test]
fn english_text_is_not_stemmed_as_the_language_of_its_neighbours() {
    let (_scratch, store) = fresh("none");
    let german = "Die Bestellungen werden nachts exportiert";
    store
        .add_many([german, "The corn is stored in the barn"])
        .unwrap();
    // German would take -er for an ending.
    assert_eq!(found(&store, "corner"), NONE);
    assert_eq!(found(&store, "Bestellung"), [german]);
}
