use crate::common::*;
use crate::kernels::{Affine, Blend, FUNCTIONS, Lookup, Maths, Mixed, Only, Point, Shift};
use crate::test_each_number;
use approx::assert_relative_eq;
use warpcraft::prelude::*;
use warpcraft::{Number, Result};

#[test]
fn known_answers() {
    on_each_device(|device| {
        let (a, b) =
            (DeviceVec::from_slice(device, &[2, -4, 8])?, UnifiedVec::from_slice(device, &[1, 2, 3])?);
        assert_eq!(zip((&a, &b)).map(ops::Mul)?.to_vec()?, [2, -8, 24]);
        let (x, y) = (
            DeviceVec::from_slice(device, &[1.1, 3.3, 2.2])?,
            DeviceVec::from_slice(device, &[6.6, 7.7, 8.8])?,
        );
        assert_relative_eq!(x.map(Affine { a: 2.0, b: 1.0 })?.to_vec()?[..], [3.2, 7.6, 5.4]);
        assert_relative_eq!(
            zip((&x, &y)).map(Blend { alpha: 0.005, beta: 0.1 })?.to_vec()?[..],
            [0.6622, 0.78265, 0.8866]
        );
        Ok(())
    });
}

#[test]
fn every_length_and_pair_of_offsets_leaves_its_neighbours_alone() {
    on_each_device(|device| {
        for len in around(&[4, 1024, 2048, 4096, 16_384]) {
            let values = Vec::from_iter(random_bits::<i16>(len + 8, 1).into_iter().map(f32::from));
            let x = DeviceVec::from_slice(device, &values)?;
            for (from, to) in [(0, 0), (1, 1), (1, 0), (0, 3), (2, 1)] {
                let (mut y, mut wanted) = (DeviceVec::filled(device, len + 8, -0.5)?, vec![-0.5; len + 8]);
                x.slice(from..from + len)?.map_into(Affine { a: 0.3, b: 0.7 }, y.slice_mut(to..to + len)?)?;
                (0..len).for_each(|i| wanted[to + i] = 0.3 * values[from + i] + 0.7);
                assert_same_bits(&y.to_vec()?, &wanted);
                y.slice_mut(to..to + len)?.map_in_place(ops::Neg)?;
                wanted[to..to + len].iter_mut().for_each(|y| *y = -*y);
                assert_same_bits(&y.to_vec()?, &wanted);
            }
        }
        Ok(())
    });
}

#[test]
fn bytes_at_every_offset() {
    on_each_device(|device| {
        let values = random_bits::<u8>(9000, 2);
        let x = DeviceVec::from_slice(device, &values)?;
        for offset in 0..17 {
            let mut y = x.try_clone()?;
            zip((y.slice_mut(offset..)?, x.slice(..9000 - offset)?)).map_in_place(ops::Add)?;
            let wanted = (0..9000)
                .map(|i| if i < offset { values[i] } else { values[i].wrapping_add(values[i - offset]) });
            assert_same_bits(&y.to_vec()?, &Vec::from_iter(wanted));
        }
        Ok(())
    });
}

fn inputs_that_are_transposed_or_askew<T: Number>(device: &Device) -> Result<()> {
    let tall = sized(device, 70, 2100);
    for ([batch, rows, columns], [from, to]) in
        [([1, tall + 1, 259], [0, 0]), ([1, 2 * tall, 128], [1, 3]), ([3, tall, 67], [2, 0])]
    {
        let len = batch * rows * columns;
        let values = Vec::from_iter(random_bits::<u8>(len + 3, 1).iter().map(|x| (x % 60).cast::<T>()));
        let (x, mut wanted) = (DeviceVec::from_slice(device, &values)?, vec![T::ONE; len + 40]);
        let (mut y, a) = (DeviceVec::from_slice(device, &wanted)?, x.slice(from..from + len)?);
        let across = |i: usize| i - i % (rows * columns) + i % columns * rows + i / columns % rows;
        let b = x.slice(3..)?.view([batch, columns, rows])?.permuted_axes([0, 2, 1])?;
        zip((a.view([batch, rows, columns])?, b)).map_into(ops::Add, y.slice_mut(to..to + len)?)?;
        (0..len).for_each(|i| wanted[to + i] = values[from + i] + values[3 + across(i)]);
        assert_same_bits(&y.to_vec()?, &wanted);
        zip((a, x.slice(3..)?)).map_into(ops::Add, y.slice_mut(to..to + len)?)?;
        (0..len).for_each(|i| wanted[to + i] = values[from + i] + values[3 + i]);
        assert_same_bits(&y.to_vec()?, &wanted);
    }
    Ok(())
}
test_each_number!(inputs_that_are_transposed_or_askew: u8 bf16 i32 f64);

