//! Selections on the CPU: each task marks what it keeps, and then writes it after what the earlier tasks kept.

use crate::algorithms::common::cpu::{TASK, for_ranges};
use crate::array::scratch::Scratch;
use crate::error::Result;
use crate::runtime::device::Device;
use std::ptr::with_exposed_provenance_mut;
use warpcraft_kernels::io::indices::Indices;
use warpcraft_kernels::select::{Rule, Selection};

/// # Safety
/// The rule reads `len` elements in host memory, and writes outputs as long as `room` says. Unless they are null, `lengths` are as long too,
/// and get the distance from each kept element to the next.
pub(super) unsafe fn select<R: Rule>(
    device: &Device,
    selection: &Selection<R>,
    lengths: Indices,
) -> Result<()> {
    let &Selection { rule, len, room, sides, .. } = selection;
    let mut marks = Scratch::flat(device, size_of::<u32>(), len.div_ceil(32))?;
    let mut kept_before = Scratch::flat(device, size_of::<usize>(), len.div_ceil(TASK))?;
    let marks = with_exposed_provenance_mut::<u32>(marks.column_mut().address);
    let kept_before = with_exposed_provenance_mut::<usize>(kept_before.column_mut().address);
    // SAFETY: reads stay below `len` and writes below `room`. Each task writes its own marks and count before
    // anything reads them. Each element is tested once, so the places that the marks give lie apart.
    unsafe {
        for_ranges(len, TASK, &|range| {
            let (mut before, mut kept) = (rule.read(range.start.saturating_sub(1)), 0);
            for first in range.clone().step_by(32) {
                let word = (first..range.end.min(first + 32)).fold(0, |word, index| {
                    let x = rule.read(index);
                    let keeps =
                        rule.keeps(std::mem::replace(&mut before, x), x) || (R::READS_PREVIOUS && index == 0);
                    word | u32::from(keeps) << (index - first)
                });
                marks.add(first / 32).write(word);
                kept += word.count_ones() as usize;
            }
            kept_before.add(range.start / TASK).write(kept);
        })?;
        let kept = (0..len.div_ceil(TASK)).fold(0, |kept, task| kept + kept_before.add(task).replace(kept));
        selection.finish(kept);
        let next_kept = |from: usize| {
            let word = |number: usize| {
                marks.add(number).read()
                    & if number == from / 32 { u32::MAX << (from % 32) } else { u32::MAX }
            };
            (from / 32..len.div_ceil(32))
                .find(|&number| word(number) != 0)
                .map_or(len, |number| 32 * number + word(number).trailing_zeros() as usize)
        };
        for_ranges(if sides > 0 { len } else { 0 }, TASK, &|range| {
            let (start, kept) = (range.start, kept_before.add(range.start / TASK).read());
            let mut places = [kept, start - kept];
            for index in range {
                let side = usize::from(marks.add(index / 32).read() >> (index % 32) & 1 == 0);
                if places[side] < room[side] {
                    rule.write(side, places[side], start, R::stage(rule.read(index), (index - start) as u16));
                    if R::READS_PREVIOUS && lengths.first.address() != 0 {
                        lengths.write(places[side], (next_kept(index + 1) - index) as u64);
                    }
                }
                places[side] += 1;
            }
        })
    }
}
