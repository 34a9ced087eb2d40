//! The parts of the index that a process caches between queries. Each is validated against the
//! snapshot before use.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::load::{Missing, Parts, read_layouts};
use super::selection::Selection;
use super::snapshot::{SignIndex, TermIndex};
#[cfg(feature = "hnsw")]
use crate::model::ModelId;
use crate::model::ProjectId;
use crate::storage::criteria::Criteria;
use crate::storage::transaction::Reader;
use crate::support::fork::lock;
use crate::support::{Result, Timestamp};

const SELECTIONS_KEPT: usize = 32;

/// One project's index. A half (terms or signs) that was not requested may be out of date.
#[derive(Clone, Default)]
pub struct ProjectIndex {
    pub terms: Arc<TermIndex>,
    pub signs: Arc<SignIndex>,
}

/// Which halves of the index a search needs.
#[derive(Clone, Copy)]
pub struct Halves {
    pub terms: bool,
    pub signs: bool,
}

struct CachedSelection {
    projects: Vec<ProjectId>,
    criteria: Criteria,
    selection: Arc<Selection>,
}

#[derive(Default)]
pub struct IndexCache {
    projects: Mutex<HashMap<ProjectId, ProjectIndex>>,
    /// Most recently used last.
    selections: Mutex<Vec<CachedSelection>>,
    #[cfg(feature = "hnsw")]
    graphs: Mutex<HashMap<ProjectId, Arc<crate::storage::sqlite::index::graph::Graph>>>,
}

impl IndexCache {
    /// Whether no search has run yet.
    pub fn is_cold(&self) -> bool {
        lock(&self.projects).is_empty()
    }

    /// Each project's index as of the reader's snapshot. Only the blocks that changed are read.
    pub fn indexes(
        &self,
        reader: &Reader<'_>,
        projects: &[ProjectId],
        needed: Halves,
    ) -> Result<Vec<ProjectIndex>> {
        let mut cache = lock(&self.projects);
        let mut stale = Vec::new();
        for project in projects {
            let index = cache.entry(*project).or_default();
            let halves = Halves {
                terms: needed.terms && !index.terms.is_current(reader),
                signs: needed.signs && !index.signs.is_current(reader),
            };
            if halves.terms || halves.signs {
                stale.push((*project, halves));
            }
        }
        if !stale.is_empty() {
            refresh(reader, &mut cache, &stale)?;
        }
        Ok(projects
            .iter()
            .map(|project| cache[project].clone())
            .collect())
    }

    /// The rows of these projects that meet the criteria.
    pub fn selection(
        &self,
        reader: &Reader<'_>,
        projects: &[ProjectId],
        criteria: &Criteria,
        now: Timestamp,
    ) -> Result<Arc<Selection>> {
        let is_same =
            |cached: &CachedSelection| cached.projects == projects && cached.criteria == *criteria;
        let earlier = lock(&self.selections)
            .iter()
            .find(|cached| is_same(cached))
            .map(|cached| cached.selection.clone());
        let selection = match earlier {
            Some(earlier) if earlier.is_current(reader, now) => earlier,
            earlier => Arc::new(Selection::read(
                reader,
                projects,
                criteria,
                now,
                earlier.as_deref(),
            )?),
        };
        let mut cache = lock(&self.selections);
        cache.retain(|cached| !is_same(cached));
        if cache.len() >= SELECTIONS_KEPT {
            cache.remove(0);
        }
        cache.push(CachedSelection {
            projects: projects.to_vec(),
            criteria: criteria.clone(),
            selection: selection.clone(),
        });
        Ok(selection)
    }

    #[cfg(feature = "hnsw")]
    pub fn graph(
        &self,
        project: ProjectId,
        model: ModelId,
    ) -> Arc<crate::storage::sqlite::index::graph::Graph> {
        let mut graphs = lock(&self.graphs);
        let graph = graphs
            .entry(project)
            .or_insert_with(|| Arc::new(crate::storage::sqlite::index::graph::Graph::new(model)));
        if graph.model() != model {
            *graph = Arc::new(crate::storage::sqlite::index::graph::Graph::new(model));
        }
        graph.clone()
    }
}

/// Brings the `stale` halves of the cache up to date.
fn refresh(
    reader: &Reader<'_>,
    cache: &mut HashMap<ProjectId, ProjectIndex>,
    stale: &[(ProjectId, Halves)],
) -> Result<()> {
    let projects: Vec<ProjectId> = stale.iter().map(|(project, _)| *project).collect();
    let layouts = read_layouts(
        reader,
        &projects,
        stale.iter().any(|(_, halves)| halves.signs),
    )?;
    let mut parts = Parts::default();
    let mut missing = Missing::default();
    for (project, halves) in stale {
        if halves.terms {
            cache[project]
                .terms
                .reuse(&layouts[project], &mut parts, &mut missing);
        }
        if halves.signs {
            cache[project]
                .signs
                .reuse(&layouts[project], &mut parts, &mut missing);
        }
    }
    parts.load(reader, &missing)?;
    for (project, halves) in stale {
        let index = cache.entry(*project).or_default();
        if halves.terms {
            index.terms = Arc::new(TermIndex::build(reader, &layouts[project], &mut parts)?);
        }
        if halves.signs {
            index.signs = Arc::new(index.signs.rebuild(reader, &layouts[project], &mut parts)?);
        }
    }
    Ok(())
}
