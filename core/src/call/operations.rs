//! The operation table. `scripts/generate` turns each row, with its doc comment, into a method in
//! Python, Node and Swift.
//!
//! The macro `operations!` in `table.rs` explains the syntax of a row.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use super::request::{Request, Vote};
use crate::admin::{
    Grant, HealthCheck, ModelInfo, ProjectInfo, Recovered, Reindexed, Scrub, Scrubbed, Stats,
    Upgraded,
};
use crate::capture::{
    Conversation, ConversationHits, ConversationSearch, Ingest, Ingested, SessionInfo, TurnHit,
    TurnSearch,
};
use crate::documents::{Mirror, Mirrored};
use crate::forget::{Deleted, DeletedSession, Sweep, SweepReport};
use crate::model::{Filter, Fragment, Target, Turn};
use crate::peers::{Answer, Ask, ErasedPeer, MergedPeers, PeerInfo, Reflection};
use crate::prompt::{Compacted, ContextRequest, Inject};
use crate::recall::{ChangePage, Changes, Context, Search, SearchResult, TidyReport};
use crate::retro::{Retro, Retrospective};
use crate::review::judge::JudgeQuestion;
use crate::review::{
    CheckedFinding, DiffMemories, DiffOptions, Example, FeedbackTally, FilteredSarif, LearnedRules,
    Review, ReviewFinding,
};
use crate::settings::Setting;
use crate::support::{Error, Result};
use crate::sync::{SyncRequest, Synced};
use crate::transfer::{Export, ExportReport, Import};
use crate::write::{Added, Edit, Edited, NewFragment, OnConflict, Report};

