//! Draws tokens from logits.

use super::indexing::take_along;
use crate::algorithms::permute::contiguous::ContiguousInput;
use crate::algorithms::sample::{MOST_LOGITS, sample};
use crate::api::Data;
use crate::api::results::own;
use crate::array::DeviceArray;
use crate::array::scratch::Scratch;
use crate::array::source::{Shaped, column};
use crate::error::{Result, ensure};
use warpcraft_std::float::Float;

/// Draws an index from the softmax of each row of logits, as a language model draws its next token.
///
/// The logits are divided by the temperature, then cut to the top k, and then to the top p of those. Ties go to the first index.
///
/// ```
/// # use warpcraft::{prelude::*, routines::*};
/// let logits = DeviceArray::from_slice(&Device::best()?, [2, 3], &[0.0f32, 9.0, 1.0, 5.0, 5.1, -3.0])?;
/// let tokens = Sampler::default().temperature(0.8).top_k(2).top_p(0.9).sample(&logits, 42)?.to_vec()?;
/// assert!(tokens[0] == 1 && tokens[1] < 2);
/// # Ok::<(), warpcraft::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "it draws nothing until `sample` is called"]
pub struct Sampler {
    temperature: f64,
    top_k: usize,
    top_p: f64,
}

/// A temperature of 1, and no cut.
impl Default for Sampler {
    fn default() -> Self {
        Self { temperature: 1.0, top_k: usize::MAX, top_p: 1.0 }
    }
}

#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
impl Sampler {
    /// Divides the logits by this. Zero always gives the greatest.
    ///
    /// ```
    /// # use warpcraft::{prelude::*, routines::*};
    /// let logits = DeviceVec::from_slice(&Device::best()?, &[0.0f32, 2.1, 2.0])?;
    /// assert_eq!(Sampler::default().temperature(0.0).sample(&logits, 42)?.to_vec()?, [1]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn temperature(self, temperature: f64) -> Self {
        Self { temperature, ..self }
    }

    /// Keeps only the `k` greatest logits, or all if a row has fewer.
    ///
    /// ```
    /// # use warpcraft::{prelude::*, routines::*};
    /// let logits = DeviceVec::from_slice(&Device::best()?, &[0.0f32, 2.1, 2.0])?;
    /// assert_ne!(Sampler::default().top_k(2).sample(&logits, 42)?.to_vec()?, [0]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn top_k(self, k: usize) -> Self {
        Self { top_k: k, ..self }
    }

    /// Keeps only the fewest of the greatest logits whose probabilities add up to `p`, and at least one.
    ///
    /// ```
    /// # use warpcraft::{prelude::*, routines::*};
    /// let logits = DeviceVec::from_slice(&Device::best()?, &[0.0f32, 2.1, 2.0])?;
    /// assert_eq!(Sampler::default().top_p(0.4).sample(&logits, 42)?.to_vec()?, [1]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn top_p(self, p: f64) -> Self {
        Self { top_p: p, ..self }
    }

    /// An index for each row along the last axis, which the result lacks. It does not wait. A seed gives the same draws on one
    /// kind of device, so each call needs a new one.
    ///
    /// A logit of −∞ is never drawn. A row that has only those, or a NaN, gives 0 and an error at the next wait.
    ///
    /// ```
    /// # use warpcraft::{prelude::*, routines::*};
    /// let never = f32::NEG_INFINITY;
    /// let logits = DeviceArray::from_slice(&Device::best()?, [2, 2], &[never, 1.0, 3.0, never])?;
    /// assert_eq!(Sampler::default().sample(&logits, 42)?.to_vec()?, [1, 0]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn sample<T: Float>(&self, logits: impl Data<T>, seed: u64) -> Result<DeviceArray<u64>> {
        let (&Self { temperature, top_k, top_p }, all) = (self, column(&logits));
        ensure!(
            (0.0..f64::INFINITY).contains(&temperature) && top_k > 0 && (0.0..=1.0).contains(&top_p),
            InvalidArgument,
            "cannot sample with {self:?}: the temperature must be finite and not negative, k at least 1, and p from 0 to 1"
        );
        let (&len, rows) = all.shape().split_last().unwrap_or((&0, &[]));
        ensure!(
            (1..=MOST_LOGITS).contains(&len),
            Shape,
            "cannot sample from shape {:?}: a row has from 1 to 2^31 logits",
            all.shape()
        );
        let top = (top_k < len).then(|| logits.as_view().top_k(top_k)).transpose()?;
        let kept = ContiguousInput::of(top.as_ref().map_or(all, |(best, _)| best.column()))?;
        let mut tokens = Scratch::new(all.device, &[8], &[rows, &[1]].concat())?;
        sample::<T>(kept.column(), temperature.abs(), top_p, seed, tokens.column_mut())?;
        if let Some((_, indices)) = &top {
            tokens = take_along(indices.column(), rows.len(), tokens.column().strided(), false)?;
        }
        // SAFETY: queued work writes a token for each row.
        let mut tokens = unsafe { own::<(u64,), Shaped>(tokens) };
        tokens.set_shape(rows).map(|()| tokens)
    }
}
