//! Finds a number's bin among bins of equal width.
//!
//! Integers are divided exactly, in fixed point. Floats are binned as `numpy.histogram` does: the edges are computed in
//! `f64` and rounded to the element type, and a bin holds its lower edge. An estimate in the element's own precision
//! settles every float that is not close to an edge.

use warpcraft_std::float::Float;
use warpcraft_std::number::{Kind, Number};
use warpcraft_std::saturating_u32;

/// Bins of equal width.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Bins<T: Number> {
    /// The lowest and the highest number that is counted.
    ends: [T; 2],
    count: u32,
    /// For integers, the number of bins divided by the number of integers in the range, rounded up in 64.64
    /// fixed point: the whole part, then the fraction.
    fixed: [u64; 2],
    edges: Edges,
    estimate: Estimate<T::Real>,
}

/// The edges of bins of floats: edge `i` is `i * step + first`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Edges {
    first: f64,
    step: f64,
    /// `(x - first) * scale + shift`, rounded to an integer, is the number of one of the two edges of `x`'s bin.
    scale: f64,
    shift: f64,
    /// Whether edges are rounded to the element type. They are not if bins are narrower than the spacing of its values,
    /// since rounding would then merge edges. NumPy refuses such bins.
    are_rounded: bool,
}

/// A quick estimate of a float's place among the bins, in fixed point.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Estimate<F> {
    first: F,
    scale: F,
    fraction_bits: u32,
    /// A bound on the estimate's error. A place this close to an edge settles nothing.
    margin: u32,
    /// The place of the last edge, or zero if the estimate is too coarse to use.
    end: u32,
    /// For 16-bit floats, half a unit in their last place, as bits of an `f32`. A number is at or above a rounded edge
    /// just if it is so much above the exact one. Allowing for that keeps their coarse rounding out of `margin`.
    half_unit: u32,
}

/// Adding this rounds an `f64` below 2³² to an integer, and leaves that in the low bits. A GPU converts far slower.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// The distance from `x`, which is not negative, to the next lower `T`. It is never below that of the denormals.
fn spacing<T: Number>(x: f64) -> f64 {
    let bits = bytemuck::cast::<T, T::__Bits>(x.cast()).cast::<u64>().max(1);
    let value = |bits: u64| bytemuck::cast::<T::__Bits, T>(bits.cast()).cast::<f64>();
    value(bits) - value(bits - 1)
}

impl<T: Number> Bins<T> {
    /// `count` bins, at least one, of the integers from `low` to `high` with both included.
    pub fn of_integers(count: u32, [low, high]: [T; 2]) -> Self {
        let integers = u128::from(Self::distance(low, high)) + 1;
        let fixed = (u128::from(count) << 64).div_ceil(integers);
        let fixed = [(fixed >> 64) as u64, fixed as u64];
        Self { ends: [low, high], count, fixed, edges: Edges::default(), estimate: Estimate::default() }
    }

    /// `count` bins, at least one, between the outer edges `first` and `last`. Only floats within `ends` are counted.
    /// If the outer edges are equal, those go in the middle bin.
    pub fn of_floats(count: u32, ends: [T; 2], [first, last]: [f64; 2]) -> Self {
        let (step, farthest) = ((last - first) / f64::from(count), first.abs().max(last.abs()));
        let are_rounded = step >= spacing::<T>(farthest);
        // Rounding moves an edge by up to half a bin, so the shift leans upwards.
        let (scale, shift) = if step > 0.0 { (1.0 / step, 0.25) } else { (0.0, f64::from(count / 2)) };
        let edges = Edges { first, step, scale, shift, are_rounded };
        Self { ends, count, fixed: [0; 2], edges, estimate: Self::estimate(count, edges, farthest) }
    }

