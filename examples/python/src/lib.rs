//! A Python extension. Its functions take an array of PyTorch, CuPy or NumPy, and run wherever that is, with no copy.

mod kernels;

use pyo3::prelude::*;
use warpcraft::prelude::*;
use warpcraft_dlpack::{Exported, Imported, to_python_error};

/// The steps that each point of a float32 matrix takes to leave the Mandelbrot set. Give the result to `from_dlpack`.
#[pyfunction]
fn escape_steps(real: Imported, imaginary: Imported, limit: u32) -> PyResult<Exported> {
    let run = || {
        let (real, imaginary) = (real.view::<f32>()?, imaginary.view::<f32>()?);
        let (device, imaginary) = (real.device(), imaginary.broadcast(real.shape())?);
        let mut steps = DeviceArray::<i32>::zeros(device, real.shape())?;
        kernels::count_steps::launch(
            device,
            Grid::covering(real.len()),
            &real,
            &imaginary,
            limit,
            &mut steps,
        )?;
        Ok(Exported::new(steps))
    };
    run().map_err(to_python_error)
}

/// Sorts a float32 array in place, in row-major order.
#[pyfunction]
fn sort(mut array: Imported) -> PyResult<()> {
    array.view_mut::<f32>().and_then(|mut array| array.sort()).map_err(to_python_error)
}

#[pymodule]
fn mandelbrot(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(escape_steps, module)?)?;
    module.add_function(wrap_pyfunction!(sort, module)?)
}
