//! A pull request's review comment, and the fragment that stores it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{FileRef, Fragment, GITHUB, OUTSIDER_TAG};
use crate::write::NewFragment;

/// The values of `author_association` whose answers count.
const MAINTAINERS: [&str; 3] = ["OWNER", "MEMBER", "COLLABORATOR"];

/// What is known of a comment besides its text. It is the fragment's metadata.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub commit: Option<String>,
    pub in_reply_to: Option<String>,
    pub pull_request: Option<String>,
    pub association: Option<String>,
    pub is_bot: Option<bool>,
    /// The number of each kind of reaction, under the names of the REST API.
    pub reactions: Option<serde_json::Map<String, Value>>,
    /// Who gave a thumbs-down, if the import said so.
    pub thumbs_down_by: Option<Vec<String>>,
    /// Set on a reply whose thread lists it.
    pub is_listed: Option<bool>,
    /// The rest is only on the first comment of a thread.
    pub hunk: Option<String>,
    /// How many of the hunk's last lines the comment is on.
    pub hunk_lines: Option<u32>,
    pub replies: Option<Vec<String>>,
    pub resolved: Option<bool>,
    pub resolved_by: Option<String>,
    pub resolution: Option<String>,
    pub outdated: Option<bool>,
}

impl Details {
    pub fn of(fragment: &Fragment) -> Self {
        serde_json::from_value(fragment.metadata.clone().into()).unwrap_or_default()
    }

    pub fn is_by_bot(&self) -> bool {
        self.is_bot == Some(true)
    }

    pub fn is_by_maintainer(&self) -> bool {
        !self.is_by_bot()
            && self
                .association
                .as_deref()
                .is_some_and(|own| MAINTAINERS.contains(&own))
    }

    /// A comment that does not say what its author is to the project is not labelled.
    pub fn is_by_outsider(&self) -> bool {
        self.association.is_some() && !self.is_by_bot() && !self.is_by_maintainer()
    }

    pub fn reaction_count(&self, name: &str) -> u64 {
        self.reactions
            .as_ref()
            .and_then(|all| all.get(name)?.as_u64())
            .unwrap_or(0)
    }

    /// Fills in what only `older` knows. REST and GraphQL each tell a part.
    fn or(self, older: Self) -> Self {
        let knows_resolution = self.resolved.is_some();
        let has_same_thumbs =
            self.reactions.is_none() || self.reaction_count("-1") == older.reaction_count("-1");
        Self {
            reference: self.reference.or(older.reference),
            commit: self.commit.or(older.commit),
            in_reply_to: self.in_reply_to.or(older.in_reply_to),
            pull_request: self.pull_request.or(older.pull_request),
            association: self.association.or(older.association),
            is_bot: self.is_bot.or(older.is_bot),
            reactions: self.reactions.or(older.reactions),
            thumbs_down_by: self
                .thumbs_down_by
                .or(older.thumbs_down_by.filter(|_| has_same_thumbs)),
            is_listed: self.is_listed.or(older.is_listed),
            hunk: self.hunk.or(older.hunk),
            hunk_lines: self.hunk_lines.or(older.hunk_lines),
            replies: self.replies.or(older.replies),
            resolved: self.resolved.or(older.resolved),
            resolved_by: self
                .resolved_by
                .or(older.resolved_by.filter(|_| !knows_resolution)),
            resolution: self
                .resolution
                .or(older.resolution.filter(|_| !knows_resolution)),
            outdated: self.outdated.or(older.outdated),
        }
    }
}

#[derive(Clone, Default)]
pub struct Comment {
    /// The forge's id, which is the fragment's key.
    pub id: String,
    pub body: String,
    pub file: Option<FileRef>,
    pub author: Option<String>,
    pub created_at: Option<String>,
    pub details: Details,
}

impl Comment {
    /// The comment that a fragment stores, if it is one.
    pub fn stored(fragment: &Fragment) -> Option<Self> {
        let id = fragment
            .key
            .clone()
            .filter(|_| fragment.source.surface == GITHUB)?;
        Some(Self {
            id,
            body: fragment.content.clone(),
            file: fragment.files.first().cloned(),
            author: fragment.peer.clone(),
            created_at: Some(fragment.created_at.to_string()),
            details: Details::of(fragment),
        })
    }

    /// Fills in what only another copy of this comment knows.
    pub fn or(self, older: Self) -> Self {
        let has_lines = |file: &FileRef| file.end_line.is_some() || older.file.is_none();
        Self {
            body: if self.body.is_empty() {
                older.body
            } else {
                self.body
            },
            file: self.file.filter(has_lines).or(older.file),
            author: self.author.or(older.author),
            created_at: self.created_at.or(older.created_at),
            details: self.details.or(older.details),
            ..self
        }
    }

    /// The fragment is not a verdict, so it suppresses no finding.
    pub fn to_fragment(&self) -> NewFragment {
        let mut new = NewFragment::new(&self.body)
            .kind("review")
            .source(GITHUB)
            .key(&self.id)
            .files(self.file.clone())
            .tags(self.details.is_by_outsider().then_some(OUTSIDER_TAG));
        new.peer.clone_from(&self.author);
        new.created_at = self.created_at.clone().map(Into::into);
        // The file names the code at that time, so it is not anchored to this working tree.
        new.is_unanchored = true;
        if let Ok(Value::Object(mut metadata)) = serde_json::to_value(&self.details) {
            metadata.retain(|_, value| !value.is_null());
            new.metadata = Some(metadata);
        }
        new
    }
}
