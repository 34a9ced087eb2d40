//! `add`, `edit`, and the commands that change one memory's state.

use memcore::{Fragment, MemoryStore, NewFragment, OnConflict, Status};

use super::Invocation;
use super::shared::{
    TargetArgs, metadata, relative_to_checkout, strip_final_newline, text_or_stdin, vector,
};
use crate::console::Outcome;
use crate::editor;

/// The fields that `add` sets and `edit` changes.
#[derive(clap::Args)]
struct Fields {
    /// The text, as an option
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        conflicts_with = "text"
    )]
    content: Option<String>,
    /// insight, decision, code, todo, tool_probability, session_summary, review, or a declared type
    #[arg(long = "type", short = 't', value_name = "TYPE")]
    kind: Option<String>,
    /// A subject with one current memory: a new one supersedes the old
    #[arg(long)]
    topic: Option<String>,
    /// Importance from 0 to 1
    #[arg(long, allow_negative_numbers = true)]
    weight: Option<f64>,
    /// A tag; repeat it for more
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// A path that it is about, such as src/auth.rs:10-40; repeat it for more
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<String>,
    /// NAME=VALUE, or a JSON object; repeat it for more
    #[arg(long, value_name = "NAME=VALUE")]
    metadata: Vec<String>,
    /// The conversation it came from
    #[arg(long)]
    session: Option<String>,
    /// The peer that it is about or from
    #[arg(long)]
    peer: Option<String>,
    /// active, candidate or done
    #[arg(long)]
    status: Option<Status>,
    /// When it was said or decided, such as 2026-06-01
    #[arg(long, value_name = "TIME")]
    created_at: Option<String>,
    /// When it stops being recalled, such as 2027-01-01 or 30d
    #[arg(long, value_name = "TIME")]
    expires_at: Option<String>,
    /// The text's vector, for a store whose model is external
    #[arg(long, value_name = "NUMBERS", allow_hyphen_values = true)]
    vector: Option<String>,
    /// Skip embedding; a later call or reindex computes the vector
    #[arg(long)]
    no_embed: bool,
}

#[derive(clap::Args)]
pub struct Add {
    /// What to remember, or - to read it from standard input
    #[arg(required_unless_present = "content")]
    text: Option<String>,
    /// An idempotency key, unique in the project
    #[arg(long)]
    key: Option<String>,
    /// What to do if the key already exists with different values: error, update or keep [default:
    /// error]
    #[arg(long, value_name = "ACTION")]
    on_conflict: Option<OnConflict>,
    /// The id of a memory that this one replaces
    #[arg(long, value_name = "ID")]
    supersedes: Option<String>,
    /// Never let it fade
    #[arg(long)]
    pin: bool,
    #[command(flatten)]
    fields: Fields,
}

impl Add {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let Self {
            text,
            key,
            on_conflict,
            supersedes,
            pin,
            fields,
        } = self;
        let mut new = NewFragment::new(text_or_stdin(text.or(fields.content).unwrap_or_default())?)
            .tags(fields.tags)
            .files(fields.files.into_iter().map(relative_to_checkout))
            .embed(!fields.no_embed);
        new.key = key;
        new.on_conflict = on_conflict;
        new.supersedes = supersedes;
        new.pinned = pin.then_some(true);
        new.kind = fields.kind;
        new.topic = fields.topic;
        new.weight = fields.weight;
        new.status = fields.status;
        new.session = fields.session;
        new.peer = fields.peer;
        new.metadata = metadata(&fields.metadata)?;
        new.vector = vector(fields.vector)?;
        new.created_at = fields.created_at.map(Into::into);
        new.expires_at = fields.expires_at.map(Into::into);
        let added = call.create()?.add(new)?;
        call.console.warn_all(&added.warnings);
        call.console.show(&added, |added| {
            added.id.as_ref().map_or_else(
                || added.outcome.to_string(),
                |id| format!("{} {id}", added.outcome),
            )
        })
    }
}

#[derive(clap::Args)]
#[command(
    after_long_help = "An empty value clears --topic, --session, --peer, --expires-at, --tag and \
        --file.\n\nExample:\n  \
        memcore edit 7QK2M9XD --content \"Calls time out after 5 s\" --weight 0.8"
)]
#[command(mut_arg("key", |key| {
    key.conflicts_with(clap::builder::Resettable::Reset).conflicts_with("text")
}))]
pub struct Edit {
    #[command(flatten)]
    memory: TargetArgs,
    /// The new text, or - to read it from standard input
    text: Option<String>,
    /// Move it to this project
    #[arg(long, value_name = "PROJECT")]
    move_to: Option<String>,
    /// Fail if it is no longer at this revision
    #[arg(long, value_name = "NUMBER")]
    expected_revision: Option<u32>,
    #[command(flatten)]
    fields: Fields,
}

impl Edit {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let Self {
            mut memory,
            text,
            move_to,
            expected_revision,
            fields,
        } = self;
        let mut edit = memcore::Edit::new();
        let clearable =
            |value: Option<String>| value.map(|value| (!value.is_empty()).then_some(value));
        edit.content = text
            .or(memory.take_argument_after_key())
            .or(fields.content)
            .map(text_or_stdin)
            .transpose()?;
        edit.kind = fields.kind;
        edit.weight = fields.weight;
        edit.status = fields.status;
        edit.project = move_to;
        edit.topic = clearable(fields.topic);
        edit.session = clearable(fields.session);
        edit.peer = clearable(fields.peer);
        edit.tags = (!fields.tags.is_empty()).then_some(fields.tags);
        edit.files = (!fields.files.is_empty()).then(|| {
            fields
                .files
                .into_iter()
                .map(|file| relative_to_checkout(file).into())
                .collect()
        });
        edit.metadata = metadata(&fields.metadata)?;
        edit.vector = vector(fields.vector)?;
        edit.created_at = fields.created_at.map(Into::into);
        edit.expires_at = clearable(fields.expires_at).map(|time| time.map(Into::into));
        let needs_editor = edit == memcore::Edit::new();
        edit.expected_revision = expected_revision;
        edit.embed = Some(!fields.no_embed);

        let store = call.existing()?;
        let edited = if needs_editor {
            let old = store.peek(memory.target())?;
            // Another process may change it while the editor is open.
            let edit = edit.expected_revision(expected_revision.unwrap_or(old.revision));
            editor::edit(&format!("{}\n", old.content), ".md", |text| {
                store.update(memory.target(), edit.content(strip_final_newline(text)))
            })?
        } else {
            store.update(memory.target(), edit)?
        };
        call.console.warn_all(&edited.warnings);
        call.console.show(&edited, |edited| {
            call.lines(&store)
                .line(&format!("Revision {}  ", edited.revision), edited)
        })
    }
}

/// Applies a change to one memory, and prints the memory after the verb `past_tense`.
pub fn change(
    call: &Invocation<'_>,
    past_tense: &str,
    apply: impl FnOnce(&MemoryStore) -> memcore::Result<Fragment>,
) -> Outcome {
    let store = call.existing()?;
    call.console.show(&apply(&store)?, |fragment| {
        call.lines(&store)
            .line(&format!("{past_tense}  "), fragment)
    })
}
