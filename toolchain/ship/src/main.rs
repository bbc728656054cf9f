//! Builds and checks the PTX that ships inside the library. Run it through `scripts/ptx`.

mod fingerprint;

use brotli::enc::BrotliEncoderParams;
use cuda_builder::{CudaBuilder, NvvmArch};
use fingerprint::fingerprint;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs, io};
use warpcraft_build::__private::Toolchain;
use warpcraft_ptx::{Module, archive, relative};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const ARCHIVE: &str = "host/src/code/built_in.ptx.bin";
const MOST_BYTES: usize = 1_000_000;
const ARCHITECTURES: [&str; 4] = ["sm_75", "sm_80", "sm_90", "sm_120"];
const USAGE: &str = "usage: scripts/ptx COMMAND
  build            compile the built-in kernels, rewrite the archive, and assemble it
  check            fail if the archive was built from other sources
  assemble [ARCH]  run ptxas on every kernel; fail on a spill or an undefined symbol
  assemble shared  the same, but the architectures divide the kernels among them
  lint             run clippy on the library for the GPU target";

fn build() -> Result {
    let fingerprint = fingerprint()?;
    let ptx = CudaBuilder::new("gpu-kernels")
        .arch(NvvmArch::Compute75)
        .fma_contraction(false)
        .override_libm(false)
        .build()?;
    let module = Module::parse(fs::read_to_string(ptx)?)?;
    let mut families = BTreeMap::<&str, Vec<&str>>::new();
    for entry in module.entries() {
        families.entry(entry.split("__").next().unwrap_or(entry)).or_default().push(entry);
    }
    let compress = |(&name, entries): (&&'_ str, &Vec<&str>)| -> Result<(String, Vec<u8>)> {
        let ptx = module.cut(entries.iter().copied())?;
        let (mut frame, parameters) = (Vec::new(), BrotliEncoderParams { lgwin: 24, ..Default::default() });
        brotli::BrotliCompress(&mut relative::encode(&ptx).as_bytes(), &mut frame, &parameters)?;
        println!("{name:18} {:4} kernels {:9} bytes {:7} compressed", entries.len(), ptx.len(), frame.len());
        Ok((name.into(), frame))
    };
    let frames = families.par_iter().map(compress).collect::<Result<Vec<_>>>()?;
    fs::write(
        ARCHIVE,
        archive::write(&fingerprint, frames.iter().map(|(name, frame)| (name.as_str(), frame.as_slice()))),
    )?;
    check()
}

fn check() -> Result {
    let bytes = fs::read(ARCHIVE)?;
    if archive::fingerprint(&bytes) != Some(&fingerprint()?) {
        return Err(format!("{ARCHIVE} is stale; run `scripts/ptx build`, then test it on a GPU").into());
    }
    if bytes.len() > MOST_BYTES {
        return Err(format!("{ARCHIVE} has {} bytes, and may have {MOST_BYTES}", bytes.len()).into());
    }
    println!("{ARCHIVE} is fresh: {} bytes", bytes.len());
    Ok(())
}

/// The bytes that a kernel may spill.
fn allowed_spill(kernel: &str, architecture: &str) -> usize {
    match (kernel, architecture) {
        // The tuning table chooses the largest shape of a sort's pass, number 2, for sm_90 alone.
        _ if kernel.starts_with("sort_pass") && kernel.ends_with("__2") && architecture != "sm_90" => {
            usize::MAX
        }
        // These keep a few words on the stack. More registers would halve the blocks that fit.
        ("sort_pass__u8__u32__1" | "sort_pass__u16__u32__1" | "sort_pass__u32__u32__1", _) => 16,
        ("sort_pass__u8__keys__1", "sm_120") | ("sort_pass__u16__keys__1", "sm_90") => 16,
        ("sort_pass__u8__keys__1", "sm_90") => 32,
        ("sort_pass__u32__u64__1" | "sort_pass__u32__u64__2", "sm_90") => 8,
        ("sort_pass__u64__u32__2" | "sort_pass__u64__u64__2", "sm_90") => 8,
        ("sort_pass__u8__u64__2" | "sort_pass__u16__u64__2", "sm_90") => 40,
        ("sort_histogram__key__u8", "sm_120") => 16,
        ("scan_tiles__sum__f32", "sm_120") => 28,
        // Their registers are capped for sm_90, where that gains a block.
        ("scan_columns__mean__f64", "sm_75" | "sm_80" | "sm_120") => 4,
        (_, "sm_120") if kernel.starts_with("scan_tiles") => 20,
        _ if kernel.starts_with("scan_tiles__sum") || kernel.starts_with("scan_tiles__narrow_sum") => 12,
        _ if kernel.starts_with("merge_pass") => 8,
        _ if kernel.starts_with("run_lengths") => 24,
        // Three blocks leave 80 registers, which a batch of narrow elements overfills when it is read one at a time.
        (_, "sm_90" | "sm_120") if kernel.starts_with("reduce_segments") => 192,
        _ if kernel.starts_with("reduce_segments") => 296,
        // Four blocks, or the largest one, leave 64 registers. What spills is used once for each tile or batch.
        _ if kernel.starts_with("sort_classify") || kernel == "top_k__u64" => 100,
        _ if kernel.starts_with("top_k") => 28,
        _ if kernel.starts_with("radix_select") => 176,
        _ if kernel.starts_with("sort_short") => {
            if kernel.ends_with("pairs") {
                204
            } else {
                100
            }
        }
        ("sort_local__u32__pairs", "sm_90") => 16,
        ("sort_local__u32__pairs", _) => 68,
        ("sort_local__u64__pairs", _) => 132,
        ("sort_local__u32" | "sort_local__u64", "sm_75" | "sm_80" | "sm_120") => 12,
        _ => 0,
    }
}

