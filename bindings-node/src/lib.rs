//! The Node addon. Requests and results are passed as JSON text, and all work runs on the addon's
//! own threads.

mod embedder;
mod lanes;
mod task;

use std::sync::Arc;

use memcore::MemoryStore;
use memcore::call::{self, Feed, Pages, Request, Staged};
use napi::bindgen_prelude::{Either, Float32Array, Object};
use napi::{Env, Result};
use napi_derive::napi;

use self::embedder::{Embedder, embed};
use self::lanes::{Lane, Lanes};
use self::task::Task;

fn request(json: &str, vector: Option<Vec<f32>>) -> memcore::Result<Request> {
    Request::from_text(json).map(|request| request.with_vector(vector))
}

#[napi]
pub struct Store {
    store: MemoryStore,
    lanes: Arc<Lanes>,
}

#[napi]
pub fn open<'env>(
    env: &'env Env,
    task: &Task,
    options: String,
    embedder: Option<Embedder>,
) -> Result<Object<'env>> {
    let lanes = Arc::new(Lanes::default());
    task.run(env, lanes.clone().get(Lane::Write), move || {
        let mut builder = call::builder(request(&options, None)?, "node")?;
        if let Some(function) = embedder {
            builder = builder.embedder(move |texts| embed(&function, texts));
        }
        Ok(Store {
            store: builder.open()?,
            lanes,
        })
    })
}

#[napi]
impl Store {
    #[napi(getter)]
    pub fn path(&self) -> String {
        self.store.path().to_string_lossy().into_owned()
    }

    #[napi(getter)]
    pub fn project(&self) -> Option<String> {
        self.store.project().map(str::to_owned)
    }

    #[napi]
    pub fn scoped<'env>(
        &self,
        env: &'env Env,
        task: &Task,
        project: String,
    ) -> Result<Object<'env>> {
        let store = self.store.clone();
        let lanes = self.lanes.clone();
        task.run(env, self.lanes.get(Lane::Read), move || {
            Ok(Self {
                store: store.scoped(&project)?,
                lanes,
            })
        })
    }

    #[napi]
    pub fn call<'env>(
        &self,
        env: &'env Env,
        task: &Task,
        operation: String,
        arguments: String,
        vector: Option<Float32Array>,
    ) -> Result<Object<'env>> {
        let store = task.watch(&self.store);
        let vector = vector.map(|numbers| numbers.to_vec());
        if operation == "close" {
            self.lanes.close();
        }
        task.run(env, self.lanes.get(Lane::of(&operation)), move || {
            call::to_text(&call::run(
                &store,
                &operation,
                request(&arguments, vector)?,
            )?)
        })
    }

    #[napi]
    pub fn list<'env>(
        &self,
        env: &'env Env,
        task: &Task,
        arguments: String,
    ) -> Result<Object<'env>> {
        let store = self.store.clone();
        let lanes = self.lanes.clone();
        task.run(env, self.lanes.get(Lane::Read), move || {
            Ok(Cursor {
                pages: Arc::new(Pages::open(&store, request(&arguments, None)?)?),
                lanes,
            })
        })
    }

    /// Starts a bulk load. `task` aborts it, and receives its progress, until the load ends.
    #[napi]
    pub fn loader<'env>(
        &self,
        env: &'env Env,
        task: &Task,
        options: String,
    ) -> Result<Object<'env>> {
        let store = task.watch(&self.store);
        let lanes = self.lanes.clone();
        let open = move || {
            Ok(Loader {
                feed: Arc::new(Feed::open(&store, request(&options, None)?)?),
                staged: Staged::default(),
                lanes,
            })
        };
        task.run(env, self.lanes.get(Lane::Read), open)
    }
}

#[napi]
pub struct Cursor {
    pages: Arc<Pages>,
    lanes: Arc<Lanes>,
}

#[napi]
impl Cursor {
    #[napi]
    pub fn page<'env>(&self, env: &'env Env, task: &Task) -> Result<Object<'env>> {
        let pages = self.pages.clone();
        task.run(env, self.lanes.get(Lane::Read), move || {
            call::to_text(&pages.next()?)
        })
    }
}

#[napi]
pub struct Loader {
    feed: Arc<Feed>,
    staged: Staged,
    lanes: Arc<Lanes>,
}

#[napi]
impl Loader {
    /// Buffers an item. Returns whether the caller should `drain` the buffer.
    #[napi]
    pub fn stage(&mut self, item: String, vector: Option<Float32Array>) -> bool {
        self.staged.add(
            request(&item, vector.map(|numbers| numbers.to_vec())).map_err(|error| (None, error)),
        )
    }

    /// Stages an item that JavaScript could not convert.
    #[napi]
    pub fn refuse(&mut self, key: Option<String>, message: String) -> bool {
        self.staged.add(Err((
            key,
            memcore::Error::new(memcore::ErrorKind::InvalidInput, message),
        )))
    }

    /// Stores the staged items. With `is_last`, also finishes the load and returns its report.
    #[napi]
    pub fn drain<'env>(
        &mut self,
        env: &'env Env,
        task: &Task,
        is_last: bool,
    ) -> Result<Object<'env>> {
        let feed = self.feed.clone();
        let staged = std::mem::take(&mut self.staged);
        task.run(env, self.lanes.get(Lane::Long), move || {
            feed.push(staged)?;
            call::to_text(&is_last.then(|| feed.finish()).transpose()?)
        })
    }
}

#[napi]
pub fn project_id(url_or_path: String) -> Either<String, task::Failure> {
    task::outcome(memcore::project_id(&url_or_path))
}

#[napi]
pub fn suggest_onnx_runtime(library: String) {
    memcore::suggest_onnx_runtime(library);
}

#[napi]
pub fn run_cli(launcher: Vec<String>, arguments: Vec<String>) -> u8 {
    memcore_cli::run(&launcher, arguments.into_iter().map(Into::into))
}
