use crate::common::*;
use crate::kernels::{Coordinates, Distance, Hash, L2Norm};
use crate::reduce::hash;
use approx::assert_relative_eq;
use ndarray::{ArrayD, ArrayViewD, Dimension, Slice};
use rand::prelude::*;
use warpcraft::__private::memory_used;
use warpcraft::prelude::*;
use warpcraft::{ArrayView, Result};

#[test]
fn known_answers() {
    on_each_device(|device| {
        let x = DeviceVec::<f32>::arange(device, 10)?;
        let m = x.view([2, 5])?;
        assert_relative_eq!(m.reduce_axis(Axis(1), L2Norm)?.to_vec()?[..], [5.477226, 15.9687195]);
        assert_relative_eq!(
            m.reduce_axis(Axis(0), ops::L2Norm)?.to_vec()?[..],
            [5.0, 6.0827627, 7.28011, 8.5440035, 9.848858]
        );
        assert_eq!(m.reduce_axis(Axis(1), ops::Sum)?.to_vec()?, [10.0, 35.0]);
        assert_eq!(m.reduce_axis(Axis(1).keep_dims(), ops::Sum)?.shape(), [2, 1]);
        assert_eq!(m.reduce_axis(Axes::new([1, 0]), ops::Sum)?.shape(), [0; 0]);
        assert_eq!(m.reduce_axis(Axes::new([]), ops::Sum)?.to_vec()?, x.to_vec()?);
        Ok(())
    });
}

/// A shape of rank 0 to 8 with about `most` elements or fewer.
fn draw_shape(rng: &mut StdRng, most: usize) -> Vec<usize> {
    let mut room = most as f64;
    let mut shape = Vec::from_iter((0..rng.random_range(0..=8)).map(|_| {
        let len = room.max(2.0).powf(rng.random::<f64>().powi(2)).round() as usize + usize::from(room > 4.0);
        room /= len as f64;
        len
    }));
    shape.shuffle(rng);
    shape
}

/// A view's axes cut down, stepped, reversed and reordered.
struct Twist {
    slices: Vec<(usize, usize, isize)>,
    order: Vec<usize>,
}

impl Twist {
    fn draw(rng: &mut StdRng, shape: &[usize]) -> Self {
        let slice = |&len: &usize| match rng.random_range(0..4) {
            0 => (rng.random_range(0..len.min(3)), len, *[1, -1, 2, -3].choose(rng).unwrap()),
            _ => (0, len, 1),
        };
        let (slices, mut order) = (shape.iter().map(slice).collect(), Vec::from_iter(0..shape.len()));
        if rng.random() {
            order.shuffle(rng);
        }
        Self { slices, order }
    }

    fn ours<'a, A>(&self, view: ArrayView<'a, u32, A>) -> Result<ArrayView<'a, u32, A>> {
        let mut slices = self.slices.iter().enumerate();
        slices
            .try_fold(view, |view, (axis, &(start, end, step))| {
                view.slice_axis(Axis(axis), start..end, step)
            })?
            .permuted_axes(&self.order)
    }

    fn theirs<S: ndarray::RawData>(
        &self,
        mut view: ndarray::ArrayBase<S, ndarray::IxDyn>,
    ) -> ndarray::ArrayBase<S, ndarray::IxDyn> {
        for (axis, &(start, end, step)) in self.slices.iter().enumerate() {
            view.slice_axis_inplace(ndarray::Axis(axis), Slice::from(start..end).step_by(step));
        }
        view.permuted_axes(self.order.clone())
    }
}

/// Calls `test` with random arrays, each on the device and in ndarray.
pub fn with_arrays(
    device: &Device,
    cases: u64,
    test: impl Fn(&mut StdRng, DeviceArray<u32>, ArrayD<u32>) -> Result<()>,
) -> Result<()> {
    (0..if device.is_gpu() { 4 * cases } else { cases }).try_for_each(|seed| {
        let mut rng = rng(seed);
        let shape = draw_shape(&mut rng, if device.is_simulator() { 12_000 } else { 200_000 });
        println!("seed {seed}: shape {shape:?}");
        let values =
            ArrayD::from_shape_vec(shape.clone(), random_bits(shape.iter().product(), seed)).unwrap();
        test(&mut rng, DeviceArray::from_ndarray(device, &values)?, values)
    })
}

