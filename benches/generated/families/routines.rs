//! Quantiles, sampling, and the everyday calls of `routines`.

use super::orders::upwards;
use super::tables::{MANY, rows};
use super::words;
use crate::case::{Array, Calls, Case, Contents, Target, kept};
use crate::draw::Draw;
use crate::element::{Type, typed};
use crate::kernels::Pattern;
use rayon::prelude::*;
use warpcraft::{Float, Number, expr::*, prelude::*, routines::*};

fn median_calls<T: Number>(shape @ [_, len]: [usize; 2]) -> Calls {
    Calls::making(
        move |mut a| median_axis(a.take::<T>().view(shape)?, Axis(1)).map(|medians| kept(1, medians)),
        move |mut a| {
            let of_row = |(row, median): (&[T], &mut T::Real)| {
                *median = row.to_vec().select_nth_unstable_by(len / 2, upwards).1.cast()
            };
            a.take::<T>().par_chunks(len).zip(a.take::<T::Real>()).for_each(of_row)
        },
    )
}

/// The rows have odd lengths, since PyTorch does not interpolate.
pub fn medians(draw: &mut Draw) -> Case {
    let (kind, all) = (draw.one_of(&[Type::Bf16, Type::F32, Type::F32, Type::U64, Type::F64]), rows(draw));
    let len = if draw.chance(0.5) { all } else { draw.between(8, all.min(1 << 22)) } | 1;
    let (shape, pattern) = (
        [(all / len).max(1), len],
        draw.one_of(&[Pattern::Noise, Pattern::Noise, Pattern::Prices, Pattern::Zipf, Pattern::Sorted]),
    );
    let real = if kind.size() == 8 { Type::F64 } else { Type::F32 };
    let arrays =
        [Array::below(kind, shape[0] * len, pattern, kind.whole_numbers()), Array::output(real, shape[0])];
    let calls = typed!(kind, [Bf16 bf16, F32 f32, U64 u64, F64 f64], T => median_calls::<T>(shape));
    let target = Target::peer(if len >= MANY { 3.0 } else { 0.95 });
    Case {
        detail: format!("{pattern:?}"),
        target,
        ..Case::new(format!("median {}", words(&shape)), arrays, calls)
    }
}

fn sample_calls<T: Float>(shape @ [rows, len]: [usize; 2], k: usize, p: f64) -> Calls {
    const TEMPERATURE: f32 = 0.4;
    Calls::making(
        move |mut a| {
            let mut tokens = Sampler::default()
                .temperature(TEMPERATURE.into())
                .top_k(k)
                .top_p(p)
                .sample(a.take::<T>().view(shape)?, 1)?;
            // Libraries draw differently, so only ours is checked: the greater logits must not fill either cut.
            Ok(Box::new(move |mut a| {
                let logits = a.take::<T>();
                tokens.set_shape([rows, 1])?;
                let (logits, drawn) =
                    (logits.view(shape)?, take_along_axis(logits.view(shape)?, Axis(1), &tokens)?);
                let (is_before, shares) = (
                    logits.lazy().gt(drawn.lazy()),
                    (logits.lazy().cast::<f32>() / TEMPERATURE).softmax(Axis(1)),
                );
                let (count, share) = (
                    is_before.reduce_axis(Axis(1), ops::Sum),
                    shares.filter(&is_before).reduce_axis(Axis(1), ops::Sum),
                );
                assert!(
                    count.max()? < k as u64 && f64::from(share.max()?) < p + 1e-4,
                    "a token lies outside the cuts"
                );
                Ok(())
            }))
        },
        move |mut a| {
            a.take::<T>().par_chunks(len).zip(a.take::<u64>()).for_each(|(row, token)| {
                let mut best =
                    Vec::from_iter(row.iter().map(|logit| logit.cast::<f32>() / TEMPERATURE).zip(0..));
                best.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
                let through = Vec::from_iter(best[..k].iter().scan(0.0, |sum, pair| {
                    *sum += f32::exp(pair.0 - best[0].0);
                    Some(*sum)
                }));
                let reaching = |mass: f32| through.partition_point(|&sum| sum < mass).min(k - 1);
                *token =
                    best[reaching(rand::random::<f32>() * through[reaching(p as f32 * through[k - 1])])].1;
            })
        },
    )
}

