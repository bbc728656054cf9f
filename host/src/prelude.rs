//! What host code needs, in one import.

pub use crate::stencil::{Compute, Edge, Schedule};
pub use crate::{
    Axes, Axis, Data, DataMut, Device, DeviceArray, DeviceSlice, DeviceSliceMut, DeviceVec, Grid, Order,
    Side, UnifiedVec, bf16, f16, ops, zip,
};
