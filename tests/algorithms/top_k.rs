//! The first few of each row's stable order.

use crate::common::*;
use crate::pairs::order_of;
use crate::test_each_number;
use rand::prelude::*;
use warpcraft::__private::Limits;
use warpcraft::ErrorKind::Shape;
use warpcraft::Order::Descending;
use warpcraft::prelude::*;
use warpcraft::{Number, Order, Result};

/// The rows start one element into their allocation.
fn check_keys<T: Number>(
    device: &Device,
    keys: &[T],
    shape @ [rows, len]: [usize; 2],
    k: usize,
    order: Order,
) -> Result<()> {
    println!("{k} of {shape:?} {}, {order:?}, on {device}", std::any::type_name::<T>());
    let ours = DeviceVec::from_slice(device, &[&[T::ZERO], keys].concat())?;
    let ours = ours.slice(1..)?.view(shape)?;
    let (values, indices) = if order == Descending { ours.top_k(k) } else { ours.bottom_k(k) }?;
    let (mut wanted_values, mut wanted_indices) = (Vec::new(), Vec::new());
    for row in keys.chunks(len.max(1)) {
        let first = &stable_order(row, order)[..k];
        wanted_values.extend(picked(row, first));
        wanted_indices.extend_from_slice(first);
    }
    assert_eq!(values.shape(), [rows, k]);
    assert_same_bits(&indices.to_vec()?, &wanted_indices);
    assert_same_bits(&values.to_vec()?, &wanted_values);
    Ok(())
}

fn check<T: Number>(device: &Device, shape: [usize; 2], k: usize, seed: u64) -> Result<()> {
    check_keys(device, &with_ties::<T>(shape[0] * shape[1], seed), shape, k, order_of(seed))
}

fn top_of_rows<T: Number>(device: &Device) -> Result<()> {
    check::<T>(device, [3, 1003], 5, 1).and(check::<T>(device, [2, 500], 90, 2))
}
test_each_number!(top_of_rows);

#[test]
fn top_of_any_length() {
    on_each_device(|device| {
        let long = sized(device, 40_001, 600_001);
        let cases = [
            ([1, 0], 0),
            ([0, 4], 2),
            ([4, 9], 0),
            ([5, 1], 1),
            ([2, 64], 64),
            ([2, 64], 4),
            ([3, 200], 70),
            ([2, 9300], 9300),
            ([1, 9300], 4551),
            ([1, 9300], 4552),
            ([1, long], 1),
            ([1, long], 100),
        ];
        cases.into_iter().zip(0..).try_for_each(|((shape, k), seed)| check::<f32>(device, shape, k, seed))?;
        let x = DeviceVec::from_slice(device, &[1, 7, 7, 3])?;
        let (mut values, mut indices) = (DeviceVec::zeros(device, 3)?, DeviceVec::<u32>::zeros(device, 3)?);
        x.top_k_into(3, &mut values, &mut indices)?;
        assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![7, 7, 3], vec![1, 2, 3]));
        assert_error(x.top_k(5), Shape, &["take 5", "4 elements"]);
        Ok(())
    });
}

/// Data that defeats a running bound, or that is all ties of one kind or another.
fn of_a_pattern<T: Number>(len: usize, pattern: u64, rng: &mut StdRng) -> Vec<T> {
    let mut keys =
        if pattern.is_multiple_of(2) { random_bits(len, rng.random()) } else { with_ties(len, rng.random()) };
    let specials = with_ties::<T>(40, rng.random());
    match pattern / 2 {
        0 => {}
        1 => keys.sort_by(|a, b| compare(order_of(0), a, b)),
        2 => keys.sort_by(|a, b| compare(order_of(1), a, b)),
        3 => keys.fill(specials[0]),
        _ => keys.fill_with(|| *specials[..3].choose(rng).unwrap()),
    }
    keys
}

fn drawn_cases(change: impl Fn(&mut Limits) + Copy, seed: u64) {
    for device in limited_devices(change) {
        let mut rng = rng(seed);
        for case in 0..sized(&device, 20, 150) as u64 {
            let all = sized(&device, 9000, 200_000);
            let mut up_to = |most: usize| (most as f64).powf(rng.random::<f64>().sqrt()) as usize;
            let len = up_to(all);
            let (rows, k) =
                (up_to((all / len).min(sized(&device, 12, 2000))), up_to((len / 8).max(len.min(20))));
            let order = order_of(rng.random());
            macro_rules! with {
                ($type:ty) => {
                    check_keys(
                        &device,
                        &of_a_pattern::<$type>(rows * len, case % 10, &mut rng),
                        [rows, len],
                        k,
                        order,
                    )
                };
            }
            match (case + case / 10) % 5 {
                0 => with!(i8),
                1 => with!(bf16),
                2 => with!(f32),
                3 => with!(u32),
                _ => with!(f64),
            }
            .unwrap();
        }
    }
}

#[test]
fn top_in_blocks() {
    drawn_cases(|_| {}, 1);
}

#[test]
fn top_in_parts_of_rows() {
    drawn_cases(|limits| limits.tuning.top_k_split_above = 64, 2);
}

#[test]
fn top_with_the_shared_memory_of_a_turing_card() {
    drawn_cases(|limits| limits.shared_bytes = (64 << 10) - 512, 3);
}

#[test]
fn top_by_chunks() {
    drawn_cases(|limits| limits.tuning.top_k_in_blocks = 0, 4);
}
