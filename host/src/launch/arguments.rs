//! What the host may pass for each kind of kernel parameter.
//!
//! Device data is passed by reference only: an owned vector would be freed before the launch.

use super::Launcher;
use crate::algorithms::admit;
use crate::data::{Sink, Source, column};
use crate::error::{Result, error};
use crate::operands::Column;
use bytemuck::Pod;
use warpcraft_std::args::{
    Accepts, Atomics, ByValue, Extent, Out, RawOut, RawShared, RawView, Scatter, Slice, Value, View,
};
use warpcraft_std::shared::{Shared, SharedArray};

/// An argument for a parameter of this `Form`.
///
/// # Safety
/// What `lower` returns is valid on the launcher's device for as long as the argument is borrowed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not fit this parameter of the kernel",
    label = "the parameter is `{Form}`",
    note = "pass `&data` for a slice or `View`, `&mut data` for an `Out`, `Atomics` or `Scatter`, and a length for a `Shared`; element types must match"
)]
pub unsafe trait Argument<Form> {
    /// The form in which it crosses.
    type Raw;

    /// Checks it, and gives that form.
    ///
    /// # Safety
    /// Only the launch may use the result.
    unsafe fn lower(self, launcher: &mut Launcher<'_>) -> Result<Self::Raw>;
}

impl Launcher<'_> {
    fn column_of<'d>(&self, data: &'d impl Source<Item: Pod>) -> Result<Column<'d>> {
        let column = column(data);
        self.device.expect_same("the data", column.device).map(|()| column)
    }

    /// The address and length of contiguous data.
    #[inline]
    pub(crate) fn run_of(&self, data: &impl Source<Item: Pod>) -> Result<[usize; 2]> {
        match data.__run() {
            Some((device, address, len)) if device == self.device => Ok([address, len]),
            _ => self
                .column_of(data)?
                .flattened("pass it as a slice")
                .map(|column| [column.address, column.len()]),
        }
    }

    /// Contiguous data of any rank also passes for rank 1.
    fn view<const N: usize>(&self, data: &impl Source<Item: Pod>) -> Result<RawView<N>> {
        if N == 1 && data.__run().is_some() {
            return self.run_of(data).map(|[address, len]| RawView {
                address,
                shape: [len; N],
                strides: [1; N],
            });
        }
        let column = self.column_of(data)?;
        let Column { address, layout, .. } =
            if N == 1 && column.layout.rank() != 1 { column.flattened("pass it as rank 1")? } else { column };
        let axes = layout.shape().try_into().ok().zip(layout.strides().try_into().ok());
        let (shape, strides) = axes.ok_or_else(|| {
            error!(Shape, "the parameter has rank {N}, but the data has shape {:?}", layout.shape())
        })?;
        Ok(RawView { address, shape, strides })
    }

    /// Claims shared memory. The launch refuses a total that is too large, before these numbers are used.
    fn share<T>(&mut self, len: usize) -> RawShared {
        const { assert!(align_of::<T>() <= 16, "shared memory is aligned to at most 16 bytes") };
        let offset = self.shared_bytes.checked_next_multiple_of(16).unwrap_or(usize::MAX);
        self.shared_bytes = offset.saturating_add(len.saturating_mul(size_of::<T>()));
        self.has_other_effects = true;
        RawShared { offset: offset as u32, len: len as u32 }
    }
}

// SAFETY: the value is admitted to the device, and borrows what it did.
unsafe impl<T: Value, P: Accepts<T>> Argument<ByValue<P>> for T {
    type Raw = P;

    unsafe fn lower(self, launcher: &mut Launcher<'_>) -> Result<P> {
        // SAFETY: the value goes straight to the launch, and the types differ only in lifetimes.
        unsafe { admit(launcher.device, self).map(|value| std::mem::transmute_copy(&value)) }
    }
}

// SAFETY: the data is borrowed, contiguous and on the device.
unsafe impl<T: Pod, S: Source<Item = T>> Argument<Slice<T>> for &S {
    type Raw = [usize; 2];

    unsafe fn lower(self, launcher: &mut Launcher<'_>) -> Result<[usize; 2]> {
        launcher.run_of(self)
    }
}

// SAFETY: the data is borrowed and on the device.
unsafe impl<T: Pod, S: Source<Item = T>, const N: usize> Argument<View<'static, T, N>> for &S {
    type Raw = RawView<N>;

    unsafe fn lower(self, launcher: &mut Launcher<'_>) -> Result<RawView<N>> {
        launcher.view(self)
    }
}

// SAFETY: the data is borrowed exclusively and on the device.
unsafe impl<T: Pod, S: Sink<Item = T>, const N: usize> Argument<Out<'static, T, N>> for &mut S {
    type Raw = RawOut<N>;

    unsafe fn lower(self, launcher: &mut Launcher<'_>) -> Result<RawOut<N>> {
        launcher.has_out = true;
        launcher.view(self).map(|view| RawOut(view, Extent::new(view.shape)))
    }
}

macro_rules! shared_writes {
    ($($form:ident)*) => {$(
        // SAFETY: the data is borrowed exclusively and on the device.
        unsafe impl<T: Pod, S: Sink<Item = T>, const N: usize> Argument<$form<'static, T, N>> for &mut S {
            type Raw = RawView<N>;

            unsafe fn lower(self, launcher: &mut Launcher<'_>) -> Result<RawView<N>> {
                launcher.has_other_effects = true;
                launcher.view(self)
            }
        }
    )*};
}
shared_writes!(Atomics Scatter);

// SAFETY: the launcher claims the room.
unsafe impl<T> Argument<Shared<'static, T>> for usize {
    type Raw = RawShared;

    unsafe fn lower(self, launcher: &mut Launcher<'_>) -> Result<RawShared> {
        Ok(launcher.share::<T>(self))
    }
}

// SAFETY: the launcher claims the room.
unsafe impl<T, const N: usize> Argument<SharedArray<'static, T, N>> for () {
    type Raw = RawShared;

    unsafe fn lower(self, launcher: &mut Launcher<'_>) -> Result<RawShared> {
        Ok(launcher.share::<T>(N))
    }
}
