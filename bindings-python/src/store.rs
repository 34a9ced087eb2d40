//! The native handles that `memcore.MemoryStore` wraps.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use memcore::MemoryStore;
use memcore::call::{self, Feed, Pages};
use pyo3::prelude::*;

use crate::embedder::embed;
use crate::watch::{Cancel, Watch};
use crate::{from_python, raise, to_python};

#[pyclass(frozen, module = "memcore._native")]
pub struct Store {
    store: MemoryStore,
    cancel: Option<Arc<AtomicBool>>,
}

impl Store {
    fn watched(&self, progress: Option<Py<PyAny>>) -> (Watch, MemoryStore) {
        Watch::over(&self.store, self.cancel.clone(), progress)
    }
}

#[pymethods]
impl Store {
    #[new]
    #[pyo3(signature = (options, embedder=None))]
    fn new(
        py: Python<'_>,
        options: &Bound<'_, PyAny>,
        embedder: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let request = from_python::request(options);
        let open = move || -> memcore::Result<MemoryStore> {
            let mut builder = call::builder(request?, "python")?;
            if let Some(function) = embedder {
                builder = builder.embedder(move |texts| embed(&function, texts));
            }
            builder.open()
        };
        let store = py
            .detach(|| call::contained(open))
            .map_err(|error| raise(py, &error))?;
        Ok(Self {
            store,
            cancel: None,
        })
    }

    #[getter]
    fn path(&self) -> &std::ffi::OsStr {
        self.store.path().as_os_str()
    }

    #[getter]
    fn is_on_server(&self) -> bool {
        memcore::is_server_url(self.store.path())
    }

    #[getter]
    fn project(&self) -> Option<&str> {
        self.store.project()
    }

    fn scoped(&self, py: Python<'_>, project: &Bound<'_, PyAny>) -> PyResult<Self> {
        let project = from_python::json(project).and_then(call::from_json::<String>);
        let store = project
            .and_then(|project| self.store.scoped(&project))
            .map_err(|error| raise(py, &error))?;
        Ok(Self {
            store,
            cancel: self.cancel.clone(),
        })
    }

    fn cancelled_by(&self, cancel: &Cancel) -> Self {
        Self {
            store: self.store.clone(),
            cancel: Some(cancel.0.clone()),
        }
    }

    #[pyo3(signature = (operation, arguments, progress=None))]
    fn call<'py>(
        &self,
        py: Python<'py>,
        operation: &str,
        arguments: &Bound<'py, PyAny>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        // A method with keyword options takes `progress` among them, even if it does not declare it.
        let progress = match (progress, arguments.cast::<pyo3::types::PyDict>()) {
            (None, Ok(options)) => options
                .call_method1("pop", ("progress", py.None()))?
                .extract()?,
            (given, _) => given,
        };
        let request = from_python::request(arguments);
        let (watch, store) = self.watched(progress);
        to_python::convert(
            py,
            &watch.run(py, || call::run(&store, operation, request?))?,
        )
    }

    fn list(&self, py: Python<'_>, arguments: &Bound<'_, PyAny>) -> PyResult<Cursor> {
        let request = from_python::request(arguments);
        let (watch, store) = self.watched(None);
        Ok(Cursor {
            pages: watch.run(py, || Pages::open(&store, request?))?,
            watch,
        })
    }

    fn loader(
        &self,
        py: Python<'_>,
        options: &Bound<'_, PyAny>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Loader> {
        let request = from_python::request(options);
        let (watch, store) = self.watched(progress);
        Ok(Loader {
            feed: watch.run(py, || Feed::open(&store, request?))?,
            staged: Mutex::default(),
            watch,
        })
    }
}

#[pyclass(frozen, module = "memcore._native")]
pub struct Cursor {
    pages: Pages,
    watch: Watch,
}

#[pymethods]
impl Cursor {
    /// The next page of fragments, which is empty at the end.
    fn page<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python::convert(py, &self.watch.run(py, || self.pages.next())?)
    }
}

#[pyclass(frozen, module = "memcore._native")]
pub struct Loader {
    feed: Feed,
    staged: Mutex<call::Staged>,
    watch: Watch,
}

impl Loader {
    fn staged(&self) -> std::sync::MutexGuard<'_, call::Staged> {
        self.staged.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Loader {
    /// Buffers an item, converting it immediately because the iterator may reuse the object.
    /// Returns whether the caller should `drain` the buffer.
    fn stage(&self, item: &Bound<'_, PyAny>) -> bool {
        let key = || item.get_item("key").and_then(|key| key.extract()).ok();
        let request = from_python::request(item).map_err(|error| (key(), error));
        self.staged().add(request)
    }

    fn drain(&self, py: Python<'_>) -> PyResult<()> {
        let staged = std::mem::take(&mut *self.staged());
        self.watch.run(py, || self.feed.push(staged))
    }

    fn finish<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.drain(py)?;
        to_python::convert(py, &self.watch.run(py, || self.feed.finish())?)
    }
}
