//! Sorts a file of little-endian u64 into another, however large it is.
//!
//! `sort_file INPUT OUTPUT [MEGABYTES]`, where the last is the budget of device memory. With no arguments it sorts a file of its own.

use indicatif::{ProgressBar, ProgressStyle};
use memmap2::{Mmap, MmapMut};
use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;
use warpcraft::{batch::Batch, prelude::*};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn sort_file(from: &Path, to: &Path, budget: Option<usize>) -> Result {
    // SAFETY: no other program may change the file meanwhile, as for any sort of a file.
    let input = File::open(from)
        .and_then(|file| unsafe { Mmap::map(&file) })
        .map_err(|error| format!("cannot read {}: {error}", from.display()))?;
    if !input.len().is_multiple_of(size_of::<u64>()) {
        return Err(format!(
            "{} has {} bytes, which is no whole number of 8-byte keys",
            from.display(),
            input.len()
        )
        .into());
    }

    // The output gets its name only once it is complete. Claiming its room now makes a full disk an error, and no crash.
    let unwritable = |error: std::io::Error| format!("cannot write {}: {error}", to.display());
    let draft = tempfile::Builder::new()
        .make_in(to.parent().ok_or("the output needs a name")?, |path| File::create_new(path))
        .map_err(unwritable)?;
    if !input.is_empty() {
        fs4::FileExt::allocate(draft.as_file(), input.len() as u64).map_err(unwritable)?;
        // SAFETY: no other program knows of the file.
        let mut output = unsafe { MmapMut::map_mut(draft.as_file()) }.map_err(unwritable)?;
        let bar =
            ProgressBar::new(1000).with_style(ProgressStyle::with_template("{wide_bar} {percent}% {eta}")?);
        let batch = Batch::new(&Device::best()?).on_progress(|share| {
            bar.set_position((1000.0 * share) as u64);
            ControlFlow::Continue(())
        });
        let mut batch = if let Some(bytes) = budget { batch.budget(bytes) } else { batch };
        batch.sort_into::<u64>(
            bytemuck::cast_slice(&input),
            Order::Ascending,
            bytemuck::cast_slice_mut(&mut output),
        )?;
        output.flush().map_err(unwritable)?;
    }
    draft.persist(to).map_err(|refusal| unwritable(refusal.error))?;
    println!("Sorted {} keys into {}", input.len() / size_of::<u64>(), to.display());
    Ok(())
}

fn demonstrate() -> Result {
    let (folder, len) =
        (tempfile::tempdir()?, if Device::best()?.is_simulator() { 20_000 } else { 2_000_000u64 });
    let mut keys = Vec::from_iter((0..len).map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let [from, to] = ["keys", "sorted"].map(|name| folder.path().join(name));
    std::fs::write(&from, bytemuck::cast_slice(&keys))?;
    sort_file(&from, &to, Some(200_000 + len as usize))?;
    keys.sort();
    assert!(std::fs::read(&to)? == bytemuck::cast_slice::<_, u8>(&keys));
    Ok(())
}

fn main() {
    let megabytes =
        |text: &Path| text.to_str().and_then(|text| text.parse::<usize>().ok()?.checked_mul(1_000_000));
    let outcome = match &Vec::from_iter(std::env::args_os().skip(1).map(std::path::PathBuf::from))[..] {
        [] => demonstrate(),
        [from, to] => sort_file(from, to, None),
        [from, to, budget] if let Some(bytes) = megabytes(budget) => sort_file(from, to, Some(bytes)),
        _ => Err("usage: sort_file INPUT OUTPUT [MEGABYTES]".into()),
    };
    if let Err(error) = outcome {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
