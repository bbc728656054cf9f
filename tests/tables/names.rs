//! Runs each line of docs/names.md.

use crate::common::on_each_device;
use crate::kernels::{ByFirst, IsEven};
use std::collections::BTreeSet;
use warpcraft::{Number, Order::*, Result, expr::*, prelude::*, routines::*, table::*};

/// A line's result as text, which is empty if it has none.
trait Shown {
    fn shown(self) -> String;
}

macro_rules! shown {
    ($([$($generics:tt)*] $type:ty, |$this:pat_param| $text:expr;)*) => {$(
        impl<$($generics)*> Shown for $type {
            fn shown(self) -> String {
                let $this = self;
                $text
            }
        }
    )*};
    ($($type:ty)*) => { shown! { $([] $type, |value| format!("{value:?}");)* } };
}

shown!(bool usize i32 i64 f64);
shown! {
    [] (), |()| String::new();
    [T: Shown] Result<T>, |result| result.unwrap().shown();
    [A: Shown, B: Shown] (A, B), |(a, b)| format!("({}, {})", a.shown(), b.shown());
    [T: Number] DeviceVec<T>, |x| format!("{:?}", x.to_vec().unwrap());
    [T: Number] DeviceArray<T>, |x| DeviceVec::from(x).shown();
}

/// Each line gives its result, or else what `x` then holds.
macro_rules! lines {
    (|$device:ident, $x:ident, $y:ident| $($line:expr => $wanted:literal;)*) => {{
        $({
            #[allow(unused_mut, unused_variables, reason = "only some lines change them")]
            let (mut $x, mut $y) = (DeviceVec::from_slice($device, &[3i32, 1, 4, 1])?, DeviceVec::from_slice($device, &[10i32, 20, 30, 40])?);
            let found = Some($line.shown()).filter(|text| !text.is_empty());
            assert_eq!(found.unwrap_or_else(|| $x.shown()), $wanted, "{}", stringify!($line));
        })*
        [$(stringify!($line)),*]
    }};
}

fn bare(code: &str) -> String {
    code.replace([' ', '\n', '\\'], "")
}

