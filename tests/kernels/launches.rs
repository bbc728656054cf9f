use crate::common::*;
use crate::kernels::arguments::*;
use ndarray::{Array2, Array3};
use warpcraft::ErrorKind;
use warpcraft::prelude::*;

#[test]
fn an_out_is_covered_once_under_any_grid() {
    on_each_device(|device| {
        for len in around(&[256, 1024, 5000]) {
            let x = DeviceVec::<f32>::arange(device, len + 1)?;
            for grid in [
                Grid::covering(len),
                Grid::covering([1, len]),
                Grid::new(1, 1),
                Grid::new(3, 33),
                Grid::new((2, 3, 2), (4, 5, 3)),
            ] {
                let mut sum = UnifiedVec::filled(device, len + 1, -1.0)?;
                add::launch(device, grid, &x, &x.slice(1..)?, &mut sum.slice_mut(..len)?)?;
                scale::<f32, 1>::launch(device, grid, 2.0, &mut sum.slice_mut(..len)?)?;
                assert_eq!(
                    sum.as_slice()?,
                    Vec::from_iter((0..len).map(|i| (4 * i + 2) as f32).chain([-1.0]))
                );
            }
        }
        nothing::launch(device, Grid::new(2, 2))?;
        nothing::launch(device, Grid::new((0, 1 << 20), 2)).and(device.synchronize())
    });
}

#[test]
fn generic_kernels_have_each_listed_instance() {
    on_each_device(|device| {
        let (mut whole, mut real) =
            (DeviceVec::<i64>::arange(device, 4)?, DeviceVec::<f32>::arange(device, 4)?);
        scale::<_, 3>::launch(
            device,
            Grid::covering(2),
            -2,
            &mut whole.as_view_mut().slice_axis(Axis(0), 1.., 2)?,
        )?;
        scale::<_, 1>::launch(device, Grid::covering(4), 10, &mut whole)?;
        scale::<_, 3>::launch(device, Grid::covering(4), 0.5, &mut real.view_mut([2, 2])?)?;
        assert_eq!(
            (whole.to_vec()?, real.to_vec()?),
            (vec![0, -80, 20, -240], vec![0.0, 0.125, 0.25, 0.375])
        );
        Ok(())
    });
}

#[test]
fn views_and_zipped_outs_in_two_and_three_dimensions() {
    on_each_device(|device| {
        let values = Array2::from_shape_fn([45, 37], |(row, column)| (row * 100 + column) as f32);
        let (image, weights) =
            (DeviceArray::from_ndarray(device, &values)?, Weights { centre: 2.0, sides: [0.0, 0.0, 0.5] });
        let (mut smoothed, mut rows) =
            (DeviceArray::zeros(device, [37, 45])?, DeviceArray::zeros(device, [45, 37])?);
        smooth::launch(
            device,
            Grid::covering([37, 45]),
            &image.t(),
            weights,
            true,
            &mut smoothed,
            &mut rows.as_view_mut().t(),
        )?;
        assert_eq!(
            smoothed.to_ndarray()?,
            Array2::from_shape_fn([37, 45], |(r, c)| 2.0 * values[[c, r]] + 0.5 * values[[(c + 1) % 45, r]])
                .into_dyn()
        );
        assert_eq!(rows.to_ndarray()?, Array2::from_shape_fn([45, 37], |(_, c)| c as u8).into_dyn());

        let (line, mut total) =
            (DeviceVec::<u32>::arange(device, 7)?, DeviceArray::filled(device, [5, 7, 9], 10)?);
        accumulate::launch(
            device,
            Grid::covering([5, 7, 9]),
            &line.view([7, 1])?.broadcast([5, 7, 9])?,
            &mut total,
        )?;
        assert_eq!(
            total.to_ndarray()?,
            Array3::from_shape_fn([5, 7, 9], |(_, row, _)| 10 + row as u32).into_dyn()
        );
        Ok(())
    });
}

#[test]
fn atomics_and_scattered_writes_get_a_thread_for_each_element() {
    on_each_device(|device| {
        let (values, mut bins) = (random_bits::<u8>(5001, 1), DeviceVec::zeros(device, 256)?);
        histogram::launch(device, Grid::covering(5001), &DeviceVec::from_slice(device, &values)?, &mut bins)?;
        assert_eq!(
            bins.to_vec()?,
            Vec::from_iter((0..=255).map(|bin| values.iter().filter(|&&x| x == bin).count() as u32))
        );

        let (places, mut out) =
            (DeviceVec::from_slice(device, &[2, 0, 3])?, DeviceVec::filled(device, 4, 10)?);
        // SAFETY: the places differ.
        unsafe { scatter::launch(device, Grid::covering(3), &places, &mut out) }?;
        assert_eq!(out.to_vec()?, [11, 10, 10, 12]);
        Ok(())
    });
}

