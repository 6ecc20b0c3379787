//! The charts, each as an SVG element.

use crate::Error;
use maud::Html;
use mlr_stack::{Bin, Interval};
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::ops::Range;

const BLUE: RGBColor = RGBColor(31, 99, 168);
const ORANGE: RGBColor = RGBColor(217, 119, 6);
const GREY: RGBColor = RGBColor(130, 140, 152);
const GRID: RGBColor = RGBColor(232, 236, 240);
const FONT: (&str, u32) = ("sans-serif", 15);

// Sizes, in pixels.
pub const WIDE: u32 = 820;
pub const NARROW: u32 = 640;
const PLOT: (u32, u32) = (440, 360);
const ROW_HEIGHT: u32 = 22;
/// The room for the names of a chart's rows, and the letters that fit in it.
const NAME_WIDTH: i32 = 190;
const NAME_LETTERS: usize = 26;
/// The share of an axis that is left empty at an end.
const PADDING: f64 = 0.04;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), Box<dyn std::error::Error>>;

/// Plotters escapes the text that it draws, so the result is safe to embed.
fn svg(size: (u32, u32), draw: impl FnOnce(&Area<'_>) -> Drawn) -> Result<Html, Error> {
    let mut text = String::new();
    let area = SVGBackend::with_string(&mut text, size).into_drawing_area();
    draw(&area).and_then(|()| Ok(area.present()?)).map_err(|error| Error(error.to_string()))?;
    drop(area);
    Ok(Html::from_already_escaped(text))
}

/// A name that fits an axis, with its middle cut out if it must be.
fn shorten(name: &str, most: usize) -> String {
    let letters: Vec<char> = name.chars().map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    if letters.len() <= most {
        return letters.iter().collect();
    }
    letters[..most / 2].iter().chain(&['…']).chain(&letters[letters.len() + 1 - most / 2..]).collect()
}

/// Text that ends at a point.
fn label(area: &Area<'_>, text: &str, at: (i32, i32), size: u32, direction: FontTransform) -> Drawn {
    let font = (FONT.0, size).into_font().transform(direction);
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

/// Bars or intervals about zero. Anything below `-limit` is cut off at the edge.
pub fn rows(rows: &[Row], axis: &str, width: u32, limit: f64) -> Result<Html, Error> {
    let ends =
        |row: &Row| row.interval.map_or([row.value; 3], |interval| [interval.low, row.value, interval.high]);
    let span = padded(rows.iter().flat_map(ends).map(|end| end.max(-limit)).chain([0.0]));
    let inside = |x: f64| x.clamp(span.start, span.end);
    let count = rows.len() as f64;
    svg((width, ROW_HEIGHT * rows.len() as u32 + 55), |area| {
        let mut chart = ChartBuilder::on(area)
            .margin_right(25)
            .margin_top(5)
            .margin_left(NAME_WIDTH)
            .x_label_area_size(50)
            .build_cartesian_2d(span.clone(), 0.0..count)?;
        // Ticks are sums of steps. Single precision hides their rounding, except at zero.
        let is_zero = |x: f64| x.abs() < f64::from(f32::EPSILON) * (span.end - span.start);
        let tick = |&x: &f64| if is_zero(x) { "0".into() } else { (x as f32).to_string() };
        let mut mesh = chart.configure_mesh();
        mesh.disable_y_mesh().disable_y_axis().x_labels(5).max_light_lines(0).bold_line_style(GRID);
        mesh.label_style(FONT).x_label_formatter(&tick).x_desc(axis).draw()?;
        chart.draw_series(LineSeries::new([(0.0, 0.0), (0.0, count)], BLACK))?;
        for (index, row) in rows.iter().enumerate().filter(|(_, row)| !row.value.is_nan()) {
            let y = count - index as f64 - 0.5;
            let colour = if row.is_muted { GREY } else { BLUE };
            let name_end = (NAME_WIDTH - 8, chart.backend_coord(&(span.start, y)).1);
            label(area, &shorten(&row.name, NAME_LETTERS), name_end, FONT.1, FontTransform::None)?;
            match row.interval {
                None => chart.draw_series([Rectangle::new(
                    [(0.0, y - 0.35), (inside(row.value), y + 0.35)],
                    colour.filled(),
                )])?,
                Some(_) if row.value < span.start => {
                    chart.draw_series([TriangleMarker::new((span.start, y), 5, colour.filled())])?
                }
                Some(Interval { low, high, .. }) => {
                    chart.draw_series(LineSeries::new(
                        [(inside(low), y), (inside(high), y)],
                        colour.stroke_width(2),
                    ))?;
                    chart.draw_series([Circle::new((row.value, y), 4, colour.filled())])?
                }
            };
        }
        Ok(())
    })
}

/// A range that holds the finite values, and is never empty.
fn padded(values: impl Iterator<Item = f64>) -> Range<f64> {
    let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
    // A model file may hold any numbers, and the width of the range must not overflow.
    let (low, high) =
        values.filter(|value| value.abs() < 1e300).fold((f64::INFINITY, f64::NEG_INFINITY), widen);
    let margin = (PADDING * (high - low)).max(1e-9 * high.abs().max(1.0));
    if low <= high { low - margin..high + margin } else { 0.0..1.0 }
}

/// A plot's titles and ranges.
pub struct Axes<'a> {
    titles: [&'a str; 2],
    x: Range<f64>,
    y: Range<f64>,
    /// Whether x is a count.
    is_counted: bool,
}

impl<'a> Axes<'a> {
    pub fn unit(x: &'a str, y: &'a str) -> Self {
        Self { titles: [x, y], x: 0.0..1.0, y: 0.0..1.0, is_counted: false }
    }

    /// Around a line over counts.
    pub fn around(line: &Line, x: &'a str, y: &'a str) -> Self {
        let points = || line.points.iter();
        Self {
            titles: [x, y],
            x: padded(points().map(|point| point.0)),
            y: padded(points().map(|point| point.1)),
            is_counted: true,
        }
    }
}

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

fn plot(axes: &Axes<'_>, draw: impl FnOnce(&mut Chart<'_, '_>) -> Drawn) -> Result<Html, Error> {
    svg(PLOT, |area| {
        let mut builder = ChartBuilder::on(area);
        builder.margin(14).x_label_area_size(42).y_label_area_size(72);
        let mut chart = builder.build_cartesian_2d(axes.x.clone(), axes.y.clone())?;
        let whole = |x: &f64| if (x - x.round()).abs() < 1e-6 { format!("{x:.0}") } else { String::new() };
        let mut mesh = chart.configure_mesh();
        mesh.x_labels(6).y_labels(6).max_light_lines(0).bold_line_style(GRID).label_style(FONT);
        if axes.is_counted {
            mesh.x_label_formatter(&whole);
        }
        mesh.x_desc(axes.titles[0]).y_desc(axes.titles[1]).draw()?;
        draw(&mut chart)
    })
}

/// Points to join, and one to mark.
pub struct Line {
    pub points: Vec<(f64, f64)>,
    pub marked: Option<(f64, f64)>,
}

pub fn line(line: &Line, axes: &Axes<'_>) -> Result<Html, Error> {
    plot(axes, |chart| {
        chart.draw_series(LineSeries::new(line.points.iter().copied(), BLUE.stroke_width(2)))?;
        chart.draw_series(line.marked.map(|point| Circle::new(point, 6, ORANGE.filled())))?;
        Ok(())
    })
}

pub fn reliability(bins: &[Bin], axes: &Axes<'_>) -> Result<Html, Error> {
    plot(axes, |chart| {
        let radius = |bin: &Bin| 2.0 + 11.0 * bin.weight.sqrt();
        chart.draw_series(LineSeries::new([(0.0, 0.0), (1.0, 1.0)], GREY))?;
        chart
            .draw_series(bins.iter().map(|bin| {
                Circle::new((bin.confidence, bin.accuracy), radius(bin), BLUE.mix(0.75).filled())
            }))?;
        Ok(())
    })
}

/// A matrix of shares, given by the row, column and share of each cell that is above zero.
pub fn heat_map(classes: &[String], cells: &[(usize, usize, f64)]) -> Result<Html, Error> {
    let count = classes.len() as i32;
    let longest = classes.iter().map(|name| name.chars().count().min(16)).max().unwrap_or(1) as i32;
    let side =
        if count <= 6 { 44.0 } else { (330.0 / f64::from(count)).max(11.0).min(850.0 / f64::from(count)) };
    let margin = 14 + 7 * longest;
    let size = (side * f64::from(count)) as i32;
    let at = |position: usize, offset: f64| ((position as f64 + offset) * side) as i32;
    svg(((margin + size + 2) as u32, (margin + size + 2) as u32), |area| {
        let font = (side as u32 + 2).clamp(10, FONT.1);
        let every = (8.0 / side).ceil() as usize;
        for (position, name) in classes.iter().enumerate().step_by(every) {
            label(area, &shorten(name, 16), (margin - 5, at(position, 0.5)), font, FontTransform::None)?;
            label(
                area,
                &shorten(name, 16),
                (margin + at(position, 0.5), size + 5),
                font,
                FontTransform::Rotate270,
            )?;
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
