use crate::common::*;
use crate::kernels::bugs::*;
use warpcraft::ErrorKind;
use warpcraft::prelude::*;

/// Launches two blocks of 64. With the bug every schedule must report it, and without it every device must pass.
macro_rules! planted_and_mended {
    ($($kernel:ident $(+ $counters:ident)?: $words:expr;)*) => {
        mod finds {
            use super::*;
            $(
                #[test]
                fn $kernel() {
                    let launch = |device: &Device, planted: bool| {
                        let mut out = DeviceVec::<u32>::zeros(device, 128)?;
                        $(let mut $counters = DeviceVec::<u32>::zeros(device, 2)?;)?
                        super::$kernel::launch(device, Grid::new(2, 64), planted, &mut out $(, &mut $counters)?).and(device.synchronize())
                    };
                    let marker = concat!("// ", stringify!($kernel));
                    let line = include_str!("kernels/bugs.rs").lines().position(|line| line.ends_with(marker)).unwrap() + 1;
                    let (kernel, place) = (concat!("kernel `", stringify!($kernel), "`"), format!("kernels/bugs.rs:{line}:"));
                    for device in (0..4).map(Device::simulator_with_seed) {
                        assert_error(launch(&device, true), ErrorKind::Trap, &[&[kernel, "block [", "thread [", &place][..], &$words].concat());
                        launch(&device, false).unwrap();
                    }
                    on_each_device(|device| launch(device, false));
                }
            )*
        }
    };
}

planted_and_mended! {
    panics: ["block [1, 0, 0], thread [6, 0, 0] panicked", "seventy of 128"];
    past_the_end: ["block [1, 0, 0], thread [63, 0, 0]", "the shape is [128] but the index is [128]"];
    past_shared: ["thread [63, 0, 0] is out of bounds", "index 64 of 64"];
    shared_race: ["race in shared memory"];
    warp_race: ["race in shared memory"];
    global_race: ["race in global memory", "block [0, 0, 0]", "block [1, 0, 0]"];
    weak_fence + counters: ["race in global memory"];
    early_exit: ["barrier", "not all threads reach", "thread [5, 0, 0] has left"];
    split_barrier: ["not all threads reach", "thread [32, 0, 0] waits at the barrier"];
    partial_shuffle: ["shuffle", "not all threads reach", "has left"];
    unwritten: ["thread [54, 0, 0] reads shared memory that nothing wrote"];
    deadlock + counters: ["deadlock"];
    block_wait + flags: ["deadlock"];
    relay: ["shared memory"];
}

#[test]
fn atomics_that_change_nothing_are_no_deadlock() {
    let device = Device::simulator();
    let mut best = DeviceVec::filled(&device, 1, -1.0).unwrap();
    largest::launch(&device, Grid::new(1, 32), &DeviceVec::zeros(&device, 200_000).unwrap(), &mut best)
        .unwrap();
    assert_eq!(best.to_vec().unwrap(), [0.0]);
}

#[test]
fn a_panic_ends_the_blocks_that_wait_for_it() {
    for device in [Device::cpu(), Device::simulator()] {
        let launched = abandons::launch(&device, Grid::new(8, 1), &mut DeviceVec::zeros(&device, 2).unwrap());
        assert_error(launched, ErrorKind::Trap, &["abandoned"]);
    }
}

#[test]
fn a_destructor_may_launch_while_its_thread_unwinds() {
    struct Sums<'a>(&'a mut u64);
    impl Drop for Sums<'_> {
        fn drop(&mut self) {
            *self.0 = DeviceVec::<u32>::arange(&Device::simulator(), 1000).and_then(|x| x.sum()).unwrap_or(0);
        }
    }
    let mut sum = 0;
    let unwound = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let _sums = Sums(&mut sum);
        std::panic::resume_unwind(Box::new(()));
    }));
    assert_eq!((unwound.is_err(), sum), (true, 499_500));
}

#[test]
fn counts_uncoalesced_accesses_and_bank_conflicts() {
    let device = Device::simulator();
    let (input, mut out) = (DeviceVec::zeros(&device, 4096).unwrap(), DeviceVec::zeros(&device, 64).unwrap());
    for (stride, uncoalesced, conflicts) in [(1, 0, 0), (2, 2, 2), (32, 2, 62), (31, 2, 0)] {
        let counts = device
            .count_accesses(|| strided::launch(&device, Grid::new(1, 64), stride, &input, &mut out))
            .unwrap();
        assert_eq!(
            (counts.global_requests, counts.uncoalesced, counts.shared_requests, counts.bank_conflicts),
            (4, uncoalesced, 2, conflicts)
        );
    }
    assert_error(Device::cpu().count_accesses(|| Ok(())), ErrorKind::Unavailable, &["only the simulator"]);
}

/// A block's setup has some conflicts, so the test is that more tiles add none.
#[test]
fn the_built_in_transposes_are_coalesced_and_their_tiles_free_of_conflicts() {
    let device = Device::simulator();
    let count = |shape: [usize; 2]| {
        let x = DeviceArray::<f32>::zeros(&device, shape).unwrap();
        let counts = device.count_accesses(|| x.transpose().map(drop)).unwrap();
        assert!(counts.global_requests > 0 && counts.uncoalesced == 0, "{shape:?}: {counts:?}");
        counts.bank_conflicts
    };
    assert_eq!(count([128, 128]), 0);
    assert_eq!(count([16_384, 8]), count([20_480, 8]));
    assert_eq!(count([8, 16_384]), count([8, 20_480]));
}

#[test]
fn a_kernel_that_asks_for_its_index_has_a_thread_for_each_element_and_none_may_skip() {
    on_each_device(|device| {
        let mut out = DeviceVec::zeros(device, 1000)?;
        guarded::launch(device, Grid::covering(1000), 1000, &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter(0..1000));
        if device.is_simulator() {
            let skipping = guarded::launch(device, Grid::covering(1000), 990, &mut out);
            assert_error(
                skipping,
                ErrorKind::Trap,
                &["`guarded`", "10 threads skip the `for_each`", "bugs.rs"],
            );
        }
        Ok(())
    });
}
