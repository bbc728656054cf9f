//! One pool of fiber stacks for the whole process.

use corosensei::stack::DefaultStack;
use std::io;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Printing a backtrace overflows a small stack. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 256 << 10;
/// Linux allows a process about 32,000 guarded mappings, and launches run in parallel.
const MOST_STACKS: usize = 16_384;

struct Pool {
    idle: Vec<DefaultStack>,
    promised: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { idle: Vec::new(), promised: 0 });
static RETURNED: Condvar = Condvar::new();

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The right to hold a number of stacks at once. It is claimed whole, so launches cannot starve each other.
pub(crate) struct Stacks {
    idle: Vec<DefaultStack>,
    promised: usize,
}

impl Stacks {
    pub(crate) fn reserve(count: usize) -> Self {
        let full = |pool: &mut Pool| pool.promised + count > MOST_STACKS;
        RETURNED.wait_while(pool(), full).unwrap_or_else(PoisonError::into_inner).promised += count;
        Self { idle: Vec::new(), promised: count }
    }

    pub(crate) fn take(&mut self) -> io::Result<DefaultStack> {
        self.idle.pop().or_else(|| pool().idle.pop()).map_or_else(|| DefaultStack::new(STACK_BYTES), Ok)
    }

    pub(crate) fn put(&mut self, stack: DefaultStack) {
        self.idle.push(stack);
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        let mut pool = pool();
        pool.idle.append(&mut self.idle);
        pool.promised -= self.promised;
        RETURNED.notify_all();
    }
}
