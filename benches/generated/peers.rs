//! The peer programs, which `scripts/peers` builds.
//!
//! Each takes the bytes of the arena's handle as its arguments, and then reads requests, one a line:
//!
//! ```text
//! WAY JOB... ; TYPE OFFSET LENGTH TYPE OFFSET LENGTH ...
//! ```
//!
//! It does the job on those arrays in the way with that number, and answers `LIBRARY<tab>MILLISECONDS`, or `none` if it
//! has no more ways.

use crate::arena::Place;
use crate::case::{Case, Outcome};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

const PROGRAMS: [&str; 4] = ["generated-newest", "generated-toolkit", "generated-raft", "generated.py"];

pub struct Peer {
    name: &'static str,
    process: Child,
    answers: BufReader<ChildStdout>,
}

/// `peers` beside this program in a packed folder, and else the one in the target folder.
fn folder() -> PathBuf {
    let packed = std::env::current_exe().map(|program| program.with_file_name("peers"));
    packed.ok().filter(|folder| folder.is_dir()).unwrap_or("target/peers".into())
}

/// Starts each program that there is, and says which there is not.
pub fn start(handle: [u8; 64]) -> Vec<Peer> {
    let start = |name: &'static str| -> Outcome<Peer> {
        let mut command = Command::new(folder().join(name));
        command.args(handle.map(|byte| byte.to_string())).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn()?;
        let answers = BufReader::new(process.stdout.take().ok_or("no pipe")?);
        Ok(Peer { name, process, answers })
    };
    let started = |name| {
        start(name).inspect_err(|error| println!("{name} did not run ({error}); `scripts/peers` builds it"))
    };
    PROGRAMS.into_iter().flat_map(started).collect()
}

impl Peer {
    /// Has it do a case in one of its ways. Returns the library and its time, unless there is no such way.
    pub fn ask(&mut self, way: usize, case: &Case, places: &[Place]) -> Outcome<Option<(String, f64)>> {
        let arrays = case.arrays.iter().zip(places);
        let arrays = arrays.map(|(array, place)| format!(" {} {} {}", array.kind, place.offset, array.len));
        let request = format!("{way} {} ;{}\n", case.job, String::from_iter(arrays));
        let asked = self.process.stdin.as_ref().ok_or("no pipe")?.write_all(request.as_bytes());
        let answer = asked.ok().and_then(|()| (&mut self.answers).lines().next());
        let answer = answer.ok_or_else(|| format!("{} has ended", self.name))??;
        answer.split_once('\t').map(|(library, ms)| Ok((library.into(), ms.parse()?))).transpose()
    }
}

impl Drop for Peer {
    /// Waiting closes its input, at which it ends.
    fn drop(&mut self) {
        _ = self.process.wait();
    }
}
