//! Sends texts to the embedder on JavaScript's thread, and waits for its vectors.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use memcore::EmbedderError;
use napi::Status;
use napi::bindgen_prelude::Float32Array;
use napi::threadsafe_function::{
    ThreadsafeFunction, ThreadsafeFunctionCallMode, UnknownReturnValue,
};
use napi_derive::napi;

use crate::task;

/// How often a waiting thread looks whether its call was aborted, or JavaScript has ended.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const NO_ANSWER: &str = "it never answered";

/// It takes no error as its first argument, and is weak: only a pending call keeps the process
/// alive.
pub type Embedder = ThreadsafeFunction<Batch, UnknownReturnValue, Batch, Status, false, true>;

type Answer = std::result::Result<Vec<Vec<f32>>, String>;

/// Texts that a thread waits to have embedded. An answer that comes after it gave up is dropped.
#[napi]
pub struct Batch {
    texts: Vec<String>,
    answer: Sender<Answer>,
}

#[napi]
impl Batch {
    #[napi(getter)]
    pub fn texts(&self) -> Vec<String> {
        self.texts.clone()
    }

    #[napi]
    pub fn resolve(&self, vectors: Vec<Float32Array>) {
        let vectors = vectors.iter().map(|numbers| numbers.to_vec()).collect();
        let _ = self.answer.send(Ok(vectors));
    }

    #[napi]
    pub fn reject(&self, message: String) {
        let _ = self.answer.send(Err(message));
    }
}

pub fn embed(
    function: &Embedder,
    texts: &[&str],
) -> std::result::Result<Vec<Vec<f32>>, EmbedderError> {
    let (answer, answered) = mpsc::channel();
    let batch = Batch {
        texts: texts.iter().map(|text| (*text).to_owned()).collect(),
        answer,
    };
    if function.call(batch, ThreadsafeFunctionCallMode::NonBlocking) != Status::Ok {
        return Err(NO_ANSWER.into());
    }
    loop {
        match answered.recv_timeout(POLL_INTERVAL) {
            Ok(answer) => return answer.map_err(EmbedderError::from),
            // A batch that is still queued when a worker ends is never dropped.
            Err(RecvTimeoutError::Timeout) if !function.aborted() && !task::is_call_aborted() => {}
            Err(_) => return Err(NO_ANSWER.into()),
        }
    }
}
