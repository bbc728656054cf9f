//! Sorts numbers.

mod cpu;
mod plan;

use super::copy::copy;
use crate::error::Result;
use crate::layout::Layout;
use crate::memory::Buffer;
use crate::operands::Column;
use plan::Plan;
use warpcraft_kernels::sort::{BINS, EPOCHS, Key, KeyOrder, SortHistogram, SortPass};
use warpcraft_std::kernel::Compiled;
use warpcraft_std::number::Kind;

/// Sorts a column's elements into row-major order.
///
/// # Safety
/// The column is writable, and holds numbers of this kind.
pub(crate) unsafe fn sort(column: &Column<'_>, kind: Kind, descending: bool) -> Result<()> {
    if column.len() < 2 {
        return Ok(());
    }
    // SAFETY: the caller's contract; the scratch has the column's shape, and a key the size of an element.
    unsafe {
        if !column.layout.is_contiguous() {
            let (scratch, layout) = Buffer::like(column)?;
            let staged = scratch.column(column.size, layout);
            copy(&staged, column)?;
            return sort(&staged, kind, descending).and_then(|()| copy(column, &staged));
        }
        let keys = Column { layout: Layout::flat(column.len()), ..*column };
        match column.size {
            1 => radix::<u8>(&keys, KeyOrder::new(kind, descending)),
            2 => radix::<u16>(&keys, KeyOrder::new(kind, descending)),
            4 => radix::<u32>(&keys, KeyOrder::new(kind, descending)),
            _ => radix::<u64>(&keys, KeyOrder::new(kind, descending)),
        }
    }
}

unsafe fn radix<K: Key>(keys: &Column<'_>, order: KeyOrder<K>) -> Result<()>
where
    SortHistogram<K>: Compiled<()>,
    SortPass<K>: Compiled<()>,
{
    let (device, len, passes) = (keys.device, keys.len(), size_of::<K>());
    if device.is_cpu() {
        // SAFETY: the column is contiguous, writable host memory.
        cpu::sort(
            unsafe {
                std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(keys.address), len)
            },
            order,
        );
        return Ok(());
    }
    let plan = Plan::new::<K>(len, device.limits());
    let scratch = Buffer::scratch(device, plan.spare.end)?;
    scratch.zero(plan.status.start)?;
    let (starts, counters) =
        (scratch.global::<u64>(plan.starts.clone()), scratch.global::<u32>(plan.counters.clone()));
    let (ended, skewed, tickets) = (counters, counters.at(1), counters.at(1 + passes));

    let histogram = SortHistogram {
        input: keys.global(false),
        starts,
        skewed,
        ended,
        status: scratch.global(plan.status.clone()),
        status_quads: plan.status.len() / 16,
        len,
        head: (keys.address.wrapping_neg() % 16 / size_of::<K>()).min(len),
        copy_bits: plan.copies.ilog2(),
        order,
    };
    // SAFETY: the counters are zero, and the plan has made room for all that the kernel writes.
    unsafe {
        device.launch_blocks(
            SortHistogram::<K>::code(),
            plan.histogram_blocks,
            4 * plan.copies * SortHistogram::<K>::COUNTERS,
            &histogram,
        )
    }?;

    let spare = Column { address: scratch.address + plan.spare.start, ..*keys };
    for launch in 0..passes * plan.portions {
        let (pass, portion) = (launch / plan.portions, launch % plan.portions);
        let (from, to) = if pass % 2 == 0 { (keys, &spare) } else { (&spare, keys) };
        let (first, starts) = (portion * plan.portion, starts.at((portion * passes + pass) * BINS));
        let kernel = SortPass {
            input: from.global(false).at(first),
            output: to.global(true),
            starts,
            next_starts: starts.at(passes * BINS),
            skewed: skewed.at(pass),
            ticket: tickets.at(launch),
            status: scratch.global(plan.status.clone()),
            len: plan.portion.min(len - first) as u32,
            pass: pass as u32,
            epoch: 1 + launch as u32 % EPOCHS,
            continues: portion + 1 < plan.portions,
            order,
        };
        let tiles = (kernel.len as usize).div_ceil(SortPass::<K>::TILE);
        // SAFETY: earlier launches have counted these very keys, and left their starts.
        unsafe { device.launch_blocks(SortPass::<K>::code(), tiles, SortPass::<K>::SHARED_BYTES, &kernel) }?;
    }
    // SAFETY: the spare keys have the column's shape, and lie apart from it.
    if passes % 2 == 1 { unsafe { copy(keys, &spare) } } else { Ok(()) }
}
