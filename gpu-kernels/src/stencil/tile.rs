//! One block's tile: where it lies, how its input reaches shared memory, and where its results go.

use super::pass::{Array, Pass, has};
use super::staging::{Pack, piece, store_shared};
use super::sweep::{Local, Region, Sweep, deal};
use super::{LAST, Point, RANK};
use crate::columns::Packed;
use bytemuck::Pod;
use core::marker::PhantomData;
use warpcraft_std::divisor::SmallDivisor;
use warpcraft_std::global::Global;
use warpcraft_std::{always_inline, thread, unroll};

/// The loads that a thread has in flight before it waits for one.
const LOADS: usize = 5;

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
    /// Whether the source's packs are contiguous and aligned.
    pub packs_source: bool,
    /// Whether stages may work in packs.
    pub packs_stages: bool,
    /// Whether they may, and the target's packs are contiguous and aligned.
    pub packs_target: bool,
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
fn widen(index: Local) -> Point {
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

    /// The place in the target of each index of the tile.
    #[inline(always)]
    pub(super) fn target(&self) -> impl Fn(Local) -> Global<u8> + Copy {
        let target = &self.tiling.pass.target;
        let from_corner = Array { data: target.at::<N>(self.corner).settled(), ..*target };
        always_inline(
            #[inline(always)]
            move |index: Local| from_corner.at::<N>(widen(index)),
        )
    }

    /// Fills the first region, which has this halo, from the source.
    ///
    /// # Safety
    /// The source holds `T`s, the tiling is as the host makes it, and nothing else touches the region meanwhile.
    #[inline(always)]
    pub(super) unsafe fn load<T: Pod>(&self, halo: [usize; RANK], constant: T) {
        let (pass, mut sweep) = (&self.tiling.pass, self.sweep(0, halo));
        let corner = sum(self.corner, pass.shift);
        let mut rows_inside = true;
        unroll!(axis in LAST => if has::<N>(axis) {
            rows_inside &= corner[axis] + sweep.start[axis] as isize >= 0;
            rows_inside &= corner[axis] + sweep.end[axis] as isize <= pass.source.shape[axis];
        });
        // Packs run on past the halo, as far as the source's row does.
        let (first, last) = (sweep.start[LAST] & -sweep.pack, sweep.end[LAST] + sweep.pack - 1);
        let within = always_inline(
            #[inline(always)]
            |column: isize| (column - corner[LAST]).max(first as isize).min(last as isize) as i32,
        );
        let (first, last) = (within(0), within(pass.source.shape[LAST]));
        let all_inside = rows_inside && first <= sweep.start[LAST] && sweep.end[LAST] <= last;
        if K::LEN > 0 && self.tiling.packs_source {
            sweep = sweep.with_packs(first, last);
        }

        let from_corner = Array { data: pass.source.at::<N>(corner).settled(), ..pass.source };
        let locate = always_inline(
            #[inline(always)]
            |index: Local, is_inside: bool| match is_inside {
                true => Some(from_corner.at::<N>(widen(index))),
                false => pass.locate::<N>(sum(corner, widen(index))),
            },
        );
        let (size, bytes) = (size_of::<T>(), K::LEN * size_of::<T>());
        // SAFETY: a pack lies within one row of the source and is aligned, as is its place in the region. Each
        // place belongs to one thread.
        unsafe {
            if K::LEN > 0 {
                let mut constants = Pack::EMPTY;
                unroll!(k in K::LEN => constants.set(k, constant));
                let packs = always_inline(
                    #[inline(always)]
                    |is_inside: bool| {
                        in_batches(
                            sweep.packs(),
                            constants,
                            #[inline(always)]
                            |number, pack| {
                                let (index, is_needed) = sweep.pack(number);
                                if is_needed && let Some(from) = locate(index, is_inside) {
                                    from.read_bytes(pack.bytes(), bytes, piece(bytes));
                                }
                                is_needed.then_some(sweep.region.place::<N>(index, size))
                            },
                            #[inline(always)]
                            |place, pack| store_shared(place, pack.bytes(), bytes),
                        )
                    },
                );
                if rows_inside { packs(true) } else { packs(false) }
            }
            in_batches(
                sweep.singles(),
                constant,
                #[inline(always)]
                |number, element| {
                    let (index, is_needed) = sweep.single(number);
                    if is_needed && let Some(from) = locate(index, all_inside) {
                        *element = from.cast().read();
                    }
                    is_needed.then_some(sweep.region.place::<N>(index, size))
                },
                #[inline(always)]
                |place, element| store_shared(place, (&raw const *element).cast(), size),
            );
        }
    }
}

/// Moves this thread's share of `count` values, each of which starts as `initial`. `load` says where `store` is to
/// put one, if anywhere.
#[inline(always)]
fn in_batches<V: Copy>(
    count: u32,
    initial: V,
    load: impl Fn(u32, &mut V) -> Option<u32>,
    store: impl Fn(u32, &mut V),
) {
    deal(
        count,
        LOADS as u32,
        #[inline(always)]
        |first| {
            let (mut values, mut places) = ([initial; LOADS], [None; LOADS]);
            unroll!(k in LOADS => {
                let number = first + k as u32 * thread::block_dim_x();
                if number < count {
                    places[k] = load(number, &mut values[k]);
                }
            });
            unroll!(k in LOADS => if let Some(place) = places[k] { store(place, &mut values[k]) });
        },
    );
}
