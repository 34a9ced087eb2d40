//! Search and context.

use super::embedder::tolerate;
use super::list::by_survival;
use super::{MemoryStore, Scope};
use crate::index::{QueryVector, Vectors};
use crate::recall::{Bar, HEADING, Question, Ranked, Recall, Room, Strictness, pack, rerank};
use crate::settings::{Config, catalog};
use crate::store::{Criteria, ModelId, ProjectId, Reader, Row};
use crate::text::query::query_terms;
use crate::text::{analyzer, periods};
use crate::{Context, ContextRequest, Error, Filter, Mode, Result, Search, SearchResult, Warning, limits};

/// The fewest tokens that an item of context takes, which bounds how many hits a budget can hold.
const LEAST_ITEM_TOKENS: usize = 30;
const DEFAULT_FORGET_HITS: usize = 20;
const FORGET_SHARE_OF_BEST: f64 = 0.75;

/// A search's vector, with the model that it belongs to.
type Probe = Option<(ModelId, QueryVector)>;

impl MemoryStore {
    /// The best fragments for a query, by keywords and by meaning. An unrelated query gets no hits.
    ///
    /// It looks in the handle's project and in `global`. The hits count as used. If the model is not
    /// to be had, it goes by keywords and says so in `warnings`.
    pub fn search(&self, search: impl Into<Search>) -> Result<SearchResult> {
        self.search_with(search.into(), Strictness::Search)
    }

    /// What a request to forget `query` most likely means, for a person to confirm before [`delete_all`](Self::delete_all).
    ///
    /// It covers every status in the handle's project alone, and leaves out the loose matches that a search allows.
    pub fn find_to_forget(&self, query: &str, limit: Option<usize>) -> Result<SearchResult> {
        let filter = Filter::new().any_status().include_global(false);
        let search =
            Search { limit: limit.or(Some(DEFAULT_FORGET_HITS)), ..Search::new(query).touch(false).filter(filter) };
        let mut found = self.search_with(search, Strictness::Injection)?;
        let best = found.hits.first().map_or(0.0, |hit| hit.score);
        found.hits.retain(|hit| hit.score >= best * FORGET_SHARE_OF_BEST || hit.explain.coverage == Some(1.0));
        Ok(found)
    }

    fn search_with(&self, mut search: Search, strictness: Strictness) -> Result<SearchResult> {
        let mut warnings = Vec::new();
        limits::at_least_one("limit", search.limit)?;
        let probe = self.probe(&search, &mut warnings)?;
        let (mut ranked, limit) = self.database().read(|reader| {
            let scope = self.scope(reader, &search.filter, true)?;
            let limit = search.limit.or(reader.config.of(&scope.main).count(catalog::RECALL_LIMIT)).unwrap_or(1);
            search.limit = Some(if search.rerank { limit.max(rerank::DEPTH) } else { limit });
            Ok((self.rank(reader, &scope, &search, &probe, strictness, &mut warnings)?, limit))
        })?;
        if search.rerank {
            tolerate(
                self.rerank(&search.query, &mut ranked, &mut warnings),
                "the hits were not reranked",
                &mut warnings,
            )?;
            ranked.truncate(limit);
        }
        if search.touch != Some(false) {
            self.note_use(ranked.iter().map(|ranked| ranked.row));
        }
        Ok(SearchResult { hits: ranked.into_iter().map(|ranked| ranked.hit).collect(), warnings })
    }

