//! Times each method beside the nearest that candle has, on a row of 150,000 logits and on many short rows.

use candle_core::{D, Device, Result, Tensor};
use std::time::Instant;
use warpcraft::ops;
use warpcraft_candle::{Order, Sampler, TensorExt};

/// The median milliseconds of a call and a wait, and its result.
fn time(device: &Device, work: impl Fn() -> Result<Tensor>) -> Result<(f64, Tensor)> {
    let (result, mut times) = (work()?, Vec::new());
    for _ in 0..if device.is_cuda() { 51 } else { 3 } {
        device.synchronize()?;
        let start = Instant::now();
        work().and_then(|_| device.synchronize())?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    times.sort_by(f64::total_cmp);
    Ok((times[times.len() / 2], result))
}

/// What candle's examples do for top-p: they sort on the host. This gives the greatest, where those would draw.
fn sorted_on_host(logits: &Tensor) -> Result<Tensor> {
    let best = |mut row: Vec<f32>| {
        row.sort_unstable_by(|a, b| b.total_cmp(a));
        row[0]
    };
    Tensor::from_iter(logits.to_vec2()?.into_iter().map(best), logits.device())
}

fn nonzero_on_host(x: &Tensor) -> Result<Tensor> {
    let (len, elements) = (x.dim(1)?, x.flatten_all()?.to_vec1::<u8>()?);
    let places = elements.iter().enumerate().filter(|&(_, &x)| x != 0);
    Tensor::from_iter(places.flat_map(|(i, _)| [(i / len) as u32, (i % len) as u32]), x.device())?
        .reshape(((), 2))
}

fn main() -> Result<()> {
    let device = Device::cuda_if_available(0)?;
    println!("Milliseconds on {:?}\n{:30}{:>10}{:>10}", device.location(), "", "Warpcraft", "candle");
    for (rows, len) in [(1, 150_000), (if device.is_cuda() { 4096 } else { 16 }, 1024)] {
        let x = Tensor::randn(0f32, 2.0, (rows, len), &device)?;
        let (mask, down) = (x.gt(2.0)?, Order::Descending);
        // `meaning` turns a result into what both must agree on.
        let row = |name: &str,
                   ours: &dyn Fn() -> Result<Tensor>,
                   theirs: &dyn Fn() -> Result<Tensor>,
                   meaning: &dyn Fn(Tensor) -> Result<Tensor>| {
            let (ms, result) = time(&device, ours)?;
            print!("{:30}{ms:10.3}", format!("{name}, {rows} × {len}"));
            match time(&device, theirs) {
                Ok((ms, wanted)) => {
                    let [found, wanted] = [result, wanted]
                        .map(|result| meaning(result)?.to_dtype(candle_core::DType::F32)?.flatten_all());
                    assert!((found? - wanted?)?.abs()?.max(0)?.to_scalar::<f32>()? < 1e-2, "{name} differs");
                    println!("{ms:10.3}");
                }
                Err(error) => {
                    println!("     fails: {}", error.to_string().lines().next().unwrap_or_default())
                }
            }
            Ok::<(), candle_core::Error>(())
        };
        let picked = |indices: Tensor| x.gather(&indices, 1);
        row("sort", &|| x.sort(1, down), &|| Ok(x.sort_last_dim(false)?.0), &Ok)?;
        row("argsort", &|| x.argsort(1, down), &|| x.arg_sort_last_dim(false), &picked)?;
        row(
            "top 50",
            &|| Ok(x.top_k(50)?.1),
            &|| x.arg_sort_last_dim(false)?.narrow(1, 0, 50)?.contiguous(),
            &picked,
        )?;
        // candle's multiplies by a square matrix of the row's length, which would take 90 GB.
        let cumsum = || {
            if len > 50_000 { candle_core::bail!("it needs a matrix of {len} × {len}") } else { x.cumsum(1) }
        };
        row("cumulative sum", &|| x.cumulative_sum(1), &cumsum, &Ok)?;
        row("nonzero", &|| mask.nonzero(), &|| nonzero_on_host(&mask), &Ok)?;
        // A draw cannot be compared, but none of the top 0.9 is far below the greatest.
        let is_likely = |logits: Tensor| (x.max(D::Minus1)? - logits)?.lt(12.0);
        let drawn = || picked(x.sample(&Sampler::default().top_p(0.9), 1)?.unsqueeze(1)?)?.squeeze(1);
        row("top-p", &drawn, &|| sorted_on_host(&x), &is_likely)?;
        row("an op", &|| x.map::<f32, _>(ops::Neg), &|| x.neg(), &Ok)?;
    }
    Ok(())
}
