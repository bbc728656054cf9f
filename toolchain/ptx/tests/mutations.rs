//! Damaged and outsized input at each way into the crate: it is read or refused, with no panic and no hang.

use fastrand::Rng;
use std::time::{Duration, Instant};
use warpcraft_ptx::{Error, Module, archive, relative};

const SAMPLE: &str = "// a comment with a { brace\n.version 7.8\n.target sm_75\n.address_size 64\n.file 1 \"a.rs\"\n\
    .extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);\n\
    .func (.param .b32 r) helper(.param .b32 x);\n\
    .global .align 8 .u64 table[1] = {helper};\n\
    .visible .entry first(.param .u64 .ptr .global .align 4 p, .param .f32 x, .param .align 8 .b8 s[24])\n\
    .maxntid 256 { { .reg .pred %p1; } $L__BB0_1: mov.u64 %rd1, table; /* } */ @%p1 bra $L__BB0_1; }\n\
    .visible .entry second() { call vprintf; add.u32 %r2, %r1, %r2; ret; }\n\
    .func (.param .b32 r) helper(.param .b32 x) { ret; }\n";

const PIECES: &str = "{ } ( ) [ ] ; , = \" /* */ // # . % $ é \0 \n .entry .func .extern .version .b0 .u99999999999 %r $L__BB \
    0 18446744073709551615 99999999999999999999";

/// Replaces a few stretches with a mark, a stretch from elsewhere, a random byte or nothing, and may cut it short.
fn mutated(original: &[u8], random: &mut Rng) -> Vec<u8> {
    let (mut bytes, pieces) = (original.to_vec(), Vec::from_iter(PIECES.split(' ')));
    let stretch = |len: usize, longest: usize, random: &mut Rng| {
        let start = random.usize(..=len);
        start..len.min(start + random.usize(..longest))
    };
    for _ in 0..random.usize(1..4) {
        let new = match random.u8(..5) {
            0 | 1 => random.choice(&pieces).unwrap().as_bytes(),
            2 => &original[stretch(original.len(), 80, random)],
            3 => &[random.u8(..)],
            _ => &[],
        };
        bytes.splice(stretch(bytes.len(), 6, random), new.iter().copied());
    }
    if random.u8(..10) == 0 {
        bytes.truncate(random.usize(..=bytes.len()));
    }
    bytes
}

/// Asks all that can be asked of a module. What is cut out must read as the same entry point.
fn read(text: String) -> Result<(), Error> {
    let module = Module::parse(text)?;
    assert!(module.undefined().chain(module.entries()).all(|name| !name.contains(' ')));
    module.cut(module.entries())?;
    for entry in module.entries().take(4) {
        let (parameters, cut) = (module.parameters(entry)?, module.cut([entry])?);
        assert_eq!(
            Module::parse(cut.clone()).and_then(|cut| cut.parameters(entry)).ok(),
            Some(parameters),
            "{cut}"
        );
    }
    Ok(())
}

#[test]
fn mutated_modules() {
    let (mut random, mut refused) = (Rng::with_seed(1), 0);
    for _ in 0..20_000 {
        let text = String::from_utf8_lossy(&mutated(SAMPLE.as_bytes(), &mut random)).into_owned();
        refused += usize::from(read(text).is_err());
    }
    assert!((2000..18_000).contains(&refused), "{refused}");
}

#[test]
fn mutated_relative_numbers() {
    let mut random = Rng::with_seed(2);
    let without_numbers = |text: &str| text.replace(|c: char| c.is_ascii_digit() || c == '_', "");
    for _ in 0..2000 {
        let text = String::from_utf8_lossy(&mutated(SAMPLE.as_bytes(), &mut random)).into_owned();
        for changed in [relative::encode(&text), relative::decode(&text)] {
            assert_eq!(without_numbers(&changed), without_numbers(&text));
        }
    }
}

#[test]
fn mutated_archives() {
    let frames = [("first", &b"one\ntwo 3\n"[..]), ("second", b""), ("third", &[0xff; 20])];
    let (whole, mut random, mut short) = (archive::write("print", frames), Rng::with_seed(3), 0);
    assert!(archive::fingerprint(&whole) == Some("print") && archive::frames(&whole).eq(frames));
    for _ in 0..20_000 {
        let bytes = mutated(&whole, &mut random);
        let found = Vec::from_iter(archive::frames(&bytes).map(|(name, frame)| name.len() + frame.len()));
        assert!(
            archive::fingerprint(&bytes).map_or(0, str::len) + found.iter().sum::<usize>() <= bytes.len()
        );
        short += usize::from(found.len() < frames.len());
    }
    assert!((2000..19_000).contains(&short), "{short}");
}

/// Each takes milliseconds, and would take minutes or the whole stack if any step were quadratic or recursive.
#[test]
fn long_and_deep_text() {
    const MANY: usize = 100_000;
    let chain = String::from_iter((0..MANY).map(|i| format!(".func f{i}() {{ call f{}; }}\n", i + 1)));
    let texts = [
        (format!("{}.entry e() {{ {} }}", ".func f();".repeat(MANY), "call f;".repeat(MANY)), true),
        (format!("{chain}.entry e() {{ call f0; }}"), true),
        (format!(".entry e() {}{}", "{".repeat(MANY), "}".repeat(MANY)), true),
        (format!(".entry e({}) {{}}", ".param .u32 x,".repeat(MANY)), true),
        (format!("{}.entry e() {{ {} }}", ".entry e() {}".repeat(MANY), "ret;".repeat(MANY)), true),
        (".version ".repeat(MANY), true),
        ("/* ".repeat(MANY), true),
        ("(".repeat(MANY), false),
        ("\"".repeat(MANY + 1), false),
    ];
    for (number, (text, is_read)) in texts.into_iter().enumerate() {
        let start = Instant::now();
        assert_eq!(read(text).is_ok(), is_read, "text {number}");
        assert!(start.elapsed() < Duration::from_secs(20), "text {number}");
    }
}

/// A size that is too small would have the driver read past the launcher's arguments.
#[test]
fn a_parameter_has_its_whole_size_or_is_refused() {
    let size = |parameter: &str| {
        let parameters = Module::parse(format!(".entry e(.param {parameter}) {{}}"))?.parameters("e");
        parameters.map(|parameters| parameters[0].size)
    };
    assert_eq!(size(".align 4 .b32 x[2][3]").ok(), Some(24));
    for parameter in
        [".b8 x[]", ".b8 x[2+3]", ".b8 x[3", ".b8 x[010]", ".b64 x[18446744073709551615]", ".b0 x", ".u33 x"]
    {
        assert!(size(parameter).is_err(), "{parameter}");
    }
}
