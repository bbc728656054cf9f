//! A formula as the input of another algorithm, which then loads no elements but computes them.

use super::formula::{Job, Sink};
use super::recipe::Recipe;
use super::schedule::{Scheduler, Spread};
use super::space::Space;
use super::{CODE, cpu, generate};
use crate::array::column::FlatColumn;
use crate::array::layout::Layout;
use crate::code::program::{Arguments, Loaded, Spliced};
use crate::error::Result;
use crate::runtime::backend::Entry;
use std::ops::Range;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Code, Kernel};

/// The elements of a job's one output, in row-major order.
pub(crate) struct Computed<'a> {
    job: Job<'a>,
    space: Space,
}

impl<'a> Computed<'a> {
    /// # Safety
    /// The job is as [`run`](super::run) requires, for as long as this lives. It has no reduction.
    pub(crate) unsafe fn new(job: Job<'a>) -> Self {
        assert!(job.formula.sink == Sink::Computed && job.formula.outputs.len() == 1);
        Self { space: Space::of(&job), job }
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.job.shape
    }

    /// The same elements with `axis` moved to the end.
    pub(crate) fn with_last(self, axis: usize) -> Self {
        let (rank, mut job) = (self.job.shape.len(), self.job);
        job.shape[axis..].rotate_left(1);
        job.arrays.iter_mut().for_each(|array| array.strides[axis..rank].rotate_left(1));
        Self { space: Space::of(&job), job }
    }

    fn size(&self) -> usize {
        self.job.formula.steps[self.job.formula.outputs[0]].size
    }

    /// A column that stands for the elements.
    ///
    /// # Safety
    /// It is in no memory. Only a kernel that [`launch`](Self::launch) queues may read it, and only by marked loads. The CPU
    /// must use [`with_range`](Self::with_range).
    pub(crate) unsafe fn column(&self) -> FlatColumn<'a> {
        // SAFETY: only marked loads read it, and those are replaced.
        unsafe {
            FlatColumn::at(
                self.job.device,
                warpcraft_std::computed::START,
                self.size(),
                Layout::flat(self.space.len()),
            )
        }
    }

    /// Queues a row of blocks of a kernel whose input is [`column`](Self::column). It loads that an element at a time, or in
    /// aligned packs of `pack` elements.
    ///
    /// # Safety
    /// `code` is the kernel's, and it would be sound with these arguments if the column were in memory. It has no other
    /// marked load.
    pub(crate) unsafe fn launch<K: Kernel>(
        &self,
        code: Code,
        [blocks, shared_bytes, pack]: [usize; 3],
        kernel: &K,
    ) -> Result<()> {
        let (Self { job, space }, size, entry) = (self, self.size(), Entry::of::<K>(code));
        if blocks == 0 {
            return Ok(());
        }
        let geometry = job.device.row_of_blocks(K::NAME, blocks, K::THREADS as usize, shared_bytes)?;
        // A vector must not run over the end of a row.
        let vector =
            if space.along.len() == 1 { pack } else { 1 << (space.along[0].len | pack).trailing_zeros() };
        let spread =
            Spread { schedule: Scheduler::one_row(vector, pack / vector), head: 0, groups: 1, parts: 1 };
        let (recipe, slots) = Recipe::new(&Scheduler { job, space }, &spread);
        let loaded = CODE.get(job.device, (recipe, Some(entry.key())), |(recipe, _)| {
            let programs = [1, pack].map(|count| (count * size, generate::load(recipe, count)));
            (Loaded::new(Spliced::Loads { kernel: entry, size, programs: programs.into() }), 0)
        });
        let arrays = Vec::from_iter(job.arrays.iter().map(|array| array.pointer));
        // SAFETY: the programs are those of this job's recipe, and give each element of the column.
        unsafe {
            loaded.0.launch_around(
                job.device,
                geometry,
                kernel,
                &Arguments { arrays: &arrays, slots: &slots, ops: &job.ops },
            )
        }
    }

    /// On the CPU, computes a range of the elements, and lends them through a pointer that counts from element 0.
    pub(crate) fn with_range<T>(&self, range: Range<usize>, work: impl FnOnce(Global<u8>) -> T) -> T {
        assert!(self.job.device.is_cpu() && range.end <= self.space.len());
        let bytes = range.len() * self.size();
        let mut elements = Vec::<u64>::with_capacity(bytes.div_ceil(8));
        let start = elements.as_mut_ptr().expose_provenance();
        // SAFETY: the job is sound and on the CPU, the range is within it, and there is room for its elements.
        unsafe { cpu::compute(&self.job, &self.space, range.clone(), start) };
        work(Global::new(start.wrapping_sub(range.start * self.size()), start..start + bytes, false))
    }
}
