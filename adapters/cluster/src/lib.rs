//! Warpcraft's algorithms on a vector that is sharded among processes, one for each GPU. `mpirun` or Slurm starts those. Data
//! moves by NCCL between GPUs, and by MPI between CPUs.
//!
//! ```
//! use warpcraft::prelude::*;
//! use warpcraft_cluster::Cluster;
//!
//! let cluster = Cluster::new()?;
//! let mut own = DeviceVec::<f32>::zeros(cluster.device(), 1_000_000)?;
//! own.fill_uniform(0.0..1.0, cluster.rank() as u64)?;
//! let mut x = cluster.shard(own)?;
//! x.sort(Order::Ascending)?;
//! let squares = cluster.eval(&x, |x| &x * &x)?;
//! println!("rank {} of {}: {}", cluster.rank(), cluster.size(), squares.reduce(ops::Mean)?);
//! # Ok::<(), warpcraft::Error>(())
//! ```
//!
//! Every method that returns a `Result` is *collective*: all ranks call it, in the same order and with the same arguments, and it waits
//! for the device. If it fails on one rank it fails on all, with that rank's error, and its inputs are as they were.
//!
//! The methods' examples show the results of one rank alone.

mod cluster;
mod control;
mod formula;
mod nccl;
mod order;
mod route;
mod sharded;
mod transport;

pub use cluster::Cluster;
pub use formula::Shards;
pub use sharded::Sharded;
