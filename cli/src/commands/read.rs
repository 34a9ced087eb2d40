//! `search`, `list`, `get`, `history`, `load` and `tidy`.

use std::io::{BufWriter, Write};

use memcore::{ContextRequest, Mode, Order};

use super::Invocation;
use super::shared::{Filters, TargetArgs, text_or_stdin, vector};
use crate::console::{Outcome, to_json};
use crate::render::{self, DIM, count};

/// How many memories `list` shows on a terminal when no limit is given.
const TERMINAL_LIMIT: usize = 50;

#[derive(clap::Args)]
pub struct Search {
    /// Any text, or - to read it from standard input
    #[arg(required_unless_present = "vector")]
    query: Vec<String>,
    /// Take each argument, or with - each line of standard input, as a query of its own
    #[arg(long, conflicts_with = "vector")]
    each: bool,
    /// Maximum number of hits to show [default: 5]
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    /// hybrid, keyword or vector [default: hybrid]
    #[arg(long)]
    mode: Option<Mode>,
    /// Show what each score is made of
    #[arg(long)]
    explain: bool,
    /// Minimum cosine similarity for a hit that matches no keywords [default: the model's]
    #[arg(long, value_name = "NUMBER", allow_negative_numbers = true)]
    min_similarity: Option<f64>,
    /// The query's vector, for a store whose model is external
    #[arg(long, value_name = "NUMBERS", allow_hyphen_values = true)]
    vector: Option<String>,
    /// Have a cross-encoder reorder the best hits; slower
    #[arg(long)]
    rerank: bool,
    /// Do not count the hits as used
    #[arg(long)]
    no_touch: bool,
    #[command(flatten)]
    filters: Filters,
}

impl Search {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let text = text_or_stdin(self.query.join(" "))?;
        let mut search = memcore::Search::new(if self.each { "" } else { &text })
            .touch(!self.no_touch)
            .rerank(self.rerank)
            .filter(self.filters.filter()?);
        search.limit = self.limit;
        search.mode = self.mode;
        search.min_similarity = self.min_similarity;
        search.vector = vector(self.vector)?;
        let store = call.existing_or_empty()?;
        let line = |hit: &memcore::Hit| {
            let line = call
                .lines(&store)
                .line(&format!("{:.2}  ", hit.score), &render::shown(hit));
            if self.explain {
                format!("{line}\n      {}", render::explanation(&hit.explain))
            } else {
                line
            }
        };
        let hits = |found: &memcore::SearchResult| {
            found.hits.iter().map(line).collect::<Vec<_>>().join("\n")
        };
        if self.each {
            let queries: Vec<&str> = if self.query == ["-"] {
                text.lines().collect()
            } else {
                self.query.iter().map(String::as_str).collect()
            };
            let results = store.search_many(&queries, &search)?;
            results
                .iter()
                .take(1)
                .for_each(|found| call.console.warn_all(&found.warnings));
            return call.console.show(&results, |results| {
                let each = queries
                    .iter()
                    .zip(results)
                    .map(|(query, found)| format!("{}\n{}", render::one_line(query), hits(found)));
                each.collect::<Vec<_>>().join("\n\n")
            });
        }
        let found = store.search(search)?;
        call.console.warn_all(&found.warnings);
        if found.hits.is_empty() {
            call.console.note(format_args!(
                "No memory in {} matches.",
                render::one_line(store.project().unwrap_or_default())
            ));
        }
        call.console.show(&found, hits)
    }
}

#[derive(clap::Args)]
pub struct List {
    /// Maximum number of memories to show [default: 50 on a terminal, otherwise all]
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    /// newest, oldest or survival [default: newest]
    #[arg(long)]
    order: Option<Order>,
    #[command(flatten)]
    filters: Filters,
}

