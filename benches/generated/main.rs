//! Draws workloads from a seed, times each beside its peers on the same data, and checks every result.

mod arena;
mod case;
mod chart;
mod draw;
mod element;
mod families;
mod kernels;
mod peers;
mod report;
mod timing;
mod trial;

use arena::{Arena, Place};
use case::Outcome;
use draw::Draw;
use families::Family;
use indicatif::{ProgressBar, ProgressStyle};
use peers::Peer;
use report::Row;
use std::process::ExitCode;
use trial::Trial;
use warpcraft::prelude::*;

const USAGE: &str = "usage: scripts/bench [OPTION...] [WORD...]
  --seed N            which cases to draw; without it, new ones
  --cases N           how many of each family
  --sizes LOW HIGH    their lengths, as powers of ten from 2 to 9
  --worst N           how many of the worst to print
  --table FILE        where to write every case, as tab-separated values
  --chart FILE        where to draw the README's chart, as SVG
  WORD                run only the families whose names hold one of these
It fails if a result is wrong, or if a target is missed on a GPU. `scripts/bench fixed --help` has the fixed workloads.";

struct Options {
    seed: u64,
    cases: usize,
    sizes: [f64; 2],
    worst: usize,
    table: Option<String>,
    chart: Option<String>,
    words: Vec<String>,
}

fn options(device: &Device) -> Option<Options> {
    let sizes = [3.0, if device.is_gpu() { 9.0 } else { 7.5 }];
    let seed = rand::random::<u32>().into();
    let mut options =
        Options { seed, cases: 24, sizes, worst: 20, table: None, chart: None, words: Vec::new() };
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--seed" => options.seed = arguments.next()?.parse().ok()?,
            "--cases" => options.cases = arguments.next()?.parse().ok()?,
            "--sizes" => options.sizes = [arguments.next()?.parse().ok()?, arguments.next()?.parse().ok()?],
            "--worst" => options.worst = arguments.next()?.parse().ok()?,
            "--table" => options.table = Some(arguments.next()?),
            "--chart" => options.chart = Some(arguments.next()?),
            // Cargo adds this one.
            word if families::ALL.iter().any(|family| family.name.contains(word)) => {
                options.words.push(argument)
            }
            _ => return None,
        }
    }
    [2.0, options.sizes[0], options.sizes[1], 9.0].is_sorted().then_some(options)
}

struct Run {
    options: Options,
    /// They map the arena, so they end first.
    peers: Vec<Peer>,
    arena: Arena,
    /// Bytes read and written a millisecond by a device-to-device copy.
    copy_rate: f64,
}

impl Run {
    fn new(device: &Device, options: Options) -> Outcome<Self> {
        let wanted = (60.0 * 10f64.powf(options.sizes[1])) as usize + (1 << 20);
        // The rest is for our scratch and the peers'.
        let mut arena = Arena::new(device, wanted.min(device.free_memory()? / 4))?;
        if device.is_gpu() {
            timing::stay_on_one_core();
        }
        let peers = arena.handle()?.map(peers::start).unwrap_or_default();
        let bytes = (arena.bytes / 2).min(1 << 30) & !511;
        let halves = [0, bytes].map(|offset| Place { offset, bytes });
        let mut arrays = arena.lend(&halves);
        let (mut from, mut to) = (arrays.take::<u32>(), arrays.take::<u32>());
        from.fill_uniform(0..u32::MAX, 0)?;
        let ms = timing::median_ms(|| Ok(device.time(|| to.copy_from(&from))?.as_secs_f64() * 1e3))?;
        Ok(Self { options, peers, arena, copy_rate: 2.0 * bytes as f64 / ms })
    }

    /// Draws one case of a family and runs it. A case that does not fit the arena is drawn again at half its length.
    fn row(&mut self, family: &Family, number: usize) -> Outcome<Row> {
        let Options { seed, cases, sizes, .. } = self.options;
        let seed =
            family.name.bytes().fold(seed, |seed, byte| seed.wrapping_mul(257).wrapping_add(byte.into()));
        let seed = seed.wrapping_mul(1 << 20 | 1).wrapping_add(number as u64);
        let mut halvings = 0;
        loop {
            let mut draw = Draw::new(seed, [number, cases], sizes);
            draw.len >>= halvings;
            halvings += 1;
            let case = (family.draw)(&mut draw);
            let skews = draw.skews(case.arrays.len());
            let Some(mut trial) = Trial::new(&mut self.arena, &case, &skews) else { continue };
            let name = case.name()
                + &if skews.iter().any(|&skew| skew > 0) { format!(" at {skews:?}") } else { String::new() };
            let mut time = || -> Outcome<_> {
                trial.fill_inputs(seed)?;
                Ok((trial.time_ours()?, trial.time_peers(&mut self.peers)?))
            };
            let (ms, peers) = time().map_err(|error| format!("{name}: {error}"))?;
            let copy_ms = case.bytes as f64 / self.copy_rate;
            return Ok(Row { family: family.name, name, target: case.target, ms, copy_ms, peers });
        }
    }
}

fn main() -> Outcome<ExitCode> {
    let device = Device::best()?;
    let Some(options) = options(&device) else {
        eprintln!("{USAGE}\nThe families are: {}.", families::ALL.map(|family| family.name).join(", "));
        return Ok(ExitCode::from(2));
    };
    let is_chosen = |family: &&Family| {
        options.words.is_empty() || options.words.iter().any(|word| family.name.contains(word))
    };
    let chosen = families::ALL.iter().filter(is_chosen);
    let cases =
        Vec::from_iter(chosen.flat_map(|family| (0..options.cases).map(move |number| (family, number))));
    let mut run = Run::new(&device, options)?;
    println!("{device}, seed {}. Copy speed is {:.0} GB/s.\n", run.options.seed, run.copy_rate / 1e6);

    let progress = ProgressBar::new(cases.len() as u64)
        .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")?);
    let (mut rows, mut failures) = (Vec::new(), 0);
    for (family, number) in progress.wrap_iter(cases.into_iter()) {
        progress.set_message(family.name);
        match run.row(family, number) {
            Ok(row) => rows.push(row),
            Err(error) => {
                failures += 1;
                progress.suspend(|| println!("FAILED {error}"));
            }
        }
        if let Some(path) = &run.options.table {
            std::fs::write(path, report::table(&rows))
                .map_err(|error| format!("cannot write {path}: {error}"))?;
        }
    }
    progress.finish_and_clear();

    let (summary, misses) = report::summary(&rows, run.options.worst)?;
    println!(
        "{summary}\n{} cases were checked, {failures} failed, and {misses} targets were missed.",
        rows.len() + failures
    );
    if let Some(path) = &run.options.chart {
        chart::draw(path, device.name(), &rows).map_err(|error| format!("cannot draw {path}: {error}"))?;
    }
    Ok(if failures > 0 || misses > 0 && device.is_gpu() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
