//! Links `programs/` in each way that a user might, with two versions of this crate, and runs it on the mock driver.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

const CRATE: &str = env!("CARGO_MANIFEST_DIR");
const FOLDER: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/driver-links");

/// The mock driver is in here under both its names, as a real one would be, and `libneighbour.so` beside it.
const MOCK: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/driver-links/mock");

/// What `cust_only.rs` prints when `cuInit` gives a code that is newer than cust.
const NEW_CODE: &str = "12345";
const TRANSLATED: &str =
    "cust: Err(UnknownError)\nwords: \"the mock\\'s words\"\nsys: 999\nkept: 12345 and 12345\n";

/// Rust's default linker, and GNU ld, which differs in what it takes from archives and in what it refuses.
const LINKERS: [&[&str]; 2] = [&[], &["-Clink-arg=-fuse-ld=bfd"]];

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn cc(source: &str, result: &str, flags: &[&str]) {
    let source = format!("{CRATE}/tests/programs/{source}");
    output(Command::new("cc").args([&source, "-o", result, "-L", MOCK]).args(flags));
}

/// Writes a project that depends on this crate and on a copy with another version, and builds the mock driver.
fn set_up() {
    let write = |name: &str, text: String| {
        let path = Path::new(FOLDER).join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if fs::read_to_string(&path).ok().as_ref() != Some(&text) {
            fs::write(path, text).unwrap();
        }
    };
    let program = format!("path = '{CRATE}/tests/programs/cust_only.rs'");
    let manifest = format!(
        "[package]\nname = 'cust-only'\nedition = '2024'\n[workspace]\n[profile.dev]\ndebug = false\nincremental = false\n\
        [[bin]]\nname = 'program'\n{program}\n[lib]\nname = 'plugin'\ncrate-type = ['cdylib']\n{program}\n\
        [dependencies]\ncust = '0.3'\nwarpcraft-driver = {{ path = '{CRATE}' }}\n\
        other-version = {{ package = 'warpcraft-driver', path = 'other' }}\n"
    );
    let other = format!(
        "[package]\nname = 'warpcraft-driver'\nversion = '0.0.1'\nedition = '2024'\nbuild = '{CRATE}/build.rs'\n\
        [lib]\npath = '{CRATE}/src/lib.rs'\n[dependencies]\ncust = '0.3'\nlibloading = '0.9'\n\
        [build-dependencies]\nfind_cuda_helper = '0.2'\n"
    );
    write("Cargo.toml", manifest);
    write("other/Cargo.toml", other);
    write("other/build.rs", String::new());
    write("Cargo.lock", fs::read_to_string(format!("{CRATE}/../../Cargo.lock")).unwrap());

    fs::create_dir_all(MOCK).unwrap();
    let (source, driver) =
        (format!("{CRATE}/../../tests/common/mock_driver.rs"), format!("{MOCK}/libcuda.so.1"));
    let flags = ["--edition=2024", "--crate-type=cdylib", "-Clink-arg=-Wl,-soname,libcuda.so.1"];
    output(Command::new("rustc").args(flags).args([&source, "-o", &driver]));
    fs::copy(driver, format!("{MOCK}/libcuda.so")).unwrap();
    cc("neighbour.c", &format!("{MOCK}/libneighbour.so"), &["-shared", "-fPIC", "-lcuda"]);
}

/// The one project, which the tests take in turns.
struct Project {
    _turn: MutexGuard<'static, ()>,
    target: PathBuf,
    variables: Vec<(&'static str, &'static str)>,
}

impl Project {
    fn new() -> Self {
        static SET_UP: Once = Once::new();
        static TURN: Mutex<()> = Mutex::new(());
        SET_UP.call_once(set_up);
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        Self { _turn, target: Path::new(FOLDER).join("target"), variables: Vec::new() }
    }

    /// Builds a target. The flags reach only its own link, so no build script can know of them.
    #[track_caller]
    fn build(&self, target: &str, flags: &[&str]) {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["rustc", "--offline", target, "--target-dir"]).arg(&self.target).arg("--").args(flags);
        cargo.env("RUSTFLAGS", "-Cembed-bitcode=yes").envs(self.variables.iter().copied());
        output(cargo.current_dir(FOLDER));
    }

    fn program(&self, flags: &[&str]) -> Command {
        self.build("--bin=program", flags);
        Command::new(self.target.join("debug/program"))
    }
}

fn on_mock(mut program: Command, init: &str) -> String {
    output(program.env("LD_LIBRARY_PATH", format!("{MOCK}:{FOLDER}/target/debug")).env("MOCK_cuInit", init))
}

