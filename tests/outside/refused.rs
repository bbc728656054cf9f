//! What must not compile, and how that is reported.

use crate::project::*;

const ADD: &str = "#[kernel]\npub fn add(a: &[f32], sum: Out<f32>) { sum.for_each(|i, sum| *sum += a[i]); }";

/// Checks a project whose `src/kernels.rs` has `kernels` from line 2, and whose `main` has `body` from line 7.
#[track_caller]
fn assert_refused(kernels: &str, body: &str, words: &[&str]) {
    Project::new().kernels(kernels).main("", body).assert_refused(words);
}

#[test]
fn a_right_program_compiles_with_no_unsafe_code_and_its_features_reach_the_gpu() {
    let op = "#[op] pub struct Same; #[op] impl Map<f32> for Same { type Output = f32; fn apply(&self, x: f32) -> f32 { x } }";
    let twins = format!(
        "{ADD}\n{op}\npub mod twin {{ use super::{{Map, op}}; {op} }}\n#[cfg(not(feature = \"wide\"))] compile_error!(\"no feature\");"
    );
    Project::new()
        .kernels(&twins)
        .main("", "add::launch(&device, grid, &x.map(Same)?.map(twin::Same)?, &mut y)?;")
        .check();
}

#[test]
fn a_wrong_launch_does_not_compile() {
    for (body, word) in [
        ("add::launch(&device, grid, &x.cast::<u32>()?, &mut y)?;", "u32"),
        ("add::launch(&device, grid, &mut y)?;", "takes 4 arguments but 3"),
        ("add::launch(&device, grid, &x, &y)?;", "does not fit this parameter"),
        ("add::launch(&device, grid, &x, &mut y.slice(..)?)?;", "does not fit this parameter"),
        ("add::launch(&device, grid, x, &mut y)?;", "does not fit this parameter"),
        ("add::launch(&device, grid, &y, &mut y)?;", "also borrowed as immutable"),
        (
            "add::launch(&device, grid, &y.slice(1..)?, &mut y.slice_mut(..3)?)?;",
            "also borrowed as immutable",
        ),
    ] {
        assert_refused(ADD, body, &[word, "src/main.rs:7:"]);
    }
}

#[test]
fn a_wrong_call_of_an_algorithm_does_not_compile() {
    for (body, word) in [
        ("x.map_into(ops::Neg, &mut x)?;", "also borrowed as immutable"),
        ("x.map(|x: f32| 2.0 * x)?;", "goes inside `warpcraft::closure!`"),
        ("zip((&x, &x, &x, &x, &y));", "`zip` joins at most four arrays"),
        ("zip((&x, &x, &x, &x, &y, &y));", "an expression takes any number"),
        ("zip((&x, 2.0f32));", "is not device data"),
        ("zip((&x, &y)).map_in_place(ops::Add)?;", "not `&mut`"),
        ("zip((&x, &y.cast::<f64>()?)).map(ops::Add)?;", "Map<(f32, f64)>"),
        ("x.view_mut([4])?.broadcast([2, 4])?.fill(0.0)?;", "trait bounds were not satisfied"),
        ("let table = x.as_table()?; x.fill(0.0)?; drop(table);", "also borrowed as immutable"),
        (
            "let mut u = UnifiedVec::<u8>::zeros(&device, 1)?; let lent = u.as_slice()?; u.sort()?; drop(lent);",
            "also borrowed as immutable",
        ),
    ] {
        assert_refused(ADD, body, &[word, "src/main.rs:7:"]);
    }
}

#[test]
fn a_wrong_use_of_a_stencil_or_a_host_slice_does_not_compile() {
    let stencil = "#[op] pub struct Round; #[op] impl Stencil<f32, 1> for Round { type Output = u8; \
        const REACH: [usize; 1] = [0]; fn at(&self, p: impl Window<f32, 1>) -> u8 { p.get([0]) as u8 } }\n\
        #[op] pub struct Same; #[op] impl Stencil<f32, 1> for Same { type Output = f32; \
        const REACH: [usize; 1] = [0]; fn at(&self, p: impl Window<f32, 1>) -> f32 { p.get([0]) } }";
    for (body, word) in [
        (
            "x.as_view().stencil(Same, Edge::Wrap).realize_into(Schedule::default(), &mut x)?;",
            "also borrowed as immutable",
        ),
        ("x.as_view().stencil(Round, Edge::Wrap).realize_into(Schedule::default(), &mut y)?;", "u8"),
        (
            "let same = x.as_view().stencil(Same, Edge::Wrap); drop(x); same.tune()?;",
            "because it is borrowed",
        ),
        ("x.as_view().stencil(Round, Edge::Wrap).then(Same);", "Stencil<u8, 1>"),
        (
            "let mut own = [0u8]; let lent = DeviceSlice::from_host(&device, &own)?; own[0] = 1; lent.sum()?;",
            "because it is borrowed",
        ),
    ] {
        assert_refused(stencil, body, &[word, "src/main.rs:7:"]);
    }
}

