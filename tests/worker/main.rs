//! Another process for the tests: `memcore-test-worker JOB STORE MODEL [ARGUMENT…]`.
//!
//! It starts once its standard input closes, so that a test can let many go at the same moment.

mod chaos;
mod embedding;
mod sample;
mod vectors;

use std::io::Read;

use memcore::{Edit, MemoryStore, NewFragment, OnConflict, Result, Target};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let [job, path, model, rest @ ..] = arguments.as_slice() else {
        panic!("usage: JOB STORE MODEL [ARGUMENT…]")
    };
    std::io::stdin()
        .read_to_end(&mut Vec::new())
        .expect("standard input is readable");
    #[cfg(unix)]
    hinder(job, rest);
    let mut builder = MemoryStore::builder().path(path).project("test");
    if *model != "any" {
        builder = builder.model(*model);
    }
    let store = match builder.open() {
        Err(error) if job.starts_with("hindered") => {
            print(
                &serde_json::json!({"acknowledged": 0, "error": error.code(), "message": error.message()}),
            );
            return Ok(());
        }
        opened => opened?,
    };
    let vector = |numbers: &str| {
        numbers
            .split(',')
            .map(|number| number.parse().expect("a number"))
            .collect::<Vec<f32>>()
    };
    match (*job, rest) {
        ("add-hundred", [name]) => (0..100)
            .try_for_each(|number| store.add(format!("{name} wrote note {number}")).map(drop))?,
        ("upsert", [text]) => print(
            &store.add(
                NewFragment::new(*text)
                    .key("shared")
                    .on_conflict(OnConflict::Update),
            )?,
        ),
        ("add", [text]) => print(&store.add(NewFragment::new(*text).key(*text))?),
        ("add-on-topic", [name]) => (0..10).try_for_each(|number| {
            store
                .add(NewFragment::new(format!("{name} {number}")).topic("db"))
                .map(drop)
        })?,
        ("add-vector", [key, text, numbers]) => {
            print(&store.add(NewFragment::new(*text).key(*key).vector(vector(numbers)))?)
        }
        ("edit-vector", [key, text, numbers]) => print(
            &store
                .update(
                    Target::key(*key),
                    Edit::new().content(*text).vector(vector(numbers)),
                )?
                .fragment,
        ),
        ("delete", [key]) => print(&store.delete(Target::key(*key))?),
        ("bulk-until", [stop_file]) => {
            let is_wanted = |number: &u64| {
                !number.is_multiple_of(500) || !std::path::Path::new(stop_file).exists()
            };
            print(
                &store.add_many(
                    (1..5_000_000)
                        .take_while(is_wanted)
                        .map(|number| format!("bulk note number {number}")),
                )?,
            );
        }
        ("chaos", [name, seed]) => chaos::run(&store, name, seed.parse().expect("a number"))?,
        ("churn", [rounds]) => chaos::churn(&store, rounds.parse().expect("a number"))?,
        ("read-until", [stop_file]) => chaos::read_until(&store, stop_file.as_ref())?,
        ("sample", [export]) => sample::fill(&store, export)?,
        ("sync", [target]) => print(&store.sync(memcore::SyncRequest::new(*target))?),
        ("embed", texts) => print(&embedding::embed(&store, texts)),
        ("similarities", [note, query, vectors @ ..]) => {
            let vectors = vectors.iter().copied().map(vector);
            print(&embedding::similarities(&store, note, query, vectors)?)
        }
        ("search", [query]) => print(&store.search(*query)?),
        ("hindered-by-size" | "hindered-by-rights", _) => {
            let write = |number: &u32| {
                store
                    .add(
                        NewFragment::new(format!("hindered {number} {}", "word ".repeat(500)))
                            .key(number.to_string()),
                    )
                    .err()
            };
            let (acknowledged, error) = (0..5000)
                .find_map(|number| Some((number, write(&number)?)))
                .expect("a write fails");
            let others = [
                store.add_many(["in bulk ".repeat(30_000)]).err(),
                store.backup(format!("{path}.copy")).err(),
            ];
            let others: Vec<_> = others.iter().flatten().map(memcore::Error::code).collect();
            print(
                &serde_json::json!({"acknowledged": acknowledged, "error": error.code(), "message": error.message(), "others": others}),
            );
        }
        #[cfg(unix)]
        ("fork", [first_to_close]) => fork(&store, first_to_close)?,
        _ => panic!("unknown job {job}"),
    }
    Ok(())
}

/// A limit on the size of files fails a write as a full disk does, and needs no rights. Root ignores a folder's mode.
#[cfg(unix)]
fn hinder(job: &str, arguments: &[&str]) {
    // SAFETY: these calls take plain values, or a pointer to one that outlives the call.
    unsafe {
        if let ("hindered-by-size", [bytes]) = (job, arguments) {
            let bytes = bytes.parse().expect("a number");
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            assert_eq!(
                libc::setrlimit(
                    libc::RLIMIT_FSIZE,
                    &libc::rlimit {
                        rlim_cur: bytes,
                        rlim_max: bytes
                    }
                ),
                0
            );
        } else if job == "hindered-by-rights" && libc::geteuid() == 0 {
            assert_eq!(libc::setuid(65534), 0);
        }
    }
}

fn print(result: &impl serde::Serialize) {
    println!(
        "{}",
        serde_json::to_string(result).expect("results are JSON")
    );
}

/// Writes three notes, forks, and has each side write and find five more; one side closes before the other starts.
#[cfg(unix)]
fn fork(store: &MemoryStore, first_to_close: &str) -> Result<()> {
    use std::io::Write;

    let write = |side: &str, mut numbers: std::ops::Range<u32>| {
        numbers
            .try_for_each(|number| store.add(format!("{side} wrote note {number}")).map(drop))?;
        let found = store.search(side)?;
        assert!(
            found.warnings.is_empty() && !found.hits.is_empty(),
            "{found:?}"
        );
        Ok::<_, memcore::Error>(())
    };
    write("ancestor", 0..3)?;
    let (mut signal, mut to_signal) = std::io::pipe().expect("a pipe");
    // SAFETY: the child goes on only with this thread's own work, which is what the test is about.
    let child = unsafe { libc::fork() };
    let side = if child == 0 { "child" } else { "parent" };
    write(side, 0..1)?;
    if side != first_to_close {
        signal.read_exact(&mut [0]).expect("the other side signals");
    }
    write(side, 1..6)?;
    store.close();
    to_signal.write_all(&[0]).expect("the pipe is open");
    if child != 0 {
        let mut status = 0;
        // SAFETY: `status` is a valid place for the result.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(status, 0, "the child failed");
    }
    Ok(())
}
