//! `store` and `sessions`.

use std::path::PathBuf;

use memcore::{
    Conversation, ConversationSearch, Fragment, Ingested, Quotation, SessionInfo, Turn, TurnHit,
    TurnSearch,
};

use super::Invocation;
use super::forget::warn_of_remaining_copies;
use crate::console::{Outcome, invalid};
use crate::render::{DIM, Lines, count, cut, one_line, printable, table};

/// The most new memories that `store` lists, unless `--json` is given.
const FRAGMENTS_SHOWN: usize = 30;

#[derive(clap::Args)]
pub struct Store {
    /// Claude Code or Codex transcripts, or folders of them. Without --project, each is stored in
    /// the project that it ran in
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Store {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let store = call.create()?;
        let report = store.ingest_files(&self.paths)?;
        call.console.warn_all(&report.warnings);
        call.console.show(&report, |report| {
            let shown = report.fragments.iter().take(FRAGMENTS_SHOWN);
            let lines: String = shown
                .map(|fragment| call.lines(&store).line("", fragment) + "\n")
                .collect();
            lines + &tally(report)
        })?;
        match report.failed {
            0 => Ok(()),
            failed => Err(invalid(format!(
                "{} could not be read, and the rest are stored",
                count(failed, "file")
            ))),
        }
    }
}

#[derive(clap::Subcommand)]
pub enum Sessions {
    /// Show a turn, and the turns around it
    #[command(after_help = "Example:\n  memcore sessions around 01JB8Z3V5T9QK2M9XD4HT8W2ZC")]
    Around {
        /// The turn's id
        turn: String,
        /// How many turns to show before it and after it
        #[arg(long, value_name = "NUMBER", default_value_t = 2)]
        each_side: usize,
    },
    /// List conversations, latest first (the default)
    #[command(after_help = "Example:\n  memcore sessions list --all-projects")]
    List {
        /// Maximum number of conversations to show
        #[arg(long, short = 'n')]
        limit: Option<std::num::NonZeroUsize>,
        /// Look in every project
        #[arg(long)]
        all_projects: bool,
    },
    /// Show a conversation's turns, the memories injected into it, and those captured from it
    #[command(after_help = "Example:\n  memcore sessions show 7acd37a8")]
    Show {
        /// The session's name, or a unique prefix of it
        session: String,
    },
    /// Find the passages of conversations that match a question, by keywords and meaning
    #[command(after_help = "Example:\n  memcore sessions recall why did the build hang on ARM")]
    Recall {
        #[arg(required = true)]
        query: Vec<String>,
        /// Maximum number of passages to show [default: 10]
        #[arg(long, short = 'n')]
        limit: Option<usize>,
        /// Omit what is private to other peers than this one
        #[arg(long, value_name = "NAME")]
        for_peer: Option<String>,
        /// Look in every project
        #[arg(long)]
        all_projects: bool,
    },
    /// Find turns that contain all of these exact words
    #[command(after_help = "Example:\n  memcore sessions search ECONNRESET staging")]
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        /// Maximum number of turns to show [default: 10]
        #[arg(long, short = 'n')]
        limit: Option<usize>,
        /// Only in this conversation
        #[arg(long)]
        session: Option<String>,
        /// Look in every project
        #[arg(long)]
        all_projects: bool,
    },
    /// Print a conversation's conclusions and latest turns, within a token budget
    #[command(after_help = "Example:\n  memcore sessions compact 7acd37a8 --budget 800")]
    Compact {
        session: String,
        /// Maximum number of tokens to print [default: 2000]
        #[arg(long, value_name = "TOKENS")]
        budget: Option<usize>,
        /// Act as this peer, and omit what is private to other peers [default: the setting
        /// peer.default]
        #[arg(long, value_name = "NAME")]
        peer: Option<String>,
    },
    /// Permanently delete a conversation's turns and summary
    #[command(after_help = "Example:\n  memcore sessions rm 7acd37a8 --with-memories")]
    Rm {
        session: String,
        /// Also delete the memories that came from it
        #[arg(long)]
        with_memories: bool,
        /// Ignored, since rm never asks; accepted for scripts that pass it to every delete command
        #[arg(long, short, hide = true)]
        yes: bool,
    },
}

