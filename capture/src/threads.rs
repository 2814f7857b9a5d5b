//! Doing two things at once, where one of them waits for a process or a network.

use std::{panic, thread};

/// Runs `here` on this thread and `beside` on one of its own. Unlike `rayon::join`, a wait takes no core from other work.
pub fn side_by_side<A, B: Send>(
    here: impl FnOnce() -> A,
    beside: impl FnOnce() -> B + Send,
) -> (A, B) {
    thread::scope(|scope| {
        let other = scope.spawn(beside);
        let own_result = here();
        match other.join() {
            Ok(other_result) => (own_result, other_result),
            Err(payload) => panic::resume_unwind(payload),
        }
    })
}
