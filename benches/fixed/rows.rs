//! Softmax, layer norm and RMS norm.

use crate::case::{Case, Outcome, check, name_of, peer, time_queued};
use crate::formulas::{input, is_near};
use warpcraft::Float;
use warpcraft::expr::*;
use warpcraft::prelude::*;

/// The start of each row's name, and the geometric mean of their ratios that they must reach.
pub const FAMILY: (&str, f64) = ("rows: ", 1.1);
const LENGTHS: [usize; 10] = [32, 100, 768, 1023, 4096, 12_289, 32_768, 50_257, 128_256, 262_144];
const EPSILON: f64 = 1e-5;

/// A row of the result, in `f64`.
fn plain(what: &str, [row, weights, biases]: [&[f64]; 3]) -> Vec<f64> {
    let mean = |of: &dyn Fn(f64) -> f64| row.iter().map(|&x| of(x)).sum::<f64>() / row.len() as f64;
    if what == "softmax" {
        let total = mean(&f64::exp) * row.len() as f64;
        return row.iter().map(|x| x.exp() / total).collect();
    }
    let (centre, bias) = if what == "layer_norm" { (mean(&|x| x), 1.0) } else { (0.0, 0.0) };
    let scale = (mean(&|x| (x - centre).powi(2)) + EPSILON).sqrt();
    (0..row.len()).map(|i| (row[i] - centre) / scale * weights[i] + bias * biases[i]).collect()
}

fn run<T: Float>(device: &Device, what: &str, [rows, len]: [usize; 2]) -> Outcome<f64> {
    let (x, weights, biases) =
        (input::<T>(device, rows * len, 1)?, input::<T>(device, len, 2)?, input::<T>(device, len, 3)?);
    let mut out = DeviceVec::<T>::zeros(device, rows * len)?;
    let ms = time_queued(device, || {
        let x = x.view([rows, len])?.lazy().cast::<f32>();
        let result = match what {
            "softmax" => x.softmax(Axis(1)),
            "layer_norm" => {
                x.layer_norm(Axis(1), EPSILON as f32) * weights.lazy().cast() + biases.lazy().cast()
            }
            _ => x.rms_norm(Axis(1), EPSILON as f32) * weights.lazy().cast(),
        };
        result.cast::<T>().eval_into(&mut out)
    })?;

    // Some rows from the last one back, an odd number apart.
    let step = -((rows / (1 + (1 << 19) / len).min(500)) as isize | 1);
    let wide = |x: Vec<T>| Vec::<f64>::from_iter(x.into_iter().map(T::cast));
    let [x, found] = [&x, &out].map(|all| all.view([rows, len])?.slice_axis(Axis(0), .., step)?.to_vec());
    let (weights, biases) = (wide(weights.to_vec()?), wide(biases.to_vec()?));
    let wanted = Vec::from_iter(wide(x?).chunks(len).flat_map(|row| plain(what, [row, &weights, &biases])));
    let scale = if what == "softmax" { 1.0 / len as f64 } else { 4.0 };
    check(found?.into_iter().zip(wanted).all(|(found, wanted)| is_near(found, wanted, scale))).map(|()| ms)
}

fn of_type<T: Float>(floats: usize) -> impl Iterator<Item = Case> {
    let shapes =
        LENGTHS.map(|len| [4 * floats / size_of::<T>() / len, len]).into_iter().filter(|[rows, _]| *rows > 0);
    ["softmax", "layer_norm", "rms_norm"].into_iter().flat_map(move |what| {
        shapes.clone().map(move |shape @ [rows, len]| {
            let name = format!("{}{} {} {shape:?}", FAMILY.0, what.replace('_', " "), name_of::<T>());
            Case::new(name, 2 * rows * len * size_of::<T>(), peer(0.97), move |device| {
                run::<T>(device, what, shape)
            })
            .beside(format!("{what} {} {rows},{len} rows", name_of::<T>()))
        })
    })
}

pub fn cases(len: usize) -> Vec<Case> {
    of_type::<f32>(len / 2).chain(of_type::<bf16>(len / 2)).collect()
}
