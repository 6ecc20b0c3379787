//! Line charts as SVG files.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;
use std::ops::Range;
use std::path::Path;

const COLOURS: [RGBColor; 4] =
    [RGBColor(31, 99, 168), RGBColor(214, 110, 20), RGBColor(40, 140, 90), RGBColor(120, 120, 120)];

pub struct Panel {
    title: String,
    axes: (String, String),
    pub series: Vec<(String, Vec<(f64, f64)>)>,
}

impl Panel {
    pub fn new(title: &str, across: &str, up: &str, names: &[&str]) -> Self {
        let series = names.iter().map(|&name| (name.into(), Vec::new())).collect();
        Self { title: title.into(), axes: (across.into(), up.into()), series }
    }

    fn span(&self, coordinate: fn(&(f64, f64)) -> f64) -> Range<f64> {
        let values = self.series.iter().flat_map(|(_, points)| points).map(coordinate);
        values.clone().fold(f64::INFINITY, f64::min) / 1.3..values.fold(0.0, f64::max) * 1.3
    }

    fn draw<X, Y>(
        &self,
        area: &DrawingArea<SVGBackend<'_>, Shift>,
        (across, up): (X, Y),
        label: fn(&f64) -> String,
    ) -> Result<()>
    where
        X: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
        Y: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    {
        let font = ("sans-serif", 15);
        let (area, legend) = area.split_vertically(area.dim_in_pixel().1 - 26);
        let mut builder = ChartBuilder::on(&area);
        builder
            .caption(&self.title, ("sans-serif", 18))
            .margin(14)
            .x_label_area_size(42)
            .y_label_area_size(62);
        let mut chart = builder.build_cartesian_2d(across, up)?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.1)).label_style(font).x_labels(8).y_labels(7);
        mesh.x_label_formatter(&label)
            .y_label_formatter(&label)
            .x_desc(&self.axes.0)
            .y_desc(&self.axes.1)
            .draw()?;
        let series = self.series.iter().zip(COLOURS).filter(|((_, points), _)| !points.is_empty());
        // The legend has a strip of its own, so that it hides no points.
        let mut left = 76;
        for ((name, points), colour) in series {
            chart.draw_series(
                LineSeries::new(points.clone(), colour.filled().stroke_width(2)).point_size(3),
            )?;
            legend.draw(&PathElement::new([(left, 7), (left + 14, 7)], colour.stroke_width(2)))?;
            legend.draw(&Text::new(name.as_str(), (left + 18, 1), font))?;
            left += 38 + 11 * name.len() as i32 / 2;
        }
        Ok(())
    }
}

/// A grid of panels with logarithmic axes.
pub fn logarithmic(path: &Path, panels: &[Panel], columns: usize) -> Result<()> {
    let rows = panels.len().div_ceil(columns);
    let page = SVGBackend::new(path, (360 * columns as u32, 320 * rows as u32)).into_drawing_area();
    page.fill(&WHITE)?;
    for (panel, area) in panels.iter().zip(page.split_evenly((rows, columns))) {
        let across = panel.span(|point| point.0);
        let up = panel.span(|point| point.1);
        // A short axis would have a single power of ten as its only tick.
        let steps: &[f64] = if across.end < 100.0 * across.start { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let ticks = (-9..9).flat_map(|power| steps.iter().map(move |step| step * 10f64.powi(power)));
        let ticks = ticks.filter(|tick| across.contains(tick)).collect();
        let ranges = (across.log_scale().with_key_points(ticks), up.log_scale());
        panel.draw(&area, ranges, |value| {
            if (0.99..1e3).contains(value) { format!("{value:.0}") } else { format!("{value:.0e}") }
        })?;
    }
    Ok(page.present()?)
}

/// One square panel with the same linear range on both axes.
pub fn square(path: &Path, panel: &Panel, range: Range<f64>) -> Result<()> {
    let page = SVGBackend::new(path, (560, 560)).into_drawing_area();
    page.fill(&WHITE)?;
    panel.draw(&page, (range.clone(), range), |value| format!("{value:.1}"))?;
    Ok(page.present()?)
}
