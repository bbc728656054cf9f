//! The file that holds the built-in kernels.
//!
//! Its first line is the fingerprint of the sources. Each frame follows as a line `NAME LENGTH` and that
//! many bytes: one PTX module with every instance of the kernel `NAME`, made [`relative`](crate::relative) and
//! compressed with Brotli.

/// Lays out an archive.
pub fn write<'a>(fingerprint: &str, frames: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Vec<u8> {
    let mut archive = format!("{fingerprint}\n").into_bytes();
    for (name, bytes) in frames {
        archive.extend(format!("{name} {}\n", bytes.len()).bytes());
        archive.extend(bytes);
    }
    archive
}

fn line(bytes: &[u8]) -> Option<(&str, &[u8])> {
    let end = bytes.iter().position(|&byte| byte == b'\n')?;
    Some((str::from_utf8(&bytes[..end]).ok()?, &bytes[end + 1..]))
}

/// The fingerprint of the sources that an archive was built from.
pub fn fingerprint(archive: &[u8]) -> Option<&str> {
    line(archive).map(|(fingerprint, _)| fingerprint)
}

/// The name and compressed bytes of each frame.
pub fn frames(archive: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    let mut rest = line(archive).map_or(&[][..], |(_, rest)| rest);
    std::iter::from_fn(move || {
        let (heading, body) = line(rest)?;
        let (name, length) = heading.split_once(' ')?;
        let frame;
        (frame, rest) = body.split_at_checked(length.parse().ok()?)?;
        Some((name, frame))
    })
}
