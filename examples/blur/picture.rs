//! Reads, makes and writes pictures.

use png::{ColorType, Decoder, Encoder, Transformations};
use std::error::Error;
use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;

/// The most bytes of a picture. A damaged file may claim any size.
const MOST_BYTES: usize = 1 << 31;

/// Rows of pixels, with a byte for each channel.
pub struct Picture {
    pub width: u32,
    pub height: u32,
    pub colour: ColorType,
    pub bytes: Vec<u8>,
}

impl Picture {
    /// Rings that get finer outwards, so that the blur is seen to take the finest.
    pub fn rings(width: u32, height: u32) -> Self {
        let shade = |x: u32, y: u32| {
            let square = x.abs_diff(width / 2).pow(2) + y.abs_diff(height / 2).pow(2);
            if (square / width).is_multiple_of(2) { 255 } else { 0 }
        };
        let bytes = (0..height).flat_map(|y| (0..width).map(move |x| shade(x, y))).collect();
        Self { width, height, colour: ColorType::Grayscale, bytes }
    }

    pub fn read(path: &Path) -> Result<Self, Box<dyn Error>> {
        let mut decoder = Decoder::new(BufReader::new(File::open(path)?));
        decoder.set_transformations(Transformations::normalize_to_color8());
        let mut reader = decoder.read_info()?;
        let len = reader
            .output_buffer_size()
            .filter(|&len| len <= MOST_BYTES)
            .ok_or("it has more than 2 GB of pixels")?;
        let mut bytes = vec![0; len];
        let frame = reader.next_frame(&mut bytes)?;
        bytes.truncate(frame.buffer_size());
        Ok(Self { width: frame.width, height: frame.height, colour: frame.color_type, bytes })
    }

    pub fn write(&self, path: &Path) -> Result<(), Box<dyn Error>> {
        let mut encoder = Encoder::new(BufWriter::new(File::create(path)?), self.width, self.height);
        encoder.set_color(self.colour);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.bytes)?;
        Ok(writer.finish()?)
    }

    /// Its rows, columns and channels.
    pub fn shape(&self) -> [usize; 3] {
        [self.height as usize, self.width as usize, self.colour.samples()]
    }
}
