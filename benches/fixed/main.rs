//! Times the workloads that no seed draws: users' code, expressions, large sorts, launches, transfers and builds. It checks every
//! result that it times.

mod builds;
mod case;
mod formulas;
mod host;
mod kernels;
mod peers;
mod report;
mod rows;
mod rust_cuda;
mod sorts;
mod stencils;
mod transfers;
mod vectors;

use case::{Element, Outcome, Timing};
use indicatif::{ProgressBar, ProgressStyle};
use report::Row;
use warpcraft::prelude::*;

const SMALLEST_SIZE: u32 = 16;
const FULL_SIZE: u32 = 28;
const USAGE: &str = "usage: scripts/bench fixed [--size LOG2] [--no-peers] [--table FILE] [WORD...]
  --size LOG2   the elements of a workload, as an even power of two from 16 to 30
  --table FILE  where to write the rows, as tab-separated values
  WORD          run only the workloads whose names hold one of these";

struct Options {
    size: u32,
    peers: bool,
    table: Option<String>,
    words: Vec<String>,
}

fn options(device: &Device) -> Option<Options> {
    let mut options = Options {
        size: if device.is_gpu() { FULL_SIZE } else { 20 },
        peers: true,
        table: None,
        words: Vec::new(),
    };
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--size" => {
                options.size = arguments
                    .next()?
                    .parse()
                    .ok()
                    .filter(|size: &u32| (SMALLEST_SIZE..=30).contains(size) && size.is_multiple_of(2))?
            }
            "--table" => options.table = Some(arguments.next()?),
            "--no-peers" => options.peers = false,
            // Cargo adds this one.
            word if !word.starts_with('-') => options.words.push(argument),
            _ => return None,
        }
    }
    Some(options)
}

/// Bytes read and written a millisecond by a device-to-device copy.
fn copy_rate(device: &Device, len: usize) -> Outcome<f64> {
    let (from, mut to) = (f32::input(device, len)?, DeviceVec::zeros(device, len)?);
    Ok(8.0 * len as f64 / case::time(device, || to.copy_from(&from))?)
}

fn main() -> Outcome<()> {
    let device = Device::best()?;
    if std::env::args().any(|argument| argument == host::FIRST_SORT) {
        return host::first_sort(&device);
    }
    if let Some(what) = std::env::args().skip_while(|argument| argument != formulas::FIRST_USE).nth(1) {
        return formulas::first_use(&device, what == "softmax");
    }
    let Some(options) = options(&device) else {
        eprintln!("{USAGE}");
        std::process::exit(2);
    };
    let len = 1 << options.size;
    let all = [
        vectors::cases(len),
        sorts::cases(len, &device),
        formulas::cases(len, &device),
        rows::cases(len),
        stencils::cases(len, options.peers),
        rust_cuda::cases(len, &device, options.peers),
        host::cases(len, &device),
        transfers::cases(len, &device),
        // They take minutes at any size.
        if options.size > SMALLEST_SIZE { builds::cases() } else { Vec::new() },
    ]
    .into_iter()
    .flatten();
    let cases = Vec::from_iter(all.filter(|case| {
        options.words.is_empty() || options.words.iter().any(|word| case.name.contains(word))
    }));

    let progress = ProgressBar::new(cases.len() as u64)
        .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")?);
    let jobs = Vec::from_iter(cases.iter().filter_map(|case| case.job.as_deref()));
    let (times, missing) = if options.peers && device.is_gpu() && !jobs.is_empty() {
        peers::run(&jobs, &progress)
    } else {
        Default::default()
    };
    let (copy_rate, mut rows) = (copy_rate(&device, len)?, Vec::new());
    for case in progress.wrap_iter(cases.iter()) {
        progress.set_message(case.name.clone());
        let Timing(ms, own_peer) = (case.run)(&device).map_err(|error| format!("{}: {error}", case.name))?;
        let mut peers = Vec::from_iter(
            case.job.as_ref().and_then(|job| times.get(job)).into_iter().flatten().cloned().chain(own_peer),
        );
        peers.sort_by(|a, b| a.1.total_cmp(&b.1));
        rows.push(Row { case, ms, peers });
    }
    progress.finish_and_clear();

    println!(
        "{device}, 2^{} elements. Copy speed is {:.0} GB/s. Every result was checked.\n",
        options.size,
        copy_rate / 1e6
    );
    let table = report::print(&rows, copy_rate, device.is_gpu() && options.size == FULL_SIZE);
    missing.iter().for_each(|line| println!("{line}"));
    if let Some(path) = &options.table {
        std::fs::write(path, table).map_err(|error| format!("cannot write {path}: {error}"))?;
    }
    Ok(())
}
