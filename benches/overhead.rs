//! Rust's part in `overhead.py`: median microseconds of a warm search and a durable add, as JSON.

use std::time::Instant;

use memcore::{MemoryStore, Result, Search};

fn median(mut call: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    let timed = |number| {
        let start = Instant::now();
        call(number).map(|()| start.elapsed().as_secs_f64() * 1e6)
    };
    let mut times = (0..3000)
        .map(timed)
        .collect::<Result<Vec<_>>>()?
        .split_off(1000);
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

fn main() -> Result<()> {
    let store = MemoryStore::builder()
        .path(std::env::args().nth(1).unwrap_or_default())
        .project("bench")
        .open()?;
    let search = median(|number| {
        store
            .search(Search::new(format!("service {}", number % 100)))
            .map(drop)
    })?;
    let add = median(|number| store.add(format!("A new note, number {number}")).map(drop))?;
    println!(r#"{{"search": {search}, "add": {add}}}"#);
    Ok(())
}
