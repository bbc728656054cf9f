//! One live block: its threads, its shared memory, and the points at which its threads meet.

use crate::counters::Requests;
use crate::order::{Known, ThreadOrder, Time};
use crate::shadow::{Shadow, Stamp};
use std::collections::VecDeque;
use std::mem::{MaybeUninit, take};
use std::panic::Location;

/// What a lane brings to a warp-wide instruction.
#[derive(Clone, Copy)]
pub(crate) enum Offer {
    Sync,
    Match(u64),
    Shuffle { source: u32, from: *const u8, to: *mut u8, size: usize },
}

impl Offer {
    fn pairs_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Shuffle { size, .. }, Self::Shuffle { size: theirs, .. }) => size == theirs,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) enum State {
    #[default]
    Running,
    AtBarrier(&'static Location<'static>),
    InWarp(&'static Location<'static>, u32, Offer),
    Exited,
}

#[derive(Default)]
pub(crate) struct Thread {
    pub(crate) state: State,
    /// The result of its last barrier or match.
    pub(crate) answer: u32,
    pub(crate) order: ThreadOrder,
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Chunk(MaybeUninit<[u8; 16]>);

pub(crate) struct Block {
    pub(crate) id: u64,
    pub(crate) threads: Vec<Thread>,
    pub(crate) ready: VecDeque<usize>,
    pub(crate) exited: usize,
    pub(crate) shadow: Shadow,
    pub(crate) requests: Requests,
    /// When the last barrier opened, and what any thread knew by then.
    pub(crate) barrier_time: Time,
    pub(crate) known: Known,
    shared: Vec<Chunk>,
    at_barrier: usize,
    yes_votes: u32,
    /// For each warp, the lanes that wait in a warp-wide instruction.
    in_warp: Vec<u32>,
}

pub(crate) fn lanes(mask: u32) -> impl Iterator<Item = usize> {
    (0..32).filter(move |lane| mask >> lane & 1 == 1)
}

impl Block {
    pub(crate) fn new(id: u64, threads: usize, shared_bytes: usize) -> Self {
        Self {
            id,
            threads: (0..threads).map(|_| Thread::default()).collect(),
            ready: VecDeque::with_capacity(threads),
            exited: 0,
            shadow: Shadow::default(),
            requests: Requests::default(),
            barrier_time: 0,
            known: Known::default(),
            shared: vec![Chunk(MaybeUninit::new([0xa5; 16])); shared_bytes.div_ceil(16)],
            at_barrier: 0,
            yes_votes: 0,
            in_warp: vec![0; threads.div_ceil(32)],
        }
    }

    pub(crate) fn shared(&mut self) -> *mut u8 {
        self.shared.as_mut_ptr().cast()
    }

    /// Makes every thread ready, in an order that `shuffle` decides.
    pub(crate) fn wake_all(&mut self, shuffle: usize) {
        let count = self.threads.len();
        let span = count.next_power_of_two();
        self.ready.extend((0..span).map(|i| i ^ (shuffle % span)).filter(|&thread| thread < count));
    }

    pub(crate) fn happens_before(&self, old: &Stamp, thread: usize) -> bool {
        let (order, other) = (&self.threads[thread].order, usize::from(old.thread));
        let met =
            || other / 32 == thread / 32 && order.met.as_ref().is_some_and(|met| old.time < met[other % 32]);
        old.block == self.id && (old.time < self.barrier_time || other == thread || met())
            || [&self.known, &order.known].iter().any(|known| known.covers(old.block, old.thread, old.time))
    }

    /// Parks a thread at a barrier, and says whether the whole block is now there.
    pub(crate) fn arrive(&mut self, thread: usize, site: &'static Location<'static>, vote: bool) -> bool {
        self.threads[thread].state = State::AtBarrier(site);
        self.yes_votes += u32::from(vote);
        self.at_barrier += 1;
        self.at_barrier == self.threads.len()
    }

    /// Lets the block go on, unless its threads wait at different barriers; that leaves it stuck.
    pub(crate) fn open_barrier(&mut self, site: &'static Location<'static>, now: Time, shuffle: usize) {
        let here = |thread: &Thread| matches!(thread.state, State::AtBarrier(at) if std::ptr::eq(at, site) || at == site);
        if self.threads.iter().all(here) {
            let votes = take(&mut self.yes_votes);
            for thread in &mut self.threads {
                (thread.state, thread.answer) = (State::Running, votes);
                self.known.join(&take(&mut thread.order.known));
            }
            (self.at_barrier, self.barrier_time) = (0, now);
            self.wake_all(shuffle);
        }
    }

