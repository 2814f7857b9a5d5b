//! Bounds the memory of the requests in flight. One that does not fit waits its turn.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use exhibit_cas::Cancellation;

use crate::Result;

const BUDGET_BYTES: u64 = 256 << 20;

/// What a request may hold that streams originals.
pub(crate) const STREAMING_BYTES: u64 = 16 << 20;

/// What a request may hold that compares them.
pub(crate) const COMPARING_BYTES: u64 = 96 << 20;

/// How often a waiting request looks whether it was cancelled.
const CANCEL_POLL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct MemoryBudget {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    taken_bytes: u64,
    /// The tickets of the waiting requests. They go in order, so small ones cannot starve a large one.
    queue: VecDeque<u64>,
    next_ticket: u64,
}

/// A part of the budget, which goes back when this is dropped.
pub(crate) struct Allowance<'a> {
    budget: &'a MemoryBudget,
    bytes: u64,
}

impl MemoryBudget {
    /// Waits until `bytes` fit. More than the whole budget fit when nothing else is in flight.
    pub(crate) fn take(&self, bytes: u64) -> Result<Allowance<'_>> {
        let bytes = bytes.min(BUDGET_BYTES);
        let mut state = self.lock();
        let ticket = state.next_ticket;
        state.next_ticket += 1;
        state.queue.push_back(ticket);

        let mut outcome = Ok(());
        while outcome.is_ok()
            && (state.queue[0] != ticket || state.taken_bytes + bytes > BUDGET_BYTES)
        {
            let woken = self.changed.wait_timeout(state, CANCEL_POLL);
            (state, _) = woken.unwrap_or_else(PoisonError::into_inner);
            outcome = Cancellation::current().check();
        }
        state.queue.retain(|waiting| *waiting != ticket);
        self.changed.notify_all();
        outcome?;
        state.taken_bytes += bytes;
        Ok(Allowance {
            budget: self,
            bytes,
        })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Allowance<'_> {
    fn drop(&mut self) {
        self.budget.lock().taken_bytes -= self.bytes;
        self.budget.changed.notify_all();
    }
}
