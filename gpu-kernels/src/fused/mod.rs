//! Fragments: the pieces of code that the host pastes into a fused kernel at run time.
//!
//! A fragment is compiled as an entry point that is never launched. Its parameter is the op. Comments in its PTX name the
//! registers that hold its inputs and outputs, which the host joins to those of other fragments. The simulator calls the
//! same Rust.

mod collectives;
mod ops;

pub use collectives::{Arrive, Await, Fetch, Partner, Peers, Place, Publish, Rank, SyncWarp, Ticket};
pub use ops::{BATCH, Batch, Call, Combine, Finish, Fold, Identity, Reducing};

use crate::io::port::Port;
use warpcraft_std::kernel::Kernel;

/// The most words that a fragment takes, and the most that it gives. One that needs more is compiled empty, and the host
/// refuses it.
pub const MOST_WORDS: usize = 40;

/// A piece of a kernel. The value is what it needs that is the same for every thread.
///
/// # Safety
/// The type is `repr(C)`, and `run` takes and gives exactly `WORDS`.
pub unsafe trait Fragment: Copy {
    /// The front of the entry point's name.
    const NAME: &'static str;
    /// The `layout_of` each type that it takes, gives or points at, joined by `mix`.
    const ELEMENTS: u64;
    /// The words that it takes, and that it gives.
    const WORDS: [usize; 2];
    /// Whether it has any code.
    const EXISTS: bool = Self::WORDS[0] <= MOST_WORDS && Self::WORDS[1] <= MOST_WORDS;

    /// One thread's work.
    ///
    /// # Safety
    /// The port holds the values that the type's manual lists, and the threads that it names all call it.
    unsafe fn run(&self, port: &mut Port);
}

/// The entry point of a fragment.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pasted<F>(F);

/// Runs an assembly comment for each of the first `$count` words.
#[cfg(target_arch = "nvptx64")]
macro_rules! mark {
    ($text:literal, $direction:tt, $words:ident, $count:expr) => {
        mark!(@ $text, $direction, $words, $count,
            0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39)
    };
    (@ $text:literal, $direction:tt, $words:ident, $count:expr, $($k:literal)*) => {
        $(if const { $k < $count } {
            core::arch::asm!($text, const $k, $direction(reg32) $words[$k], options(nomem, nostack))
        })*
    };
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<F: Fragment> Kernel for Pasted<F> {
    const NAME: &'static str = F::NAME;
    const ELEMENTS: u64 = F::ELEMENTS;

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: the assembly is only comments. In their place the host puts moves from the values that the fragment
        // takes, and to those that it gives. Both arrays have room for its words.
        #[cfg(target_arch = "nvptx64")]
        unsafe {
            if const { F::EXISTS } {
                let (mut input, mut output) = ([0u32; MOST_WORDS], [0u32; MOST_WORDS]);
                mark!("// splice in {} {}", out, input, F::WORDS[0]);
                self.0.run(&mut Port { input: input.as_ptr(), output: output.as_mut_ptr() });
                mark!("// splice out {} {}", in, output, F::WORDS[1]);
            }
        }
    }
}
