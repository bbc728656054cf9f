//! An entry point's parameter list.

use crate::Error;
use crate::tokens::tokens;

/// One parameter of an entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its size in bytes.
    pub size: usize,
    /// Whether it is a float or an integer. `None` for untyped bits.
    pub is_float: Option<bool>,
}

/// Reads the list that follows an entry point's name.
pub(crate) fn parameters(text: &str) -> Result<Vec<Parameter>, Error> {
    let mut words = tokens(text).map(|(_, token)| token);
    if words.next() != Some("(") {
        return Ok(Vec::new());
    }
    let list: Vec<&str> = words.take_while(|&token| token != ")").collect();
    let read = |words: &[&str]| {
        parameter(words).ok_or_else(|| Error(format!("cannot read the parameter `{}`", words.join(" "))))
    };
    list.split(|&token| token == ",").filter(|words| !words.is_empty()).map(read).collect()
}

fn parameter(words: &[&str]) -> Option<Parameter> {
    let (class, bits) = words.iter().find_map(|word| {
        let (class, bits) = word.strip_prefix('.')?.split_at_checked(1)?;
        Some((class, bits.parse::<usize>().ok()?))
    })?;
    let is_float = match class {
        "f" => Some(true),
        "u" | "s" => Some(false),
        "b" => None,
        _ => return None,
    };
    let mut size = Some(bits / 8).filter(|_| bits >= 8 && bits.is_power_of_two())?;
    for axis in words[words.iter().position(|&word| word == "[").unwrap_or(words.len())..].chunks(3) {
        let ["[", len, "]"] = axis else { return None };
        // With a leading zero a number is not decimal.
        size = size.checked_mul(len.parse().ok().filter(|_| !len.starts_with('0'))?)?;
    }
    Some(Parameter { size, is_float })
}
