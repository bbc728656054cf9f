//! Nucleus (top-p) sampling with no sort, by rejection, as in FlashInfer (Ye et al., 2025).
//!
//! A token is drawn from the softmax. It stands if the tokens that go before it weigh less than `top_p` of all. Otherwise no
//! later token can stand either, so the next draw is among the earlier ones. Each round is one pass over the row. It departs from
//! FlashInfer in using integers as weights, whose sums are exact, and in giving ties to the first index.

use crate::collective::block;
use crate::io::fault::{Fault, Faults};
use crate::io::loader::for_each_in_row;
use crate::ops::generators::random;
use crate::ops::{fast, inlined};
use warpcraft_std::float::Float;
use warpcraft_std::global::Global;
use warpcraft_std::kernel::{Kernel, layout_of};
use warpcraft_std::number::{Number, Primitive};
use warpcraft_std::{no_unroll, steps, thread};

/// Draws a token for each row of logits. A block takes a row, and may have any number of warps.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SampleRows<T> {
    /// The rows.
    pub logits: Global<T>,
    /// Receives an index for each.
    pub tokens: Global<u64>,
    /// Where to report a row that has a NaN, or only minus infinity. Its token is zero.
    pub faults: Faults,
    /// Chooses the draws.
    pub seed: u64,
    /// The share of the weight that the tokens before one that stands must stay below.
    pub top_p: f64,
    /// The length of a row: from 1 to 2³¹.
    pub len: u32,
    /// The reciprocal of the temperature.
    pub scale: f32,
    /// The weight of a row's greatest logit. That of a whole row must fit a `u64`.
    pub unit: f32,
}

/// What is known of a row.
#[derive(Clone, Copy)]
struct Draws<R> {
    greatest: R,
    /// The last token that was drawn, and its logit.
    token: u32,
    logit: R,
    /// The weight of the whole row.
    total: u64,
    round: u64,
}

impl<T: Float> SampleRows<T> {
    /// The state before the first draw, unless the row is bad.
    ///
    /// # Safety
    /// `faults` belongs to the handle that runs this.
    #[inline(always)]
    unsafe fn start(&self, row: usize, greatest: T::Real, reports: bool) -> Option<Draws<T::Real>> {
        let is_good = greatest > T::Real::LOWEST;
        if !is_good & reports {
            // SAFETY: the words are the handle's.
            unsafe { self.faults.report(Fault::Logits, [row as u64, 0]) };
        }
        is_good.then_some(Draws { greatest, token: 0, logit: T::Real::LOWEST, total: 0, round: 0 })
    }

    /// A token's weight, or zero unless it goes before the last that was drawn.
    #[inline(always)]
    fn weight(&self, draws: &Draws<T::Real>, token: u32, logit: T) -> u64 {
        let logit = logit.cast::<T::Real>();
        let share = if logit == draws.greatest {
            1.0
        } else {
            fast::exp((logit - draws.greatest).cast::<f32>() * self.scale)
        };
        let is_before = (logit > draws.logit) | ((logit == draws.logit) & (token < draws.token));
        (if is_before { share * self.unit } else { 0.0 }) as u64
    }

    /// Given the weight that is left, a random point in that, or `None` if the last token stands.
    #[inline(always)]
    fn next_point(&self, draws: &mut Draws<T::Real>, row: usize, left: u64) -> Option<u64> {
        draws.total = draws.total.max(left);
        draws.round += 1;
        let stands = left == 0 || (left as f64) < self.top_p * draws.total as f64;
        let bits = random(self.seed, (row as u64) << 16 ^ draws.round);
        (!stands).then_some(((u128::from(bits) * u128::from(left)) >> 64) as u64)
    }

