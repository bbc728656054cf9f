//! Up to four arrays read or written side by side, an element or a 16-byte pack at a time.

use super::port::Port;
use bytemuck::{NoUninit, Pod};
use core::mem::{MaybeUninit, offset_of};
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{layout_of, mix};
use warpcraft_std::{shared, thread, unroll};

/// The most arrays that `zip` joins.
pub const MAX_COLUMNS: usize = 4;

/// Where each column starts.
pub type Pointers = [Global<u8>; MAX_COLUMNS];

/// An offset or stride for each column, in elements.
pub type Offsets = [isize; MAX_COLUMNS];

/// Splits the offsets of a walk over inputs and outputs.
#[inline(always)]
pub fn split([a, b, c, d, e, f, g, h]: [isize; 2 * MAX_COLUMNS]) -> (Offsets, Offsets) {
    ([a, b, c, d], [e, f, g, h])
}

/// How many elements a kernel moves at once.
pub trait Packed {
    /// The elements in a pack.
    const LEN: usize;
}

/// The elements in a pack of columns with these sizes. The widest column's fill 16 bytes.
pub const fn pack_len(sizes: &[&[usize]]) -> usize {
    let (mut len, mut group) = (16, 0);
    while group < sizes.len() {
        let mut column = 0;
        while column < sizes[group].len() {
            let size = sizes[group][column];
            assert!(size > 0, "an element must not be zero-sized");
            let fit = if has_vector_form(size) { 16 / size } else { 1 };
            (len, column) = (if fit < len { fit } else { len }, column + 1);
        }
        group += 1;
    }
    len
}

/// Whether a pack of such elements can be one access.
pub const fn has_vector_form(size: usize) -> bool {
    size.is_power_of_two() && size <= 16
}

/// Where the elements of a pack are.
#[derive(Clone, Copy)]
pub struct Run {
    /// The first element of each column.
    pub offsets: Offsets,
    /// The step to the next.
    pub strides: Offsets,
    /// The columns in which the pack is contiguous and aligned to its size.
    pub vector: [bool; MAX_COLUMNS],
}

impl Run {
    /// The pack at `index` of contiguous columns.
    #[inline(always)]
    pub fn contiguous(index: usize, vector: bool) -> Self {
        Self {
            offsets: [index as isize; MAX_COLUMNS],
            strides: [1; MAX_COLUMNS],
            vector: [vector; MAX_COLUMNS],
        }
    }

    /// The offsets of the run's element `k`.
    #[inline(always)]
    pub fn element(&self, k: usize) -> Offsets {
        let mut offsets = self.offsets;
        unroll!(c in MAX_COLUMNS => offsets[c] += k as isize * self.strides[c]);
        offsets
    }
}

/// One column's pack, in registers.
#[derive(Clone, Copy)]
#[repr(C)]
pub union Lanes<T: Copy> {
    one: MaybeUninit<T>,
    words: [MaybeUninit<u32>; 4],
}

/// The offsets of element `index` of contiguous columns.
#[inline(always)]
pub fn at(index: usize) -> Offsets {
    [index as isize; MAX_COLUMNS]
}

/// Contiguous columns from element `index` on. Each constant offset from there costs no register.
#[inline(always)]
pub fn advanced<C: Columns>(columns: &Pointers, index: usize) -> Pointers {
    let mut moved = *columns;
    unroll!(c in C::SIZES.len() => moved[c] = moved[c].at(index.wrapping_mul(C::SIZES[c])).opaque());
    moved
}

/// Prefetches into L2 the tile of `count` elements whose number is this block's index, if that tile is full.
///
/// With a look-back, a block must wait for an atomic to learn its tile. Blocks start nearly in order, so some
/// block is about to load this one.
///
/// # Safety
/// The columns are contiguous, and have `len` elements.
#[inline(always)]
pub unsafe fn prefetch_tile<C: Columns>(columns: &Pointers, count: usize, len: usize) {
    const STEP: usize = 64;
    let first = thread::block_idx_x() as usize * count;
    let threads = crate::tuning::THREADS;
    if first + count <= len {
        unroll!(c in C::SIZES.len() => for round in 0..(count * C::SIZES[c]).div_ceil(STEP * threads) {
            let byte = (round * threads + thread::thread_idx_x() as usize) * STEP;
            if byte < count * C::SIZES[c] {
                // SAFETY: the byte is within the tile, which ends at or before `len`.
                unsafe { columns[c].at(first * C::SIZES[c] + byte).prefetch() };
            }
        });
    }
}

