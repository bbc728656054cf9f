//! Judges the results, prints their summary, and writes the full table.

use crate::case::Target;
use std::fmt::Write;

/// Below this many milliseconds the launch is most of a peer's time, and a case within `LEVEL_MS` of it is level.
const BRIEF_MS: f64 = 0.020;
const LEVEL_MS: f64 = 0.0015;
/// A share of copy speed, or a multiple of a peer's, is asked only of a job that takes this long at copy speed. In a
/// shorter one the launch alone would put it out of reach.
const LONG_MS: f64 = 0.050;

pub struct Row {
    pub family: &'static str,
    pub name: String,
    pub target: Target,
    pub ms: f64,
    /// The time that its bytes take at copy speed.
    pub copy_ms: f64,
    /// Every peer's time, the fastest first.
    pub peers: Vec<(String, f64)>,
}

impl Row {
    /// Its speed against the fastest peer's. A case that is level counts as no slower.
    pub fn ratio(&self) -> Option<f64> {
        let &(_, theirs) = self.peers.first()?;
        let is_level = theirs < BRIEF_MS && self.ms <= theirs + LEVEL_MS;
        Some((theirs / self.ms).max(if is_level { 1.0 } else { 0.0 }))
    }

    /// Its share of copy speed, if it is long enough for that to mean much.
    fn share(&self) -> Option<f64> {
        (self.copy_ms >= LONG_MS).then_some(self.copy_ms / self.ms)
    }

    /// What holds at its size.
    fn goal(&self) -> Target {
        if self.share().is_some() { self.target } else { Target::peer(self.target.peer.min(1.0)) }
    }

    pub fn misses(&self) -> bool {
        let Target { peer, copy } = self.goal();
        self.ratio().is_some_and(|ratio| ratio < peer) || self.share().is_some_and(|share| share < copy)
    }

    fn line(&self, between: &str) -> String {
        let peers = Vec::from_iter(self.peers.iter().map(|(library, ms)| format!("{library} {ms:.4}")));
        let Target { peer, copy } = self.goal();
        let goals = [Some(times(peer)), (copy > 0.0).then(|| percent(copy))];
        let missed = self.misses().then(|| "missed".into());
        [
            self.family.into(),
            self.name.clone(),
            format!("{:.4}", self.ms),
            self.share().map(percent).unwrap_or_default(),
            self.ratio().map(times).unwrap_or_default(),
            Vec::from_iter(goals.into_iter().chain([missed]).flatten()).join(" "),
            peers.join(", "),
        ]
        .join(between)
    }
}

const HEADINGS: [&str; 7] = ["Family", "Case", "ms", "Copy", "Ratio", "Target", "Peers, ms"];

fn times(ratio: f64) -> String {
    format!("{ratio:.2}×")
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// The geometric mean and the minimum.
pub fn spread(values: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    let values = Vec::from_iter(values);
    let least = values.iter().copied().reduce(f64::min)?;
    Some([(values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp(), least])
}

pub fn families(rows: &[Row]) -> impl Iterator<Item = &[Row]> {
    rows.chunk_by(|a, b| a.family == b.family)
}

/// The full table, as tab-separated values.
pub fn table(rows: &[Row]) -> String {
    rows.iter().fold(HEADINGS.join("\t") + "\n", |table, row| table + &row.line("\t") + "\n")
}

/// The `worst` cases and each family's summary, as Markdown, and the number of targets that were missed.
pub fn summary(rows: &[Row], worst: usize) -> Result<(String, usize), std::fmt::Error> {
    let mut text = format!("| {} |\n|---|---|--:|--:|--:|---|---|\n", HEADINGS.join(" | "));
    let mut ranked = Vec::from_iter(rows);
    let ratio = |row: &Row| row.ratio().unwrap_or(f64::INFINITY);
    ranked.sort_by(|a, b| b.misses().cmp(&a.misses()).then(ratio(a).total_cmp(&ratio(b))));
    for row in ranked.iter().take(worst) {
        writeln!(text, "| {} |", row.line(" | "))?;
    }
    text += "\n| Family | Cases | Mean ratio | Worst | Mean copy | Worst | Missed |\n|---|--:|--:|--:|--:|--:|---|\n";
    let mut misses = 0;
    for rows in families(rows) {
        let (ratios, shares) =
            (spread(rows.iter().filter_map(Row::ratio)), spread(rows.iter().filter_map(Row::share)));
        let is_behind =
            ratios.is_some_and(|[mean, _]| mean < 1.0) && shares.is_none_or(|[mean, _]| mean < 0.95);
        let missed = rows.iter().filter(|row| row.misses()).count();
        misses += missed + usize::from(is_behind);
        let [ratios, shares] = [ratios.map(|two| two.map(times)), shares.map(|two| two.map(percent))]
            .map(|two| two.unwrap_or_default().join(" | "));
        let mean = if is_behind { ", and the mean" } else { "" };
        writeln!(text, "| {} | {} | {ratios} | {shares} | {missed}{mean} |", rows[0].family, rows.len())?;
    }
    Ok((text, misses))
}
