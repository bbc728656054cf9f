//! Builds the mock driver, and runs tests on it.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

/// The folder of the mock driver, unless there is no compiler.
pub fn folder() -> Option<&'static str> {
    static FOLDER: LazyLock<Option<&str>> = LazyLock::new(|| {
        let folder = concat!(env!("CARGO_TARGET_TMPDIR"), "/mock-driver-", env!("CARGO_CRATE_NAME"));
        // Only cargo sets this, and only where it runs is the compiler sure to be.
        std::env::var_os("CARGO").filter(|_| cfg!(target_os = "linux"))?;
        std::fs::create_dir_all(folder).unwrap();
        let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
        rustc.args([
            "--edition=2024",
            "--crate-type=cdylib",
            "-Dwarnings",
            "-o",
            &format!("{folder}/libcuda.so.1"),
            "-",
        ]);
        let mut rustc = rustc.stdin(Stdio::piped()).spawn().unwrap();
        rustc.stdin.take().unwrap().write_all(include_bytes!("mock_driver.rs")).unwrap();
        assert!(rustc.wait().unwrap().success());
        Some(folder)
    });
    if FOLDER.is_none() {
        std::io::stderr()
            .write_all(b"SKIPPED: a test on the mock driver needs Linux, and to be run by cargo\n")
            .unwrap();
    }
    *FOLDER
}

/// Runs a test of this program again, in a process whose best device is the mock's GPU.
pub fn rerun(test: &str, settings: &[(&str, &str)]) {
    let Some(folder) = folder() else { return };
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["--exact", test, "--include-ignored"])
        .env("LD_LIBRARY_PATH", folder)
        .env("WARPCRAFT_DEVICE", "cuda");
    let output = command.envs(settings.iter().copied()).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && printed.contains("1 passed"),
        "{printed}{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
