//! Uses each form of closure, and each kind of argument that the second release's sealed traits accept.

use warpcraft::kernel::Table;
use warpcraft::{PinnedVec, Result, batch::Batch, closure, graph::Graph, unroll};
use warpcraft::{expr::*, prelude::*, routines::*, table::*, transfer::*};

fn closures(device: &Device) -> Result<()> {
    let (mut x, mut y) = (DeviceVec::from_slice(device, &[3i32, -1, 2])?, DeviceVec::zeros(device, 3)?);
    let (table, step) = (x.as_table()?, 2);
    y.fill_with(closure!([table: Table<i32>, step: i32] |i: usize| -> i32 { table[2 - i] * step }))?;
    zip((&mut x, &y))
        .map_in_place(closure!(|x: &mut i32, y: i32| { unroll!(k in 2 => *x += k as i32 * y) }))?;
    assert_eq!(x.to_vec()?, [7, -3, 8]);
    assert_eq!(zip((&x, &y)).count(closure!(|a: i32, b: i32| -> bool { a > b }))?, 2);
    x.sort_by(closure!(|a: i32, b: i32| -> bool { a.abs() < b.abs() }))?;
    assert_eq!(x.reduce(closure!(identity = 0, commutative, |a: i32, b: i32| -> i32 { a ^ b }))?, -3 ^ 7 ^ 8);
    assert_eq!(x.lazy().map(closure!(|x: i32| -> u8 { x.count_ones() as u8 })).max()?, 31);
    let m = DeviceArray::from_fn(device, [2, 2], closure!(|[i, j]: [usize; 2]| -> u8 { (2 * i + j) as u8 }))?;
    assert_eq!(m.to_vec()?, [0, 1, 2, 3]);
    Ok(())
}

fn expressions(device: &Device) -> Result<()> {
    let mut x = DeviceVec::from_slice(device, &[1i32, 2, 3, 4])?;
    let (m, unified) = (DeviceArray::filled(device, [2, 2], 1i32)?, UnifiedVec::filled(device, 2, 1i32)?);
    let sum = m.lazy() + x.view([2, 2])?.lazy() * x.slice(..2)?.lazy() - &unified.lazy();
    let (twice, is_even) = (2 * &sum, (&sum & 1).eq(0) | false).lazy().eval()?;
    assert_eq!((twice.to_vec()?, is_even.to_vec()?), (vec![2, 8, 6, 16], vec![0, 1, 0, 1]));
    assert_eq!((&x, -x.lazy()).lazy().reduce(ops::Dot)?, -30);
    assert_eq!(sum.reduce_axis(Axis(0), ops::Sum).eval()?.to_vec()?, [4, 12]);
    assert_eq!(x.lazy().lookup_or(&x, 0).sum()?, 9);

    let (mut a, mut b) = (DeviceVec::zeros(device, 4)?, DeviceVec::zeros(device, 4)?);
    (x.lazy() << 1, x.lazy().cast::<f32>()).lazy().eval_into(zip((&mut a, &mut b)))?;
    x.slice_mut(..1)?.update(|x| x + 9)?;
    assert_eq!((a.max()?, b.sum()?, get(&x, [0])?), (8, 10.0, 10));

    let (mut sums, mut counts) = (DeviceVec::<i32>::zeros(device, 4)?, DeviceVec::<u32>::zeros(device, 2)?);
    x.lazy().inclusive_scan_into(ops::Sum, &mut sums)?;
    x.lazy().histogram_into(0..8, &mut counts)?;
    assert_eq!((sums.to_vec()?, counts.to_vec()?), (vec![10, 12, 15, 19], vec![2, 1]));
    assert_eq!(inclusive_scan_segments(&x, DeviceVec::from_slice(device, &[0, 1, 4])?, ops::Max)?.sum()?, 19);
    Ok(())
}

fn tables(device: &Device) -> Result<()> {
    let x = DeviceVec::from_slice(device, &[5u8, 2, 5, 4])?;
    let key = (x.lazy().gt(3), (x.as_view(), Order::Descending), (x.slice(..)?,));
    let aggregates = (Count, (&x, ops::Sum), (((&x, x.lazy() + 1), ops::Dot),));
    let ((is_large, keys, (again,)), (rows, sums, (dots,))) = group_by(key).aggregate(aggregates)?;
    assert_eq!((is_large.to_vec()?, keys.to_vec()?, again.len()), (vec![0, 1, 1], vec![2, 5, 4], 3));
    assert_eq!([rows.to_vec()?, sums.to_vec()?, dots.to_vec()?], [[1, 2, 1], [2, 10, 4], [6, 60, 20]]);
    assert_eq!(semi_join(&x, &(x.lazy() * 2))?.to_vec()?, [3]);
    Ok(())
}

fn queues(device: &Device) -> Result<()> {
    let (mut pinned, mut x) = (PinnedVec::from_slice(device, &[2u32, 1])?, DeviceVec::zeros(device, 2)?);
    start_upload(&mut pinned, &mut x)?.wait()?;
    let owned = DeviceArray::<u32>::zeros(device, [1, 2])?;
    let mut graph = Graph::record(device, (&mut x, (owned,)), |(x, (m,))| (x.lazy() + 1).eval_into(m))?;
    std::thread::scope(|scope| scope.spawn(|| graph.replay()).join().unwrap())?;
    assert_eq!(graph.data().1.0.to_vec()?, [3, 2]);

    let (a, mut b, mut c) = (vec![1u8, 2], vec![0u8; 2], [0u8; 2]);
    Batch::new(device).run((&a, &a[..], (&mut b, &mut c[..])), |_, (a, again, (mut b, c))| {
        b.copy_from(&a).and_then(|()| (a.lazy() + again.lazy()).eval_into(c))
    })?;
    assert_eq!((b, c), (a, [2, 4]));
    Ok(())
}

fn main() -> Result<()> {
    let device = Device::best()?;
    [closures, expressions, tables, queues].into_iter().try_for_each(|part| part(&device))?;
    println!("Ran on {device}");
    Ok(())
}
