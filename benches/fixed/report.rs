//! Prints the results as a Markdown table, and gives the same as tab-separated values.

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

    fn cells(&self, copy_rate: f64, judges: bool) -> [String; 7] {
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
        [
            self.case.name.clone(),
            format!("{:.4}", self.ms),
            shown(self.rate(), |rate| format!("{:.0}", rate / 1e6)),
            shown(share, |share| format!("{:.0}%", 100.0 * share)),
            shown(ratio, |ratio| format!("{ratio:.2}×")),
            Vec::from_iter(verdicts).join(", "),
            Vec::from_iter(self.peers.iter().map(|(library, ms)| format!("{library} {ms:.4}"))).join(", "),
        ]
    }
}

fn verdict(met: Option<bool>) -> &'static str {
    met.map_or("no peer", |met| if met { "met" } else { "MISSED" })
}

/// `judges` says whether the targets apply, as they do at full size on a GPU.
pub fn print(rows: &[Row<'_>], copy_rate: f64, judges: bool) -> String {
    let headings = ["Workload", "ms", "GB/s", "Copy", "Ratio", "Target", "Peers, ms"].map(String::from);
    let lines =
        Vec::from_iter([headings].into_iter().chain(rows.iter().map(|row| row.cells(copy_rate, judges))));
    for (number, [name, ms, rate, share, ratio, target, peers]) in lines.iter().enumerate() {
        println!("| {name:58} | {ms:>8} | {rate:>5} | {share:>4} | {ratio:>5} | {target:16} | {peers} |");
        if number == 0 {
            println!("|---|--:|--:|--:|--:|---|---|");
        }
    }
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
    lines.iter().map(|cells| cells.join("\t") + "\n").collect()
}
