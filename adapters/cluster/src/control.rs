//! The one exchange that keeps the ranks in step. Before any data moves, each tells all the others which call it is in, and how its
//! own part of that has gone. So all of them take the same way on.

use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use warpcraft::__private::adapters::error;
use warpcraft::ErrorKind::{self, *};
use warpcraft::Result;

/// What a rank says in place of a call once it has dropped its cluster.
const LEAVING: &str = "";

/// A message's status is 0, or one more than the place of its error's kind here. Any other kind travels as the first.
const KINDS: [ErrorKind; 9] =
    [Driver, Shape, DeviceMismatch, OutOfMemory, InvalidArgument, Grid, Unavailable, Ptx, Trap];

struct Message {
    call: String,
    status: u8,
    /// The rank's answer, or its error's text.
    body: Vec<u8>,
}

/// Every rank's message. Each travels as its status, its call, a zero, and its body.
fn gather(world: &SimpleCommunicator, own: Message) -> Vec<Message> {
    let own = [&[own.status], own.call.as_bytes(), &[0], &own.body].concat();
    let mut lens = vec![0; world.size() as usize];
    world.all_gather_into(&(own.len() as i32), &mut lens[..]);
    let starts = Vec::from_iter(lens.iter().scan(0, |end, len| Some(std::mem::replace(end, *end + len))));
    let mut all = vec![0u8; lens.iter().sum::<i32>() as usize];
    world.all_gather_varcount_into(&own[..], &mut PartitionMut::new(&mut all[..], &lens[..], &starts[..]));
    let parse = |(&start, &len): (&i32, &i32)| {
        let (status, rest) = (all[start as usize], &all[start as usize + 1..(start + len) as usize]);
        let (call, body) =
            rest.split_at(rest.iter().position(|&byte| byte == 0).expect("a zero ends the call"));
        Message { call: String::from_utf8_lossy(call).into(), status, body: body[1..].into() }
    };
    starts.iter().zip(&lens).map(parse).collect()
}

/// Every rank's answer, if all are in the same call and none has failed. Otherwise every rank gets the same error.
pub(crate) fn agree(world: &SimpleCommunicator, call: &str, answer: Result<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
    let (status, body) = match answer {
        Ok(body) => (0, body),
        Err(cause) => (
            1 + KINDS.iter().position(|&kind| kind == cause.kind()).unwrap_or(0) as u8,
            cause.to_string().into(),
        ),
    };
    let messages = gather(world, Message { call: call.into(), status, body });
    if let Some(rank) = messages.iter().position(|message| message.call == LEAVING) {
        return Err(error(Unavailable, format_args!("cannot {call}: rank {rank} has left the cluster")));
    }
    if let Some((rank, other)) =
        messages.iter().enumerate().find(|(_, message)| message.call != messages[0].call)
    {
        return Err(error(
            InvalidArgument,
            format_args!(
                "the ranks disagree: rank 0 would {}, and rank {rank} would {}",
                messages[0].call, other.call
            ),
        ));
    }
    if let Some((rank, failed)) = messages.iter().enumerate().find(|(_, message)| message.status > 0) {
        return Err(error(
            KINDS[usize::from(failed.status) - 1],
            format_args!("on rank {rank}: {}", String::from_utf8_lossy(&failed.body)),
        ));
    }
    Ok(messages.into_iter().map(|message| message.body).collect())
}

/// Fails each further call of the other ranks, until they have all left too.
pub(crate) fn leave(world: &SimpleCommunicator) {
    while !gather(world, Message { call: LEAVING.into(), status: 0, body: Vec::new() })
        .iter()
        .all(|message| message.call == LEAVING)
    {}
}
