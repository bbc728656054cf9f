//! `println!` on the GPU. Elsewhere kernels use `std`'s.

use core::fmt::{self, Write};

/// Prints a line, which reaches standard output at the device's next wait.
#[macro_export]
macro_rules! println {
    () => { $crate::print::line(format_args!("")) };
    ($($arguments:tt)*) => { $crate::print::line(format_args!($($arguments)*)) };
}

/// Longer lines go out in pieces, between which other threads' lines may come.
const PIECE: usize = 255;

struct Line {
    bytes: [u8; PIECE + 1],
    len: usize,
}

impl Line {
    fn flush(&mut self) {
        self.bytes[core::mem::take(&mut self.len)] = 0;
        let arguments = [self.bytes.as_ptr()];
        // SAFETY: the format takes one string, and the buffer now ends in a zero.
        unsafe { core::arch::nvptx::vprintf(c"%s".as_ptr().cast(), arguments.as_ptr().cast()) };
    }
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes().filter(|&byte| byte != 0) {
            if self.len == PIECE {
                self.flush();
            }
            self.bytes[self.len] = byte;
            self.len += 1;
        }
        Ok(())
    }
}

/// Formats and prints one line.
#[inline(never)]
pub fn line(arguments: fmt::Arguments<'_>) {
    let mut line = Line { bytes: [0; PIECE + 1], len: 0 };
    // A failing `Display` leaves the line short, and there is nobody to tell.
    let _ = line.write_fmt(arguments);
    let _ = line.write_str("\n");
    line.flush();
}