pub fn samples(draw: &mut Draw) -> Case {
    let (kind, all) = (draw.one_of(&[Type::F32, Type::F32, Type::Bf16]), draw.len.min(MANY));
    let len = if draw.chance(0.5) { 131_072.min(all) } else { draw.between(100, all.min(262_144)) };
    let (shape, percent) = ([all / len, len], draw.one_of(&[30, 80, 90, 95]));
    let k = if draw.chance(0.3) { draw.between(5, 100) } else { len };
    let tokens = Array { contents: Contents::Unchecked, ..Array::output(Type::U64, shape[0]) };
    let calls = typed!(kind, [Bf16 bf16, F32 f32], T => sample_calls::<T>(shape, k, percent as f64 / 100.0));
    let case = Case::new(
        format!("sample {}", words(&[shape[0], len, k, percent])),
        [Array::input(kind, shape[0] * len, Pattern::Noise), tokens],
        calls,
    );
    Case { target: Target::peer(if k == len && all >= 1 << 25 { 3.0 } else { 0.95 }), ..case }
}

/// Fills an array of three axes from each element's index.
fn fill<T: Send>(out: &mut [T], [_, len, inner]: [usize; 3], element: impl Fn([usize; 3]) -> T + Sync) {
    out.par_iter_mut()
        .enumerate()
        .for_each(|(k, out)| *out = element([k / inner / len, k / inner % len, k % inner]))
}

/// Calls that move elements along the middle of three axes.
fn along_axis<T: Number>(draw: &mut Draw, call: &str, kind: Type) -> Case {
    let shape @ [outer, len, inner] = draw.around_axis();
    let (at, all) = (move |[i, j, k]: [usize; 3]| (i * len + j) * inner + k, outer * len * inner);
    let (x, job) = (Array::input(kind, all, Pattern::Random), format!("{call} {}", words(&shape)));
    let indices = |count| Array::below(Type::I64, count, Pattern::Uniform, len as f64);
    let (second, results, calls) = match call {
        "concat" => (
            x.clone(),
            2 * all,
            Calls::making(
                move |mut a| {
                    concat(&[a.take::<T>().view(shape)?, a.take::<T>().view(shape)?], Axis(1))
                        .map(|both| kept(2, both))
                },
                move |mut a| {
                    let both = [&*a.take::<T>(), &*a.take::<T>()];
                    fill(a.take(), [outer, 2 * len, inner], |[i, j, k]| both[j / len][at([i, j % len, k])])
                },
            ),
        ),
        "gather_axis" => (
            indices(len),
            all,
            Calls::making(
                move |mut a| {
                    gather_axis(a.take::<T>().view(shape)?, Axis(1), a.take::<i64>())
                        .map(|picked| kept(2, picked))
                },
                move |mut a| {
                    let (x, indices) = (&*a.take::<T>(), &*a.take::<i64>());
                    fill(a.take(), shape, |[i, j, k]| x[at([i, indices[j] as usize, k])])
                },
            ),
        ),
        "take_along" => (
            indices(all),
            all,
            Calls::making(
                move |mut a| {
                    take_along_axis(a.take::<T>().view(shape)?, Axis(1), a.take::<i64>().view(shape)?)
                        .map(|picked| kept(2, picked))
                },
                move |mut a| {
                    let (x, indices) = (&*a.take::<T>(), &*a.take::<i64>());
                    fill(a.take(), shape, |[i, j, k]| x[at([i, indices[at([i, j, k])] as usize, k])])
                },
            ),
        ),
        // Indices repeat, so every value is the same.
        _ => {
            let calls = Calls::new(
                move |mut a| {
                    let (values, indices) = (a.take::<T>(), a.take::<i64>());
                    put_along_axis(
                        a.take::<T>().view_mut(shape)?,
                        Axis(1),
                        indices.view(shape)?,
                        values.view(shape)?,
                    )
                },
                move |mut a| {
                    let (values, indices, out) = (&*a.take::<T>(), &*a.take::<i64>(), a.take::<T>());
                    (0..all)
                        .for_each(|k| out[at([k / inner / len, indices[k] as usize, k % inner])] = values[k])
                },
            );
            return Case::new(
                job,
                [Array::below(kind, all, Pattern::Flags, 1.0), indices(all), Array::output(kind, all)],
                calls,
            );
        }
    };
    Case::new(job, [x, second, Array::output(kind, results)], calls)
}

