//! The single writer thread. It commits all queued jobs in one transaction, and then replies.

use std::{
    io,
    pin::{Pin, pin},
    sync::mpsc::{self, TryRecvError},
    task::{Context, Poll},
    thread::{self, Thread},
};

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::{StoreError, checkpoints::CheckpointThread, sync::SyncThread};

const MAX_GROUP_SIZE: usize = 4096;

pub(super) struct WriterThread {
    queue: Option<mpsc::Sender<Box<dyn WriteJob>>>,
    thread: Option<thread::JoinHandle<()>>,
}

/// A future for a queued write. The write executes even if the future is not awaited. Once the
/// future resolves, the write survives a process crash, and a synced write also survives a power
/// failure.
#[must_use = "a write is not durable until its commit is awaited"]
pub struct Commit<T = ()> {
    reply: oneshot::Receiver<Result<T, StoreError>>,
    /// The writer thread to unpark. `None` once this commit has unparked the thread.
    writer: Option<Thread>,
    has_yielded: bool,
}

pub(super) trait WriteJob: Send {
    /// Executes the job. An error rolls back the whole group, so an expected conflict must be
    /// returned as a value.
    fn run(&mut self, db: &Connection) -> rusqlite::Result<()>;
    fn finish(self: Box<Self>, committed: Result<(), StoreError>);
    /// Whether the job finishes only after its commit is synced to disk.
    fn needs_sync(&self) -> bool;
}

struct ClosureJob<F, T> {
    work: Option<F>,
    output: Option<T>,
    needs_sync: bool,
    reply: oneshot::Sender<Result<T, StoreError>>,
}

impl<F: FnOnce(&Connection) -> rusqlite::Result<T> + Send, T: Send> WriteJob for ClosureJob<F, T> {
    fn run(&mut self, db: &Connection) -> rusqlite::Result<()> {
        self.output = self.work.take().map(|work| work(db)).transpose()?;
        Ok(())
    }

    fn finish(self: Box<Self>, committed: Result<(), StoreError>) {
        self.reply.send(committed.and(self.output.ok_or(StoreError::Interrupted))).ok();
    }

    fn needs_sync(&self) -> bool {
        self.needs_sync
    }
}

impl WriterThread {
    pub fn spawn_thread(
        db: Connection,
        mut checkpoints: CheckpointThread,
        syncer: SyncThread,
    ) -> io::Result<Self> {
        let (queue, jobs) = mpsc::channel::<Box<dyn WriteJob>>();
        let thread = thread::Builder::new().name("store".into()).spawn(move || {
            while let Some(first) = wait_for_job(&jobs) {
                let mut group: Vec<_> =
                    [first].into_iter().chain(jobs.try_iter().take(MAX_GROUP_SIZE)).collect();
                let committed = checkpoints
                    .run_commit(|| commit_group(&db, &mut group))
                    .map_err(StoreError::from);
                for job in group {
                    match committed.is_ok() && job.needs_sync() {
                        true => syncer.finish_job_after_sync(job),
                        false => job.finish(committed.clone()),
                    }
                }
            }
        })?;
        Ok(Self { queue: Some(queue), thread: Some(thread) })
    }

    /// Queues `work` to run inside a transaction, after all previously queued writes.
    pub fn enqueue_write<T, F>(&self, work: F) -> Commit<T>
    where
        T: Send + 'static,
        F: FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    {
        self.submit_job(|reply| {
            Box::new(ClosureJob { work: Some(work), output: None, needs_sync: false, reply })
        })
    }

    /// Like [`Self::enqueue_write`], but the commit resolves only after it is synced to disk.
    pub fn enqueue_synced_write<T, F>(&self, work: F) -> Commit<T>
    where
        T: Send + 'static,
        F: FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    {
        self.submit_job(|reply| {
            Box::new(ClosureJob { work: Some(work), output: None, needs_sync: true, reply })
        })
    }

    pub fn submit_job<T>(
        &self,
        job: impl FnOnce(oneshot::Sender<Result<T, StoreError>>) -> Box<dyn WriteJob>,
    ) -> Commit<T> {
        let (reply, commit) = oneshot::channel();
        if let Some(queue) = &self.queue {
            // If the thread has exited, the dropped `reply` channel reports the failure.
            queue.send(job(reply)).ok();
        }
        let writer = self.thread.as_ref().map(|writer| writer.thread().clone());
        Commit { reply: commit, writer, has_yielded: false }
    }
}

/// Returns the next job. If `jobs` is empty, parks the thread until a [`Commit`] unparks it;
/// queuing a job does not unpark the thread.
fn wait_for_job(jobs: &mpsc::Receiver<Box<dyn WriteJob>>) -> Option<Box<dyn WriteJob>> {
    loop {
        match jobs.try_recv() {
            Err(TryRecvError::Empty) => thread::park(),
            job => return job.ok(),
        }
    }
}

/// Runs `group` in one transaction. Uses cached statements, since rusqlite's `Transaction` parses
/// `BEGIN` and `COMMIT` again for each transaction.
fn commit_group(db: &Connection, group: &mut [Box<dyn WriteJob>]) -> rusqlite::Result<()> {
    let execute = |sql| db.prepare_cached(sql)?.execute([]).map(drop);
    execute("BEGIN IMMEDIATE")?;
    let done = group.iter_mut().try_for_each(|job| job.run(db)).and_then(|()| execute("COMMIT"));
    // After some errors SQLite has rolled back already.
    done.inspect_err(|_| _ = execute("ROLLBACK"))
}

impl Drop for WriterThread {
    fn drop(&mut self) {
        self.queue.take();
        self.thread.take().inspect(|writer| writer.thread().unpark()).map(thread::JoinHandle::join);
    }
}

impl<T> Future for Commit<T> {
    type Output = Result<T, StoreError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        // A commit is much more expensive than a write, so the first poll yields to let other ready
        // tasks add their writes to the transaction.
        let is_first_poll = !std::mem::replace(&mut self.has_yielded, true);
        if is_first_poll && pin!(tokio::task::yield_now()).poll(context).is_pending() {
            return Poll::Pending;
        }
        let reply = Pin::new(&mut self.reply).poll(context);
        self.writer.take().filter(|_| reply.is_pending()).inspect(Thread::unpark);
        reply.map(|reply| reply.unwrap_or(Err(StoreError::Interrupted)))
    }
}

impl<T> Drop for Commit<T> {
    fn drop(&mut self) {
        self.writer.take().inspect(Thread::unpark);
    }
}
