//! The blur.

use crate::case::Case;
use warpcraft::Device;

pub fn cases(_len: usize, _device: &Device) -> Vec<Case> {
    Vec::new()
}
