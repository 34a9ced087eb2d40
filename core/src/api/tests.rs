//! Tests of what the public API does not show: how many SQL statements a call runs, and whether the
//! HNSW graph answered a search.

use super::MemoryStore;
use crate::model::Filter;
use crate::recall::{List, Search};
use crate::storage::trace::{Trace, traced};
use crate::write::NewFragment;

const WIDTH: usize = 384;

fn scratch_store() -> (tempfile::TempDir, MemoryStore) {
    let folder = tempfile::tempdir().unwrap();
    let builder = MemoryStore::builder()
        .path(folder.path().join("test.db"))
        .project("test");
    (
        folder,
        builder.model(format!("external:{WIDTH}")).open().unwrap(),
    )
}

/// Generates vectors that resemble real embeddings: they span few dimensions, and share a large
/// common component.
fn vectors(seed: u64) -> impl FnMut() -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut random = move |width| {
        (0..width)
            .map(|_| rng.f32() + rng.f32() + rng.f32() - 1.5)
            .collect::<Vec<f32>>()
    };
    let axes: Vec<_> = (0..24).map(|_| random(WIDTH)).collect();
    move || {
        let mut shares = random(axes.len());
        shares[0] = 2.0;
        (0..WIDTH)
            .map(|place| {
                axes.iter()
                    .zip(&shares)
                    .map(|(axis, share)| axis[place] * share)
                    .sum()
            })
            .collect()
    }
}

#[track_caller]
fn assert_at_most(trace: &Trace, budget: usize) {
    assert!(
        (3..=budget).contains(&trace.statements.len()),
        "{} statements: {:#?}",
        trace.statements.len(),
        trace.statements
    );
}

#[test]
fn reads_run_a_fixed_number_of_statements() {
    let (_folder, store) = scratch_store();
    let mut vector = vectors(1);
    let mut note = |number: usize| {
        NewFragment::new(format!(
            "note {number} on the cache of service {}",
            number % 37
        ))
        .session(format!("session {}", number / 20))
        .peer("ada")
        .vector(vector())
    };
    store.add_many((0..3000).map(&mut note)).unwrap();
    store
        .scoped("global")
        .unwrap()
        .add_many((0..200).map(&mut note))
        .unwrap();
    let query = note(0).vector.unwrap();
    let search = |text: &str, limit: usize, touch: bool| {
        let (found, trace) = traced(|| {
            store
                .search(
                    Search::new(text)
                        .vector(query.clone())
                        .limit(limit)
                        .touch(touch),
                )
                .unwrap()
        });
        assert_eq!(found.hits.len(), limit);
        trace
    };

    // The first search loads the index, and one after a write brings it up to date. Each bound allows a
    // second batch of records, for when fading changes the order.
    assert_at_most(&search("cache of service 7", 10, false), 16);
    store.add(note(3000)).unwrap();
    assert_at_most(&search("cache of service 7 today", 10, false), 16);
    for limit in [1, 10, 100] {
        assert_at_most(&search("cache of service 9", limit, false), 12);
    }
    // The first write of use after a durable write runs an extra statement, to turn off the
    // connection's syncing.
    search("cache of service 9", 10, true);
    assert_at_most(&search("cache of service 9", 10, true), 16);

    let (listed, trace) = traced(|| {
        store
            .list(List::new().limit(200).filter(Filter::new().peer("ada")))
            .unwrap()
            .count()
    });
    assert_eq!(listed, 200);
    assert_at_most(&trace, 10);
}

#[cfg(feature = "hnsw")]
#[test]
fn the_graph_alone_finds_what_an_exact_search_finds() {
    let (_folder, store) = scratch_store();
    let mut vector = vectors(5);
    let stored: Vec<_> = (0..4096).map(|_| vector()).collect();
    store
        .add_many(stored.iter().enumerate().map(|(number, vector)| {
            NewFragment::new(number.to_string())
                .key(number.to_string())
                .vector(vector.clone())
        }))
        .unwrap();
    let nearest = |query: &[f32]| {
        let (found, trace) = traced(|| {
            store
                .search(Search::near(query).limit(10).touch(false))
                .unwrap()
        });
        let numbers: Vec<usize> = found
            .hits
            .iter()
            .map(|hit| hit.fragment.content.parse().unwrap())
            .collect();
        (numbers, trace.scanned_blocks)
    };
    let wait_for_graph = || {
        let is_built = (0..6000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            nearest(&stored[0]).1 == 0
        });
        assert!(is_built, "the graph never covered all blocks");
    };
    assert!(
        nearest(&stored[0]).1 >= 4,
        "without a graph, every block is scanned"
    );
    store.set_config("index", "hnsw", false).unwrap();
    wait_for_graph();

    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let mut matched = 0;
    let mut answered = 0;
    // A search scans instead while the builder still holds the graph's lock.
    for query in std::iter::repeat_with(vector).take(1000) {
        let (found, 0) = nearest(&query) else {
            continue;
        };
        let mut exact: Vec<_> = stored
            .iter()
            .map(|vector| dot(vector, &query) / dot(vector, vector).sqrt())
            .zip(0..)
            .collect();
        exact.sort_by(|a: &(f32, usize), b| b.0.total_cmp(&a.0));
        matched += exact[..10]
            .iter()
            .filter(|(_, number)| found.contains(number))
            .count();
        answered += 1;
        if answered == 100 {
            break;
        }
    }
    assert!(
        answered == 100 && matched >= 970,
        "{answered} searches found {matched} of 1000"
    );

    // The graph reflects a deletion and a changed vector.
    store.delete(crate::model::Target::key("7")).unwrap();
    store
        .update(
            crate::model::Target::key("8"),
            crate::write::Edit::new().vector(stored[7].clone()),
        )
        .unwrap();
    wait_for_graph();
    let (found, _) = nearest(&stored[7]);
    assert!(found[0] == 8 && !found.contains(&7), "{found:?}");
}
