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
    let count = match words {
        [.., "[", count, "]"] => count.parse().ok()?,
        _ => 1,
    };
    Some(Parameter { size: (bits / 8).checked_mul(count)?, is_float })
}
