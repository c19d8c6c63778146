//! A comparison as the paper's figures 2 to 4: each figure against the sampling ratio.

use anyhow::Result;
use plotters::chart::SeriesLabelPosition;

use super::Line;
use crate::plot::{self, Chart, Scales};

type Figure = fn(&Line) -> f64;

/// Each chart's file name and SVG.
pub fn charts(lines: &[Line]) -> Result<Vec<(&'static str, String)>> {
    let chart = |title: &str, y_label, scales, figure: Figure, baseline: Option<(&str, Figure)>| {
        let mut series = series(lines, figure);
        if let Some((name, figure)) = baseline {
            let of_first_test =
                lines.iter().filter(|line| (&line.test, &line.cwe) == (&lines[0].test, &lines[0].cwe));
            let mut points: Vec<_> = of_first_test.map(|line| (100.0 * line.ratio, figure(line))).collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            series.push(plot::Line::guide(name, points));
        }
        let legend = if y_label == "accuracy" {
            SeriesLabelPosition::LowerRight
        } else {
            SeriesLabelPosition::UpperLeft
        };
        Chart {
            title: title.into(),
            x_label: "share of the rows trained on, %",
            y_label,
            scales,
            legend,
            lines: series,
        }
    };
    let always_clean: Figure = |line| line.always_clean_accuracy;
    let chance: Figure = |line| 1.0 - line.always_clean_accuracy;
    let quality = [
        chart(
            "Accuracy",
            "accuracy",
            Scales::LogX,
            |line| line.accuracy,
            Some(("always clean", always_clean)),
        ),
        chart(
            "Area under the precision-recall curve",
            "PR-AUC",
            Scales::LogX,
            |line| line.pr_auc,
            Some(("chance", chance)),
        ),
    ];
    let memory = [chart(
        "Peak memory in training",
        "MB",
        Scales::LogX,
        |line| line.peak_memory_bytes as f64 / 1e6,
        None,
    )];
    let time = [
        chart("Training time", "CPU seconds", Scales::LogX, |line| line.training_cpu_seconds, None),
        chart("Inference time", "CPU seconds", Scales::LogX, |line| line.inference_cpu_seconds, None),
    ];
    Ok(vec![
        ("quality.svg", plot::svg(&quality)?),
        ("memory.svg", plot::svg(&memory)?),
        ("time.svg", plot::svg(&time)?),
    ])
}

/// A series for each setting, named by its model and by whatever else differs between the settings.
fn series(lines: &[Line], figure: Figure) -> Vec<plot::Line> {
    let traits: [fn(&Line) -> String; 5] = [
        |line| line.sampling.to_string(),
        |line| format!("from {}", line.train),
        |line| format!("on {}", line.test),
        |line| line.cwe.clone().unwrap_or_default(),
        |line| if line.left_out { "left out" } else { "taught" }.into(),
    ];
    let differing: Vec<_> =
        traits.iter().filter(|of| lines.iter().any(|line| of(line) != of(&lines[0]))).collect();
    let mut series: Vec<plot::Line> = Vec::new();
    for line in lines {
        let name = differing.iter().fold(line.model.clone(), |name, of| format!("{name}, {}", of(line)));
        let point = (100.0 * line.ratio, figure(line));
        match series.iter_mut().find(|series| series.name == name) {
            Some(series) => series.points.push(point),
            None => series.push(plot::Line::new(name, vec![point])),
        }
    }
    series.iter_mut().for_each(|series| series.points.sort_by(|a, b| a.0.total_cmp(&b.0)));
    series
}