    /// The CPU's form.
    ///
    /// # Safety
    /// The row exists in host memory, and belongs to this task.
    pub unsafe fn sample_on_cpu(&self, row: usize) {
        // SAFETY: every token is in the row.
        let logit = |token: u32| unsafe { self.logits.at(row * self.len as usize + token as usize).read() };
        let greatest =
            (0..self.len).map(|token| logit(token).cast()).fold(T::Real::LOWEST, Primitive::maximum_of);
        // SAFETY: the faults are the handle's.
        let mut draws = unsafe { self.start(row, greatest, true) };
        while let Some(draws) = &mut draws {
            let last = *draws;
            let weight = |token: u32| self.weight(&last, token, logit(token));
            let Some(mut point) = self.next_point(draws, row, (0..self.len).map(weight).sum()) else { break };
            draws.token = 0;
            while let Some(rest) = point.checked_sub(weight(draws.token)) {
                (point, draws.token) = (rest, draws.token + 1);
            }
            draws.logit = logit(draws.token).cast();
        }
        // SAFETY: the row's result is this task's.
        unsafe { self.tokens.at(row).write(draws.map_or(0, |draws| draws.token.into())) }
    }

    /// The token at a point in the weight of those that one thread took, which the whole block now shares.
    ///
    /// # Safety
    /// The whole block calls it with the same arguments, and the point is below that weight.
    #[inline(always)]
    unsafe fn token_at(&self, logits: Global<T>, draws: &Draws<T::Real>, owner: u32, point: u64) -> u32 {
        let threads = thread::block_dim_x() as usize;
        let first = owner as usize + thread::thread_idx_x() as usize * threads;
        // SAFETY: every token is in the row, and the whole block reaches the collectives. The walk ends within this thread's
        // tokens, since their weight holds the point.
        unsafe {
            let (mut own, weight) =
                (0, inlined!(|token: usize| self.weight(draws, token as u32, logits.at(token).read())));
            for token in steps(first..self.len as usize, threads * threads) {
                own += weight(token);
            }
            let (mut rest, mut token) =
                (point.wrapping_sub(block::scan_and_total(own, 0, |a, b| a + b).0), first);
            let is_here = rest < own;
            while is_here && let Some(less) = rest.checked_sub(weight(token)) {
                no_unroll();
                (rest, token) = (less, token + threads * threads);
            }
            block::reduce(if is_here { token as u32 } else { 0 }, Ord::max)
        }
    }
}

// SAFETY: the struct is `repr(C)`.
unsafe impl<T: Float> Kernel for SampleRows<T> {
    const NAME: &'static str = "sample_rows";
    const THREADS: u32 = 1024;
    const BLOCKS: u32 = 1;
    const ELEMENTS: u64 = layout_of::<T>();

    #[inline(always)]
    unsafe fn run(&self) {
        let (row, t) = (thread::block_idx_x() as usize, thread::thread_idx_x());
        let (logits, mut greatest, mut token) = (self.logits.at(row * self.len as usize), T::Real::LOWEST, 0);
        // SAFETY: the row exists, and is this block's. Every branch around a collective depends on the result of another.
        unsafe {
            for_each_in_row(
                logits,
                self.len,
                inlined!(|_, logit: T| greatest = Primitive::maximum_of(greatest, logit.cast())),
            );
            if let Some(mut draws) = self.start(row, block::reduce(greatest, Primitive::maximum_of), t == 0) {
                loop {
                    no_unroll();
                    let mut own = 0;
                    for_each_in_row(
                        logits,
                        self.len,
                        inlined!(|token, logit| own += self.weight(&draws, token, logit)),
                    );
                    let (before, left) = block::scan_and_total(own, 0, |a, b| a + b);
                    let Some(point) = self.next_point(&mut draws, row, left) else { break };
                    let rest = point.wrapping_sub(before);
                    let found = if rest < own { [t.into(), rest] } else { [0; 2] };
                    let [owner, rest] =
                        block::reduce(found, inlined!(|a: [u64; 2], b: [u64; 2]| [a[0] | b[0], a[1] | b[1]]));
                    token = self.token_at(logits, &draws, owner as u32, rest);
                    (draws.token, draws.logit) = (token, logits.at(token as usize).read().cast());
                    if self.top_p >= 1.0 {
                        break;
                    }
                }
            }
            if t == 0 {
                self.tokens.at(row).write(token.into());
            }
        }
    }
}
