//! Maps, fills, stencils and whatever only moves elements.

use crate::common::*;
use crate::kernels::{Corner, Strict, Within, real};
use crate::trial::{Trial, call};
use rand::prelude::*;
use warpcraft::prelude::*;
use warpcraft::{Number, Result};

pub fn map<T: Number>(t: &Trial) -> Result<()> {
    let (a, b) = (t.amounts::<T>(), t.amounts::<T>());
    let sums = Vec::from_iter(a.iter().zip(&b).map(|(&a, &b)| a + b));
    let (mut x, y, mut out) = (t.matrix(&a)?, t.matrix(&b)?, t.output::<T>(&t.shape)?);
    call!(t, x, y => out; zip((x.view(), y.view())).map_into(ops::Add, out.view_mut()))?;
    out.assert_holds(&sums);
    call!(t, y => x; zip((x.view_mut(), y.view())).map_in_place(ops::Add))?;
    x.assert_holds(&sums);
    assert!(
        call!(t, y =>; y.view().cast::<u32>())?.to_vec()?.into_iter().eq(b.iter().map(|b| b.cast::<u32>()))
    );
    Ok(())
}

pub fn map_by_op(t: &Trial) -> Result<()> {
    let words = t.words();
    let (mut x, wanted) = (t.matrix(&words)?, Vec::from_iter(words.iter().map(|word| word >> 28)));
    assert_same_bits(&call!(t, x =>; x.view().map(Strict))?.to_vec()?, &wanted);
    call!(t, => x; x.view_mut().map_in_place(Strict))?;
    x.assert_holds(&wanted);
    Ok(())
}

pub fn fill<T: Number>(t: &Trial) -> Result<()> {
    let (mut x, mut wide, range) = (t.output::<T>(&t.shape)?, t.output(&t.shape)?, T::ONE..50u8.cast());
    call!(t, => x; x.view_mut().fill(T::ONE))?;
    x.assert_holds(&vec![T::ONE; t.len()]);
    call!(t, => wide; wide.view_mut().fill([T::ONE; 3]))?;
    wide.assert_holds(&vec![[T::ONE; 3]; t.len()]);

    // A seed gives the same numbers on any device and in any layout.
    let mut plain = DeviceVec::zeros(&Device::cpu(), t.len())?;
    plain.fill_uniform(range.clone(), 7)?;
    call!(t, => x; x.view_mut().fill_uniform(range.clone(), 7))?;
    x.assert_holds(&plain.to_vec()?);
    assert!(x.read().iter().all(|x| range.contains(x)));
    Ok(())
}

pub fn generate(t: &Trial) -> Result<()> {
    let (mut x, wanted) = (t.output::<u32>(&t.shape)?, Vec::from_iter(0..t.len() as u32));
    call!(t, => x; x.view_mut().fill_with(Within(t.shape)))?;
    x.assert_holds(&wanted);
    assert_same_bits(
        &call!(t, =>; DeviceArray::from_fn(&t.device, t.shape, Within(t.shape)))?.to_vec()?,
        &wanted,
    );
    let mut grown = call!(t, =>; DeviceVec::<u32>::arange(&t.device, t.len()))?;
    call!(t, =>; grown.resize(t.len() + 2, 9))?;
    assert_same_bits(&grown.to_vec()?, &[&wanted[..], &[9, 9]].concat());
    Ok(())
}

pub fn transpose<T: Number>(t: &Trial) -> Result<()> {
    let (values, [rows, columns]) = (t.keys::<T>(), t.shape);
    let (mut x, mut out) = (t.matrix(&values)?, t.output::<T>(&[columns, rows])?);
    let wanted = picked(&values, &super::lanes(t, 0).concat());
    call!(t, x => out; x.view().transpose_into(out.view_mut()))?;
    out.assert_holds(&wanted);
    assert_same_bits(&call!(t, out =>; out.view().permute([1, 0]))?.to_vec()?, &values);
    assert_same_bits(&call!(t, x =>; x.view().to_vec())?, &values);
    call!(t, => x; x.view_mut().copy_from(&wanted))?;
    x.assert_holds(&wanted);
    Ok(())
}

pub fn reverse<T: Number>(t: &Trial) -> Result<()> {
    let (mut a, mut b) = (t.keys::<T>(), t.words());
    let (mut x, mut y) = (t.matrix(&a)?, t.matrix(&b)?);
    call!(t, => x, y; zip((x.view_mut(), y.view_mut())).reverse())?;
    a.reverse();
    b.reverse();
    x.assert_holds(&a);
    y.assert_holds(&b);
    Ok(())
}

/// Shuffles the rows, and puts them back.
pub fn gather_and_scatter<T: Number>(t: &Trial) -> Result<()> {
    let (values, mut order) = (t.keys::<T>(), Vec::from_iter(0..t.shape[0] as u64));
    order.shuffle(&mut rng(t.seed()));
    let rows = super::lanes(t, 1);
    let wanted = Vec::from_iter(order.iter().flat_map(|&row| picked(&values, &rows[row as usize])));
    let (x, indices) = (t.matrix(&values)?, t.vector(&order)?);
    let (mut out, mut back) = (t.output::<T>(&t.shape)?, t.output::<T>(&t.shape)?);
    assert_same_bits(&call!(t, x, indices =>; x.view().gather(indices.view()))?.to_vec()?, &wanted);
    call!(t, x, indices => out; x.view().gather_into(indices.view(), out.view_mut()))?;
    out.assert_holds(&wanted);
    call!(t, out, indices => back; back.view_mut().scatter(indices.view(), out.view()))?;
    back.assert_holds(&values);
    Ok(())
}

pub fn scatter_add(t: &Trial) -> Result<()> {
    let (places, amounts, mut wanted) = (t.amounts::<u32>(), t.amounts::<u32>(), [1; 128]);
    let (indices, x, mut sums) = (t.matrix(&places)?, t.matrix(&amounts)?, t.vector(&wanted)?);
    call!(t, x, indices => sums; sums.view_mut().scatter_add(indices.view(), x.view()))?;
    places.iter().zip(amounts).for_each(|(&place, amount)| wanted[place as usize] += amount);
    sums.assert_holds(&wanted);
    Ok(())
}

pub fn stencil(t: &Trial) -> Result<()> {
    let (words, [rows, columns]) = (t.words(), t.shape);
    let corner = |x: &[u32]| {
        let at = |row: usize, column: usize| x[row % rows * columns + column % columns];
        let mixed = |row, column| real(at(row + rows - 1, column) ^ at(row, column + 1) >> 7);
        Vec::from_iter((0..x.len()).map(|i| mixed(i / columns, i % columns)))
    };
    let (x, once) = (t.matrix(&words)?, corner(&words));
    let (first, twice) = (x.view().stencil(Corner, Edge::Wrap), corner(&once));
    assert_same_bits(&call!(t, x =>; first.realize(Schedule::default()))?.to_vec()?, &once);
    let both = first.then(Corner);
    for stages in [Compute::Root, Compute::PerTile] {
        let mut out = t.output::<u32>(&t.shape)?;
        call!(t, x => out; both.realize_into(Schedule::default().stages(stages), out.view_mut()))?;
        out.assert_holds(&twice);
    }
    Ok(())
}
