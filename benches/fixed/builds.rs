//! The edit-and-run loop: how long cargo takes after one edit, in a project with 35 ops, kernels and closures.

use crate::case::{Case, Outcome, Target, check, median};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Instant, SystemTime, UNIX_EPOCH};
use std::{env, fs};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const RUNS: usize = 3;

/// One kind of code in the project. `NAME` stands for a copy's name, and `MARK` for the number that an edit changes.
struct Kind {
    name: &'static str,
    copies: usize,
    /// What goes in the kernel file.
    item: &'static str,
    /// What goes in `main`, where `x` is a vector of `u32`.
    call: &'static str,
}

const KINDS: [Kind; 9] = [
    Kind {
        name: "a map",
        copies: 12,
        item: "#[op] pub struct NAME; #[op] impl Map<u32> for NAME { type Output = f32;
            fn apply(&self, x: u32) -> f32 { Float::exp(-((x ^ MARK) as f32)) } }",
        call: "x.map(NAME)?.sum()?;",
    },
    Kind {
        name: "a reduction",
        copies: 8,
        item: "#[op] pub struct NAME; #[op] impl Reduce<u32> for NAME { type Acc = (u32, f32); type Output = f32;
            fn identity(&self) -> (u32, f32) { (0, 0.0) }
            fn map(&self, x: u32) -> (u32, f32) { (1, (x ^ MARK) as f32) }
            fn combine(&self, a: (u32, f32), b: (u32, f32)) -> (u32, f32) { (a.0 + b.0, a.1 + b.1) }
            fn finish(&self, all: (u32, f32)) -> f32 { all.1 / all.0 as f32 } }",
        call: "x.reduce(NAME)?; x.inclusive_scan(NAME)?;",
    },
    Kind {
        name: "a predicate",
        copies: 3,
        item: "#[op] pub struct NAME; #[op] impl Predicate<u32> for NAME { fn test(&self, x: u32) -> bool { x == MARK } }",
        call: "x.select(NAME)?;",
    },
    Kind {
        name: "a comparator",
        copies: 2,
        item: "#[op] pub struct NAME; #[op] impl Compare<u32> for NAME {
            fn less(&self, a: u32, b: u32) -> bool { a ^ MARK < b ^ MARK } }",
        call: "x.sort_by(NAME)?;",
    },
    Kind {
        name: "a stencil",
        copies: 2,
        item: "#[op] pub struct NAME; #[op] impl Stencil<u32, 1> for NAME { type Output = u32; const REACH: [usize; 1] = [1];
            fn at(&self, p: impl Window<u32, 1>) -> u32 { p.get([-1]) ^ p.get([1]) ^ MARK } }",
        call: "x.as_view().stencil(NAME, Edge::Wrap).realize(Schedule::default())?;",
    },
    Kind {
        name: "a kernel",
        copies: 3,
        item: "#[kernel] pub fn NAME(out: Out<u32>) { out.for_each(|_, x| *x ^= MARK); }",
        call: "NAME::launch(&device, Grid::covering(100), &mut x)?;",
    },
    Kind {
        name: "a closure that maps",
        copies: 3,
        item: "",
        call: "x.map(closure!(|x: u32| -> u32 { x ^ MARK }))?;",
    },
    Kind {
        name: "a closure that reduces",
        copies: 2,
        item: "",
        call: "x.reduce(closure!(identity = MARK, |a: u32, b: u32| -> u32 { a.min(b) }))?;",
    },
    Kind { name: HOST, copies: 1, item: "", call: "println!(\"{}\", MARK);" },
];
const HOST: &str = "host code";

fn folder() -> PathBuf {
    Path::new(ROOT).join("target/tmp/edited")
}

