//! The result of an operation, whatever its type.

use serde::Serialize;

use crate::admin::{HealthCheck, ModelInfo, ProjectInfo, Reindexed, Scrubbed, Stats};
use crate::capture::{Conversation, Ingested, SessionInfo, TurnHit};
use crate::forget::{Deleted, DeletedSession, SweepReport};
use crate::model::{Fragment, Turn};
use crate::peers::{Answer, MergedPeers, PeerInfo, Reflection};
use crate::prompt::Compacted;
use crate::recall::{Context, SearchResult, TidyReport};
use crate::retro::Retrospective;
use crate::review::judge::JudgeQuestion;
use crate::review::{CheckedFinding, DiffMemories, FilteredSarif};
use crate::settings::Setting;
use crate::sync::Synced;
use crate::transfer::ExportReport;
use crate::write::{Added, Edited, Report};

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
