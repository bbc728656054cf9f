//! Writes a [`Program`], and folds constants on the way.

use super::{Address, Arithmetic, Instruction, Int, Operand, Program, Routine, Source, Word};
use rustc_hash::FxHashMap;

/// A register, if any, plus a constant. Keeping the constant apart lets it become an address's immediate offset.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Index {
    register: Option<u32>,
    plus: i64,
}

impl Index {
    fn of(register: u32) -> Self {
        Self { register: Some(register), plus: 0 }
    }

    pub(crate) fn plus(self, more: usize) -> Self {
        Self { plus: self.plus + more as i64, ..self }
    }

    fn constant(self) -> Option<i64> {
        self.register.is_none().then_some(self.plus)
    }
}

impl From<usize> for Index {
    fn from(constant: usize) -> Self {
        Self { register: None, plus: constant as i64 }
    }
}

/// A register may be read wherever the code that set it has run.
pub(crate) struct Builder {
    program: Program,
    /// For each narrow value that [`part`](Self::part) took out of a word, that word and the byte at which it starts.
    origins: FxHashMap<Word, (Word, usize)>,
}

const ZERO: Word = Operand::Constant(0);

fn registers(words: &[Word]) -> Vec<u32> {
    let register = |word: &Word| {
        if let Operand::Register(number) = *word { number } else { panic!("a constant is set") }
    };
    words.iter().map(register).collect()
}

impl Builder {
    pub(crate) fn new(is_wide: bool) -> Self {
        Self {
            program: Program {
                body: Vec::new(),
                registers: [1, 0],
                is_wide,
                position: 0,
                result: Vec::new(),
            },
            origins: FxHashMap::default(),
        }
    }

    /// The index of the first element, in a program that stands for a load.
    pub(crate) fn position(&self) -> Index {
        Index::of(self.program.position)
    }

    /// `result` is what a program that stands for a load gives.
    pub(crate) fn finish(self, result: Vec<Word>) -> Program {
        Program { result, ..self.program }
    }

    fn push(&mut self, instruction: Instruction) {
        self.program.body.push(instruction);
    }

    fn fresh(&mut self, kind: usize) -> u32 {
        self.program.registers[kind] += 1;
        self.program.registers[kind] - 1
    }

    fn new_index(&mut self, instruction: impl FnOnce(u32) -> Instruction) -> Index {
        let to = self.fresh(0);
        self.push(instruction(to));
        Index::of(to)
    }

    fn new_word(&mut self, instruction: impl FnOnce(u32) -> Instruction) -> Word {
        let to = self.fresh(1);
        self.push(instruction(to));
        Operand::Register(to)
    }

    /// Registers that hold nothing yet.
    pub(crate) fn words(&mut self, count: usize) -> Vec<Word> {
        (0..count).map(|_| Operand::Register(self.fresh(1))).collect()
    }

    fn operand(&mut self, index: impl Into<Index>) -> Int {
        match index.into() {
            Index { register: None, plus } => Operand::Constant(plus),
            Index { register: Some(register), plus: 0 } => Operand::Register(register),
            Index { register: Some(register), plus } => {
                let sum = self.compute(Arithmetic::Add, Index::of(register), Index { register: None, plus });
                self.operand(sum)
            }
        }
    }

    fn compute(&mut self, op: Arithmetic, a: impl Into<Index>, b: impl Into<Index>) -> Index {
        let (a, b) = (self.operand(a), self.operand(b));
        self.new_index(|to| Instruction::Compute { to, op, a, b })
    }

    pub(crate) fn read(&mut self, source: Source) -> Index {
        self.new_index(|to| Instruction::Read { to, source })
    }

    pub(crate) fn add(&mut self, a: Index, b: Index) -> Index {
        let register = match (a.register, b.register) {
            (Some(a), Some(b)) => self.compute(Arithmetic::Add, Index::of(a), Index::of(b)).register,
            (a, b) => a.or(b),
        };
        Index { register, plus: a.plus + b.plus }
    }

    pub(crate) fn subtract(&mut self, a: Index, b: Index) -> Index {
        self.compute(Arithmetic::Subtract, a, b)
    }

    pub(crate) fn multiply(&mut self, a: Index, b: impl Into<Index>) -> Index {
        let b = b.into();
        match (a.constant(), b.constant()) {
            (Some(0), _) | (_, Some(0)) => 0.into(),
            (_, Some(1)) => a,
            (Some(1), _) => b,
            (Some(a), Some(b)) => Index { register: None, plus: a * b },
            _ => self.compute(Arithmetic::Multiply, a, b),
        }
    }

    pub(crate) fn min(&mut self, a: Index, b: Index) -> Index {
        self.compute(Arithmetic::Min, a, b)
    }

    /// 1 if `a` is less, and else 0.
    pub(crate) fn less(&mut self, a: Index, b: impl Into<Index>) -> Index {
        self.compute(Arithmetic::Less, a, b)
    }

