//! Device data as the arguments of users' kernels.
//!
//! Device data is passed by reference only: an owned vector would be freed before the launch.

use super::column::{Column, Elements};
use super::source::{Sink, Source, column};
use crate::code::launcher::{Argument, Launcher};
use crate::error::{Result, error};
use bytemuck::Pod;
use warpcraft_std::args::{Atomics, Extent, Out, RawOut, RawView, Scatter, Slice, View};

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

    fn view_to_write<const N: usize>(&self, data: &impl Sink<Item: Pod>) -> Result<RawView<N>> {
        self.view(data).inspect(|view| self.device.note_write(view.address))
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
        let Elements { address, layout, .. } = if N == 1 && column.layout.rank() != 1 {
            *column.flattened("pass it as rank 1")?
        } else {
            *column
        };
        let axes = layout.shape().try_into().ok().zip(layout.strides().try_into().ok());
        let (shape, strides) = axes.ok_or_else(|| {
            error!(Shape, "the parameter has rank {N}, but the data has shape {:?}", layout.shape())
        })?;
        Ok(RawView { address, shape, strides })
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
        launcher.view_to_write(self).map(|view| RawOut(view, Extent::new(view.shape)))
    }
}

macro_rules! shared_writes {
    ($($form:ident)*) => {$(
        // SAFETY: the data is borrowed exclusively and on the device.
        unsafe impl<T: Pod, S: Sink<Item = T>, const N: usize> Argument<$form<'static, T, N>> for &mut S {
            type Raw = RawView<N>;

            unsafe fn lower(self, launcher: &mut Launcher<'_>) -> Result<RawView<N>> {
                launcher.has_other_effects = true;
                launcher.view_to_write(self)
            }
        }
    )*};
}
shared_writes!(Atomics Scatter);
