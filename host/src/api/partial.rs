//! Reductions and scans of a vector that lies in parts on several devices. An accumulator travels between those as bytes.

use super::results::{fetch, produce};
use crate::algorithms::permute::transfer::{download, upload};
use crate::algorithms::reduce::partial::{self, Combined};
use crate::algorithms::reduce::{ALL_AXES, expect_elements};
use crate::algorithms::scan::{Along, Scan};
use crate::array::DeviceVec;
use crate::array::scratch::Scratch;
use crate::array::source::Flat;
use crate::error::{Result, ensure};
use crate::runtime::device::Device;
use bytemuck::Pod;
use warpcraft_kernels::ops::traits::Reduce;
use warpcraft_kernels::scan::Emit;
use warpcraft_std::word_of;

fn to_bytes<A: Copy>(accumulator: A) -> Vec<u8> {
    (0..).flat_map(|word| word_of(&accumulator, word).to_ne_bytes()).take(size_of::<A>()).collect()
}

/// Waits for one accumulator.
///
/// # Safety
/// Queued work writes it.
unsafe fn read<A: Copy>(accumulator: Scratch) -> Result<A> {
    let mut bytes = vec![0; size_of::<A>()];
    download(&mut bytes, accumulator.into_bytes().column().strided())?;
    // SAFETY: the bytes are those of an accumulator.
    Ok(unsafe { bytes.as_ptr().cast::<A>().read_unaligned() })
}

/// Waits for the accumulator of the part that starts at element `start` of a vector of `len`.
pub fn accumulate<T: Pod, R: Reduce<T, Output: Pod>>(
    part: &DeviceVec<T>,
    [start, len]: [usize; 2],
    op: R,
) -> Result<Vec<u8>> {
    expect_elements(R::__NEEDS_ELEMENTS, &[len], ALL_AXES)?;
    let total = partial::whole::<R, (T,), (R::Output,)>(op, part.column().flattened("reduce it")?)?;
    // SAFETY: queued work writes the accumulator.
    Ok(to_bytes(R::__shifted(unsafe { read(total) }?, start as u64)))
}

/// # Safety
/// The bytes are accumulators of this op, and the output has one element.
unsafe fn combine<T: Pod, R: Reduce<T, Output: Pod>>(
    device: &Device,
    bytes: &[u8],
    op: R,
    output: Combined<'_>,
) -> Result<()> {
    let count = bytes.len() / size_of::<R::Acc>();
    let (mut accumulators, offsets) = (
        Scratch::flat(device, size_of::<R::Acc>(), count)?,
        DeviceVec::from_slice(device, &[0, count as u64])?,
    );
    upload(accumulators.column_mut().strided(), bytes)?;
    // SAFETY: the accumulators are this op's, and make one segment.
    unsafe {
        partial::combine::<R, (T,), (R::Output,)>(
            op,
            accumulators.column(),
            offsets.column().flattened("combine them")?,
            output,
        )
    }
}

/// Waits for the result of some accumulators, in order.
///
/// # Safety
/// The bytes are accumulators of this op.
pub unsafe fn finish<T: Pod, R: Reduce<T, Output: Pod>>(
    device: &Device,
    accumulators: &[u8],
    op: R,
) -> Result<R::Output> {
    // SAFETY: the accumulators are this op's, and the result is one element.
    fetch::<(R::Output,)>(device, |result| unsafe {
        combine::<T, R>(device, accumulators, op, Combined::Results(result))
    })
}

/// Scans a part, after those whose accumulators are given. With an initial value the scan is exclusive.
///
/// # Safety
/// The bytes are accumulators of this op.
pub unsafe fn scan_after<T: Pod, R: Reduce<T, Output: Pod>>(
    part: &DeviceVec<T>,
    earlier: &[u8],
    initial: Option<R::Acc>,
    op: R,
) -> Result<DeviceVec<R::Output>> {
    ensure!(
        !R::__INDEXED,
        InvalidArgument,
        "an op that gives an index cannot scan a vector that lies in parts"
    );
    let (input, emit, mut carry) =
        (part.column(), if initial.is_some() { Emit::Exclusive } else { Emit::Inclusive }, initial);
    // SAFETY: the accumulators are this op's, and queued work writes the carry. A scan writes every element of its output.
    unsafe {
        if !earlier.is_empty() {
            let (total, output) = partial::accumulators::<R, T>(input.device, 1)?;
            let all = [&initial.map(to_bytes).unwrap_or_default(), earlier].concat();
            combine::<T, R>(input.device, &all, op, Combined::Accumulators(output))?;
            carry = Some(read(total)?);
        }
        let scan = Scan::<R, (T,), (R::Output,)>::new(input.device, op, emit, carry)?;
        produce::<(R::Output,), Flat>(input.device, input.shape(), |output| {
            scan.scan(input.into(), Along::All, output.strided())
        })
    }
}
