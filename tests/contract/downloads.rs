//! Fetching a model from a hub on loopback that serves the real files, well or badly.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::support::*;
use crate::tiny_models::TinyModel;

#[derive(Clone, Copy, PartialEq)]
enum Manner {
    Sound,
    Failing,
    FlipsAByte,
    BreaksOffOnce,
}

struct Hub {
    address: String,
    /// Each request for the weights, by the byte that it starts at.
    weight_requests: Arc<Mutex<Vec<usize>>>,
    cache: tempfile::TempDir,
}

/// The English model's files, as fetched from the real hub.
fn real_files() -> PathBuf {
    let scratch = Scratch::new("english");
    let hub_cache = PathBuf::from(installed("HF_HUB_CACHE"));
    let folder = hub_cache
        .join("models--sentence-transformers--all-MiniLM-L6-v2/snapshots/1110a243fdf4706b3f48f1d95db1a4f5529b4d41");
    if !folder.join("model.safetensors").exists() {
        let mut worker = scratch.worker("add", &["text"]);
        worker.env("MEMCORE_CACHE", scratch.folder.path());
        race([worker]);
    }
    folder
}

impl Hub {
    fn start(manner: Manner) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let files = real_files();
        let hub = Self {
            address: format!("http://{}", listener.local_addr().unwrap()),
            weight_requests: Arc::default(),
            cache: tempfile::tempdir().unwrap(),
        };
        let requests = hub.weight_requests.clone();
        std::thread::spawn(move || {
            listener
                .incoming()
                .flatten()
                .for_each(|client| drop(serve(client, &files, manner, &requests)))
        });
        hub
    }

    fn adder(&self, scratch: &Scratch, text: &str) -> Command {
        let mut worker = scratch.worker("add", &[text]);
        worker
            .env("HF_ENDPOINT", &self.address)
            .env("NO_PROXY", "127.0.0.1")
            .env_remove("HF_HUB_CACHE")
            .env_remove("HF_TOKEN");
        worker
            .env("HF_HOME", self.cache.path().join("hf"))
            .env("MEMCORE_CACHE", self.cache.path().join("memcore"));
        worker
    }

    fn weight_requests(&self) -> Vec<usize> {
        self.weight_requests.lock().unwrap().clone()
    }

    fn file(&self, name: &str) -> Option<PathBuf> {
        files_in(self.cache.path())
            .into_iter()
            .find(|file| file.ends_with(name))
    }
}

fn request_head(client: &TcpStream) -> Vec<String> {
    BufReader::new(client)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect()
}

fn serve(
    mut client: TcpStream,
    files: &Path,
    manner: Manner,
    requests: &Mutex<Vec<usize>>,
) -> std::io::Result<()> {
    let head = request_head(&client);
    let name = head[0]
        .split(' ')
        .nth(1)
        .unwrap()
        .splitn(6, '/')
        .last()
        .unwrap();
    let start = head
        .iter()
        .find_map(|line| {
            line.strip_prefix("range: bytes=")?
                .trim_end_matches('-')
                .parse()
                .ok()
        })
        .unwrap_or(0);
    if manner == Manner::Failing {
        return client.write_all(b"HTTP/1.1 503 Unavailable\r\ncontent-length: 0\r\n\r\n");
    }
    let mut body = std::fs::read(files.join(name))?.split_off(start);
    write!(
        client,
        "HTTP/1.1 {} OK\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
        if start > 0 { 206 } else { 200 },
        body.len()
    )?;
    if name == "model.safetensors" {
        requests.lock().unwrap().push(start);
        match manner {
            Manner::FlipsAByte => body[50_000] ^= 1,
            Manner::BreaksOffOnce if start == 0 => body.truncate(1_000_000),
            _ => {}
        }
    }
    client.write_all(&body)
}

