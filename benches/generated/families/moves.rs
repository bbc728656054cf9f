//! Maps, permutes, stencils, gathers and scatters.

use super::reductions::wrapping_sum;
use super::words;
use crate::case::{Array, Calls, Case, Target};
use crate::draw::Draw;
use crate::element::{Type, any_type, bits_type, index_type, typed};
use crate::kernels::{Blur, Pattern, mean_of_nine};
use ndarray::{ArrayView2, ArrayViewD, ArrayViewMut2, ArrayViewMutD, Zip};
use rayon::prelude::*;
use warpcraft::prelude::*;

const MOST_OF_COPY: Target = Target { copy: 0.6, ..Target::LEAST };

fn two_to_one(kind: Type, len: usize) -> [Array; 3] {
    [
        Array::input(kind, len, Pattern::Noise),
        Array::input(kind, len, Pattern::Noise),
        Array::output(kind, len),
    ]
}

pub fn map(draw: &mut Draw) -> Case {
    let kind = draw.one_of(&Type::ALL);
    let calls = any_type!(kind, T => Calls::new(
        |mut a| zip((&a.take::<T>(), &a.take::<T>())).map_into(ops::Add, &mut a.take()),
        |mut a| {
            let inputs = a.take::<T>().par_iter().zip(&*a.take::<T>());
            inputs.zip(a.take::<T>()).for_each(|((&x, &y), out)| *out = wrapping_sum(x, y))
        },
    ));
    Case::new("add".into(), two_to_one(kind, draw.len), calls)
}

pub fn transposed_map(draw: &mut Draw) -> Case {
    let (kind, [rows, odd]) = (draw.one_of(&Type::ALL), draw.odd_matrix());
    let shape @ [rows, columns] =
        if draw.chance(0.5) { [rows, odd] } else { [rows, odd].map(|len| len.next_multiple_of(16)) };
    let calls = any_type!(kind, T => Calls::new(
        move |mut a| {
            let (x, y) = (a.take::<T>(), a.take::<T>());
            zip((x.view(shape)?, y.view([columns, rows])?.t())).map_into(ops::Add, &mut a.take())
        },
        move |mut a| {
            let [x, y] = [shape, [columns, rows]].map(|shape| ArrayView2::from_shape(shape, &*a.take::<T>()).expect("it fits"));
            let out = ArrayViewMut2::from_shape(shape, a.take::<T>()).expect("it fits");
            Zip::from(out).and(x).and(y.t()).par_for_each(|out, &x, &y| *out = wrapping_sum(x, y))
        },
    ));
    Case {
        target: MOST_OF_COPY,
        ..Case::new(format!("add_transposed {}", words(&shape)), two_to_one(kind, rows * columns), calls)
    }
}

fn permuted(kind: Type, shape: Vec<usize>, axes: Vec<usize>) -> Case {
    let (job, len) = (format!("permute {} {}", words(&shape), words(&axes)), shape.iter().product());
    let plain = (shape.clone(), axes.clone());
    let calls = bits_type!(kind, B => Calls::new(
        move |mut a| a.take::<B>().view(&shape)?.permute_into(&axes, &mut a.take()),
        move |mut a| {
            let x = ArrayViewD::from_shape(&plain.0[..], &*a.take::<B>()).expect("it fits").permuted_axes(&plain.1[..]);
            let out = ArrayViewMutD::from_shape(x.shape(), a.take::<B>()).expect("it fits");
            Zip::from(out).and(&x).par_for_each(|out, &x| *out = x)
        },
    ));
    Case::new(job, [Array::input(kind, len, Pattern::Noise), Array::output(kind, len)], calls)
}

pub fn permute(draw: &mut Draw) -> Case {
    let (kind, rank) = (draw.one_of(&Type::SOME), draw.one_of(&[2, 2, 3, 3, 4, 5]));
    let mut axes = Vec::from_iter(0..rank);
    while axes.is_sorted() {
        draw.shuffle(&mut axes);
    }
    permuted(kind, draw.shape(rank), axes)
}

pub fn odd_transpose(draw: &mut Draw) -> Case {
    let kind = draw.one_of(&[Type::U8, Type::U8, Type::I16, Type::Bf16, Type::F32]);
    Case { target: MOST_OF_COPY, ..permuted(kind, draw.odd_matrix().into(), vec![1, 0]) }
}

pub fn blur(draw: &mut Draw) -> Case {
    let (kind, [rows, odd]) = (draw.one_of(&[Type::U8, Type::U16, Type::F32]), draw.odd_matrix());
    let width = if draw.chance(0.75) { odd } else { odd.next_multiple_of(16) };
    let calls = typed!(kind, [U8 u8, U16 u16, F32 f32], T => Calls::new(
        move |mut a| a.take::<T>().view([rows, width])?.stencil(Blur, Edge::Clamp).realize_into(Schedule::default(), &mut a.take::<T>()),
        move |mut a| {
            let x = &*a.take::<T>();
            let near = |at: usize, by: isize, len: usize| at.saturating_add_signed(by).min(len - 1);
            a.take::<T>().par_chunks_mut(width).enumerate().for_each(|(row, out)| {
                for (column, out) in out.iter_mut().enumerate() {
                    *out = mean_of_nine(|dy, dx| x[near(row, dy, rows) * width + near(column, dx, width)]);
                }
            })
        },
    ));
    let arrays = [Array::input(kind, rows * width, Pattern::Noise), Array::output(kind, rows * width)];
    // CuPy adds ninths in floats.
    let tolerance = [if kind.is_float() { 1e-5 } else { 1.0 }, 0.0];
    Case { target: MOST_OF_COPY, tolerance, ..Case::new(format!("blur {rows} {width}"), arrays, calls) }
}

/// A gather from a table of any size, or a scatter by a permutation.
pub fn picks(draw: &mut Draw) -> Case {
    let (kind, index, gathers) = (draw.one_of(&Type::SOME), draw.one_of(&Type::INDICES), draw.chance(0.6));
    let row = if draw.chance(0.6) { 1 } else { draw.between(2, 1024.min(draw.len / 16)) };
    let len = draw.len / row;
    let table = if gathers { draw.between(2, len) } else { len };
    let calls = bits_type!(kind, B => index_type!(index, I => Calls::new(
        move |mut a| {
            let (x, indices, mut out) = (a.take::<B>(), a.take::<I>(), a.take::<B>());
            if gathers { x.view([table, row])?.gather_into(&indices, &mut out) } else { out.view_mut([table, row])?.scatter(&indices, &x) }
        },
        move |mut a| {
            let (x, indices, out) = (a.take::<B>(), a.take::<I>(), a.take::<B>());
            if gathers {
                return out.par_chunks_mut(row).zip(indices).for_each(|(out, pick)| out.copy_from_slice(&x[*pick as usize * row..][..row]));
            }
            x.chunks(row).zip(indices).for_each(|(x, pick)| out[*pick as usize * row..][..row].copy_from_slice(x))
        },
    )));
    let pattern = if gathers {
        draw.one_of(&[Pattern::Uniform, Pattern::Zipf, Pattern::Sorted])
    } else {
        Pattern::Shuffled
    };
    let arrays = [
        Array::input(kind, table * row, Pattern::Noise),
        Array::below(index, len, pattern, table as f64),
        Array::output(kind, len * row),
    ];
    Case {
        detail: format!("{pattern:?}"),
        ..Case::new(format!("{} {row}", if gathers { "gather" } else { "scatter" }), arrays, calls)
    }
}
