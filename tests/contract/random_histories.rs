//! Seeded random conversations, documents, reviews and erasures, on a store and on a plain model, which
//! must agree. So must a reader of the feed of changes, and every kind of copy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fastrand::Rng;
use memcore::{
    ChangeKind, Changes, Example, Export, Filter, Import, Ingest, MemoryStore, Message, Mirror,
    Mode, NewFragment, Review, ReviewFinding, Search, Status, SyncRequest, Verdict,
};
use serde_json::json;

use crate::support::*;

const PROJECTS: [&str; 2] = ["a", "b"];
const PEERS: [&str; 3] = ["ana", "bo", "cy"];
const FINDINGS: [&str; 3] = [
    "The loop is unbounded",
    "A lock is held",
    "The name is unclear",
];

/// Each text has a word of its own, by which it is searched for.
struct Memory {
    id: String,
    project: &'static str,
    peer: Option<&'static str>,
    word: String,
    rank: u8,
    examples: Vec<String>,
    votes: BTreeMap<u8, bool>,
}

impl Memory {
    fn is_rejected(&self) -> bool {
        let against = self.votes.values().filter(|helped| !**helped).count();
        against >= 3 && against * 4 >= self.votes.len() * 3
    }
}

struct Exchange {
    project: &'static str,
    session: String,
    peer: &'static str,
    word: String,
}

#[derive(Default)]
struct Plain {
    memories: Vec<Memory>,
    exchanges: Vec<Exchange>,
    /// The words of each document's sections. The folder is mirrored into the first project.
    documents: BTreeMap<String, Vec<String>>,
    mirrored: BTreeSet<String>,
    verdicts: BTreeMap<(&'static str, &'static str), Verdict>,
    /// Every word that was ever stored, and those of them that were deleted.
    words: Vec<String>,
    deleted: Vec<String>,
}

impl Plain {
    fn new_word(&mut self, rng: &mut Rng) -> String {
        let letters: String = (0..7).map(|_| rng.lowercase()).collect();
        self.words.push(format!("q{letters}x"));
        format!("q{letters}x")
    }

    fn delete(&mut self, memory: impl Fn(&Memory) -> bool, exchange: impl Fn(&Exchange) -> bool) {
        for gone in self.memories.extract_if(.., |each| memory(each)) {
            self.deleted
                .extend(gone.examples.into_iter().chain([gone.word]));
        }
        let exchanges = self.exchanges.extract_if(.., |each| exchange(each));
        self.deleted.extend(exchanges.map(|gone| gone.word));
    }
}

fn pick<T: Copy>(rng: &mut Rng, among: &[T]) -> T {
    among[rng.usize(..among.len())]
}

fn add_memory(rng: &mut Rng, store: &MemoryStore, project: &'static str, plain: &mut Plain) {
    let (word, rank) = (plain.new_word(rng), rng.u8(..10));
    let peer = rng.bool().then(|| pick(rng, &PEERS));
    // A long one is stored as several passages.
    let padding = "Nothing else is of note here. ".repeat(pick(rng, &[0, 0, 80]));
    let mut new = NewFragment::new(format!("{padding}Prefer {word}")).metadata("rank", rank);
    new.peer = peer.map(str::to_owned);
    plain.memories.push(Memory {
        id: add(store, new),
        project,
        peer,
        word,
        rank,
        examples: Vec::new(),
        votes: BTreeMap::new(),
    });
}

fn converse(rng: &mut Rng, store: &MemoryStore, project: &'static str, plain: &mut Plain) {
    let (word, peer) = (plain.new_word(rng), pick(rng, &PEERS));
    // A deleted session takes no more turns, so names are used for a while only.
    let session = format!("s{}-{}", plain.deleted.len(), rng.u8(..3));
    let messages = [
        Message::user(format!("What does the job called {word} do at night?")),
        Message::assistant(format!("The job {word} sends the invoices of the day.")),
    ];
    store
        .ingest(Ingest::new(messages).session(&session).peer(peer))
        .unwrap();
    plain.exchanges.push(Exchange {
        project,
        session,
        peer,
        word,
    });
}