#[test]
fn processes_that_race_for_a_model_fetch_it_once() {
    let hub = Hub::start(Manner::Sound);
    let scratch = Scratch::new("english");
    let results = race((0..4).map(|number| hub.adder(&scratch, &format!("note {number}"))));
    assert!(
        results
            .iter()
            .all(|added| added["warnings"].as_array().unwrap().is_empty()),
        "{results:?}"
    );
    assert_eq!(
        (
            hub.weight_requests(),
            scratch.count("SELECT count(*) FROM vectors")
        ),
        (vec![0], 4)
    );

    for (file, text) in [
        ("model.data", "after a cut"),
        ("model.onnx", "after damage"),
    ] {
        let file = hub.file(file).unwrap();
        let length = if text == "after a cut" {
            1000
        } else {
            file.metadata().unwrap().len() as usize
        };
        std::fs::write(file, vec![0xff; length]).unwrap();
        assert_eq!(
            race([hub.adder(&scratch, text)])[0]["warnings"],
            serde_json::json!([]),
            "a damaged prepared model is made again"
        );
    }
    assert_eq!(hub.weight_requests(), [0]);
}

#[test]
fn a_download_that_breaks_off_is_resumed() {
    let hub = Hub::start(Manner::BreaksOffOnce);
    let scratch = Scratch::new("english");
    race([hub.adder(&scratch, "text")]);
    assert_eq!(
        (
            hub.weight_requests(),
            scratch.count("SELECT count(*) FROM vectors")
        ),
        (vec![0, 1_000_000], 1)
    );
}

#[test]
fn a_failed_download_costs_a_warning_and_never_the_write() {
    for (manner, is_offline, cause) in [
        (Manner::Failing, false, "503"),
        (Manner::FlipsAByte, false, "checksum"),
        (Manner::Sound, true, "offline"),
    ] {
        let hub = Hub::start(manner);
        let scratch = Scratch::new("english");
        let mut adder = hub.adder(&scratch, "Puppies need daily walks");
        adder.env("HF_HUB_OFFLINE", if is_offline { "1" } else { "0" });
        let added = race([adder]).remove(0);
        assert_eq!(
            [&added["outcome"], &added["warnings"][0]["code"]],
            ["created", "model_unavailable"]
        );
        assert!(
            added["warnings"][0]["message"]
                .as_str()
                .unwrap()
                .contains(cause),
            "{added}"
        );
        assert_eq!(hub.file("model.safetensors"), None);

        let store = scratch.open();
        assert_eq!(
            found(
                &store,
                memcore::Search::new("puppy").mode(memcore::Mode::Keyword)
            )
            .len(),
            1
        );
        assert_eq!(store.reindex().unwrap().embedded, 1);
    }
}

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// A server on loopback that notes the head of each request.
struct Server {
    address: String,
    requests: Arc<Mutex<Vec<Vec<String>>>>,
}

impl Server {
    /// `answer` turns a path into a status with any further header lines, and a body.
    fn start(answer: impl Fn(&str) -> (String, Vec<u8>) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let head = request_head(&client);
                let (status, body) = answer(head[0].split(' ').nth(1).unwrap());
                let mut response = format!(
                    "HTTP/1.1 {status}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
                    body.len()
                )
                .into_bytes();
                if !head[0].starts_with("HEAD") {
                    response.extend(body);
                }
                requests.lock().unwrap().push(head);
                let _ = client.write_all(&response);
            }
        });
        server
    }

    /// The distinct `authorization` headers since the last call, with `None` for a request without.
    fn take_credentials(&self) -> Vec<Option<String>> {
        let requests = std::mem::take(&mut *self.requests.lock().unwrap());
        let credential = |head: &Vec<String>| {
            head.iter()
                .find_map(|line| line.strip_prefix("authorization: "))
                .map(str::to_owned)
        };
        let mut credentials: Vec<_> = requests.iter().map(credential).collect();
        credentials.dedup();
        credentials
    }
}

