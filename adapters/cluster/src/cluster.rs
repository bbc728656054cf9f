//! This process as one rank of a job.

use crate::control;
use crate::nccl::{Id, Nccl};
use crate::sharded::Sharded;
use crate::transport::{Message, Mpi, Transport};
use mpi::Threading;
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use std::any::type_name;
use std::cell::Cell;
use std::fmt;
use warpcraft::__private::adapters::{error, gpu_count};
use warpcraft::{Data, Device, DeviceVec, ErrorKind, Pod, Result};

/// This process as one rank of a job, with its device. The [crate's page](crate) has an example.
///
/// Dropping it makes each further call of the other ranks an error, and waits until they have dropped theirs. A panic ends the whole job.
pub struct Cluster {
    transport: Box<dyn Transport>,
    device: Device,
    sent: Cell<usize>,
    // It is dropped last, which ends MPI.
    world: World,
}

struct World {
    communicator: SimpleCommunicator,
    _universe: Universe,
}

impl World {
    /// A rank that unwinds may be anywhere in a call, so the others cannot be told.
    fn abort_if_panicking(&self) {
        if std::thread::panicking() {
            self.communicator.abort(101);
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.abort_if_panicking();
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.world.abort_if_panicking();
        control::leave(&self.world.communicator);
    }
}

/// The ranks of a machine take its GPUs in turn.
fn choose_device(place_on_machine: usize) -> Result<Device> {
    let is_chosen = std::env::var_os("WARPCRAFT_DEVICE").is_some_and(|choice| !choice.is_empty());
    match if is_chosen { 0 } else { gpu_count()? } {
        gpus @ 1.. => Device::cuda(place_on_machine % gpus),
        _ => Device::best(),
    }
}

impl Cluster {
    /// Starts MPI, which a process can do once, and joins the other ranks. With no launcher it is the only rank.
    ///
    /// The ranks of a machine take its GPUs in turn, or its CPU if it has none. `WARPCRAFT_DEVICE` overrides that. Either all ranks
    /// have a GPU or none has.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// let cluster = Cluster::new()?;
    /// assert_eq!(cluster.size(), 1);
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn new() -> Result<Self> {
        let started = mpi::initialize_with_threading(Threading::Funneled);
        let (universe, _) = started.ok_or_else(|| {
            error(
                ErrorKind::Unavailable,
                "this process has already started MPI, and can have only one cluster",
            )
        })?;
        let world = World { communicator: universe.world(), _universe: universe };
        let (communicator, rank, size) =
            (&world.communicator, world.communicator.rank() as usize, world.communicator.size() as usize);
        let device = choose_device(communicator.split_shared(0).rank() as usize);
        control::agree(communicator, "open a device", device.clone().map(|_| Vec::new()))?;
        let device = device?;

        let needs_nccl = device.is_gpu() && size > 1;
        let id = if needs_nccl { Nccl::id(rank).map(|id| id.0.into()) } else { Ok(Vec::new()) };
        let ids = control::agree(
            communicator,
            if device.is_gpu() { "run on a GPU" } else { "run on the CPU" },
            id,
        )?;
        let transport: Box<dyn Transport> = if needs_nccl {
            let nccl = Nccl::join(&device, Id(bytemuck::pod_read_unaligned(&ids[0])), rank, size);
            control::agree(
                communicator,
                "start NCCL",
                nccl.as_ref().map(|_| Vec::new()).map_err(Clone::clone),
            )?;
            Box::new(nccl?)
        } else {
            Box::new(Mpi(SimpleCommunicator::world()))
        };
        Ok(Self { transport, device, sent: Cell::new(0), world })
    }

    /// This process's number, from zero.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// if cluster.rank() == 0 {
    ///     println!("only one rank says this");
    /// }
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn rank(&self) -> usize {
        self.world.communicator.rank() as usize
    }

    /// The number of ranks.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// assert!(cluster.rank() < cluster.size());
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn size(&self) -> usize {
        self.world.communicator.size() as usize
    }

