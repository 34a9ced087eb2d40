//! What each classifier tells apart.

use super::{concepts, pairs};

/// The models whose embeddings the classifiers are fitted on, and the width of those.
pub const MODELS: [&str; 2] = ["multilingual", "multilingual-v1"];
pub const WIDTH: usize = 384;
pub const MAX_LABELS: usize = 12;

pub struct Task {
    pub labels: &'static [&'static str],
    /// How many numbers an input has without an embedding model, and with one.
    pub numbers: [usize; 2],
    /// The numbers that describe one text, besides its embedding.
    pub measure: fn(&str) -> Vec<f32>,
}

/// What a user says. The first [`KEPT_LABELS`] are worth keeping, and name a fragment's type.
pub const UTTERANCES: Task = Task {
    labels: &[
        "decision",
        "insight",
        "code",
        "todo",
        "chatter",
        "question",
        "command",
        "temporary",
        "report",
        "private",
        "hypothetical",
        "done",
    ],
    numbers: [0, WIDTH],
    measure: |_| Vec::new(),
};
pub const KEPT_LABELS: usize = 4;

/// Whether a user asks not to keep this message, an earlier one or the whole conversation, or takes
/// that back.
pub const OPT_OUTS: Task = Task {
    labels: &["private", "private_last", "private_all", "resume", "other"],
    numbers: [concepts::MEASURES, concepts::MEASURES + WIDTH],
    measure: concepts::measures,
};

/// What an agent says. A slip is the cause of a passing error. A proposal is for a lasting choice,
/// and an offer for one action.
pub const REPLIES: Task = Task {
    labels: &[
        "finding",
        "slip",
        "progress",
        "change",
        "explanation",
        "proposal",
        "offer",
    ],
    numbers: [0, WIDTH],
    measure: |_| Vec::new(),
};

/// Whether two texts are on one subject, by the numbers of the pair alone.
pub const SUBJECTS: Task = Task {
    labels: &["same", "other"],
    ..REVISIONS
};

/// Whether a later text on the same subject puts an earlier statement or todo out of date.
pub const REVISIONS: Task = Task {
    labels: &["outdates", "leaves"],
    numbers: [2 * pairs::MEASURES, 2 * pairs::MEASURES + 1],
    measure: |_| Vec::new(),
};
