//! The graph behind an expression, with its types erased. A node is checked when it is made, and its formula never changes.

use crate::algorithms::fused::{Array, Function, Reducer, Shape, Table, bytes_of};
use crate::array::column::Elements;
use crate::array::layout::Layout;
use crate::code::launch::admit;
use crate::code::program::Op;
use crate::error::{Result, ensure};
use crate::runtime::device::Device;
use arrayvec::ArrayVec;
use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use warpcraft_kernels::io::columns::MAX_COLUMNS;
use warpcraft_kernels::io::walk::MAX_RANK;
use warpcraft_std::args::Value;
use warpcraft_std::global::Global;
use warpcraft_std::number::Number;

/// The most elements of a node. Broadcasting can make more than any memory holds.
const MOST_ELEMENTS: usize = 1 << 56;

/// The largest op. A kernel's arguments have 4 KB in all.
const MOST_OP_BYTES: usize = 2048;

/// An op's columns, and perhaps a mask.
pub(super) type Nodes = ArrayVec<Rc<Node>, { MAX_COLUMNS + 1 }>;

/// The bytes of an op that the device has admitted. Padding cannot be compared, so ops with fields are equal only if they
/// are the same copy.
#[derive(Clone)]
pub(crate) struct Admitted(Option<Rc<Op>>);

impl Admitted {
    /// The nodes that hold it belong to [`Columns`] of this device, and run nowhere else.
    pub(crate) fn new<V: Value>(device: &Device, op: V) -> Result<Self> {
        ensure!(
            size_of::<V>() <= MOST_OP_BYTES,
            InvalidArgument,
            "an op in an expression has at most {MOST_OP_BYTES} bytes, and this one has {}; keep its data in a `Table`",
            size_of::<V>()
        );
        // SAFETY: joining columns checks their devices, so only code on this device sees the op.
        let op = unsafe { admit(device, op) }?;
        Ok(Self((size_of::<V>() > 0).then(|| bytes_of(&op).into())))
    }

    pub(crate) fn bytes(&self) -> &Op {
        self.0.as_deref().unwrap_or_default()
    }

    fn address(&self) -> Option<usize> {
        self.0.as_ref().map(|bytes| bytes.as_ptr().addr())
    }
}

impl PartialEq for Admitted {
    fn eq(&self, other: &Self) -> bool {
        self.address() == other.address()
    }
}

impl Eq for Admitted {}

impl Hash for Admitted {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Reduction {
    pub(super) reducer: Table<Reducer>,
    pub(super) op: Admitted,
    /// Whether the last argument says which elements count.
    pub(super) is_masked: bool,
    /// The shape that the arguments are broadcast to, and which of its axes are reduced.
    pub(super) shape: Shape,
    pub(super) reduced: [bool; MAX_RANK],
    pub(super) keeps_dims: bool,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) enum What {
    /// Elements in memory, or their offsets if the array has none. The strides are those of the node's own shape.
    Array(Array),
    /// The bits of one number, everywhere.
    Constant(u64),
    /// One column of a map.
    Call { function: Table<Function>, op: Admitted, column: usize },
    /// One column of a reduction.
    Reduce { reduction: Reduction, column: usize },
}

/// Whether a node stands for the elements that an `update` replaces.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Age {
    Lasting,
    ToBeReplaced,
    Replaced,
}

pub(super) struct Node {
    pub(super) what: What,
    pub(super) arguments: Nodes,
    pub(super) shape: Shape,
    /// The bytes of an element.
    pub(super) size: usize,
    /// The most nodes on a way down from this one, and the most reductions.
    pub(super) height: usize,
    pub(super) depth: usize,
    pub(super) age: Cell<Age>,
}

impl Node {
    pub(super) fn new(what: What, arguments: Nodes, shape: Shape, size: usize) -> Rc<Self> {
        let most = |of: fn(&Self) -> usize| arguments.iter().map(|argument| of(argument)).max().unwrap_or(0);
        let height = most(|node| node.height) + 1;
        let depth = most(|node| node.depth) + usize::from(matches!(what, What::Reduce { .. }));
        Rc::new(Self { what, arguments, shape, size, height, depth, age: Cell::new(Age::Lasting) })
    }

    pub(super) fn constant<T: Number>(value: T, shape: Shape) -> Rc<Self> {
        Self::new(
            What::Constant(bytemuck::cast::<T, T::__Bits>(value).cast()),
            Nodes::new(),
            shape,
            size_of::<T>(),
        )
    }

    pub(super) fn array(elements: &Elements<'_>, pointer: Global<u8>) -> Rc<Self> {
        Self::new(
            What::Array(Array::of(elements, pointer)),
            Nodes::new(),
            elements.shape().iter().copied().collect(),
            elements.size,
        )
    }
}

impl Drop for Node {
    /// A long chain would overflow the stack if each node dropped the next.
    fn drop(&mut self) {
        if self.height < 64 {
            return;
        }
        let mut pending = Vec::from_iter(self.arguments.take());
        while let Some(node) = pending.pop() {
            pending.extend(Rc::into_inner(node).map(|mut node| node.arguments.take()).unwrap_or_default());
        }
    }
}

/// A shape that a node may have.
pub(super) fn checked_shape(shape: &[usize]) -> Result<Shape> {
    let len = Layout::contiguous(shape)?.len();
    ensure!(
        len <= MOST_ELEMENTS,
        Shape,
        "shape {shape:?} has {len} elements, and an expression has at most 2^56"
    );
    Ok(shape.iter().copied().collect())
}

/// Some nodes side by side, whose data is on one device and is borrowed for `'a`.
#[derive(Clone)]
pub struct Columns<'a> {
    pub(crate) device: &'a Device,
    pub(super) nodes: Nodes,
}

impl<'a> Columns<'a> {
    pub(super) fn one(device: &'a Device, node: Rc<Node>) -> Self {
        Self { device, nodes: Nodes::from_iter([node]) }
    }

    /// These columns, and then the others.
    pub(crate) fn joined(mut self, other: &Self) -> Result<Self> {
        self.device.expect_same("a part of the expression", other.device)?;
        self.nodes.extend(other.nodes.iter().cloned());
        Ok(self)
    }

    /// The shape that they all broadcast to.
    pub(crate) fn shape(&self) -> Result<Shape> {
        let mut shape = self.nodes[0].shape.clone();
        for other in self.nodes[1..].iter().map(|node| &node.shape) {
            if other.is_empty() || *other == shape {
                continue;
            }
            let (long, short) = if other.len() > shape.len() { (other, &shape) } else { (&shape, other) };
            let mut both = long.clone();
            for (len, &own) in both.iter_mut().rev().zip(short.iter().rev()).filter(|(_, own)| **own != 1) {
                ensure!(
                    *len == 1 || *len == own,
                    Shape,
                    "cannot combine shapes {shape:?} and {other:?}, which do not broadcast"
                );
                *len = own;
            }
            shape = checked_shape(&both)?;
        }
        Ok(shape)
    }

    /// The columns of a map of these, whose types the function takes.
    pub(super) fn map(self, function: Table<Function>, op: Admitted) -> Result<Self> {
        let shape = self.shape()?;
        let node = |(column, &size)| {
            Node::new(
                What::Call { function, op: op.clone(), column },
                self.nodes.clone(),
                shape.clone(),
                size,
            )
        };
        Ok(Self { device: self.device, nodes: function.sizes.iter().enumerate().map(node).collect() })
    }
}
