//! Gives each row a *code*: one number that compares as its key does.
//!
//! One column is its own code. Of several, the ranks are packed side by side. If those have more than 64 bits, each is first
//! narrowed to its range. If that is not enough, the leading 64 bits are replaced by their dense rank, which makes room for more.

use super::groups::dense_ranks;
use super::key::KeyColumns;
use crate::algorithms::common::keys::{KeyFormat, by_width};
use crate::array::column::FlatColumn;
use crate::array::scratch::Scratch;
use crate::error::Result;
use crate::expr::node::Columns;
use crate::expr::{Expr, Lazy, plan};
use crate::{Data, ops};
use std::ops::Range;

/// The codes of some keys with the same types, which can be compared with each other.
pub(super) struct Codes<'k> {
    keys: &'k [KeyColumns<'k>],
    /// Those of each key in turn, unless the keys have one column.
    packed: Option<Scratch>,
    pub(super) format: KeyFormat,
}

/// The bits of one column's ranks that are still to be packed.
struct Field {
    column: usize,
    least: u64,
    bits: u32,
}

fn bits_for(highest: u64) -> u32 {
    u64::BITS - highest.leading_zeros()
}

/// Unsigned integers of any size, as `u64`s.
pub(super) fn widened(numbers: FlatColumn<'_>) -> Expr<'_, u64> {
    by_width!(numbers.size, K => Expr::<K>::stored(numbers).cast())
}

/// The bytes of the narrowest unsigned integer with so many bits.
fn size_for(bits: u32) -> usize {
    bits.div_ceil(8).next_power_of_two() as usize
}

/// Numbers of at most so many bits, as the narrowest unsigned integers that hold them.
pub(super) fn narrowed<'a>(numbers: &Expr<'a, u64>, bits: u32) -> Result<Columns<'a>> {
    by_width!(size_for(bits), K => numbers.cast::<K>().columns().cloned())
}

impl<'k> Codes<'k> {
    pub(super) fn of(keys: &'k [KeyColumns<'k>]) -> Result<Self> {
        let mut codes = Self { keys, packed: None, format: keys[0].formats[0] };
        if keys[0].columns.len() > 1 {
            (codes.packed, codes.format) = (Some(codes.pack()?), KeyFormat::UNSIGNED);
        }
        Ok(codes)
    }

    /// Those of the key with this number.
    pub(super) fn column(&self, key: usize) -> Result<FlatColumn<'_>> {
        self.packed
            .as_ref()
            .map_or(Ok(self.keys[key].columns[0].column()), |packed| packed.column().range(self.rows(key)))
    }

    /// Whether they are the keys themselves.
    pub(super) fn are_keys(&self) -> bool {
        self.packed.is_none()
    }

    fn rows(&self, key: usize) -> Range<usize> {
        let start = self.keys[..key].iter().map(KeyColumns::len).sum();
        start..start + self.keys[key].len()
    }

    fn ranks(&self, key: usize, column: usize) -> Expr<'k, u64> {
        let (numbers, format) = (self.keys[key].columns[column].column(), self.keys[0].formats[column]);
        by_width!(numbers.size, K => Expr::<K>::stored(numbers).call::<_, (K,), (K,), K>(format.ranking::<K>()).cast())
    }

    /// Waits for the range of a column's ranks.
    fn narrow(&self, column: usize) -> Result<Field> {
        let (mut least, mut most) = (u64::MAX, 0);
        for ranks in
            (0..self.keys.len()).filter(|&key| self.keys[key].len() > 0).map(|key| self.ranks(key, column))
        {
            let (low, high) = (ranks.reduce_all(ops::Min), ranks.reduce_all(ops::Max)).lazy().eval()?;
            (least, most) = (least.min(low.to_vec()?[0]), most.max(high.to_vec()?[0]));
        }
        Ok(Field { column, least, bits: bits_for(most.saturating_sub(least)) })
    }

    fn pack(&self) -> Result<Scratch> {
        let (device, len, columns) =
            (self.keys[0].device, self.rows(self.keys.len() - 1).end, &self.keys[0].columns);
        let whole =
            |column: usize| Field { column, least: 0, bits: 8 * columns[column].column().size as u32 };
        let mut fields = Vec::from_iter((0..columns.len()).map(whole));
        if fields.iter().map(|field| field.bits).sum::<u32>() > u64::BITS {
            fields = (0..columns.len()).map(|column| self.narrow(column)).collect::<Result<_>>()?;
        }
        let (mut leading, mut bits) = (None::<Scratch>, 0);
        loop {
            let start = |key: usize| match &leading {
                Some(ranks) => ranks.column().range(self.rows(key)).map(widened),
                None => Ok(Expr::constant(device, [self.keys[key].len()], 0)),
            };
            let mut words = (0..self.keys.len()).map(start).collect::<Result<Vec<_>>>()?;
            for field in &mut fields {
                let taken = field.bits.min(u64::BITS - bits);
                (field.bits, bits) = (field.bits - taken, bits + taken);
                for (key, word) in words.iter_mut().enumerate().filter(|_| taken > 0) {
                    let piece = ((self.ranks(key, field.column) - field.least) >> u64::from(field.bits))
                        & (u64::MAX >> (u64::BITS - taken));
                    *word = &*word << u64::from(taken) | piece;
                }
            }
            let mut packed = Scratch::flat(device, size_for(bits), len)?;
            for (key, word) in words.into_iter().enumerate() {
                plan::store(&narrowed(&word, bits)?, [packed.column_mut().range(self.rows(key))?.strided()])?;
            }
            if fields.iter().all(|field| field.bits == 0) {
                return Ok(packed);
            }
            let (ranks, count) = dense_ranks(packed.column())?;
            (leading, bits) = (Some(ranks), bits_for(count as u64));
        }
    }
}