fn searched_rows(draw: &mut Draw) -> Case {
    let len = draw.between(2, draw.len.min(1 << 20) / 2);
    let count = draw.between(len / 8 + 1, (8 * len).min(draw.len));
    let rows = (draw.len / len.max(count)).max(1);
    let calls = Calls::making(
        move |mut a| {
            search_sorted_rows(
                a.take::<f32>().view([rows, len])?,
                a.take::<f32>().view([rows, count])?,
                Side::Left,
            )
            .map(|places| kept(2, places))
        },
        move |mut a| {
            let (sorted, needles) = (&*a.take::<f32>(), &*a.take::<f32>());
            fill(a.take(), [rows, count, 1], |[i, j, _]| {
                sorted[i * len..][..len].partition_point(|&x| x < needles[i * count + j]) as u64
            })
        },
    );
    let sorted = Array::below(Type::F32, rows * len, Pattern::SortedRows, len as f64);
    let arrays = [
        sorted,
        Array::below(Type::F32, rows * count, Pattern::Uniform, len as f64),
        Array::output(Type::U64, rows * count),
    ];
    Case::new(format!("search_rows {rows}"), arrays, calls)
}

/// `repeat`, or a scan in segments.
fn in_segments<T: Number>(draw: &mut Draw, kind: Type, scans: bool) -> Case {
    let (offsets, len, detail) = draw.segments(Type::I64);
    let Contents::Listed(ends) = &offsets.contents else { unreachable!("offsets are listed") };
    let counts = Array {
        len: ends.len() - 1,
        contents: Contents::Listed(ends.windows(2).map(|ends| ends[1] - ends[0]).collect()),
        ..offsets
    };
    let case = if scans {
        let calls = Calls::making(
            |mut a| {
                inclusive_scan_segments(a.take::<f32>(), a.take::<i64>(), ops::Sum).map(|sums| kept(2, sums))
            },
            |mut a| {
                let (x, offsets, sums) = (&*a.take::<f32>(), &*a.take::<i64>(), a.take::<f32>());
                for ends in offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize) {
                    ends.clone()
                        .for_each(|k| sums[k] = x[k] + if k > ends.start { sums[k - 1] } else { 0.0 });
                }
            },
        );
        Case::new(
            "scan_segments".into(),
            [Array::input(Type::F32, len, Pattern::Terms), offsets, Array::output(Type::F32, len)],
            calls,
        )
    } else {
        let calls = Calls::making(
            |mut a| repeat(a.take::<T>(), a.take::<i64>()).map(|repeated| kept(2, repeated)),
            |mut a| {
                let (x, counts, mut out) = (a.take::<T>(), a.take::<i64>(), a.take::<T>());
                x.iter().zip(counts).for_each(|(&x, count)| {
                    out.split_off_mut(..*count as usize).into_iter().for_each(|run| run.fill(x))
                })
            },
        );
        Case::new(
            "repeat".into(),
            [Array::input(kind, counts.len, Pattern::Random), counts, Array::output(kind, len)],
            calls,
        )
    };
    Case { detail, ..case }
}

pub fn everyday(draw: &mut Draw) -> Case {
    draw.len = rows(draw);
    let call = draw.one_of(&[
        "concat",
        "gather_axis",
        "take_along",
        "put_along",
        "search_rows",
        "repeat",
        "scan_segments",
    ]);
    let kind = draw.one_of(&[Type::I16, Type::F32, Type::F64]);
    typed!(kind, [I16 i16, F32 f32, F64 f64], T => match call {
        "search_rows" => searched_rows(draw),
        "repeat" | "scan_segments" => in_segments::<T>(draw, kind, call == "scan_segments"),
        _ => along_axis::<T>(draw, call, kind),
    })
}