    /// What a prompt should hold, within a token budget: pinned fragments, then the most relevant.
    ///
    /// Without a query it takes those with the highest survival, loads no model and counts nothing as used.
    pub fn context(&self, request: impl Into<ContextRequest>) -> Result<Context> {
        let ContextRequest { query, vector, budget, touch, card, filter } = request.into();
        limits::at_least_one("budget", budget)?;
        let mut search = Search { query: query.unwrap_or_default(), vector, filter, ..Search::default() };
        let has_query = !search.query.trim().is_empty() || search.vector.is_some();
        let mut warnings = Vec::new();
        let probe = self.probe(&search, &mut warnings)?;
        self.shared.flush_use();
        let (context, used) = self.database().read(|reader| {
            let (config, now) = (&reader.config, self.now());
            let mut scope = self.scope(reader, &search.filter, true)?;
            if config.is_excluded(&scope.main) {
                warnings.push(excluded());
                return Ok(Default::default());
            }
            scope.projects.retain(|(_, name)| !config.is_excluded(name));
            let settings = config.of(&scope.main);
            let budget = budget.or(settings.count(catalog::RECALL_BUDGET)).unwrap_or(0);
            let named = search.filter.for_peer.clone().or(search.filter.peer.clone());
            let viewer = named
                .as_deref()
                .map(|name| crate::peer::named(reader, &scope.main, name))
                .transpose()?
                .or(config.default_peer(&scope.main));
            (search.filter.peer, search.filter.for_peer) =
                (search.filter.peer.take().and(viewer.clone()), viewer.clone());
            let (card, on_card) = match card {
                true => self.card(
                    reader,
                    &scope,
                    &super::peers::needed_peer(reader, &scope.main, viewer.as_deref())?,
                    budget / 2,
                )?,
                false => Default::default(),
            };
            let budget =
                budget.saturating_sub(if card.text.is_empty() { 0 } else { crate::estimate_tokens(&card.text) + 1 });
            search.filter.hides_candidates = !settings.flag(catalog::INJECT_CANDIDATES);
            search.limit = Some(budget / LEAST_ITEM_TOKENS + 20);

            let standing =
                Filter { pinned: search.filter.pinned.or(has_query.then_some(true)), ..search.filter.clone() };
            let wants_standing = !has_query || standing.pinned == Some(true);
            let standing = if wants_standing {
                by_survival(reader, &scope, &scope.criteria(config, &standing, now)?, now)?
            } else {
                Vec::new()
            };
            let mut rows: Vec<Row> = standing.into_iter().map(|(_, row)| row).collect();
            let hits = if has_query {
                self.rank(reader, &scope, &search, &probe, Strictness::Injection, &mut warnings)?
            } else {
                Vec::new()
            };
            rows.extend(hits.iter().filter(|ranked| !ranked.hit.fragment.pinned).map(|ranked| ranked.row));
            rows.retain(|row| !on_card.contains(row));
            let (mut context, mut taken) = self.pack(reader, &rows, Room { tokens: budget, length: usize::MAX })?;
            context.text = format!("{}\n{}", card.text, context.text).trim().to_owned();
            context.fragments.splice(..0, card.fragments);
            taken.extend(on_card);
            taken.retain(|row| hits.iter().any(|ranked| ranked.row == *row));
            Ok((context, taken))
        })?;
        if touch != Some(false) {
            self.note_use(used);
        }
        Ok(Context { warnings, ..context })
    }

    pub(super) fn pack(&self, reader: &Reader<'_>, rows: &[Row], room: Room) -> Result<(Context, Vec<Row>)> {
        let labels = self.labels(&reader.config);
        pack(reader, HEADING, rows, room, &|fragment| labels.apply(fragment))
    }

    fn rerank(&self, query: &str, hits: &mut [Ranked], warnings: &mut Vec<Warning>) -> Result<()> {
        if query.trim().is_empty() || !rerank::can_read(query) {
            warnings.push(Warning::new(
                "rerank_skipped",
                "the hits were not reranked, because that needs a query in English",
            ));
            return Ok(());
        }
        let contents = hits.iter().map(|ranked| ranked.hit.fragment.content.as_str()).enumerate();
        let (places, texts): (Vec<usize>, Vec<&str>) = contents.filter(|(_, text)| rerank::can_read(text)).unzip();
        if places.len() > 1 {
            let verdicts = self.load_reranker()?.judge_pairs(query, &texts, &self.watch)?;
            rerank::reorder(hits, &places, &verdicts);
        }
        Ok(())
    }

    /// Checks the search, and gets its vector outside any snapshot.
    pub(super) fn probe(&self, search: &Search, warnings: &mut Vec<Warning>) -> Result<Probe> {
        limits::check_bytes("the query", search.query.len(), limits::QUERY_BYTES)?;
        if search.min_similarity.is_some_and(|least| !(-1.0..=1.0).contains(&least)) {
            return Err(Error::invalid("min_similarity must be a number from -1 to 1"));
        }
        let is_keyword = search.mode == Some(Mode::Keyword);
        if let Some(vector) = &search.vector {
            let model = &self.config_for_vectors(true)?.model;
            Vectors::check(vector, model.caller_width()?)?;
            return Ok((!is_keyword).then(|| (model.id, QueryVector::new(vector))));
        }
        if is_keyword || search.query.trim().is_empty() {
            return Ok(None);
        }
        let (config, projects) = self
            .database()
            .read(|reader| Ok((reader.config.clone(), self.scope(reader, &search.filter, true)?.ids())))?;
        if !config.model.spec.embeds() {
            return without_model(&config, search.mode, warnings);
        }
        // An empty scope is not worth a download.
        if projects.is_empty() {
            return Ok(None);
        }
        let embedded = std::thread::scope(|threads| {
            // A process's first search reads the index while it loads the model. A failure shows when the search reads it again.
            if self.shared.cache.get().is_cold() {
                let _ = std::thread::Builder::new().spawn_scoped(threads, || self.read_index(&projects, search.mode));
            }
            self.load_model(&config.model, false).and_then(|model| model.embed_whole(&[&search.query], &self.watch))
        });
        let Some(vector) = tolerate(embedded, "searched by keywords alone", warnings)? else { return Ok(None) };
        projects
            .iter()
            .take(2)
            .for_each(|project| self.embed_some_waiting(&config.model, (projects.len() <= 2).then_some(*project)));
        Ok(Some((config.model.id, QueryVector::new(&vector.concat()))))
    }

