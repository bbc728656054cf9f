//! Gather, scatter and scatter-add, as in Thrust, but of whole rows from a batch of tables, and with every
//! index checked.
//!
//! One array is *picked* from by the indices, and the other is read or written *in order*. A row moves in
//! *units* of up to 16 bytes, and each job moves one unit, so the accesses within a row coalesce.

use crate::collective::combiner::{Combiner, NOWHERE, TableSize};
use crate::collective::warp;
use crate::io::fault::{Fault, Faults};
use crate::io::indices::Indices;
use crate::io::loader::LOADER_THREADS;
use crate::map::each::Job;
use crate::ops::inlined;
use bytemuck::Pod;
use warpcraft_std::atomic::{AtomicNumber, accumulate};
use warpcraft_std::divisor::Divisor;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::{no_unroll, thread, unroll};

/// What has an index of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum IndexFor {
    /// Each picked row of each table.
    Row,
    /// Each picked row, and all the tables share those.
    RowOfAll,
    /// Each unit of each picked row.
    Unit,
}

/// Indices that pick rows from each of several tables.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Picks {
    /// The indices, those of each table together.
    pub indices: Indices,
    /// Where to report one that is out of range.
    pub faults: Faults,
    /// The units in a row.
    pub row: Divisor,
    /// The picked rows of each table.
    pub picks: Divisor,
    /// The rows of each table.
    pub rows: usize,
    /// The units from one table to the next: in the picked array, and in the array that is in order.
    pub pitch: [usize; 2],
    /// How to report a bad index.
    pub fault: Fault,
    /// What has an index.
    pub index_for: IndexFor,
    /// Whether there is one table and an index for each row, which saves a division.
    pub is_single: bool,
    /// Whether its rows also have one unit each, which needs none.
    pub flat: bool,
    /// Whether a gather writes zeros for an index that is out of range. Otherwise it leaves the output as it
    /// is.
    pub clears: bool,
}

impl Picks {
    /// Hands itself to `run`, with the width of the indices and the form of the rows as constants if there is one table.
    #[inline(always)]
    fn specialise(&self, run: impl Fn(Self)) {
        if !self.is_single {
            return run(Self { is_single: false, flat: false, ..*self });
        }
        unroll!(form in 4 => if form == 2 * usize::from(self.flat) + usize::from(self.indices.wide) {
            run(Self { is_single: true, flat: form >= 2, indices: Indices { wide: form % 2 == 1, ..self.indices }, ..*self })
        });
    }

    /// The index that picks the job's row.
    ///
    /// # Safety
    /// `job` is below the number of jobs.
    #[inline(always)]
    unsafe fn index(&self, job: usize) -> u64 {
        let pick = if self.flat { job } else { self.row.div_rem(job).0 };
        let at = match self.index_for {
            IndexFor::RowOfAll if !self.is_single => self.picks.div_rem(pick).1,
            IndexFor::Unit if !self.is_single => job,
            _ => pick,
        };
        // SAFETY: there are as many indices as `index_for` says.
        unsafe { self.indices.read(at) }
    }

    /// The offset of the job's unit in the array that is in order, and in the picked array if `index` is in
    /// range.
    #[inline(always)]
    fn units(&self, job: usize, index: u64) -> (usize, Option<usize>) {
        let (mut in_order, mut picked) = (job, index as usize);
        if self.is_single && !self.flat {
            picked = picked.wrapping_mul(self.row.get()).wrapping_add(self.row.div_rem(job).1);
        } else if !self.is_single {
            let (pick, within) = self.row.div_rem(job);
            let (table, in_table) = self.picks.div_rem(pick);
            let unit = |side: usize, row: usize| {
                row.wrapping_mul(self.row.get()).wrapping_add(table * self.pitch[side] + within)
            };
            (in_order, picked) = (unit(1, in_table), unit(0, picked));
        }
        (in_order, (index < self.rows as u64).then_some(picked))
    }
}

