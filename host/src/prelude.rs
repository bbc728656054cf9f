//! What host code needs, in one import.

pub use crate::{
    Axes, Axis, Data, DataMut, Device, DeviceArray, DeviceVec, Grid, UnifiedVec, bf16, f16, ops, zip,
};