fn say_skipped(why: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    std::io::stderr().write_all(format!("SKIPPED {test}: {why}\n").as_bytes()).unwrap();
}

#[test]
fn a_program_starts_with_no_driver_even_if_it_was_linked_where_there_is_one() {
    if warpcraft_driver::load_error().is_none() {
        return say_skipped("it needs a machine with no NVIDIA driver");
    }
    let project = Project::new();
    for linker in LINKERS {
        for folders in [&[][..], &["-L", MOCK]] {
            let said = output(&mut project.program(&[linker, folders].concat()));
            let wanted =
                "cust: Err(NoDevice)\nwords: \"there is no NVIDIA driver\"\nsys: 100\nkept: 100 and 100\n";
            assert_eq!(said, wanted);
        }
    }
}

#[test]
fn two_versions_link_and_share_the_last_code() {
    let project = Project::new();
    for flags in LINKERS.into_iter().chain([&["-Clto=fat"][..], &["-Clto=thin"]]) {
        assert_eq!(on_mock(project.program(flags), "0"), "cust: Ok(())\n");
        assert_eq!(on_mock(project.program(flags), NEW_CODE), TRANSLATED);
    }
}

#[test]
fn a_code_that_cust_knows_is_left_alone() {
    let said = on_mock(Project::new().program(&[]), "803");
    assert!(said.ends_with("sys: 803\nkept: 803 and 803\n"), "{said}");
}

#[test]
fn another_library_gets_the_drivers_own_code() {
    let project = Project::new();
    for linker in LINKERS {
        let program = project.program(&[linker, &["--cfg=neighbour", "-L", MOCK, "-lneighbour"]].concat());
        assert_eq!(on_mock(program, NEW_CODE), format!("{TRANSLATED}neighbour: {NEW_CODE}\n"));
    }
}

#[test]
fn in_a_cdylib_neither_side_takes_the_others_functions() {
    let project = Project::new();
    let (host, plugins) = (format!("{FOLDER}/host"), format!("{FOLDER}/target/debug"));
    for linker in LINKERS {
        project.build("--lib", linker);
        for [first, second] in [["-lcuda", "-lplugin"], ["-lplugin", "-lcuda"]] {
            cc("host.c", &host, &["-L", &plugins, first, second]);
            assert_eq!(on_mock(Command::new(&host), NEW_CODE), format!("{TRANSLATED}host: {NEW_CODE}\n"));
        }
    }
}

#[test]
fn a_real_library_is_found_wherever_it_is_in_the_search() {
    let mut project = Project::new();
    let wanted = format!("{TRANSLATED}real: 0\n");
    for linker in LINKERS {
        // Another build script's folder comes after this crate's, as this one does.
        let late = format!("-Clink-arg=-L{MOCK}");
        project.variables.clear();
        assert_eq!(on_mock(project.program(&[linker, &["--cfg=real", &late]].concat()), NEW_CODE), wanted);
        // So do the C compiler's own, where conda, WSL and cross toolchains have it.
        project.variables.push(("LIBRARY_PATH", MOCK));
        assert_eq!(on_mock(project.program(&[linker, &["--cfg=real"]].concat()), NEW_CODE), wanted);
    }
}

#[test]
fn a_linker_that_takes_no_search_script_gets_the_stand_in_only_if_it_needs_it() {
    if Command::new("ld.gold").arg("--version").output().is_err() {
        return say_skipped("it needs the gold linker");
    }
    let mut project = Project::new();
    project.target.set_file_name("target-gold");
    project.variables.push(("RUSTFLAGS", "-Clink-arg=-fuse-ld=gold"));
    assert_eq!(on_mock(project.program(&[]), NEW_CODE), TRANSLATED);
    project.variables.push(("LIBRARY_PATH", MOCK));
    assert_eq!(on_mock(project.program(&["--cfg=real"]), NEW_CODE), format!("{TRANSLATED}real: 0\n"));
}

#[test]
fn the_target_folder_may_move() {
    let mut project = Project::new();
    project.build("--bin=program", &[]);
    let (home, moved) = (project.target.clone(), project.target.with_file_name("target-moved"));
    fs::remove_dir_all(&moved).ok();
    fs::rename(&home, &moved).unwrap();
    project.target = moved;
    let said = on_mock(project.program(&["--cfg=relinked"]), NEW_CODE);
    fs::rename(&project.target, home).unwrap();
    assert_eq!(said, TRANSLATED);
}
