//! Expressions that work element by element: stored, summed and filtered, and what they cost the host.

use crate::case::{Case, Outcome, Target, Timing, check, copy, is_close, name_of, peer, time_queued};
use crate::host::{clock, in_new_process, in_turns};
use crate::kernels::Affine;
use rayon::prelude::*;
use warpcraft::expr::*;
use warpcraft::prelude::*;
use warpcraft::{Float, Number, Result};

/// The argument that makes this program time a formula's first use, and stop.
pub const FIRST_USE: &str = "--first-use";

/// Normal numbers around zero, or any bytes.
pub fn input<T: Number>(device: &Device, len: usize, seed: u64) -> Result<DeviceVec<T>> {
    let wide = if size_of::<T>() == 1 {
        Expr::uniform(device, [len], 0.0..256.0f32, seed)
    } else {
        Expr::normal(device, [len], 0.0f32, 2.0, seed)
    };
    wide.cast::<T>().eval().map(Into::into)
}

/// Whether a stored `T` is right, for a result that is about as large as `scale`.
pub fn is_near<T: Number>(found: T, wanted: f64, scale: f64) -> bool {
    let tolerance = [0.0, 8e-3, 2e-6, 1e-14][size_of::<T>().ilog2() as usize];
    (found.cast::<f64>() - wanted).abs() <= tolerance * wanted.abs().max(scale)
}

/// A formula of `N` inputs that are computed as `U`s: as an expression, and in plain Rust.
#[derive(Clone, Copy)]
struct Formula<U, const N: usize, Plain> {
    name: &'static str,
    lazy: for<'a> fn([Expr<'a, U>; N]) -> Expr<'a, U>,
    plain: Plain,
}

