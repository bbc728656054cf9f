//! A pipeline with its types left behind: checks it, claims its memory, and runs its steps.

use super::job::{Facts, Job, Step, Way};
use super::lens::{padded, volume};
use super::schedule::Schedule;
use super::work::{Link, Work};
use super::{cpu, gpu};
use crate::backend::Memory;
use crate::error::{Error, Result, ensure};
use crate::layout::Layout;
use crate::memory::Buffer;
use crate::operands::Column;
use std::array::from_fn;
use warpcraft_kernels::stencil::{Array, Pass, Rule};
use warpcraft_std::global::Global;

/// Each stage reads the type that the one before makes, and the first that of the input and the constant. What the
/// ops borrow lasts for `'a`.
#[derive(Clone)]
pub(super) struct Chain<'a> {
    pub(super) input: Column<'a>,
    pub(super) rank: usize,
    pub(super) rule: Rule,
    pub(super) constant: Box<[u8]>,
    pub(super) links: Vec<Link>,
    /// Why the device did not admit one of the ops.
    pub(super) refusal: Option<Error>,
}

fn array(column: &Column<'_>, writable: bool) -> Array {
    Array {
        data: column.global(writable),
        shape: padded(column.layout.shape(), 1).map(|len| len as isize),
        strides: padded(column.layout.strides(), 0).map(|stride| stride * column.size as isize),
    }
}

impl Chain<'_> {
    pub(super) fn job(&self) -> Result<Job> {
        self.refusal.clone().map_or(Ok(()), Err)?;
        let (device, shape, rank) = (self.input.device, self.input.layout.shape(), self.rank);
        let stages = Vec::from_iter(
            self.links.iter().map(|link| Facts { fuses: link.pair.is_some(), ..link.stage.facts() }),
        );
        ensure!(
            shape.len() == rank,
            Shape,
            "stencil `{}` has rank {rank}, but its input has shape {shape:?}",
            stages[0].name
        );
        let shared_bytes = (!device.is_cpu()).then_some(device.limits().shared_bytes);
        Ok(Job { rank, shape: padded(shape, 1), stages, shared_bytes })
    }

    /// # Safety
    /// The steps are the job's plan. `output` has the input's shape and device and the last stage's type, is
    /// writable, and lies apart from all that the stages read.
    pub(super) unsafe fn run(&self, job: &Job, steps: &[Step], output: &Column<'_>) -> Result<()> {
        let device = self.input.device;
        if self.input.len() == 0 {
            return Ok(());
        }
        // Each array between steps is dead once the next is written, so two buffers take turns.
        let between = &steps[..steps.len() - 1];
        let size = |step: &Step| job.stages[step.stages.end - 1].sizes[1];
        let buffer = |turn: usize| {
            let bytes = between
                .iter()
                .skip(turn)
                .step_by(2)
                .map(|step| volume(step.padded_shape()).saturating_mul(size(step)));
            Buffer::new(device, bytes.max().unwrap_or(0), 1, Memory::Device)
        };
        let buffers = [buffer(0)?, buffer(1)?];

        let (mut source, mut origin, mut works) = (array(&self.input, false), [0; _], Vec::new());
        for (number, step) in steps.iter().enumerate() {
            let [target, next_source] = [true, false].map(|writable| -> Result<Array> {
                let column = match number < between.len() {
                    true => buffers[number % 2].column(size(step), Layout::contiguous(&step.padded_shape())?),
                    false => *output,
                };
                Ok(Array { shape: step.shape.map(|len| len as isize), ..array(&column, writable) })
            });
            let shift = from_fn(|axis| origin[axis] as isize - step.origin[axis] as isize);
            let (target, first_column) = (target?, step.first_column as isize);
            let pass = Pass { source, target, shift, first_column, rule: self.rule, report: Global::NULL };
            // Only the first step meets an edge.
            let constant = match number {
                0 => self.constant.to_vec(),
                _ => vec![0; job.stages[step.stages.start].sizes[0]],
            };
            works.push(Work { step, links: &self.links[step.stages.clone()], pass, constant });
            (source, origin) = (next_source?, step.origin);
        }
        // SAFETY: the caller's contract, and each array between steps holds all that the next one reads.
        unsafe {
            match steps[0].way {
                Way::Cpu { .. } => cpu::run(device, job, &works),
                _ => gpu::run(device, job, &works),
            }
        }
    }

    /// The job and its steps.
    pub(super) fn plan(&self, schedule: Schedule) -> Result<(Job, Vec<Step>)> {
        let job = self.job()?;
        job.plan(schedule).map(|steps| (job, steps))
    }
}
