//! Runs a graph on ONNX Runtime, whose library is loaded only if it is found.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ort::session::Session;
use ort::session::builder::GraphOptimizationLevel;
use ort::value::Tensor;

use super::runtime::{Batch, Outcome, Runtime, TokenVectors, threads};
use super::{Engine, Environment, SUGGESTED_LIBRARY};
use crate::support::fork::{Gate, lock};

const SYSTEM_FOLDERS: [&str; 6] = [
    "/usr/local/lib",
    "/opt/homebrew/lib",
    "/usr/lib",
    "/usr/lib64",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
];

/// Without this, ONNX Runtime stores a device id and starts an uploader before its API can turn
/// telemetry off.
const NO_TELEMETRY: &str = "ORT_DISABLE_TELEMETRY";

pub struct Ort {
    runtime: ort::environment::Environment,
    graph: PathBuf,
    is_export: bool,
    /// The session that uses all cores, then one session per lane, created on first use.
    sessions: Vec<Mutex<Option<Session>>>,
}

/// Finds the ONNX Runtime library. The working directory is never searched, because a repository
/// must not be able to supply code.
fn find_library(environment: &Environment) -> Option<PathBuf> {
    let beside_program = std::env::current_exe()
        .and_then(std::fs::canonicalize)
        .ok()
        .and_then(|program| Some(program.parent()?.to_owned()));
    let folders = beside_program.into_iter().chain(
        SYSTEM_FOLDERS
            .iter()
            .filter(|_| cfg!(unix))
            .map(PathBuf::from),
    );
    let mut installed =
        folders.map(|folder| folder.join(format!("{DLL_PREFIX}onnxruntime{DLL_SUFFIX}")));
    environment
        .library
        .clone()
        .or_else(|| SUGGESTED_LIBRARY.get().cloned())
        .or_else(|| installed.find(|library| library.is_file()))
}

/// The one ONNX Runtime environment that a process may have. It has no threads, so a forked child
/// can keep it.
fn shared_runtime(environment: &Environment) -> Outcome<ort::environment::Environment> {
    static RUNTIME: Mutex<Option<ort::environment::Environment>> = Mutex::new(None);
    let _gate = Gate::enter();
    let mut runtime = lock(&RUNTIME);
    if let Some(runtime) = runtime.as_ref() {
        return Ok(runtime.clone());
    }
    let library = find_library(environment)
        .ok_or("no ONNX Runtime library was found; set ORT_DYLIB_PATH, or use the rten runtime")?;
    if std::env::var_os(NO_TELEMETRY).is_none() {
        // SAFETY: Rust's own reads of the environment take the same lock. C code that reads it on
        // another thread at this instant would race; a host with such threads sets the variable
        // first, as our bindings do.
        unsafe { std::env::set_var(NO_TELEMETRY, "1") };
    }
    Ok(runtime
        .insert(
            ort::init_from(std::path::absolute(library)?)?
                .with_telemetry(false)
                .build()?,
        )
        .clone())
}

impl Ort {
    pub fn load(graph: &Path, is_export: bool, environment: &Environment) -> Outcome<Self> {
        let sessions = (0..=threads()).map(|_| Mutex::default()).collect();
        let loaded = Self {
            runtime: shared_runtime(environment)?,
            graph: graph.to_owned(),
            is_export,
            sessions,
        };
        *lock(&loaded.sessions[0]) = Some(loaded.open_session(threads())?);
        Ok(loaded)
    }

    fn open_session(&self, threads: usize) -> Outcome<Session> {
        let Self {
            runtime,
            graph,
            is_export,
            ..
        } = self;
        let level = if *is_export {
            GraphOptimizationLevel::Level3
        } else {
            GraphOptimizationLevel::Disable
        };
        // The builder's errors hold the builder, which cannot cross threads.
        let describe = |error: ort::Error<_>| error.to_string();
        let mut builder = Session::builder(runtime)?
            .with_optimization_level(level)
            .map_err(describe)?;
        builder = builder.with_intra_threads(threads).map_err(describe)?;
        // Spinning threads take the cores from the other processes that share the store.
        builder = builder.with_intra_op_spinning(false).map_err(describe)?;
        // Packing would copy the mapped weights into each process.
        builder = builder.with_prepacking(*is_export).map_err(describe)?;
        Ok(builder
            .with_memory_pattern(false)
            .map_err(describe)?
            .commit_from_file(graph)?)
    }
}

impl Runtime for Ort {
    fn engine(&self) -> Engine {
        Engine::Ort
    }

    fn run(&self, batch: &Batch<'_>, lane: Option<usize>) -> Outcome<TokenVectors> {
        let mut slot = lock(&self.sessions[lane.map_or(0, |lane| lane + 1) % self.sessions.len()]);
        let session = match &mut *slot {
            Some(session) => session,
            empty => empty.insert(self.open_session(1)?),
        };
        let mut inputs = Vec::new();
        for name in session.inputs().iter().map(|input| input.name().to_owned()) {
            let numbers: Vec<i64> = batch.input(&name)?.into_iter().map(i64::from).collect();
            inputs.push((name, Tensor::from_array((batch.shape(), numbers))?));
        }
        let outputs = session.run(inputs)?;
        let output = outputs.values().next().ok_or("the graph has no output")?;
        let (shape, numbers) = output.try_extract_tensor::<f32>()?;
        Ok(TokenVectors {
            width: shape.last().map_or(0, |size| *size as usize),
            numbers: numbers.to_vec(),
        })
    }
}