#[test]
fn static_and_dynamic_shared_memory_past_48_kb() {
    on_each_device(|device| {
        let mut out = DeviceVec::zeros(device, 2 * 96)?;
        mirror::launch(device, Grid::new(2, 96), 1500, &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter((0..2 * 96).map(|i| 7001 * (95 - i % 96))));
        Ok(())
    });
}

#[test]
fn slices_can_be_compared_though_the_gpu_has_no_memcmp() {
    on_each_device(|device| {
        let (a, mut b) = ([[5u8; 40]; 40], [[5u8; 40]; 40]);
        b.iter_mut().for_each(|row| row[20] = 6);
        let mut order = DeviceVec::zeros(device, 40)?;
        compare::launch(
            device,
            Grid::covering(40),
            Offset(10),
            &DeviceVec::from_slice(device, &a)?,
            &DeviceVec::from_slice(device, &b)?,
            &mut order,
        )?;
        assert_eq!(order.to_vec()?, Vec::from_iter((0..40).map(|i| if i <= 20 { 0 } else { 9 })));
        Ok(())
    });
}

#[test]
fn arguments_may_borrow_tables_and_slices_take_ranges() {
    on_each_device(|device| {
        let (x, mut sums) = (DeviceVec::<f32>::arange(device, 6)?, DeviceVec::zeros(device, 3)?);
        let op = Weighted { weights: x.as_table()? };
        pair_sums::launch(device, Grid::covering(3), op, x.slice(5..)?.as_table()?, &x, &mut sums)?;
        assert_eq!(sums.to_vec()?, [5.0, 10.0, 23.0]);
        let far = DeviceVec::zeros(&device.fork()?, 1)?;
        let launched = pair_sums::launch(device, Grid::covering(3), op, far.as_table()?, &x, &mut sums);
        assert_error(launched, ErrorKind::DeviceMismatch, &["`bias`"]);
        Ok(())
    });
}

#[test]
fn a_grid_that_cannot_run_names_the_limit() {
    on_each_device(|device| {
        let refused =
            |grid: Grid, words: &[&str]| assert_error(nothing::launch(device, grid), ErrorKind::Grid, words);
        refused(Grid::new(1, 1025), &["`nothing`", "1025", "1024"]);
        refused(Grid::new(1, (64, 32)), &["2048", "1024"]);
        refused(Grid::new(1, (1, 1, 65)), &["along z", "64"]);
        refused(Grid::new(1, 0), &["0 threads"]);
        refused(Grid::new((1, 65_536), 1), &["along y", "65535"]);
        refused(Grid::new(1 << 31, 1), &["along x", "2147483647"]);
        refused(Grid::new((1 << 30, 65_535, 65_535), 1024), &["2^60"]);
        refused(Grid::covering([1 << 20, 4]), &["along y"]);
        let mut out = DeviceVec::zeros(device, 1)?;
        for len in [1 << 20, usize::MAX] {
            assert_error(
                mirror::launch(device, Grid::new(1, 1), len, &mut out),
                ErrorKind::Grid,
                &["shared memory", "at most"],
            );
        }
        Ok(())
    });
}

#[test]
fn a_wrong_argument_is_named() {
    on_each_device(|device| {
        let (x, far, mut out) = (
            DeviceVec::zeros(device, 6)?,
            DeviceVec::zeros(&device.fork()?, 6)?,
            DeviceVec::zeros(device, 6)?,
        );
        assert_error(
            add::launch(device, Grid::covering(6), &x, &far, &mut out),
            ErrorKind::DeviceMismatch,
            &["`b` of `add`"],
        );
        assert_error(
            add::launch(device, Grid::covering(6), &x.view([2, 3])?.t(), &x, &mut out),
            ErrorKind::Shape,
            &["`a`", "not contiguous"],
        );
        let mut cube = DeviceArray::zeros(device, [1, 2, 3])?;
        assert_error(
            accumulate::launch(device, Grid::covering(6), &x.cast::<u32>()?, &mut cube),
            ErrorKind::Shape,
            &["`volume`", "rank 3", "[6]"],
        );
        Ok(())
    });
}

