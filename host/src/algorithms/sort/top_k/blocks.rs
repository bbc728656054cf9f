//! Top-k by blocks that keep their candidates in shared memory.
//!
//! Rows that are too few to fill the device are cut into parts. The first `k` of each part then make a shorter row, in which equal
//! numbers keep their order, and that goes the same way.

use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::sort::{Rows, index_size};
use crate::array::column::{Elements, FlatColumn, FlatColumnMut};
use crate::array::scratch::Scratch;
use crate::error::Result;
use crate::runtime::backend::Limits;
use std::marker::PhantomData;
use warpcraft_kernels::io::indices::Indices;
use warpcraft_kernels::ops::key::Key;
use warpcraft_kernels::sort::{Candidate, Candidates, TopK};
use warpcraft_kernels::tuning::THREADS;
use warpcraft_std::divisor::Divisor;
use warpcraft_std::kernel::Compiled;

/// The threads that fit a multiprocessor, for the registers that each takes.
const RESIDENT: usize = 1024;

/// Evaluates `$body` with the types of the keys and of their candidates.
macro_rules! by_candidate {
    ($size:expr, $key:ident, $candidate:ident => $body:expr) => {
        match $size {
            8 => {
                type $key = u64;
                type $candidate = u128;
                $body
            }
            size => {
                type $candidate = u64;
                crate::algorithms::common::keys::by_width!(size, $key => $body, 1 u8, 2 u16, _ u32)
            }
        }
    };
}

/// Whether blocks have the room, and are faster than a sort of the rows.
pub(super) fn suit(keys: &Elements<'_>, rows: Rows, k: usize) -> bool {
    let limits = keys.device.limits();
    // Such rows would leave most of a warp's work to its bookkeeping.
    let are_tiny = rows.len <= 32 && rows.count > 1024 * limits.multiprocessors;
    !keys.device.is_cpu()
        && !are_tiny
        && k <= limits.tuning.top_k_in_blocks
        && by_candidate!(keys.size, K, C => Plan::new::<K, C>(rows, k, limits).candidates.shared_bytes::<C>())
            <= limits.shared_bytes
}

/// The sizes of one launch.
struct Plan {
    parts: usize,
    longest: usize,
    threads: usize,
    candidates: Candidates,
}

impl Plan {
    fn new<K: Key, C: Candidate>(rows: Rows, k: usize, limits: &Limits) -> Self {
        let items = TopK::<K, C>::ITEMS;
        let fitting = |threads: usize| threads.next_power_of_two().clamp(32, RESIDENT);
        let fewest = fitting(Candidates::fewest_threads(k as u32));
        // With twice `k` threads, their best elements give a bound. Every part adds `k` elements to the next row, so for a large
        // `k` the parts should be few.
        let usual = match rows.count < limits.multiprocessors {
            true if k > THREADS => RESIDENT,
            true => THREADS,
            false => fitting((2 * k).max(rows.len / items / 8)).min(THREADS / 2),
        };
        let (usual, split_above) = (usual.max(fewest), limits.tuning.top_k_split_above);
        let places = limits.multiprocessors * RESIDENT / usual;
        let wanted = match rows.len > split_above + 32 * k {
            true => (places / rows.count).min((rows.len / k).isqrt()).min(16 * rows.len / split_above),
            false => 1,
        };
        let parts = wanted.max(rows.len.div_ceil(limits.launch_len).min(rows.len / k / 2)).max(1);
        let longest = rows.len / parts + rows.len % parts;
        // Threads that would be idle shorten the time of a block.
        let idle = 1 << (limits.multiprocessors * RESIDENT / (rows.count * parts)).max(1).ilog2();
        let threads = usual.min(fitting(longest / 8)).max(fitting(longest.div_ceil(4).min(idle))).max(fewest);
        // Shared memory is divided among the threads that fit, as long as that leaves room to add `k` candidates.
        let share = (limits.shared_bytes * threads / RESIDENT).saturating_sub(3 << 10) / size_of::<C>();
        let capacity = share.min(4 * k.max(threads)).max(2 * k.max(threads)).min(longest);
        Self { parts, longest, threads, candidates: Candidates { k: k as u32, capacity: capacity as u32 } }
    }
}

