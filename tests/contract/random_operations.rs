//! Seeded random operations on a store and on a plain list, which must agree.

use fastrand::Rng;
use memcore::{
    Edit, Filter, MemoryStore, Mode, NewFragment, OnConflict, Outcome, Search, Status, Sweep,
};

use crate::support::*;

const WIDTH: usize = 16;
const PROJECTS: [&str; 2] = ["a", "b"];

#[derive(Clone, Debug, PartialEq)]
struct Note {
    id: String,
    project: String,
    key: Option<String>,
    topic: Option<String>,
    content: String,
    status: Status,
    before_archive: Status,
    earlier: Vec<String>,
    expired: bool,
}

#[derive(Default)]
struct Plain(Vec<Note>);

impl Plain {
    fn duplicate_of(&self, note: &Note) -> Option<usize> {
        let is_same = |other: &Note| {
            other.key == note.key
                && (note.key.is_some()
                    || (other.content == note.content && other.topic == note.topic))
        };
        self.0.iter().position(|other| {
            other.project == note.project && other.id != note.id && is_same(other)
        })
    }

    fn activate(&mut self, index: usize) {
        let Note { project, topic, .. } = self.0[index].clone();
        for other in self.0.iter_mut().filter(|other| {
            topic.is_some()
                && other.topic == topic
                && other.project == project
                && other.status == Status::Active
        }) {
            other.status = Status::Superseded;
        }
        self.0[index].status = Status::Active;
    }

    fn add(
        &mut self,
        note: Note,
        on_conflict: OnConflict,
        is_single: bool,
    ) -> Result<Outcome, &'static str> {
        let Some(index) = self.duplicate_of(&note) else {
            self.0.push(note);
            self.activate(self.0.len() - 1);
            return Ok(Outcome::Created);
        };
        let stored = &mut self.0[index];
        if note.key.is_none() && is_single {
            stored.expired = false;
            self.activate(index);
        } else if stored.content != note.content && on_conflict == OnConflict::Update {
            stored
                .earlier
                .push(std::mem::replace(&mut stored.content, note.content));
            // New text brings an archived note back. Notes with a key have no topic here.
            stored.status = Status::Active;
            return Ok(Outcome::Updated);
        } else if stored.content != note.content
            && on_conflict == OnConflict::Error
            && !stored.earlier.contains(&note.content)
        {
            return Err("conflict");
        }
        Ok(Outcome::Duplicate)
    }

    fn edit(&mut self, index: usize, edited: Note) -> Result<(), &'static str> {
        if self.duplicate_of(&edited).is_some() {
            return Err("conflict");
        }
        let old = std::mem::replace(&mut self.0[index], edited);
        let is_reworded = old.content != self.0[index].content;
        self.0[index].earlier.push(old.content);
        if old.status == Status::Archived && is_reworded {
            self.0[index].status = old.before_archive;
        }
        if self.0[index].status == Status::Active {
            self.activate(index);
        }
        Ok(())
    }

    fn visible<'a>(&'a self, project: &'a str) -> impl Iterator<Item = &'a Note> {
        self.0.iter().filter(move |note| {
            note.project == project && note.status == Status::Active && !note.expired
        })
    }
}

fn vector_of(content: &str) -> Vec<f32> {
    random_vector(
        &mut Rng::with_seed(
            content
                .bytes()
                .fold(0, |seed, byte| seed.wrapping_mul(131) ^ u64::from(byte)),
        ),
        WIDTH,
    )
}

fn random_content(rng: &mut Rng) -> String {
    format!("w{} w{}", rng.u8(..40), rng.u8(..40))
}

fn random_note(rng: &mut Rng) -> (Note, NewFragment) {
    let project = PROJECTS[rng.usize(..2)].to_owned();
    let content = random_content(rng);
    let key = rng.bool().then(|| format!("k{}", rng.u16(..900)));
    let topic = (key.is_none() && rng.u8(..4) == 0).then(|| format!("t{}", rng.u8(..5)));
    let mut new = NewFragment::new(&content)
        .project(&project)
        .vector(vector_of(&content));
    new.key = key.clone();
    new.topic = topic.clone();
    (
        Note {
            id: "new".to_owned(),
            project,
            key,
            topic,
            content,
            status: Status::Active,
            before_archive: Status::Active,
            earlier: Vec::new(),
            expired: false,
        },
        new,
    )
}