impl Sessions {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let console = call.console;
        let fit_to_width = |text: String| {
            text.lines()
                .map(|line| cut(line.to_owned(), console.width().unwrap_or(usize::MAX)))
                .collect::<Vec<_>>()
                .join("\n")
        };
        match self {
            Self::Around { turn, each_side } => {
                call.console
                    .show(&call.existing()?.turns_around(&turn, each_side)?, |turns| {
                        let shown = turns.iter().map(|turn| {
                            format!(
                                "{}, {}\n{}",
                                turn.role,
                                turn.at.local_minute(),
                                crate::render::printable(&turn.text)
                            )
                        });
                        shown.collect::<Vec<_>>().join("\n\n")
                    })
            }
            Self::List {
                limit,
                all_projects,
            } => {
                let mut sessions = call.existing_or_empty()?.sessions(all_projects)?;
                sessions.truncate(limit.map_or(usize::MAX, usize::from));
                let row = |info: &SessionInfo| {
                    let facts = [
                        info.session.clone(),
                        info.last_at.local_minute(),
                        count(info.turns, "turn"),
                    ];
                    facts
                        .into_iter()
                        .chain(all_projects.then(|| info.project.clone()))
                        .chain(info.opening.clone())
                        .collect()
                };
                if sessions.is_empty() {
                    console.note(
                        "No conversation is stored here; --all-projects looks in every project.",
                    );
                }
                console.show(&sessions, |sessions| {
                    fit_to_width(table(&sessions.iter().map(row).collect::<Vec<_>>()))
                })
            }
            Self::Show { session } => {
                let store = call.existing()?;
                console.show(&store.session(&session)?, |conversation| {
                    transcript(conversation, &call.lines(&store))
                })
            }
            Self::Recall {
                query,
                limit,
                for_peer,
                all_projects,
            } => {
                let mut search =
                    ConversationSearch::new(query.join(" ")).all_projects(all_projects);
                search.limit = limit;
                search.for_peer = for_peer;
                let found = call.existing_or_empty()?.search_conversations(search)?;
                console.warn_all(&found.warnings);
                if found.hits.is_empty() {
                    console.note("No conversation is about that.");
                }
                console.show(&found, |found| {
                    let entries: Vec<_> = found
                        .hits
                        .iter()
                        .map(|hit| quotation(hit, all_projects))
                        .collect();
                    entries.join("\n\n")
                })
            }
            Self::Search {
                query,
                limit,
                session,
                all_projects,
            } => {
                let mut search = TurnSearch::new(query.join(" ")).all_projects(all_projects);
                search.limit = limit;
                search.session = session;
                let hits = call.existing_or_empty()?.search_turns(search)?;
                if hits.is_empty() {
                    console.note("No turn holds those words.");
                }
                let entry = |TurnHit { turn, excerpt, .. }: &TurnHit| {
                    let project = if all_projects {
                        format!("  {}", turn.project)
                    } else {
                        String::new()
                    };
                    format!(
                        "{DIM}{}  {}{DIM:#}\n  {}",
                        heading(turn),
                        one_line(&format!("{}{project}", turn.session)),
                        one_line(excerpt)
                    )
                };
                console.show(&hits, |hits| {
                    hits.iter().map(entry).collect::<Vec<_>>().join("\n")
                })
            }
            Self::Compact {
                session,
                budget,
                peer,
            } => {
                let compacted = call
                    .existing()?
                    .compact_for(&session, budget, peer.as_deref())?;
                console.warn_all(&compacted.warnings);
                console.show(&compacted, |compacted| printable(&compacted.text))
            }
            Self::Rm {
                session,
                with_memories,
                ..
            } => {
                let mut deleted = call.existing()?.delete_session(&session, with_memories)?;
                console.show(&deleted, |deleted| {
                    format!(
                        "Deleted {} and {}.",
                        count(deleted.turns, "turn"),
                        count(deleted.fragments, "fragment")
                    )
                })?;
                if deleted
                    .remaining_in
                    .extract_if(.., |place| place == "fragments")
                    .count()
                    > 0
                {
                    console.note(format_args!(
                        "Its memories are kept; `memcore list --session {}` shows them.",
                        one_line(&deleted.session)
                    ));
                }
                warn_of_remaining_copies(console, &deleted.remaining_in);
                Ok(())
            }
        }
    }
}

fn quotation(hit: &Quotation, shows_project: bool) -> String {
    let speaker = hit.peer.as_deref().unwrap_or(hit.role.as_str());
    let facts = [speaker, &hit.session]
        .into_iter()
        .chain(shows_project.then_some(hit.project.as_str()));
    let facts: Vec<String> = facts.map(one_line).collect();
    let request = hit
        .request
        .as_ref()
        .map(|request| format!("\n> {}", one_line(request)));
    format!(
        "{DIM}{}  {}{}{DIM:#}\n{}",
        hit.at.local_minute(),
        facts.join("  "),
        request.unwrap_or_default(),
        printable(&hit.text)
    )
}

/// The counts of a report on transcripts, on one line.
pub fn tally(report: &Ingested) -> String {
    let Ingested {
        duplicate, skipped, ..
    } = report;
    let files = count(report.files, "transcript");
    let turns = count(report.turns, "new turn");
    let created = count(report.created, "new fragment");
    format!("{files}: {turns}, {duplicate} duplicate, {skipped} skipped; {created}")
}

fn heading(turn: &Turn) -> String {
    format!(
        "{}  {}",
        turn.at.local_minute(),
        one_line(turn.peer.as_deref().unwrap_or(turn.role.as_str()))
    )
}

fn transcript(conversation: &Conversation, lines: &Lines<'_>) -> String {
    let turns = conversation
        .turns
        .iter()
        .map(|turn| format!("{DIM}{}{DIM:#}\n{}", heading(turn), printable(&turn.text)));
    let section = |title: &str, fragments: Vec<&Fragment>| {
        let listed: String = fragments
            .iter()
            .map(|fragment| format!("\n{}", lines.line("  ", fragment)))
            .collect();
        format!(
            "{title}:{}",
            if listed.is_empty() { " none" } else { &listed }
        )
    };
    let given = section(
        "Memories given to it",
        conversation
            .injected
            .iter()
            .map(|given| &given.fragment)
            .collect(),
    );
    turns
        .chain([
            given,
            section("Memories from it", conversation.fragments.iter().collect()),
        ])
        .collect::<Vec<_>>()
        .join("\n\n")
}