    pub(super) fn read_index(&self, projects: &[ProjectId], mode: Option<Mode>) -> Result<()> {
        let cache = self.shared.cache.get();
        self.database().read(|reader| {
            projects.iter().try_for_each(|project| cache.signs(reader, *project).map(drop))?;
            projects
                .iter()
                .filter(|_| mode != Some(Mode::Vector))
                .try_for_each(|project| cache.terms(reader, *project).map(drop))
        })
    }

    pub(super) fn rank(
        &self,
        reader: &Reader<'_>,
        scope: &Scope,
        search: &Search,
        probe: &Probe,
        strictness: Strictness,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Ranked>> {
        let (config, model) = (&reader.config, &reader.config.model);
        let (criteria, settings) = (scope.criteria(config, &search.filter, self.now())?, config.of(&scope.main));
        let vector = probe.as_ref().filter(|(id, _)| *id == model.id).map(|(_, vector)| vector.clone());
        if probe.is_some() && vector.is_none() {
            warnings.push(Warning::new(
                "model_changed",
                "searched by keywords alone: the store's model changed just now; search again",
            ));
        }
        if reader.state.analyzer != analyzer::VERSION {
            warnings.push(Warning::new(
                "index_outdated",
                "another version of memcore built the keyword index; run `memcore reindex --rebuild`",
            ));
        }
        if vector.is_some() {
            let cache = self.shared.cache.get();
            let waiting = scope
                .ids()
                .into_iter()
                .map(|project| Ok(cache.signs(reader, project)?.waiting))
                .sum::<Result<u64>>()?;
            let remedy = if model.spec.embeds() { "run `memcore reindex`" } else { "update each with its vector" };
            let message =
                format!("only keywords find the fragments that have no vector yet ({waiting} here); {remedy}");
            warnings.extend((waiting > 0).then(|| Warning::new("vectors_waiting", message)));
        }
        let keywords = if search.mode == Some(Mode::Vector) && vector.is_some() { "" } else { &search.query };
        let period = periods::named_in(keywords, self.now());
        let mut terms = query_terms(keywords);
        if let Some(phrase) = period.as_ref().map(|period| period.phrase.clone()).filter(|phrase| !phrase.is_empty()) {
            // "last week" says when, so a text need not hold those words.
            let rest = query_terms(&format!("{} {}", &keywords[..phrase.start], &keywords[phrase.end..]));
            terms = if rest.is_empty() { terms } else { rest };
        }
        let chosen = search.min_similarity.or(settings.number(catalog::MIN_SIMILARITY));
        let bar = Bar {
            min_similarity: chosen.map_or(model.spec.min_similarity(), |least| least as f32),
            calibration: model.spec.calibration().filter(|_| chosen.is_none()),
            strictness,
        };
        let question = Question { terms, vector, limit: search.limit.unwrap_or(1).max(1), bar, period };
        self.ranked(reader, scope, &criteria, &question)
    }

    pub(super) fn ranked(
        &self,
        reader: &Reader<'_>,
        scope: &Scope,
        criteria: &Criteria,
        question: &Question,
    ) -> Result<Vec<Ranked>> {
        let (cache, projects, settings) = (&self.shared.cache.get(), &scope.ids(), reader.config.of(&scope.main));
        let labels = self.labels(&reader.config);
        Recall {
            label: &|fragment| labels.apply(fragment),
            reader,
            database: &self.shared.database,
            cache,
            settings,
            projects,
            criteria,
            now: self.now(),
        }
        .rank(question)
    }
}

pub(super) fn excluded() -> Warning {
    Warning::new(
        "project_excluded",
        "this project is excluded, so it gets no context; run `memcore project include` to end that",
    )
}

/// A store without a model of its own has no vector for a text.
fn without_model(config: &Config, mode: Option<Mode>, warnings: &mut Vec<Warning>) -> Result<Probe> {
    let spec = &config.model.spec;
    let remedy = if spec.has_vectors() { "pass the query's vector" } else { "run `memcore model set multilingual`" };
    if mode == Some(Mode::Vector) {
        return Err(Error::model(format!("a search by vector needs one, and the store's model is {spec}; {remedy}")));
    }
    if spec.has_vectors() {
        warnings.push(Warning::new(
            "no_query_vector",
            format!("searched by keywords alone: the store's model is {spec}; {remedy}, or ask for the keyword mode"),
        ));
    }
    Ok(None)
}
