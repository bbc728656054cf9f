//! Records calls once, and replays them with one launch. That pays where calls take less than about 10 µs each.
//!
//! ```
//! use warpcraft::{expr::*, graph::Graph, prelude::*};
//!
//! let device = Device::best()?;
//! let weights = DeviceVec::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
//! let (mut x, mut total) = (DeviceVec::zeros(&device, 3)?, DeviceVec::zeros(&device, 1)?);
//! let mut graph = Graph::record(&device, (&mut x, &mut total), |(mut x, total)| {
//!     x.sort()?;
//!     (x.lazy() * weights.lazy()).reduce_all(ops::Sum).eval_into(total)
//! })?;
//! for (input, wanted) in [([3.0, 1.0, 2.0], 14.0), ([0.0, 1.0, 0.0], 3.0)] {
//!     graph.data().0.copy_from(&input)?;
//!     graph.replay()?;
//!     assert_eq!(graph.data().1.to_vec()?, [wanted]);
//! }
//! # Ok::<(), warpcraft::Error>(())
//! ```

use crate::array::column::ColumnMut;
use crate::array::source::{Kind, Sink, Source, column_mut};
use crate::error::Result;
use crate::runtime::device::Device;
use crate::runtime::device::recorder::Recording;
use bytemuck::Pod;
use std::fmt;

/// The data that a [`Graph`] writes, or that changes between its replays: any [`DataMut`](crate::DataMut) but a zip, or a tuple of up
/// to twelve such things. This trait is sealed.
pub trait GraphData: Sealed {
    /// A [`DeviceSliceMut`](crate::DeviceSliceMut) for a vector or slice, an [`ArrayViewMut`](crate::ArrayViewMut) for an array or
    /// view, and a tuple for a tuple. Through those the data cannot be moved or resized.
    type Views<'v>;

    #[doc(hidden)]
    fn __list<'v>(&'v mut self, columns: &mut Vec<ColumnMut<'v>>);

    #[doc(hidden)]
    fn __views<'v>(columns: &mut dyn Iterator<Item = ColumnMut<'v>>) -> Self::Views<'v>;
}

use sealed::Sealed;
mod sealed {
    pub trait Sealed {}
}

impl<S: Sink<Item: Pod>> Sealed for S {}

impl<S: Sink<Item: Pod>> GraphData for S {
    type Views<'v> = <S::Kind as Kind>::ViewMut<'v, <S as Source>::Item>;

    fn __list<'v>(&'v mut self, columns: &mut Vec<ColumnMut<'v>>) {
        columns.push(column_mut(self));
    }

    fn __views<'v>(columns: &mut dyn Iterator<Item = ColumnMut<'v>>) -> Self::Views<'v> {
        S::Kind::view_mut(columns.next().expect("each array has listed its column"))
    }
}

macro_rules! tuple {
    ($($member:ident $other:ident $position:tt)*) => {
        impl<$($member: Sealed),*> Sealed for ($($member,)*) {}

        impl<$($member: GraphData),*> GraphData for ($($member,)*) {
            type Views<'v> = ($($member::Views<'v>,)*);

            fn __list<'v>(&'v mut self, columns: &mut Vec<ColumnMut<'v>>) {
                $(self.$position.__list(columns);)*
            }

            fn __views<'v>(columns: &mut dyn Iterator<Item = ColumnMut<'v>>) -> Self::Views<'v> {
                ($($member::__views(columns),)*)
            }
        }
    };
}
crate::__for_each_tuple!(tuple);

fn columns<D: GraphData>(data: &mut D) -> Vec<ColumnMut<'_>> {
    let mut columns = Vec::new();
    data.__list(&mut columns);
    columns
}

type Calls<'a, D> = Box<dyn Fn(<D as GraphData>::Views<'_>) -> Result<()> + Send + 'a>;

