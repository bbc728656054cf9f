//! Kernels that another compiler made, such as cuda_builder or nvcc, behind a typed launcher.
//!
//! ```no_run
//! use warpcraft::prelude::*;
//! use warpcraft::ptx::{Kernel, Ptr, PtrMut};
//!
//! # let text = "";
//! // extern "C" __global__ void scale(const float* x, float* y, float factor, int len)
//! let device = Device::cuda(0)?;
//! let scale = Kernel::<(Ptr<f32>, PtrMut<f32>, f32, i32)>::load(&device, text, "scale")?;
//! let x = DeviceVec::<f32>::arange(&device, 1000)?;
//! let mut y = DeviceVec::zeros(&device, 1000)?;
//! // SAFETY: the kernel touches only the first `len` elements of each array.
//! unsafe { scale.launch(Grid::covering(1000), 0, (&x, &mut y, 2.0, 1000)) }?;
//! # Ok::<(), warpcraft::Error>(())
//! ```

use crate::array::source::{Sink, Source};
use crate::code::grid::Grid;
use crate::code::launcher::Launcher;
use crate::error::{Result, ensure, error};
use crate::runtime::backend::Foreign;
use crate::runtime::device::Device;
use bytemuck::Pod;
use sealed::{Argument, Arguments, Parameter, Signature};
use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use warpcraft_ptx::{Module, Parameter as Word};

pub(crate) mod sealed {
    use super::{Launcher, Result, Word};

    /// A `Pod` value, or one of the four markers.
    pub trait Parameter {
        fn describe(words: &mut Vec<Word>);
    }

    /// A tuple of up to twelve parameters.
    pub trait Signature {
        #[doc(hidden)]
        fn describe() -> Vec<Word>;
    }

    pub trait Argument<P> {
        fn lower(self, launcher: &Launcher<'_>, words: &mut Vec<Vec<u8>>) -> Result<()>;
    }