impl<U: Number, const N: usize, Plain: Fn([U; N]) -> U + Copy + Sync + 'static> Formula<U, N, Plain> {
    fn new(name: &'static str, lazy: for<'a> fn([Expr<'a, U>; N]) -> Expr<'a, U>, plain: Plain) -> Self {
        Self { name, lazy, plain }
    }

    fn inputs<T: Number>(device: &Device, len: usize) -> Result<Vec<DeviceVec<T>>> {
        (0..N as u64).map(|seed| input(device, len, seed)).collect()
    }

    fn of<'a, T: Number>(&self, inputs: &'a [DeviceVec<T>]) -> Expr<'a, U> {
        (self.lazy)(std::array::from_fn(|k| inputs[k].lazy().cast()))
    }

    /// Checks every 257th element from the last one back, which reaches every lane and tile.
    fn check<T: Number, V: Number>(&self, inputs: &[DeviceVec<T>], result: &DeviceVec<V>) -> Outcome<()> {
        let sample = inputs
            .iter()
            .map(|input| input.as_view().slice_axis(Axis(0), .., -257)?.to_vec())
            .collect::<Result<Vec<_>>>()?;
        let wanted = |i: usize| (self.plain)(std::array::from_fn(|k| sample[k][i].cast())).cast();
        check(
            result
                .as_view()
                .slice_axis(Axis(0), .., -257)?
                .to_vec()?
                .into_iter()
                .enumerate()
                .all(|(i, found)| is_near(found, wanted(i), 1.0)),
        )
    }

    /// The sum must be that of the stored elements, which are checked.
    fn check_sum<T: Number>(&self, inputs: &[DeviceVec<T>], found: U::Sum) -> Outcome<()> {
        let elements = DeviceVec::from(self.of(inputs).eval()?);
        let error = (found.cast::<f64>() - elements.sum()?.cast::<f64>()).abs();
        self.check(inputs, &elements).and(check(error <= 1e-7 * elements.lazy().abs().sum()?.cast::<f64>()))
    }

    /// Its rows on the device. Each moves about as many bytes as a copy of `len` floats.
    fn on_device<T: Number>(self, len: usize) -> [Case; 2] {
        let len = 8 * len / ((N + 1) * size_of::<T>()).next_power_of_two();
        let stored = move |device: &Device| {
            let (inputs, mut out) = (Self::inputs::<T>(device, len)?, DeviceVec::<T>::zeros(device, len)?);
            let ms = time_queued(device, || self.of(&inputs).cast::<T>().eval_into(&mut out))?;
            self.check(&inputs, &out).map(|()| ms)
        };
        let summed = move |device: &Device| {
            let (inputs, mut sum) = (Self::inputs::<T>(device, len)?, DeviceVec::zeros(device, 1)?);
            let ms = time_queued(device, || self.of(&inputs).reduce_all(ops::Sum).eval_into(&mut sum))?;
            self.check_sum(&inputs, sum.to_vec()?[0]).map(|()| ms)
        };
        let (name, element) = (self.name, name_of::<T>());
        let [title, job] = [format!("formula {name} of {N} {element},"), format!("{name} {element} {len}")];
        [
            Case::new(format!("{title} stored"), (N + 1) * len * size_of::<T>(), peer(0.97), stored)
                .beside(format!("{job} stored")),
            Case::new(format!("{title} summed"), N * len * size_of::<T>(), peer(0.97), summed)
                .beside(format!("{job} summed")),
        ]
    }

    #[inline(always)]
    fn at<T: Number>(&self, columns: &[&[T]; N], i: usize) -> U {
        let mut x = [U::ZERO; N];
        (0..N).for_each(|k| x[k] = columns[k][i].cast());
        (self.plain)(x)
    }

    /// The same on the CPU, beside a rayon loop with the formula inlined.
    fn on_cpu<T: Number>(self, len: usize) -> [Case; 2] {
        const PIECE: usize = 1 << 14;
        let (len, name) = (len.min(1 << 24), format!("CPU formula {} of {N} {},", self.name, name_of::<T>()));
        let run = move |is_stored: bool| {
            let cpu = Device::cpu();
            let (inputs, mut out, mut theirs) =
                (Self::inputs::<T>(&cpu, len)?, DeviceVec::<T>::zeros(&cpu, len)?, vec![T::ZERO; len]);
            let slices = inputs.iter().map(DeviceVec::to_vec).collect::<Result<Vec<_>>>()?;
            let piece = |number: usize| -> [&[T]; N] {
                std::array::from_fn(|k| &slices[k][number * PIECE..][..PIECE])
            };
            if is_stored {
                let mut store = || {
                    theirs.par_chunks_mut(PIECE).enumerate().for_each(|(number, out)| {
                        let columns = piece(number);
                        (0..PIECE).zip(out).for_each(|(i, to)| *to = self.at(&columns, i).cast())
                    });
                    Ok(())
                };
                let ours = || Ok(clock(|| self.of(&inputs).cast::<T>().eval_into(&mut out))?.0);
                let timing = in_turns(ours, || Ok(clock(&mut store)?.0), "rayon")?;
                return self.check(&inputs, &out).map(|()| timing);
            }
            let total = |number: usize| {
                // Separate sums let the compiler use vectors.
                let (columns, mut sums) = (piece(number), [<U::PartialSum as Number>::ZERO; 16]);
                for first in (0..PIECE).step_by(16) {
                    (0..16).for_each(|k| sums[k] += self.at(&columns, first + k).cast());
                }
                sums.into_iter().map(Number::cast::<f64>).sum::<f64>()
            };
            let sum = || (0..len / PIECE).into_par_iter().map(total).sum::<f64>();
            let timing =
                in_turns(|| Ok(clock(|| self.of(&inputs).sum())?.0), || Ok(clock(|| Ok(sum()))?.0), "rayon")?;
            self.check_sum(&inputs, self.of(&inputs).sum()?).map(|()| timing)
        };
        [("stored", true), ("summed", false)].map(|(sink, is_stored)| {
            Case::timed(format!("{name} {sink}"), peer(0.7), move |_| run(is_stored))
        })
    }

    fn cases<T: Number>(self, len: usize) -> Vec<Case> {
        self.on_device::<T>(len).into_iter().chain(self.on_cpu::<T>(len)).collect()
    }
}