/// Writes the files that differ. The first copy of the kind named `edited` gets `mark`.
fn write_project(edited: &str, mark: u32) -> Outcome<()> {
    let (mut items, mut calls) = (String::new(), String::new());
    let copies = KINDS.iter().flat_map(|kind| (0..kind.copies).map(move |copy| (kind, copy)));
    for (number, (kind, copy)) in (1000..).zip(copies) {
        let mark = if kind.name == edited && copy == 0 { mark } else { number };
        let fill =
            |text: &str| text.replace("NAME", &format!("n{number}")).replace("MARK", &mark.to_string());
        items += &(fill(kind.item) + "\n");
        calls += &(fill(kind.call) + "\n");
    }
    let starter = |name: &str| fs::read_to_string(Path::new(ROOT).join("starter").join(name));
    let main = format!(
        "#![allow(non_camel_case_types)]\nmod kernels; use kernels::*; use warpcraft::{{closure, prelude::*}};
        fn main() -> warpcraft::Result<()> {{
        let device = Device::simulator(); let mut x = DeviceVec::<u32>::arange(&device, 100)?;\n{calls}Ok(()) }}"
    );
    for (name, text) in [
        ("Cargo.toml", starter("Cargo.toml")?.replace("\"../", &format!("\"{}/", ROOT.escape_default()))),
        ("build.rs", starter("build.rs")?),
        (".cargo/config.toml", starter(".cargo/config.toml")?),
        ("src/kernels.rs", format!("use warpcraft::kernel::*;\n{items}")),
        ("src/main.rs", main),
    ] {
        let path = folder().join(name);
        if fs::read_to_string(&path).ok().as_ref() != Some(&text) {
            fs::create_dir_all(path.parent().ok_or("no folder")?)?;
            fs::write(path, text)?;
        }
    }
    if !folder().join("Cargo.lock").is_file() {
        fs::copy(Path::new(ROOT).join("Cargo.lock"), folder().join("Cargo.lock"))?;
    }
    Ok(())
}

/// The milliseconds that a command of cargo's takes with two jobs, and what it printed.
fn cargo(command: &str, skips_ptx: bool) -> Outcome<(f64, String)> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([command, "--offline", "--jobs=2", "--target-dir=target"]).current_dir(folder());
    let [skips, requires] = [skips_ptx, !skips_ptx].map(|is_on| u8::from(is_on).to_string());
    cargo.env("WARPCRAFT_SKIP_PTX", skips).env("WARPCRAFT_REQUIRE_PTX", requires);
    let start = Instant::now();
    let Output { status, stdout, stderr } = cargo.output()?;
    match status.success() {
        true => Ok((start.elapsed().as_secs_f64() * 1e3, String::from_utf8(stdout)?)),
        false => Err(String::from_utf8_lossy(&stderr).into()),
    }
}

/// When the GPU's compiler last ran. Each of its runs for a kernel file or for closures leaves LLVM IR.
fn last_compiled() -> Option<SystemTime> {
    let entries =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let files = entries(folder().join("target/warpcraft")).flat_map(entries);
    files
        .filter(|file| file.extension() == Some("ll".as_ref()))
        .filter_map(|file| file.metadata().ok()?.modified().ok())
        .max()
}

fn time_edit(edited: &str, command: &str, skips_ptx: bool) -> Outcome<f64> {
    write_project(edited, 0)?;
    cargo(command, skips_ptx)?;
    let time = |_| {
        // A number that the cache of PTX has not seen, and that PTX shows in decimal.
        let mark = (SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis() % (1 << 30)) as u32 | 1 << 30;
        let before = last_compiled();
        write_project(edited, mark)?;
        let (ms, _) = cargo(command, skips_ptx)?;
        check((last_compiled() == before) == (skips_ptx || edited == HOST))?;
        if command == "build" {
            let program =
                fs::read(folder().join(format!("target/debug/starter{}", env::consts::EXE_SUFFIX)))?;
            let printed = cargo("run", false)?.1;
            let has_the_edit =
                if edited == HOST { printed.into() } else { String::from_utf8_lossy(&program) };
            check(has_the_edit.contains(&mark.to_string()))?;
        }
        Ok(ms)
    };
    (0..RUNS).map(time).collect::<Outcome<_>>().map(median)
}

/// There are none where the program was not started by cargo, which they need.
pub fn cases() -> Vec<Case> {
    let commands = [
        ("build", "build", false, Some(10e3)),
        ("check", "check", false, None),
        ("check with no PTX", "check", true, Some(3e3)),
    ];
    let of_command = |(shown, command, skips_ptx, time)| {
        KINDS.iter().map(move |kind| {
            let name = format!("cargo {shown}, after editing {}", kind.name);
            Case::new(name, 0, Target { time, ..Target::default() }, move |_| {
                time_edit(kind.name, command, skips_ptx)
            })
        })
    };
    commands.into_iter().flat_map(of_command).filter(|_| env::var_os("CARGO").is_some()).collect()
}
