//! The loss of a training run, epoch by epoch.

use std::path::Path;

use serde::Deserialize;

use super::markup::{COLOURS, FAINT, label, page, svg};
use crate::base::error::{Error, Result};
use crate::text::Decoding;
use crate::text::input::source::Source;

const WIDTH: f64 = 800.0;
const HEIGHT: f64 = 480.0;
/// The edges of the plot inside the picture.
const LEFT: f64 = 80.0;
const RIGHT: f64 = WIDTH - 40.0;
const TOP: f64 = 80.0;
const BOTTOM: f64 = HEIGHT - 56.0;

/// The width that a loss needs when it is written beside its point.
const VALUE_WIDTH: f64 = 48.0;

/// The columns of the list of losses below a crowded plot.
const LIST_COLUMNS: usize = 4;

const SUBTITLE: &str = "Mean loss in each epoch";

const STYLE: &str = "body { font: 14px/1.5 system-ui, sans-serif; color: #1c2430; }
svg { display: block; margin: auto; max-width: 100%; height: auto; }
table { margin: 0 auto 24px; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 16px; border-bottom: 1px solid #e4e8ef; text-align: right; }
";

/// The losses in a file that `w2v train --report` wrote.
#[derive(Clone, Debug, Deserialize)]
pub struct LossCurve {
    epochs: Vec<ReportedEpoch>,
}

#[derive(Clone, Debug, Deserialize)]
struct ReportedEpoch {
    /// The epoch's number. A resumed run does not start at 1.
    epoch: Option<u32>,
    loss: Option<f32>,
    #[serde(alias = "holdout")]
    holdout_loss: Option<f32>,
}

impl LossCurve {
    /// Reads a report.
    pub fn open(path: &Path) -> Result<Self> {
        let source = Source::open(path)?;
        let name = source.name.clone();
        let refuse = |why: &str| {
            Error::input(format!(
                "{name} is not a training report ({why}); give a file that `w2v train --report` wrote"
            ))
        };
        let curve: Self = serde_json::from_reader(Decoding::default().reader(source)).map_err(|cause| {
            if cause.is_io() { Error::io("read", &name, cause.into()) } else { refuse(&cause.to_string()) }
        })?;
        if curve.series().iter().all(|series| series.1.is_empty()) {
            Err(refuse("no epoch has a loss"))
        } else {
            Ok(curve)
        }
    }

    /// Each curve's name, and its epochs and losses.
    fn series(&self) -> [(&'static str, Vec<[f64; 2]>); 2] {
        [(0, "training"), (1, "held out")].map(|(curve, name)| {
            let point =
                |(epoch, losses): (u32, [Option<f32>; 2])| Some([epoch.into(), losses[curve]?.into()]);
            (name, self.rows().filter_map(point).collect())
        })
    }

    /// Each epoch's number, with its training and held-out losses.
    fn rows(&self) -> impl Iterator<Item = (u32, [Option<f32>; 2])> {
        (1..).zip(&self.epochs).map(|(number, epoch)| {
            let losses = [epoch.loss, epoch.holdout_loss].map(|loss| loss.filter(|loss| loss.is_finite()));
            (epoch.epoch.unwrap_or(number), losses)
        })
    }

    /// The plot as SVG. Where the losses do not fit beside their points, they are listed below it.
    pub fn svg(&self, title: &str) -> String {
        let (mut body, has_values) = self.chart();
        if has_values {
            return svg(WIDTH, HEIGHT, title, SUBTITLE, &body);
        }
        let lines = self.epochs.len().div_ceil(LIST_COLUMNS);
        let baseline = |line: usize| HEIGHT + 16.0 + 18.0 * line as f64;
        for (at, (epoch, losses)) in self.rows().enumerate() {
            let x = LEFT + (RIGHT - LEFT) * (at / lines) as f64 / LIST_COLUMNS as f64;
            let y = baseline(at % lines);
            body += &label(x + 16.0, y, "end", &epoch.to_string());
            for ((loss, colour), right) in losses.into_iter().zip(COLOURS).zip([70.0, 124.0]) {
                body += &format!("<g fill=\"{colour}\">{}</g>\n", label(x + right, y, "end", &written(loss)));
            }
        }
        svg(WIDTH, baseline(lines), title, SUBTITLE, &body)
    }

    /// The plot as an HTML page, above a table of the losses.
    pub fn html(&self, title: &str) -> String {
        let series = self.series();
        let curves = || (0..2).filter(|&curve| !series[curve].1.is_empty());
        let names: String = curves().map(|curve| format!("<th>{}</th>", series[curve].0)).collect();
        let mut table = format!("<table>\n<tr><th>epoch</th>{names}</tr>\n");
        for (epoch, losses) in self.rows() {
            let cells: String =
                curves().map(|curve| format!("<td>{}</td>", written(losses[curve]))).collect();
            table += &format!("<tr><td>{epoch}</td>{cells}</tr>\n");
        }
        page(title, STYLE, &(svg(WIDTH, HEIGHT, title, SUBTITLE, &self.chart().0) + &table + "</table>\n"))
    }

    /// The axes and the curves, and whether there was room to write each loss beside its point.
    fn chart(&self) -> (String, bool) {
        let series = self.series();
        let all = || series.iter().flat_map(|series| &series.1);
        // The margin keeps the first value clear of the axis.
        let epochs = Axis::covering(all().map(|point| point[0]), 1.0, [LEFT + VALUE_WIDTH / 2.0, RIGHT]);
        let losses = Axis::covering(all().map(|point| point[1]), 1e-4, [BOTTOM - 16.0, TOP]);
        let has_values = epochs.place(1.0) - epochs.place(0.0) >= VALUE_WIDTH;

        let mut body = format!("<g fill=\"{FAINT}\">\n");
        for (y, tick) in losses.ticks() {
            body += &format!("<path d=\"M{LEFT} {y:.1}H{RIGHT}\" stroke=\"#e4e8ef\"/>\n");
            body += &label(LEFT - 10.0, y + 4.0, "end", &tick);
        }
        body.extend(epochs.ticks().map(|(x, tick)| label(x, BOTTOM + 20.0, "middle", &tick)));
        body += &(label(LEFT.midpoint(RIGHT), BOTTOM + 40.0, "middle", "epoch") + "</g>\n");

        for (curve, (name, points)) in series.iter().enumerate().filter(|series| !series.1.1.is_empty()) {
            let mut line = String::new();
            let mut marks = String::new();
            for &[epoch, loss] in points {
                let x = epochs.place(epoch);
                let y = losses.place(loss);
                let tooltip = format!("<title>epoch {epoch}: {loss:.4}</title>");
                line += &format!("{x:.1},{y:.1} ");
                marks += &format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3.5\">{tooltip}</circle>\n");
                if has_values {
                    // Of an epoch's two values, the lower is written below its point.
                    let is_lower =
                        |other: &[f64; 2]| other[0] == epoch && (loss, curve) < (other[1], 1 - curve);
                    let offset = if series[1 - curve].1.iter().any(is_lower) { 19.0 } else { -10.0 };
                    marks += &label(x, y + offset, "middle", &format!("{loss:.4}"));
                }
            }
            let colour = COLOURS[curve];
            let legend = label(RIGHT, 32.0 + 20.0 * curve as f64, "end", &format!("● {name}"));
            body += &format!(
                "<polyline points=\"{line}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\"/>\n\
                 <g fill=\"{colour}\" stroke=\"#fff\" stroke-width=\"3\" paint-order=\"stroke\">\n{legend}{marks}</g>\n"
            );
        }
        (body, has_values)
    }
}

fn written(loss: Option<f32>) -> String {
    loss.map_or_else(String::new, |loss| format!("{loss:.4}"))
}

/// A scale whose ends and ticks are round numbers.
struct Axis {
    low: f64,
    step: f64,
    steps: u32,
    pixels: [f64; 2],
}

impl Axis {
    fn covering(values: impl Iterator<Item = f64>, least_step: f64, pixels: [f64; 2]) -> Self {
        let (low, high) =
            values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let rough = ((high - low) / 8.0).max(least_step);
        let power = 10f64.powf(rough.log10().floor());
        let step = power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= rough).unwrap_or(10.0);
        let low = (low / step).floor() * step;
        Self { low, step, steps: (((high - low) / step).ceil() as u32).clamp(1, 10), pixels }
    }

    fn place(&self, value: f64) -> f64 {
        self.pixels[0]
            + (self.pixels[1] - self.pixels[0]) * (value - self.low) / (self.step * f64::from(self.steps))
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let decimals = -(self.step * 1.01).log10().floor() as usize;
        let values = (0..=self.steps).map(|tick| self.low + self.step * f64::from(tick));
        values.map(move |value| (self.place(value), format!("{value:.decimals$}")))
    }
}
