//! Chooses and opens devices.

use super::faults::Mailbox;
use super::{Device, Id, Inner, Usage};
use crate::error::{Error, Result, error};
use crate::runtime::backend::architecture::Architecture;
use crate::runtime::backend::host::Simulation;
use crate::runtime::backend::{self, Opened};
use std::collections::btree_map::{BTreeMap, Entry};
use std::ffi::{OsStr, c_void};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

const CHOICE: &str = "WARPCRAFT_DEVICE";

/// Whoever runs a program may be unable to change it or the driver, but can always choose another device.
fn with_way_out(error: Error, choice: &OsStr) -> Error {
    if error.to_string().contains(CHOICE) {
        return error;
    }
    let now = if choice.is_empty() { String::new() } else { format!(" (it is now {choice:?})") };
    Error::new(error.kind(), format_args!("{error}. To run with no GPU, set {CHOICE}=cpu{now}"))
}

impl Device {
    pub(super) fn new(id: Id, opened: Opened, simulation: Option<Simulation>) -> Self {
        Self(Arc::new(Inner { id, opened, simulation, usage: Usage::default(), mailbox: Mailbox::default() }))
    }

    fn simulating(id: Id, simulation: Simulation) -> Self {
        Self::new(id, backend::host::open(Some(simulation)), Some(simulation))
    }

    /// The simulator that `sim:` and an architecture's name choose. Every call gives the same handle.
    fn chosen_simulator(architecture: &str) -> Result<Self> {
        static OPEN: Mutex<BTreeMap<String, Device>> = Mutex::new(BTreeMap::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        match open.entry(architecture.into()) {
            Entry::Occupied(entry) => Ok(entry.get().clone()),
            Entry::Vacant(entry) => Ok(entry.insert(Self::simulator_for(architecture, 0)?).clone()),
        }
    }

    /// The first GPU, or the CPU if there is none.
    ///
    /// `WARPCRAFT_DEVICE=cuda:N`, `cpu` or `sim` overrides the choice, and `sim:sm_75` is the simulator
    /// [with that architecture's limits](Self::simulator_for). A device that is named but missing, or present but
    /// unusable, is an error: there is no silent fall back.
    pub fn best() -> Result<Self> {
        let choice = std::env::var_os(CHOICE).unwrap_or_default();
        let gpu = match &*choice.to_string_lossy() {
            "cpu" => return Ok(Self::cpu()),
            "sim" => return Ok(Self::simulator()),
            other if let Some(architecture) = other.strip_prefix("sim:") => {
                Self::chosen_simulator(architecture)
                    .map_err(|cause| error!(InvalidArgument, "{CHOICE} is {other:?}, but {cause}"))
            }
            "" => backend::cuda::count()
                .and_then(|gpus| if gpus == 0 { Ok(Self::cpu()) } else { Self::cuda(0) }),
            "cuda" => Self::cuda(0),
            other => match other.strip_prefix("cuda:").and_then(|index| index.parse().ok()) {
                Some(index) => Self::cuda(index),
                None => Err(error!(
                    InvalidArgument,
                    "{CHOICE} is {other:?}; set it to cuda:N, cpu or sim, or to an architecture to simulate such as sim:sm_75, or unset it"
                )),
            },
        };
        gpu.map_err(|error| with_way_out(error, &choice))
    }

    /// The GPU with this index: sm_75 or newer. Every call gives the same handle.
    pub fn cuda(index: usize) -> Result<Self> {
        static OPEN: Mutex<Vec<Device>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(device) = open.iter().find(|device| device.0.id.gpu() == Some(index)) {
            return Ok(device.clone());
        }
        // SAFETY: no stream is given.
        let opened = unsafe { backend::cuda::open(index, None) }?;
        Ok(open.push_mut(Self::new(Id(Id::FIRST_GPU + index as u64), opened, None)).clone())
    }

    /// A handle that queues its work on someone else's CUDA stream, in the primary context of GPU `index`.
    ///
    /// The stream's owner may capture calls that do not wait, such as the `_into` forms, in a CUDA graph.
    ///
    /// # Safety
    /// `stream` must be a valid `CUstream` or `cudaStream_t`, and outlive the handle and all data on it.
    pub unsafe fn from_raw_stream(index: usize, stream: *mut c_void) -> Result<Self> {
        // SAFETY: the caller vouches that the stream is a live one of this GPU, and outlives the handle.
        unsafe { super::adapters::on_stream(index, stream, None, false) }
    }

    /// The CPU, with every core. Every call gives the same handle.
    pub fn cpu() -> Self {
        static CPU: LazyLock<Device> =
            LazyLock::new(|| Device::new(Id(Id::CPU), backend::host::open(None), None));
        CPU.clone()
    }

    /// The simulator, which runs the GPU's own kernels on the CPU and reports races, bad accesses and
    /// deadlocks. It is slow, so keep inputs small. Every call gives the same handle.
    pub fn simulator() -> Self {
        static SIMULATOR: LazyLock<Device> =
            LazyLock::new(|| Device::simulating(Id(Id::SIMULATOR), Simulation::with_seed(0)));
        SIMULATOR.clone()
    }

    /// A new simulator handle, which interleaves threads and blocks in an order that `seed` decides.
    pub fn simulator_with_seed(seed: u64) -> Self {
        Self::simulating(Id(Id::SIMULATOR).another(), Simulation::with_seed(seed))
    }

    /// [`simulator_with_seed`](Self::simulator_with_seed), with the [limits](Self::launch_limits) and launch plans of
    /// an architecture from `"sm_75"` to `"sm_121"`. The other simulators have those of sm_90.
    ///
    /// The error for a name that it does not know lists those that it does.
    ///
    /// ```
    /// # use warpcraft::prelude::*;
    /// let turing = Device::simulator_for("sm_75", 0)?;
    /// assert!(turing.launch_limits().shared_bytes < 64 * 1024);
    /// assert_eq!(DeviceVec::<u32>::arange(&turing, 100)?.sum()?, 4950);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn simulator_for(architecture: &str, seed: u64) -> Result<Self> {
        let architecture = Architecture::named(architecture)?;
        Ok(Self::simulating(Id(Id::SIMULATOR).another(), Simulation { seed, architecture }))
    }

    /// A new handle on the same hardware, with a queue of its own. Its work starts after all that this
    /// handle has queued so far. Data reaches it by [`move_to`](crate::DeviceVec::move_to).
    pub fn fork(&self) -> Result<Self> {
        let opened = match self.0.id.gpu() {
            // SAFETY: no stream is given.
            Some(index) => unsafe { backend::cuda::open(index, None) }?,
            None => backend::host::open(self.0.simulation),
        };
        let fork = Self::new(self.0.id.another(), opened, self.0.simulation);
        fork.follow(self).map(|()| fork)
    }
}
