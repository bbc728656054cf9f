//! Numbers the nodes of a graph, and gives equal ones one number (value numbering).

use crate::error::{Result, ensure};
use crate::expr::node::{Age, Node};
use arrayvec::ArrayVec;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::{Hash, Hasher};
use std::ptr::from_ref;
use std::rc::Rc;
use warpcraft_kernels::io::columns::MAX_COLUMNS;

/// The most nodes of an expression.
const MOST_NODES: usize = 1 << 16;

/// The numbers of some values.
pub(super) type Numbers = ArrayVec<usize, { MAX_COLUMNS + 1 }>;

/// A node, whose arguments have lower numbers.
#[derive(Clone)]
pub(super) struct Value<'n> {
    pub(super) node: &'n Node,
    pub(super) arguments: Numbers,
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (self.node, other.node);
        self.arguments == other.arguments && a.what == b.what && a.shape == b.shape && a.size == b.size
    }
}

impl Eq for Value<'_> {}

impl Hash for Value<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.node.what, &self.arguments).hash(state);
    }
}

/// The values that some roots need, and the roots' numbers.
///
/// Of a node's arguments the highest is numbered first. So few values wait for their use at any point, which saves a kernel
/// registers, and lets a long chain be cut with few temporaries.
pub(super) fn number(roots: &[Rc<Node>]) -> Result<(Vec<Value<'_>>, Vec<usize>)> {
    const USUAL: usize = 28;
    let mut values = Vec::with_capacity(USUAL);
    let mut by_node = FxHashMap::<*const Node, usize>::with_capacity_and_hasher(USUAL, FxBuildHasher);
    #[expect(clippy::mutable_key_type, reason = "a node's age is not hashed")]
    let mut by_value = FxHashMap::<Value<'_>, usize>::with_capacity_and_hasher(USUAL, FxBuildHasher);
    let mut path = Vec::<&Node>::with_capacity(USUAL);
    path.extend(roots.iter().rev().map(|root| &**root));
    while let Some(&node) = path.last() {
        ensure!(
            by_node.len() < MOST_NODES && node.height <= MOST_NODES,
            InvalidArgument,
            "an expression has at most {MOST_NODES} nodes, and this one has more; `eval` a part of it first"
        );
        ensure!(
            node.age.get() != Age::Replaced,
            InvalidArgument,
            "the expression reads elements that `update` has replaced; `eval` it before that"
        );
        let (mut arguments, mut highest) = (Numbers::new(), None::<&Node>);
        for argument in &node.arguments {
            match by_node.get(&from_ref::<Node>(argument)) {
                Some(&number) => arguments.push(number),
                None => highest = highest.filter(|other| other.height >= argument.height).or(Some(argument)),
            }
        }
        if let Some(argument) = highest {
            path.push(argument);
            continue;
        }
        let number = by_value.entry(Value { node, arguments }).or_insert_with_key(|value| {
            values.push(value.clone());
            values.len() - 1
        });
        by_node.insert(node, *number);
        path.pop();
    }
    Ok((values, roots.iter().map(|root| by_node[&from_ref::<Node>(root)]).collect()))
}
