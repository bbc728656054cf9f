//! Draws the README's chart.

use crate::case::Outcome;
use crate::report::Row;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// The workloads, from the top down.
const SHOWN: [&str; 13] = [
    "sort u32 2^28",
    "sort u64 2^28",
    "sort f32 2^28, normal",
    "sort f64 2^28",
    "sort pairs u32, u32",
    "argsort f32",
    "sort u32 2^28, Zipf",
    "sort u64 2^28, Zipf",
    "sort u32 2^24",
    "sort u32 2^20",
    "sort u32 2^16",
    "sort u32 2^12",
    "sum f32 2^12",
];

/// A bar for each shown row that was timed beside a peer: its speed against the fastest one.
pub fn draw(path: &str, hardware: &str, rows: &[Row<'_>]) -> Outcome<()> {
    let find = |name: &str| {
        rows.iter().find(|row| row.case.name == name).and_then(|row| Some((row, row.peers.first()?)))
    };
    let bars = Vec::from_iter(SHOWN.into_iter().rev().filter_map(find));
    let longest = bars.iter().map(|(row, peer)| peer.1 / row.ms).reduce(f64::max);
    let longest = longest.ok_or("none of its workloads was timed beside a peer")?;

    let picture = SVGBackend::new(path, (820, 90 + 28 * bars.len() as u32)).into_drawing_area();
    picture.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&picture)
        .caption(format!("Speed against the fastest peer, on an {hardware}"), ("sans-serif", 22))
        .margin(10)
        .margin_left(180)
        .x_label_area_size(30)
        .build_cartesian_2d(0.0..1.55 * longest, 0.0..bars.len() as f64)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .x_label_formatter(&|ratio| format!("{ratio}×"))
        .label_style(("sans-serif", 16))
        .draw()?;
    let text = |side: HPos| TextStyle::from(("sans-serif", 17)).pos(Pos::new(side, VPos::Center));
    for (place, (row, (peer, peer_ms))) in bars.iter().enumerate() {
        let (middle, ratio) = (place as f64 + 0.5, peer_ms / row.ms);
        let corners = [(0.0, middle - 0.35), (ratio, middle + 0.35)];
        chart.draw_series([Rectangle::new(corners, RGBColor(70, 130, 180).filled())])?;
        let ([(left, y), (right, _)], figures) = (
            [0.0, ratio.max(1.0)].map(|x| chart.backend_coord(&(x, middle))),
            format!("{ratio:.2}× {peer}, in {:.3} ms", row.ms),
        );
        picture.draw_text(&row.case.name, &text(HPos::Right), (left - 8, y))?;
        picture.draw_text(&figures, &text(HPos::Left), (right + 8, y))?;
    }
    chart.draw_series(LineSeries::new([(1.0, 0.0), (1.0, bars.len() as f64)], BLACK))?;
    Ok(picture.present()?)
}