/// A tuple of element types, one for each column.
///
/// # Safety
/// For the reads and writes, every element that the offsets name is within its column and aligned, and no
/// other thread races with the access. A column marked in [`Run::vector`] has its pack contiguous and aligned
/// to the pack's size. The `_host` methods also need the columns to be in host memory.
///
/// For `get`, `get_shared` and `set`, `k` is below the pack's length. The first two and `write_pack` take only elements that were
/// read or set. For `take` and `give`, the port has the [words](super::port::words_of) of these columns left.
#[allow(clippy::missing_safety_doc, reason = "the trait states the contract of every method")]
pub trait Columns: Copy + 'static {
    /// What an op sees: the element of a single column, or a tuple.
    type Item: Copy;
    /// A pack of each column.
    type Pack: Copy;
    /// The size of each column's element.
    const SIZES: &'static [usize];
    /// The alignment of each column's element.
    const ALIGNMENTS: &'static [usize];
    /// A summary of their layouts.
    const LAYOUT: u64;
    /// A pack that holds nothing yet.
    const EMPTY: Self::Pack;

    /// Reads one element of each column.
    unsafe fn read(from: &Pointers, offsets: Offsets) -> Self::Item;
    /// Writes one element of each column.
    unsafe fn write(to: &Pointers, offsets: Offsets, item: Self::Item);
    /// Reads a pack.
    unsafe fn read_pack<P: Packed>(from: &Pointers, run: Run) -> Self::Pack;
    /// Writes a pack.
    unsafe fn write_pack<P: Packed>(to: &Pointers, run: Run, pack: &Self::Pack);
    /// Element `k` of a pack.
    unsafe fn get(pack: &Self::Pack, k: usize) -> Self::Item;
    /// Element `k` of a pack that lies at a byte of the dynamic shared memory.
    unsafe fn get_shared(pack: usize, k: usize) -> Self::Item;
    /// Sets element `k` of a pack.
    unsafe fn set(pack: &mut Self::Pack, k: usize, item: Self::Item);
    /// Reads host memory directly, which lets the CPU back end's loops vectorise.
    unsafe fn read_host(from: &Pointers, offsets: Offsets) -> Self::Item;
    /// Writes host memory directly.
    unsafe fn write_host(to: &Pointers, offsets: Offsets, item: Self::Item);
    /// Takes an element of each column from a fragment's inputs.
    unsafe fn take(port: &mut Port) -> Self::Item;
    /// Gives an element of each column to a fragment's outputs.
    unsafe fn give(port: &mut Port, item: Self::Item);
}

#[inline(always)]
fn host<T: Copy>(column: Global<u8>, offset: isize) -> *mut T {
    core::ptr::with_exposed_provenance_mut::<T>(column.address()).wrapping_offset(offset)
}

