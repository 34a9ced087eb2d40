//! Each store's worker threads. Node's own pool has only four threads, so a few writes that wait
//! for the lock would block all of it.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// How long an idle thread polls for another job before it sleeps.
const SPIN_TIME: Duration = Duration::from_micros(200);
/// How long a thread sleeps without a job before it exits.
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);

/// A kind of work with its own thread pool, so that it never queues behind another kind.
#[derive(Clone, Copy)]
pub enum Lane {
    Read,
    /// One thread, so writes land in the order of their calls.
    Write,
    /// Operations that may run for a long time, such as imports and sync.
    Long,
    /// One thread, because turns are ordered. Separate from `Write`, because an LLM may take
    /// seconds.
    Capture,
}

impl Lane {
    pub fn of(operation: &str) -> Self {
        match operation {
            "search"
            | "context"
            | "get"
            | "history"
            | "find_to_forget"
            | "stats"
            | "model"
            | "config"
            | "get_config"
            | "projects"
            | "inject"
            | "sessions"
            | "session"
            | "turn"
            | "turns_around"
            | "search_turns"
            | "peers"
            | "peer_card"
            | "resolve_peer"
            | "session_for"
            | "count"
            | "changes"
            | "search_many"
            | "search_conversations"
            | "grants" => Self::Read,
            "import_file" | "export" | "backup" | "recover" | "reindex" | "set_model"
            | "warm_up" | "embed" | "tidy" | "sweep" | "ingest_files" | "compact" | "check"
            | "check_findings" | "judge_questions" | "for_diff" | "filter_sarif" | "stale"
            | "scrub" | "ask" | "reflect" | "retro" | "sync" | "mirror" | "copy_to" | "upgrade"
            | "learn_rules" => Self::Long,
            "ingest" => Self::Capture,
            _ => Self::Write,
        }
    }
}

/// One pool for each [`Lane`], in the order of its variants.
pub struct Lanes([Arc<Pool>; 4]);

impl Default for Lanes {
    fn default() -> Self {
        Self([4, 1, 4, 1].map(|max_threads| {
            Arc::new(Pool {
                max_threads,
                queue: Mutex::default(),
                has_work: Condvar::new(),
            })
        }))
    }
}

impl Lanes {
    pub fn get(&self, lane: Lane) -> &Arc<Pool> {
        &self.0[lane as usize]
    }

    /// Has each thread exit as soon as it has no job.
    pub fn close(&self) {
        for pool in &self.0 {
            pool.queue
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .is_closed = true;
            pool.has_work.notify_all();
        }
    }
}

/// A thread pool that starts threads on demand and lets them exit when idle.
pub struct Pool {
    max_threads: usize,
    queue: Mutex<Queue>,
    has_work: Condvar,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    threads: usize,
    idle: usize,
    /// The idle threads that have not gone to sleep yet.
    awake: usize,
    is_closed: bool,
}

impl Pool {
    pub fn submit(self: &Arc<Self>, job: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        let mut queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        if queue.jobs.len() >= queue.idle && queue.threads < self.max_threads {
            let pool = self.clone();
            std::thread::Builder::new()
                .name("memcore".into())
                .spawn(move || pool.work())?;
            queue.threads += 1;
        }
        queue.jobs.push_back(Box::new(job));
        // A thread that is still polling takes the first job without a notification.
        let needs_waking = queue.jobs.len() > queue.awake;
        drop(queue);
        if needs_waking {
            self.has_work.notify_one();
        }
        Ok(())
    }

    /// Polls briefly for another job. A caller that awaits calls one after another sends the next
    /// one in less time than it takes to wake a sleeping thread.
    fn spin_for_job(&self) {
        let start = Instant::now();
        {
            let mut queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
            queue.idle += 1;
            queue.awake += 1;
        }
        while start.elapsed() < SPIN_TIME
            && self
                .queue
                .try_lock()
                .map_or(true, |queue| queue.jobs.is_empty())
        {
            std::thread::yield_now();
        }
    }

    fn work(&self) {
        loop {
            self.spin_for_job();
            let mut queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
            queue.awake -= 1;
            (queue, _) = self
                .has_work
                .wait_timeout_while(queue, IDLE_TIMEOUT, |queue| {
                    queue.jobs.is_empty() && !queue.is_closed
                })
                .unwrap_or_else(PoisonError::into_inner);
            queue.idle -= 1;
            let Some(job) = queue.jobs.pop_front() else {
                queue.threads -= 1;
                return;
            };
            drop(queue);
            job();
        }
    }
}
