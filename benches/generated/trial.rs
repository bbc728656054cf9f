//! Runs one case: ours, then each peer on the same inputs. Each peer's result is compared with ours.

use crate::arena::{Arena, Place, lay_out};
use crate::case::{Array, Case, Contents, Outcome, Plain};
use crate::element::{bits_type, index_type};
use crate::kernels::{Fill, compare};
use crate::peers::Peer;
use crate::timing::median_ms;
use std::marker::PhantomData;
use std::time::Instant;
use warpcraft::Result;
use warpcraft::prelude::*;

/// On a GPU, cases of up to this many bytes are checked against plain Rust too, and so are those that no peer took.
const PLAINLY_CHECKED: usize = 1 << 24;

pub struct Trial<'a> {
    arena: &'a mut Arena,
    case: &'a Case,
    /// The places of the arrays for our call, and for the peers', which have outputs of their own.
    ours: Vec<Place>,
    theirs: Vec<Place>,
    end: usize,
}

impl<'a> Trial<'a> {
    /// Lays out a case, unless it does not fit.
    pub fn new(arena: &'a mut Arena, case: &'a Case, skews: &[usize]) -> Option<Self> {
        let (inputs, mut end) = (case.arrays.iter().filter(|array| !array.is_output()).count(), 0);
        let ours = lay_out(&case.arrays, skews, &mut end);
        let theirs = [&ours[..inputs], &lay_out(&case.arrays[inputs..], &skews[inputs..], &mut end)].concat();
        (end <= arena.bytes).then_some(Self { arena, case, ours, theirs, end })
    }

    pub fn fill_inputs(&mut self, seed: u64) -> Result<()> {
        let mut arrays = self.arena.lend(&self.ours);
        for (number, &Array { kind, len, ref contents }) in (0..).zip(&self.case.arrays) {
            match *contents {
                Contents::Drawn(pattern, [width, scale, shift]) => bits_type!(kind, B => {
                    let (kind, pattern, len, seed) = (kind as u32, pattern as u32, len as u64, seed ^ number << 40);
                    arrays.take::<B>().fill_with(Fill { kind, pattern, seed, len, width, scale, shift, bits: PhantomData::<B> })?
                }),
                Contents::Listed(ref offsets) => index_type!(kind, I => {
                    arrays.take::<I>().copy_from(&Vec::from_iter(offsets.iter().map(|&offset| offset as I))[..])?
                }),
                _ => break,
            }
        }
        Ok(())
    }

    /// Our time in milliseconds.
    pub fn time_ours(&mut self) -> Outcome<f64> {
        let (device, Self { arena, case, ours, .. }) = (self.arena.device.clone(), self);
        spoil(arena, case, ours)?;
        let mut finish = None;
        let ms = median_ms(|| {
            finish = None;
            prepare(arena, case, ours)?;
            let arrays = arena.lend(ours);
            Ok(device.time(|| (case.calls.ours)(arrays).map(|end| finish = Some(end)))?.as_secs_f64() * 1e3)
        })?;
        finish.map_or(Ok(()), |finish| finish(arena.lend(ours)))?;
        Ok(ms)
    }

    /// Each peer's time, the fastest first. On the CPU the peers are the plain forms. It fails if any result differs from ours.
    pub fn time_peers(&mut self, peers: &mut [Peer]) -> Outcome<Vec<(String, f64)>> {
        let mut times = Vec::new();
        for peer in peers {
            for way in 0.. {
                spoil(self.arena, self.case, &self.theirs)?;
                self.arena.device.synchronize()?;
                let Some((library, ms)) = peer.ask(way, self.case, &self.theirs)? else { break };
                self.compare(&library)?;
                times.push((library, ms));
            }
        }
        spoil(self.arena, self.case, &self.theirs)?;
        if !self.arena.device.is_gpu() {
            for (library, plain) in &self.case.calls.plain {
                times.push((
                    (*library).into(),
                    median_ms(|| run_plain(self.arena, self.case, plain, &self.theirs))?,
                ));
                self.compare(library)?;
            }
        } else if times.is_empty() || self.end <= PLAINLY_CHECKED {
            self.run_plain_on_copy()?;
            self.compare("plain Rust")?;
        }
        times.sort_by(|a, b| a.1.total_cmp(&b.1));
        Ok(times)
    }

    fn run_plain_on_copy(&mut self) -> Outcome<()> {
        let (mut host, all) = (Arena::new(&Device::cpu(), self.end)?, [Place { offset: 0, bytes: self.end }]);
        self.arena.lend(&all).take::<u8>().copy_to(host.lend_on_host(&all).take::<u8>())?;
        run_plain(&mut host, self.case, &self.case.calls.plain[0].1, &self.theirs)?;
        Ok(self.arena.lend(&all).take::<u8>().copy_from(&*host.lend_on_host(&all).take::<u8>())?)
    }

    fn compare(&mut self, library: &str) -> Outcome<()> {
        let device = &self.arena.device.clone();
        let is_compared = |array: &Array| array.is_output() && !matches!(array.contents, Contents::Unchecked);
        for (number, array) in self.case.arrays.iter().enumerate().filter(|(_, array)| is_compared(array)) {
            let (places, mut found) =
                ([self.ours[number], self.theirs[number]], DeviceVec::from_slice(device, &[0, u64::MAX])?);
            let (mut arrays, grid) =
                (self.arena.lend(&places), Grid::new(array.len.div_ceil(4096).min(4096), 256));
            bits_type!(array.kind, B => {
                let (ours, theirs) = (arrays.take::<B>(), arrays.take::<B>());
                compare::<B>::launch(device, grid, &ours, &theirs, array.kind as u32, self.case.tolerance, &mut found)?;
                if let [count @ (1..), first] = found.to_vec()?[..] {
                    let at = first as usize..=first as usize;
                    let (ours, theirs) = (ours.slice(at.clone())?.to_vec()?[0], theirs.slice(at)?.to_vec()?[0]);
                    return Err(format!(
                        "{count} results in array {number} differ from those of {library}; at {first} our bits are {ours:#x}, and its {theirs:#x}"
                    ).into());
                }
            });
        }
        Ok(())
    }
}

/// Overwrites the outputs, so that none keeps an earlier result.
fn spoil(arena: &mut Arena, case: &Case, places: &[Place]) -> Result<()> {
    let mut outputs = case.arrays.iter().zip(places).filter(|(array, _)| array.is_output());
    outputs.try_for_each(|(_, &place)| arena.lend(&[place]).take::<u8>().fill(0x5a))
}

/// Gives the outputs that are changed in place their first contents.
fn prepare(arena: &mut Arena, case: &Case, places: &[Place]) -> Result<()> {
    case.arrays.iter().zip(places).try_for_each(|(array, &place)| match array.contents {
        Contents::Zeros => arena.lend(&[place]).take::<u8>().fill(0),
        Contents::CopyOf(input) => {
            let places = [places[input], place];
            let mut arrays = arena.lend(&places);
            let from = arrays.take::<u8>();
            arrays.take::<u8>().copy_from(&from)
        }
        _ => Ok(()),
    })
}

/// The milliseconds of one run of a plain form.
fn run_plain(arena: &mut Arena, case: &Case, plain: &Plain, places: &[Place]) -> Outcome<f64> {
    prepare(arena, case, places)?;
    let start = Instant::now();
    plain(arena.lend_on_host(places));
    Ok(start.elapsed().as_secs_f64() * 1e3)
}
