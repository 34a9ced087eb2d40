//! `changes`: the feed of writes and deletions.

use super::Invocation;
use crate::console::Outcome;

#[derive(clap::Args)]
pub struct Changes {
    /// The cursor that the previous call printed [default: start with all that is stored]
    #[arg(long, allow_hyphen_values = true)]
    cursor: Option<String>,
    /// Maximum number of changes to show [default: 1000]
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    /// Follow every project
    #[arg(long)]
    all_projects: bool,
}

impl Changes {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let mut request = memcore::Changes::new().all_projects(self.all_projects);
        request.cursor = self.cursor;
        request.limit = self.limit;
        let store = call.existing()?;
        let line = |change: &memcore::Change| match &change.fragment {
            Some(fragment) => call.lines(&store).line("put     ", fragment),
            None => format!("delete  {}", change.id),
        };
        call.console.show(&store.changes(request)?, |page| {
            let lines = page
                .changes
                .iter()
                .map(line)
                .chain([format!("cursor  {}", page.cursor)]);
            lines.collect::<Vec<_>>().join("\n")
        })
    }
}