    fn estimate(
        count: u32,
        Edges { first, step, scale, are_rounded, .. }: Edges,
        farthest: f64,
    ) -> Estimate<T::Real> {
        let fraction_bits = count.leading_zeros().saturating_sub(1);
        let unit = f64::from(1u32 << fraction_bits);
        // From zero in steps of a power of two, neither the edges nor the estimate are rounded at all.
        let is_exact = first == 0.0 && step.to_bits() << 12 == 0;
        let half_unit = match T::__KIND {
            Kind::Float { fraction_bits } if size_of::<T>() == 2 && are_rounded && !is_exact => {
                1 << (22 - fraction_bits)
            }
            _ => 0,
        };
        // The estimate's difference, scale and product each round by a share of the width. Its first edge, and the edge in
        // question, round by half the spacing. Computing an edge rounds a few times more, in `f64`.
        let of_width = 3.5 * spacing::<T::Real>(1.0) * step * f64::from(count);
        let of_edges = spacing::<T::Real>(farthest) + 16.0 * spacing::<f64>(farthest) + spacing::<T>(0.0);
        let error = (of_width + of_edges) * scale * unit + 2.0;
        let (scale, margin) = ((scale * unit).cast::<T::Real>(), if is_exact { 0.0 } else { error });
        let is_usable = step > 0.0 && 2.0 * margin < unit && scale.is_finite();
        let end = if is_usable { count << fraction_bits } else { 0 };
        Estimate {
            first: first.cast(),
            scale,
            fraction_bits,
            margin: margin.min(unit / 2.0) as u32,
            end,
            half_unit,
        }
    }

    /// The number of bins.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count as usize
    }

    /// `to - from` for integers with `from <= to`. It cannot overflow.
    #[inline(always)]
    fn distance(from: T, to: T) -> u64 {
        T::difference_of(to, from).cast::<T::__Bits>().cast()
    }

    /// The bin of `x`, unless it is out of range or NaN.
    #[inline(always)]
    pub fn of(&self, x: T) -> Option<u32> {
        if const { T::__KIND.is_float() } { self.of_float(x.cast()) } else { self.of_integer(x) }
    }

    /// The integer of the first bin, if each bin is one integer.
    #[inline(always)]
    pub(super) fn first_of_singles(&self) -> Option<T> {
        (!T::__KIND.is_float() && self.fixed[0] == 1 && self.fixed[1] == 0).then_some(self.ends[0])
    }

    #[inline(always)]
    fn of_integer(&self, x: T) -> Option<u32> {
        let [low, high] = self.ends;
        let (distance, wide) = (Self::distance(low, x), u128::from);
        let bin = distance
            .wrapping_mul(self.fixed[0])
            .wrapping_add(((wide(distance) * wide(self.fixed[1])) >> 64) as u64);
        // Rounding `fixed` up is exact for a range of up to 2³² integers. In a wider range it can overshoot by one
        // bin, which a cross-multiplication detects.
        let too_far = size_of::<T>() == 8
            && wide(bin as u32 as u64) * (wide(Self::distance(low, high)) + 1)
                > wide(distance) * wide(self.count.into());
        let bin = (bin as u32).wrapping_sub(too_far.into());
        (!(T::is_less(x, low) | T::is_less(high, x))).then_some(bin.min(self.count - 1))
    }

    #[inline(always)]
    fn of_float(&self, x: T::Real) -> Option<u32> {
        let Estimate { first, scale, fraction_bits, margin, end, half_unit } = self.estimate;
        let mut raised = x;
        if const { size_of::<T>() == 2 } {
            let bits = x.cast::<f32>().to_bits();
            raised =
                f32::from_bits(bits.wrapping_add_signed((bits as i32 >> 31 | 1) * half_unit as i32)).cast();
        }
        let place = saturating_u32((raised - first) * scale);
        let is_clear_of_edges = place.wrapping_add(margin) & ((1 << fraction_bits) - 1) >= 2 * margin;
        let is_in_range = (x >= self.ends[0].cast()) & (x <= self.ends[1].cast());
        let mut bin = place >> fraction_bits;
        if is_in_range & !(is_clear_of_edges & (place < end)) {
            bin = self.by_edges(x);
        }
        is_in_range.then_some(bin)
    }

    /// The bin of a float that is in range, by a comparison with one of that bin's edges.
    #[inline(always)]
    fn by_edges(&self, x: T::Real) -> u32 {
        let Edges { first, step, scale, shift, are_rounded } = self.edges;
        let rounded = (x.cast::<f64>() - first) * scale + shift + ROUNDER;
        let edge = (rounded - ROUNDER) * step + first;
        let is_below = if are_rounded { x < edge.cast::<T>().cast() } else { x.cast::<f64>() < edge };
        (rounded.to_bits() as u32).saturating_sub(is_below.into()).min(self.count - 1)
    }
}