    /// A tuple of arguments for the signature `S`.
    pub trait Arguments<S> {
        #[doc(hidden)]
        fn lower(self, launcher: &Launcher<'_>) -> Result<Vec<Vec<u8>>>;
    }
}

impl<T: Pod> Parameter for T {
    fn describe(words: &mut Vec<Word>) {
        let is = |types: &[TypeId]| types.contains(&TypeId::of::<T>());
        let float = is(&[TypeId::of::<f32>(), TypeId::of::<f64>()]);
        let integer = is(&[
            TypeId::of::<u32>(),
            TypeId::of::<i32>(),
            TypeId::of::<u64>(),
            TypeId::of::<i64>(),
            TypeId::of::<usize>(),
            TypeId::of::<isize>(),
        ]);
        words.push(Word { size: size_of::<T>(), is_float: (float || integer).then_some(float) });
    }
}

impl<T: Pod> Argument<T> for T {
    fn lower(self, _: &Launcher<'_>, words: &mut Vec<Vec<u8>>) -> Result<()> {
        words.push(bytemuck::bytes_of(&self).into());
        Ok(())
    }
}

macro_rules! markers {
    ($($(#[$doc:meta])* $name:ident: $words:literal, $bound:ident, $reference:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<T>(PhantomData<T>);

        impl<T: Pod> Parameter for $name<T> {
            fn describe(words: &mut Vec<Word>) {
                (0..$words).for_each(|_| usize::describe(words));
            }
        }

        impl<T: Pod, S: $bound<Item = T>> Argument<$name<T>> for $reference {
            fn lower(self, launcher: &Launcher<'_>, words: &mut Vec<Vec<u8>>) -> Result<()> {
                words.extend(launcher.run_of(&*self)?[..$words].iter().map(|word| word.to_ne_bytes().into()));
                Ok(())
            }
        }
    )*};
}

markers! {
    /// A `&[T]` as cuda_builder passes it: a pointer, then a length. The argument is `&data`.
    Slice: 2, Source, &S;
    /// A pointer and a length that the kernel writes through. The argument is `&mut data`.
    SliceMut: 2, Sink, &mut S;
    /// A `const T*`. The argument is `&data`.
    Ptr: 1, Source, &S;
    /// A `T*`. The argument is `&mut data`.
    PtrMut: 1, Sink, &mut S;
}

macro_rules! tuple {
    ($($parameter:ident $argument:ident $position:tt)*) => {
        #[allow(unused_mut, unused_variables)]
        impl<$($parameter: Parameter),*> Signature for ($($parameter,)*) {
            fn describe() -> Vec<Word> {
                let mut words = Vec::new();
                $($parameter::describe(&mut words);)*
                words
            }
        }

        #[allow(unused_mut, unused_variables)]
        impl<$($parameter, $argument: Argument<$parameter>),*> Arguments<($($parameter,)*)> for ($($argument,)*) {
            fn lower(self, launcher: &Launcher<'_>) -> Result<Vec<Vec<u8>>> {
                let mut words = Vec::new();
                $(self.$position.lower(launcher, &mut words)?;)*
                Ok(words)
            }
        }
    };
}
tuple!();
crate::__for_each_tuple!(tuple);

fn list(words: &[Word]) -> String {
    let name = |word: &Word| {
        format!(
            "{}-byte {}",
            word.size,
            word.is_float.map_or("value", |float| if float { "float" } else { "integer" })
        )
    };
    Vec::from_iter(words.iter().map(name)).join(", ")
}

/// An entry point whose parameters are the tuple `S`, of `Pod` values and this module's markers.
pub struct Kernel<S> {
    // Dropped before the device, whose stream it waits for.
    loaded: Arc<dyn Foreign>,
    device: Device,
    name: String,
    signature: PhantomData<fn(S)>,
}

impl<S: Signature> Kernel<S> {
    /// Checks `S` against the entry point's parameter list, and has the driver compile the text.
    /// If the driver refuses it, the error holds the driver's log.
    pub fn load(device: &Device, ptx: &str, entry: &str) -> Result<Self> {
        let theirs = match Module::parse(ptx.into()).and_then(|module| module.parameters(entry)) {
            Ok(parameters) => parameters,
            // The driver explains broken text better.
            Err(cause) => {
                let refusal = device.backend().load(ptx, entry).err().filter(|_| device.is_gpu());
                return Err(error!(
                    Ptx,
                    "cannot read the PTX: {cause}{}",
                    refusal.map_or(String::new(), |refusal| format!("\n{refusal}"))
                ));
            }
        };
        let ours = S::describe();
        let agree = |(a, b): (&Word, &Word)| {
            a.size == b.size && a.is_float.zip(b.is_float).is_none_or(|(a, b)| a == b)
        };
        let fits = ours.len() == theirs.len() && ours.iter().zip(&theirs).all(agree);
        ensure!(
            fits,
            Ptx,
            "`{entry}` takes ({}), but its launcher would pass ({})",
            list(&theirs),
            list(&ours)
        );
        Ok(Self {
            loaded: device.backend().load(ptx, entry)?,
            device: device.clone(),
            name: entry.into(),
            signature: PhantomData,
        })
    }

    /// Queues the kernel, with `shared_bytes` of dynamic shared memory a block.
    ///
    /// # Safety
    /// With this grid and these arguments the kernel must stay within the data that it is given, write only
    /// through `&mut` arguments, and not race.
    pub unsafe fn launch(&self, grid: Grid, shared_bytes: usize, arguments: impl Arguments<S>) -> Result<()> {
        let mut words = arguments.lower(&Launcher::new(&self.device, &self.name))?;
        let geometry = grid.geometry(&self.name, None, shared_bytes, self.device.limits())?;
        if geometry.block_count() == 0 {
            return Ok(());
        }
        if let Some(recorder) = self.device.recorder() {
            recorder.hold(&self.loaded);
        }
        let stream = self.device.raw_stream().expect("only a GPU loads PTX");
        // SAFETY: the caller vouches for what the kernel touches, and `load` has checked the parameters' sizes. The stream is the handle's.
        unsafe {
            self.loaded.launch(
                stream,
                geometry,
                &mut Vec::from_iter(words.iter_mut().map(|word| word.as_mut_ptr().cast())),
            )
        }
    }
}

impl<S> fmt::Debug for Kernel<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel")
            .field("name", &self.name)
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}
