//! Sorts one row of 1- or 2-byte keys with no values, by counting them and writing them anew.

use crate::algorithms::common::keys::KeyFormat;
use crate::algorithms::group::histogram::{bins, histogram};
use crate::algorithms::map::each::each;
use crate::array::column::FlatColumnMut;
use crate::array::layout::Layout;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use warpcraft_kernels::map::each::Each;
use warpcraft_kernels::ops::key::Key;
use warpcraft_kernels::sort::{KeyEnds, RepeatKeys};
use warpcraft_std::kernel::{Compiled, Kernel};

pub(super) fn sort<K: Key>(mut keys: FlatColumnMut<'_>, format: KeyFormat) -> Result<()>
where
    KeyEnds<K>: Compiled<()>,
    Each<RepeatKeys<K>>: Compiled<()>,
{
    let (device, len, count) = (keys.device, keys.len(), 1 << K::BITS);
    let (size, order) = (super::index_size(device, len + 1), format.ranking::<K>().order);
    let mut scratch = Buffer::scratch(device, 2 * count * size)?;
    let mut both = FlatColumnMut::of_buffer_mut(&mut scratch, size, Layout::flat(2 * count));
    histogram(keys.as_read().strided(), bins::<K>(count, ..)?, both.as_write().range(..count)?)?;
    let counts = both.indices_mut(device);
    let ends = counts.from(count);
    let repeat = RepeatKeys { ends, sorted: keys.ptr_mut(device), len, order };
    let blocks = count / KeyEnds::<K>::THREADS as usize;
    // SAFETY: there is a count and an end for each key, and a thread for each. The counts add up to `len`.
    unsafe {
        device.launch_blocks(KeyEnds::<K>::__code(), blocks, 0, &KeyEnds { counts, ends, order })?;
        each(device, repeat.jobs(), repeat)
    }
}
