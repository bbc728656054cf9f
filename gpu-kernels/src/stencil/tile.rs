//! One block's tile: where it lies, how its input reaches shared memory, and where its results go.

use super::pass::{Array, Pass, has};
use super::staging::{Pack, store_shared};
use super::sweep::{Local, Region, Run, Sweep};
use super::{LAST, Point, RANK};
use crate::io::columns::Packed;
use crate::io::quad::piece;
use crate::io::unaligned::Straddling;
use crate::ops::inlined;
use bytemuck::Pod;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use warpcraft_std::divisor::SmallDivisor;
use warpcraft_std::{optimisation_barrier, thread, unroll};

/// The loads that a thread has in flight before it waits for one.
const LOADS: usize = 5;
/// The same for packs that are not aligned, each of which takes twice the registers.
const UNALIGNED_LOADS: usize = 3;

/// How a target is cut into tiles, one for each block.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Tiling {
    /// The arrays.
    pub pass: Pass,
    /// A tile's shape.
    pub tile: [u32; RANK],
    /// The tiles along each axis.
    pub tiles: [SmallDivisor; RANK],
    /// What each stage reads, then the tile itself.
    pub regions: [Region; 3],
    /// How the source's packs lie.
    pub source: Packing,
    /// Whether stages may work in packs.
    pub packs_stages: bool,
    /// How the target's packs lie.
    pub target: Packing,
}

/// How an array is read or written.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Packing {
    /// An element at a time.
    None,
    /// In packs that are contiguous and aligned.
    Aligned,
    /// In packs that are contiguous, and are [shifted](crate::io::unaligned). A source's have at most 16 bytes, and a
    /// target's exactly that.
    Unaligned,
}

/// The running block's tile, in a kernel whose packs hold `K::LEN` elements. If that is zero it has none.
pub(super) struct Tile<'a, K, const N: usize> {
    tiling: &'a Tiling,
    /// Its corner in the target.
    corner: Point,
    /// The part of it that is computed.
    start: Local,
    end: Local,
    kernel: PhantomData<K>,
}

#[inline(always)]
pub(super) fn widen(index: Local) -> Point {
    [index[0] as isize, index[1] as isize, index[2] as isize, index[3] as isize]
}

#[inline(always)]
fn sum(a: Point, b: Point) -> Point {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]]
}

impl<'a, K: Packed, const N: usize> Tile<'a, K, N> {
    #[inline(always)]
    pub(super) fn of_this_block(tiling: &'a Tiling) -> Self {
        let (mut rest, mut corner, mut end) = (thread::block_idx_x(), [0; RANK], [1; RANK]);
        unroll!(back in RANK => if has::<N>(LAST - back) {
            let axis = LAST - back;
            let number;
            (rest, number) = if back + 1 >= N { (0, rest) } else { tiling.tiles[axis].div_rem(rest) };
            corner[axis] = number as isize * tiling.tile[axis] as isize;
            end[axis] = (tiling.pass.target.shape[axis] - corner[axis]).min(tiling.tile[axis] as isize) as i32;
        });
        let start = [0, 0, 0, (tiling.pass.first_column - corner[LAST]).max(0) as i32];
        Self { tiling, corner, start, end, kernel: PhantomData }
    }

