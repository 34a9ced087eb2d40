//! The table of operations.

use std::path::PathBuf;

use serde::Serialize;

use super::request::Request;
use crate::admin::{HealthCheck, ModelInfo, ProjectInfo, Reindexed, Scrubbed, Stats};
use crate::api::MemoryStore;
use crate::capture::{Conversation, Ingested, SessionInfo, TurnHit, TurnSearch};
use crate::forget::{Deleted, DeletedSession, SweepReport};
use crate::model::{Fragment, Target, Turn};
use crate::peers::{Answer, Ask, MergedPeers, PeerInfo, Reflection};
use crate::prompt::{Compacted, ContextRequest};
use crate::recall::{Context, Search, SearchResult, TidyReport};
use crate::retro::Retrospective;
use crate::review::judge::JudgeQuestion;
use crate::review::{CheckedFinding, DiffMemories, FilteredSarif};
use crate::settings::Setting;
use crate::support;
use crate::support::{Error, Result};
use crate::sync::Synced;
use crate::transfer::ExportReport;
use crate::write::{Added, Edit, Edited, Report};

macro_rules! replies {
    ($($variant:ident($type:ty)),* $(,)?) => {
        /// An operation's result. It serialises as that result itself.
        #[derive(Debug, Serialize)]
        #[serde(untagged)]
        #[non_exhaustive]
        pub enum Reply { $($variant($type)),* }

        $(impl From<$type> for Reply {
            fn from(result: $type) -> Self {
                Self::$variant(result)
            }
        })*
    };
}

replies! {
    Nothing(()), Count(u64), Added(Added), Fragment(Fragment), Fragments(Vec<Fragment>), Edited(Edited),
    Deleted(Deleted), Found(SearchResult), Context(Context), Twins(TidyReport), Swept(SweepReport), Stats(Stats),
    Exported(ExportReport), Report(Report), Model(ModelInfo), Reindexed(Reindexed), Vectors(Vec<Vec<f32>>),
    Setting(Setting), Settings(Vec<Setting>), Projects(Vec<ProjectInfo>), Ingested(Ingested),
    Sessions(Vec<SessionInfo>), Conversation(Conversation), Turn(Turn), Turns(Vec<TurnHit>), Compacted(Compacted),
    DeletedSession(DeletedSession), Findings(Vec<HealthCheck>), Checked(Vec<CheckedFinding>), Questions(Vec<JudgeQuestion>),
    ForDiff(DiffMemories), Sarif(FilteredSarif), Scrubbed(Scrubbed), Peers(Vec<PeerInfo>), Merged(MergedPeers), Answer(Answer),
    Reflection(Reflection), Retro(Retrospective), Synced(Synced), Name(Option<String>),
}

const TARGET: [&str; 4] = ["id", "key", "projects", "all_projects"];
const CLEARABLE: [&str; 4] = ["topic", "session", "peer", "expires_at"];

/// Runs the [`MemoryStore`] method of this name. Listing and bulk loading are [`Pages`](super::Pages) and [`Feed`](super::Feed).
pub fn run(store: &MemoryStore, operation: &str, mut request: Request) -> Result<Reply> {
    let Some(root) = request.take::<PathBuf>("root")? else {
        return run_as_it_is(store, operation, request);
    };
    // The root is that of the project which the call is about.
    let project = request
        .fields
        .get("project")
        .and_then(|project| project.as_str())
        .filter(|_| operation != "update");
    run_as_it_is(
        &project
            .map_or(Ok(store.clone()), |project| store.scoped(project))?
            .with_root(root)?,
        operation,
        request,
    )
}

