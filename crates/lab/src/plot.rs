//! Line charts as SVG.

use std::ops::Range;

use anyhow::{Result, ensure};
use plotters::{
    coord::{
        Shift,
        ranged1d::{AsRangedCoord, ValueFormatter},
    },
    prelude::*,
};
use weakspot_learn::Epoch;

use crate::evaluation::Evaluation;

const PANEL: (u32, u32) = (600, 440);
/// Okabe and Ito's, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
/// A line of more points than this is a curve, and is thinned and drawn without dots.
const MOST_DOTS: usize = 30;

pub(crate) struct Line {
    pub name: String,
    pub points: Vec<(f64, f64)>,
    /// A baseline or a mark, drawn dashed and grey.
    pub is_guide: bool,
}

impl Line {
    pub fn new(name: impl Into<String>, points: Vec<(f64, f64)>) -> Self {
        Self { name: name.into(), points, is_guide: false }
    }

    pub fn guide(name: impl Into<String>, points: Vec<(f64, f64)>) -> Self {
        Self { is_guide: true, ..Self::new(name, points) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scales {
    Linear,
    LogX,
}

pub(crate) struct Chart {
    pub title: String,
    pub x_label: &'static str,
    pub y_label: &'static str,
    pub scales: Scales,
    pub legend: SeriesLabelPosition,
    pub lines: Vec<Line>,
}

/// The charts side by side.
pub(crate) fn svg(charts: &[Chart]) -> Result<String> {
    let mut svg = String::new();
    {
        let page =
            SVGBackend::with_string(&mut svg, (PANEL.0 * charts.len() as u32, PANEL.1)).into_drawing_area();
        page.fill(&WHITE)?;
        for (chart, area) in charts.iter().zip(page.split_evenly((1, charts.len()))) {
            let x = chart.range(|point| point.0, chart.scales != Scales::Linear);
            let y = chart.range(|point| point.1, false);
            match chart.scales {
                Scales::Linear => chart.draw(&area, x, y)?,
                Scales::LogX => chart.draw(&area, x.log_scale(), y)?,
            }
        }
        page.present()?;
    }
    Ok(svg)
}

impl Chart {
    /// All the points, with a margin.
    fn range(&self, coordinate: fn(&(f64, f64)) -> f64, logarithmic: bool) -> Range<f64> {
        let values = self.lines.iter().flat_map(|line| &line.points).map(coordinate);
        let (low, high) =
            values.fold((f64::MAX, 0.0), |(low, high), value| (value.min(low), value.max(high)));
        if logarithmic {
            return low.max(1e-4) / 1.5..high.max(1e-4) * 1.5;
        }
        let margin = (0.03 * (high - low)).max(1e-3);
        low - margin..high + margin
    }

    fn draw<X>(&self, area: &DrawingArea<SVGBackend, Shift>, x: X, y: Range<f64>) -> Result<()>
    where
        X: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    {
        let mut chart = ChartBuilder::on(area)
            .caption(&self.title, ("sans-serif", 20))
            .margin(14)
            .x_label_area_size(44)
            .y_label_area_size(74)
            .build_cartesian_2d(x, y)?;
        let number = |value: &f64| ((value * 1e4).round() / 1e4 + 0.0).to_string();
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .label_style(("sans-serif", 15))
            .x_desc(self.x_label)
            .y_desc(self.y_label)
            .x_label_formatter(&number)
            .y_label_formatter(&number)
            .draw()?;
        let mut colours = COLOURS.iter().cycle();
        for line in &self.lines {
            let colour = if line.is_guide { None } else { colours.next() };
            let style = colour.map_or(BLACK.mix(0.45).stroke_width(1), |colour| colour.stroke_width(2));
            let thinned = line.points.iter().step_by(line.points.len().div_ceil(1500).max(1));
            let points: Vec<_> = thinned.chain(line.points.last()).copied().collect();
            let series = if line.is_guide {
                chart.draw_series(DashedLineSeries::new(points, 5, 4, style))?
            } else {
                let dot = if line.points.len() > MOST_DOTS { 0 } else { 3 };
                chart.draw_series(LineSeries::new(points, style.filled()).point_size(dot))?
            };
            series.label(&line.name).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
        }
        chart
            .configure_series_labels()
            .position(self.legend.clone())
            .label_font(("sans-serif", 15))
            .background_style(WHITE.mix(0.85))
            .border_style(BLACK.mix(0.2))
            .draw()?;
        Ok(())
    }
}

/// The ROC curve and the precision-recall curve, each with chance and the model's threshold.
pub fn curves(evaluation: &Evaluation) -> Result<String> {
    let Evaluation { metrics, curve, .. } = evaluation;
    let threshold = |point| Line::new(format!("threshold {:.3}", evaluation.threshold), vec![point]);
    let base_rate = 1.0 - metrics.always_clean_accuracy;
    let roc = Chart {
        title: "ROC curve".into(),
        x_label: "share of clean functions flagged",
        y_label: "recall",
        scales: Scales::Linear,
        legend: SeriesLabelPosition::LowerRight,
        lines: vec![
            Line::new(format!("model, area {:.3}", metrics.roc_auc), curve.roc()),
            threshold((1.0 - metrics.specificity, metrics.recall)),
            Line::guide("chance", vec![(0.0, 0.0), (1.0, 1.0)]),
        ],
    };
    let precision_recall = Chart {
        title: "Precision-recall curve".into(),
        x_label: "recall",
        y_label: "precision",
        scales: Scales::Linear,
        legend: if metrics.pr_auc < 0.5 {
            SeriesLabelPosition::UpperRight
        } else {
            SeriesLabelPosition::MiddleLeft
        },
        lines: vec![
            Line::new(format!("model, area {:.3}", metrics.pr_auc), curve.precision_recall()),
            threshold((metrics.recall, metrics.precision)),
            Line::guide("chance", vec![(0.0, base_rate), (1.0, base_rate)]),
        ],
    };
    svg(&[roc, precision_recall])
}

/// The epoch, from 1, after which the validation loss never fell again; `None` if that is the last.
pub fn overfitting_start(history: &[Epoch]) -> Option<usize> {
    let losses = (1..).zip(history).filter_map(|(number, epoch)| Some((number, epoch.valid_loss?)));
    losses
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(number, _)| number)
        .filter(|&number| number < history.len())
}

/// A network's loss and accuracy by epoch, marked where overfitting starts.
pub fn learning_curves(history: &[Epoch]) -> Result<String> {
    ensure!(!history.is_empty(), "only a network has loss curves");
    let chart = |y_label: &'static str, legend, figures: fn(&Epoch) -> [Option<f32>; 2]| {
        let line = |(side, name): (usize, &str)| {
            let points = (1..)
                .zip(history)
                .filter_map(|(number, epoch)| Some((f64::from(number), f64::from(figures(epoch)[side]?))));
            Line::new(name, points.collect())
        };
        let lines = ["training", "validation"]
            .into_iter()
            .enumerate()
            .map(line)
            .filter(|line| !line.points.is_empty());
        let title = format!("The {y_label} by epoch");
        let mut chart = Chart {
            title,
            x_label: "epoch",
            y_label,
            scales: Scales::Linear,
            legend,
            lines: lines.collect(),
        };
        if let Some(epoch) = overfitting_start(history) {
            let Range { start, end } = chart.range(|point| point.1, false);
            let mark = vec![(epoch as f64, start), (epoch as f64, end)];
            chart.lines.push(Line::guide(format!("overfitting starts after epoch {epoch}"), mark));
        }
        chart
    };
    svg(&[
        chart("loss", SeriesLabelPosition::LowerLeft, |epoch| [Some(epoch.loss), epoch.valid_loss]),
        chart("accuracy", SeriesLabelPosition::LowerRight, |epoch| {
            [Some(epoch.accuracy), epoch.valid_accuracy]
        }),
    ])
}