    /// The lanes that exist in a thread's warp.
    pub(crate) fn lanes_of(&self, thread: usize) -> u32 {
        u32::MAX >> 32usize.saturating_sub(self.threads.len() - thread / 32 * 32)
    }

    /// Parks a lane in a warp-wide instruction, and carries it out once every lane of the mask is there.
    pub(crate) fn offer(
        &mut self,
        thread: usize,
        site: &'static Location<'static>,
        mask: u32,
        offer: Offer,
        now: Time,
    ) {
        let first = thread / 32 * 32;
        self.threads[thread].state = State::InWarp(site, mask, offer);
        self.in_warp[thread / 32] |= 1 << (thread % 32);
        if self.in_warp[thread / 32] & mask != mask {
            return;
        }
        let warp = &mut self.threads[first..];
        let mut offers = [Offer::Sync; 32];
        for lane in lanes(mask) {
            match warp[lane].state {
                State::InWarp(_, theirs, other) if theirs == mask && other.pairs_with(&offer) => {
                    offers[lane] = other
                }
                _ => return,
            }
        }
        let (mut known, mut met) = (Known::default(), [0; 32]);
        if matches!(offer, Offer::Sync) {
            for (lane, order) in lanes(mask).map(|lane| (lane, &warp[lane].order)) {
                known.join(&order.known);
                order
                    .met
                    .iter()
                    .flat_map(|theirs| theirs.iter())
                    .zip(&mut met)
                    .for_each(|(&time, met)| *met = time.max(*met));
                met[lane] = now;
            }
        }
        for lane in lanes(mask) {
            let me = &mut warp[lane];
            match offers[lane] {
                Offer::Sync => {
                    **me.order.met.get_or_insert_default() = met;
                    me.order.known = known.clone();
                }
                Offer::Match(key) => {
                    let same = |other: usize| matches!(offers[other], Offer::Match(theirs) if theirs == key);
                    me.answer = (0..32).fold(0, |peers, other| peers | u32::from(same(other)) << other);
                }
                Offer::Shuffle { source, to, size, .. } => {
                    if let Offer::Shuffle { from, .. } = offers[source as usize] {
                        // SAFETY: both lanes are parked in `hooks::shuffle`, whose frames own these
                        // distinct slots, and `pairs_with` showed that both have `size` bytes.
                        unsafe { to.copy_from_nonoverlapping(from, size) };
                    }
                }
            }
            me.state = State::Running;
            self.ready.push_back(first + lane);
        }
        self.in_warp[thread / 32] &= !mask;
    }

    /// Explains why no thread can go on: a thread that waits, what for, and a thread that will not come.
    pub(crate) fn why_stuck(&self) -> (usize, String, usize, String) {
        let state = |thread: usize| self.threads[thread].state;
        let all = || 0..self.threads.len();
        let in_warp = all().find(|&thread| matches!(state(thread), State::InWarp(..)));
        let waiter =
            in_warp.or_else(|| all().find(|&thread| !matches!(state(thread), State::Exited))).unwrap_or(0);
        let absent = all().find(|&other| match (state(waiter), state(other)) {
            (State::InWarp(_, mask, _), _) if other / 32 != waiter / 32 || mask >> (other % 32) & 1 == 0 => {
                false
            }
            (State::InWarp(_, mask, offer), State::InWarp(_, theirs, other)) => {
                mask != theirs || !offer.pairs_with(&other)
            }
            (State::AtBarrier(site), State::AtBarrier(theirs)) => site != theirs,
            _ => true,
        });
        let describe = |thread: usize| match state(thread) {
            State::AtBarrier(site) => format!("waits at the barrier at {site}"),
            State::InWarp(site, mask, offer) => {
                let what = match offer {
                    Offer::Sync => "warp sync",
                    Offer::Match(_) => "vote",
                    Offer::Shuffle { .. } => "shuffle",
                };
                format!("waits for lanes {mask:#010x} in the {what} at {site}")
            }
            State::Running | State::Exited => "has left the kernel".into(),
        };
        let absent = absent.unwrap_or(waiter);
        (waiter, describe(waiter), absent, describe(absent))
    }
}