fn step(rng: &mut Rng, store: &MemoryStore, plain: &mut Plain) {
    let on_conflict = OnConflict::ALL[rng.usize(..3)];
    let index = rng.usize(..plain.0.len().max(1));
    let chosen = plain
        .0
        .get(index)
        .map(|note| (note.clone(), store.scoped(&note.project).unwrap()));
    match (rng.u8(..100), chosen) {
        (0..8, _) => {
            let (notes, items): (Vec<_>, Vec<_>) =
                (0..rng.usize(..150)).map(|_| random_note(rng)).unzip();
            let report = store
                .add_many(items.into_iter().map(|item| item.on_conflict(on_conflict)))
                .unwrap();
            let mut outcomes = Vec::new();
            for note in notes {
                outcomes.push(plain.add(note, on_conflict, false));
                plain
                    .0
                    .last_mut()
                    .into_iter()
                    .filter(|last| last.id == "new")
                    .for_each(|last| last.id.clear());
            }
            let count = |outcome| outcomes.iter().filter(|seen| **seen == outcome).count() as u64;
            assert_eq!(
                [report.created, report.updated, report.failed],
                [
                    count(Ok(Outcome::Created)),
                    count(Ok(Outcome::Updated)),
                    count(Err("conflict"))
                ]
            );
        }
        (8..30, Some((note, scoped))) => {
            let content = random_content(rng);
            let project = if rng.u8(..3) == 0 {
                PROJECTS[rng.usize(..2)]
            } else {
                &note.project
            };
            let result = scoped.update(
                &note.id,
                Edit::new()
                    .content(&content)
                    .vector(vector_of(&content))
                    .project(project),
            );
            assert_eq!(
                result.map(drop).map_err(|error| error.code()),
                plain.edit(
                    index,
                    Note {
                        content,
                        project: project.to_owned(),
                        ..note.clone()
                    }
                )
            );
        }
        (30..45, Some((note, scoped))) => assert_eq!(
            scoped.delete(&note.id).unwrap().ids,
            [plain.0.remove(index).id]
        ),
        (45..52, Some((note, scoped))) => {
            scoped
                .update(&note.id, Edit::new().expires_at(Some("2020-01-01".into())))
                .unwrap();
            plain.0[index].expired = true;
        }
        (52..56, _) => {
            store.sweep(Sweep::new().all_projects(true)).unwrap();
            plain
                .0
                .iter_mut()
                .filter(|note| note.expired && note.status != Status::Archived)
                .for_each(|note| {
                    note.before_archive = std::mem::replace(&mut note.status, Status::Archived)
                });
        }
        (56..58, Some((note, scoped))) => {
            let prefix = format!("k{}", rng.u8(1..10));
            scoped
                .delete_where(&Filter::new().key_prefix(&prefix).any_status(), false)
                .unwrap();
            plain.0.retain(|other| {
                other.project != note.project
                    || !other
                        .key
                        .as_ref()
                        .is_some_and(|key| key.starts_with(&prefix))
            });
        }
        (58, Some((note, scoped))) if rng.u8(..4) == 0 => {
            scoped.wipe().unwrap();
            plain.0.retain(|other| other.project != note.project);
        }
        _ => {
            let (note, new) = random_note(rng);
            let result = store.add(new.on_conflict(on_conflict));
            assert_eq!(
                result
                    .map(|added| added.outcome)
                    .map_err(|error| error.code()),
                plain.add(note, on_conflict, true)
            );
        }
    }
}

fn compare(rng: &mut Rng, store: &MemoryStore, plain: &mut Plain) {
    // The clock stands still, so the listing is in order of storing, as the plain list is.
    let stored = everything(store);
    assert_eq!(stored.len(), plain.0.len());
    for (fragment, note) in stored.into_iter().rev().zip(&mut plain.0) {
        assert_eq!(
            (
                &fragment.project,
                &fragment.key,
                &fragment.content,
                fragment.status
            ),
            (&note.project, &note.key, &note.content, note.status)
        );
        note.id = fragment.id;
    }
    let project = PROJECTS[rng.usize(..2)];
    let scoped = store.scoped(project).unwrap();
    let word = format!("w{}", rng.u8(..40));
    for prefix in [None, Some("k1")] {
        let mut filter = Filter::new();
        filter.key_prefix = prefix.map(str::to_owned);
        let visible = || {
            plain.visible(project).filter(|note| {
                prefix.is_none_or(|prefix| {
                    note.key.as_ref().is_some_and(|key| key.starts_with(prefix))
                })
            })
        };

        let mut expected: Vec<_> = visible()
            .filter(|note| note.content.split(' ').any(|own| own == word))
            .map(|note| note.content.clone())
            .collect();
        let mut hits = found(
            &scoped,
            Search::new(&word)
                .mode(Mode::Keyword)
                .limit(10_000)
                .filter(filter.clone()),
        );
        expected.sort();
        hits.sort();
        assert_eq!(hits, expected);

        let query = random_vector(rng, WIDTH);
        let nearest = visible()
            .map(|note| cosine(&vector_of(&note.content), &query))
            .reduce(f32::max);
        let result = scoped
            .search(
                Search::near(query.clone())
                    .min_similarity(-1.0)
                    .limit(3)
                    .filter(filter),
            )
            .unwrap();
        assert_eq!(
            (result.hits.len(), result.warnings.len()),
            (visible().count().min(3), 0)
        );
        for hit in &result.hits {
            assert!(visible().any(|note| note.id == hit.fragment.id));
            assert!(
                (hit.explain.similarity.unwrap() as f32
                    - cosine(&vector_of(&hit.fragment.content), &query))
                .abs()
                    < 0.01
            );
        }
        assert!(nearest.is_none_or(
            |nearest| result.hits[0].explain.similarity.unwrap() as f32 > nearest - 0.01
        ));
    }
}

#[test]
fn random_operations_agree_with_a_plain_list() {
    // The graph is built in the background, so `hnsw` shows that results hold while it lags.
    // A test inside core shows that it answers.
    // A server has one kind of index.
    let seeds = if is_on_server() { 0..1 } else { 0..6 };
    for (seed, index) in seeds.zip(["scan", "hnsw", "auto"].into_iter().cycle()) {
        println!("seed {seed}, index {index}");
        let mut rng = Rng::with_seed(seed);
        let mut plain = Plain::default();
        let (scratch, mut store) = fresh(&format!("external:{WIDTH}"));
        store.set_config("index", index, false).unwrap();
        // This one is never reopened, so its caches must follow every change.
        let long_lived = scratch.open();
        for _ in 0..600 {
            step(&mut rng, &store, &mut plain);
            if rng.u8(..20) == 0 {
                store.close();
                store = scratch.open();
            }
            let reader = if rng.bool() { &store } else { &long_lived };
            compare(&mut rng, reader, &mut plain);
        }
        scratch.assert_intact();
    }
}
