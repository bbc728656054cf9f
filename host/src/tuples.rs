//! One list of the tuples that the sealed traits accept.

/// Calls a macro for each tuple of one to twelve members. A member is two names for types, and its position.
#[doc(hidden)]
#[macro_export]
macro_rules! __for_each_tuple {
    ($implement:ident) => {
        $crate::__for_each_tuple!($implement []
            A A2 0 B B2 1 C C2 2 D D2 3 E E2 4 F F2 5 G G2 6 H H2 7 I I2 8 J J2 9 K K2 10 L L2 11);
    };
    ($implement:ident [$($done:tt)*]) => {};
    ($implement:ident [$($done:tt)*] $member:ident $other:ident $position:tt $($rest:tt)*) => {
        $implement!($($done)* $member $other $position);
        $crate::__for_each_tuple!($implement [$($done)* $member $other $position] $($rest)*);
    };
}