#[test]
fn a_users_op_takes_a_transposed_input() {
    on_each_device(|device| {
        let rows = sized(device, 70, 2100);
        let x = DeviceVec::<f32>::arange(device, rows * 259)?;
        let wanted = Vec::from_iter((0..x.len()).map(|i| 2.0 * (i % rows * 259 + i / rows) as f32 + 1.0));
        let mut y = DeviceVec::zeros(device, x.len())?;
        x.view([rows, 259])?.t().map_into(Affine { a: 2.0, b: 1.0 }, &mut y)?;
        assert_same_bits(&y.to_vec()?, &wanted);
        Ok(())
    });
}

#[test]
fn four_inputs_into_two_outputs() {
    on_each_device(|device| {
        for len in around(&[512, 1500]) {
            let (a, b, d) =
                (random_bits::<u8>(len + 1, 1), random_bits::<i16>(len, 2), random_bits::<u64>(len, 3));
            let (xa, xb, xd) = (
                DeviceVec::from_slice(device, &a)?,
                DeviceVec::from_slice(device, &b)?,
                DeviceVec::from_slice(device, &d)?,
            );
            let (products, bytes) =
                zip((xa.slice(1..)?, &xb, &DeviceVec::<f32>::arange(device, len)?, &xd)).map(Mixed)?;
            assert_eq!(products.to_vec()?, Vec::from_iter((0..len).map(|i| f64::from(b[i]) * i as f64)));
            assert_eq!(bytes.to_vec()?, Vec::from_iter((0..len).map(|i| a[i + 1] ^ d[i] as u8)));
        }
        Ok(())
    });
}

#[test]
fn a_tuple_result_goes_over_the_first_arrays_or_into_a_zip() {
    on_each_device(|device| {
        let [mut a, mut b, c] =
            [[1, 2], [4, 8], [16, 32]].map(|values| DeviceVec::<u32>::from_slice(device, &values).unwrap());
        zip((&mut a, &mut b, &c)).map_in_place(Mixed)?;
        assert_eq!((a.to_vec()?, b.to_vec()?), (vec![20, 40], vec![1, 2]));
        zip((&c, &c, c.slice(..1)?)).map_into(Mixed, zip((&mut a, &mut b)))?;
        assert_eq!((a.to_vec()?, b.to_vec()?), (vec![0, 48], vec![16, 32]));
        Ok(())
    });
}

#[test]
fn pod_structs_with_generic_state() {
    on_each_device(|device| {
        let point = |i: usize, by: f32| Point { xyz: [i as f32 - by, 2.0 - by, -by] };
        let points = DeviceVec::from_slice(device, &Vec::from_iter((0..777).map(|i| point(i, 0.0))))?;
        let moved = points.slice(1..)?.map(Shift { by: Point { xyz: [1.5; 3] }, backwards: true })?;
        assert_eq!(moved.to_vec()?, Vec::from_iter((1..777).map(|i| point(i, 1.5))));
        Ok(())
    });
}