    /// Whether both of two conditions hold, each of which is 0 or 1.
    pub(crate) fn both(&mut self, a: Index, b: Index) -> Index {
        match (a.constant(), b.constant()) {
            (Some(1), _) => b,
            (_, Some(1)) => a,
            _ => self.compute(Arithmetic::And, a, b),
        }
    }

    /// `index / below % count`, for powers of two. A negative index is taken as its bits.
    pub(crate) fn digit(&mut self, index: Index, below: usize, count: usize) -> Index {
        if count == 1 {
            return 0.into();
        }
        let shifted = self.shift_right(index, below.ilog2() as usize);
        self.compute(Arithmetic::And, shifted, count - 1)
    }

    pub(crate) fn shift_right(&mut self, index: Index, bits: impl Into<Index>) -> Index {
        let bits = bits.into();
        if bits.constant() == Some(0) { index } else { self.compute(Arithmetic::ShiftRight, index, bits) }
    }

    /// The quotient by a `Divisor` of the index width, which is given as its multiplier and its shift.
    pub(crate) fn divide(&mut self, index: Index, multiplier: Index, shift: Index) -> Index {
        let high = self.compute(Arithmetic::Scale, index, multiplier);
        self.shift_right(high, shift)
    }

    pub(crate) fn choose(&mut self, condition: Index, a: Index, b: Index) -> Index {
        let [condition, a, b] = [condition, a, b].map(|index| self.operand(index));
        self.new_index(|to| Instruction::Choose { to, condition, a, b })
    }

    pub(crate) fn choose_words(&mut self, condition: Index, a: &[Word], b: &[Word]) -> Vec<Word> {
        let condition = self.operand(condition);
        a.iter()
            .zip(b)
            .map(|(&a, &b)| self.new_word(|to| Instruction::ChooseWord { to, condition, a, b }))
            .collect()
    }

    /// A register of its own that starts with this value, for [`set`](Self::set).
    pub(crate) fn variable(&mut self, value: impl Into<Index>) -> Index {
        self.compute(Arithmetic::Add, value, 0)
    }

    /// Changes a variable, and so every index that is it plus a constant.
    pub(crate) fn set(&mut self, variable: Index, value: Index) {
        let (to, a) = (variable.register.expect("a variable has a register"), self.operand(value));
        self.push(Instruction::Compute { to, op: Arithmetic::Add, a, b: Operand::Constant(0) });
    }

    /// The value of `size` bytes, at most 8, in a slot.
    pub(crate) fn read_words(&mut self, slot: usize, size: usize) -> Vec<Word> {
        let to = [self.fresh(1), self.fresh(1)];
        self.push(Instruction::ReadWords { to, slot });
        to[..size.div_ceil(4)].iter().map(|&word| Operand::Register(word)).collect()
    }

    /// An index as the words of an `i64`. The first alone is it as a `u32`.
    pub(crate) fn split(&mut self, index: Index) -> [Word; 2] {
        if let Some(constant) = index.constant() {
            return [constant as u32, (constant >> 32) as u32].map(Operand::Constant);
        }
        let (to, from) = ([self.fresh(1), self.fresh(1)], self.operand(index));
        self.push(Instruction::Split { to, from });
        to.map(Operand::Register)
    }

    /// An unsigned number of one or two words as an index.
    pub(crate) fn join(&mut self, words: &[Word]) -> Index {
        self.new_index(|to| Instruction::Join { to, from: [words[0], *words.get(1).unwrap_or(&ZERO)] })
    }

    /// Each hexadecimal digit of the selector picks one of the eight bytes of `a` and `b`.
    pub(crate) fn permute(&mut self, a: Word, b: Word, selector: u16) -> Word {
        self.new_word(|to| Instruction::Permute { to, a, b, selector })
    }

    /// The value of `size` bytes at byte `start` of some words. It is whole words, or lies within one.
    pub(crate) fn part(&mut self, words: &[Word], start: usize, size: usize) -> Vec<Word> {
        if size >= 4 {
            return words[start / 4..(start + size) / 4].to_vec();
        }
        let (word, byte) = (words[start / 4], start % 4);
        let part =
            self.permute(word, ZERO, if size == 1 { 0x4440 + byte } else { 0x4410 + 0x11 * byte } as u16);
        self.origins.insert(part, (word, byte));
        vec![part]
    }

    /// The word that a narrow value is a part of, and the byte at which it starts.
    pub(crate) fn origin(&self, part: Word) -> Option<(Word, usize)> {
        self.origins.get(&part).copied()
    }

    /// The word whose parts these are, in order: two of 2 bytes, or four of 1.
    pub(crate) fn whole(&self, parts: &[Word]) -> Option<Word> {
        let (word, _) = self.origin(parts[0])?;
        parts
            .iter()
            .enumerate()
            .all(|(k, &part)| self.origin(part) == Some((word, 4 * k / parts.len())))
            .then_some(word)
    }

