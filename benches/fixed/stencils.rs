//! The separable 3 × 3 blur: on the device beside CuPy, and on the CPU beside Halide.

use crate::case::{Case, Element, Outcome, Target, Timing, audit_grid, check, median, median_of, peer, time};
use crate::kernels::blur::{BlurX, BlurY, Pixel, audit_blur};
use crate::peers::Halide;
use std::marker::PhantomData;
use warpcraft::Result;
use warpcraft::prelude::*;

type Realize<T> = fn(&DeviceVec<T>, [usize; 2], &mut DeviceVec<T>) -> Result<()>;

/// The blur of one pixel type.
#[derive(Clone, Copy)]
struct Blur<T> {
    realize: Realize<T>,
    audit: fn(&DeviceVec<T>, usize, &mut DeviceVec<u64>) -> Result<()>,
}

macro_rules! blur {
    ($type:ty) => {
        Blur::<$type> {
            realize: |image, shape, out| {
                let blur = image.view(shape)?.stencil(BlurX, Edge::Clamp).then(BlurY(PhantomData::<$type>));
                blur.realize_into(Schedule::default().stages(Compute::PerTile), out)
            },
            audit: |out, width, faults| {
                audit_blur::<$type>::launch(out.device(), audit_grid(out.device()), out, width, faults)
            },
        }
    };
}

impl<T: Element + Pixel> Blur<T> {
    /// Hands `measure` a way to blur an image of this shape, and checks the result.
    fn checked<M>(
        self,
        device: &Device,
        shape: [usize; 2],
        measure: impl FnOnce(&mut dyn FnMut() -> Result<()>) -> Outcome<M>,
    ) -> Outcome<M> {
        let len = shape[0] * shape[1];
        let (image, mut out) = (T::input(device, len)?, DeviceVec::zeros(device, len)?);
        let measured = measure(&mut || (self.realize)(&image, shape, &mut out))?;
        let mut faults = DeviceVec::zeros(device, 1)?;
        (self.audit)(&out, shape[1], &mut faults)?;
        check(faults.to_vec()? == [0]).map(|()| measured)
    }

    fn on_device(self, shape: [usize; 2], copy: Option<f64>) -> Case {
        let (name, bytes) =
            (format!("blur {} {shape:?}", T::name()), 2 * shape[0] * shape[1] * size_of::<T>());
        let run = move |device: &Device| self.checked(device, shape, |blur| time(device, blur));
        Case::new(name, bytes, Target { copy, ..peer(1.0) }, run).beside(format!(
            "blur {} {},{}",
            T::name(),
            shape[0],
            shape[1]
        ))
    }

    /// Takes turns with Halide, since the host's speed drifts.
    fn on_cpu(self, shape: [usize; 2], has_peer: bool) -> Case {
        let measure = move |blur: &mut dyn FnMut() -> Result<()>| {
            let (mut halide, mut theirs) =
                (has_peer.then(|| Halide::start(T::name(), shape)).flatten(), Vec::new());
            let ours = median_of(|| {
                theirs.extend(halide.as_mut().map(Halide::time).transpose()?);
                // Like Halide's, the timed run follows another, so that the threads are awake.
                blur()?;
                Ok(Device::cpu().time(&mut *blur)?.as_secs_f64() * 1e3)
            })?;
            Ok(Timing(ours, halide.map(|halide| (halide.name(), median(theirs.split_off(1))))))
        };
        let run = Box::new(move |_: &Device| self.checked(&Device::cpu(), shape, measure));
        Case {
            name: format!("CPU blur {} {shape:?}", T::name()),
            job: None,
            bytes: 0,
            target: peer(0.8),
            run,
        }
    }
}

pub fn cases(len: usize, has_peers: bool) -> Vec<Case> {
    let (side, is_full) = (len.isqrt(), len >= 1 << 20);
    let photo = if is_full { [4800, 6400] } else { [120, 160] };
    vec![
        blur!(f32).on_device([side, side], Some(0.8)),
        blur!(u8).on_device([side, side], Some(0.45)),
        blur!(f32).on_device([side - 1, side + 1], None),
        blur!(u8).on_device([side - 1, side + 1], None),
        blur!(f32).on_cpu(photo, is_full && has_peers),
        blur!(u8).on_cpu(photo, is_full && has_peers),
    ]
}
