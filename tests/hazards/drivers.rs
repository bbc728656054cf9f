//! What a program says when its driver, its card or its `WARPCRAFT_DEVICE` will not do.
#![cfg(target_os = "linux")]

use crate::common::*;
use warpcraft::prelude::*;

const WAY_OUT: &str = "WARPCRAFT_DEVICE=cpu";

#[test]
#[ignore = "the other tests run it, against a mock driver"]
fn program() {
    let run = || {
        let device = Device::best()?;
        DeviceVec::<u32>::arange(&device, 100)?.map_in_place(ops::Neg)?;
        device.synchronize().map(|()| device)
    };
    println!("{:?}", run());
}

/// Runs [`program`] with these variables, and looks for words in what it prints.
#[track_caller]
fn assert_says(variables: &[(&str, &str)], words: &[&str]) {
    let printed = in_own_process("drivers::program", &[&[("WARPCRAFT_DEVICE", "")], variables].concat());
    for word in words {
        assert!(printed.contains(word), "{word:?} is not in: {printed}");
    }
}

#[track_caller]
fn with_mock(variables: &[(&str, &str)], words: &[&str]) {
    if let Some(folder) = mock::folder() {
        assert_says(&[&[("LD_LIBRARY_PATH", folder)], variables].concat(), words);
    }
}

#[test]
fn with_no_driver_the_cpu_is_best_unless_a_gpu_is_named() {
    if !Device::cuda(0).is_err_and(|error| error.to_string().contains("libcuda.so.1")) {
        return say_skipped("it needs a machine with no NVIDIA driver");
    }
    assert_says(&[], &["Ok(Device(cpu))"]);
    assert_says(
        &[("WARPCRAFT_DEVICE", "cuda:0")],
        &["Unavailable", "no NVIDIA driver", "install one", WAY_OUT],
    );
}

#[test]
fn the_oldest_driver_and_card_will_do() {
    with_mock(&[("MOCK_VERSION", "11080"), ("MOCK_SM", "75")], &["Ok(Device(cuda:0))"]);
}

#[test]
fn with_no_card_the_cpu_is_best_unless_a_gpu_is_named() {
    with_mock(&[("MOCK_cuInit", "100")], &["Ok(Device(cpu))"]);
    with_mock(&[("MOCK_GPUS", "0")], &["Ok(Device(cpu))"]);
    with_mock(
        &[("MOCK_cuInit", "100"), ("WARPCRAFT_DEVICE", "cuda")],
        &["Unavailable", "sees 0 GPUs", WAY_OUT],
    );
    with_mock(
        &[("MOCK_GPUS", "2"), ("WARPCRAFT_DEVICE", "cuda:2")],
        &["sees 2 GPUs", WAY_OUT, r#"now "cuda:2""#],
    );
}

#[test]
fn an_old_driver_or_card_is_named_with_what_would_do() {
    with_mock(&[("MOCK_VERSION", "11070")], &["Unavailable", "CUDA 11.7", "install one for 11.8", WAY_OUT]);
    with_mock(&[("MOCK_SM", "70")], &["Unavailable", "(Mock GPU) is sm_70", "sm_75 or newer", WAY_OUT]);
    with_mock(&[("MOCK_cuModuleLoadDataEx", "222")], &["Unavailable", "cannot load `", "install a current"]);
}

#[test]
fn a_gpu_that_is_there_but_unusable_is_no_silent_run_on_the_cpu() {
    with_mock(&[("MOCK_cuInit", "803")], &["Unavailable", "start the NVIDIA driver", "restart", WAY_OUT]);
    with_mock(&[("MOCK_cuInit", "804")], &["Unavailable", "compatibility libraries", WAY_OUT]);
    with_mock(&[("MOCK_cuModuleLoadDataEx", "221")], &["Unavailable", "PTX compiler"]);
    with_mock(&[("MOCK_cuModuleGetFunction", "2")], &["Driver", "cannot load `", "free some"]);
    with_mock(&[("MOCK_cuStreamSynchronize", "702")], &["Trap", "drives a display"]);
    with_mock(&[("MOCK_cuInit", "34")], &["Unavailable", "install a current", WAY_OUT]);
    with_mock(&[("MOCK_cuInit", "12345")], &["Driver", "the mock's words (CUDA error 12345)", WAY_OUT]);
    with_mock(
        &[("MOCK_cuDevicePrimaryCtxRetain", "46")],
        &["Unavailable", "open the GPU", "error 46", WAY_OUT],
    );
    with_mock(&[("MOCK_cuDevicePrimaryCtxRetain", "2")], &["OutOfMemory", "open the GPU", WAY_OUT]);
    with_mock(&[("MOCK_cuMemPoolCreate", "801")], &["create a memory pool", "error 801", WAY_OUT]);
}

#[test]
fn a_damaged_driver_is_no_silent_run_on_the_cpu() {
    let folder = std::env::temp_dir().join(format!("warpcraft-damaged-driver-{}", std::process::id()));
    std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(folder.join("libcuda.so.1"), "")).unwrap();
    assert_says(
        &[("LD_LIBRARY_PATH", folder.to_str().unwrap())],
        &["Unavailable", "damaged", "install it again", WAY_OUT],
    );
    std::fs::remove_dir_all(folder).unwrap();
}

#[test]
fn the_way_out_never_touches_the_driver() {
    with_mock(&[("MOCK_cuInit", "803"), ("WARPCRAFT_DEVICE", "cpu")], &["Ok(Device(cpu))"]);
    with_mock(&[("MOCK_cuInit", "803"), ("WARPCRAFT_DEVICE", "sim")], &["Ok(Device(sim))"]);
}

#[test]
fn a_full_gpu_says_what_was_asked_for_and_what_is_free() {
    with_mock(
        &[("MOCK_cuMemAllocFromPoolAsync", "2"), ("MOCK_FREE", "123")],
        &["OutOfMemory", "400 bytes on cuda:0", "123 free"],
    );
}

#[test]
fn a_trap_names_the_suspects_and_the_simulator() {
    for code in ["700", "715", "719"] {
        let words = [
            "Trap",
            "until the process restarts",
            "WARPCRAFT_DEVICE=sim",
            "last wait: [",
            "__arange__u32, expression]",
        ];
        with_mock(&[("MOCK_cuStreamSynchronize", code)], &words);
    }
}

#[test]
fn a_choice_that_is_no_device_is_quoted_with_those_that_are() {
    for choice in ["gpu", "CPU", "cpu ", "cuda:", "cuda:-1", "cuda:0,1", "cuda:99999999999999999999", "é"] {
        assert_says(
            &[("WARPCRAFT_DEVICE", choice)],
            &["InvalidArgument", &format!("{choice:?}"), "cuda:N, cpu or sim"],
        );
    }
}
