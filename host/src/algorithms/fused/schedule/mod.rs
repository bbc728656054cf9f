//! How a job is spread over lanes, warps and blocks.
//!
//! A thread takes a *tile* at a time: some *packs*, each of which is one vector access. Where there is a reduction, the
//! choice depends on shape, strides and device alone, so the same input gives the same bits.

mod resident;
mod tiled;

pub(super) use resident::longest_resident_row;

use super::formula::{Array, Job, Kind, Sink};
use super::space::{Dim, Space};
use crate::runtime::workspace::Workspace;
use warpcraft_kernels::collective::cascade::KERNEL_CHAIN;
use warpcraft_kernels::fused::BATCH;
use warpcraft_kernels::tuning::THREADS;

/// The threads, and the blocks of a reduction, that keep one multiprocessor busy.
const BUSY_THREADS: usize = 2048;
const BUSY_BLOCKS: usize = 24;
/// The most calls in a streamed tile. The driver's time to compile grows with them.
const MOST_CALLS: usize = 512;
/// The most words of accumulators that 16 warps exchange through shared memory at once.
const SHARED_WORDS: usize = 4096;

fn floor_power_of_two(n: usize) -> usize {
    1 << n.max(1).ilog2()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Form {
    /// Each thread takes one tile, and nothing is reduced.
    Once,
    /// Nothing is reduced, and each block takes a box over the first dimension and the one `across`. The inputs that run
    /// along the latter, each with its bit in `staged`, come through shared memory. `lanes` threads share a row of the box.
    Tiled { across: usize, staged: u32 },
    /// Threads loop over a row's tiles. If the row is `split` among blocks, the last of them combines their partials.
    Looped { split: bool },
    /// A row stays in the registers of so many blocks. A thread that has any elements has its first `sure` packs.
    /// If it `recomputes`, only what was loaded stays, and each stage computes again all that it needs. If it
    /// `is_capped`, a thread has at most 64 registers.
    Resident { blocks: usize, sure: usize, recomputes: bool, is_capped: bool },
}

/// The part of a schedule that decides the code. Every count but `packs` is a power of two.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Schedule {
    pub(super) form: Form,
    /// The elements of a pack. If `is_across`, they are in as many rows.
    pub(super) vector: usize,
    pub(super) is_across: bool,
    pub(super) packs: usize,
    /// A block's threads, by the digits of their number from the lowest: `side` threads take neighbouring rows, `lanes` such
    /// sets share those rows, and what is left of `threads` takes further rows.
    pub(super) side: usize,
    pub(super) lanes: usize,
    pub(super) threads: usize,
    /// Whether each thread takes one stretch of its row, which keeps the order for an op that does not commute.
    pub(super) is_blocked: bool,
    /// Whether the first block also takes the elements before the first pack and after the last.
    pub(super) has_edges: bool,
    /// If rows differ in alignment, the array in which each row's first pack is aligned.
    pub(super) lead: Option<usize>,
}

/// A schedule, and the numbers that its launch takes.
pub(super) struct Spread {
    pub(super) schedule: Schedule,
    /// The elements before the first pack.
    pub(super) head: usize,
    /// The blocks that it takes to cover the rows, and the blocks along each row.
    pub(super) groups: usize,
    pub(super) parts: usize,
}

pub(super) struct Scheduler<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) space: &'a Space,
}