/// A hub whose model `acme/tiny` was once `acme/former`. Like the real one, it keeps weights at
/// another address.
struct TinyHub {
    model: TinyModel,
    hub: Server,
    storage: Server,
}

impl TinyHub {
    fn start(name: &str) -> Self {
        let model = TinyModel::new(name);
        let (files, large_files) = (model.path().to_owned(), model.path().to_owned());
        let storage = Server::start(move |path| {
            let body = std::fs::read(large_files.join(&path[1..])).unwrap();
            ("200 OK".to_owned(), body)
        });
        let storage_address = storage.address.clone();
        let hub = Server::start(move |path| {
            if let Some(rest) = path.strip_prefix("/acme/former/") {
                let status = format!("307 Moved\r\nlocation: /acme/tiny/{rest}");
                return (status, Vec::new());
            }
            let name = path.splitn(6, '/').last().unwrap();
            let found = format!("x-repo-commit: {COMMIT}");
            match std::fs::read(files.join(name)) {
                Err(_) => ("404 Not Found".to_owned(), Vec::new()),
                Ok(body) if name.ends_with(".json") => (format!("200 OK\r\n{found}"), body),
                Ok(_) => (
                    format!("302 Found\r\n{found}\r\nlocation: {storage_address}/{name}"),
                    Vec::new(),
                ),
            }
        });
        Self {
            model,
            hub,
            storage,
        }
    }

    /// Embeds the reference texts with an empty cache. `home` stands for `HF_HOME`.
    fn embed(&self, repository: &str, home: &Path, variables: &[(&str, &str)]) -> Value {
        let scratch = Scratch::new(repository);
        let mut worker = TinyModel::embedder(&scratch);
        worker
            .env("HF_ENDPOINT", &self.hub.address)
            .env("NO_PROXY", "127.0.0.1")
            .env("HF_HOME", home)
            .env("HF_HUB_CACHE", scratch.folder.path().join("hub"))
            .env_remove("HF_HUB_OFFLINE")
            .env_remove("HF_TOKEN")
            .env_remove("HF_TOKEN_PATH")
            .envs(variables.iter().copied());
        race([worker]).remove(0)
    }

    fn assert_serves(&self, repository: &str) {
        let home = tempfile::tempdir().unwrap();
        self.model
            .assert_matches(&self.embed(repository, home.path(), &[]));
    }
}

#[test]
fn a_renamed_model_is_found_under_its_former_name() {
    TinyHub::start("mean").assert_serves("acme/former");
}

#[test]
fn the_files_of_prompts_and_of_modules_are_fetched() {
    for name in ["unpooled-prompts", "dense"] {
        TinyHub::start(name).assert_serves("acme/tiny");
    }
}

#[test]
fn the_data_file_of_an_onnx_export_is_fetched() {
    for name in ["model.onnx_data", "model.onnx.data"] {
        TinyHub::start(name).assert_serves("acme/tiny");
    }
}

#[test]
fn a_saved_token_goes_to_the_hub_and_never_to_its_storage() {
    let tiny = TinyHub::start("mean");
    let home = tempfile::tempdir().unwrap();
    write(home.path(), "token", "from-the-home\n");
    write(home.path(), "elsewhere", "from-the-path\n");
    let elsewhere = home.path().join("elsewhere");
    let named_file = ("HF_TOKEN_PATH", elsewhere.to_str().unwrap());
    for (variables, token) in [
        (vec![], "from-the-home"),
        (vec![named_file], "from-the-path"),
        (
            vec![named_file, ("HF_TOKEN", "from-the-variable")],
            "from-the-variable",
        ),
    ] {
        tiny.model
            .assert_matches(&tiny.embed("acme/former", home.path(), &variables));
        assert_eq!(
            tiny.hub.take_credentials(),
            [Some(format!("Bearer {token}"))]
        );
        assert_eq!(tiny.storage.take_credentials(), [None::<String>]);
    }
}