    /// The reverse of [`part`](Self::part), for a power of two of values.
    pub(crate) fn pack(&mut self, mut words: Vec<Word>, mut size: usize) -> Vec<Word> {
        if size < 4
            && words.len() * size >= 4
            && let Some(wholes) = words.chunks(4 / size).map(|parts| self.whole(parts)).collect()
        {
            return wholes;
        }
        while size < 4 && words.len() > 1 {
            let selector = if size == 1 { 0x1140 } else { 0x5410 };
            words = words.chunks(2).map(|pair| self.permute(pair[0], pair[1], selector)).collect();
            size *= 2;
        }
        words
    }

    fn address(array: Option<usize>, index: Index, size: usize, byte: usize) -> Address {
        let base = index.register.map_or(Operand::Constant(0), Operand::Register);
        Address { array, index: base, size, bytes: index.plus * size as i64 + byte as i64 }
    }

    /// Loads `bytes` from element `index` of an array, or of shared memory, whose elements have `size` bytes. They are a
    /// power of two, and aligned to that or to 16.
    pub(crate) fn load(
        &mut self,
        array: Option<usize>,
        index: Index,
        size: usize,
        bytes: usize,
    ) -> Vec<Word> {
        let words = self.words(bytes.div_ceil(4));
        for (piece, to) in words.chunks(4).enumerate() {
            let address = Self::address(array, index, size, 16 * piece);
            self.push(Instruction::Load { to: registers(to), address, bytes: bytes.min(16) });
        }
        words
    }

    /// [`load`](Self::load) of whole words' worth of narrow elements that start `skew` bytes into an aligned word. It takes each
    /// aligned word that they fill in one access, and touches no other bytes.
    pub(crate) fn load_skewed(
        &mut self,
        array: usize,
        index: Index,
        [size, bytes, skew]: [usize; 3],
    ) -> Vec<Word> {
        let (mut words, mut at) = (vec![ZERO; (skew + bytes).div_ceil(4)], skew);
        while at < skew + bytes {
            let len = 1 << (at | 4).trailing_zeros().min((skew + bytes - at).ilog2());
            let piece = self.load(Some(array), index.plus((at - skew) / size), size, len)[0];
            let pick = |byte: usize| if (at % 4..at % 4 + len).contains(&byte) { 4 + byte - at % 4 } else { byte } << (4 * byte);
            words[at / 4] = if len == 4 {
                piece
            } else {
                self.permute(words[at / 4], piece, (0..4).map(pick).sum::<usize>() as u16)
            };
            at += len;
        }
        if skew == 0 {
            words
        } else {
            words
                .windows(2)
                .map(|pair| self.permute(pair[0], pair[1], 0x3210 + 0x1111 * skew as u16))
                .collect()
        }
    }

    /// Stores `bytes` as [`load`](Self::load) would find them, in aligned pieces: a power of two up to 16.
    pub(crate) fn store(
        &mut self,
        array: Option<usize>,
        index: Index,
        [size, bytes, piece]: [usize; 3],
        words: &[Word],
    ) {
        for start in (0..bytes).step_by(piece) {
            let from = if bytes == piece { words.to_vec() } else { self.part(words, start, piece) };
            self.push(Instruction::Store {
                from,
                address: Self::address(array, index, size, start),
                bytes: piece,
            });
        }
    }

    pub(crate) fn shuffle(&mut self, words: &[Word], bits: usize) -> Vec<Word> {
        words
            .iter()
            .map(|&from| self.new_word(|to| Instruction::Shuffle { to, from, bits: bits as u32 }))
            .collect()
    }

    pub(crate) fn barrier(&mut self) {
        self.push(Instruction::Barrier);
    }

    pub(crate) fn call(&mut self, routine: Routine, op: usize, from: Vec<Word>) -> Vec<Word> {
        let to = self.words(routine.words[1]);
        self.call_into(&to, routine, op, from);
        to
    }

    /// The outputs may be among the inputs.
    pub(crate) fn call_into(&mut self, to: &[Word], routine: Routine, op: usize, from: Vec<Word>) {
        assert!(routine.exists && [from.len(), to.len()] == routine.words);
        debug_assert!(
            routine.entry().is_registered(),
            "the registry lacks `{}`",
            routine.entry().full_name()
        );
        self.push(Instruction::Call { to: registers(to), routine, op, from });
    }

    /// Starts a body, which [`end_if`](Self::end_if) or [`end_repeat`](Self::end_repeat) ends.
    pub(crate) fn start(&self) -> usize {
        self.program.body.len()
    }

    /// The condition was computed before the body started.
    pub(crate) fn end_if(&mut self, start: usize, condition: Index) {
        if condition.constant() != Some(1) {
            let body = self.program.body.split_off(start);
            let condition = self.operand(condition);
            self.push(Instruction::If { condition, body });
        }
    }

    pub(crate) fn end_repeat(&mut self, start: usize, condition: Index) {
        let condition = self.operand(condition);
        let body = self.program.body.split_off(start);
        self.push(Instruction::Repeat { body, condition });
    }
}
