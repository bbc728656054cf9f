//! A stencil with its types left behind, so that a pipeline of any length is a list.

use super::job::Facts;
use super::lens::Lens;
use super::rows::{self, Place};
use super::simd::Simd;
use super::stray::name_of;
use crate::device::{AssumeSync, Device};
use crate::error::Result;
use crate::memory::assert_element;
use bytemuck::{Pod, pod_read_unaligned};
use std::marker::PhantomData;
use warpcraft_kernels::stencil::{Direct, Fused, Pass, Single, Stencil, Tiling, reach_of};
use warpcraft_std::divisor::Divisor;
use warpcraft_std::kernel::{Code, Kernel};

/// What a typed kernel needs besides its ops and arrays.
pub(super) struct Launch<'a> {
    pub(super) device: &'a Device,
    pub(super) blocks: usize,
    pub(super) threads: usize,
    pub(super) shared_bytes: usize,
    pub(super) constant: &'a [u8],
}

impl Launch<'_> {
    /// # Safety
    /// As for [`Device::launch_sized`].
    unsafe fn queue(&self, code: Code, kernel: &impl Kernel) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.device.launch_sized(code, self.blocks, self.threads, self.shared_bytes, kernel) }
    }
}

/// Queues the kernel of one stage, or of two that are fused.
pub(super) trait Tiled: Send + Sync {
    /// Whether its PTX may report a read past the reach.
    fn may_stray(&self) -> bool;

    /// # Safety
    /// The tiling and the launch are a plan's for these stages, whose ops the device has admitted.
    unsafe fn launch(&self, launch: &Launch<'_>, tiling: Tiling) -> Result<()>;
}

pub(super) trait Stage: Tiled {
    fn facts(&self) -> Facts;

    /// # Safety
    /// As for [`Tiled::launch`].
    unsafe fn launch_direct(&self, launch: &Launch<'_>, pass: Pass) -> Result<()>;

    /// # Safety
    /// As for [`rows::compute`], and the CPU has admitted the op.
    unsafe fn compute(&self, simd: Simd, from: Place, to: Place, lens: Lens);
}

/// The stencil `S` of `T`s.
pub(super) struct One<S, T, const N: usize>(AssumeSync<S>, PhantomData<fn(T)>);

impl<S, T, const N: usize> One<S, T, N> {
    pub(super) fn new(op: S) -> Self {
        Self(AssumeSync(op), PhantomData)
    }
}

impl<S: Stencil<T, N>, T: Pod, const N: usize> Tiled for One<S, T, N> {
    fn may_stray(&self) -> bool {
        S::MAY_STRAY
    }

    unsafe fn launch(&self, launch: &Launch<'_>, tiling: Tiling) -> Result<()> {
        let kernel =
            Single::<S, T, N> { tiling, op: *self.0.get(), constant: pod_read_unaligned(launch.constant) };
        // SAFETY: the caller's contract.
        unsafe { launch.queue(S::__code(), &kernel) }
    }
}

impl<S: Stencil<T, N>, T: Pod, const N: usize> Stage for One<S, T, N> {
    fn facts(&self) -> Facts {
        const { assert_element::<S::Output>() };
        let sizes = [size_of::<T>(), size_of::<S::Output>()];
        Facts { name: name_of::<S>(), reach: const { reach_of::<S, T, N>() }, sizes, fuses: false }
    }

    unsafe fn launch_direct(&self, launch: &Launch<'_>, pass: Pass) -> Result<()> {
        let shape = pass.target.shape.map(|len| Divisor::new(len as usize));
        let kernel = Direct::<S, T, N> {
            pass,
            shape,
            op: *self.0.get(),
            constant: pod_read_unaligned(launch.constant),
        };
        // SAFETY: the caller's contract.
        unsafe { launch.queue(S::__code(), &kernel) }
    }

    unsafe fn compute(&self, simd: Simd, from: Place, to: Place, lens: Lens) {
        // SAFETY: the caller's contract.
        unsafe { rows::compute::<S, T, N>(*self.0.get(), simd, from, to, lens) }
    }
}

/// The stencil `A` of `T`s, fused with `B`.
pub(super) struct Pair<A, B, T, const N: usize>(AssumeSync<(A, B)>, Code, PhantomData<fn(T)>);

impl<A: Stencil<T, N>, B: Stencil<A::Output, N>, T: Pod, const N: usize> Pair<A, B, T, N> {
    pub(super) fn if_declared(first: A, second: B) -> Option<Self> {
        A::fused_with(B::__code()).map(|code| Self(AssumeSync((first, second)), code, PhantomData))
    }
}

impl<A: Stencil<T, N>, B: Stencil<A::Output, N>, T: Pod, const N: usize> Tiled for Pair<A, B, T, N> {
    fn may_stray(&self) -> bool {
        // The fused kernel is in the first stencil's PTX.
        A::MAY_STRAY
    }

    unsafe fn launch(&self, launch: &Launch<'_>, tiling: Tiling) -> Result<()> {
        let &(first, second) = self.0.get();
        let kernel =
            Fused::<A, B, T, N> { tiling, first, second, constant: pod_read_unaligned(launch.constant) };
        // SAFETY: the caller's contract, and the code is that of this pair.
        unsafe { launch.queue(self.1, &kernel) }
    }
}