#[test]
fn zipped_outs_of_two_shapes_trap() {
    let (device, weights) = (Device::simulator(), Weights { centre: 0.0, sides: [0.0; 3] });
    let image = DeviceArray::zeros(&device, [2, 3]).unwrap();
    let launched = smooth::launch(
        &device,
        Grid::covering(6),
        &image,
        weights,
        true,
        &mut image.clone(),
        &mut DeviceArray::zeros(&device, [3, 2]).unwrap(),
    );
    assert_error(launched, ErrorKind::Trap, &["[2, 3]", "[3, 2]"]);
}

#[test]
fn events_time_the_queue() {
    on_each_device(|device| {
        let mut keys = DeviceVec::<u32>::arange(device, if device.is_gpu() { 1 << 24 } else { 5000 })?;
        let start = device.record()?;
        let inner = device.time(|| keys.sort_descending())?;
        let end = device.record()?;
        assert!(
            !inner.is_zero() && inner <= end.duration_since(&start)? && start.duration_since(&end)?.is_zero()
        );
        Ok(())
    });
}

#[test]
fn a_gpu_reports_a_kernels_resources() {
    assert_error(add::resources(&Device::cpu(), 256, 0), ErrorKind::Unavailable, &["only a GPU"]);
    let Some(gpu) = gpu() else { return };
    let (light, heavy) = (add::resources(&gpu, 256, 0).unwrap(), mirror::resources(&gpu, 64, 8000).unwrap());
    assert!(
        (8..=48).contains(&light.registers)
            && light.local_bytes == 0
            && light.max_threads == 1024
            && light.occupancy > 0.6,
        "{light:?}"
    );
    assert!(
        heavy.shared_bytes >= 60_000
            && (1..=3).contains(&heavy.blocks_per_multiprocessor)
            && heavy.occupancy < 0.2,
        "{heavy:?}"
    );
}

/// Runs one of the tests below in a process of its own, with `WARPCRAFT_DEVICE` set, and returns what it printed.
fn run_on(test: &str, device: &str) -> String {
    in_own_process(&format!("launches::{test}"), &[("WARPCRAFT_DEVICE", device)])
}

fn device_names() -> Vec<&'static str> {
    devices()
        .iter()
        .map(|device| {
            if device.is_gpu() {
                "cuda:0"
            } else if device.is_simulator() {
                "sim"
            } else {
                "cpu"
            }
        })
        .collect()
}

#[test]
#[ignore = "another test runs it"]
fn prints() {
    let greeted = Device::best().and_then(|device| {
        greet::launch(&device, Grid::new(1, 1), 2.0 / 3.0, [1, 2, 3]).and(device.synchronize())
    });
    println!("{greeted:?}");
}

#[test]
fn println_formats_as_on_the_host() {
    for device in device_names() {
        let printed = run_on("prints", device);
        assert!(
            printed.contains(&format!("thread 0 of 1 has 0.67 and [1, 2, 3]{:>300}\n", "|")),
            "{printed}"
        );
    }
}

#[test]
fn the_chosen_device_is_never_replaced_by_another() {
    assert!(
        run_on("prints", "gpu")
            .contains(r#"InvalidArgument: WARPCRAFT_DEVICE is "gpu"; set it to cuda:N, cpu or sim"#)
    );
    assert!(run_on("prints", "cuda:99").contains("Unavailable: cannot open GPU 99"));
}

#[test]
#[ignore = "another test runs it; it would end this process's CUDA context"]
fn traps() {
    let device = Device::best().unwrap();
    let (short, mut sum) = (DeviceVec::zeros(&device, 5).unwrap(), DeviceVec::zeros(&device, 6).unwrap());
    println!(
        "{:?}",
        add::launch(&device, Grid::covering(6), &short, &short, &mut sum).and(device.synchronize())
    );
}

#[test]
fn an_index_out_of_bounds_is_a_trap_that_names_the_kernel() {
    for device in device_names() {
        let printed = run_on("traps", device);
        let words = if device == "cuda:0" {
            ["WARPCRAFT_DEVICE=sim", "last wait: [add__"]
        } else {
            ["`add`", "the len is 5 but the index is 5"]
        };
        assert!(
            printed.contains("Err(Trap: ") && words.iter().all(|word| printed.contains(word)),
            "{printed}"
        );
    }
}