impl List {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let mut request = memcore::List::from(self.filters.filter()?);
        request.limit = self.limit;
        request.order = self.order;
        let store = call.existing_or_empty()?;
        let console = call.console;
        let mut fragments = store.list(request)?.peekable();
        let lines = call.lines(&store);
        if console.json {
            let mut out = BufWriter::new(std::io::stdout().lock());
            out.write_all(b"[")?;
            while let Some(fragment) = fragments.next() {
                write!(
                    out,
                    "{}{}",
                    to_json(&fragment?)?,
                    if fragments.peek().is_some() {
                        ",\n"
                    } else {
                        ""
                    }
                )?;
            }
            out.write_all(b"]\n")?;
            return Ok(out.flush()?);
        }
        if fragments.peek().is_none() {
            console.note(format_args!(
                "No memory in {} matches.",
                render::one_line(store.project().unwrap_or_default())
            ));
        }
        let max_shown = if self.limit.is_none() && lines.width.is_some() {
            TERMINAL_LIMIT
        } else {
            usize::MAX
        };
        fragments
            .by_ref()
            .take(max_shown)
            .try_for_each(|fragment| console.line(lines.line("", &fragment?)))?;
        if fragments.peek().is_some() {
            console.note(format_args!(
                "These are the first {TERMINAL_LIMIT}; pass --limit for more."
            ));
        }
        Ok(())
    }
}

pub fn get(call: &Invocation<'_>, memory: TargetArgs) -> Outcome {
    call.console
        .show(&call.existing()?.get(memory.target())?, render::details)
}

pub fn history(call: &Invocation<'_>, memory: TargetArgs) -> Outcome {
    let store = call.existing()?;
    let line = |fragment: &memcore::Fragment| {
        call.lines(&store).line(
            &format!(
                "r{:<2} {}  ",
                fragment.revision,
                fragment.updated_at.local_date()
            ),
            fragment,
        )
    };
    call.console
        .show(&store.history(memory.target())?, |history| {
            history.iter().map(line).collect::<Vec<_>>().join("\n")
        })
}

#[derive(clap::Args)]
pub struct Load {
    /// What the prompt is about; without it, the memories with the highest survival
    query: Vec<String>,
    /// Maximum number of tokens to print [default: 2000]
    #[arg(long, value_name = "TOKENS")]
    budget: Option<usize>,
    /// Start with the card of --for-peer, --peer or the default user
    #[arg(long)]
    card: bool,
    /// Add quotations from earlier conversations that match the query
    #[arg(long)]
    conversations: bool,
    #[command(flatten)]
    filters: Filters,
}

impl Load {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let mut request = ContextRequest::new()
            .query(text_or_stdin(self.query.join(" "))?)
            .filter(self.filters.filter()?);
        request.budget = self.budget;
        request.card = self.card;
        request.conversations = self.conversations;
        let context = call.existing_or_empty()?.context(request)?;
        call.console.warn_all(&context.warnings);
        call.console
            .show(&context, |context| render::printable(&context.text))?;
        if context.omitted > 0 {
            call.console.note(format_args!(
                "{} did not fit the budget.",
                count(context.omitted, "more fragment")
            ));
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Tidy {
    /// Maximum number of pairs to show [default: 100]
    #[arg(long, short = 'n')]
    limit: Option<usize>,
}

impl Tidy {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let store = call.existing_or_empty()?;
        let report = store.tidy(self.limit)?;
        let lines = call.lines(&store);
        let describe = |pair: &memcore::NearDuplicates| {
            format!(
                "{DIM}{}{DIM:#}\n{}\n{}",
                if pair.reversal {
                    "the newer may take the older back".to_owned()
                } else {
                    format!("{:.2} alike", pair.similarity)
                },
                lines.line("  newer  ", &pair.newer),
                lines.line("  older  ", &pair.older)
            )
        };
        call.console.show(&report, |report| {
            report
                .pairs
                .iter()
                .map(describe)
                .collect::<Vec<_>>()
                .join("\n")
        })?;
        call.console
            .note(match (report.pairs.is_empty(), report.truncated) {
                (true, _) => "No near-duplicates.",
                (false, true) => {
                    "There are more; pass --limit. Nothing was changed: use `memcore rm ID` on \
                     what is out of date."
                }
                (false, false) => {
                    "Nothing was changed: use `memcore rm ID` on what is out of date."
                }
            });
        Ok(())
    }
}