pub fn check_copies(rng: &mut StdRng, mut array: DeviceArray<u32>, mut values: ArrayD<u32>) -> Result<()> {
    let (twist, mut order) = (Twist::draw(rng, values.shape()), Vec::from_iter(0..values.ndim()));
    order.shuffle(rng);
    assert_eq!(array.permute(&order)?.to_ndarray()?, values.view().permuted_axes(order));
    let (view, wanted) = (twist.ours(array.as_view())?, twist.theirs(values.view()));
    assert_eq!(view.to_ndarray()?, wanted);

    let fresh = ArrayD::from_shape_vec(wanted.shape(), random_bits::<u32>(wanted.len(), 7)).unwrap();
    twist.ours(array.as_view_mut())?.copy_from(fresh.as_slice().unwrap())?;
    twist.theirs(values.view_mut()).assign(&fresh);
    assert_eq!(array.to_ndarray()?, values);
    Ok(())
}

#[test]
fn random_views_are_read_and_written_as_in_ndarray() {
    on_each_device(|device| with_arrays(device, 60, check_copies));
}

#[test]
fn random_views_are_mapped_with_broadcasting() {
    on_each_device(|device| {
        with_arrays(device, 60, |rng, mut array, mut values| {
            let twist = Twist::draw(rng, values.shape());
            let shape = twist.theirs(values.view()).shape().to_vec();
            let other = Vec::from_iter(
                shape[rng.random_range(0..=shape.len())..]
                    .iter()
                    .map(|&len| if rng.random() { len } else { 1 }),
            );
            let other =
                ArrayD::from_shape_vec(other.clone(), random_bits::<u32>(other.iter().product(), 3)).unwrap();
            let y = DeviceArray::from_ndarray(array.device(), &other)?;
            let new = zip((&y, twist.ours(array.as_view())?)).map(ops::Add)?;
            zip((twist.ours(array.as_view_mut())?, &y)).map_in_place(ops::Add)?;
            twist.theirs(values.view_mut()).zip_mut_with(&other, |x, y| *x = x.wrapping_add(*y));
            assert_eq!(array.to_ndarray()?, values);
            assert_eq!(new.to_ndarray()?, twist.theirs(values.view()));
            Ok(())
        })
    });
}

/// The elements of each output, in row-major order.
fn rows(values: ArrayViewD<'_, u32>, axes: &[usize]) -> Vec<Vec<u32>> {
    let (reduced, kept): (Vec<usize>, Vec<usize>) = (0..values.ndim()).partition(|axis| axes.contains(axis));
    let len = reduced.iter().map(|&axis| values.shape()[axis]).product();
    Vec::from_iter(values.permuted_axes([kept, reduced].concat()).iter().copied())
        .chunks(len)
        .map(Vec::from)
        .collect()
}

pub fn check_reductions(rng: &mut StdRng, array: DeviceArray<u32>, values: ArrayD<u32>) -> Result<()> {
    let twist = Twist::draw(rng, values.shape());
    let (view, values) = (twist.ours(array.as_view())?, twist.theirs(values.view()));
    let mut axes = Vec::from_iter((0..values.ndim()).filter(|_| rng.random()));
    axes.shuffle(rng);
    let (rows, all) = (rows(values.view(), &axes), Axes::new(axes.clone()));

    let sums = view.reduce_axis(all.clone().keep_dims(), ops::Sum)?;
    assert_eq!(
        sums.shape(),
        Vec::from_iter((0..values.ndim()).map(|axis| if axes.contains(&axis) {
            1
        } else {
            values.shape()[axis]
        }))
    );
    assert_eq!(
        sums.to_vec()?,
        Vec::from_iter(rows.iter().map(|row| row.iter().map(|&x| u64::from(x)).sum::<u64>()))
    );
    let (hashes, counts) = view.reduce_axis(all.clone(), Hash)?;
    assert_eq!(
        (hashes.to_vec()?, counts.to_vec()?),
        rows.iter().map(|row| hash(row.iter().copied())).unzip()
    );
    let mut backwards = DeviceVec::<u64>::zeros(view.device(), rows.len())?;
    view.reduce_axis_into(all, ops::ArgMin, backwards.as_view_mut().reverse_axis(Axis(0))?)?;
    assert_eq!(
        backwards.to_vec()?,
        Vec::from_iter(rows.iter().rev().map(|row| (0..row.len()).min_by_key(|&i| row[i]).unwrap() as u64))
    );
    assert_eq!(view.reduce(Hash)?, hash(values.iter().copied()));
    Ok(())
}

