//! Set operations on two sorted columns.

use crate::algorithms::common::cpu::TASK;
use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::algorithms::common::look_back;
use crate::algorithms::map::each::each;
use crate::api::results::fetch;
use crate::array::column::FlatColumn;
use crate::array::scratch::Scratch;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use rayon::prelude::*;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use warpcraft_kernels::collective::balanced_path::balanced_path;
use warpcraft_kernels::ops::key::{Key, Ranking};
use warpcraft_kernels::table::{Keep, SetOperation, SetSplits};
use warpcraft_kernels::tuning::{SET_ITEMS, THREADS};
use warpcraft_std::global::Global;
use warpcraft_std::kernel::Compiled;

/// What a set operation gives.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Keys,
    /// The `u64` row of each key. Those of the second column follow those of the first.
    Rows,
}

/// Waits for what the operation keeps, unless a column is not sorted.
pub(crate) fn combine_sorted(
    keys: [FlatColumn<'_>; 2],
    format: KeyFormat,
    keep: Keep,
    wanted: Wanted,
) -> Result<Option<Scratch>> {
    let ([m, n], device) = (keys.map(|keys| keys.len()), keys[0].device);
    let room = if keep.second {
        m + n
    } else if keep.first {
        m
    } else {
        m.min(n)
    };
    let mut kept = Scratch::flat(device, if wanted == Wanted::Keys { keys[0].size } else { 8 }, room)?;
    let count = by_width!(keys[0].size, K => match device.is_cpu() {
        true => Ok(on_cpu::<K>(keys, format.ranking(), keep, wanted, &mut kept)),
        false => launch::<K>(keys, format.ranking(), keep, wanted, &mut kept),
    })?;
    Ok(count.map(|count| {
        kept.truncate(count);
        kept
    }))
}

fn launch<K: Key>(
    keys: [FlatColumn<'_>; 2],
    ranking: Ranking<K>,
    keep: Keep,
    wanted: Wanted,
    kept: &mut Scratch,
) -> Result<Option<usize>> {
    let (device, len) = (keys[0].device, keys[0].len() + keys[1].len());
    let items = (len / (THREADS * 4 * device.multiprocessors())).clamp(3, SET_ITEMS) | 1;
    let tiles = len.div_ceil(THREADS * items).max(1);
    let splits = Buffer::scratch(device, 16 * (tiles + 1))?;
    let (look_back, _tree) = look_back::tree::<usize>(device, tiles)?;
    let mut kept = kept.column_mut();
    let (count, unsorted) = fetch::<(u64, u64)>(device, |answers| {
        let answers =
            Vec::from_iter(answers.into_columns().into_iter().map(|mut answer| answer.ptr_mut(device)));
        let input = SetSplits {
            keys: keys.map(|keys| keys.ptr(device)),
            lens: keys.map(|keys| keys.len() as u64),
            splits: splits.global(0..splits.bytes),
            unsorted: answers[1],
            items: items as u32,
            ranking,
        };
        let kernel = SetOperation {
            input,
            kept: if wanted == Wanted::Keys { kept.ptr_mut(device) } else { Global::NULL },
            rows: if wanted == Wanted::Rows { kept.ptr_mut(device) } else { Global::NULL },
            room: kept.len(),
            count: answers[0],
            look_back,
            keep,
        };
        // SAFETY: the lengths are the columns'. There is a split for each tile and for the end, and the first launch writes them.
        unsafe {
            each(device, tiles + 1, input)?;
            device.launch_blocks(SetOperation::<K>::__code(), tiles, kernel.shared_bytes(), &kernel)
        }
    })?;
    Ok((unsorted == 0).then_some(count as usize))
}

/// Each task walks its part twice: to count what it keeps, and to write that.
fn on_cpu<K: Key>(
    keys: [FlatColumn<'_>; 2],
    ranking: Ranking<K>,
    keep: Keep,
    wanted: Wanted,
    kept: &mut Scratch,
) -> Option<usize> {
    // SAFETY: each column is one borrowed run of `K`s in host memory, as `ptr` checks.
    let [a, b] = keys.map(|keys| unsafe {
        std::slice::from_raw_parts(
            with_exposed_provenance::<K>(keys.ptr::<K>(keys.device).address()),
            keys.len(),
        )
    });
    if ![a, b]
        .iter()
        .all(|keys| keys.par_windows(2).all(|pair| ranking.rank(pair[0]) <= ranking.rank(pair[1])))
    {
        return None;
    }
    let len = a.len() + b.len();
    let split = |task: usize| {
        let rank = |keys: &[K], at: u64| ranking.rank(keys[at as usize]);
        balanced_path(
            [a.len() as u64, b.len() as u64],
            len.min(task * TASK) as u64,
            |i| rank(a, i),
            |j| rank(b, j),
        )
        .map(|at| at as usize)
    };
    let walk = |task: usize, visit: &mut dyn FnMut(&[usize])| {
        let ([mut i, mut j], [a_end, b_end], mut rows, mut count) =
            (split(task), split(task + 1), [0; TASK + 2], 0);
        while i < a_end && j < b_end {
            let (x, y) = (ranking.rank(a[i]), ranking.rank(b[j]));
            rows[count] = if x <= y { i } else { a.len() + j };
            count += usize::from(keep.first & (x < y) | keep.second & (y < x) | keep.paired & (x == y));
            (i, j) = (i + usize::from(x <= y), j + usize::from(y <= x));
        }
        for row in
            (i..a_end).filter(|_| keep.first).chain((a.len() + j..a.len() + b_end).filter(|_| keep.second))
        {
            rows[count] = row;
            count += 1;
        }
        visit(&rows[..count]);
    };
    let mut starts = vec![0; len.div_ceil(TASK) + 1];
    starts[1..]
        .par_iter_mut()
        .enumerate()
        .for_each(|(task, count)| walk(task, &mut |rows| *count = rows.len()));
    (1..starts.len()).for_each(|task| starts[task] += starts[task - 1]);
    let (total, output) = (starts[starts.len() - 1], kept.column_mut());
    assert!(total <= output.len());
    let address = output.address;
    starts.par_windows(2).enumerate().for_each(|(task, ends)| {
        walk(task, &mut |rows| {
            for (place, &row) in (ends[0]..ends[1]).zip(rows) {
                // SAFETY: the place is this task's, and within the output, whose elements are of the type that is wanted.
                unsafe {
                    match wanted {
                        Wanted::Keys => with_exposed_provenance_mut::<K>(address)
                            .add(place)
                            .write(*a.get(row).unwrap_or_else(|| &b[row - a.len()])),
                        Wanted::Rows => {
                            with_exposed_provenance_mut::<u64>(address).add(place).write(row as u64)
                        }
                    }
                }
            }
        })
    });
    Some(total)
}