    /// This rank's device, which holds its shards.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let own = DeviceVec::<f32>::zeros(cluster.device(), 1000)?;
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The bytes that this rank has sent to others so far: data, samples and accumulators. The few dozen that name each step are left out.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// let before = cluster.bytes_sent();
    /// x.reduce(ops::Sum)?;
    /// assert!(cluster.bytes_sent() - before < 8 * cluster.size());
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn bytes_sent(&self) -> usize {
        self.sent.get()
    }

    /// The vector that consists of every rank's `shard`, in the order of the ranks. Shards may have any lengths, zero too.
    ///
    /// ```
    /// # use {warpcraft::prelude::*, warpcraft_cluster::Cluster};
    /// # let cluster = Cluster::new()?;
    /// let x = cluster.shard(DeviceVec::from_slice(cluster.device(), &[3i32, 1, 2])?)?;
    /// assert_eq!(x.len(), 3 * cluster.size());
    /// # Ok::<(), warpcraft::Error>(())
    /// ```
    pub fn shard<T: Pod>(&self, shard: DeviceVec<T>) -> Result<Sharded<'_, T>> {
        let message = format_args!(
            "the shard is on {}, and the cluster on {}; bring it over with `move_to`",
            shard.device(),
            self.device
        );
        let outcome = if *shard.device() == self.device {
            Ok(())
        } else {
            Err(error(ErrorKind::DeviceMismatch, message))
        };
        self.sharded(&format!("shard a vector of {}", type_name::<T>()), outcome.map(|()| shard))
    }

    /// Every rank's `answer` to one step of a call, and this rank's own result of it, unless any has failed. `call` completes "cannot ...",
    /// and has all that the ranks must agree on.
    pub(crate) fn gather<R, A: Pod>(
        &self,
        call: &str,
        outcome: Result<R>,
        answer: impl FnOnce(&R) -> Vec<A>,
    ) -> Result<(R, Vec<Vec<A>>)> {
        let outcome = outcome.and_then(|result| self.device.synchronize().map(|()| result));
        let own = outcome
            .as_ref()
            .map(|result| bytemuck::cast_slice(&answer(result)).to_vec())
            .map_err(Clone::clone);
        self.sent.update(|sent| sent + own.as_ref().map_or(0, Vec::len) * (self.size() - 1));
        let answers = control::agree(&self.world.communicator, call, own)?;
        Ok((
            outcome?,
            answers
                .iter()
                .map(|bytes| bytes.chunks(size_of::<A>()).map(bytemuck::pod_read_unaligned).collect())
                .collect(),
        ))
    }

    /// [`gather`](Self::gather) with no answer.
    pub(crate) fn agree<R>(&self, call: &str, outcome: Result<R>) -> Result<R> {
        self.gather(call, outcome, |_| Vec::<u8>::new()).map(|(result, _)| result)
    }

    /// [`agree`](Self::agree) on a new shard.
    pub(crate) fn sharded<T: Pod>(&self, call: &str, shard: Result<DeviceVec<T>>) -> Result<Sharded<'_, T>> {
        let (shard, lens) = self.gather(call, shard, |shard| vec![shard.len()])?;
        Ok(Sharded::new(self, shard, lens.concat()))
    }

    /// Sends and receives. If that fails the other ranks may be waiting for this one, so it ends the job.
    ///
    /// # Safety
    /// As for [`Transport::exchange`].
    pub(crate) unsafe fn exchange(&self, sends: &[Message], receives: &[Message]) {
        self.sent.update(|sent| sent + sends.iter().map(|(_, bytes)| bytes.len()).sum::<usize>());
        // SAFETY: the messages are borrowed, and each has its partner.
        if let Err(cause) = unsafe { self.transport.exchange(sends, receives) } {
            eprintln!("rank {} ends the job: {cause}", self.rank());
            self.world.communicator.abort(1);
        }
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cluster(rank {} of {} on {})", self.rank(), self.size(), self.device)
    }
}
