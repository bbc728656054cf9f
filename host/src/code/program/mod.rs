//! Kernels that are put together at run time.
//!
//! A [`Program`] is one thread's code: arithmetic on indices, loads and stores, shuffles and branches, around calls of
//! [fragments](warpcraft_kernels::fused), which do all the work on elements. A GPU gets it as PTX with the fragments pasted
//! in (`ptx.rs`). The simulator interprets it, and calls the fragments' Rust (`interpret.rs`).

mod build;
mod cache;
mod interpret;
#[cfg(feature = "cuda")]
mod ptx;
mod run;

pub(crate) use build::{Builder, Index};
pub(crate) use cache::Cache;
#[cfg(feature = "cuda")]
pub use run::spliced_ptx;
pub(crate) use run::{Arguments, Loaded, Op};

use crate::runtime::backend::Entry;
use std::mem::MaybeUninit;
use warpcraft_kernels::fused::{Fragment, Pasted};
use warpcraft_kernels::io::port::Port;
use warpcraft_std::kernel::Code;

/// A fragment with its types erased.
#[derive(Clone, Copy)]
pub(crate) struct Routine {
    entry: fn(Code) -> Entry,
    code: fn() -> Code,
    /// Takes the fragment's own bytes.
    run: unsafe fn(*const MaybeUninit<u8>, &mut Port),
    /// The words that it takes, and that it gives.
    pub(crate) words: [usize; 2],
    pub(crate) exists: bool,
}

impl Routine {
    /// `code` must name entry points among which is that of `F`.
    pub(crate) const fn of<F: Fragment>(code: fn() -> Code) -> Self {
        unsafe fn run<F: Fragment>(fragment: *const MaybeUninit<u8>, port: &mut Port) {
            // SAFETY: the bytes are those of an `F`, and the port holds what that takes.
            unsafe { fragment.cast::<F>().read_unaligned().run(port) }
        }
        Self { entry: Entry::of::<Pasted<F>>, code, run: run::<F>, words: F::WORDS, exists: F::EXISTS }
    }

    /// Runs it on the host.
    ///
    /// # Safety
    /// `op` is the fragment's own value, and `input` holds the values that it takes. `output` has room for what it gives.
    pub(crate) unsafe fn call(&self, op: &Op, input: &[u32], output: &mut [u32]) {
        // SAFETY: the op and the words are the fragment's.
        unsafe { (self.run)(op.as_ptr(), &mut Port { input: input.as_ptr(), output: output.as_mut_ptr() }) }
    }

    /// If it is of a built-in op, that op's name and types in the registry.
    pub(crate) fn built_in(&self) -> Option<[&'static str; 3]> {
        Some(self.entry()).filter(Entry::is_built_in).map(|entry| entry.code.instance)
    }

    fn entry(&self) -> Entry {
        (self.entry)((self.code)())
    }
}

/// A register or a constant. Indices and words have registers of their own.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Operand<T> {
    Register(u32),
    Constant(T),
}

/// A signed integer of the program's index width.
type Int = Operand<i64>;
/// Thirty-two bits of a value.
pub(crate) type Word = Operand<u32>;

#[derive(Clone, Copy)]
enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Min,
    And,
    ShiftRight,
    /// The high half of the unsigned product of twice the first and the second: see `Divisor`.
    Scale,
    /// 1 if the first is less, and else 0.
    Less,
}

/// What a launch or a thread brings.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    Thread,
    BlockX,
    BlockY,
    /// One of [`Arguments::slots`].
    Slot(usize),
}

/// An address: `index * size + bytes` on from the start of an array, or of the block's shared memory.
#[derive(Clone, Copy)]
struct Address {
    array: Option<usize>,
    index: Int,
    size: usize,
    bytes: i64,
}

/// Each `to` is the number of a register.
enum Instruction {
    Read {
        to: u32,
        source: Source,
    },
    Compute {
        to: u32,
        op: Arithmetic,
        a: Int,
        b: Int,
    },
    /// `a` if the condition is not zero, and else `b`.
    Choose {
        to: u32,
        condition: Int,
        a: Int,
        b: Int,
    },
    ChooseWord {
        to: u32,
        condition: Int,
        a: Word,
        b: Word,
    },
    /// The two words of one of [`Arguments::slots`].
    ReadWords {
        to: [u32; 2],
        slot: usize,
    },
    /// An index as the words of an `i64`.
    Split {
        to: [u32; 2],
        from: Int,
    },
    /// The reverse. The number must fit an index.
    Join {
        to: u32,
        from: [Word; 2],
    },
    /// Each hexadecimal digit of the selector picks one of the eight bytes of `a` and `b`.
    Permute {
        to: u32,
        a: Word,
        b: Word,
        selector: u16,
    },
    /// One aligned access of 1, 2, 4 or 8 bytes, or in an array of 16.
    Load {
        to: Vec<u32>,
        address: Address,
        bytes: usize,
    },
    Store {
        from: Vec<Word>,
        address: Address,
        bytes: usize,
    },
    /// The word of the lane whose number differs in these bits. The whole warp takes part.
    Shuffle {
        to: u32,
        from: Word,
        bits: u32,
    },
    Barrier,
    /// `op` indexes [`Arguments::ops`], and is the fragment's own value.
    Call {
        to: Vec<u32>,
        routine: Routine,
        op: usize,
        from: Vec<Word>,
    },
    If {
        condition: Int,
        body: Vec<Instruction>,
    },
    /// Runs the body, and again for as long as that leaves the condition not zero.
    Repeat {
        body: Vec<Instruction>,
        condition: Int,
    },
}

/// One thread's code.
pub(crate) struct Program {
    body: Vec<Instruction>,
    /// The registers for indices, and for words.
    registers: [u32; 2],
    /// Whether indices have 64 bits, and not 32.
    is_wide: bool,
    /// In a program that stands for a load, the register that holds the index of the first element.
    position: u32,
    /// In such a program, the words of the elements.
    result: Vec<Word>,
}

/// What a launch runs.
#[cfg_attr(not(feature = "cuda"), expect(dead_code, reason = "some fields are only for PTX"))]
pub(crate) enum Spliced {
    /// A whole kernel, for blocks of so many threads, of which so many should fit a multiprocessor.
    Kernel { program: Program, threads: usize, blocks: usize },
    /// A compiled kernel whose input, of elements of `size` bytes, is computed. Each program stands for the loads of so
    /// many bytes.
    Loads { kernel: Entry, size: usize, programs: Vec<(usize, Program)> },
}
