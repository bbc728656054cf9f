//! Prints the results as a Markdown table.

use crate::case::{Case, Target};
use crate::rows::FAMILY;

pub struct Row<'a> {
    pub case: &'a Case,
    pub ms: f64,
    /// Every peer's time, the fastest first.
    pub peers: Vec<(String, f64)>,
}

impl Row<'_> {
    /// Bytes a millisecond, if the job has a size on the device.
    pub fn rate(&self) -> Option<f64> {
        (self.case.bytes > 0).then(|| self.case.bytes as f64 / self.ms)
    }

    fn print(&self, copy_rate: f64, judges: bool) {
        let (share, ratio) =
            (self.rate().map(|rate| rate / copy_rate), self.peers.first().map(|(_, ms)| ms / self.ms));
        let Target { peer, copy, time } = self.case.target;
        // A limit on time holds at any size.
        let (peer, copy) = (peer.filter(|_| judges), copy.filter(|_| judges));
        let goals = [
            peer.map(|goal| (format!("{goal:.2}×"), ratio.map(|ratio| ratio >= goal))),
            copy.map(|goal| (format!("{:.0}%", 100.0 * goal), share.map(|share| share >= goal))),
            time.map(|goal| (format!("{goal} ms"), Some(self.ms <= goal))),
        ];
        let verdicts = goals.into_iter().flatten().map(|(goal, met)| format!("{goal} {}", verdict(met)));
        let shown = |value: Option<f64>, show: fn(f64) -> String| value.map(show).unwrap_or_default();
        println!(
            "| {:58} | {:8.4} | {:>5} | {:>4} | {:>5} | {:16} | {} |",
            self.case.name,
            self.ms,
            shown(self.rate(), |rate| format!("{:.0}", rate / 1e6)),
            shown(share, |share| format!("{:.0}%", 100.0 * share)),
            shown(ratio, |ratio| format!("{ratio:.2}×")),
            Vec::from_iter(verdicts).join(", "),
            Vec::from_iter(self.peers.iter().map(|(library, ms)| format!("{library} {ms:.4}"))).join(", "),
        );
    }
}

fn verdict(met: Option<bool>) -> &'static str {
    met.map_or("no peer", |met| if met { "met" } else { "MISSED" })
}

/// `judges` says whether the targets apply, as they do at full size on a GPU.
pub fn print(rows: &[Row<'_>], copy_rate: f64, judges: bool) {
    println!(
        "| {:58} | {:>8} | {:>5} | Copy | Ratio | {:16} | Peers, ms |\n|---|--:|--:|--:|--:|---|---|",
        "Workload", "ms", "GB/s", "Target"
    );
    rows.iter().for_each(|row| row.print(copy_rate, judges));
    let (family, goal) = FAMILY;
    let ratios = Vec::from_iter(
        rows.iter()
            .filter(|row| row.case.name.starts_with(family))
            .filter_map(|row| Some(row.peers.first()?.1 / row.ms)),
    );
    if !ratios.is_empty() {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        let judged =
            if judges { format!(" ({goal:.2}× {})", verdict(Some(mean >= goal))) } else { String::new() };
        println!("\n{family}geometric mean of {} ratios {mean:.2}×{judged}", ratios.len());
    }
}