impl Scheduler<'_> {
    /// The dimension that packs run along.
    fn inner(&self) -> Dim {
        if self.space.is_across { self.space.kept[0] } else { self.space.along[0] }
    }

    /// Whether an array's packs are contiguous, and all aligned as its first is. Any `lead` says where they start.
    pub(super) fn has_vectors(&self, array: &Array, vector: usize, lead: Option<usize>) -> bool {
        let lead_stride = |dim: Dim| lead.map_or(0, |lead| self.space.stride(&self.job.arrays[lead], dim));
        let inner = if self.space.is_across { 0 } else { self.space.kept.len() };
        let fits = |(number, dim)| match self.space.stride(array, dim) {
            stride if number == inner => stride == 1,
            stride => {
                (stride - lead_stride(dim)) * array.size as isize % (vector * array.size).min(16) as isize
                    == 0
            }
        };
        matches!(array.size, 1 | 2 | 4 | 8) && self.space.dims().enumerate().all(fits)
    }

    /// Whether an array's packs, from element `head` on, can each be one access.
    pub(super) fn is_vector(
        &self,
        array: &Array,
        &Schedule { vector, lead, .. }: &Schedule,
        head: usize,
    ) -> bool {
        self.has_vectors(array, vector, lead)
            && (array.pointer.address() + head * array.size).is_multiple_of((vector * array.size).min(16))
    }

    /// The arrays that have as many elements as any, and so decide the speed.
    fn streams(&self) -> impl Iterator<Item = &Array> + Clone {
        let arrays = self.job.arrays.iter().filter(|array| array.size > 0);
        let most = arrays.clone().map(|array| self.job.elements(array)).max();
        arrays.filter(move |array| Some(self.job.elements(array)) == most)
    }

    fn stored(&self) -> &[Array] {
        &self.job.arrays
            [..if self.job.formula.sink == Sink::Elements { self.job.formula.outputs.len() } else { 0 }]
    }

    /// The longest pack, up to `most`, that pays. With `has_edges` it need not divide the inner dimension.
    fn vector(&self, most: usize, has_edges: bool) -> usize {
        let widest = self.streams().map(|array| array.size).max().unwrap_or(16);
        let pays = |&vector: &usize| {
            (has_edges || self.inner().len.is_multiple_of(vector))
                && self.streams().any(|array| self.has_vectors(array, vector, None))
                && self.stored().iter().all(|array| self.has_vectors(array, vector, None))
        };
        [16, 8, 4, 2]
            .into_iter()
            .filter(|&vector| vector <= most && vector * widest <= 16)
            .find(pays)
            .unwrap_or(1)
    }

    /// A longer pack than `vector` for long rows of an odd length, and its lead. Each row then has edges of its own, which
    /// pays only if they are the same in every array.
    fn with_edges(&self, vector: usize, most: usize) -> Option<(usize, usize)> {
        let (Space { along, is_across, .. }, arrays) = (self.space, &self.job.arrays);
        let varies = |array: &&Array| array.size > 0 && self.space.varies(array);
        let lead =
            arrays.iter().position(|array| varies(&array)).filter(|_| along.len() == 1 && !is_across)?;
        let longer = most.min(16 / arrays.iter().filter(varies).map(|array| array.size).max()?);
        let is_aligned = |array| self.has_vectors(array, longer, Some(lead));
        (longer > vector && self.space.len() >= 32 * longer && arrays.iter().filter(varies).all(is_aligned))
            .then_some((longer, lead))
    }

    /// The most elements of a streamed tile, given the length of the formula.
    fn most_elements(&self) -> usize {
        floor_power_of_two(MOST_CALLS / self.job.formula.steps.len())
    }

    /// The packs that keep so many bytes of each thread's loads in flight, within `most` elements.
    fn packs(&self, vector: usize, bytes: usize, most: usize) -> usize {
        let inputs = self.streams().skip(self.stored().len()).map(|array| array.size).sum::<usize>();
        let most = most.min(self.most_elements()) / vector;
        floor_power_of_two(bytes.div_ceil(vector * if inputs == 0 { 4 } else { inputs }).min(most))
    }

    fn is_flat(&self) -> bool {
        self.space.kept.is_empty() && self.space.along.len() == 1
    }

    /// A block of threads that all take the one row.
    pub(super) fn one_row(vector: usize, packs: usize) -> Schedule {
        let (form, lanes, threads) = (Form::Once, THREADS, THREADS);
        Schedule {
            form,
            vector,
            is_across: false,
            packs,
            side: 1,
            lanes,
            threads,
            is_blocked: false,
            has_edges: false,
            lead: None,
        }
    }

    /// A job with no reduction.
    fn once(&self) -> Spread {
        let (len, vector) = (self.space.len(), self.vector(self.most_elements(), self.is_flat()));
        let packs = self.packs(vector, if vector > 1 { 16 } else { 32 }, 8 * vector);
        let schedule = Schedule { has_edges: self.is_flat() && vector > 1, ..Self::one_row(vector, packs) };
        // Misaligned stores cost more than misaligned loads, so the packs start where the output's are aligned.
        let aligns =
            |&head: &usize| schedule.has_edges && self.is_vector(&self.job.arrays[0], &schedule, head);
        let head = (0..vector).find(aligns).unwrap_or(0);
        let parts = (len.saturating_sub(head) / vector).div_ceil(THREADS * packs).max(1);
        Spread { schedule, head, groups: 1, parts }
    }

    /// The rows of a pack, the positions that it has in each, and the threads that take neighbouring rows.
    fn pack_shape(&self, vector: usize, words: usize) -> [usize; 3] {
        if !self.space.is_across {
            return [1, vector, 1];
        }
        let room = floor_power_of_two(SHARED_WORDS / (16 * vector * words.max(1)));
        [vector, 1, (self.space.rows() / vector).next_power_of_two().min(32).min(room)]
    }

    /// The lanes whose packs together fill so many bytes of a row, if it is that long.
    fn adjacent_lanes(&self, vector: usize, bytes: usize) -> usize {
        let size = self.streams().map(|array| array.size).min().unwrap_or(16);
        if self.space.is_across {
            1
        } else {
            floor_power_of_two((bytes / size).min(self.space.len()) / vector).min(32)
        }
    }

    fn looped(&self, words: usize, is_blocked: bool) -> Spread {
        let (Job { formula, device, .. }, is_across) = (self.job, self.space.is_across);
        let has_edges = self.is_flat() && !is_blocked;
        let most = self.most_elements().min(if is_across { 16 / words.max(1) } else { 16 });
        let vector = self.vector(most, has_edges);
        let edged = self.with_edges(vector, most).filter(|_| !is_blocked);
        let (vector, lead) = edged.map_or((vector, None), |(longer, lead)| (longer, Some(lead)));
        let [pack_rows, positions, side] = self.pack_shape(vector, words);
        let (row_threads, row_packs) = (self.space.rows() / pack_rows, self.space.len() / positions);
        let mut packs = self.packs(vector, 64, 32.min(16 * vector));
        let mut lanes = THREADS;
        if !self.space.kept.is_empty() {
            let to_fill =
                (2 * BUSY_THREADS * device.multiprocessors()).div_ceil(row_threads).next_power_of_two();
            // Lanes share a sector, unless combining them would cost more than the whole row.
            let is_short =
                self.streams().all(|array| array.size * self.space.len() <= 32 * words.div_ceil(2).min(4));
            let with_work = if is_short {
                1
            } else {
                floor_power_of_two(row_packs / packs).max(self.adjacent_lanes(vector, 32))
            };
            lanes = to_fill.max(self.adjacent_lanes(vector, 512)).min(with_work).min(THREADS / side);
            lanes = lanes.max(lead.map_or(1, |_| 2 * vector));
            packs = packs.min(row_packs.div_ceil(lanes).next_power_of_two());
        }
        let groups = row_threads.div_ceil(THREADS / lanes);
        let tiles = row_packs.div_ceil(lanes * packs);
        // A block that runs across memory has a partial for each of many rows.
        let busy_blocks = if is_across { BUSY_BLOCKS / 2 } else { BUSY_BLOCKS };
        // The last block's lanes should have no more partials to combine than tiles to take, and those should fit the workspace.
        let most = (tiles * lanes).isqrt().min(Workspace::ROOM / (4 * words.max(1) * self.space.rows()));
        let mut parts = (busy_blocks * device.multiprocessors() / groups).min(tiles / 2).min(most);
        if formula.reductions().any(|(_, reducer, _)| reducer.is_pairwise) {
            parts = parts.max(tiles.div_ceil(
                KERNEL_CHAIN as usize
                    * chained_tiles(formula.steps.iter().map(|step| step.kind), packs * positions),
            ));
        }
        let parts = parts.clamp(1, u16::MAX.into());
        let (form, has_edges) = (
            Form::Looped { split: parts > 1 || self.space.kept.is_empty() },
            has_edges && vector > 1 || lead.is_some(),
        );
        let schedule = Schedule {
            form,
            vector,
            is_across,
            packs,
            side,
            lanes,
            threads: THREADS,
            is_blocked,
            has_edges,
            lead,
        };
        Spread { schedule, head: 0, groups, parts }
    }

    /// A job whose sink is [`Sink::Kept`]. Ballots rank single elements, so it has no vectors.
    fn compacting(&self) -> Spread {
        let packs = self.packs(1, 128, 32);
        Spread {
            schedule: Self::one_row(1, packs),
            head: 0,
            groups: 1,
            parts: self.space.len().div_ceil(THREADS * packs).max(1),
        }
    }

    pub(super) fn spread(&self) -> Spread {
        let formula = &self.job.formula;
        if let Sink::Kept(_) = formula.sink {
            return self.compacting();
        }
        if formula.reductions().next().is_none() {
            return self.tiled().unwrap_or_else(|| self.once());
        }
        let words = formula.reductions().map(|(_, reducer, _)| reducer.words()).sum();
        let is_blocked = formula.reductions().any(|(_, reducer, _)| !reducer.is_commutative);
        let (levels, last) = formula.levels(|array| self.space.varies(&self.job.arrays[array]));
        if !formula.rereads(last) {
            return self.looped(words, is_blocked);
        }
        self.resident(words, &levels, is_blocked)
    }
}

/// The tiles, each with so many positions of a row, that make one chain of a pairwise sum. A thread takes at most
/// [`KERNEL_CHAIN`] chains.
pub(super) fn chained_tiles(mut steps: impl Iterator<Item = Kind>, positions: usize) -> usize {
    let is_masked = steps.any(|kind| matches!(kind, Kind::Reduce { is_masked: true, .. }));
    (KERNEL_CHAIN as usize / if is_masked { positions } else { positions.div_ceil(BATCH) }).max(1)
}