#[rustfmt::skip]
fn run(device: &Device) -> Result<BTreeSet<String>> {
    let of = |numbers: &[i32]| DeviceVec::from_slice(device, numbers);
    let (a, b, i, offsets) = (of(&[1, 1, 3, 4])?, of(&[1, 3, 5])?, of(&[3, 0, 2, 1])?, of(&[0, 3, 4])?);
    let (mask, m) = (DeviceVec::from_slice(device, &[1u8, 0, 1, 0])?, DeviceArray::from_slice(device, [2, 2], &[3i32, 1, 4, 1])?);
    let lines = lines! { |device, x, y|
        (x.lazy() * 2 + y.lazy()).eval() => "[16, 22, 38, 42]";
        zip((&x, &y)).map(ops::Add) => "[13, 21, 34, 41]";
        x.update(|x| mask.lazy().ne(0).if_else(-&x, &x)) => "[-3, 1, -4, 1]";
        x.map_in_place(ops::Neg) => "[-3, -1, -4, -1]";
        x.update(|x| x.eq(1).if_else(9, &x)) => "[3, 9, 4, 9]";
        x.lazy().gt(3).if_else(9, x.lazy()).eval() => "[3, 1, 9, 1]";
        (x.slice(1..)?.lazy() - x.slice(..3)?.lazy()).eval() => "[-2, 3, -3]";
        x.fill(7) => "[7, 7, 7, 7]";
        DeviceVec::<i32>::arange(device, 3) => "[0, 1, 2]";
        (Expr::<i32>::indices(device, [3], Axis(0)) * 5).eval() => "[0, 5, 10]";
        Expr::constant(device, [2], 7).eval() => "[7, 7]";
        i.lazy().lookup(&y).sum() => "100";
        x.copy_from(&y) => "[10, 20, 30, 40]";
        (y.copied()?, y.copy_from(&x)?).0 => "[10, 20, 30, 40]";
        get(&x, [2]) => "4";
        set(&mut x, [2], 0) => "[3, 1, 0, 1]";
        x.reverse() => "[1, 4, 1, 3]";
        x.as_view().reverse_axis(Axis(0))?.copied() => "[1, 4, 1, 3]";
        x.gather(Expr::uniform(device, [4], 0..u64::MAX, 1).eval()?.argsort()?) => "[1, 4, 3, 1]";
        y.gather(&i) => "[40, 10, 30, 20]";
        x.update(|x| mask.lazy().ne(0).if_else(i.lazy(), -1).lookup_or(&y, x)) => "[40, 1, 30, 1]";
        x.scatter(&i, &y) => "[20, 40, 30, 10]";
        x.scatter(i.select_masked(&mask)?, y.select_masked(&mask)?) => "[3, 1, 30, 10]";
        x.scatter_add(&i, &y) => "[23, 41, 34, 11]";
        gather_axis(&m, Axis(1), i.slice(3..)?) => "[1, 1]";
        take_along_axis(&m, Axis(1), m.argsort_axis(Axis(1), Ascending)?) => "[1, 3, 1, 4]";
        put_along_axis(&mut x, Axis(0), &i, &y) => "[20, 40, 30, 10]";
        concat(&[&x, &y], Axis(0)) => "[3, 1, 4, 1, 10, 20, 30, 40]";
        stack(&[&x, &y], Axis(1)) => "[3, 10, 1, 20, 4, 30, 1, 40]";
        repeat(&y, &i) => "[10, 10, 10, 30, 30, 40]";
        segment_ids(&offsets) => "[0, 0, 0, 1]";
        m.transpose() => "[3, 4, 1, 1]";
        m.permute([1, 0]) => "[3, 4, 1, 1]";
        x.sum() => "9";
        m.reduce_axis(Axis(0), ops::Sum) => "[7, 2]";
        (x.lazy() * x.lazy()).sum() => "27";
        (x.lazy() * y.lazy()).sum() => "210";
        (m.lazy() * y.slice(..2)?.lazy()).reduce_axis(Axis(1), ops::Sum).eval() => "[50, 60]";
        x.argmax() => "2";
        (x.lazy().reduce_all(ops::ArgMin), x.lazy().reduce_all(ops::ArgMax)).lazy().eval() => "([1], [2])";
        x.lazy().eq(1).count() => "2";
        x.lazy().gt(0).all() => "true";
        x.lazy().gt(9).any() => "false";
        x.lazy().eq(y.lazy()).all() => "false";
        x.lazy().eq(1).if_else(Expr::indices(device, [4], Axis(0)), 4).min() => "1";
        x.lazy().ne(a.lazy()).if_else(Expr::indices(device, [4], Axis(0)), 4).min() => "0";
        y.reduce_by_key(&a, ops::Sum) => "([1, 3, 4], [30, 30, 40])";
        x.reduce_segments(&offsets, ops::Sum) => "[8, 1]";
        a.run_lengths() => "([1, 3, 4], [2, 1, 1])";
        x.histogram(2, 0..6) => "[2, 2]";
        b.search_sorted(&x, Side::Right)?.histogram(2, 1..3) => "[2, 2]";
        median(&x) => "2.0";
        quantile_axis(&m, Axis(1), 1.0) => "[3.0, 4.0]";
        x.inclusive_scan(ops::Sum) => "[3, 4, 8, 9]";
        m.exclusive_scan_axis(Axis(1), 0, ops::Sum) => "[0, 3, 0, 4]";
        (-x.lazy()).inclusive_scan(ops::Sum) => "[-3, -4, -8, -9]";
        y.inclusive_scan_by_key(&a, ops::Sum) => "[10, 30, 30, 40]";
        inclusive_scan_segments(&x, &offsets, ops::Sum) => "[3, 4, 8, 1]";
        x.select(IsEven) => "[4]";
        x.lazy().filter(x.lazy().ne(1)).eval() => "[3, 4]";
        y.select_masked(&mask) => "[10, 30]";
        mask.nonzero() => "[0, 2]";
        x.partition(IsEven) => "([4], [3, 1, 1])";
        (x.lazy() % 2).eval()?.sort_pairs(&mut x, Ascending) => "[4, 3, 1, 1]";
        x.lazy().ge(3).eval()?.is_sorted() => "false";
        a.lazy().lt(3).count() => "2";
        a.unique() => "[1, 3, 4]";
        y.gather(a.search_sorted(a.unique()?, Side::Left)?) => "[10, 30, 40]";
        unique_counts(&x) => "([1, 3, 4], [2, 1, 1])";
        unique_inverse(&x) => "([1, 3, 4], [1, 0, 2, 0])";
        x.sort() => "[1, 1, 3, 4]";
        x.sort_descending() => "[4, 3, 1, 1]";
        y.sort_pairs(&mut x, Descending) => "[1, 4, 1, 3]";
        zip((&mut x, &mut y)).sort_by(ByFirst) => "[1, 1, 3, 4]";
        x.sort_by_key(ops::Neg) => "[4, 3, 1, 1]";
        argsort_lex((&x, (&y, Descending))) => "[3, 1, 0, 2]";
        x.argsort() => "[1, 3, 0, 2]";
        x.sort_segments(&offsets, Ascending) => "[1, 3, 4, 1]";
        x.top_k(2) => "([4, 3], [2, 0])";
        a.is_sorted() => "true";
        x.slice(1..)?.lazy().lt(x.slice(..3)?.lazy()).if_else(Expr::indices(device, [3], Axis(0)) + 1, 4).min() => "1";
        a.search_sorted(&x, Side::Left) => "[2, 0, 3, 0]";
        is_in(&x, &b) => "[1, 1, 0, 1]";
        a.merge(&b) => "[1, 1, 1, 3, 3, 4, 5]";
        zip((&a, &x)).merge_by(zip((&a, &y)), ByFirst)?.1 => "[3, 1, 10, 20, 4, 30, 1, 40]";
        intersection(&a, &b) => "[1, 3]";
        union(&a, &b) => "[1, 1, 3, 4, 5]";
        difference(&a, &b) => "[1, 4]";
        symmetric_difference(&a, &b) => "[1, 4, 5]";
        y.gather(semi_join(&a, &b)?) => "[10, 20, 30]";
        y.gather(anti_join(&a, &b)?) => "[40]";
    };
    Ok(lines.into_iter().map(bare).collect())
}

#[test]
fn every_line_of_the_page_runs() {
    let rows = include_str!("../../docs/names.md").lines().filter(|row| row.ends_with("` |"));
    let cells = rows.filter_map(|row| row.rsplit_once(" | ")).map(|(_, cell)| cell);
    let written = BTreeSet::from_iter(cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(bare));
    on_each_device(|device| run(device).map(|lines| assert_eq!(lines, written)));
}
