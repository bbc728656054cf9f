//! Damaged PTX, by the one way that a user's text reaches the parser. `toolchain/ptx` tests the others.

use crate::common::*;
use rand::prelude::*;
use warpcraft::ErrorKind;
use warpcraft::prelude::*;
use warpcraft::ptx::{Kernel, Ptr};

const TEXT: &str = ".version 7.0\n.target sm_75\n.address_size 64\n// A comment.\n\
    .visible .entry scale(.param .u64 .ptr .align 4 x, .param .f32 y, .param .align 4 .b8 z[12]) { ret; }\n";

/// The CPU reads the text and checks the signature before it says that it cannot run PTX.
fn load(text: &str, entry: &str) -> ErrorKind {
    Kernel::<(Ptr<f32>, f32, [f32; 3])>::load(&Device::cpu(), text, entry).unwrap_err().kind()
}

#[test]
fn mutated_text_is_read_or_refused() {
    let (mut rng, mut refused) = (rng(1), 0);
    assert_eq!(load(TEXT, "scale"), ErrorKind::Unavailable);
    for _ in 0..5000 {
        let mut bytes = Vec::from(TEXT);
        for _ in 0..rng.random_range(1..4) {
            let byte = if rng.random() { rng.random() } else { *TEXT.as_bytes().choose(&mut rng).unwrap() };
            *bytes.choose_mut(&mut rng).unwrap() = byte;
        }
        let kind = load(&String::from_utf8_lossy(&bytes), "scale");
        assert!(matches!(kind, ErrorKind::Ptx | ErrorKind::Unavailable), "{kind:?}");
        refused += usize::from(kind == ErrorKind::Ptx);
    }
    assert!((500..4500).contains(&refused), "{refused}");
}

#[test]
fn text_that_is_cut_short_and_names_that_are_none_are_refused() {
    (0..TEXT.len() - 1).for_each(|len| assert_eq!(load(&TEXT[..len], "scale"), ErrorKind::Ptx));
    ["", "x", "scale\0", ".entry"].iter().for_each(|entry| assert_eq!(load(TEXT, entry), ErrorKind::Ptx));
    assert_eq!(load(".entry (.param .u64 x, .param .f32 y, .param .b8 z[12]) {}", ""), ErrorKind::Ptx);
}
