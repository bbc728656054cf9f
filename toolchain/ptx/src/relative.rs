//! Numbers registers and labels by how long ago they first appeared. Two stretches of like code then have the
//! same text wherever they stand, and compress to a quarter of the size.

use rustc_hash::FxHashMap;
use std::fmt::Write;

/// What rustc puts before a number. No prefix follows one that starts it.
const PREFIXES: [&str; 5] = ["%rd", "%rs", "%r", "%p", "$L__BB"];

/// Replaces the number after each prefix. Each function starts with a fresh state for each prefix.
fn renumber<'a, S: Default>(ptx: &'a str, new_number: impl Fn(&mut S, &'a str) -> usize) -> String {
    let (mut result, mut states) = (String::with_capacity(ptx.len()), <[S; PREFIXES.len()]>::default());
    for mut rest in ptx.split_inclusive('\n') {
        if rest.contains(".entry") || rest.contains(".func") {
            states = Default::default();
        }
        while let Some(at) = rest.bytes().position(|byte| matches!(byte, b'%' | b'$')) {
            let class = PREFIXES.iter().position(|prefix| rest[at..].starts_with(prefix));
            let (before, after) = rest.split_at(at + class.map_or(1, |class| PREFIXES[class].len()));
            let digits = after.bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b'_').count();
            result += before;
            rest = after;
            if let Some(class) = class.filter(|_| digits > 0) {
                _ = write!(result, "{}", new_number(&mut states[class], &after[..digits]));
                rest = &after[digits..];
            }
        }
        result += rest;
    }
    result
}

/// Writes 0 for a new name, 1 for the newest so far, and so on.
pub fn encode(ptx: &str) -> String {
    renumber(ptx, |seen: &mut FxHashMap<&str, usize>, number| {
        let count = seen.len();
        count - *seen.entry(number).or_insert(count)
    })
}

/// PTX that means what [`encode`] was given, with its names numbered in order of appearance.
pub fn decode(encoded: &str) -> String {
    renumber(encoded, |count: &mut usize, age| {
        let age = age.parse().unwrap_or(0);
        let number = count.saturating_sub(age);
        *count += usize::from(age == 0);
        number
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_stay_apart_and_everything_else_stays_as_it_is() {
        let ptx = ".entry a\n.reg .b32 %r<9>;\nmov %r7, %tid.x;\n$L__BB3_2:\nadd %r2, %r7, %rd7;\n@%p4 bra $L__BB3_2;\n\
            .entry b\nmov %r2, %r2;\n";
        let wanted = ".entry a\n.reg .b32 %r<9>;\nmov %r0, %tid.x;\n$L__BB0:\nadd %r1, %r0, %rd0;\n@%p0 bra $L__BB0;\n\
            .entry b\nmov %r0, %r0;\n";
        assert_eq!(super::decode(&super::encode(ptx)), wanted);
    }
}
