//! The BM25 formula, independent of any index.

use super::analyzer::Terms;
use super::query::QueryTerm;

const BM25_K1: f32 = 0.7;
const BM25_B: f32 = 0.4;
/// IDF is computed as if there were this many more texts, so that it is meaningful in a small
/// project.
const IDF_PRIOR: f32 = 10.0;

/// How well one text matches the query's terms.
#[derive(Debug, Clone, Default)]
pub struct KeywordMatch {
    /// BM25, divided by that of a text of average length that has each required term once.
    pub score: f32,
    /// The share of the query that the text contains, weighted by IDF.
    pub coverage: f32,
    /// The number of matched words, weighted so that a word which occurs in only one text counts as
    /// 1.
    pub words: f32,
    /// The indexes of the matched terms in the query.
    pub terms: Vec<usize>,
}

/// Scores texts for one query. Terms are identified by their index in the query.
pub struct Bm25<'a> {
    terms: &'a [QueryTerm],
    /// For each term, its weight in the query times its IDF.
    weights: Vec<f32>,
    required_weight: f32,
    max_idf: f32,
    mean_length: f32,
}

impl<'a> Bm25<'a> {
    /// `doc_freq` gives, for each term, how many of the `texts` contain it.
    pub fn new(
        terms: &'a [QueryTerm],
        doc_freq: &[usize],
        texts: usize,
        total_length: u64,
    ) -> Self {
        let texts = texts.max(1) as f32;
        let idf = |doc_freq: usize| ((texts + IDF_PRIOR) / (doc_freq.max(1) as f32 + 0.5)).ln();
        let weights: Vec<f32> = terms
            .iter()
            .zip(doc_freq)
            .map(|(term, doc_freq)| term.weight * idf(*doc_freq))
            .collect();
        let required = terms
            .iter()
            .zip(&weights)
            .filter(|(term, _)| term.is_required);
        Self {
            terms,
            required_weight: required
                .map(|(_, weight)| weight)
                .sum::<f32>()
                .max(f32::MIN_POSITIVE),
            weights,
            max_idf: idf(1),
            mean_length: total_length.max(1) as f32 / texts,
        }
    }

    /// The factor that turns a match's score into BM25 divided by the Euclidean length of the
    /// query's weights. That suits a query which is much longer than the texts.
    pub fn long_query_factor(&self) -> f32 {
        let squares: f32 = self.weights.iter().map(|weight| weight * weight).sum();
        self.required_weight / squares.sqrt().max(f32::MIN_POSITIVE)
    }

    /// What the term adds for a text of `length` terms that has it `count` times.
    #[inline]
    pub fn term_score(&self, term: usize, count: u8, length: u32) -> f32 {
        let count = f32::from(count);
        let damping =
            BM25_K1 * (1.0 - BM25_B) + BM25_K1 * BM25_B / self.mean_length * length as f32;
        self.weights[term] * (BM25_K1 + 1.0) * count / (count + damping)
    }

    /// Scores a text of `length` terms. `counts` gives the frequency of each query term in it.
    pub fn score(&self, counts: impl Iterator<Item = (usize, u8)>, length: u32) -> KeywordMatch {
        let mut found = KeywordMatch::default();
        for (term, count) in counts {
            found.score += self.term_score(term, count, length) / self.required_weight;
            found.coverage += self.weights[term] / self.required_weight;
            found.words += self.terms[term].words * self.weights[term] / self.max_idf;
            found.terms.push(term);
        }
        found.coverage = found.coverage.min(1.0);
        found.terms.sort_unstable();
        found
    }

    /// Scores a text that is not in the index.
    pub fn score_text(&self, text: &Terms) -> KeywordMatch {
        let count = |(index, term): (usize, &QueryTerm)| {
            let found = text.counts.binary_search_by_key(&term.id, |(id, _)| *id);
            Some((index, text.counts[found.ok()?].1))
        };
        self.score(self.terms.iter().enumerate().filter_map(count), text.length)
    }

    /// The matched terms, as the analyzer spells them.
    pub fn matched_terms(&self, found: &KeywordMatch) -> Vec<String> {
        found
            .terms
            .iter()
            .map(|term| self.terms[*term].text.clone())
            .collect()
    }
}
