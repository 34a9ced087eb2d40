//! Remembers a decision in `team.db`, and finds it by its meaning.

use memcore::{MemoryStore, NewFragment};

fn main() -> memcore::Result<()> {
    let store = MemoryStore::builder()
        .path("team.db")
        .project("github.com/acme/gateway")
        .open()?;
    store.add(
        NewFragment::new("Outbound requests time out after 5 s")
            .kind("decision")
            .key("pr-812/1"),
    )?;
    for hit in store.search("how long may a request hang?")?.hits {
        println!("{:.2} {}", hit.score, hit.fragment.content);
    }
    Ok(())
}
