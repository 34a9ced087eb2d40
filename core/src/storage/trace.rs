//! Records what storage does on this thread, for tests that inspect the work done by a call.

use std::cell::RefCell;

#[derive(Default)]
pub struct Trace {
    /// Every statement, with `BEGIN`, `COMMIT` and the like.
    pub statements: Vec<String>,
    /// How many blocks of sign bits were scanned, because no graph covered them.
    pub scanned_blocks: usize,
}

thread_local! {
    static TRACE: RefCell<Trace> = RefCell::default();
}

pub fn record(statement: &str) {
    TRACE.with_borrow_mut(|trace| trace.statements.push(statement.to_owned()));
}

pub fn record_scan(blocks: usize) {
    TRACE.with_borrow_mut(|trace| trace.scanned_blocks += blocks);
}

pub fn traced<T>(work: impl FnOnce() -> T) -> (T, Trace) {
    TRACE.take();
    let result = work();
    (result, TRACE.take())
}
