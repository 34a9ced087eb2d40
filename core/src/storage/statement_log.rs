//! Lists the statements that a thread runs, for the tests that hold calls to a budget.

use std::cell::RefCell;

thread_local! {
    static LOG: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

pub fn record(statement: &str) {
    LOG.with_borrow_mut(|log| log.push(statement.to_owned()));
}

/// The statements that `work` runs on this thread, with `BEGIN`, `COMMIT` and the like.
pub fn statements_of(work: impl FnOnce()) -> Vec<String> {
    LOG.take();
    work();
    LOG.take()
}