/// Floats of type `T` that compute as `U`.
fn of_floats<T: Number, U: Float>(len: usize) -> Vec<Case> {
    use std::f64::consts::FRAC_1_SQRT_2;
    fn of<U: Number>(x: f64) -> U {
        x.cast()
    }
    let gelu = Formula::<U, 1, _>::new(
        "gelu",
        |[x]| &x * of::<U>(0.5) * ((&x * of::<U>(FRAC_1_SQRT_2)).fast_erf() + U::ONE),
        |[x]| x * of(0.5) * ((x * of(FRAC_1_SQRT_2)).erf() + U::ONE),
    );
    let axpy = Formula::<U, 2, _>::new("axpy", |[x, y]| x * of::<U>(3.0) + y, |[x, y]| x * of(3.0) + y);
    let length = Formula::<U, 3, _>::new(
        "length",
        |[a, b, c]| (&a * &a + &b * &b).sqrt() * of::<U>(0.5) + c,
        |[a, b, c]| (a * a + b * b).sqrt() * of(0.5) + c,
    );
    let choice = Formula::<U, 4, _>::new(
        "choice",
        |[a, b, c, d]| a.gt(b).if_else(c, d) + a,
        |[a, b, c, d]| if a > b { c } else { d } + a,
    );
    let products = Formula::<U, 8, _>::new("products", products, |[a, b, c, d, e, f, g, h]| {
        a * b + c * d + e * f + g * h
    });
    [
        gelu.cases::<T>(len),
        axpy.cases::<T>(len),
        length.cases::<T>(len),
        choice.cases::<T>(len),
        products.cases::<T>(len),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn products<U: Number>([a, b, c, d, e, f, g, h]: [Expr<'_, U>; 8]) -> Expr<'_, U> {
    a * b + c * d + e * f + g * h
}

fn of_bytes(len: usize) -> Vec<Case> {
    let bits =
        Formula::<u8, 1, _>::new("bits", |[x]| (&x >> 1 ^ x).minimum(200), |[x]| (x >> 1 ^ x).min(200));
    let axpy =
        Formula::<u8, 2, _>::new("axpy", |[x, y]| x * 3 + y, |[x, y]| x.wrapping_mul(3).wrapping_add(y));
    let choice = Formula::<u8, 4, _>::new(
        "choice",
        |[a, b, c, d]| a.gt(b).if_else(c, d) + a,
        |[a, b, c, d]| if a > b { c } else { d }.wrapping_add(a),
    );
    let products = Formula::<u8, 8, _>::new("products", products, |x| {
        x.chunks(2).fold(0, |sum: u8, pair| sum.wrapping_add(pair[0].wrapping_mul(pair[1])))
    });
    [bits.cases::<u8>(len), axpy.cases::<u8>(len), choice.cases::<u8>(len), products.cases::<u8>(len)]
        .into_iter()
        .flatten()
        .collect()
}

/// TPC-H's query 6, which keeps about one row in fifty.
fn query_6(len: usize) -> Case {
    let run = move |device: &Device| {
        let whole = |range: std::ops::Range<i32>, seed: u64| Expr::uniform(device, [len], range, seed);
        let (day, quantity) = (whole(0..2526, 1).eval()?, whole(1..51, 2).cast::<f64>().eval()?);
        let [discount, price] =
            [whole(0..11, 3), whole(90_000..10_500_000, 4)].map(|cents| (cents.cast::<f64>() / 100.0).eval());
        let (discount, price, mut revenue) = (discount?, price?, DeviceVec::zeros(device, 1)?);
        let ms = time_queued(device, || {
            let (day, discount) = (day.lazy(), discount.lazy());
            let is_kept =
                day.ge(730) & day.lt(1095) & discount.ge(0.05) & discount.le(0.07) & quantity.lazy().lt(24.0);
            (price.lazy() * discount).filter(is_kept).reduce_all(ops::Sum).eval_into(&mut revenue)
        })?;
        let rows = (day.to_vec()?, discount.to_vec()?, quantity.to_vec()?, price.to_vec()?).into_par_iter();
        let kept = rows.filter(|(day, discount, quantity, _)| {
            (730..1095).contains(day) && (0.05..=0.07).contains(discount) && *quantity < 24.0
        });
        check(is_close(revenue.to_vec()?[0], kept.map(|(_, discount, _, price)| price * discount).sum()))
            .map(|()| ms)
    };
    Case::new("formula TPC-H query 6".into(), 28 * len, copy(0.9), run)
}

/// Three arrays, two scalars and five operators.
fn ten_nodes<'a>([a, b, c]: &'a [DeviceVec<f32>; 3]) -> Expr<'a, f32> {
    ((a.lazy() * 2.0 + b.lazy()).sqrt() - c.lazy()) * 0.5
}

/// How much longer the host takes to build and queue a formula than to queue a map. A thousand calls take as many
/// milliseconds as one takes microseconds.
fn host_time(device: &Device) -> Outcome<f64> {
    let inputs = [
        DeviceVec::filled(device, 256, 4.0)?,
        DeviceVec::filled(device, 256, 1.0)?,
        DeviceVec::filled(device, 256, 2.0)?,
    ];
    let (mut out, mut mapped) = (DeviceVec::zeros(device, 256)?, DeviceVec::zeros(device, 256)?);
    let thousand = |call: &mut dyn FnMut() -> Result<()>| {
        device.synchronize()?;
        Ok(clock(|| (0..1000).try_for_each(|_| call()))?.0)
    };
    let map = || thousand(&mut || inputs[0].map_into(Affine { a: 2.0, b: 1.0 }, &mut mapped));
    let Timing(formula, map) =
        in_turns(|| thousand(&mut || ten_nodes(&inputs).eval_into(&mut out)), map, "map_into")?;
    check(out.to_vec()? == [0.5; 256]).map(|()| formula - map.map_or(0.0, |(_, ms)| ms))
}

/// Prints the milliseconds that a process takes for its first formula, or for its first softmax.
pub fn first_use(device: &Device, is_softmax: bool) -> Outcome<()> {
    let filled = |value: f32| DeviceVec::from_slice(device, &vec![value; 1 << 20]);
    let inputs = [filled(4.0)?, filled(1.0)?, filled(2.0)?];
    let formula = if is_softmax {
        inputs[0].view([256, 4096])?.lazy().softmax(Axis(1)) * 2048.0
    } else {
        ten_nodes(&inputs)
    };
    let (ms, result) = clock(|| formula.eval().and_then(|result| device.synchronize().map(|()| result)))?;
    check(result.to_vec()?.iter().all(|&x| x == 0.5)).map(|()| println!("{ms}"))
}

pub fn cases(len: usize, device: &Device) -> Vec<Case> {
    let families = [
        of_floats::<f32, f32>(len),
        of_floats::<f64, f64>(len),
        of_floats::<bf16, f32>(len),
        of_bytes(len),
        vec![query_6(len / 4)],
    ];
    let mut cases = Vec::from_iter(families.into_iter().flatten());
    cases.sort_by_key(|case| case.name.starts_with("CPU"));
    if device.is_gpu() {
        let within = |ms: f64| Target { time: Some(ms), ..Target::default() };
        cases.push(Case::new("1000 formulas of 10 nodes, less 1000 maps".into(), 0, within(10.0), host_time));
        for what in ["formula", "softmax"] {
            let run = move |_: &Device| in_new_process(&[FIRST_USE, what]);
            cases.push(Case::new(format!("first {what}, no driver cache"), 0, within(200.0), run));
        }
    }
    cases
}
