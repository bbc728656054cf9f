//! What a pipeline of hashing stencils must give: pad the whole input, then let each stage shrink it.

use crate::kernels::{Bits, hashed};
use ndarray::{ArrayD, Dimension, IxDyn};
use warpcraft::kernel::Stencil;
use warpcraft::prelude::*;

/// The index that stands for `index` on an axis of `len` elements, if one does.
pub fn extended<T>(edge: &Edge<T>, index: isize, len: usize) -> Option<usize> {
    let (len, period) = (len as isize, (2 * len as isize - 2).max(1));
    match edge {
        Edge::Clamp => Some(index.clamp(0, len - 1)),
        Edge::Wrap => Some(index.rem_euclid(len)),
        Edge::Mirror => Some(index.rem_euclid(period).min((-index).rem_euclid(period))),
        _ => (0..len).contains(&index).then_some(index),
    }
    .map(|index| index as usize)
}

/// A stage's reach, and what storing a hash as its output leaves of it.
pub struct Stage(Vec<usize>, fn(u32) -> u32);

pub fn stage<S: Stencil<T, N, Output: Bits>, T, const N: usize>(_: S) -> Stage {
    Stage(S::REACH.into(), |hash| S::Output::from_word(hash).to_word())
}

pub fn run<T: Bits, U: Bits>(input: &ArrayD<T>, edge: Edge<T>, stages: &[Stage]) -> Vec<U> {
    if input.is_empty() {
        return Vec::new();
    }
    let axes = || 0..input.ndim();
    let halo = Vec::from_iter(axes().map(|axis| stages.iter().map(|stage| stage.0[axis]).sum::<usize>()));
    let shape = Vec::from_iter(axes().map(|axis| input.shape()[axis] + 2 * halo[axis]));
    let mut words = ArrayD::from_shape_fn(shape, |index: IxDyn| {
        let inside = |axis| extended(&edge, index[axis] as isize - halo[axis] as isize, input.shape()[axis]);
        match (axes().map(inside).collect::<Option<Vec<_>>>(), edge) {
            (Some(index), _) => input[&index[..]].to_word(),
            (None, Edge::Constant(constant)) => constant.to_word(),
            _ => unreachable!(),
        }
    });
    let mut hashes = words.clone();
    for Stage(reach, stored) in stages {
        // Adds one position of every window at a time.
        let shape = Vec::from_iter(axes().map(|axis| words.shape()[axis] - 2 * reach[axis]));
        hashes = ArrayD::from_elem(shape.clone(), 1);
        for tap in ndarray::indices(Vec::from_iter(reach.iter().map(|reach| 2 * reach + 1))) {
            let tap = tap.slice();
            let shifted =
                words.slice_each_axis(|it| (tap[it.axis.0]..tap[it.axis.0] + shape[it.axis.0]).into());
            hashes.zip_mut_with(&shifted, |hash, &word| *hash = hashed(*hash, word));
        }
        words = hashes.mapv(stored);
    }
    hashes.iter().map(|&hash| U::from_word(hash)).collect()
}
