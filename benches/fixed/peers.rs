//! Runs the peer programs, which `scripts/peers` builds.
//!
//! Each takes jobs as arguments, and answers those that it knows with a line `JOB<tab>LIBRARY<tab>MILLISECONDS`. Any
//! other line is shown to the user.

use crate::case::Outcome;
use indicatif::ProgressBar;
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

const PROGRAMS: [&str; 5] = ["cub-toolkit", "cub-newest", "frameworks.py", "fused.py", "ndimage_blur.py"];

/// For each job, every library's time.
pub type Times = HashMap<String, Vec<(String, f64)>>;

/// `peers` beside this program in a packed folder, and else the one in the target folder.
pub fn folder() -> PathBuf {
    let packed = std::env::current_exe().map(|program| program.with_file_name("peers"));
    packed.ok().filter(|folder| folder.is_dir()).unwrap_or("target/peers".into())
}

/// The peers' times, and a line for each program that gave none.
pub fn run(jobs: &[&str], progress: &ProgressBar) -> (Times, Vec<String>) {
    let (mut times, mut missing) = (Times::new(), Vec::new());
    for program in PROGRAMS {
        progress.set_message(program);
        let output = match Command::new(folder().join(program)).args(jobs).output() {
            Ok(output) if output.status.success() => output.stdout,
            Ok(output) => {
                missing.push(format!(
                    "{program} failed: {}",
                    String::from_utf8_lossy(&output.stderr).lines().last().unwrap_or("no message")
                ));
                continue;
            }
            Err(error) => {
                missing.push(format!("{program} did not run ({error}); `scripts/peers` builds it"));
                continue;
            }
        };
        for line in String::from_utf8_lossy(&output).lines() {
            if let [job, library, ms] = Vec::from_iter(line.split('\t'))[..]
                && let Ok(ms) = ms.parse()
            {
                times.entry(job.into()).or_default().push((library.into(), ms));
            } else {
                missing.push(line.into());
            }
        }
    }
    (times, missing)
}

/// Halide's blur, which runs when it is told to, so that it can take turns with ours.
pub struct Halide {
    process: Child,
    answers: BufReader<ChildStdout>,
    schedule: String,
}

impl Halide {
    /// Waits while it looks for its best schedule. If it cannot run, this says so.
    pub fn start(element: &str, [rows, columns]: [usize; 2]) -> Option<Self> {
        let start = || -> Outcome<Self> {
            let mut command = Command::new(folder().join("halide_blur.py"));
            command.arg(element).args([rows, columns].map(|len| len.to_string()));
            command.env("PYTHONPATH", folder().with_file_name("halide"));
            let mut process =
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            let answers = BufReader::new(process.stdout.take().ok_or("no pipe")?);
            let mut halide = Self { process, answers, schedule: String::new() };
            halide.schedule = halide.answer()?;
            Ok(halide)
        };
        start()
            .inspect_err(|error| eprintln!("Halide did not run ({error}); `scripts/peers` installs it"))
            .ok()
    }

    fn answer(&mut self) -> Outcome<String> {
        if let Some(line) = (&mut self.answers).lines().next() {
            return Ok(line?);
        }
        let said = std::io::read_to_string(self.process.stderr.take().ok_or("no pipe")?)?;
        Err(said.lines().last().unwrap_or("it gave no answer").into())
    }

    pub fn name(&self) -> String {
        format!("Halide ({})", self.schedule)
    }

    /// The milliseconds of one run.
    pub fn time(&mut self) -> Outcome<f64> {
        writeln!(self.process.stdin.as_ref().ok_or("no pipe")?)?;
        Ok(self.answer()?.parse()?)
    }
}

impl Drop for Halide {
    /// Waiting closes its input, at which it ends.
    fn drop(&mut self) {
        _ = self.process.wait();
    }
}