#[test]
fn random_views_are_reduced_along_random_axes() {
    on_each_device(|device| with_arrays(device, 80, check_reductions));
}

#[test]
fn a_reshaped_view_keeps_row_major_order_or_is_refused() {
    let (device, mut allowed) = (Device::cpu(), 0);
    let array = DeviceVec::<u32>::arange(&device, 4 * 6 * 8).unwrap();
    for seed in 0..400 {
        let mut rng = rng(seed);
        let view = Twist::draw(&mut rng, &[4, 6, 8]).ours(array.view([4, 6, 8]).unwrap()).unwrap();
        let mut left = view.len();
        let mut shape = Vec::from_iter((0..3).map(|_| {
            let len = (1..=left).filter(|len| left % len == 0).choose(&mut rng).unwrap();
            left /= len;
            len
        }));
        shape.push(left);
        match view.reshape(&shape) {
            Ok(reshaped) => assert_eq!(reshaped.to_vec().unwrap(), view.to_vec().unwrap()),
            Err(error) => assert!(error.to_string().contains("contiguous copy")),
        }
        allowed += usize::from(view.reshape(&shape).is_ok());
        assert!(view.insert_axis(Axis(1)).unwrap().reshape(view.shape()).is_ok());
    }
    assert!((50..400).contains(&allowed));
}

#[test]
fn a_broadcast_reduction_makes_no_temporary() {
    on_each_device(|device| {
        let (device, [n, k, d]) = (device.fork()?, [50, 7, 33]);
        let (points, centres) =
            (DeviceVec::<f32>::arange(&device, n * d)?, DeviceVec::<f32>::arange(&device, k * d)?);
        let (before, _) = memory_used(&device);
        let found =
            zip((points.view([n, 1, d])?, centres.view([1, k, d])?)).reduce_axis(Axis(2), Distance)?;
        assert_eq!(memory_used(&device).1, before + 4 * n * k);
        assert_eq!(
            found.to_ndarray()?,
            ArrayD::from_shape_fn(vec![n, k], |i| (i[0].abs_diff(i[1]) * d * d) as f32)
        );
        Ok(())
    });
}

#[test]
fn fills_see_indices_and_reach_only_their_view() {
    on_each_device(|device| {
        let wanted = |shape: [usize; 3]| {
            ArrayD::from_shape_fn(shape.to_vec(), |i| {
                i.slice().iter().fold(0, |code, &i| code * 100 + i as u32)
            })
        };
        let mut array = DeviceArray::from_fn::<_, 3>(device, [3, 17, 21], Coordinates)?;
        assert_eq!(array.to_ndarray()?, wanted([3, 17, 21]));
        array.as_view_mut().t().fill_with::<_, 3>(Coordinates)?;
        assert_eq!(array.t().to_ndarray()?, wanted([21, 17, 3]));

        let (mut bytes, mut halves) =
            (DeviceVec::<u8>::filled(device, 6, 9)?, DeviceVec::<f64>::zeros(device, 3)?);
        zip((bytes.as_view_mut().slice_axis(Axis(0), .., 2)?, &mut halves)).fill_with::<_, 1>(Coordinates)?;
        bytes.as_view_mut().slice_axis(Axis(0), 3.., 2)?.fill(4)?;
        assert_eq!((bytes.to_vec()?, halves.to_vec()?), (vec![0, 9, 1, 4, 2, 4], vec![0.0, 0.5, 1.0]));
        Ok(())
    });
}

#[test]
fn printing_matches_ndarray() {
    on_each_device(|device| {
        for shape in [
            &[][..],
            &[0],
            &[2, 0],
            &[5],
            &[2, 5],
            &[2, 3, 2],
            &[499],
            &[500],
            &[11, 50],
            &[12, 50],
            &[7, 12, 12],
            &[2, 7, 3, 13],
        ] {
            let values =
                ArrayD::from_shape_vec(shape, (0..shape.iter().product()).map(|i| i as f32 / 4.0).collect())
                    .unwrap();
            let array = DeviceArray::from_ndarray(device, &values)?;
            assert_eq!(format!("{array}"), format!("{values}"));
            assert_eq!(format!("{:#7.1}", array.t()), format!("{:#7.1}", values.t()));
        }
        Ok(())
    });
}
