//! Hand-written kernels: the device API, typed launches, the simulator's checks, and other libraries.

#[path = "../common/mod.rs"]
mod common;
mod device_api;
mod foreign;
mod kernels;
mod launches;
mod simulator;
