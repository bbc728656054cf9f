//! Runs the peer programs, which `scripts/peers` builds.
//!
//! Each takes jobs as arguments, and answers those that it knows with a line `JOB<tab>LIBRARY<tab>MILLISECONDS`.

use indicatif::ProgressBar;
use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;

const PROGRAMS: [&str; 3] = ["cub-toolkit", "cub-newest", "frameworks.py"];

/// For each job, every library's time.
pub type Times = HashMap<String, Vec<(String, f64)>>;

/// `peers` beside this program in a packed folder, and else the one in the target folder.
fn folder() -> PathBuf {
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
            }
        }
    }
    (times, missing)
}
