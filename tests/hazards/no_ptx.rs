//! What the simulator says of code that is in no kernel file, and so could not run on a GPU.

use crate::common::*;
use std::process::Command;
use warpcraft::kernel::*;
use warpcraft::{closure, expr::*, graph::Graph, prelude::*};

#[op]
struct Stray;

#[op]
impl Map<u8> for Stray {
    type Output = u8;

    fn apply(&self, x: u8) -> u8 {
        x + 1
    }
}

#[op]
impl Stencil<u8, 1> for Stray {
    type Output = u8;
    const REACH: [usize; 1] = [1];

    fn at(&self, p: impl Window<u8, 1>) -> u8 {
        p.get([1])
    }
}

#[kernel]
fn stray(out: Out<u8>) {
    out.for_each(|_, x| *x += 1);
}

#[test]
#[ignore = "the other tests run it"]
fn program() {
    let device = Device::best().unwrap();
    let mut x = DeviceVec::from_slice(&device, &[1u8, 2]).unwrap();
    let sum = closure!(identity = 0, |a: u8, b: u8| -> u8 { a + b });
    let outcomes = [
        x.map(Stray).map(drop),
        x.lazy().map(Stray).eval().map(drop),
        x.reduce(sum).map(drop),
        x.lazy().reduce(sum).map(drop),
        (x.lazy() + 1).inclusive_scan(sum).map(drop),
        stray::launch(&device, Grid::covering(2), &mut x),
    ];
    assert_eq!(x.max().unwrap(), 2 + u8::from(outcomes[5].is_ok()));
    outcomes.iter().for_each(|outcome| println!("{outcome:?}"));
}

/// What [`program`] prints, and its warnings.
fn said(device: &str, strict: &str) -> [String; 2] {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "no_ptx::program", "--ignored", "--show-output"]);
    let output = command.env("WARPCRAFT_DEVICE", device).env("WARPCRAFT_STRICT", strict).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
}

#[test]
fn the_simulator_warns_once_of_each_with_its_place_and_the_cure() {
    let [printed, warnings] = said("sim", "0");
    assert_eq!(printed.matches("Ok(())").count(), 6, "{printed}");
    if warnings.contains("rust-src") {
        assert_eq!(warnings.lines().count(), 1, "{warnings}");
        return say_skipped("the rest needs rust-src");
    }
    let words = [
        ("`Stray` at", "KernelBuilder::new"),
        ("the closure at", "KernelBuilder::closures"),
        ("`stray` at", "KernelBuilder::new"),
    ];
    assert_eq!(warnings.lines().count(), words.len(), "{warnings}");
    for (line, (what, cure)) in warnings.lines().zip(words) {
        assert!([what, "no_ptx.rs:", cure].iter().all(|word| line.contains(word)), "{line}");
    }
}

#[test]
fn the_strict_simulator_refuses_every_call_and_the_cpu_says_nothing() {
    let [printed, warnings] = said("sim", "1");
    assert_eq!(
        (printed.matches("Err(Ptx: a GPU could not run this").count(), &*warnings),
        (6, ""),
        "{printed}"
    );
    let [printed, warnings] = said("cpu", "1");
    assert_eq!((printed.matches("Ok(())").count(), &*warnings), (6, ""), "{printed}");
}

#[test]
fn a_graph_on_the_cpu_records_a_stencil() -> warpcraft::Result<()> {
    let x = DeviceArray::from_slice(&Device::cpu(), [3], &[1u8, 2, 3])?;
    let mut graph = Graph::record(x.device(), x.try_clone()?, |out| {
        x.stencil(Stray, Edge::Clamp).realize_into(Schedule::default(), out)
    })?;
    graph.replay()?;
    assert_eq!(graph.data().to_vec()?, [2, 3, 3]);
    Ok(())
}
