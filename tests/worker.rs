//! Another process for the tests: `memcore-test-worker JOB STORE MODEL [ARGUMENT…]`.
//!
//! It starts once its standard input closes, so that a test can let many go at the same moment.

use std::io::Read;

use memcore::{Edit, MemoryStore, NewFragment, OnConflict, Result, Target};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let [job, path, model, rest @ ..] = arguments.as_slice() else { panic!("usage: JOB STORE MODEL [ARGUMENT…]") };
    std::io::stdin().read_to_end(&mut Vec::new()).expect("standard input is readable");
    let store = MemoryStore::builder().path(path).project("test").model(*model).open()?;
    let vector =
        |numbers: &str| numbers.split(',').map(|number| number.parse().expect("a number")).collect::<Vec<f32>>();
    match (*job, rest) {
        ("add-hundred", [name]) => {
            (0..100).try_for_each(|number| store.add(format!("{name} wrote note {number}")).map(drop))?
        }
        ("upsert", [text]) => print(&store.add(NewFragment::new(*text).key("shared").on_conflict(OnConflict::Update))?),
        ("add", [text]) => print(&store.add(NewFragment::new(*text).key(*text))?),
        ("add-on-topic", [name]) => (0..10)
            .try_for_each(|number| store.add(NewFragment::new(format!("{name} {number}")).topic("db")).map(drop))?,
        ("add-vector", [key, text, numbers]) => {
            print(&store.add(NewFragment::new(*text).key(*key).vector(vector(numbers)))?)
        }
        ("edit-vector", [key, text, numbers]) => {
            print(&store.update(Target::key(*key), Edit::new().content(*text).vector(vector(numbers)))?.fragment)
        }
        ("delete", [key]) => print(&store.delete(Target::key(*key))?),
        ("bulk-until", [stop_file]) => {
            let is_wanted = |number: &u64| !number.is_multiple_of(500) || !std::path::Path::new(stop_file).exists();
            print(
                &store.add_many(
                    (1..5_000_000).take_while(is_wanted).map(|number| format!("bulk note number {number}")),
                )?,
            );
        }
        #[cfg(unix)]
        ("fork", [first_to_close]) => fork(&store, first_to_close)?,
        _ => panic!("unknown job {job}"),
    }
    Ok(())
}

fn print(result: &impl serde::Serialize) {
    println!("{}", serde_json::to_string(result).expect("results are JSON"));
}

/// Writes three notes, forks, and has each side write and find five more; one side closes before the other starts.
#[cfg(unix)]
fn fork(store: &MemoryStore, first_to_close: &str) -> Result<()> {
    use std::io::Write;

    let write = |side: &str, count: u32| {
        (0..count).try_for_each(|number| store.add(format!("{side} wrote note {number}")).map(drop))?;
        let found = store.search(side)?;
        assert!(found.warnings.is_empty() && !found.hits.is_empty(), "{found:?}");
        Ok::<_, memcore::Error>(())
    };
    write("ancestor", 3)?;
    let (mut signal, mut to_signal) = std::io::pipe().expect("a pipe");
    // SAFETY: the child goes on only with this thread's own work, which is what the test is about.
    let child = unsafe { libc::fork() };
    let side = if child == 0 { "child" } else { "parent" };
    write(side, 1)?;
    if side != first_to_close {
        signal.read_exact(&mut [0]).expect("the other side signals");
    }
    write(side, 5)?;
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
