//! Splits PTX into words, strings and single marks, skipping comments.

/// The tokens of `text`, each with its byte offset. A string that is never closed ends with its line.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = &text[at..];
            let through =
                |from: usize, end: &str| rest[from..].find(end).map_or(rest.len(), |i| from + i + end.len());
            let (length, skip) = match rest.as_bytes() {
                [] => return None,
                [b'/', b'/', ..] => (through(2, "\n"), true),
                [b'/', b'*', ..] => (through(2, "*/"), true),
                [b'"', ..] => (rest[1..].find(['"', '\n']).map_or(rest.len(), |i| i + 2), false),
                [byte, ..] if byte.is_ascii_whitespace() => (1, true),
                [byte, tail @ ..] if is_word(*byte) || *byte == b'.' => {
                    (1 + tail.iter().take_while(|&&byte| is_word(byte)).count(), false)
                }
                _ => (rest.chars().next()?.len_utf8(), false),
            };
            at += length;
            if !skip {
                return Some((at - length, &rest[..length]));
            }
        }
    })
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%')
}

pub(crate) fn is_name(token: &str) -> bool {
    token.bytes().next().is_some_and(|byte| is_word(byte) && !byte.is_ascii_digit())
}
