//! Divides an expression among fused kernels, and runs them.
//!
//! `graph` numbers the values. Starting from the outputs, `region` chooses what one kernel computes, and `lower` makes its
//! job. Each value at which a region stops becomes a temporary, and the output of an earlier kernel.

mod graph;
mod lower;
mod region;
mod report;

pub use report::Plan;

use super::node::{Age, Columns, Node, Reduction, What, checked_shape};
use crate::algorithms::fused::{self, Array, Computed, Fold, Job, Shape, Sink};
use crate::array::column::{ColumnMut, FlatColumnMut};
use crate::array::operands::FlatOperandsMut;
use crate::array::scratch::Scratch;
use crate::code::program::Op;
use crate::error::Result;
use crate::runtime::device::Device;
use arrayvec::ArrayVec;
use graph::{Numbers, Value};
use lower::{Goal, Kernel, lower, temporary};
use region::{Fusing, MOST_WORDS, Region};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use warpcraft_kernels::io::columns::MAX_COLUMNS;

type Outputs = ArrayVec<(Shape, Array), { MAX_COLUMNS + 1 }>;

/// Queues the work that stores each column in its output.
pub(crate) fn store<'o>(
    columns: &Columns<'_>,
    outputs: impl IntoIterator<Item = ColumnMut<'o>>,
) -> Result<()> {
    store_over(None, columns, outputs)
}

/// [`store`], where an input may stand for the `old` elements of the only output. No later work may read that.
pub(super) fn store_over<'o>(
    old: Option<&Node>,
    columns: &Columns<'_>,
    outputs: impl IntoIterator<Item = ColumnMut<'o>>,
) -> Result<()> {
    let device = columns.device;
    let fitted = |(mut output, node): (ColumnMut<'o>, &Rc<Node>)| {
        device.expect_same("the output", output.device)?;
        assert_eq!(output.size, node.size);
        let shape = output.shape();
        let broadcasts = node.shape.len() <= shape.len()
            && node.shape.iter().rev().zip(shape.iter().rev()).all(|(&from, &to)| from == to || from == 1);
        if !broadcasts {
            output = output.conformed("the output", &node.shape)?;
        } else if shape.len() > node.shape.len() && output.len() == node.shape.iter().product() {
            // Under the node's own shape, a reduction can store its totals directly.
            output = output.reshaped(&node.shape)?;
        }
        let pointer = output.bytes_mut(device);
        Ok((output.shape().iter().copied().collect(), Array::of(&output, pointer)))
    };
    let outputs = outputs.into_iter().zip(&columns.nodes).map(fitted).collect::<Result<Outputs>>()?;
    assert_eq!(outputs.len(), columns.nodes.len());
    let mut planner = Planner::new(columns.device, &columns.nodes)?;
    let kernels = planner.storing(&outputs);
    old.inspect(|old| old.age.set(Age::Replaced));
    // SAFETY: each output is borrowed exclusively, so an input that overlaps it is the `old` one. The
    // planner has seen to that, and to the rest.
    planner.run(kernels, |job| unsafe { fused::run(&job) })
}

/// Queues the work that stores the elements which the last column keeps, and their number.
pub(super) fn keep(
    columns: &Columns<'_>,
    outputs: FlatOperandsMut<'_>,
    count: FlatColumnMut<'_>,
) -> Result<()> {
    let (device, shape) = (columns.device, columns.shape()?);
    assert!(outputs.len() >= shape.iter().product() && (count.len(), count.size) == (1, size_of::<u64>()));
    assert!(
        outputs.columns().iter().map(|column| column.size).eq(columns
            .nodes
            .iter()
            .rev()
            .skip(1)
            .rev()
            .map(|node| node.size))
    );
    let arrays = outputs.into_columns().into_iter().chain([count]);
    let arrays = Vec::from_iter(arrays.map(|mut column| Array {
        pointer: column.bytes_mut(device),
        size: column.size,
        strides: [0; _],
    }));
    let mut planner = Planner::new(columns.device, &columns.nodes)?;
    let kernel = planner.kernel(&Goal {
        roots: &planner.roots.clone(),
        shape: &shape,
        sink: Sink::Kept(0),
        outputs: &arrays,
    });
    // SAFETY: the outputs are borrowed exclusively, and have room for every element. The planner has seen to the rest.
    planner.run([kernel], |job| unsafe { fused::run(&job) })
}

