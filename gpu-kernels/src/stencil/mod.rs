//! Computes each element from its neighbours.
//!
//! It is overlapped tiling, as in Halide (Ragan-Kelley et al., 2013). A block loads a tile and its halo into
//! shared memory ([`Single`]). Two fused stencils keep their intermediate there too, and recompute its halo
//! ([`Fused`]). The tile's shape is an argument of the launch and not compiled in, so one kernel serves every
//! schedule. A halo that does not fit is read from global memory ([`Direct`]).
//!
//! Every array here has four axes. One of a lower rank has axes of length 1 in front, which cost nothing,
//! since the true rank is a constant.

mod direct;
mod pass;
mod stage;
mod staging;
mod sweep;
mod tile;
mod tiled;
mod window;

pub use direct::Direct;
pub use pass::{Array, Pass, Rule};
pub use stage::works_in_packs;
pub use sweep::Region;
pub use tile::{Packing, Tiling};
pub use tiled::{Fused, Single, pack_len};
pub use window::{OutOfReach, Read, Reader};

use bytemuck::Pod;
use core::marker::PhantomData;
use core::ops::RangeInclusive;
use warpcraft_std::args::Value;
use warpcraft_std::kernel::{Code, Compiled};

/// The highest rank of a stencil.
pub const RANK: usize = 4;
/// The axis along a row.
pub const LAST: usize = RANK - 1;

/// An index, or an offset from one.
pub type Point = [isize; RANK];

/// Computes each output element from the input elements around it, in an array of rank `N`, which is 0 to 4.
/// Mark the impl `#[op]`.
///
/// `#[op(then = [Next])]` also compiles a kernel that fuses it with the stencil `Next`.
pub trait Stencil<T, const N: usize>: Value + CompiledStencil<T, N> {
    /// A `Pod` type.
    type Output: Pod;
    /// How far it reads to either side along each axis, at most 2²⁰. To read further is an error.
    const REACH: [usize; N];

    /// Computes the element in the middle of `p`.
    fn at(&self, p: impl Window<T, N>) -> Self::Output;
}

/// The input elements around one position. This trait is sealed.
pub trait Window<T, const N: usize>: Copy + window::Sealed {
    /// The element at this offset from the middle, which must be within [`Stencil::REACH`].
    fn get(&self, offset: [isize; N]) -> T;
}

/// The key under which a [`Stencil`] of `T` and rank `N` is compiled.
pub struct StencilKey<T, const N: usize>(PhantomData<T>);

/// What `#[op]` knows about a stencil's PTX.
///
/// # Safety
/// Each item tells the truth about that PTX.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no GPU code for these types",
    note = "put `#[op]` on the impl; a generic op must list the types that it is used with, as in `#[op(T = [f32, f64])]`"
)]
pub unsafe trait CompiledStencil<T, const N: usize>: Compiled<StencilKey<T, N>> {
    /// Whether the PTX still checks offsets against the reach. The optimiser removes the check where all are
    /// constants.
    const CHECKS_REACH: bool;

    /// Names the [`Fused`] kernel of this stencil and the one that `next` names, if that pair was declared.
    fn fused_with(next: Code) -> Option<Code>;
}

/// The reach of `S` along all four axes.
pub const fn reach_of<S: Stencil<T, N>, T, const N: usize>() -> [usize; RANK] {
    assert!(N <= RANK, "a stencil has a rank of 0 to 4");
    let (mut reach, mut axis) = ([0; RANK], 0);
    while axis < N {
        assert!(S::REACH[axis] <= 1 << 20, "a stencil's REACH is at most 2^20");
        reach[RANK - N + axis] = S::REACH[axis];
        axis += 1;
    }
    reach
}

/// The values of `range`, from a loop whose trip count the optimiser can see.
#[inline(always)]
pub fn counted_range<I: Copy>(range: RangeInclusive<I>) -> impl Iterator<Item = I>
where
    RangeInclusive<I>: Iterator<Item = I>,
{
    let (start, end) = (*range.start(), *range.end());
    (0..range.size_hint().0).map(
        #[inline(always)]
        move |turn| (start..=end).nth(turn).unwrap_or(end),
    )
}

/// Emits the entry points of a [`Stencil`], and one for each stencil that it may be fused with.
#[macro_export]
macro_rules! stencil_entries {
    ($emit:path, $instance:expr, $op:ty, $input:ty, $rank:expr $(, $number:literal => $next:ty)*) => {
        $emit!(concat!("stencil__", $instance), $crate::stencil::Single<$op, $input, { $rank }>);
        $emit!(concat!("stencil_direct__", $instance), $crate::stencil::Direct<$op, $input, { $rank }>);
        $($emit!(
            concat!("stencil_fused__", $number, "__", $instance),
            $crate::stencil::Fused<$op, $next, $input, { $rank }>
        );)*
    };
}
