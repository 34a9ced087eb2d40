//! `peer`: cards, questions, reflection, aliases and merges.

use memcore::{Ask, ErasedPeer, PeerInfo};
use serde_json::json;

use super::Invocation;
use super::forget::warn_of_remaining_copies;
use crate::console::Outcome;
use crate::render::{count, one_line, printable, table};

#[derive(clap::Subcommand)]
pub enum Peer {
    /// List the people and agents that have memories or turns here
    #[command(after_help = "Example:\n  memcore peer list")]
    List {
        /// Look in every project
        #[arg(long)]
        all_projects: bool,
    },
    /// Print a peer's stable facts and preferences, for a prompt
    #[command(after_help = "Example:\n  memcore peer card ada --budget 300")]
    Card {
        /// The peer's name [default: the setting peer.default]
        peer: Option<String>,
        /// Maximum number of tokens to print [default: 2000]
        #[arg(long, value_name = "TOKENS")]
        budget: Option<usize>,
    },
    /// Answer a question from what is stored, citing the ids of the sources
    #[command(
        allow_missing_positional = true,
        after_help = "Example:\n  memcore peer ask ada \"which editor does she use?\" --depth 2"
    )]
    Ask {
        /// The peer whose memories to use, in addition to shared ones [default: the setting
        /// peer.default, else all peers]
        #[arg(value_name = "PEER")]
        named: Option<String>,
        question: String,
        /// The peer, as an option
        #[arg(long, conflicts_with = "named")]
        peer: Option<String>,
        /// Maximum number of LLM passes: 1, 2 or 3 [default: 1]
        #[arg(long)]
        depth: Option<u32>,
    },
    /// If reflection is due, derive conclusions and flag contradictions, and store them as
    /// candidates
    #[command(after_help = "Example:\n  memcore peer reflect ada --force")]
    Reflect {
        /// The peer's name [default: the setting peer.default]
        peer: Option<String>,
        /// Reflect now, even if reflect.cadence is not set
        #[arg(long)]
        force: bool,
    },
    /// Add an alias for a peer, such as their id in a chat channel
    #[command(after_help = "Example:\n  memcore peer alias telegram:4711 ada")]
    Alias { alias: String, peer: String },
    /// Remove an alias
    #[command(after_help = "Example:\n  memcore peer unalias telegram:4711")]
    Unalias { alias: String },
    /// Move all of one peer's memories, turns and aliases to another peer, in every project
    #[command(after_help = "Example:\n  memcore peer merge slack:U123 ada")]
    Merge { from: String, into: String },
    /// Permanently delete all that is by or about a peer, in every project, after confirmation
    #[command(after_help = "Example:\n  memcore peer erase user-17")]
    Erase {
        peer: String,
        /// Do not ask for confirmation
        #[arg(long, short)]
        yes: bool,
        /// Report what would be deleted, and delete nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl Peer {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let console = call.console;
        match self {
            Self::List { all_projects } => {
                let peers = call.existing_or_empty()?.peers(all_projects)?;
                let row = |peer: &PeerInfo| {
                    let role = if peer.default {
                        "default"
                    } else if peer.agent {
                        "agent"
                    } else {
                        ""
                    };
                    vec![
                        one_line(&peer.peer),
                        role.to_owned(),
                        count(peer.fragments, "fragment"),
                        count(peer.turns, "turn"),
                        one_line(&peer.aliases.join(", ")),
                    ]
                };
                if peers.is_empty() {
                    console.note(
                        "No peers here. `memcore add --peer NAME` or \
                         `memcore config set peer.default NAME` makes one.",
                    );
                }
                console.show(&peers, |peers| {
                    table(&peers.iter().map(row).collect::<Vec<_>>())
                })
            }
            Self::Card { peer, budget } => {
                let card = call
                    .existing_or_empty()?
                    .peer_card(peer.as_deref(), budget)?;
                console.warn_all(&card.warnings);
                match card.omitted {
                    0 if card.text.is_empty() => {
                        console.note("Nothing lasting is known of this peer here.")
                    }
                    0 => {}
                    more => console.note(format_args!(
                        "{} did not fit the budget.",
                        count(more, "more fragment")
                    )),
                }
                console.show(&card, |card| printable(&card.text))
            }
            Self::Ask {
                named,
                question,
                peer,
                depth,
            } => {
                let store = call.existing_or_empty()?;
                let mut request = Ask::new(&question);
                request.peer = named.or(peer);
                request.depth = depth;
                if request.peer.is_none()
                    && store
                        .peers(false)?
                        .iter()
                        .any(|known| known.peer == question)
                {
                    return Err(crate::console::invalid(
                        "that is a peer; put a question after the name",
                    ));
                }
                let answer = store.ask(request)?;
                console.warn_all(&answer.warnings);
                if answer.dropped > 0 {
                    console.note(format_args!(
                        "Dropped {} whose citations did not check out.",
                        count(answer.dropped, "statement")
                    ));
                }
                console.show(&answer, |answer| printable(&answer.text))
            }
            Self::Reflect { peer, force } => {
                let store = call.existing()?;
                let reflection = store.reflect(peer.as_deref(), force)?;
                console.warn_all(&reflection.warnings);
                let lines: Vec<_> = reflection
                    .conclusions
                    .iter()
                    .chain(&reflection.contradictions)
                    .map(|fragment| call.lines(&store).line("", fragment))
                    .collect();
                console.show(&reflection, |_| lines.join("\n"))?;
                if reflection.ran {
                    console.note(if lines.is_empty() {
                        "Nothing new."
                    } else {
                        "These are candidates; `memcore confirm ID` or `memcore rm ID` settles \
                         each."
                    });
                }
                Ok(())
            }
            Self::Alias { alias, peer } => {
                call.create()?.alias_peer(&alias, &peer)?;
                console.show(&json!({"alias": alias, "peer": peer}), |_| {
                    one_line(&format!("{alias} now stands for {peer}."))
                })
            }
            Self::Unalias { alias } => {
                call.existing()?.unalias_peer(&alias)?;
                console.show(&json!({"alias": alias, "peer": null}), |_| {
                    one_line(&format!("{alias} is a name of its own again."))
                })
            }
            Self::Erase { peer, yes, dry_run } => {
                let store = call.existing()?;
                let amount = |erased: &ErasedPeer| {
                    one_line(&format!(
                        "{} and {} of {}",
                        count(erased.fragments, "fragment"),
                        count(erased.turns, "turn"),
                        erased.peer
                    ))
                };
                if !yes && !dry_run {
                    console.confirm(&format!(
                        "Delete {} for good, in every project?",
                        amount(&store.erase_peer(&peer, true)?)
                    ))?;
                }
                let erased = store.erase_peer(&peer, dry_run)?;
                console.warn_all(&erased.warnings);
                warn_of_remaining_copies(console, &erased.remaining_in);
                console.show(&erased, |erased| {
                    format!(
                        "{} {}.",
                        if dry_run { "Would delete" } else { "Deleted" },
                        amount(erased)
                    )
                })
            }
            Self::Merge { from, into } => {
                let merged = call.existing()?.merge_peers(&from, &into)?;
                console.show(&merged, |merged| {
                    one_line(&format!(
                        "Moved {} and {} to {}.",
                        count(merged.fragments, "fragment"),
                        count(merged.turns, "turn"),
                        merged.peer
                    ))
                })
            }
        }
    }
}
