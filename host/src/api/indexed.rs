//! Gather, scatter and reverse.

use super::IndexType;
use super::check::{beside, input, output, shaped};
use super::results::{New, produce};
use crate::algorithms::permute::contiguous::{ContiguousInput, ContiguousOutput};
use crate::algorithms::permute::copy_all;
use crate::algorithms::permute::indexed::Picking;
use crate::array::column::{FlatColumn, FlatColumnMut};
use crate::array::layout::Layout;
use crate::array::operands::{Operands, OperandsMut};
use crate::array::scratch::Scratch;
use crate::array::source::{Element, Kind, Sink, Source};
use crate::error::Result;
use warpcraft_kernels::io::columns::Columns;
use warpcraft_std::number::{self, Primitive};

/// What a gather gives. It is flat only if both the table and the indices are.
pub(super) type Gathered<T, C, Rows, Indices> = <T as Element<C>>::Owned<<Rows as Kind>::With<Indices>>;

/// Indices along the first axis of a table.
struct RowIndices<'a> {
    indices: ContiguousInput<'a>,
    signed: bool,
    /// The rows of the table, and the elements of a row.
    table: [usize; 2],
    /// The picked rows: the shape of the indices, followed by that of a row.
    picked: Layout,
}

impl<'a> RowIndices<'a> {
    fn new<X: Source<Item: IndexType>>(table: &Operands<'_>, indices: &'a X) -> Result<Self> {
        let indices = beside("the array of indices", indices, table.device())?;
        let rows = table.columns()[0].layout.axis_len(0)?;
        let row = &table.shape()[1..];
        let picked = Layout::contiguous(&[indices.shape(), row].concat())?;
        let signed = matches!(X::Item::__KIND, number::Kind::Signed);
        Ok(Self {
            indices: ContiguousInput::of(indices)?,
            signed,
            table: [rows, row.iter().product()],
            picked,
        })
    }

    fn picking(&self, clears: bool) -> Picking<'_> {
        Picking {
            signed: self.signed,
            shape: self.table,
            clears,
            ..Picking::within_rows(self.indices.column(), 1, 0)
        }
    }

    /// The row of a bad index is zeroed if `clears`, and else left as it was.
    fn gather(&self, table: &Operands<'_>, out: OperandsMut<'_>, clears: bool) -> Result<()> {
        let table = ContiguousInput::of(table)?;
        ContiguousOutput::to_update(out)?.write(|out| {
            let mut pairs = table.operands().into_columns().into_iter().zip(out.into_columns());
            pairs.try_for_each(|(from, to)| self.picking(clears).gather(from, to))
        })
    }
}

/// What a gather from an `S` by an `X` returns.
type GatheredFrom<S, X, C> = New<C, <<S as Source>::Kind as Kind>::With<<X as Source>::Kind>>;

pub(super) fn gather<S, X, C>(table: &S, indices: &X) -> Result<GatheredFrom<S, X, C>>
where
    S: Source<Item: Element<C>> + ?Sized,
    X: Source<Item: IndexType>,
    C: Columns<Item = S::Item>,
{
    let table = input(table)?;
    let indices = RowIndices::new(&table, indices)?;
    // SAFETY: the gather writes a row for each index, of zeros if the index is bad.
    unsafe {
        produce::<C, _>(table.device(), indices.picked.shape(), |out| {
            indices.gather(&table, out.strided(), true)
        })
    }
}

pub(super) fn gather_into<S: Source + ?Sized>(
    table: &S,
    indices: &impl Source<Item: IndexType>,
    out: &mut impl Sink<Item = S::Item>,
) -> Result<()> {
    let table = input(table)?;
    let indices = RowIndices::new(&table, indices)?;
    let out = shaped(out, table.device(), indices.picked.shape())?;
    indices.gather(&table, out, false)
}

/// `write` scatters one column of the values into one column of the table.
pub(super) fn scatter<S: Sink + ?Sized>(
    table: &mut S,
    indices: &impl Source<Item: IndexType>,
    values: &impl Source<Item = S::Item>,
    write: impl Fn(&Picking<'_>, FlatColumn<'_>, FlatColumnMut<'_>) -> Result<()>,
) -> Result<()> {
    let table = output(table)?;
    let mut values = input(values)?;
    table.device().expect_same("the array of values", values.device())?;
    let indices = RowIndices::new(&table.as_read(), indices)?;
    if values.shape() != [indices.picked.len()] {
        values = values.try_map(|column| column.broadcast(indices.picked.shape()))?;
    }
    let values = ContiguousInput::of(values)?;
    ContiguousOutput::to_update(table)?.write(|table| {
        let mut pairs = values.operands().into_columns().into_iter().zip(table.into_columns());
        pairs.try_for_each(|(from, to)| write(&indices.picking(false), from, to))
    })
}

pub(super) fn reverse<S: Sink + ?Sized>(data: &mut S) -> Result<()> {
    let data = output(data)?;
    let mut copy = Scratch::new(data.device(), S::Columns::SIZES, data.shape())?;
    copy_all(copy.operands_mut().strided(), &data.as_read())?;
    let mut reversed = copy.operands().strided();
    for axis in 0..data.shape().len() {
        reversed = reversed.try_map(|column| column.sliced(axis, .., -1))?;
    }
    copy_all(data, &reversed)
}