fn run_as_it_is(store: &MemoryStore, operation: &str, mut request: Request) -> Result<Reply> {
    Ok(match operation {
        "add" => store.add(request.new_fragment()?)?.into(),
        "update" => {
            let target = request.split_off(&TARGET).read::<Target>()?;
            let vector = request.take_vector()?;
            store
                .update(
                    target,
                    Edit {
                        vector,
                        ..request.read_keeping_nulls(&CLEARABLE)?
                    },
                )?
                .into()
        }
        "search" => {
            let own = request.split_off(&[
                "query",
                "limit",
                "mode",
                "min_similarity",
                "touch",
                "rerank",
            ]);
            store
                .search(Search {
                    vector: request.take_vector()?,
                    filter: request.read()?,
                    ..own.read()?
                })?
                .into()
        }
        "context" => {
            let own = request.split_off(&["query", "budget", "touch", "card"]);
            store
                .context(ContextRequest {
                    vector: request.take_vector()?,
                    filter: request.read()?,
                    ..own.read()?
                })?
                .into()
        }
        "delete_where" => {
            let dry_run = request.flag("dry_run")?;
            store.delete_where(&request.read()?, dry_run)?.into()
        }
        "sync" => store.sync(request.read()?)?.into(),
        "scrub" => store.scrub(request.read()?)?.into(),
        "import_file" => store
            .import_file(request.need::<PathBuf>("path")?, &request.read()?)?
            .into(),
        "alias_project" => store
            .alias_project(
                &request.need::<String>("alias")?,
                &last::<String>(request, "project")?,
            )?
            .into(),
        "exclude_project" => store
            .exclude_project(&last::<String>(request, "project")?)?
            .into(),
        "include_project" => store
            .include_project(&last::<String>(request, "project")?)?
            .into(),
        // For all the others, `project` does what `scoped` does.
        _ => match request.take::<String>("project")? {
            Some(project) => run_in_project(&store.scoped(&project)?, operation, request)?,
            None => run_in_project(store, operation, request)?,
        },
    })
}

