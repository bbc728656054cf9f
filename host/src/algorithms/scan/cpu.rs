//! Scans on the CPU: each task's carry, their prefixes, then each task again. Tasks have a fixed length, so the
//! grouping does not depend on the cores.

use crate::algorithms::common::cpu::{TASK, for_ranges};
use crate::algorithms::fused::Computed;
use crate::error::Result;
use std::ops::Range;
use warpcraft_kernels::collective::cascade::{CPU_CHAIN, Cascade, Subtrees};
use warpcraft_kernels::io::columns::{Columns, Pointers, at};
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_kernels::scan::{Emit, Heads, Runs, Scanning};

/// The number of heads in a stretch of elements, and the accumulator from the last one on.
type Carry<A> = (u64, A);

/// # Safety
/// The input, unless it is `computed`, and the heads cover `len` elements in host memory. The output is writable, and has `len` elements, or
/// room for the totals of `runs`.
pub(super) unsafe fn scan<R, I, O>(
    scanning: &Scanning<R, I, O>,
    computed: Option<&Computed<'_>>,
    len: usize,
    heads: Heads,
    runs: Runs,
) -> Result<()>
where
    R: Reduce<I::Item, Output = O::Item>,
    I: Columns,
    O: Columns,
{
    // SAFETY: the range is within `len`, which the input and the heads cover, and each result belongs to one task.
    let fold_from = |input: Pointers, range: Range<usize>, carry: Carry<R::Acc>, emits: bool| unsafe {
        // `acc` holds the current run's elements within one word of head flags. Its earlier ones are in `earlier`, whose
        // total is `before`. Adding each element to a long float total would lose it.
        let (scanning, mut count) = (Scanning { input, ..*scanning }, carry.0 as usize);
        let combine = |a, b| scanning.op.combine(a, b);
        let mut subtrees = Subtrees::EMPTY;
        let mut earlier =
            Cascade::<_, CPU_CHAIN>::new(&mut subtrees, scanning.op.identity(), R::__IS_PAIRWISE);
        let mut acc = carry.1;
        let mut before = None;
        let whole =
            |before: Option<R::Acc>, acc| before.map_or(acc, |before| scanning.op.combine(before, acc));
        let write = |index: usize, acc: R::Acc| match scanning.narrow {
            true => scanning.write(index, scanning.op.finish(acc)),
            false => O::write_host(&scanning.output, at(index), scanning.op.finish(acc)),
        };
        let end_run = |count: usize, acc: R::Acc| {
            _ = count.checked_sub(1).filter(|&run| run < runs.room).map(|at| write(at, acc))
        };
        for first in range.clone().step_by(32) {
            let (bits, mut position) = if heads.keys.exist() {
                (heads.keys.heads_on_host(first, 32.min(len - first)), first)
            } else {
                heads.of_rows(first, 32)
            };
            if before.is_none() {
                earlier.clear();
            }
            earlier.add(acc, combine);
            (before, acc) = (Some(earlier.total(combine)), scanning.op.identity());
            for index in first..range.end.min(first + 32) {
                let is_head = bits >> (index - first) & 1 != 0;
                if is_head && !heads.keys.exist() {
                    position = 0;
                }
                let seen =
                    scanning.advance(&mut acc, is_head, position, I::read_host(&scanning.input, at(index)));
                match scanning.emit {
                    Emit::Totals if emits && is_head => {
                        heads.keys.copy(&runs, [index], [count]);
                        end_run(count, whole(before, seen))
                    }
                    Emit::Inclusive | Emit::Exclusive if emits => {
                        write(index, whole(before.filter(|_| !is_head), seen))
                    }
                    _ => {}
                }
                before = before.filter(|_| !is_head);
                (position, count) = (position + 1, count + usize::from(is_head));
            }
        }
        if emits && scanning.emit == Emit::Totals && range.end == len {
            end_run(count, whole(before, acc));
            runs.finish(count);
        }
        (count as u64, whole(before, acc))
    };
    let fold = |range: Range<usize>, carry: Carry<R::Acc>, emits: bool| match computed {
        Some(computed) => {
            computed.with_range(range.clone(), |input| fold_from([input; _], range, carry, emits))
        }
        None => fold_from(scanning.input, range, carry, emits),
    };
    let mut carries = Vec::<Carry<R::Acc>>::with_capacity(len.div_ceil(TASK));
    let (slots, nothing) = (carries.as_mut_ptr(), || (0, scanning.op.identity()));
    // SAFETY: each task has its slot, which the first step writes.
    unsafe {
        for_ranges(len, TASK, &|range| {
            slots.add(range.start / TASK).write(if range.end < len {
                fold(range, nothing(), false)
            } else {
                nothing()
            })
        })?;
        for_ranges(1, 1, &|_| {
            let join = |a, b| scanning.join(a, b);
            let mut subtrees = Subtrees::EMPTY;
            let mut earlier = Cascade::<_, CPU_CHAIN>::new(&mut subtrees, nothing(), R::__IS_PAIRWISE);
            for task in 0..len.div_ceil(TASK) {
                earlier.add(slots.add(task).replace(earlier.total(join)), join);
            }
        })?;
        for_ranges(len, TASK, &|range| _ = fold(range.clone(), slots.add(range.start / TASK).read(), true))
    }
}