operations! {
    /// Stores a fragment, unless it is already there. Adding the same thing twice is safe.
    Own fn add(store; new: NewFragment = Request::new_fragment) -> Added {
        store.add(new)
    }

    /// Stores a new revision of a fragment, and keeps the old one in its history.
    Own fn update(store; target: Target = Request::target; edit: Edit = Request::edit) -> Edited {
        store.update(target, edit)
    }

    /// Keeps a fragment from fading, and puts it first in context.
    Scoped fn pin(store; target: Target) -> Fragment {
        store.pin(target)
    }

    /// Lets a pinned fragment fade again.
    Scoped fn unpin(store; target: Target) -> Fragment {
        store.unpin(target)
    }

    /// Makes a candidate active, and renews a fragment's anchors to match the current code.
    Scoped fn confirm(store; target: Target) -> Fragment {
        store.confirm(target)
    }

    /// Brings back an archived, done or superseded fragment.
    Scoped fn restore(store; target: Target) -> Fragment {
        store.restore(target)
    }

    /// Marks a fragment as superseded by the one whose id is `by`.
    Scoped fn supersede(store, by: String; target: Target) -> Fragment {
        store.supersede(target, &by)
    }

    /// Marks a todo as done.
    Scoped fn done(store; target: Target) -> Fragment {
        store.done(target)
    }

    /// Returns one fragment, by id or key, or fails with `not_found`. It counts as used unless
    /// `touch` is false.
    Scoped fn get(store, touch: Option<bool>; target: Target) -> Fragment {
        if touch == Some(false) { store.peek(target) } else { store.get(target) }
    }

    /// Returns a fragment's current revision, its earlier revisions, and the fragments that it
    /// superseded.
    Scoped fn history(store; target: Target) -> Vec<Fragment> {
        store.history(target)
    }

    /// Finds the best fragments for a query, by keywords and by meaning. An unrelated query gets no
    /// hits.
    Own fn search(store; search: Search = Request::search) -> SearchResult {
        store.search(search)
    }

    /// Runs a search for each query, with one batch through the model. Returns one result for each.
    Own fn search_many(store, queries: Vec<String>; search: Search = Request::search) -> Vec<SearchResult> {
        store.search_many(&queries, &search)
    }

    /// Counts the fragments that `list` would give.
    Own fn count(store; filter: Filter) -> u64 {
        store.count(&filter)
    }

    /// The writes and deletions after a cursor, and the next cursor. It misses none, whoever else writes.
    Scoped fn changes(store; request: Changes) -> ChangePage {
        store.changes(request)
    }

    /// Formats memories for a prompt, within a token budget: pinned fragments first, then the most
    /// relevant.
    Own fn context(store; request: ContextRequest = Request::context) -> Context {
        store.context(request)
    }

    /// Lists pairs of near-duplicates and possible reversals, for a person to resolve. Nothing is
    /// changed.
    Scoped fn tidy(store, limit: Option<usize>) -> TidyReport {
        store.tidy(limit)
    }

    /// Counts the fragments as used now.
    Scoped fn mark_used(store, ids: Vec<String>) -> () {
        store.mark_used(&ids)
    }

    /// Removes a fragment, with its history, from every file of the store.
    Scoped fn delete(store; target: Target) -> Deleted {
        store.delete(target)
    }

    /// Deletes the fragments that `list` returns for the same filter.
    Own fn delete_where(store, dry_run: Option<bool>; filter: Filter) -> Deleted {
        store.delete_where(&filter, dry_run.unwrap_or(false))
    }

    /// Deletes every fragment and turn of one project.
    Scoped fn wipe(store) -> Deleted {
        store.wipe()
    }

    /// Finds the fragments that a request to forget something most likely means. Nothing is
    /// deleted.
    Scoped fn find_to_forget(store, query: String, limit: Option<usize>) -> SearchResult {
        store.find_to_forget(&query, limit)
    }

    /// Archives fragments that have expired or faded, and deletes those that have been archived for
    /// the grace period.
    Scoped fn sweep(store; request: Sweep) -> SweepReport {
        store.sweep(request)
    }

    /// Applies the current privacy rules to everything that is stored, in every project.
    Own fn scrub(store; request: Scrub) -> Scrubbed {
        store.scrub(request)
    }

    /// Stores messages as turns, and keeps what is worth remembering as fragments.
    Scoped fn ingest(store; request: Ingest) -> Ingested {
        store.ingest(request)
    }

    /// Captures transcripts of Claude Code and Codex, or folders of them, as `ingest` does.
    Scoped fn ingest_files(store, paths: Vec<PathBuf>) -> Ingested {
        store.ingest_files(paths)
    }

    /// Selects the memories to add to a conversation now, leaving out those that it has already
    /// been given.
    Scoped fn inject(store; request: Inject) -> Context {
        store.inject(request)
    }

    /// Shortens a conversation to fit a token budget: its conclusions and open todos, then its
    /// latest turns.
    Scoped fn compact(
        store, session: String, budget: Option<usize>, peer: Option<String>
    ) -> Compacted {
        store.compact_for(&session, budget, peer.as_deref())
    }

    /// Lists the project's conversations, latest first.
    Scoped fn sessions(store, all_projects: Option<bool>) -> Vec<SessionInfo> {
        store.sessions(all_projects.unwrap_or(false))
    }

    /// Returns one conversation, by its name or a unique prefix of it.
    Scoped fn session(store, session: String) -> Conversation {
        store.session(&session)
    }

    /// Returns one turn by its id, such as the id in a fragment's `source`.
    Scoped fn turn(store, id: String) -> Turn {
        store.turn(&id)
    }

    /// Finds the passages of earlier conversations that match a query, by keywords and by meaning.
    Scoped fn search_conversations(store; search: ConversationSearch) -> ConversationHits {
        store.search_conversations(search)
    }

    /// Finds the turns that contain the query's words literally.
    Scoped fn search_turns(store; search: TurnSearch) -> Vec<TurnHit> {
        store.search_turns(search)
    }

    /// Deletes a conversation's turns and summary. With `with_memories`, it also deletes every
    /// fragment that came from it.
    Scoped fn delete_session(
        store, session: String, with_memories: Option<bool>
    ) -> DeletedSession {
        store.delete_session(&session, with_memories.unwrap_or(false))
    }

    /// Returns the session in which `ingest` stores a host's conversation.
    Scoped fn session_for(store, conversation: String, peer: Option<String>) -> Option<String> {
        store.session_for(&conversation, peer.as_deref()).map(Some)
    }

    /// Stores the team's verdict on a review finding. Recording it twice is safe.
    Scoped fn record_review(store; review: Review) -> Added {
        store.record_review(review)
    }

    /// Lists the pairs of findings that a host's own judge should compare before `check_findings`.
    Scoped fn judge_questions(store, findings: Vec<ReviewFinding>) -> Vec<JudgeQuestion> {
        store.judge_questions(&findings)
    }

    /// Returns for each finding its current verdict, and the verdicts on related findings.
    Scoped fn check_findings(
        store, findings: Vec<ReviewFinding>, answers: Option<Vec<(String, Value)>>
    ) -> Vec<CheckedFinding> {
        match answers {
            Some(answers) => store.check_answered(&findings, judge_answers(answers)?),
            None => store.check_findings(&findings),
        }
    }

    /// Finds the decisions, conventions and verdicts that are relevant to each file of a unified
    /// diff.
    Scoped fn for_diff(
        store, diff: String; options: DiffOptions = Request::diff_options
    ) -> DiffMemories {
        store.for_diff_with(&diff, options)
    }

    /// Adds a hunk that a memory was applied to, so that `for_diff` finds the memory for code like
    /// it.
    Scoped fn add_example(store; target: Target = Request::target; example: Example) -> Added {
        store.add_example(target, example)
    }

    /// Records whether a memory helped a review. One `ref` counts once, with its latest answer.
    Scoped fn feedback(store; target: Target = Request::target; vote: Vote) -> FeedbackTally {
        store.feedback(target, vote.helpful, vote.reference.as_deref())
    }

    /// Lists the memories that people keep rejecting, for a person to confirm, edit or delete.
    Scoped fn rejected(store) -> Vec<Fragment> {
        store.rejected()
    }

    /// Turns imported review comments that recur across pull requests into candidate rules.
    Scoped fn learn_rules(store) -> LearnedRules {
        store.learn_rules()
    }

    /// Marks the dismissed results of a SARIF log as suppressed, or with `drop` removes them. It
    /// also takes rdjson and GitLab's code quality report.
    Scoped fn filter_sarif(store, sarif: String, drop: Option<bool>) -> FilteredSarif {
        store.filter_sarif_with(&sarif, drop.unwrap_or(false))
    }

    /// Lists the fragments that are anchored to code, each with its freshness, worst first.
    Scoped fn stale(store) -> Vec<Fragment> {
        store.stale()
    }

    /// Lists the people and agents that the project knows.
    Scoped fn peers(store, all_projects: Option<bool>) -> Vec<PeerInfo> {
        store.peers(all_projects.unwrap_or(false))
    }

    /// Resolves a channel's name for a speaker to a peer. Without a name, it returns the default
    /// peer.
    Scoped fn resolve_peer(store, name: Option<String>) -> Option<String> {
        store.resolve_peer(name.as_deref())
    }

    /// Makes `alias` another name for `peer` in every project.
    Scoped fn alias_peer(store, alias: String, peer: String) -> () {
        store.alias_peer(&alias, &peer)
    }

    /// Removes a peer's alias. What was stored under it stays with the peer.
    Scoped fn unalias_peer(store, alias: String) -> () {
        store.unalias_peer(&alias)
    }

    /// Moves all of one peer's fragments, turns and aliases to another peer, in every project.
    Scoped fn merge_peers(store, source: String, into: String) -> MergedPeers {
        store.merge_peers(&source, &into)
    }

    /// Formats a peer's stable facts and preferences for a prompt, within a token budget.
    Scoped fn peer_card(store, peer: Option<String>, budget: Option<usize>) -> Context {
        store.peer_card(peer.as_deref(), budget)
    }

    /// Answers a question from fragments and turns, and cites them.
    Scoped fn ask(store; request: Ask) -> Answer {
        store.ask(request)
    }

    /// A turn with the turns around it: by default two on each side.
    Scoped fn turns_around(store, id: String, each_side: Option<usize>) -> Vec<Turn> {
        store.turns_around(&id, each_side.unwrap_or(2))
    }

    /// Deletes all that is by or about a peer, in every project.
    Scoped fn erase_peer(store, peer: String, dry_run: Option<bool>) -> ErasedPeer {
        store.erase_peer(&peer, dry_run.unwrap_or(false))
    }

    /// Derives conclusions about a peer, and flags their contradictions, as candidates.
    Scoped fn reflect(store, peer: Option<String>, force: Option<bool>) -> Reflection {
        store.reflect(peer.as_deref(), force.unwrap_or(false))
    }

    /// Builds a Markdown report of what was done, decided and left open in a period.
    Scoped fn retro(store; request: Retro) -> Retrospective {
        store.retro(request)
    }

    /// Pulls from a folder or a git remote, merges, and pushes. By default it covers every project
    /// that is not excluded.
    Own fn sync(store; request: SyncRequest) -> Synced {
        store.sync(request)
    }

    /// Imports a file or a folder: JSON, CSV, Markdown, an export or another tool's data.
    Own fn import_file(store, path: PathBuf; options: Import) -> Report {
        store.import_file(path, &options)
    }

    /// Keeps memories equal to a folder of documents: sections are added, updated and retired.
    Scoped fn mirror(store, folder: PathBuf; options: Mirror) -> Mirrored {
        store.mirror(folder, &options)
    }

    /// Writes fragments with their history and settings, in a form that `import_file` reads back.
    Scoped fn export(store, path: PathBuf; request: Export) -> ExportReport {
        store.export(path, &request)
    }

    /// Copies the whole store to a new file. Other processes can keep writing meanwhile.
    Scoped fn backup(store, path: PathBuf) -> () {
        store.backup(path)
    }

    /// Copies all that is sound from a damaged store to a new file, and lists what is not.
    Scoped fn recover(store, path: PathBuf) -> Recovered {
        store.recover(path)
    }

    /// Copies the whole store to a file or a `postgres://` URL, with its vectors. Calling it again resumes it.
    Scoped fn copy_to(store, target: PathBuf, on_conflict: Option<OnConflict>) -> Report {
        store.copy_to(target, on_conflict)
    }

    /// Brings a server's tables and index to this version of memcore.
    Scoped fn upgrade(store) -> Upgraded {
        store.upgrade()
    }

    /// Lets a database role use the project, and read `global`. Returns all of that role's grants.
    Scoped fn grant(store, role: String, read_only: Option<bool>, all_projects: Option<bool>) -> Vec<Grant> {
        store.grant(&role, read_only.unwrap_or(false), all_projects.unwrap_or(false))
    }

    /// Takes a project from a database role, or all of them if none is named. Returns the grants that it still has.
    Own fn revoke(store, role: String, project: Option<String>) -> Vec<Grant> {
        store.revoke(&role, project.as_deref())
    }

    /// Lists what each database role may use.
    Scoped fn grants(store) -> Vec<Grant> {
        store.grants()
    }

    /// Checks the store and its model. With `fix`, it first repairs what is safe to repair.
    Scoped fn check(store, fix: Option<bool>) -> Vec<HealthCheck> {
        store.check(fix.unwrap_or(false))
    }

    /// Counts the project's fragments, and describes the store.
    Scoped fn stats(store, all_projects: Option<bool>) -> Stats {
        store.stats(all_projects.unwrap_or(false))
    }

    /// Describes the store's model without loading it.
    Scoped fn model(store) -> ModelInfo {
        store.model()
    }

    /// Downloads and loads the model now, so that no later call waits for it.
    Scoped fn warm_up(store) -> ModelInfo {
        store.warm_up()
    }

    /// Changes the store's model and embeds every project again. Search keeps working meanwhile,
    /// and an interrupted change can be resumed.
    Scoped fn set_model(store, name: String) -> Reindexed {
        store.set_model(&name)
    }

    /// Computes missing vectors. With `rebuild`, it first rebuilds the search index.
    Scoped fn reindex(store, rebuild: Option<bool>) -> Reindexed {
        if rebuild == Some(true) {
            store.rebuild_index()?;
        }
        store.reindex()
    }

    /// Returns the unit vector that the store's model computes for each text. Nothing is stored.
    Scoped fn embed(store, texts: Vec<String>) -> Vec<Vec<f32>> {
        store.embed(&texts)
    }

    /// Lists every setting, with the value in force for the project.
    Scoped fn config(store) -> Vec<Setting> {
        store.config()
    }

    /// Returns one setting, with the value in force for the project.
    Scoped fn get_config(store, name: String) -> Setting {
        store.get_config(&name)
    }

    /// Sets a value for every project, or with `for_project` for this one alone.
    Scoped fn set_config(store, name: String, value: Value, for_project: Option<bool>) -> Setting {
        store.set_config(&name, value, for_project.unwrap_or(false))
    }

    /// Removes a value that `set_config` stored.
    Scoped fn unset_config(store, name: String, for_project: Option<bool>) -> () {
        store.unset_config(&name, for_project.unwrap_or(false))
    }

    /// Lists every project that has fragments, an alias or an exclusion.
    Scoped fn projects(store) -> Vec<ProjectInfo> {
        store.projects()
    }

    /// Makes `alias` another name for `project`.
    Own fn alias_project(store, alias: String, project: String) -> () {
        store.alias_project(&alias, &project)
    }

    /// Removes a project's alias. Fragments stay where they are.
    Scoped fn unalias_project(store, alias: String) -> () {
        store.unalias_project(&alias)
    }

    /// Moves all of one project into another, and returns how many fragments it had.
    Scoped fn merge_projects(store, source: String, into: String) -> u64 {
        store.merge_projects(&source, &into)
    }

    /// Excludes a project, and every project whose name lies below it, from capture, context and
    /// sync.
    Own fn exclude_project(store, project: String) -> () {
        store.exclude_project(&project)
    }

    /// Ends a project's exclusion.
    Own fn include_project(store, project: String) -> () {
        store.include_project(&project)
    }

    /// Records pending use, and closes the store.
    Scoped fn close(store) -> () {
        store.close();
        Ok(())
    }
}

/// The answers of a host's judge, without the questions that it left open.
fn judge_answers(answers: Vec<(String, Value)>) -> Result<BTreeMap<String, bool>> {
    let answered = answers.into_iter().filter(|(_, answer)| !answer.is_null());
    answered
        .map(|(id, answer)| match answer {
            Value::Bool(is_same) => Ok((id, is_same)),
            _ => Err(Error::invalid(
                "the judge must answer true or false, or nothing to leave a question open",
            )),
        })
        .collect()
}
