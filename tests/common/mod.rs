//! What the tests share.
#![allow(dead_code, reason = "each test program uses a part")]

pub mod mock;

use rand::prelude::*;
use std::cmp::Ordering;
use std::fmt::Debug;
use std::io::Write;
use warpcraft::__private::Limits;
use warpcraft::prelude::*;
use warpcraft::{ErrorKind, Number, Order, Pod, Result};

/// Goes past the harness's capture, so that a skip is seen.
pub fn say_skipped(what: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    std::io::stderr().write_all(format!("SKIPPED {test}: {what}\n").as_bytes()).unwrap();
}

/// The GPU, or a word that the test was skipped.
pub fn gpu() -> Option<Device> {
    let gpu = Some(Device::best().unwrap()).filter(Device::is_gpu);
    if gpu.is_none() {
        say_skipped("it needs a GPU");
    }
    gpu
}

/// The device that `WARPCRAFT_DEVICE` names, or else the CPU, the simulator, and the GPU if there is one.
pub fn devices() -> Vec<Device> {
    let best = Device::best().unwrap();
    if std::env::var_os("WARPCRAFT_DEVICE").is_some() {
        return vec![best];
    }
    if !best.is_gpu() {
        static SAID: std::sync::Once = std::sync::Once::new();
        SAID.call_once(|| say_skipped("the GPU's part of this test and the others; there is no GPU"));
    }
    [Device::cpu(), Device::simulator()].into_iter().chain(best.is_gpu().then_some(best)).collect()
}

pub fn limited_simulator(seed: u64, change: impl FnOnce(&mut Limits)) -> Device {
    // SAFETY: the tests set only limits that a plan could meet on some card.
    unsafe { warpcraft::__private::limited_simulator(seed, change) }
}

pub fn limited_gpu(change: impl FnOnce(&mut Limits)) -> Result<Device> {
    // SAFETY: as above.
    unsafe { warpcraft::__private::limited_gpu(change) }
}

/// New handles with these limits on those of [`devices`] that follow launch plans, which the CPU does not.
pub fn limited_devices(change: impl Fn(&mut Limits) + Copy) -> Vec<Device> {
    let limited = |device: &Device| match device.is_gpu() {
        true => Some(limited_gpu(change).unwrap()),
        false => device.is_simulator().then(|| limited_simulator(1, change)),
    };
    devices().iter().filter_map(limited).collect()
}

/// Runs a test on each of [`devices`], and names the one that it fails on.
pub fn on_each_device(test: impl Fn(&Device) -> Result<()>) {
    for device in devices() {
        println!("on {device}");
        test(&device).unwrap();
    }
}

/// Runs a test on a new thread, and again in a destructor as that ends, when the variables that it first used are gone.
pub fn again_as_a_thread_ends(test: impl Fn() + Send + 'static) {
    struct Last(Box<dyn Fn()>, std::sync::mpsc::Sender<()>);
    impl Drop for Last {
        fn drop(&mut self) {
            (self.0)();
            self.1.send(()).unwrap();
        }
    }
    thread_local!(static LAST: std::cell::OnceCell<Last> = const { std::cell::OnceCell::new() });

    let (sender, passed) = std::sync::mpsc::channel();
    let first = move || LAST.with(|last| last.get_or_init(|| Last(Box::new(test), sender)).0());
    std::thread::spawn(first).join().unwrap();
    passed.recv().unwrap();
}

pub fn rng(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

/// Any bit patterns at all.
pub fn random_bits<T: Pod>(len: usize, seed: u64) -> Vec<T> {
    let mut values = vec![T::zeroed(); len];
    rng(seed).fill_bytes(bytemuck::cast_slice_mut(&mut values));
    values
}

/// Numbers drawn from a few, among which are the extremes, both zeros and NaNs of both signs where the type has them.
pub fn with_ties<T: Number>(len: usize, seed: u64) -> Vec<T> {
    let mut pool = random_bits::<T>(1 + len / 50, seed);
    let [ones, sign] = [u64::MAX, 1 << (8 * size_of::<T>() - 1)];
    let of_bits = |bits: u64| bytemuck::pod_read_unaligned::<T>(&bits.to_le_bytes()[..size_of::<T>()]);
    pool.extend([
        T::LOWEST,
        T::HIGHEST,
        T::ZERO,
        of_bits(sign),
        of_bits(ones),
        of_bits(ones ^ sign),
        of_bits(ones - 1),
    ]);
    let mut rng = rng(seed);
    Vec::from_iter((0..len).map(|_| *pool.choose(&mut rng).unwrap()))
}

/// The order of numbers that the library promises.
pub fn compare<T: Number>(order: Order, a: &T, b: &T) -> Ordering {
    let is_nan = |x: &T| x.partial_cmp(x).is_none();
    let rising = a.partial_cmp(b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)));
    if order == Order::Descending { rising.reverse() } else { rising }
}