/// Declares jobs that read one side, and then write the unit as `$write` says.
macro_rules! moves {
    ($($(#[$doc:meta])* $job:ident<U: $bound:ident> $name:literal, gathers: $gathers:literal, |$to:ident, $unit:ident| $write:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $job<U> {
            /// What is read.
            pub source: Global<U>,
            /// What is written.
            pub target: Global<U>,
            /// The indices.
            pub picks: Picks,
        }

        // SAFETY: the struct is `repr(C)`.
        unsafe impl<U: $bound> Job for $job<U> {
            const NAME: &'static str = $name;
            const ELEMENTS: u64 = layout_of::<U>();
            const ITEMS: usize = 4;
            type Found = (u64, U);

            #[inline(always)]
            fn specialise(&self, run: impl Fn(&Self)) {
                self.picks.specialise(inlined!(|picks| run(&Self { picks, ..*self })))
            }

            #[inline(always)]
            unsafe fn find(&self, job: usize) -> (u64, U) {
                // SAFETY: `job` is below the number of jobs.
                (unsafe { self.picks.index(job) }, U::zeroed())
            }

            #[inline(always)]
            unsafe fn follow(&self, job: usize, (index, zero): (u64, U)) -> (u64, U) {
                let (in_order, picked) = self.picks.units(job, index);
                let from = if $gathers { picked } else { Some(in_order) };
                // SAFETY: the array that is in order has a unit for each job, and `units` has checked a
                // picked one.
                (index, from.map_or(zero, |from| unsafe { self.source.at(from).read() }))
            }

            #[inline(always)]
            unsafe fn settle(&self, job: usize, (index, $unit): (u64, U)) {
                let picks = &self.picks;
                let (in_order, picked) = self.picks.units(job, index);
                let to = if $gathers { (picked.is_some() || picks.clears).then_some(in_order) } else { picked };
                // SAFETY: the unit is in bounds: it is this job's own, or `units` has checked it. Several
                // jobs may pick one unit, so scatters write by atomics or contended stores.
                unsafe {
                    if let Some($to) = to.map(|to| self.target.at(to)) {
                        $write
                    }
                    if picked.is_none() {
                        picks.faults.report(picks.fault, [index, picks.rows as u64]);
                    }
                }
            }
        }
    )*};
}

moves! {
    /// Copies the picked rows of the source to the target.
    Gather<U: Pod> "gather", gathers: true, |to, unit| to.write(unit);
    /// Copies the source to the picked rows of the target.
    Scatter<U: Pod> "scatter", gathers: false, |to, unit| to.write_contended(unit);
    /// Adds the source to the picked rows of the target. It is the CPU's form of [`CombiningAdd`].
    ScatterAdd<U: AtomicNumber> "scatter_add", gathers: false, |to, x| accumulate(to.atomic(), x);
}

/// [`ScatterAdd`] through a [combiner](crate::collective::combiner), so that few or popular places do not hold it up.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CombiningAdd<T> {
    /// The arrays and the indices.
    pub job: ScatterAdd<T>,
    /// The number of additions.
    pub len: usize,
    /// Each block's table.
    pub table: TableSize,
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<T: AtomicNumber> Kernel for CombiningAdd<T> {
    const NAME: &'static str = "scatter_add";
    const THREADS: u32 = LOADER_THREADS as u32;
    const BLOCKS: u32 = 1;
    const ELEMENTS: u64 = layout_of::<T>();

    #[inline(always)]
    unsafe fn run(&self) {
        const ITEMS: usize = 4;
        let (ScatterAdd { source, target, picks }, lane) = (&self.job, warp::lane_id() as usize);
        let picks = Picks { is_single: true, ..*picks };
        let (mut start, threads) =
            (thread::index_1d() - lane, thread::grid_dim_x() as usize * LOADER_THREADS);
        // SAFETY: a warp's lanes go round the loop together, and the whole block reaches the flush. Only jobs below `len`
        // are read, and only places that `units` has checked are added to, by atomics.
        unsafe {
            let combiner = Combiner::new(
                self.table,
                inlined!(|place: usize, x| accumulate(target.at(place).atomic(), x)),
            );
            while start < self.len {
                no_unroll();
                let (job, mut found) =
                    (inlined!(|k: usize| start + k * threads + lane), [(0, T::ZERO); ITEMS]);
                unroll!(k in ITEMS => if job(k) < self.len {
                    found[k] = (picks.index(job(k)), source.at(job(k)).input());
                });
                let mut bad = None;
                unroll!(k in ITEMS => if start + k * threads < self.len {
                    let (index, x) = found[k];
                    let place = picks.units(job(k), index).1;
                    if job(k) < self.len && place.is_none() {
                        bad = Some(index);
                    }
                    combiner.add(place.filter(|_| job(k) < self.len).unwrap_or(NOWHERE), x);
                });
                if let Some(index) = bad {
                    picks.faults.report(picks.fault, [index, picks.rows as u64]);
                }
                start += ITEMS * threads;
            }
            combiner.flush();
        }
    }
}