/// Hands the elements of one column, broadcast to `shape`, to an algorithm that computes them where it would load them.
pub(crate) fn compute(
    columns: &Columns<'_>,
    shape: &[usize],
    algorithm: impl FnOnce(Computed<'_>) -> Result<()>,
) -> Result<()> {
    columns.expect_rows("the input", shape)?;
    // SAFETY: the planner has made the job, and keeps its temporaries until this returns.
    Planner::new(columns.device, &columns.nodes)?
        .hand_over(shape, |job| algorithm(unsafe { Computed::new(job) }))
}

/// [`fused::fold_groups`] of these inputs.
///
/// # Safety
/// The ids are `u32`s up to `groups`. Each reduction has the types of its input, and an op that the device has admitted.
/// That [`can_fold`](fused::can_fold).
pub(crate) unsafe fn fold_groups<'c>(
    ids: &'c Columns<'c>,
    inputs: impl Iterator<Item = &'c Columns<'c>>,
    groups: usize,
    folds: &[Fold],
    ops: &[&Op],
) -> Result<Vec<Scratch>> {
    let (shape, mut nodes) = (ids.shape()?, ids.nodes.to_vec());
    for input in inputs {
        ids.device.expect_same("the input of an aggregate", input.device)?;
        input.expect_rows("the input of an aggregate", &shape)?;
        nodes.extend_from_slice(&input.nodes);
    }
    // SAFETY: the planner has made the job, whose outputs are the ids and then the inputs.
    Planner::new(ids.device, &nodes)?
        .hand_over(&shape, |job| unsafe { fused::fold_groups(&job, groups, folds, ops) })
}

/// The plan for new outputs.
pub(super) fn describe(columns: &Columns<'_>) -> Result<Plan> {
    let mut planner = Planner::new(columns.device, &columns.nodes)?;
    let last =
        planner.storing(&columns.nodes.iter().map(|node| (node.shape.clone(), temporary(node))).collect());
    let earlier = planner.earlier();
    Ok(Plan::of(earlier.iter().map(|(_, kernel)| kernel).chain(&last).map(|kernel| &kernel.job)))
}

/// Makes jobs that are sound as [`fused::run`] requires, given sound outputs. Their inputs, ops and types are those of nodes,
/// which were checked when they were made, and which borrow their data for `'n`.
struct Planner<'n> {
    device: &'n Device,
    values: Vec<Value<'n>>,
    roots: Vec<usize>,
    /// Whether each value is a temporary that some kernel reads.
    stored: Vec<bool>,
}

fn reduction_of(node: &Node) -> Option<&Reduction> {
    if let What::Reduce { reduction, .. } = &node.what { Some(reduction) } else { None }
}

impl<'n> Planner<'n> {
    fn new(device: &'n Device, roots: &'n [Rc<Node>]) -> Result<Self> {
        let (values, roots) = graph::number(roots)?;
        Ok(Self { device, stored: vec![false; values.len()], values, roots })
    }

    /// Has `work` take the job that computes the roots, which broadcast to `shape`, and stores them nowhere.
    fn hand_over<T>(mut self, shape: &[usize], work: impl FnOnce(Job<'n>) -> Result<T>) -> Result<T> {
        let goal = Goal {
            roots: &self.roots.clone(),
            shape: &checked_shape(shape)?,
            sink: Sink::Computed,
            outputs: &[],
        };
        let (kernel, mut work, mut result) = (self.kernel(&goal), Some(work), None);
        self.run([kernel], |job| work.take().map(|work| work(job)).transpose().map(|done| result = done))?;
        Ok(result.expect("the last kernel is handed over"))
    }

    /// The kernel that fuses as many reductions as it can.
    fn kernel(&mut self, goal: &Goal<'_>) -> Kernel<'n> {
        let choices = [Fusing::Resident, Fusing::Streamed, Fusing::Nothing];
        let mut kernels = choices[if goal.sink == Sink::Elements { 0 } else { 2 }..].iter().map(|&fusing| {
            lower(
                self.device,
                &self.values,
                &Region::grow(&self.values, &self.stored, goal.roots, goal.shape, fusing),
                goal,
            )
        });
        // A row's total must not be written over what another row still reads.
        let overwrites = |Job { formula, arrays, .. }: &Job<'_>| {
            let is_output = |array: &Array| array.pointer.address() == arrays[0].pointer.address();
            formula.sink == Sink::Totals
                && arrays[0].pointer.address() != 0
                && arrays[1..].iter().any(is_output)
        };
        let kernel = kernels
            .find(|kernel| !overwrites(&kernel.job) && fused::fits(&kernel.job))
            .expect("a kernel with no reduction fits");
        kernel.reads.iter().for_each(|&(_, number)| self.stored[number] = true);
        kernel
    }

    /// The kernels that store the roots: one for each shape.
    fn storing(&mut self, outputs: &Outputs) -> Vec<Kernel<'n>> {
        let mut kernels = Vec::with_capacity(1);
        for (first, (shape, _)) in outputs.iter().enumerate() {
            let alike = || (0..outputs.len()).filter(|&other| outputs[other].0 == *shape);
            if alike().next() == Some(first) {
                let roots = Numbers::from_iter(alike().map(|number| self.roots[number]));
                let arrays =
                    ArrayVec::<_, { MAX_COLUMNS + 1 }>::from_iter(alike().map(|number| outputs[number].1));
                kernels.push(self.kernel(&Goal {
                    roots: &roots,
                    shape,
                    sink: Sink::Elements,
                    outputs: &arrays,
                }));
            }
        }
        kernels
    }