/// The indices of `std`'s stable sort.
pub fn stable_order<T: Number>(values: &[T], order: Order) -> Vec<u64> {
    let mut indices = Vec::from_iter(0..values.len() as u64);
    indices.sort_by(|&a, &b| compare(order, &values[a as usize], &values[b as usize]));
    indices
}

pub fn picked<T: Copy>(values: &[T], indices: &[u64]) -> Vec<T> {
    indices.iter().map(|&index| values[index as usize]).collect()
}

/// Offsets of segments of every kind of length, empty ones among them.
pub fn random_offsets(len: usize, seed: u64) -> Vec<u32> {
    let (mut rng, mut offsets) = (rng(seed), vec![0, 0]);
    while let Some(&last) = offsets.last().filter(|&&last| last < len as u32) {
        let longest = *[2, 2, 40, 40, 2 + len as u32 / 2].choose(&mut rng).unwrap();
        offsets.push((len as u32).min(last + rng.random_range(0..longest)));
    }
    offsets.push(len as u32);
    offsets
}

/// The first on the simulator, which is slow, and the second elsewhere.
pub fn sized(device: &Device, simulated: usize, otherwise: usize) -> usize {
    if device.is_simulator() { simulated } else { otherwise }
}

/// The first of three on the simulator, the second on the CPU, where a test's generic code is not optimised, and the third on a GPU.
pub fn sized_for_each(device: &Device, [simulated, cpu, gpu]: [usize; 3]) -> usize {
    if device.is_gpu() { gpu } else { sized(device, simulated, cpu) }
}

/// 0, 1, 2, and each edge with its two neighbours.
pub fn around(edges: &[usize]) -> Vec<usize> {
    [0, 1, 2].into_iter().chain(edges.iter().flat_map(|&edge| [edge - 1, edge, edge + 1])).collect()
}

#[track_caller]
pub fn assert_same_bits<T: Pod + Debug>(found: &[T], wanted: &[T]) {
    assert_eq!(found.len(), wanted.len());
    if bytemuck::cast_slice::<T, u8>(found) == bytemuck::cast_slice::<T, u8>(wanted) {
        return;
    }
    if let Some(i) =
        (0..found.len()).find(|&i| bytemuck::bytes_of(&found[i]) != bytemuck::bytes_of(&wanted[i]))
    {
        panic!("element {i} of {} is {:?}, not {:?}", found.len(), found[i], wanted[i]);
    }
}

/// The result is an error of this kind whose message has all these words.
#[track_caller]
pub fn assert_error<T: Debug>(result: Result<T>, kind: ErrorKind, words: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "{word:?} is not in: {error}");
    }
}

/// Runs `work`, and has `ptxas` assemble each kernel that it splices, as an H100 would get it. It gives their reports.
pub fn assembled(work: impl FnOnce()) -> Vec<String> {
    use rayon::prelude::*;
    use std::process::{Command, Stdio};
    if Command::new("ptxas").arg("--version").output().is_err() {
        say_skipped("the assembling of its PTX; ptxas is not on the PATH");
        work();
        return Vec::new();
    }
    let modules = std::collections::BTreeSet::from_iter(warpcraft::__private::spliced_ptx(work).1);
    assert!(!modules.is_empty(), "nothing was spliced");
    let assemble = |ptx: &String| {
        let mut ptxas = Command::new("ptxas");
        ptxas
            .args(["-v", "-arch", "sm_90", "-o", "/dev/null", "-"])
            .stdin(Stdio::piped())
            .stderr(Stdio::piped());
        let mut ptxas = ptxas.spawn().unwrap();
        ptxas.stdin.take().unwrap().write_all(ptx.as_bytes()).unwrap();
        let output = ptxas.wait_with_output().unwrap();
        let report = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{ptx}\n{report}");
        report
    };
    modules.par_iter().map(assemble).collect()
}

/// Runs an ignored test of this program in a process of its own, and returns what it printed.
pub fn in_own_process(test: &str, variables: &[(&str, &str)]) -> String {
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test, "--ignored", "--nocapture"]).envs(variables.iter().copied());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Makes a test of a generic function for every number type, or for those listed.
#[macro_export]
macro_rules! test_each_number {
    ($test:ident) => {
        $crate::test_each_number!($test: u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64);
    };
    ($test:ident: $($type:ident)*) => {
        mod $test {
            #[allow(unused_imports)]
            use warpcraft::{bf16, f16};
            $(
                #[test]
                fn $type() {
                    $crate::common::on_each_device(super::$test::<$type>);
                }
            )*
        }
    };
}
