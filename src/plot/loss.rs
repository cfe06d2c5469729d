//! The loss of a training run, epoch by epoch.

use std::path::Path;

use serde::Deserialize;

use super::markup::{COLOURS, FAINT, label, page, svg};
use crate::corpus::Decoding;
use crate::corpus::source::Source;
use crate::error::{Error, Result};

const WIDTH: f64 = 800.0;
const HEIGHT: f64 = 480.0;
/// The edges of the plot inside the picture.
const LEFT: f64 = 80.0;
const RIGHT: f64 = WIDTH - 40.0;
const TOP: f64 = 80.0;
const BOTTOM: f64 = HEIGHT - 56.0;

/// The losses in a file that `w2v train --report` wrote.
#[derive(Clone, Debug, Deserialize)]
pub struct LossCurve {
    epochs: Vec<Epoch>,
}

#[derive(Clone, Debug, Deserialize)]
struct Epoch {
    /// A resumed run does not start at 1.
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
        let points = |loss: fn(&Epoch) -> Option<f32>| {
            let point = |(number, epoch): (u32, &Epoch)| {
                let loss = loss(epoch).filter(|loss| loss.is_finite())?;
                Some([epoch.epoch.unwrap_or(number).into(), loss.into()])
            };
            (1..).zip(&self.epochs).filter_map(point).collect()
        };
        [("training", points(|epoch| epoch.loss)), ("held out", points(|epoch| epoch.holdout_loss))]
    }

    /// The plot as SVG.
    pub fn svg(&self, title: &str) -> String {
        let series = self.series();
        let all = || series.iter().flat_map(|series| &series.1);
        let epochs = Axis::covering(all().map(|point| point[0]), 1.0, [LEFT, RIGHT]);
        let losses = Axis::covering(all().map(|point| point[1]), 1e-4, [BOTTOM, TOP]);

        let mut body = format!("<g fill=\"{FAINT}\">\n");
        for (y, tick) in losses.ticks() {
            body += &format!("<path d=\"M{LEFT} {y:.1}H{RIGHT}\" stroke=\"#e4e8ef\"/>\n");
            body += &label(LEFT - 10.0, y + 4.0, "end", &tick);
        }
        body.extend(epochs.ticks().map(|(x, tick)| label(x, BOTTOM + 20.0, "middle", &tick)));
        body += &(label(LEFT.midpoint(RIGHT), BOTTOM + 40.0, "middle", "epoch") + "</g>\n");

        let drawn = series.iter().zip(COLOURS).filter(|((_, points), _)| !points.is_empty());
        for (((name, points), colour), legend_y) in drawn.zip([32.0, 52.0]) {
            body +=
                &format!("<g fill=\"{colour}\">\n{}", label(RIGHT, legend_y, "end", &format!("● {name}")));
            let mut line = String::new();
            for &[epoch, loss] in points {
                let (x, y) = (epochs.place(epoch), losses.place(loss));
                let tooltip = format!("<title>epoch {epoch}: {loss:.4}</title>");
                body += &format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3.5\">{tooltip}</circle>\n");
                line += &format!("{x:.1},{y:.1} ");
            }
            body += &format!(
                "<polyline points=\"{line}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\"/>\n</g>\n"
            );
        }
        svg(WIDTH, HEIGHT, title, "Mean loss in each epoch", &body)
    }

    /// The plot as an HTML page.
    pub fn html(&self, title: &str) -> String {
        let style = "svg { display: block; margin: auto; max-width: 100%; height: auto; }\n";
        page(title, style, &self.svg(title))
    }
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
