//! Each method against plain Rust, on the CPU and any GPU, with tensors of every type and several layouts.

use candle_core::{DType, Device, IndexOp, Result, Tensor};
use rand::prelude::*;
use std::io::Write;
use warpcraft::ops;
use warpcraft_candle::{Order, Sampler, TensorExt};

const TYPES: [DType; 9] = [
    DType::U8,
    DType::U32,
    DType::I16,
    DType::I32,
    DType::I64,
    DType::BF16,
    DType::F16,
    DType::F32,
    DType::F64,
];

fn devices() -> Vec<Device> {
    let Ok(gpu) = Device::new_cuda(0) else {
        std::io::stderr().write_all(b"SKIPPED on CUDA: it needs a GPU and the feature `cuda`\n").unwrap();
        return vec![Device::Cpu];
    };
    vec![Device::Cpu, gpu, Device::new_cuda_with_stream(0).unwrap()]
}

fn rows(x: &Tensor) -> Result<Vec<Vec<f64>>> {
    x.to_device(&Device::Cpu)?.to_dtype(DType::F64)?.to_vec2()
}

/// Matrices of small whole numbers, whose running sums every type holds exactly.
fn for_each_matrix(test: impl Fn(&Tensor, Vec<Vec<f64>>) -> Result<()>) -> Result<()> {
    let mut rng = StdRng::seed_from_u64(1);
    let all = Tensor::from_iter((0..3 * 37 * 41).map(|_| rng.random_range(0..6u8)), &Device::Cpu)?
        .reshape((3, 37, 41))?;
    for device in devices() {
        for dtype in TYPES {
            let all = all.to_dtype(dtype)?.to_device(&device)?;
            let layouts =
                [all.i(0)?, all.i(1)?.t()?, all.i((.., 5, 3..30))?, all.i((2, 2))?.broadcast_left(4)?];
            layouts.iter().try_for_each(|x| test(x, rows(x)?))?;
        }
    }
    Ok(())
}

fn falling_order(row: &[f64]) -> Vec<f64> {
    let mut order = Vec::from_iter(0..row.len());
    order.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
    order.into_iter().map(|index| index as f64).collect()
}

#[test]
fn sorts_and_top_k() -> Result<()> {
    for_each_matrix(|x, wanted| {
        let order = Vec::from_iter(wanted.iter().map(|row| falling_order(row)));
        let sorted = Vec::from_iter(
            wanted
                .iter()
                .zip(&order)
                .map(|(row, order)| Vec::from_iter(order.iter().map(|&i| row[i as usize]))),
        );
        assert_eq!(rows(&x.argsort(1, Order::Descending)?)?, order);
        assert_eq!(rows(&x.t()?.sort(0, Order::Descending)?.t()?)?, sorted);
        let (values, indices) = x.top_k(7)?;
        assert_eq!((values.dtype(), indices.dtype()), (x.dtype(), DType::U32));
        assert!(rows(&values)?.iter().eq(sorted.iter().map(|row| &row[..7])));
        assert!(rows(&indices)?.iter().eq(order.iter().map(|row| &row[..7])));
        Ok(())
    })
}

#[test]
fn running_sums_and_coordinates() -> Result<()> {
    for_each_matrix(|x, wanted| {
        let sums = x.cumulative_sum(1)?;
        assert_eq!(sums.dtype(), if x.dtype().is_float() { x.dtype() } else { DType::I64 });
        assert!(
            rows(&sums)?.into_iter().eq(wanted
                .iter()
                .map(|row| Vec::from_iter((1..=row.len()).map(|end| row[..end].iter().sum::<f64>()))))
        );
        let places = wanted.iter().enumerate().flat_map(|(i, row)| {
            (0..row.len()).filter(|&j| row[j] != 0.0).map(move |j| vec![i as f64, j as f64])
        });
        assert!(rows(&x.nonzero()?)?.into_iter().eq(places));
        Ok(())
    })
}

#[test]
fn a_row_of_150_000_logits_from_several_threads() {
    let on_thread = |device: &Device| -> Result<()> {
        let logits = Tensor::from_iter((0..150_000u64).map(|i| (i * 7919 % 150_000) as f32), device)?;
        let order = logits.argsort(0, Order::Ascending)?;
        assert!(logits.gather(&order, 0)?.to_vec1::<f32>()?.into_iter().eq((0..150_000).map(|i| i as f32)));
        let token = logits.sample(&Sampler::default().top_p(0.8), 3)?;
        assert!(logits.i(token.to_scalar::<u32>()? as usize)?.to_scalar::<f32>()? >= 149_998.0);
        assert_eq!((logits.map::<f32, _>(ops::Neg)? + logits)?.abs()?.max(0)?.to_scalar::<f32>()?, 0.0);
        Ok(())
    };
    for device in devices() {
        std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(|| on_thread(&device).unwrap())));
    }
}

#[test]
fn a_thread_local_may_sort_in_its_destructor() {
    struct Last(Device, std::sync::mpsc::Sender<Vec<u32>>);
    impl Last {
        fn sort(&self) -> Result<Vec<u32>> {
            Tensor::new(&[3u32, 1, 2], &self.0)?.sort(0, Order::Ascending)?.to_vec1()
        }
    }
    impl Drop for Last {
        fn drop(&mut self) {
            self.1.send(self.sort().unwrap()).unwrap();
        }
    }
    thread_local!(static LAST: std::cell::OnceCell<Last> = const { std::cell::OnceCell::new() });

    for device in devices() {
        let (sender, sorted) = std::sync::mpsc::channel();
        let first = move || LAST.with(|last| last.get_or_init(|| Last(device, sender)).sort());
        assert_eq!(std::thread::spawn(first).join().unwrap().unwrap(), [1, 2, 3]);
        assert_eq!(sorted.recv().unwrap(), [1, 2, 3]);
    }
}

#[test]
fn empty_tensors_and_bad_arguments() -> Result<()> {
    for device in devices() {
        let x = Tensor::new(&[[1.0f32, f32::NAN], [0.0, 0.0]], &device)?;
        assert_eq!(x.i(1)?.nonzero()?.dims(), [0, 1]);
        assert_eq!(x.narrow(0, 2, 0)?.sort(1, Order::Ascending)?.dims(), [0, 2]);
        let says = |result: Result<Tensor>, words: &str| {
            assert!(result.as_ref().is_err_and(|error| error.to_string().contains(words)), "{result:?}")
        };
        says(x.sort(2, Order::Ascending), "out of range");
        says(x.top_k(3).map(|top| top.0), "top 3");
        says(x.map::<f64, _>(ops::Neg), "F64");
        says(x.sample(&Sampler::default(), 0), "row 0");
        says(x.ones_like()?.to_dtype(DType::U8)?.sample(&Sampler::default(), 0), "U8");
    }
    Ok(())
}