/// Recorded calls, which may move to another thread. It borrows or owns the data `D`, and borrows whatever else they read for `'a`:
///
/// ```compile_fail,E0505
/// # use warpcraft::{graph::Graph, prelude::*};
/// # let device = Device::best()?;
/// let (x, mut y) = (DeviceVec::<u32>::arange(&device, 4)?, DeviceVec::<u32>::zeros(&device, 4)?);
/// let mut graph = Graph::record(&device, &mut y, |mut y| y.copy_from(&x))?;
/// drop(x);
/// graph.replay()?;
/// # Ok::<(), warpcraft::Error>(())
/// ```
pub struct Graph<'a, D: GraphData> {
    recording: Recording,
    calls: Calls<'a, D>,
    data: D,
    device: Device,
}

#[cfg_attr(any(feature = "nvtx", feature = "tracing"), warpcraft_macros::named_calls)]
impl<'a, D: GraphData> Graph<'a, D> {
    /// Records what `calls` queues on `device` from this thread. None of that runs yet.
    ///
    /// A call that would wait is an error. One that makes a new array is not, and the graph keeps such memory for its replays.
    /// A GPU replays the launches, with their scalars and seeds as recorded. The CPU and the simulator run the closure again, so it
    /// should do nothing but queue the same calls.
    ///
    /// ```
    /// # use warpcraft::{expr::*, graph::Graph, prelude::*};
    /// let device = Device::best()?;
    /// let mut x = DeviceVec::from_slice(&device, &[1, 2])?;
    /// let mut graph = Graph::record(&device, &mut x, |mut x| x.update(|x| x * 2))?;
    /// assert_eq!(graph.data().to_vec()?, [1, 2]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn record(
        device: &Device,
        mut data: D,
        calls: impl Fn(D::Views<'_>) -> Result<()> + Send + 'a,
    ) -> Result<Self> {
        let columns = columns(&mut data);
        columns.iter().try_for_each(|column| device.expect_same("the graph's data", column.device))?;
        let writable = columns.iter().map(|column| column.reach()).collect();
        let recording = device.recording(writable, || calls(D::__views(&mut columns.into_iter())))?;
        Ok(Self { recording, calls: Box::new(calls), data, device: device.clone() })
    }

    /// Queues the calls. It does not wait.
    ///
    /// ```
    /// # use warpcraft::{expr::*, graph::Graph, prelude::*};
    /// let device = Device::best()?;
    /// let mut x = DeviceVec::from_slice(&device, &[1, 2])?;
    /// let mut graph = Graph::record(&device, &mut x, |mut x| x.update(|x| x * 2))?;
    /// graph.replay()?;
    /// graph.replay()?;
    /// assert_eq!(graph.data().to_vec()?, [4, 8]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn replay(&mut self) -> Result<()> {
        Device::expect_no_recording("replay one")?;
        match &self.recording.graph {
            // SAFETY: this handle recorded it. What it writes is borrowed exclusively or is its own, what it reads is borrowed, and the
            // recording holds any memory or code that a cell has let go of since.
            Some(graph) => unsafe { self.device.backend().replay(graph) },
            None => (self.calls)(D::__views(&mut columns(&mut self.data).into_iter())),
        }
    }

    /// The data, to read or change between replays.
    ///
    /// ```
    /// # use warpcraft::{expr::*, graph::Graph, prelude::*};
    /// let device = Device::best()?;
    /// let mut x = DeviceVec::from_slice(&device, &[1, 2])?;
    /// let mut graph = Graph::record(&device, &mut x, |mut x| x.update(|x| x * 2))?;
    /// graph.data().copy_from(&[5, 6])?;
    /// graph.replay()?;
    /// assert_eq!(graph.data().to_vec()?, [10, 12]);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn data(&mut self) -> D::Views<'_> {
        D::__views(&mut columns(&mut self.data).into_iter())
    }
}

impl<D: GraphData> fmt::Debug for Graph<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("device", &self.device).finish_non_exhaustive()
    }
}