/// A step near the golden section of `count` that visits each of so many places in turn.
fn scattering_step(count: usize) -> usize {
    let are_coprime = |&step: &usize| {
        let (mut a, mut b) = (count, step);
        while b > 0 {
            (a, b) = (b, a % b);
        }
        a == 1
    };
    ((count as f64 * 0.618).ceil() as usize..count).find(are_coprime).unwrap_or(1)
}

/// Writes `k` values and indices for each row, which blocks [`suit`].
pub(super) fn top_k(
    keys: FlatColumn<'_>,
    format: KeyFormat,
    rows: Rows,
    k: usize,
    values: FlatColumnMut<'_>,
    indices: FlatColumnMut<'_>,
) -> Result<()> {
    let selection =
        Selection { keys, sources: None, format, rows, k, index_size: index_size(keys.device, rows.len) };
    by_candidate!(keys.size, K, C => selection.run::<K, C>(values, indices))
}

/// Rows to select from.
#[derive(Clone, Copy)]
struct Selection<'a> {
    keys: FlatColumn<'a>,
    /// The index of each key in the caller's row, if these are the results of parts.
    sources: Option<FlatColumn<'a>>,
    format: KeyFormat,
    rows: Rows,
    k: usize,
    /// The bytes of an index in the caller's row.
    index_size: usize,
}

impl Selection<'_> {
    fn run<K: Key, C: Candidate>(self, values: FlatColumnMut<'_>, indices: FlatColumnMut<'_>) -> Result<()>
    where
        TopK<K, C>: Compiled<()>,
    {
        let plan = Plan::new::<K, C>(self.rows, self.k, self.keys.device.limits());
        if plan.parts == 1 {
            return self.launch::<K, C>(&plan, values, indices);
        }
        let rows = Rows { len: plan.parts * self.k, ..self.rows };
        let scratch = |size| Scratch::flat(self.keys.device, size, rows.count * rows.len);
        let (mut keys, mut sources) = (scratch(self.keys.size)?, scratch(self.index_size)?);
        self.launch::<K, C>(&plan, keys.column_mut(), sources.column_mut())?;
        Selection { keys: keys.column(), sources: Some(sources.column()), rows, ..self }
            .run::<K, C>(values, indices)
    }

    fn launch<K: Key, C: Candidate>(
        self,
        plan: &Plan,
        mut values: FlatColumnMut<'_>,
        mut indices: FlatColumnMut<'_>,
    ) -> Result<()>
    where
        TopK<K, C>: Compiled<()>,
    {
        let (device, jobs) = (self.keys.device, self.rows.count * plan.parts);
        assert!(
            self.keys.len() == self.rows.count * self.rows.len
                && [values.len(), indices.len()] == [jobs * self.k; 2]
        );
        let tiles = plan.longest.div_ceil(plan.threads * TopK::<K, C>::ITEMS);
        let kernel = TopK::<K, C> {
            input: self.keys.ptr(device),
            sources: self.sources.map_or(Indices::NULL, |sources| sources.indices(device)),
            values: values.ptr_mut(device),
            indices: indices.indices_mut(device),
            row_len: self.rows.len,
            parts: Divisor::new(plan.parts),
            jobs,
            part_len: (self.rows.len / plan.parts) as u32,
            tiles: tiles as u32,
            step: scattering_step(tiles) as u32,
            index_shift: (plan.longest as u32).leading_zeros(),
            candidates: plan.candidates,
            ranking: self.format.ranking(),
            candidate: PhantomData,
        };
        let blocks = jobs.min(8 * device.multiprocessors() * RESIDENT / plan.threads);
        // SAFETY: the keys and any sources are the rows, and each part has `k` results. The plan gave each part at least `k` keys,
        // and the block enough threads and room.
        unsafe {
            device.launch_sized(
                TopK::<K, C>::__code(),
                blocks,
                plan.threads,
                plan.candidates.shared_bytes::<C>(),
                &kernel,
            )
        }
    }
}
