//! Sorts, top-k, scans, sampling and your own ops as methods of [candle](candle_core)'s `Tensor`, on the CPU and, with the feature
//! `cuda`, on NVIDIA GPUs.
//!
//! ```
//! use candle_core::{Device, Tensor};
//! use warpcraft_candle::{Order, Sampler, TensorExt};
//!
//! let logits = Tensor::new(&[[0.5f32, 9.0, -1.0], [7.0, 0.0, 1.0]], &Device::cuda_if_available(0)?)?;
//! assert_eq!(logits.argsort(1, Order::Descending)?.to_vec2::<u32>()?, [[1, 0, 2], [0, 2, 1]]);
//! assert_eq!(logits.t()?.top_k(1)?.0.to_vec2::<f32>()?, [[7.0], [9.0], [1.0]]);
//! assert_eq!(logits.sample(&Sampler::default().top_p(0.9), 42)?.to_vec1::<u32>()?, [1, 0]);
//! # Ok::<(), candle_core::Error>(())
//! ```
//!
//! A tensor may have any strides, and any element type but the floats of 8 bits or fewer. The calls read candle's memory and write
//! their results there, on its stream. Indices are `u32`. No result has a gradient.

#[cfg(feature = "cuda")]
mod cuda;
mod storage;

pub use storage::Element;
pub use warpcraft::{Order, routines::Sampler};

use candle_core::shape::Dim;
use candle_core::{DType, Error, Result, Tensor, bail};
use storage::{Call, failed};
use warpcraft::ops::{self, Map};
use warpcraft::{Axis, Data, DataMut, bf16, expr::Lazy, f16};

/// The methods. The [crate's page](crate) has an example. This trait is sealed.
pub trait TensorExt: sealed::Sealed {
    /// The elements sorted along a dimension. A NaN counts as greater than every number.
    ///
    /// ```
    /// # use {candle_core::{Device, Tensor}, warpcraft_candle::*};
    /// let x = Tensor::new(&[3f32, 0.0, 2.0], &Device::Cpu)?;
    /// assert_eq!(x.sort(0, Order::Ascending)?.to_vec1::<f32>()?, [0.0, 2.0, 3.0]);
    /// # Ok::<(), candle_core::Error>(())
    /// ```
    fn sort(&self, dim: impl Dim, order: Order) -> Result<Tensor>;

    /// The indices that would sort along a dimension, stably.
    ///
    /// ```
    /// # use {candle_core::{Device, Tensor}, warpcraft_candle::*};
    /// let x = Tensor::new(&[3f32, 0.0, 2.0], &Device::Cpu)?;
    /// assert_eq!(x.argsort(0, Order::Descending)?.to_vec1::<u32>()?, [0, 2, 1]);
    /// # Ok::<(), candle_core::Error>(())
    /// ```
    fn argsort(&self, dim: impl Dim, order: Order) -> Result<Tensor>;

    /// The `k` greatest of each row along the last dimension, the greatest first, and their indices.
    ///
    /// ```
    /// # use {candle_core::{Device, Tensor}, warpcraft_candle::*};
    /// let x = Tensor::new(&[3f32, 0.0, 2.0], &Device::Cpu)?;
    /// let (best, indices) = x.top_k(2)?;
    /// assert_eq!((best.to_vec1::<f32>()?, indices.to_vec1::<u32>()?), (vec![3.0, 2.0], vec![0, 2]));
    /// # Ok::<(), candle_core::Error>(())
    /// ```
    fn top_k(&self, k: usize) -> Result<(Tensor, Tensor)>;

    /// The running sums along a dimension. Floats keep their type, and halves are added as `f32`. Integers give `i64`.
    ///
    /// ```
    /// # use {candle_core::{Device, Tensor}, warpcraft_candle::*};
    /// let x = Tensor::new(&[3f32, 0.0, 2.0], &Device::Cpu)?;
    /// assert_eq!(x.cumulative_sum(0)?.to_vec1::<f32>()?, [3.0, 3.0, 5.0]);
    /// # Ok::<(), candle_core::Error>(())
    /// ```
    fn cumulative_sum(&self, dim: impl Dim) -> Result<Tensor>;

    /// A row of coordinates for each element that is not zero, in row-major order. It waits for the device.
    ///
    /// ```
    /// # use {candle_core::{Device, Tensor}, warpcraft_candle::*};
    /// let x = Tensor::new(&[3f32, 0.0, 2.0], &Device::Cpu)?;
    /// assert_eq!(x.nonzero()?.to_vec2::<u32>()?, [[0], [2]]);
    /// # Ok::<(), candle_core::Error>(())
    /// ```
    fn nonzero(&self) -> Result<Tensor>;

    /// Draws an index from each row of logits along the last dimension, which the result lacks. It waits for the device, so that a
    /// row with a NaN is an error here.
    ///
    /// ```
    /// # use {candle_core::{Device, Tensor}, warpcraft_candle::*};
    /// let x = Tensor::new(&[3f32, 0.0, 2.0], &Device::Cpu)?;
    /// assert_eq!(x.sample(&Sampler::default().top_p(0.5), 42)?.to_scalar::<u32>()?, 0);
    /// # Ok::<(), candle_core::Error>(())
    /// ```
    fn sample(&self, sampler: &Sampler, seed: u64) -> Result<Tensor>;

