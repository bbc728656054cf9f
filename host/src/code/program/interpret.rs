//! Runs one thread of a [`Program`] in the simulator, which checks each access as it does any kernel's.

use super::{Address, Arguments, Arithmetic, Instruction, Int, Operand, Program, Source, Word};
use crate::algorithms::common::keys::by_width;
use warpcraft_kernels::fused::MOST_WORDS;
use warpcraft_kernels::io::quad::Quad;
use warpcraft_std::global::Global;
use warpcraft_std::number::Number;
use warpcraft_std::warp::{self, FULL_MASK};
use warpcraft_std::{shared, thread};

/// What a register holds before it is set, so that code which counts on zero fails.
const UNSET: u32 = 0xa5a5_a5a5;

pub(super) struct Thread<'a> {
    program: &'a Program,
    arguments: &'a Arguments<'a>,
    indices: Vec<i64>,
    words: Vec<u32>,
}

impl<'a> Thread<'a> {
    pub(super) fn new(program: &'a Program, arguments: &'a Arguments<'a>) -> Self {
        let [indices, words] = program.registers.map(|count| count as usize);
        Self { program, arguments, indices: vec![(UNSET as i32).into(); indices], words: vec![UNSET; words] }
    }

    /// Runs the program with this `position`, and fills `result` with the bytes that it gives.
    ///
    /// # Safety
    /// The program is sound with the arguments, and every thread of the launch runs it, or the kernel around it.
    pub(super) unsafe fn run(mut self, position: usize, result: &mut [u8]) {
        self.indices[self.program.position as usize] = position as i64;
        // SAFETY: the program is sound with the arguments.
        unsafe { self.execute(&self.program.body) };
        let bytes = self.program.result.iter().flat_map(|&word| self.word(word).to_le_bytes());
        result.iter_mut().zip(bytes).for_each(|(to, byte)| *to = byte);
    }

    fn index(&self, operand: Int) -> i64 {
        match operand {
            Operand::Register(number) => self.indices[number as usize],
            Operand::Constant(value) => value,
        }
    }

    fn word(&self, operand: Word) -> u32 {
        match operand {
            Operand::Register(number) => self.words[number as usize],
            Operand::Constant(value) => value,
        }
    }

    /// A narrow index wraps, as it does on a GPU.
    fn set(&mut self, to: u32, value: i64) {
        self.indices[to as usize] = if self.program.is_wide { value } else { (value as i32).into() };
    }

    fn set_words(&mut self, to: &[u32], words: &[u32]) {
        to.iter().zip(words).for_each(|(&to, &word)| self.words[to as usize] = word);
    }

    fn compute(&self, op: Arithmetic, a: i64, b: i64) -> i64 {
        let bits = if self.program.is_wide { 64 } else { 32 };
        let unsigned = |x: i64| x as u64 & u64::MAX >> (64 - bits);
        match op {
            Arithmetic::Add => a.wrapping_add(b),
            Arithmetic::Subtract => a.wrapping_sub(b),
            Arithmetic::Multiply => a.wrapping_mul(b),
            Arithmetic::Min => a.min(b),
            Arithmetic::And => a & b,
            Arithmetic::ShiftRight => (unsigned(a) >> b) as i64,
            Arithmetic::Scale => ((u128::from(unsigned(a << 1)) * u128::from(unsigned(b))) >> bits) as i64,
            Arithmetic::Less => (a < b).into(),
        }
    }

    /// The place in an array, or else the offset in shared memory.
    fn locate(&self, Address { array, index, size, bytes }: Address) -> Result<Global<u8>, usize> {
        let offset = (self.index(index) * size as i64 + bytes) as isize;
        array.map(|array| self.arguments.arrays[array].offset(offset)).ok_or(offset as usize)
    }