macro_rules! columns {
    ($($type:ident $x:ident $c:tt),*) => {
        #[allow(unused_parens, unused_variables, unused_unsafe, clippy::unused_unit)]
        impl<$($type: Pod),*> Columns for ($($type,)*) {
            type Item = ($($type),*);
            type Pack = ($(Lanes<$type>,)*);
            const SIZES: &'static [usize] = &[$(size_of::<$type>()),*];
            const ALIGNMENTS: &'static [usize] = &[$(align_of::<$type>()),*];
            const LAYOUT: u64 = {
                let layout = 0;
                $(let layout = mix(layout, layout_of::<$type>());)*
                layout
            };
            const EMPTY: Self::Pack = ($(Lanes::<$type> { words: [MaybeUninit::uninit(); 4] },)*);

            #[cfg_attr(target_arch = "nvptx64", inline(always))]
            unsafe fn read(from: &Pointers, offsets: Offsets) -> Self::Item {
                // SAFETY: each offset names an element of its column, which no thread is writing.
                unsafe { ($(from[$c].cast::<$type>().offset(offsets[$c]).input()),*) }
            }

            #[cfg_attr(target_arch = "nvptx64", inline(always))]
            unsafe fn write(to: &Pointers, offsets: Offsets, ($($x),*): Self::Item) {
                // SAFETY: each offset names an element of its column, which no other thread touches.
                unsafe { $(to[$c].cast::<$type>().offset(offsets[$c]).write($x);)* }
            }

            #[cfg_attr(target_arch = "nvptx64", inline(always))]
            unsafe fn read_pack<P: Packed>(from: &Pointers, run: Run) -> Self::Pack {
                ($({
                    let first = from[$c].cast::<$type>().offset(run.offsets[$c]);
                    let mut lanes = Self::EMPTY.$c;
                    let to = (&raw mut lanes).cast::<$type>();
                    let bytes = P::LEN * size_of::<$type>();
                    // SAFETY: the run is within the column, and aligned if it is a vector. `pack_len` keeps a
                    // pack within `Lanes`.
                    unsafe {
                        if const { has_vector_form(size_of::<$type>()) } && run.vector[$c] {
                            first.read_input(to.cast(), bytes, bytes);
                        } else {
                            unroll!(k in P::LEN => to.add(k).write(first.offset(k as isize * run.strides[$c]).input()));
                        }
                    }
                    lanes
                },)*)
            }

            #[cfg_attr(target_arch = "nvptx64", inline(always))]
            unsafe fn write_pack<P: Packed>(to: &Pointers, run: Run, pack: &Self::Pack) {
                $(
                    let first = to[$c].cast::<$type>().offset(run.offsets[$c]);
                    let from = (&raw const pack.$c).cast::<$type>();
                    let bytes = P::LEN * size_of::<$type>();
                    // SAFETY: the run is this thread's part of the column, and aligned if it is a vector.
                    // `pack_len` keeps a pack within `Lanes`.
                    unsafe {
                        if const { has_vector_form(size_of::<$type>()) } && run.vector[$c] {
                            first.write_bytes(from.cast(), bytes, bytes);
                        } else {
                            unroll!(k in P::LEN => first.offset(k as isize * run.strides[$c]).write(from.add(k).read()));
                        }
                    }
                )*
            }

            #[inline(always)]
            unsafe fn get(pack: &Self::Pack, k: usize) -> Self::Item {
                // SAFETY: element `k` is within the pack, and has been read or set.
                unsafe { ($((&raw const pack.$c).cast::<$type>().add(k).read()),*) }
            }

            #[cfg_attr(target_arch = "nvptx64", inline(always))]
            unsafe fn get_shared(pack: usize, k: usize) -> Self::Item {
                // SAFETY: element `k` is within the pack and has been set, and no thread is writing it.
                unsafe { ($(shared::dynamic::<$type>(pack + offset_of!(Self::Pack, $c), k + 1).read(k)),*) }
            }

            #[inline(always)]
            unsafe fn set(pack: &mut Self::Pack, k: usize, ($($x),*): Self::Item) {
                // SAFETY: element `k` is within the pack.
                unsafe { $((&raw mut pack.$c).cast::<$type>().add(k).write($x);)* }
            }

            #[inline(always)]
            unsafe fn read_host(from: &Pointers, offsets: Offsets) -> Self::Item {
                // SAFETY: each offset names an aligned element in host memory, which no thread is writing.
                unsafe { ($(host::<$type>(from[$c], offsets[$c]).read()),*) }
            }

            #[inline(always)]
            unsafe fn write_host(to: &Pointers, offsets: Offsets, ($($x),*): Self::Item) {
                // SAFETY: each offset names an aligned element in host memory, which no other thread touches.
                unsafe { $(host::<$type>(to[$c], offsets[$c]).write($x);)* }
            }

            #[inline(always)]
            unsafe fn take(port: &mut Port) -> Self::Item {
                // SAFETY: the port has the words of each column, and any bits are a `Pod` value.
                unsafe { ($(port.take::<$type>()),*) }
            }

            #[inline(always)]
            unsafe fn give(port: &mut Port, ($($x),*): Self::Item) {
                // SAFETY: the port has room for the words of each column.
                unsafe { $(port.give($x);)* }
            }
        }
    };
}

columns!();
columns!(A a 0);
columns!(A a 0, B b 1);
columns!(A a 0, B b 1, C c 2);
columns!(A a 0, B b 1, C c 2, D d 3);

/// Data with no pointers in it, or a tuple of such. Accumulators pass between threads and kernels, so they
/// must be plain. `Shape` only keeps the impls apart, and is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an accumulator",
    note = "use numbers, `bool`, `Pod` types, or a tuple of up to four of those"
)]
pub trait Plain<Shape> {}

impl<T: NoUninit> Plain<()> for T {}
impl<A: Plain<W>, B: Plain<X>, W, X> Plain<(W, X)> for (A, B) {}
impl<A: Plain<W>, B: Plain<X>, C: Plain<Y>, W, X, Y> Plain<(W, X, Y)> for (A, B, C) {}
impl<A: Plain<W>, B: Plain<X>, C: Plain<Y>, D: Plain<Z>, W, X, Y, Z> Plain<(W, X, Y, Z)> for (A, B, C, D) {}

/// Compiles only if `T` is [`Plain`].
pub const fn assert_plain<T: Plain<Shape>, Shape>() {}
