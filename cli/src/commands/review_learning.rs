//! The parts of `review` that learn from a team: examples, feedback and rules.

use std::path::PathBuf;

use memcore::{Example, Fragment};

use super::Invocation;
use super::review::read_bytes;
use super::shared::{TargetArgs, relative_to_checkout};
use crate::console::Outcome;
use crate::render::{count, one_line};

#[derive(clap::Subcommand)]
pub enum Learning {
    /// Add a hunk that a memory was applied to, so that it is found for code like it
    #[command(
        after_help = "Example:\n  git diff main -- pay.py | memcore review example --key no-bare-except"
    )]
    Example {
        #[command(flatten)]
        target: TargetArgs,
        /// A diff of one file, or a hunk alone [default: standard input]
        #[arg(long, value_name = "FILE")]
        diff: Option<PathBuf>,
        /// The file that the hunk is in, if the diff does not name it
        #[arg(long)]
        path: Option<String>,
        /// What the reviewer said about it
        #[arg(long, allow_hyphen_values = true)]
        comment: Option<String>,
        /// Where it was applied, such as the URL of a review thread
        #[arg(long = "ref", value_name = "REF")]
        reference: Option<String>,
    },
    /// Record whether a memory helped a review
    #[command(after_help = "Example:\n  memcore review feedback 66GE --unhelpful --ref pr-812")]
    Feedback {
        #[command(flatten)]
        target: TargetArgs,
        /// It helped
        #[arg(long, required_unless_present = "unhelpful")]
        helpful: bool,
        /// It did not help
        #[arg(long, alias = "not-helpful", conflicts_with = "helpful")]
        unhelpful: bool,
        /// Where the feedback was given; each one counts once
        #[arg(long = "ref", value_name = "REF")]
        reference: Option<String>,
    },
    /// List the memories that people keep rejecting
    #[command(after_help = "Example:\n  memcore review rejected")]
    Rejected,
    /// Turn imported review comments that recur across pull requests into candidate rules
    #[command(after_help = "Example:\n  memcore review learn")]
    Learn,
}

impl Learning {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let console = call.console;
        match self {
            Self::Example {
                target,
                diff,
                path,
                comment,
                reference,
            } => {
                let diff = read_bytes(diff.as_deref(), "a diff")?;
                let mut example = Example::new(memcore::decode_code(&diff));
                example.path = path.map(relative_to_checkout);
                (example.comment, example.reference) = (comment, reference);
                let added = call.existing()?.add_example(target.target(), example)?;
                console.warn_all(&added.warnings);
                console.show(&added, |added| {
                    format!(
                        "{} {}",
                        added.outcome,
                        added.id.as_deref().unwrap_or_default()
                    )
                })
            }
            Self::Feedback {
                target,
                helpful,
                reference,
                ..
            } => {
                let tally =
                    call.existing()?
                        .feedback(target.target(), helpful, reference.as_deref())?;
                console.warn_all(&tally.warnings);
                console.show(&tally, |tally| {
                    format!(
                        "{}: {} helpful, {} not",
                        tally.id, tally.helpful, tally.unhelpful
                    )
                })?;
                if tally.hidden {
                    console.note(format_args!(
                        "It is no longer shown. `memcore confirm {}` brings it back.",
                        tally.id
                    ));
                }
                Ok(())
            }
            Self::Rejected => {
                let store = call.existing_or_empty()?;
                let rejected = store.rejected()?;
                let line = |fragment| call.lines(&store).line("", fragment);
                console.show(&rejected, |_| {
                    rejected.iter().map(line).collect::<Vec<_>>().join("\n")
                })?;
                console.note(match rejected.len() {
                    0 => "Nothing is rejected.",
                    _ => "`memcore confirm ID` keeps one; or edit or rm it.",
                });
                Ok(())
            }
            Self::Learn => {
                let store = call.existing()?;
                let learned = store.learn_rules()?;
                console.warn_all(&learned.warnings);
                let entry = |rule: &Fragment| {
                    let threads = rule.metadata.get("threads").and_then(|all| all.as_array());
                    let links = threads
                        .into_iter()
                        .flatten()
                        .filter_map(|link| link.as_str());
                    let links = links.map(|link| format!("\n    {}", one_line(link)));
                    call.lines(&store).line("", rule) + &links.collect::<String>()
                };
                console.show(&learned, |learned| {
                    learned
                        .rules
                        .iter()
                        .map(entry)
                        .collect::<Vec<_>>()
                        .join("\n")
                })?;
                console.note(format_args!(
                    "{} from {}. `memcore confirm ID` puts a rule to use.",
                    count(learned.rules.len() as u64, "new rule"),
                    count(learned.comments, "comment")
                ));
                Ok(())
            }
        }
    }
}
