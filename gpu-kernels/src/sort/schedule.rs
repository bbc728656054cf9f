//! The plan of a radix sort. The device writes it, so that the host never waits to choose a path.

use super::Window;
use crate::ops::key::Key;
use warpcraft_std::fast;

/// What [`SortSample`](super::SortSample) estimates about the keys.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Sample<K> {
    /// Zero if the sample sort takes the keys, and the radix sort leaves them alone. It comes first, as that sort's veto.
    pub(super) suits_radix: u32,
    /// The range that the keys lie in, and how they become digits.
    pub(super) window: Window<K>,
    /// For each byte, the size of a typical key's bucket if that byte and those above it take passes. It is
    /// infinite if the sample shows one bucket to be far too large.
    pub(super) bucket_sizes: [f32; 8],
    /// Whether a local sort would save at least two passes. If not, `window` leaves the keys as they are.
    pub(super) suits_local_sort: bool,
    /// Whether the top four bytes of 8-byte keys are sure to leave small buckets, so that the histogram can
    /// skip the others.
    pub(super) top_half_suffices: bool,
}

/// Which passes a sort takes, and whether a local sort follows. The histogram kernel writes it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Schedule<K> {
    /// How keys become digits.
    pub(super) window: Window<K>,
    /// A bit for each byte that takes a pass.
    pub(super) bytes: u32,
    /// The lowest byte that may take a pass. The bytes below it are left to the local sort.
    pub(super) lowest_byte: u32,
    /// Whether the local sort runs.
    pub(super) sorts_locally: bool,
}

impl<K: Key> Schedule<K> {
    /// No pass, and no local sort.
    #[inline(always)]
    pub(super) fn empty(sample: &Sample<K>) -> Self {
        Self { window: sample.window, bytes: 0, lowest_byte: 0, sorts_locally: false }
    }

    /// Schedules a sort of `len` keys, with passes by the fewest top bytes that leave buckets of at most
    /// `capacity` keys.
    ///
    /// `share(byte)` is the fraction of the keys that have the commonest digit of that byte. `varying` has a
    /// bit for each byte in which the keys differ.
    #[inline(always)]
    pub(super) fn new(
        sample: &Sample<K>,
        len: f32,
        capacity: f32,
        varying: u32,
        share: impl Fn(usize) -> f32,
    ) -> Self {
        let (mut largest, mut lowest_byte) = (len, 0);
        warpcraft_std::unroll!(above in size_of::<K>() - 1 => if sample.suits_local_sort && lowest_byte == 0 {
            // If the bytes are independent, the product of the shares gives the largest bucket. It must fit
            // with four standard deviations to spare. The sample's estimate exposes bytes that are
            // correlated. It is noisy, so it counts against the product only if it is 1.4 times as large, and
            // also more than a quarter of what fits.
            let byte = size_of::<K>() - 1 - above;
            largest *= share(byte);
            let fits = largest + 4.0 * largest * fast::rsqrt(largest) <= capacity;
            if (fits && sample.bucket_sizes[byte] <= (1.4 * largest).max(0.25 * capacity)) || (sample.top_half_suffices && byte == 4) {
                lowest_byte = byte as u32;
            }
        });
        Self {
            window: sample.window,
            bytes: varying >> lowest_byte << lowest_byte,
            lowest_byte,
            sorts_locally: sample.suits_local_sort,
        }
    }

    /// Adds a pass by a constant byte, if the keys would otherwise end in the wrong buffer.
    ///
    /// Passes alternate between two buffers, so a sort in place needs an even number. A sort into another
    /// buffer needs only one at least. One is also enough before a local sort, which can read from either buffer.
    #[inline(always)]
    pub(super) fn padded(mut self, in_place: bool) -> Self {
        let needs_padding =
            if in_place && !self.sorts_locally { self.bytes.count_ones() % 2 == 1 } else { self.bytes == 0 };
        if needs_padding {
            // The carry sets the lowest clear bit from `lowest_byte` up.
            self.bytes |= self.bytes + (1 << self.lowest_byte);
        }
        self
    }

    /// The number of passes.
    #[inline(always)]
    pub fn passes(&self) -> u32 {
        self.bytes.count_ones()
    }

    /// Whether a local sort follows the passes.
    pub fn sorts_locally(&self) -> bool {
        self.sorts_locally
    }

    /// Whether the digits follow the values of floats, and not their bits.
    pub fn is_by_value(&self) -> bool {
        self.window.by_value
    }

    /// The byte that pass `number` sorts by.
    #[inline(always)]
    pub(super) fn byte(&self, number: u32) -> u32 {
        let mut byte = 0;
        warpcraft_std::unroll!(above in size_of::<K>() - 1 => byte += u32::from((self.bytes & ((2 << above) - 1)).count_ones() <= number));
        byte
    }

    /// A key's bucket: the digits that the passes sort by.
    #[inline(always)]
    pub(super) fn bucket(&self, key: K) -> K {
        self.window.digits(self.window.ties.join(key)) >> (8 * self.lowest_byte)
    }

    /// The lowest key within the window that shares a bucket with `key`, or with `is_high` the highest.
    #[inline(always)]
    pub(super) fn bucket_end(&self, key: K, is_high: bool) -> K {
        self.window.end_of(key, 8 * self.lowest_byte, is_high)
    }
}