    /// # Safety
    /// As for [`run`](Self::run).
    unsafe fn execute(&mut self, body: &[Instruction]) {
        for instruction in body {
            // SAFETY: a sound program stays within its arrays, has no race, brings whole warps and blocks to its
            // collectives, and gives each fragment its own op and what that takes.
            unsafe {
                match *instruction {
                    Instruction::Read { to, source } => {
                        let value = match source {
                            Source::Thread => thread::thread_idx_x().into(),
                            Source::BlockX => thread::block_idx_x().into(),
                            Source::BlockY => thread::block_idx_y().into(),
                            Source::Slot(slot) => self.arguments.slots[slot] as i64,
                        };
                        self.set(to, value);
                    }
                    Instruction::Compute { to, op, a, b } => {
                        self.set(to, self.compute(op, self.index(a), self.index(b)))
                    }
                    Instruction::Choose { to, condition, a, b } => {
                        self.set(to, self.index(if self.index(condition) != 0 { a } else { b }))
                    }
                    Instruction::ChooseWord { to, condition, a, b } => {
                        self.words[to as usize] = self.word(if self.index(condition) != 0 { a } else { b })
                    }
                    Instruction::ReadWords { to, slot } => {
                        self.set_words(&to, &halves(self.arguments.slots[slot]))
                    }
                    Instruction::Split { to, from } => self.set_words(&to, &halves(self.index(from) as u64)),
                    Instruction::Join { to, from: [low, high] } => {
                        self.set(to, self.joined(low, high) as i64)
                    }
                    Instruction::Permute { to, a, b, selector } => {
                        let bytes = self.joined(a, b).to_le_bytes();
                        let picked = [0, 4, 8, 12].map(|digit| bytes[usize::from(selector >> digit & 7)]);
                        self.words[to as usize] = u32::from_le_bytes(picked);
                    }
                    Instruction::Load { ref to, address, bytes } => {
                        let mut loaded = Quad([0; 4]);
                        match self.locate(address) {
                            Ok(from) => from.read_bytes((&raw mut loaded).cast(), bytes, bytes),
                            Err(offset) => by_width!(bytes, K => {
                                let value: u64 = shared::dynamic::<K>(offset, 1).read(0).cast();
                                loaded.0[..2].copy_from_slice(&halves(value))
                            }),
                        }
                        self.set_words(to, &loaded.0);
                    }
                    Instruction::Store { ref from, address, bytes } => {
                        let words =
                            Quad(std::array::from_fn(|k| from.get(k).map_or(0, |&word| self.word(word))));
                        match self.locate(address) {
                            Ok(to) => to.write_bytes((&raw const words).cast(), bytes, bytes),
                            Err(offset) => by_width!(bytes, K => {
                                shared::dynamic::<K>(offset, 1).write(0, self.joined(from[0], from[from.len() - 1]).cast())
                            }),
                        }
                    }
                    Instruction::Shuffle { to, from, bits } => {
                        self.words[to as usize] = warp::shuffle_xor(FULL_MASK, self.word(from), bits)
                    }
                    Instruction::Barrier => thread::sync_threads(),
                    Instruction::Call { ref to, routine, op, ref from } => {
                        let (mut input, mut output) = ([0; MOST_WORDS], [0; MOST_WORDS]);
                        input.iter_mut().zip(from).for_each(|(to, &word)| *to = self.word(word));
                        routine.call(self.arguments.ops[op], &input, &mut output);
                        self.set_words(to, &output);
                    }
                    Instruction::If { condition, ref body } => {
                        if self.index(condition) != 0 {
                            self.execute(body);
                        }
                    }
                    Instruction::Repeat { ref body, condition } => {
                        self.execute(body);
                        while self.index(condition) != 0 {
                            self.execute(body);
                        }
                    }
                }
            }
        }
    }

    fn joined(&self, low: Word, high: Word) -> u64 {
        u64::from(self.word(low)) | u64::from(self.word(high)) << 32
    }
}

fn halves(bits: u64) -> [u32; 2] {
    [bits as u32, (bits >> 32) as u32]
}