fn run_in_project(store: &MemoryStore, operation: &str, mut request: Request) -> Result<Reply> {
    Ok(match operation {
        "get" => match request.take("touch")? {
            Some(false) => store.peek(request.read::<Target>()?)?.into(),
            _ => store.get(request.read::<Target>()?)?.into(),
        },
        "history" => store.history(request.read::<Target>()?)?.into(),
        "pin" => store.pin(request.read::<Target>()?)?.into(),
        "unpin" => store.unpin(request.read::<Target>()?)?.into(),
        "confirm" => store.confirm(request.read::<Target>()?)?.into(),
        "restore" => store.restore(request.read::<Target>()?)?.into(),
        "done" => store.done(request.read::<Target>()?)?.into(),
        "delete" => store.delete(request.read::<Target>()?)?.into(),
        "mark_used" => store
            .mark_used(&last::<Vec<String>>(request, "ids")?)?
            .into(),
        "wipe" => request.end().and_then(|()| store.wipe())?.into(),
        "find_to_forget" => store
            .find_to_forget(
                &request.need::<String>("query")?,
                last_if_given(request, "limit")?,
            )?
            .into(),
        "tidy" => store.tidy(last_if_given(request, "limit")?)?.into(),
        "ingest" => store.ingest(request.read()?)?.into(),
        "ingest_files" => store
            .ingest_files(last::<Vec<PathBuf>>(request, "paths")?)?
            .into(),
        "inject" => store.inject(request.read()?)?.into(),
        "compact" => store
            .compact(
                &request.need::<String>("session")?,
                last_if_given(request, "budget")?,
            )?
            .into(),
        "sessions" => store.sessions(last_flag(request, "all_projects")?)?.into(),
        "session" => store.session(&last::<String>(request, "session")?)?.into(),
        "turn" => store.turn(&last::<String>(request, "id")?)?.into(),
        "search_turns" => store.search_turns(request.read::<TurnSearch>()?)?.into(),
        "delete_session" => store
            .delete_session(
                &request.need::<String>("session")?,
                last_flag(request, "with_memories")?,
            )?
            .into(),
        "check" => store.check(last_flag(request, "fix")?)?.into(),
        "record_review" => store.record_review(request.read()?)?.into(),
        "judge_questions" => store
            .judge_questions(&last::<Vec<_>>(request, "findings")?)?
            .into(),
        "check_findings" => {
            let wrong = |_| {
                Error::invalid(
                    "the judge must answer true or false, or nothing to leave a question open",
                )
            };
            let answers = request
                .take::<Vec<(String, Option<bool>)>>("answers")
                .map_err(wrong)?;
            let given = answers.map(|answers| {
                answers
                    .into_iter()
                    .filter_map(|(id, answer)| Some((id, answer?)))
                    .collect()
            });
            let findings = last::<Vec<_>>(request, "findings")?;
            given
                .map_or_else(
                    || store.check_findings(&findings),
                    |given| store.check_answered(&findings, given),
                )?
                .into()
        }
        "for_diff" => store
            .for_diff(
                &request.need::<String>("diff")?,
                last_if_given(request, "budget")?,
            )?
            .into(),
        "filter_sarif" => store
            .filter_sarif(&last::<String>(request, "sarif")?)?
            .into(),
        "stale" => request.end().and_then(|()| store.stale())?.into(),
        "peers" => store.peers(last_flag(request, "all_projects")?)?.into(),
        "resolve_peer" => store
            .resolve_peer(last_if_given::<String>(request, "name")?.as_deref())?
            .into(),
        "alias_peer" => store
            .alias_peer(
                &request.need::<String>("alias")?,
                &last::<String>(request, "peer")?,
            )?
            .into(),
        "unalias_peer" => store
            .unalias_peer(&last::<String>(request, "alias")?)?
            .into(),
        "merge_peers" => store
            .merge_peers(
                &request.need::<String>("source")?,
                &last::<String>(request, "into")?,
            )?
            .into(),
        "peer_card" => store
            .peer_card(
                request.take::<String>("peer")?.as_deref(),
                last_if_given(request, "budget")?,
            )?
            .into(),
        "ask" => store.ask(request.read::<Ask>()?)?.into(),
        "reflect" => store
            .reflect(
                request.take::<String>("peer")?.as_deref(),
                last_flag(request, "force")?,
            )?
            .into(),
        "session_for" => Some(store.session_for(
            &request.need::<String>("conversation")?,
            last_if_given::<String>(request, "peer")?.as_deref(),
        )?)
        .into(),
        "retro" => store.retro(request.read()?)?.into(),
        "sweep" => store.sweep(request.read()?)?.into(),
        "stats" => store.stats(last_flag(request, "all_projects")?)?.into(),
        "export" => store
            .export(request.need::<PathBuf>("path")?, &request.read()?)?
            .into(),
        "backup" => store.backup(last::<PathBuf>(request, "path")?)?.into(),
        "model" => request.end().and_then(|()| store.model())?.into(),
        "warm_up" => request.end().and_then(|()| store.warm_up())?.into(),
        "set_model" => store.set_model(&last::<String>(request, "name")?)?.into(),
        "reindex" => {
            if last_flag(request, "rebuild")? {
                store.rebuild_index()?;
            }
            store.reindex()?.into()
        }
        "embed" => store.embed(&last::<Vec<String>>(request, "texts")?)?.into(),
        "config" => request.end().and_then(|()| store.config())?.into(),
        "get_config" => store.get_config(&last::<String>(request, "name")?)?.into(),
        "set_config" => {
            let value = request
                .take::<serde_json::Value>("value")?
                .unwrap_or_default();
            store
                .set_config(
                    &request.need::<String>("name")?,
                    value,
                    last_flag(request, "for_project")?,
                )?
                .into()
        }
        "unset_config" => store
            .unset_config(
                &request.need::<String>("name")?,
                last_flag(request, "for_project")?,
            )?
            .into(),
        "projects" => request.end().and_then(|()| store.projects())?.into(),
        "unalias_project" => store
            .unalias_project(&last::<String>(request, "alias")?)?
            .into(),
        "merge_projects" => store
            .merge_projects(
                &request.need::<String>("source")?,
                &last::<String>(request, "into")?,
            )?
            .into(),
        "close" => request.end().map(|()| store.close())?.into(),
        _ => {
            return Err(Error::invalid(format!(
                "there is no operation {}",
                support::quoted(operation)
            )));
        }
    })
}

/// A call's last argument. Any other that is left is refused.
fn last<T: serde::de::DeserializeOwned>(mut request: Request, name: &str) -> Result<T> {
    let value = request.need(name)?;
    request.end().map(|()| value)
}

fn last_if_given<T: serde::de::DeserializeOwned>(
    mut request: Request,
    name: &str,
) -> Result<Option<T>> {
    let value = request.take(name)?;
    request.end().map(|()| value)
}

fn last_flag(request: Request, name: &str) -> Result<bool> {
    Ok(last_if_given(request, name)?.unwrap_or(false))
}