fn edit_documents(rng: &mut Rng, store: &MemoryStore, folder: &Path, plain: &mut Plain) {
    let [name, other] = [(); 2].map(|()| format!("{}.md", rng.u8(..5)));
    let mut words = plain.documents.remove(&name).unwrap_or_default();
    match rng.u8(..6) {
        0 => {}
        1 => drop(plain.documents.insert(other, words)),
        change => {
            if change == 2 && !words.is_empty() {
                words.remove(rng.usize(..words.len()));
            }
            words.insert(rng.usize(..=words.len()), plain.new_word(rng));
            plain.documents.insert(name, words);
        }
    }
    let _ = std::fs::remove_dir_all(folder);
    write(
        folder,
        "index.md",
        "# Index\n\nAn empty folder would be refused.\n",
    );
    for (name, words) in &plain.documents {
        let section = |word| format!("## About {word}\n\nThe part {word} has an owner.\n\n");
        write(folder, name, words.iter().map(section).collect::<String>());
    }
    let project = store.scoped(PROJECTS[0]).unwrap();
    project.mirror(folder, &Mirror::new()).unwrap();
    plain.mirrored = plain.documents.values().flatten().cloned().collect();
}

fn step(rng: &mut Rng, store: &MemoryStore, folder: &Path, plain: &mut Plain) {
    let project = pick(rng, &PROJECTS);
    let scoped = store.scoped(project).unwrap();
    let is_usable = |memory: &Memory| memory.project == project && !memory.is_rejected();
    let usable = (0..plain.memories.len()).filter(|index| is_usable(&plain.memories[*index]));
    // The oldest are chosen most, so that their votes add up.
    let chosen = rng.choice(usable.take(4).collect::<Vec<_>>());
    match (rng.u8(..100), chosen) {
        (0..20, _) => converse(rng, &scoped, project, plain),
        (20..32, _) => edit_documents(rng, store, folder, plain),
        (32..40, _) => {
            let finding = pick(rng, &FINDINGS);
            let verdict = pick(
                rng,
                &[Verdict::Dismissed, Verdict::Accepted, Verdict::Fixed],
            );
            scoped
                .record_review(Review::new(finding, verdict).path("a.py"))
                .unwrap();
            plain.verdicts.insert((project, finding), verdict);
        }
        (40..46, Some(index)) => {
            let word = plain.new_word(rng);
            let memory = &mut plain.memories[index];
            let example = Example::new(new_file("a.py", &format!("{word}()")));
            scoped.add_example(&memory.id, example).unwrap();
            memory.examples.push(word);
        }
        (46..68, Some(index)) => {
            let memory = &mut plain.memories[index];
            let (voter, helped) = (rng.u8(..6), rng.u8(..6) == 0);
            memory.votes.insert(voter, helped);
            let tally = scoped
                .feedback(&memory.id, helped, Some(&voter.to_string()))
                .unwrap();
            assert_eq!(
                (tally.helpful + tally.unhelpful, tally.hidden),
                (memory.votes.len() as u64, memory.is_rejected())
            );
        }
        (68..71, Some(index)) => {
            let id = plain.memories[index].id.clone();
            assert!(scoped.delete(&id).unwrap().is_gone());
            plain.delete(|memory| memory.id == id, |_| false);
        }
        (71..75, _) => {
            if let Some(exchange) = plain.exchanges.iter().find(|each| each.project == project) {
                let session = exchange.session.clone();
                scoped.delete_session(&session, true).unwrap();
                plain.delete(
                    |_| false,
                    |each| each.project == project && each.session == session,
                );
            }
        }
        (75..77, _) => {
            let peer = pick(rng, &PEERS);
            store.erase_peer(peer, false).unwrap();
            plain.delete(|memory| memory.peer == Some(peer), |each| each.peer == peer);
        }
        (77, _) if rng.bool() => {
            scoped.wipe().unwrap();
            plain.delete(
                |memory| memory.project == project,
                |each| each.project == project,
            );
            plain.verdicts.retain(|(own, _), _| *own != project);
            plain.mirrored.retain(|_| project != PROJECTS[0]);
        }
        _ => add_memory(rng, &scoped, project, plain),
    }
}

