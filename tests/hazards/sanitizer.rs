//! Each kernel of the library, on inputs that are small enough for compute-sanitizer's racecheck:
//!
//! ```sh
//! WARPCRAFT_DEVICE=cuda:0 compute-sanitizer --tool racecheck dist/tests/hazards sanitizer::
//! ```

use crate::common::*;
use crate::table::{self, OF_FLOATS, OF_OPS};
use crate::trial::{Placing, Trial};
use warpcraft::__private::Limits;

/// The plans for large inputs start early.
fn small(limits: &mut Limits) {
    (limits.multiprocessors, limits.tuning.finish_from, limits.tuning.small_below) = (2, 0, 0);
}

#[test]
fn every_algorithm() {
    for device in limited_devices(small) {
        table::run(&Trial::new(&device, [64, 68], Placing::Aligned), OF_FLOATS.iter().chain(OF_OPS));
    }
}

#[test]
fn the_kernels_for_long_rows() {
    let names = ["sort of", "sort_pairs", "sort_by", "reduce", "scan of", "top_k"];
    for device in limited_devices(small) {
        let algorithms = OF_FLOATS
            .iter()
            .chain(OF_OPS)
            .filter(|(name, _)| names.iter().any(|part| name.starts_with(part)));
        table::run(&Trial::new(&device, [2, 17_001], Placing::Aligned), algorithms);
    }
}
