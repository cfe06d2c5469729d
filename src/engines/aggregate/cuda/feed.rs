//! Brings each launch its aggregates, their tags and, where the corpus does not fit, their ids.
//!
//! There are two slots. While a kernel reads one, a stream of the feed's own fills the other.

use hashbrown::HashMap;

use super::damping;
use super::kernels::{DeviceAggregate, Tag};
use super::plan::GpuPlan;
use crate::base::device::Gpu;
use crate::base::device::cuda::{Buffer, GpuEvent, Stream};
use crate::base::error::{Error, Result, size};
use crate::base::flags::{DEVICE, WINDOW};
use crate::engines::aggregate::{Aggregate, Job, draws};

/// What one launch reads, apart from the model.
pub(super) struct Launch<'a> {
    /// The number of aggregates.
    pub len: usize,
    pub aggregates: &'a Buffer<DeviceAggregate>,
    pub tags: &'a Buffer<Tag>,
    pub ids: &'a Buffer<u32>,
    /// To be recorded after the kernel. The slot is not filled again before it.
    pub done: &'a GpuEvent,
}

struct Slot {
    aggregates: Buffer<DeviceAggregate>,
    tags: Buffer<Tag>,
    streamed_ids: Buffer<u32>,
    done: GpuEvent,
}

pub(super) struct Feed {
    stream: Stream,
    /// The whole corpus, where it fits.
    resident_ids: Option<Buffer<u32>>,
    /// The first was filled last.
    slots: [Slot; 2],
    // The next launch on the host. They are kept for their allocations.
    aggregates: Vec<DeviceAggregate>,
    tags: Vec<Tag>,
    ids: Vec<u32>,
}

impl Feed {
    pub fn new(gpu: &Gpu, job: &Job, plan: &GpuPlan) -> Result<Self> {
        let stream = Stream::new(gpu)?;
        let slot = || -> Result<Slot> {
            Ok(Slot {
                aggregates: Buffer::zeros(&stream, plan.launch_size())?,
                tags: Buffer::zeros(&stream, plan.launch_tags(job))?,
                streamed_ids: Buffer::zeros(&stream, plan.streamed_ids.unwrap_or(0))?,
                done: GpuEvent::new(gpu)?,
            })
        };
        let slots = [slot()?, slot()?];
        let resident_ids =
            plan.streamed_ids.is_none().then(|| Buffer::from_slice(&stream, job.ids)).transpose()?;
        Ok(Self { stream, resident_ids, slots, aggregates: Vec::new(), tags: Vec::new(), ids: Vec::new() })
    }

    /// Puts as many of the first of `waiting` on the device as one launch takes, which is at least one.
    pub fn next(&mut self, job: &Job, waiting: &[Aggregate]) -> Result<Launch<'_>> {
        // Launches of equal size, so that the last does not leave most of the GPU idle.
        let launches = waiting.len().div_ceil(self.slots[0].aggregates.len());
        self.gather(job, &waiting[..waiting.len().div_ceil(launches)])?;

        self.slots.swap(0, 1);
        let slot = &mut self.slots[0];
        slot.done.wait()?;
        slot.aggregates.write(&self.stream, &self.aggregates)?;
        slot.tags.write(&self.stream, &self.tags)?;
        slot.streamed_ids.write(&self.stream, &self.ids)?;
        Ok(Launch {
            len: self.aggregates.len(),
            aggregates: &slot.aggregates,
            tags: &slot.tags,
            ids: self.resident_ids.as_ref().unwrap_or(&slot.streamed_ids),
            done: &slot.done,
        })
    }

    fn gather(&mut self, job: &Job, aggregates: &[Aggregate]) -> Result<()> {
        self.aggregates.clear();
        self.tags.clear();
        self.ids.clear();
        let capacity = self.slots[0].streamed_ids.len();
        for aggregate in aggregates {
            let span = &aggregate.span;
            assert!(span.start <= span.end && span.end <= job.ids.len(), "a span outside the corpus");
            if self.tags.len() + aggregate.tags.len() > self.slots[0].tags.len() {
                break;
            }
            let mut present = 0..job.ids.len();
            let mut shift = 0;
            if self.resident_ids.is_none() {
                present = draws::surroundings(job, aggregate);
                if present.len() > capacity {
                    return Err(Error::limit(format!(
                        "the corpus is streamed through the GPU in pieces of {}, and one window covers {}; use a \
                         narrower `{WINDOW}`, shorter lines, or `{}`",
                        size(4 * capacity as u128),
                        size(4 * present.len() as u128),
                        DEVICE.to("cpu")
                    )));
                }
                if self.ids.len() + present.len() > capacity {
                    break;
                }
                shift = (self.ids.len() as u64).wrapping_sub(present.start as u64);
                self.ids.extend_from_slice(&job.ids[present.clone()]);
            }
            self.aggregates.push(DeviceAggregate {
                start: span.start as u64,
                end: span.end as u64,
                floor: present.start as u64,
                ceiling: present.end as u64,
                shift,
                seed: aggregate.seed,
                rate: aggregate.rate,
                score_scale: aggregate.score_scale,
                first_tag: self.tags.len() as u32,
                tag_count: aggregate.tags.len() as u32,
            });
            self.tags.extend(
                aggregate.tags.clone().map(|at| Tag { row: job.tags[at], capacity: damping::FROZEN }),
            );
        }

        // A block holds its tags throughout. A document's is its own, but a label's is shared by many.
        let mut holders = HashMap::<u32, f32>::new();
        self.tags.iter().for_each(|tag| *holders.entry(tag.row).or_default() += 1.0);
        for tag in self.tags.iter_mut().filter(|tag| !job.is_frozen(tag.row)) {
            tag.capacity = damping::capacity(holders[&tag.row] / self.aggregates.len() as f32);
        }
        Ok(())
    }
}