    /// Whether it is all padding.
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.start[LAST] >= self.end[LAST]
    }

    /// The tile with the `halo` of the region with this number, as single elements.
    #[inline(always)]
    pub(super) fn sweep(&self, region: usize, halo: [usize; RANK]) -> Sweep<'a, N> {
        let (mut start, mut end, pack) = (self.start, self.end, K::LEN.max(1));
        unroll!(axis in RANK => (start[axis], end[axis]) = (start[axis] - halo[axis] as i32, end[axis] + halo[axis] as i32));
        let left = -(halo[LAST].next_multiple_of(pack) as i32);
        Sweep {
            region: &self.tiling.regions[region],
            start,
            end,
            pack: pack as i32,
            left,
            packed: [end[LAST]; 2],
        }
    }

    /// The target, with its indices counted from the tile's corner.
    #[inline(always)]
    pub(super) fn target(&self) -> Array {
        self.tiling.pass.target.from::<N>(self.corner)
    }

    /// Fills the first region, which has this halo, from the source.
    ///
    /// # Safety
    /// The source holds `T`s, the tiling is as the host makes it, and nothing else touches the region
    /// meanwhile.
    #[inline(always)]
    pub(super) unsafe fn load<T: Pod>(&self, halo: [usize; RANK], constant: T) {
        let (pass, all) = (&self.tiling.pass, self.sweep(0, halo));
        let corner = sum(self.corner, pass.shift);
        // `low..high` is the source in this tile's indices, clamped to the halo. Along a row the clamp leaves
        // one pack of slack, since a pack may reach past the halo. `inside` is the part of `all` within the
        // source.
        let (mut low, mut high, mut inside, mut is_cut) = (all.start, all.end, all, false);
        unroll!(axis in RANK => if has::<N>(axis) {
            let slack = if axis == LAST { all.pack } else { 0 };
            low[axis] = (-corner[axis]).max((all.start[axis] - slack) as isize).min(all.end[axis] as isize) as i32;
            let end = (pass.source.shape[axis] - corner[axis]).min((all.end[axis] + slack) as isize);
            high[axis] = end.max(low[axis] as isize) as i32;
            inside.start[axis] = low[axis].max(all.start[axis]);
            inside.end[axis] = high[axis].min(all.end[axis]).max(inside.start[axis]);
            is_cut |= (inside.start[axis] != all.start[axis]) | (inside.end[axis] != all.end[axis]);
        });
        inside = inside.without_packs();
        if K::LEN > 0 && self.tiling.source != Packing::None && inside.start[LAST] < inside.end[LAST] {
            let (first, last) = (all.start[LAST] & -all.pack, all.end[LAST] + all.pack - 1);
            inside = inside.with_packs(low[LAST].max(first), high[LAST].min(last));
        }
        // SAFETY: `inside` lies within both the source and the region, and the two calls write different
        // places.
        unsafe {
            self.load_inside::<T>(inside, corner);
            if is_cut {
                self.load_outside(all, inside, corner, constant);
            }
        }
    }

    /// Loads the part that lies in the source, in which the tile's corner is at `corner`.
    ///
    /// # Safety
    /// `inside` lies within the source, which holds `T`s, and within the region, which nothing else touches
    /// meanwhile.
    #[inline(always)]
    unsafe fn load_inside<T: Pod>(&self, inside: Sweep<'_, N>, corner: Point) {
        let (source, size, bytes) = (&self.tiling.pass.source, size_of::<T>(), K::LEN * size_of::<T>());
        let from_corner = source.from::<N>(corner);
        let (packs, find) = (
            [thread::thread_idx_x(), thread::block_dim_x(), inside.packs()],
            inlined!(|number| inside.pack(number)),
        );
        let (pack, place) = (
            inlined!(|index| from_corner.in_rows::<N>(widen(index), size)),
            inlined!(|index| inside.region.place::<N>(index, size)),
        );
        // SAFETY: a pack lies within one row of the source, which nothing writes, and is aligned if the host says so. Its
        // place in the region is aligned. Each place belongs to one thread.
        unsafe {
            if const { K::LEN > 0 && K::LEN * size_of::<T>() <= 16 }
                && self.tiling.source == Packing::Unaligned
            {
                let store = inlined!(|place, bytes: Straddling| store_shared(
                    place,
                    bytes.shifted().0.as_ptr().cast(),
                    K::LEN * size
                ));
                in_batches::<_, UNALIGNED_LOADS>(
                    packs,
                    find,
                    inlined!(|index| Straddling::read(pack(index))),
                    place,
                    store,
                );
            } else if K::LEN > 0 {
                let load = inlined!(|index| {
                    let mut loaded = Pack::EMPTY;
                    pack(index).read_bytes(loaded.bytes(), bytes, piece(bytes));
                    loaded
                });
                in_batches::<_, LOADS>(
                    packs,
                    find,
                    load,
                    place,
                    inlined!(|place, mut pack: Pack| store_shared(place, pack.bytes(), bytes)),
                );
            }
            inside.for_each_run(inlined!(|run: Run| in_batches::<T, LOADS>(
                [run.first, run.step, run.len],
                inlined!(|number| (run.index(number), true)),
                inlined!(|index| from_corner.at::<N>(widen(index)).cast().read()),
                place,
                inlined!(|place, element: T| store_shared(place, (&raw const element).cast(), size)),
            )));
        }
    }

    /// Fills the rest of `all` by the edge rule, as a slab on each side of each axis.
    ///
    /// # Safety
    /// The source holds `T`s. `all` lies within the region, which nothing else touches outside `inside`
    /// meanwhile.
    #[inline(always)]
    unsafe fn load_outside<T: Pod>(
        &self,
        all: Sweep<'_, N>,
        inside: Sweep<'_, N>,
        corner: Point,
        constant: T,
    ) {
        // Few tiles get here, so the trip count is opaque, which keeps the loop from being unrolled.
        for side in 2 * (RANK - N) as u32..optimisation_barrier(2 * RANK as u32) {
            let mut slab = all;
            unroll!(axis in RANK => if has::<N>(axis) {
                (slab.start[axis], slab.end[axis]) = match side.wrapping_sub(2 * axis as u32) {
                    0 => (all.start[axis], inside.start[axis]),
                    1 => (inside.end[axis], all.end[axis]),
                    2..8 => (inside.start[axis], inside.end[axis]),
                    _ => (all.start[axis], all.end[axis]),
                }
            });
            slab.without_packs().for_each_single(
                #[inline(always)]
                |index| {
                    let (from, size) =
                        (self.tiling.pass.locate::<N>(sum(corner, widen(index))), size_of::<T>());
                    // SAFETY: `locate` gives an element of the source, and no other slab has the index.
                    unsafe {
                        let element: T = if let Some(from) = from { from.cast().read() } else { constant };
                        store_shared(all.region.place::<N>(index, size), (&raw const element).cast(), size);
                    }
                },
            );
        }
    }
}

/// For every `step`-th number from `first` to `end` that `find` wants, loads a `V` and then stores it at its place. `BATCH`
/// loads come before their stores.
#[inline(always)]
fn in_batches<V: Copy, const BATCH: usize>(
    [mut first, step, end]: [u32; 3],
    find: impl Fn(u32) -> (Local, bool),
    load: impl Fn(Local) -> V,
    place: impl Fn(Local) -> u32,
    store: impl Fn(u32, V),
) {
    const NOWHERE: u32 = u32::MAX;
    while first < end {
        let (mut values, mut places) = ([MaybeUninit::<V>::uninit(); BATCH], [NOWHERE; BATCH]);
        unroll!(k in BATCH => {
            let number = first + k as u32 * step;
            let (index, is_needed) = find(number);
            if (number < end) & is_needed {
                values[k].write(load(index));
                places[k] = place(index);
            }
        });
        unroll!(k in BATCH => if places[k] != NOWHERE {
            // SAFETY: a value that has a place has been loaded.
            store(places[k], unsafe { values[k].assume_init() })
        });
        first += BATCH as u32 * step;
    }
}
