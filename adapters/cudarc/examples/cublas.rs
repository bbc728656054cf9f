//! The best matches of some queries: Warpcraft normalises the vectors, cuBLAS multiplies them, and Warpcraft takes the top k.

use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_N, CUBLAS_OP_T};
use cudarc::cublas::{CudaBlas, Gemm, GemmConfig};
use cudarc::driver::CudaContext;
use warpcraft::{expr::*, prelude::*};
use warpcraft_cudarc::SharedStream;

const ITEMS: usize = 100_000;
const QUERIES: usize = 8;
const WIDTH: usize = 128;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // cudarc panics where there is no driver, so this asks first.
    Device::cuda(0)?;
    let stream = CudaContext::new(0)?.new_stream()?;
    let (shared, blas) = (SharedStream::new(&stream)?, CudaBlas::new(stream)?);

    let noise = Expr::normal(shared.device(), [ITEMS, WIDTH], 0.0f32, 1.0, 7);
    let items = (&noise / noise.reduce_axis(Axis(1).keep_dims(), ops::L2Norm)).eval()?;
    let queries = items.slice(..QUERIES * WIDTH)?;
    let mut scores = DeviceArray::<f32>::zeros(shared.device(), [QUERIES, ITEMS])?;

    // cuBLAS is column-major, so it computes the transpose: items × queriesᵀ.
    let [m, n, k] = [ITEMS, QUERIES, WIDTH].map(|len| len as i32);
    let config = GemmConfig {
        transa: CUBLAS_OP_T,
        transb: CUBLAS_OP_N,
        m,
        n,
        k,
        alpha: 1.0,
        lda: k,
        ldb: k,
        beta: 0.0,
        ldc: m,
    };
    // SAFETY: the three matrices have the shapes that the configuration states.
    unsafe {
        blas.gemm(config, &shared.lend(&items)?, &shared.lend(&queries)?, &mut shared.lend_mut(&mut scores)?)
    }?;

    let (best, rows) = scores.top_k(3)?;
    println!("Each query's best items:\n{rows}\nTheir cosines:\n{best}");
    assert!(rows.as_view().index_axis(Axis(1), 0)?.to_vec()?.into_iter().eq(0..QUERIES as u64));
    assert!(
        best.as_view().index_axis(Axis(1), 0)?.to_vec()?.iter().all(|cosine| (cosine - 1.0).abs() < 1e-4)
    );
    Ok(())
}
