//! Draws the README's chart.

use crate::case::Outcome;
use crate::report::{Row, families, spread};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// A line for each family, with a dot for each case and a bar at their geometric mean.
pub fn draw(path: &str, hardware: &str, rows: &[Row]) -> Outcome<()> {
    let powers = Vec::from_iter(rows.iter().filter_map(Row::ratio).map(f64::log2));
    let most = powers.iter().copied().reduce(f64::max).ok_or("no case was timed beside a peer")?;
    let least = powers.iter().copied().fold(-1.0, f64::min);
    let lines = Vec::from_iter(families(rows));

    let picture = SVGBackend::new(path, (820, 90 + 20 * lines.len() as u32)).into_drawing_area();
    picture.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&picture)
        .caption(format!("Each case against its fastest peer, on an {hardware}"), ("sans-serif", 22))
        .margin(10)
        .margin_left(190)
        .x_label_area_size(30)
        .build_cartesian_2d(least - 0.1..most + 0.1, 0.0..lines.len() as f64)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .x_labels((most - least) as usize + 2)
        .x_label_formatter(&|power| format!("{}×", (100.0 * power.exp2()).round() / 100.0))
        .label_style(("sans-serif", 16))
        .draw()?;
    chart.draw_series(LineSeries::new([(0.0, 0.0), (0.0, lines.len() as f64)], BLACK))?;
    let text = TextStyle::from(("sans-serif", 16)).pos(Pos::new(HPos::Right, VPos::Center));
    for (place, rows) in lines.iter().rev().enumerate() {
        let (middle, ratios) = (place as f64 + 0.5, rows.iter().filter_map(Row::ratio));
        let colour = |ratio: f64| if ratio < 0.95 { RGBColor(205, 70, 50) } else { RGBColor(70, 130, 180) };
        let dot = |ratio: f64| Circle::new((ratio.log2(), middle), 4, colour(ratio).mix(0.6).filled());
        chart.draw_series(ratios.clone().map(dot))?;
        if let Some([mean, _]) = spread(ratios) {
            chart.draw_series(LineSeries::new(
                [-0.4, 0.4].map(|up| (mean.log2(), middle + up)),
                BLACK.stroke_width(2),
            ))?;
        }
        let (left, y) = chart.backend_coord(&(least - 0.1, middle));
        picture.draw_text(rows[0].family, &text, (left - 8, y))?;
    }
    Ok(picture.present()?)
}
