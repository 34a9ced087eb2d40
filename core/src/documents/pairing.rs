//! Tells which stored fragment each section of a folder continues, through edits and renames.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;

use crate::text::analyzer::Terms;

/// From this likeness, one text counts as an edit of another.
pub const MIN_LIKENESS: f32 = 0.5;
/// Texts are compared by their words only while that takes at most this many comparisons.
const MAX_COMPARISONS: usize = 250_000;

/// A section, as it is stored or as it is now.
pub struct Text<'a> {
    pub path: &'a str,
    pub headings: &'a str,
    pub content: &'a str,
}

impl Text<'_> {
    fn body(&self) -> &str {
        self.content
            .strip_prefix(self.headings)
            .unwrap_or(self.content)
            .trim_start()
    }
}

fn words(text: &str) -> BTreeSet<u64> {
    Terms::of(text)
        .counts
        .into_iter()
        .map(|(term, _)| term)
        .collect()
}

fn overlap(a: &BTreeSet<u64>, b: &BTreeSet<u64>) -> f32 {
    2.0 * a.intersection(b).count() as f32 / (a.len() + b.len()).max(1) as f32
}

/// The share of their words that two texts have in common.
pub fn likeness(a: &str, b: &str) -> f32 {
    overlap(&words(a), &words(b))
}

/// Pairs the most alike first. Each of the two lists has a key and its words.
fn pair_alike<K: Copy + Ord>(
    old: &[(K, BTreeSet<u64>)],
    new: &[(K, BTreeSet<u64>)],
) -> Vec<(K, K)> {
    let all = old.iter().flat_map(|old| {
        new.iter()
            .map(move |new| (overlap(&old.1, &new.1), old.0, new.0))
    });
    let mut scored: Vec<_> = all
        .take(MAX_COMPARISONS)
        .filter(|(score, ..)| *score >= MIN_LIKENESS)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut old_taken, mut new_taken) = (BTreeSet::new(), BTreeSet::new());
    scored.retain(|(_, old, new)| {
        !old_taken.contains(old)
            && !new_taken.contains(new)
            && old_taken.insert(*old)
            && new_taken.insert(*new)
    });
    scored.into_iter().map(|(_, old, new)| (old, new)).collect()
}

/// For each new text, the index of the old one that it continues. Of equal old ones, the first is taken.
pub fn pair<'a>(old: &'a [Text<'a>], new: &'a [Text<'a>]) -> Vec<Option<usize>> {
    let mut pairing = Pairing {
        old,
        new,
        continued: vec![None; new.len()],
        is_taken: vec![false; old.len()],
        renames: HashMap::new(),
    };
    pairing.by(|path, text| (path, text.content));
    if pairing.continued.contains(&None) && pairing.is_taken.contains(&false) {
        pairing.find_renames();
        pairing.by(|path, text| (path, text.content));
        pairing.by(|path, text| (path, text.body()));
        // A section that has moved to another file.
        pairing.by(|_, text| ("", text.content));
        pairing.by_words();
        pairing.by(|path, text| (path, text.headings));
    }
    pairing.continued
}

struct Pairing<'a> {
    old: &'a [Text<'a>],
    new: &'a [Text<'a>],
    continued: Vec<Option<usize>>,
    is_taken: Vec<bool>,
    /// The new path of each file that was renamed.
    renames: HashMap<&'a str, &'a str>,
}

impl<'a> Pairing<'a> {
    /// Each old text that is left, with its index and the path that its file has now.
    fn old_left(&self) -> impl Iterator<Item = (usize, &'a str, &'a Text<'a>)> {
        let left = self
            .old
            .iter()
            .enumerate()
            .filter(|(index, _)| !self.is_taken[*index]);
        left.map(|(index, text)| {
            (
                index,
                self.renames.get(text.path).copied().unwrap_or(text.path),
                text,
            )
        })
    }

    fn new_left(&self) -> impl Iterator<Item = (usize, &'a Text<'a>)> {
        self.new
            .iter()
            .enumerate()
            .filter(|(index, _)| self.continued[*index].is_none())
    }

    fn join(&mut self, pairs: Vec<(usize, usize)>) {
        for (old, new) in pairs {
            self.is_taken[old] = true;
            self.continued[new] = Some(old);
        }
    }

    /// Pairs the texts that have the same key, in their order.
    fn by<K: Hash + Eq>(&mut self, key: impl Fn(&'a str, &'a Text<'a>) -> K) {
        let mut waiting = HashMap::<K, std::collections::VecDeque<usize>>::new();
        for (index, path, text) in self.old_left() {
            waiting.entry(key(path, text)).or_default().push_back(index);
        }
        let pairs = self.new_left().filter_map(|(index, text)| {
            Some((waiting.get_mut(&key(text.path, text))?.pop_front()?, index))
        });
        self.join(pairs.collect());
    }

    fn by_words(&mut self) {
        let mut files = BTreeMap::<&str, [Vec<(usize, &Text<'_>)>; 2]>::new();
        self.old_left()
            .for_each(|(index, path, text)| files.entry(path).or_default()[0].push((index, text)));
        self.new_left()
            .for_each(|(index, text)| files.entry(text.path).or_default()[1].push((index, text)));
        for sides in files
            .into_values()
            .filter(|sides| sides.iter().all(|side| !side.is_empty()))
        {
            // Outer headings are the same for many sections, so only the innermost counts.
            let own = |text: &Text<'_>| {
                words(&format!(
                    "{} {}",
                    text.headings.rsplit(" > ").next().unwrap_or_default(),
                    text.body()
                ))
            };
            let [old, new] = sides.map(|side| {
                side.into_iter()
                    .map(|(index, text)| (index, own(text)))
                    .collect::<Vec<_>>()
            });
            self.join(pair_alike(&old, &new));
        }
    }

    /// A file that is gone became the new file with the same text or, failing that, most of its words.
    fn find_renames(&mut self) {
        let whole = |texts: &'a [Text<'a>]| {
            let mut files = BTreeMap::<&str, String>::new();
            texts.iter().for_each(|text| {
                files
                    .entry(text.path)
                    .or_default()
                    .extend([text.content, "\n"])
            });
            files
        };
        let (mut gone, mut added) = (whole(self.old), whole(self.new));
        gone.retain(|path, _| added.remove(path).is_none());
        let mut by_text: HashMap<&str, &str> = added
            .iter()
            .map(|(path, text)| (text.as_str(), *path))
            .collect();
        self.renames.extend(
            gone.iter()
                .filter_map(|(path, text)| Some((*path, by_text.remove(text.as_str())?))),
        );
        let renamed: BTreeSet<&str> = self
            .renames
            .iter()
            .flat_map(|(old, new)| [*old, *new])
            .collect();
        let [gone, added] = [&gone, &added].map(|files| {
            let left = files.iter().filter(|(path, _)| !renamed.contains(*path));
            left.map(|(path, text)| (*path, words(text)))
                .collect::<Vec<_>>()
        });
        self.renames.extend(pair_alike(&gone, &added));
    }
}