#[test]
fn nothing_that_a_kernel_borrows_escapes_or_is_aliased() {
    let lookup = "#[op] pub struct Lookup<'a> { pub table: Table<'a, f32> }";
    let stencil = |name: &str, output: &str, body: &str| {
        format!(
            "#[op] impl Stencil<f32, 1> for {name} {{ type Output = {output}; const REACH: [usize; 1] = [0]; fn at(&self, p: impl Window<f32, 1>) -> {output} {{ {body} }} }}"
        )
    };
    let tagged = format!(
        "#[op] pub struct Tagged<T>(pub T); pub type Any = core::marker::PhantomData<for<'a> fn(&'a u8)>;
        pub type Lasting = core::marker::PhantomData<fn(&'static u8)>; {} {}",
        stencil("Tagged<Any>", "u64", "0"),
        stencil("Tagged<Lasting>", "u8", "0"),
    );
    for (kernels, body, word) in [
        ("#[kernel] pub fn k(out: Out<u8>) { fn send(_: impl Send) {} send(out) }", "", "cannot be sent"),
        ("#[kernel] pub fn k(out: Out<u8>) { let mut kept = None; out.for_each(|_, x| kept = Some(x)); }", "", "escapes"),
        ("#[kernel] #[target_feature(enable = \"avx2\")] pub fn k() {}", "", "cannot need target features"),
        ("", "let lent = x.slice_mut(..)?; let twice = [lent, lent];", "use of moved value"),
        (&format!("{lookup} fn keep(_: Table<'static, f32>) {{}} #[kernel] pub fn k(op: Lookup<'static>) {{ keep(op.table) }}"), "", "'static"),
        (
            &format!("{lookup} #[kernel] pub fn k(op: Lookup<'_>, out: Out<f32>) {{}}"),
            "k::launch(&device, grid, Lookup { table: x.as_table()? }, &mut x)?;",
            "also borrowed as immutable",
        ),
        (&format!("fn keep(_: impl Sized + 'static) {{}} #[op] pub struct Op; {}", stencil("Op", "u8", "keep(p); 0")), "", "may not live long enough"),
        (
            "#[op] pub struct Op; #[op] impl Reduce<u8> for Op { type Acc = &'static u8; type Output = u8; fn identity(&self) -> &'static u8 { &0 }
            fn map(&self, _: u8) -> &'static u8 { &0 } fn combine(&self, a: &'static u8, _: &'static u8) -> &'static u8 { a } fn finish(&self, _: &'static u8) -> u8 { 0 } }",
            "",
            "assert_plain",
        ),
        // The stage that is stored would write eight bytes for each one of the output.
        (
            &tagged,
            "let wide = x.as_view().stencil(Tagged::<Any>(Default::default()), Edge::Clamp);
            let narrow: warpcraft::stencil::Pipeline<'_, Tagged<Lasting>, f32, 1> = wide;",
            "more general than the other",
        ),
    ] {
        assert_refused(kernels, body, &[word]);
    }
}

#[test]
fn a_mistake_in_a_kernel_is_reported_at_its_own_line() {
    for (kernel, word) in [
        ("#[kernel] pub fn k(\ntext: &'static str) {}", "can borrow only a slice"),
        ("#[kernel] pub fn k(\nall: &mut [f32]) {}", "use `Out<T>`"),
        ("#[kernel] pub fn k(\naddress: *const u8) {}", "cannot cross to the GPU"),
        ("#[kernel] pub fn k(\nflags: &[bool]) {}", "cannot cross to the GPU"),
        ("#[op] pub struct Op {\npub f: fn(f32) -> f32 }", "cannot cross to the GPU"),
        ("#[kernel] pub fn k<\nT: Float>(x: T) {}", "must list what `T` may be"),
        (
            "#[kernel] pub fn k(a: &[f32], out: Out<u8>) {\nout.for_each(|i, out| *out = a[i]); }",
            "expected `u8`, found `f32`",
        ),
        (
            "#[kernel] pub fn k(out: Out<u8>) { out.for_each(|_, _| ());\nout.for_each(|_, _| ()); }",
            "use of moved value",
        ),
        ("#[kernel] pub fn k() {\nthread::sync_threads(); }", "unsafe"),
        ("pub type Forever = Out<'static, u8>;\n#[kernel] pub fn k(out: Forever) {}", "'static"),
    ] {
        assert_refused(kernel, "", &[word, "--> src/kernels.rs:3:"]);
    }
    let unmarked = "#[op] pub struct Op;\nimpl Map<f32> for Op { type Output = f32; fn apply(&self, x: f32) -> f32 { x } }";
    assert_refused(unmarked, "", &["put `#[op]` on the impl", "src/kernels.rs:3:"]);
}

#[test]
fn what_the_gpu_would_get_wrong_is_refused() {
    if !has_rust_source() {
        return;
    }
    let kernel = |items: &str, value: &str| {
        format!("{items}\n#[kernel] pub fn k(a: u64, out: Out<f64>) {{ out.for_each(|_, x| *x = {value}); }}")
    };
    assert_refused(&kernel("", "*x % 3.0"), "", &["Float::fmod"]);
    assert_refused(&kernel("", "(u128::from(a) * u128::from(a)) as f64"), "", &["128-bit integer"]);
    assert_refused(&kernel("", "std::process::id().into()"), "", &["for the GPU", "src/kernels.rs:3:"]);
    let counter = "use core::sync::atomic::*; static CALLS: AtomicU32 = AtomicU32::new(0);";
    assert_refused(
        &kernel(counter, "CALLS.fetch_add(1, Ordering::Relaxed).into()"),
        "",
        &["mutable static", "CALLS"],
    );
    // Cargo hides a message that ends as the compiler's does after a warning.
    let warns = "#[deprecated] fn old() -> f64 { const { assert!(!cfg!(target_arch = \"nvptx64\"), \"host only\") }; 0.0 }";
    assert_refused(&kernel(warns, "old()"), "", &["for the GPU", "host only"]);
    let undefined = r#"#[cfg(target_arch = "nvptx64")] unsafe extern "C" { safe fn elsewhere() -> f64; } #[cfg(not(target_arch = "nvptx64"))] fn elsewhere() -> f64 { 0.0 }"#;
    assert_refused(&kernel(undefined, "elsewhere()"), "", &["do not exist on the GPU: elsewhere"]);
}

#[test]
fn an_op_of_the_wrong_type_is_told_what_to_write() {
    let op = |output: &str, value: &str| {
        format!(
            "#[op] pub struct Op; #[op] impl Map<u8> for Op {{\ntype Output = {output}; fn apply(&self, x: u8) -> {output} {{ {value} }} }}"
        )
    };
    let words = [
        "`kernels::Op` is not an op that can map elements of type `f32`",
        "with `cast`",
        "impl Map<f32>",
        "src/main.rs:7:",
    ];
    assert_refused(&op("u8", "x"), "x.map(Op)?;", &words);
    for (output, value) in [("bool", "x > 0"), ("(u8, bool)", "(x, x > 0)")] {
        assert_refused(
            &op(output, value),
            "",
            &["cannot store `bool`", "u8::from", "`Predicate`", "src/kernels.rs:3:"],
        );
    }
}

#[test]
fn a_method_that_only_std_has_is_the_first_thing_said() {
    if !has_rust_source() {
        return;
    }
    let kernel =
        |method| format!("#[kernel] pub fn k(out: Out<f32>) {{\nout.for_each(|_, x| *x = x.{method}); }}");
    let words =
        ["for the GPU\n", "no method named `rem_euclid`", "src/kernels.rs:3:", "let r = Float::fmod(x, y)"];
    let said = Project::new().kernels(&kernel("rem_euclid(2.0)")).assert_refused(&words);
    assert!(!said.contains("ptx78"), "{said}");
    assert_refused(&kernel("asinh()"), "", &["`asinh`", "Use those of `warpcraft::Float`"]);
}
