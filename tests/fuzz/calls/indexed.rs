//! Moves of elements and rows by index.

use super::picked;
use crate::case::Case;
use crate::number::{Plain, equal};
use crate::operand::{Element, Operand, same_bits};
use rand::prelude::*;
use warpcraft::kernel::AtomicNumber;
use warpcraft::prelude::*;
use warpcraft::{IndexType, Result};

/// Indices into the first axis of a table.
struct Picks<I: Element> {
    table: Vec<usize>,
    indices: Operand<I>,
    /// The shape of what they pick, and each of its elements' row-major index in the table.
    shape: Vec<usize>,
    places: Vec<usize>,
}

fn picks<I: Plain>(case: &mut Case, distinct: bool) -> Result<Picks<I>> {
    let (rank, most) = (case.pick(&[0, 0, 1, 2]), case.up_to(case.size));
    let row = case.shape_of(rank, most);
    let row_len = row.iter().product::<usize>();
    // An empty row has strides too.
    let most = case.size / row.iter().map(|&len| len.max(1)).product::<usize>();
    let rows = if case.rng.random() { most } else { case.up_to(most) };
    let rank = case.pick(&[1, 1, 2]);
    let shape = case.shape_of(rank, if distinct { rows } else { most });
    let count = shape.iter().product();
    let chosen = match distinct {
        true => rand::seq::index::sample(&mut case.rng, rows, count).into_vec(),
        false => (0..count).map(|_| case.rng.random_range(0..rows)).collect(),
    };
    Ok(Picks {
        table: [&[rows], &row[..]].concat(),
        indices: case.holding(&shape, &Vec::from_iter(chosen.iter().map(|&row| I::of_whole(row as i128))))?,
        shape: [shape, row].concat(),
        places: chosen.iter().flat_map(|row| row * row_len..(row + 1) * row_len).collect(),
    })
}

pub fn gather<T: Element, I: Plain + IndexType>(case: &mut Case) -> Result<()> {
    let Picks { table, indices, shape, places } = picks::<I>(case, false)?;
    let x = case.input::<T>(&table, Case::bits)?;
    case.either(
        (&shape, &picked(&x.values, &places), same_bits),
        || x.view().gather(indices.view()),
        |out| x.view().gather_into(indices.view(), out),
    )
}

pub fn scatter<T: Element, I: Plain + IndexType>(case: &mut Case) -> Result<()> {
    let Picks { table, indices, shape, places } = picks::<I>(case, true)?;
    let (mut x, values) = (case.output::<T>(&table)?, case.input(&shape, Case::bits)?);
    let mut wanted = x.values.clone();
    places.iter().zip(&values.values).for_each(|(&place, &value)| wanted[place] = value);
    x.view_mut().scatter(indices.view(), values.view())?;
    x.expect(&wanted, same_bits)
}

pub fn scatter_add<T: Plain + AtomicNumber, I: Plain + IndexType>(case: &mut Case) -> Result<()> {
    let Picks { table, indices, shape, places } = picks::<I>(case, false)?;
    let (mut x, values) = (case.in_place::<T>(&table, Case::summable)?, case.input(&shape, Case::summable)?);
    let mut wanted = x.values.clone();
    for (&place, &value) in places.iter().zip(&values.values) {
        wanted[place] = wanted[place].with(value, |a, b| a + b, |a, b| a + b);
    }
    x.view_mut().scatter_add(indices.view(), values.view())?;
    x.expect(&wanted, equal)
}