    /// An op, or a `closure!`, of each element. The tensor must hold `T`s.
    ///
    /// ```
    /// # use candle_core::{Device, Tensor};
    /// # use warpcraft_candle::TensorExt;
    /// let x = Tensor::new(&[4.0f32, 9.0], &Device::Cpu)?;
    /// assert_eq!(x.map::<f32, _>(warpcraft::ops::Sqrt)?.to_vec1::<f32>()?, [2.0, 3.0]);
    /// # Ok::<(), candle_core::Error>(())
    /// ```
    fn map<T: Element, F: Map<T, Output: Element>>(&self, op: F) -> Result<Tensor>;
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for candle_core::Tensor {}
}

/// Runs `$body` with `$T` as the tensor's element type.
macro_rules! by_type {
    ($tensor:expr, $name:literal, $T:ident => $body:expr) => {
        by_type!($tensor, $name, [U8 u8, U32 u32, I16 i16, I32 i32, I64 i64, BF16 bf16, F16 f16, F32 f32, F64 f64], $T => $body)
    };
    ($tensor:expr, $name:literal, [$($kind:ident $type:ty),*], $T:ident => $body:expr) => {
        match $tensor.dtype() {
            $(DType::$kind => {
                type $T = $type;
                $body
            })*
            other => Err(Error::UnsupportedDTypeForOp(other, $name).bt()),
        }
    };
}

fn expect_u32_indices(tensor: &Tensor) -> Result<()> {
    if tensor.dims().iter().any(|&len| u32::try_from(len).is_err()) {
        bail!("shape {:?} has a dimension that is too long for u32 indices", tensor.dims())
    }
    Ok(())
}

impl TensorExt for Tensor {
    fn sort(&self, dim: impl Dim, order: Order) -> Result<Tensor> {
        let axis = Axis(dim.to_index(self.shape(), "sort")?);
        by_type!(self, "sort", T => Call::on::<T, _>(self, |call, x| {
            call.output(self.dims(), |mut out| out.copy_from(&x).and_then(|()| out.sort_axis(axis, order)).map_err(failed))
        }))
    }

    fn argsort(&self, dim: impl Dim, order: Order) -> Result<Tensor> {
        let axis = Axis(dim.to_index(self.shape(), "argsort")?);
        by_type!(self, "argsort", T => Call::on::<T, _>(self, |call, x| {
            call.output::<u32>(self.dims(), |out| x.argsort_axis_into(axis, order, out).map_err(failed))
        }))
    }

    fn top_k(&self, k: usize) -> Result<(Tensor, Tensor)> {
        let Some((_, rows)) = self.dims().split_last().filter(|&(&len, _)| k <= len) else {
            bail!("cannot take the top {k} along the last dimension of shape {:?}", self.dims())
        };
        let shape = [rows, &[k]].concat();
        by_type!(self, "top_k", T => Call::on::<T, _>(self, |call, x| {
            let mut indices = None;
            let values = call.output(&shape, |values| {
                indices = Some(call.output::<u32>(&shape, |indices| x.top_k_into(k, values, indices).map_err(failed))?);
                Ok(())
            })?;
            Ok((values, indices.expect("both are written together")))
        }))
    }

    fn cumulative_sum(&self, dim: impl Dim) -> Result<Tensor> {
        let axis = Axis(dim.to_index(self.shape(), "cumulative_sum")?);
        macro_rules! direct {
            ($types:tt, $T:ident => $sum:ty) => {
                by_type!(self, "cumulative_sum", $types, $T => Call::on::<$T, _>(self, |call, x| {
                    call.output::<$sum>(self.dims(), |out| x.inclusive_scan_axis_into(axis, ops::Sum, out).map_err(failed))
                }))
            };
        }
        match self.dtype() {
            DType::F32 | DType::F64 => direct!([F32 f32, F64 f64], T => T),
            DType::BF16 | DType::F16 => {
                by_type!(self, "cumulative_sum", [BF16 bf16, F16 f16], T => Call::on::<T, _>(self, |call, x| {
                    call.output::<T>(self.dims(), |out| x.inclusive_scan_axis(axis, ops::Sum).and_then(|sums| sums.cast_into(out)).map_err(failed))
                }))
            }
            _ => direct!([U8 u8, U32 u32, I16 i16, I32 i32, I64 i64], T => i64),
        }
    }

    fn nonzero(&self) -> Result<Tensor> {
        expect_u32_indices(self)?;
        let dims = self.dims();
        let coordinates = |call: &Call<'_>, places: warpcraft::DeviceVec<u64>| {
            call.output::<u32>(&[places.len(), dims.len()], |mut out| {
                (0..dims.len()).try_for_each(|axis| {
                    let coordinate =
                        places.lazy() / dims[axis + 1..].iter().product::<usize>() as u64 % dims[axis] as u64;
                    out.as_view_mut()
                        .index_axis(Axis(1), axis)
                        .and_then(|column| coordinate.cast::<u32>().eval_into(column))
                        .map_err(failed)
                })
            })
        };
        by_type!(self, "nonzero", T => Call::on::<T, _>(self, |call, x| coordinates(call, x.nonzero().map_err(failed)?)))
    }

    fn sample(&self, sampler: &Sampler, seed: u64) -> Result<Tensor> {
        by_type!(self, "sample", [BF16 bf16, F16 f16, F32 f32, F64 f64], T => Call::on::<T, _>(self, |call, x| {
            let tokens = sampler.sample(x, seed).map_err(failed)?;
            call.output::<u32>(tokens.shape(), |out| tokens.cast_into(out).and_then(|()| x.device().synchronize()).map_err(failed))
        }))
    }

    fn map<T: Element, F: Map<T, Output: Element>>(&self, op: F) -> Result<Tensor> {
        Call::on::<T, _>(self, |call, x| call.output(self.dims(), |out| x.map_into(op, out).map_err(failed)))
    }
}
