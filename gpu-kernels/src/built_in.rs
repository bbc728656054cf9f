//! Names for the entry points that ship with the library.

use warpcraft_std::kernel::{Code, Ptx};

/// The code of a built-in kernel or op.
pub(crate) const fn code(instance: [&'static str; 3]) -> Code {
    Code { ptx: Ptx::BuiltIn, instance }
}

/// Compiles an op for every number type, or every float type. `T` stands for the type.
macro_rules! ship {
    ($name:literal: $op:ty as $key:ty where T: $bound:ident, $entries:ident($($columns:tt)*)) => {
        // SAFETY: the entry points below cover every type of the sealed bound, under these names.
        unsafe impl<T: $bound> warpcraft_std::kernel::Compiled<$key> for $op {
            fn __code() -> warpcraft_std::kernel::Code {
                $crate::built_in::code([$name, T::__NAME, ""])
            }
        }
        ship!(@ $bound ($name, $op, $entries($($columns)*),));
    };
    (@ Number $before:tt) => {
        warpcraft_std::for_each_number!(ship $before);
    };
    (@ Float $before:tt) => {
        warpcraft_std::for_each_number!(@ ship $before f16 bf16 f32 f64);
    };
    ($name:literal, $op:ty, $entries:ident($($columns:tt)*), $type:ident) => {
        const _: () = {
            #[allow(dead_code, reason = "a build with no entry points")]
            type T = $type;
            $crate::$entries!(concat!($name, "__", stringify!($type)), $op, $($columns)*);
        };
    };
}
pub(crate) use ship;

/// Compiles kernels that take no op. Each is listed under its `Kernel::NAME` and an instance name.
macro_rules! ship_kernels {
    ($($name:literal $instance:literal: $kernel:ty;)*) => {$(
        // SAFETY: the entry point below has this name.
        unsafe impl warpcraft_std::kernel::Compiled<()> for $kernel {
            fn __code() -> warpcraft_std::kernel::Code {
                $crate::built_in::code([$instance, "", ""])
            }
        }
        $crate::entry!(concat!($name, "__", $instance), $kernel);
    )*};
}
pub(crate) use ship_kernels;

/// Compiles kernels that take no op for a list of types. `T` stands for the type, and the host asks for no other.
macro_rules! ship_each {
    ($($name:literal: $kernel:ty where T: $bound:ident = $types:tt;)*) => {$(
        // SAFETY: the entry points below have these names.
        unsafe impl<T: $bound> warpcraft_std::kernel::Compiled<()> for $kernel {
            fn __code() -> warpcraft_std::kernel::Code {
                $crate::built_in::code([T::__NAME, "", ""])
            }
        }
        $crate::built_in::ship_each!(@ $name, $kernel, $types);
    )*};
    (@ $name:literal, $kernel:ty, [$($type:ident),*]) => {$(
        const _: () = {
            #[allow(dead_code, reason = "a build with no entry points")]
            type T = $type;
            $crate::entry!(concat!($name, "__", stringify!($type)), $kernel);
        };
    )*};
}
pub(crate) use ship_each;