fn compare(rng: &mut Rng, store: &MemoryStore, words: &[String], plain: &Plain) {
    let project = pick(rng, &PROJECTS);
    let store = store.scoped(project).unwrap();
    let memories = || plain.memories.iter().filter(|each| each.project == project);

    let least = rng.u8(..10);
    let ranked: Filter =
        serde_json::from_value(json!({"metadata": {"rank": {"$gte": least}}})).unwrap();
    let expected = memories().filter(|memory| memory.rank >= least).count();
    assert_eq!(store.count(&ranked.any_status()).unwrap(), expected as u64);

    let rejected: BTreeSet<_> = store
        .rejected()
        .unwrap()
        .into_iter()
        .map(|each| each.id)
        .collect();
    let expected = memories().filter(|memory| memory.is_rejected());
    assert_eq!(rejected, expected.map(|memory| memory.id.clone()).collect());

    let examples = store
        .count(&Filter::new().types(["review_example"]))
        .unwrap();
    assert_eq!(
        examples,
        memories()
            .map(|memory| memory.examples.len() as u64)
            .sum::<u64>()
    );

    for finding in FINDINGS {
        let checked = store
            .check_findings(&[ReviewFinding::new(finding, "a.py")])
            .unwrap();
        let is_dismissed = plain.verdicts.get(&(project, finding)) == Some(&Verdict::Dismissed);
        assert_eq!(checked[0].suppress, is_dismissed, "{finding}");
    }

    let active = Filter::new().status([Status::Active]);
    let search = Search::default()
        .mode(Mode::Keyword)
        .filter(active)
        .touch(false);
    for (word, result) in words.iter().zip(store.search_many(words, &search).unwrap()) {
        let mut hits = result.hits.iter().map(|hit| &hit.fragment);
        let is_current = (project == PROJECTS[0] && plain.mirrored.contains(word))
            || memories().any(|memory| memory.word == *word && !memory.is_rejected());
        assert_eq!(
            hits.any(|hit| hit.session.is_none() && hit.content.contains(word)),
            is_current,
            "{word}"
        );

        let was_said = plain
            .exchanges
            .iter()
            .any(|each| each.project == project && each.word == *word);
        let passages = recalled(&store, word.as_str());
        assert_eq!(
            passages.iter().any(|text| text.contains(word)),
            was_said,
            "{word}"
        );
    }
}

/// What a program keeps that follows the feed.
#[derive(Default)]
struct Follower {
    cursor: Option<String>,
    fragments: BTreeMap<String, (String, Status)>,
}

impl Follower {
    fn catch_up(&mut self, store: &MemoryStore) {
        loop {
            let mut request = Changes::new().all_projects(true).limit(7);
            request.cursor = self.cursor.take();
            let page = store.changes(request).unwrap();
            self.cursor = Some(page.cursor);
            if page.changes.is_empty() {
                break;
            }
            for change in page.changes {
                assert_eq!(change.kind == ChangeKind::Put, change.fragment.is_some());
                match change.fragment {
                    Some(put) => self.fragments.insert(put.id, (put.content, put.status)),
                    None => self.fragments.remove(&change.id),
                };
            }
        }
        let stored = everything(store).into_iter();
        assert_eq!(
            self.fragments,
            stored
                .map(|each| (each.id, (each.content, each.status)))
                .collect()
        );
    }
}

fn copy(way: usize, store: &MemoryStore) -> (Scratch, MemoryStore) {
    let scratch = Scratch::in_file("none");
    match way % 3 {
        0 => {
            let export = exported(store, Export::new().all_projects(true));
            scratch
                .open()
                .import(export.as_bytes(), &Import::new())
                .unwrap();
        }
        1 if !is_on_server() => drop(store.recover(scratch.path()).unwrap()),
        _ => drop(store.copy_to(scratch.path(), None).unwrap()),
    }
    let copy = scratch.open();
    (scratch, copy)
}

#[test]
fn random_histories_agree_with_a_plain_model() {
    let mut rng = seeded();
    for _ in 0..quick_or_long(if is_on_server() { 1 } else { 2 }, 40) {
        let (scratch, store) = fresh("none");
        let (other_scratch, other_machine) = fresh_file("none");
        let folders = tempfile::tempdir().unwrap();
        let [documents, target] = ["docs", "target"].map(|name| folders.path().join(name));
        let (mut plain, mut follower) = (Plain::default(), Follower::default());
        for number in 1..=300 {
            scratch.clock.advance_days(0.001);
            other_scratch.clock.advance_days(0.001);
            step(&mut rng, &store, &documents, &mut plain);
            let recent = plain.words.iter().rev().take(1);
            let words: Vec<_> = recent
                .chain(rng.choose_multiple(&plain.words, 3))
                .cloned()
                .collect();
            compare(&mut rng, &store, &words, &plain);
            if rng.u8(..8) == 0 {
                follower.catch_up(&store);
            }
            if number % 50 == 0 {
                println!("a copy after step {number}");
                compare(&mut rng, &copy(number / 50, &store).1, &plain.words, &plain);
                println!("a sync after step {number}");
                for machine in [&store, &other_machine] {
                    machine
                        .sync(SyncRequest::new(target.to_str().unwrap()).turns(true))
                        .unwrap();
                }
                compare(&mut rng, &other_machine, &plain.words, &plain);
            }
        }
        let stored = [scratch.bytes(), other_scratch.bytes()].concat();
        let stored = String::from_utf8_lossy(&stored);
        assert_eq!(
            plain.deleted.iter().find(|word| stored.contains(*word)),
            None
        );
        scratch.assert_intact();
    }
}
