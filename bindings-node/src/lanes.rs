//! A store's own threads. Node's pool has four, and a few writes waiting for the lock would take them all.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

const STAY_AWAKE: Duration = Duration::from_micros(200);
const IDLE_LIFE: Duration = Duration::from_secs(5);

/// Work of one kind never queues behind another.
#[derive(Clone, Copy)]
pub enum Lane {
    Read,
    /// One thread, so writes land in the order of their calls.
    Write,
    Long,
    /// One thread too, since turns have an order, and its own, since an LLM may take seconds.
    Capture,
}

impl Lane {
    pub fn of(operation: &str) -> Self {
        match operation {
            "search" | "context" | "get" | "history" | "find_to_forget" | "stats" | "model"
            | "config" | "get_config" | "projects" | "inject" | "sessions" | "session" | "turn"
            | "search_turns" | "peers" | "peer_card" | "resolve_peer" | "session_for" => Self::Read,
            "import_file" | "export" | "backup" | "reindex" | "set_model" | "warm_up" | "embed"
            | "tidy" | "sweep" | "ingest_files" | "compact" | "check" | "check_findings"
            | "judge_questions" | "for_diff" | "filter_sarif" | "stale" | "scrub" | "ask"
            | "reflect" | "retro" | "sync" => Self::Long,
            "ingest" => Self::Capture,
            _ => Self::Write,
        }
    }
}

pub struct Lanes([Arc<Pool>; 4]);

impl Default for Lanes {
    fn default() -> Self {
        Self([4, 1, 4, 1].map(|most_threads| {
            Arc::new(Pool {
                most_threads,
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
}

/// Starts threads as work comes, and lets them end when idle.
pub struct Pool {
    most_threads: usize,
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
}

impl Pool {
    pub fn submit(self: &Arc<Self>, job: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        let mut queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        if queue.jobs.len() >= queue.idle && queue.threads < self.most_threads {
            let pool = self.clone();
            std::thread::Builder::new()
                .name("memcore".into())
                .spawn(move || pool.work())?;
            queue.threads += 1;
        }
        queue.jobs.push_back(Box::new(job));
        // A thread that is still awake takes the first job without being told.
        let needs_waking = queue.jobs.len() > queue.awake;
        drop(queue);
        if needs_waking {
            self.has_work.notify_one();
        }
        Ok(())
    }

    /// A caller that awaits one call after another sends the next in less time than waking a thread takes.
    fn await_next_call(&self) {
        let start = Instant::now();
        {
            let mut queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
            queue.idle = queue.idle + 1;
            queue.awake = queue.awake + 1;
        }
        while start.elapsed() < STAY_AWAKE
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
            self.await_next_call();
            let mut queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
            queue.awake -= 1;
            (queue, _) = self
                .has_work
                .wait_timeout_while(queue, IDLE_LIFE, |queue| queue.jobs.is_empty())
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
