//! What went wrong in a kernel, and how a panic becomes such a report.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// Why a launch stopped.
#[derive(Debug)]
pub enum Fault {
    /// The kernel has a bug. The text names the block, thread and source line where there is one.
    Bug(String),
    /// The host could not map a stack for a thread.
    NoStack(std::io::Error),
    /// The host has no room for the records of the accesses.
    NoMemory,
}

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    /// With no destructor, it lasts for kernels that another variable's destructor runs.
    static PANIC_SITE: Cell<Option<ManuallyDrop<String>>> = const { Cell::new(None) };
}

fn replace_site(site: Option<String>) -> Option<String> {
    PANIC_SITE.replace(site.map(ManuallyDrop::new)).map(ManuallyDrop::into_inner)
}

/// Runs kernel code, and turns a panic in it into its source line and message.
pub fn catch<R>(work: impl FnOnce() -> R) -> Result<R, String> {
    // Only a hook sees where a panic happened. Every other panic still reaches the hook that was there.
    static HOOK: Once = Once::new();
    if cfg!(panic = "unwind") && !std::thread::panicking() {
        HOOK.call_once(|| {
            let previous = panic::take_hook();
            panic::set_hook(Box::new(move |info| match info.location() {
                Some(site) if CATCHING.get() => drop(replace_site(Some(format!(" at {site}")))),
                _ => previous(info),
            }));
        });
    }
    let outer = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(outer);
    result.map_err(|payload| {
        if let Some(Caught(what)) = payload.downcast_ref() {
            return what.clone();
        }
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("(no message)");
        format!("panicked{}: {text}", replace_site(None).unwrap_or_default())
    })
}

struct Caught(String);

/// Passes what [`catch`] returned on to an outer `catch`, unchanged.
pub fn raise(what: String) -> ! {
    panic::resume_unwind(Box::new(Caught(what)))
}
