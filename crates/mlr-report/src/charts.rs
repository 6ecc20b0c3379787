//! The charts, each as an SVG element.

use crate::Error;
use maud::{Markup, PreEscaped};
use mlr_stack::{Bin, Interval};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const BLUE: RGBColor = RGBColor(31, 99, 168);
const GREY: RGBColor = RGBColor(130, 140, 152);
const GRID: RGBColor = RGBColor(232, 236, 240);
const FONT: (&str, u32) = ("sans-serif", 15);
const ROW_HEIGHT: u32 = 22;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), Box<dyn std::error::Error>>;

/// Plotters escapes the text that it draws, so the result is safe to embed.
fn svg(size: (u32, u32), draw: impl FnOnce(&Area<'_>) -> Drawn) -> Result<Markup, Error> {
    let mut text = String::new();
    let area = SVGBackend::with_string(&mut text, size).into_drawing_area();
    draw(&area).and_then(|()| Ok(area.present()?)).map_err(|error| Error(error.to_string()))?;
    drop(area);
    Ok(PreEscaped(text))
}

/// A name that fits an axis, with its middle cut out if it must be.
fn shorten(name: &str, most: usize) -> String {
    let letters: Vec<char> = name.chars().map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    if letters.len() <= most {
        return letters.iter().collect();
    }
    letters[..most / 2].iter().chain(&['…']).chain(&letters[letters.len() + 1 - most / 2..]).collect()
}

fn label(area: &Area<'_>, text: &str, at: (i32, i32), size: u32, is_upright: bool) -> Drawn {
    let font = (FONT.0, size).into_font().transform(if is_upright {
        FontTransform::Rotate270
    } else {
        FontTransform::None
    });
    Ok(area.draw_text(text, &TextStyle::from(font).pos(Pos::new(HPos::Right, VPos::Center)), at)?)
}

/// One named row of a chart.
pub struct Row {
    pub name: String,
    pub value: f64,
    /// With an interval the row is a dot and a line, and without one it is a bar.
    pub interval: Option<Interval>,
    pub is_muted: bool,
}

/// Bars or intervals about zero. Anything beyond `limit` is cut off at the edge.
pub fn rows(rows: &[Row], axis: &str, width: u32, limit: f64) -> Result<Markup, Error> {
    let ends = rows
        .iter()
        .flat_map(|row| row.interval.map_or([row.value; 2], |interval| [interval.low, interval.high]));
    let (low, high) = ends
        .filter(|end| end.is_finite())
        .fold((0.0, 0.0), |(low, high), end| (end.min(low), end.min(limit).max(high)));
    let margin = (0.04 * (high - low)).max(1e-9);
    let (low, high, count) = (if low < 0.0 { low - margin } else { 0.0 }, high + margin, rows.len() as f64);
    svg((width, ROW_HEIGHT * rows.len() as u32 + 55), |area| {
        let mut chart = ChartBuilder::on(area)
            .margin_right(25)
            .margin_top(5)
            .margin_left(190)
            .x_label_area_size(50)
            .build_cartesian_2d(low..high, 0.0..count)?;
        chart
            .configure_mesh()
            .disable_y_mesh()
            .disable_y_axis()
            .x_labels(5)
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(FONT)
            .x_desc(axis)
            .draw()?;
        chart.draw_series(LineSeries::new([(0.0, 0.0), (0.0, count)], BLACK))?;
        for (index, row) in rows.iter().enumerate() {
            let (y, colour, inside) =
                (count - index as f64 - 0.5, if row.is_muted { GREY } else { BLUE }, |x: f64| {
                    x.clamp(low, high)
                });
            label(area, &shorten(&row.name, 26), (182, chart.backend_coord(&(low, y)).1), FONT.1, false)?;
            match row.interval {
                None => chart.draw_series([Rectangle::new(
                    [(0.0, y - 0.35), (inside(row.value), y + 0.35)],
                    colour.filled(),
                )])?,
                Some(_) if row.value > high => {
                    chart.draw_series([TriangleMarker::new((high, y), 5, colour.filled())])?
                }
                Some(interval) => {
                    chart.draw_series(LineSeries::new(
                        [(inside(interval.low), y), (inside(interval.high), y)],
                        colour.stroke_width(2),
                    ))?;
                    chart.draw_series([Circle::new((row.value, y), 4, colour.filled())])?
                }
            };
        }
        Ok(())
    })
}

pub fn reliability(bins: &[Bin]) -> Result<Markup, Error> {
    svg((440, 360), |area| {
        let mut chart = ChartBuilder::on(area)
            .margin(14)
            .x_label_area_size(42)
            .y_label_area_size(52)
            .build_cartesian_2d(0.0..1.0, 0.0..1.0)?;
        chart
            .configure_mesh()
            .x_labels(6)
            .y_labels(6)
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(FONT)
            .x_desc("confidence")
            .y_desc("accuracy")
            .draw()?;
        chart.draw_series(LineSeries::new([(0.0, 0.0), (1.0, 1.0)], GREY))?;
        let dot = |bin: &Bin| {
            Circle::new(
                (bin.confidence, bin.accuracy),
                2.0 + 11.0 * bin.weight.sqrt(),
                BLUE.mix(0.75).filled(),
            )
        };
        chart.draw_series(bins.iter().map(dot))?;
        Ok(())
    })
}

/// A mixing matrix, given by the class, output and share of each cell that is above zero.
pub fn heat_map(classes: &[String], cells: &[(usize, usize, f64)]) -> Result<Markup, Error> {
    let count = classes.len() as i32;
    let longest = classes.iter().map(|name| name.chars().count().min(16)).max().unwrap_or(1) as i32;
    let side =
        if count <= 6 { 44.0 } else { (330.0 / f64::from(count)).max(11.0).min(850.0 / f64::from(count)) };
    let (margin, size) = (14 + 7 * longest, (side * f64::from(count)) as i32);
    let at = |position: usize, offset: f64| ((position as f64 + offset) * side) as i32;
    svg(((margin + size + 2) as u32, (margin + size + 2) as u32), |area| {
        let (font, every) = ((side as u32 + 2).clamp(10, FONT.1), (8.0 / side).ceil() as usize);
        for (position, name) in classes.iter().enumerate().step_by(every) {
            label(area, &shorten(name, 16), (margin - 5, at(position, 0.5)), font, false)?;
            label(area, &shorten(name, 16), (margin + at(position, 0.5), size + 5), font, true)?;
        }
        for &(class, output, share) in cells {
            let corner = (margin + at(output, 0.0), at(class, 0.0));
            let far = ((margin + at(output, 1.0)).max(corner.0 + 1), at(class, 1.0).max(corner.1 + 1));
            area.draw(&Rectangle::new([corner, far], BLUE.mix(0.06 + 0.94 * share.sqrt()).filled()))?;
            if side >= 27.0 && share >= 0.005 {
                let style = (FONT.0, 13)
                    .into_font()
                    .color(if share > 0.35 { &WHITE } else { &BLACK })
                    .pos(Pos::new(HPos::Center, VPos::Center));
                area.draw_text(
                    &format!("{:.0}", 100.0 * share),
                    &style,
                    (margin + at(output, 0.5), at(class, 0.5)),
                )?;
            }
        }
        Ok(area.draw(&Rectangle::new([(margin, 0), (margin + size, size)], GREY))?)
    })
}

pub fn convergence(trace: &[(usize, f64)]) -> Result<Markup, Error> {
    let points: Vec<(f64, f64)> =
        trace.iter().map(|&(iteration, gap)| (iteration as f64, gap.clamp(1e-16, 1e8).log10())).collect();
    let (last, top) =
        points.iter().fold((1.0, 0.0), |(last, top), point| (point.0.max(last), point.1.ceil().max(top)));
    svg((560, 280), |area| {
        let mut chart = ChartBuilder::on(area)
            .margin(14)
            .x_label_area_size(42)
            .y_label_area_size(64)
            .build_cartesian_2d(0.0..last, -16.0..top)?;
        let (whole, power) = (|x: &f64| format!("{x:.0}"), |y: &f64| format!("1e{y:.0}"));
        let mut mesh = chart.configure_mesh();
        mesh.x_labels((last as usize + 1).min(8))
            .y_labels(6)
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(FONT);
        mesh.x_label_formatter(&whole).y_label_formatter(&power).x_desc("iteration").y_desc("gap").draw()?;
        chart.draw_series(LineSeries::new(points, BLUE.filled().stroke_width(2)).point_size(3))?;
        Ok(())
    })
}