/// Leaves each family's PTX, cubin and ptxas report in `target/ptx`, for reading. If the work `is_shared`, each kernel goes to
/// one architecture.
fn assemble(architectures: &[&str], is_shared: bool) -> Result {
    let (bytes, folder) = (fs::read(ARCHIVE)?, Path::new("target/ptx"));
    fs::create_dir_all(folder)?;
    let (mut jobs, count) = (Vec::new(), architectures.len());
    for (family, (name, frame)) in archive::frames(&bytes).enumerate() {
        let encoded = io::read_to_string(brotli::Decompressor::new(frame, 0))?;
        let ptx = relative::decode(&encoded);
        fs::write(folder.join(format!("{name}.ptx")), &ptx)?;
        let module = Module::parse(ptx)?;
        let entries = Vec::from_iter(module.entries());
        for (turn, &architecture) in architectures.iter().enumerate() {
            let share = Vec::from_iter(entries.iter().copied().skip((family + turn) % count).step_by(count));
            if !is_shared || !share.is_empty() {
                jobs.push((name, architecture, is_shared.then(|| share.join(","))));
            }
        }
    }
    let spills_of = |(name, architecture, share): (&str, &str, Option<String>)| -> Result<Vec<String>> {
        let file = |extension: &str| folder.join(format!("{name}.{extension}"));
        let mut ptxas = Command::new("ptxas");
        ptxas
            .args(share.map(|entries| format!("--entry={entries}")))
            .args(["-v", "-arch", architecture, "-o"])
            .args([file(&format!("{architecture}.cubin")), file("ptx")]);
        let output = ptxas.output().map_err(|error| format!("cannot run ptxas: {error}"))?;
        let report = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            return Err(format!("{name} does not assemble for {architecture}:\n{report}").into());
        }
        fs::write(file(&format!("{architecture}.log")), &*report)?;
        // A line of figures follows the line that ends in the function's name.
        let figures =
            report.lines().zip(report.lines().skip(1)).filter(|(_, figures)| figures.contains("spill"));
        let spills = figures.filter(|(heading, figures)| {
            let stored = figures.split(", ").nth(1).and_then(|text| text.split(' ').next()?.parse().ok());
            stored.unwrap_or(usize::MAX)
                > allowed_spill(heading.rsplit(' ').next().unwrap_or(name), architecture)
        });
        Ok(spills
            .map(|(heading, figures)| {
                format!("{} on {architecture}:{figures}", heading.rsplit(' ').next().unwrap_or(name))
            })
            .collect())
    };
    let spills = jobs.into_par_iter().with_max_len(1).map(spills_of).collect::<Result<Vec<_>>>()?.concat();
    if !spills.is_empty() {
        return Err(format!("these kernels spill:\n{}", spills.join("\n")).into());
    }
    println!("the kernels assemble for {} within their registers", architectures.join(", "));
    Ok(())
}

fn lint() -> Result {
    let mut clippy = Toolchain::prepare(&env::current_dir()?.join("target/warpcraft"))?.cargo("clippy");
    let status =
        clippy.args(["--package=warpcraft", "--no-default-features", "--", "-Dwarnings"]).status()?;
    if status.success() { Ok(()) } else { Err("clippy found faults for the GPU target".into()) }
}

fn main() -> ExitCode {
    let arguments = Vec::from_iter(env::args().skip(1));
    let outcome = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["build"] => build().and_then(|()| assemble(&ARCHITECTURES, false)),
        ["check"] => check(),
        ["assemble"] => assemble(&ARCHITECTURES, false),
        ["assemble", "shared"] => assemble(&ARCHITECTURES, true),
        ["assemble", architecture] => assemble(&[architecture], false),
        ["lint"] => lint(),
        _ => Err(USAGE.into()),
    };
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