#[test]
fn an_op_sees_only_real_elements() {
    on_each_device(|device| {
        let mut x = DeviceVec::<u32>::zeros(device, 1100)?;
        x.slice_mut(3..1004)?.fill(7)?;
        let real = x.slice(3..1004)?;
        assert_eq!(real.map(Only(7))?.to_vec()?, [8; 1001]);
        assert_eq!(real.view([7, 143])?.t().map(Only(7))?.to_vec()?, [8; 1001]);
        assert_eq!(real.reduce(Only(7))?, 1001);
        assert_eq!(real.view([7, 143])?.reduce_axis(Axis(0), Only(7))?.to_vec()?, [7; 143]);
        assert_eq!(real.view([7, 143])?.reduce_axis(Axis(1), Only(7))?.to_vec()?, [143; 7]);
        Ok(())
    });
}

#[test]
fn fields_borrow_a_table_and_a_scalar_left_on_the_device() {
    on_each_device(|device| {
        let (table, mut total) =
            (DeviceVec::from_slice(device, &[1.0f32, 3.0, 4.0])?, DeviceVec::zeros(device, 1)?);
        table.reduce_into(ops::Sum, &mut total)?;
        let op = Lookup { table: table.as_table()?, divisor: total.as_table()? };
        assert_eq!(DeviceVec::from_slice(device, &[2u8, 0, 1])?.map(op)?.to_vec()?, [0.5, 0.125, 0.375]);
        let read = std::panic::catch_unwind(|| op.table[0]).unwrap_err();
        assert!(read.downcast_ref::<&str>().unwrap().contains("device memory"));
        Ok(())
    });
}

#[test]
fn maths_agrees_with_std_and_has_the_same_bits_everywhere() {
    let by_std = |which: u32, x: f64| match which {
        6 => x * 1e10 % 3.0,
        // `std` has no error function, so this integrates it.
        31 => {
            (0..100_000).map(|i| (-((f64::from(i) + 0.5) * x / 1e5).powi(2)).exp()).sum::<f64>() * x / 1e5
                * std::f64::consts::FRAC_2_SQRT_PI
        }
        _ => [
            x.sqrt(),
            x.mul_add(x, 3.0),
            (x * 3.0).floor(),
            (x * 3.0).ceil(),
            (-x * 3.0).trunc(),
            (x * 3.0).round(),
            0.0,
            x.cbrt(),
            x.hypot(3.0),
            x.powf(3.0),
            x.powi(-3),
            x.exp(),
            x.exp2(),
            x.exp_m1(),
            x.ln(),
            x.ln_1p(),
            x.log2(),
            x.log10(),
            x.sin(),
            x.cos(),
            x.tan(),
            x.asin(),
            x.acos(),
            x.atan(),
            x.atan2(3.0),
            x.sinh(),
            x.cosh(),
            x.tanh(),
            x.recip(),
            x,
            x * x - x / 3.0,
        ][which as usize],
    };
    let inputs = [0.1, 0.45, 0.77, 0.9];
    let run = |device: &Device| {
        let (which, x) =
            (DeviceVec::<u32>::arange(device, FUNCTIONS as usize)?, DeviceVec::from_slice(device, &inputs)?);
        let which = which.view([FUNCTIONS as usize, 1])?;
        Ok((zip((which, &x)).map(Maths)?.to_vec()?, zip((which, &x.cast::<f32>()?)).map(Maths)?.to_vec()?))
    };
    on_each_device(|device| {
        let ((double, single), on_cpu) = (run(device)?, run(&Device::cpu())?);
        assert_same_bits::<f64>(&double, &on_cpu.0);
        assert_same_bits(&single, &on_cpu.1);
        for (i, (which, x)) in (0..FUNCTIONS).flat_map(|which| inputs.map(|x| (which, x))).enumerate() {
            assert_relative_eq!(double[i], by_std(which, x), max_relative = 1e-10);
            let wanted = if which == 6 { (x as f32 * 1e10 % 3.0).into() } else { by_std(which, x) };
            assert_relative_eq!(f64::from(single[i]), wanted, max_relative = 2e-6);
        }
        Ok(())
    });
}