    /// The temporaries that are stored together with this one, the highest that is left: reductions along the same rows.
    /// They have one depth, so none needs another.
    fn siblings(&self, number: usize, is_planned: &[bool]) -> Numbers {
        let (node, mut siblings) = (self.values[number].node, Numbers::from_iter([number]));
        let is_small = |reduction: &&Reduction| {
            reduction.op.bytes().len() <= 64 && reduction.reducer.words() * MAX_COLUMNS <= MOST_WORDS
        };
        if let Some(reduction) = reduction_of(node).filter(is_small) {
            let is_sibling = |&other: &usize| {
                let own = self.values[other].node;
                (own.depth, &own.shape) == (node.depth, &node.shape)
                    && reduction_of(own).filter(is_small).is_some_and(|own| own.has_rows_of(reduction))
            };
            siblings.extend(
                (0..number)
                    .rev()
                    .filter(|&other| self.stored[other] && !is_planned[other])
                    .filter(is_sibling)
                    .take(MAX_COLUMNS - 1),
            );
        }
        siblings
    }

    /// The kernels that store temporaries, each after those that it reads, and with the values that it writes.
    fn earlier(&mut self) -> Vec<(Numbers, Kernel<'n>)> {
        if !self.stored.contains(&true) {
            return Vec::new();
        }
        let (mut kernels, mut is_planned) = (Vec::new(), vec![false; self.values.len()]);
        for number in (0..self.values.len()).rev() {
            if self.stored[number] && !is_planned[number] {
                let roots = self.siblings(number, &is_planned);
                roots.iter().for_each(|&root| is_planned[root] = true);
                let outputs = Vec::from_iter(roots.iter().map(|&root| temporary(self.values[root].node)));
                let goal = Goal {
                    roots: &roots,
                    shape: &self.values[number].node.shape,
                    sink: Sink::Elements,
                    outputs: &outputs,
                };
                let kernel = self.kernel(&goal);
                kernels.push((roots, kernel));
            }
        }
        // A reduction needs only values of a lower depth. Any other value needs only those, and lower numbers.
        kernels.sort_by_key(|(roots, _)| {
            let node = self.values[roots[0]].node;
            (node.depth, reduction_of(node).is_none(), roots[0])
        });
        kernels
    }

    /// Queues the kernels of the temporaries, and then hands over the `last` jobs. A temporary is freed after its last use.
    fn run(
        mut self,
        last: impl AsRef<[Kernel<'n>]> + IntoIterator<Item = Kernel<'n>>,
        mut finish: impl FnMut(Job<'n>) -> Result<()>,
    ) -> Result<()> {
        let earlier = self.earlier();
        let mut temporaries = FxHashMap::<usize, (Option<Scratch>, usize)>::default();
        for &(_, number) in
            earlier.iter().map(|(_, kernel)| kernel).chain(last.as_ref()).flat_map(|kernel| &kernel.reads)
        {
            temporaries.entry(number).or_default().1 += 1;
        }
        for (writes, Kernel { mut job, reads }) in
            earlier.into_iter().chain(last.into_iter().map(|kernel| (Numbers::new(), kernel)))
        {
            for (array, number) in writes.iter().enumerate() {
                let (node, room) =
                    (self.values[*number].node, &mut temporaries.entry(*number).or_default().0);
                let scratch = Scratch::new(self.device, &[node.size], &node.shape)?;
                job.arrays[array].pointer = room.insert(scratch).column_mut().bytes_mut(self.device);
            }
            for (array, number) in &reads {
                job.arrays[*array].pointer = temporaries[number]
                    .0
                    .as_ref()
                    .expect("it was stored earlier")
                    .column()
                    .bytes(self.device);
            }
            // SAFETY: the outputs are new memory of their shapes, and each temporary that it reads has been written.
            if writes.is_empty() { finish(job) } else { unsafe { fused::run(&job) } }?;
            for (_, number) in reads {
                let (room, uses) = temporaries.entry(number).or_default();
                *uses -= 1;
                room.take_if(|_| *uses == 0);
            }
        }
        Ok(())
    }
}
