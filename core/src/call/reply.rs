//! The result of an operation, whatever its type.

use serde::Serialize;

use crate::admin::{
    Grant, HealthCheck, ModelInfo, ProjectInfo, Recovered, Reindexed, Scrubbed, Stats, Upgraded,
};
use crate::capture::{Conversation, ConversationHits, Ingested, SessionInfo, TurnHit};
use crate::documents::Mirrored;
use crate::forget::{Deleted, DeletedSession, SweepReport};
use crate::model::{Fragment, Turn};
use crate::peers::{Answer, ErasedPeer, MergedPeers, PeerInfo, Reflection};
use crate::prompt::Compacted;
use crate::recall::{ChangePage, Context, SearchResult, TidyReport};
use crate::retro::Retrospective;
use crate::review::judge::JudgeQuestion;
use crate::review::{CheckedFinding, DiffMemories, FeedbackTally, FilteredSarif, LearnedRules};
use crate::settings::Setting;
use crate::sync::Synced;
use crate::transfer::ExportReport;
use crate::write::{Added, Edited, Report};

/// Defines `Reply`, with a conversion from the type of each variant.
macro_rules! replies {
    ($($(#[$doc:meta])* $variant:ident($type:ty)),* $(,)?) => {
        /// An operation's result. It serialises as that result itself.
        #[derive(Debug, Serialize)]
        #[serde(untagged)]
        #[non_exhaustive]
        pub enum Reply { $($(#[$doc])* $variant($type)),* }

        $(impl From<$type> for Reply {
            fn from(result: $type) -> Self {
                Self::$variant(result)
            }
        })*
    };
}

replies! {
    /// The result of an operation that returns no value.
    Nothing(()),
    /// The result of `merge_projects`.
    Count(u64),
    /// The result of `add`, `add_example` and `record_review`.
    Added(Added),
    /// The result of `get`, `pin`, `unpin`, `confirm`, `restore` and `done`.
    Fragment(Fragment),
    /// The result of `history`, `rejected` and `stale`.
    Fragments(Vec<Fragment>),
    /// The result of `update`.
    Edited(Edited),
    /// The result of `delete`, `delete_where` and `wipe`.
    Deleted(Deleted),
    /// The result of `search` and `find_to_forget`.
    Found(SearchResult),
    /// The result of `context`, `inject` and `peer_card`.
    Context(Context),
    /// The result of `tidy`.
    Twins(TidyReport),
    /// The result of `grant`, `revoke` and `grants`.
    Grants(Vec<Grant>),
    /// The result of `upgrade`.
    Upgraded(Upgraded),
/// The result of `recover`.
Recovered(Recovered),
    /// The result of `search_many`.
    FoundForEach(Vec<SearchResult>),
    /// The result of `changes`.
    Changes(ChangePage),
    /// The result of `mirror`.
    Mirrored(Mirrored),
    /// The result of `erase_peer`.
    ErasedPeer(ErasedPeer),
    /// The result of `turns_around`.
    TurnsAround(Vec<Turn>),
    /// The result of `sweep`.
    Swept(SweepReport),
    /// The result of `stats`.
    Stats(Stats),
    /// The result of `export`.
    Exported(ExportReport),
    /// The result of `import_file` and `copy_to`.
    Report(Report),
    /// The result of `model` and `warm_up`.
    Model(ModelInfo),
    /// The result of `reindex` and `set_model`.
    Reindexed(Reindexed),
    /// The result of `embed`.
    Vectors(Vec<Vec<f32>>),
    /// The result of `get_config` and `set_config`.
    Setting(Setting),
    /// The result of `config`.
    Settings(Vec<Setting>),
    /// The result of `projects`.
    Projects(Vec<ProjectInfo>),
    /// The result of `ingest` and `ingest_files`.
    Ingested(Ingested),
    /// The result of `sessions`.
    Sessions(Vec<SessionInfo>),
    /// The result of `session`.
    Conversation(Conversation),
    /// The result of `turn`.
    Turn(Turn),
    /// The result of `search_turns`.
    Turns(Vec<TurnHit>),
    /// The result of `search_conversations`.
    Quotations(ConversationHits),
    /// The result of `compact`.
    Compacted(Compacted),
    /// The result of `delete_session`.
    DeletedSession(DeletedSession),
    /// The result of `check`.
    Findings(Vec<HealthCheck>),
    /// The result of `check_findings`.
    Checked(Vec<CheckedFinding>),
    /// The result of `judge_questions`.
    Questions(Vec<JudgeQuestion>),
    /// The result of `for_diff`.
    ForDiff(DiffMemories),
    /// The result of `feedback`.
    Feedback(FeedbackTally),
    /// The result of `learn_rules`.
    Learned(LearnedRules),
    /// The result of `filter_sarif`.
    Sarif(FilteredSarif),
    /// The result of `scrub`.
    Scrubbed(Scrubbed),
    /// The result of `peers`.
    Peers(Vec<PeerInfo>),
    /// The result of `merge_peers`.
    Merged(MergedPeers),
    /// The result of `ask`.
    Answer(Answer),
    /// The result of `reflect`.
    Reflection(Reflection),
    /// The result of `retro`.
    Retro(Retrospective),
    /// The result of `sync`.
    Synced(Synced),
    /// The result of `resolve_peer` and `session_for`.
    Name(Option<String>),
}
