//! The traits that ops implement, and the built-in ops, which work on every [`Number`](crate::Number).

pub use warpcraft_kernels::ops::arithmetic::{Abs, Add, Div, Mul, Neg, Sub};
pub use warpcraft_kernels::ops::reductions::{
    All, Any, ArgMax, ArgMin, CountNonzero, Dot, L2Norm, Max, Mean, Min, Product, Sum, Variance,
};
pub use warpcraft_kernels::ops::{Compare, Generate, Map, Predicate, Reduce};
