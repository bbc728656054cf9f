// The kernels of examples/rust_cuda in CUDA C++, step for step and with the same parameters. ../../fixed/rust_cuda.rs launches
// and checks both. A Rust slice is read-only and unaliased, so its pointer is `const __restrict__` here.
#include <cstddef>

constexpr unsigned THREADS = 256, SIDE = 32, ROWS = 8, KEYS = 2048;

extern "C" __global__ void map(const float* __restrict__ x, size_t len, float* y) {
  size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < len) y[i] = expf(x[i]);
}

extern "C" __global__ void reduce(const float* __restrict__ x, size_t len, float* total) {
  __shared__ float sums[THREADS];
  unsigned t = threadIdx.x;
  float sum = 0;
  for (size_t i = blockIdx.x * blockDim.x + t; i < len; i += size_t(gridDim.x) * THREADS) sum += x[i];
  sums[t] = sum;
  for (unsigned half = THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (t < half) sums[t] += sums[t + half];
  }
  if (t == 0) atomicAdd(total, sums[0]);
}

extern "C" __global__ void transpose(const float* __restrict__ x, size_t, float* y, size_t rows, size_t columns) {
  __shared__ float tile[SIDE][SIDE + 1];
  unsigned tx = threadIdx.x, ty = threadIdx.y;
  size_t left = size_t(blockIdx.x) * SIDE, top = size_t(blockIdx.y) * SIDE;
  for (unsigned step = 0; step < SIDE / ROWS; step++) {
    unsigned row = ty + step * ROWS;
    if (top + row < rows && left + tx < columns) tile[row][tx] = x[(top + row) * columns + left + tx];
  }
  __syncthreads();
  for (unsigned step = 0; step < SIDE / ROWS; step++) {
    unsigned column = ty + step * ROWS;
    if (left + column < columns && top + tx < rows) y[(left + column) * rows + top + tx] = tile[tx][column];
  }
}

extern "C" __global__ void product(const float* __restrict__ a, size_t, const float* __restrict__ b, size_t, float* c, size_t n) {
  __shared__ float of_a[SIDE][SIDE], of_b[SIDE][SIDE];
  unsigned tx = threadIdx.x, ty = threadIdx.y;
  size_t column = size_t(blockIdx.x) * SIDE + tx, row = size_t(blockIdx.y) * SIDE + ty;
  float sum = 0;
  for (size_t start = 0; start < n; start += SIDE) {
    of_a[ty][tx] = row < n && start + tx < n ? a[row * n + start + tx] : 0;
    of_b[ty][tx] = start + ty < n && column < n ? b[(start + ty) * n + column] : 0;
    __syncthreads();
    for (unsigned k = 0; k < SIDE; k++) sum += of_a[ty][k] * of_b[k][tx];
    __syncthreads();
  }
  if (row < n && column < n) c[row * n + column] = sum;
}

__device__ uint2 pair(unsigned thread, unsigned stride, bool is_mirrored) {
  unsigned low = 2 * thread - (thread & (stride - 1));
  return {low, low ^ (is_mirrored ? 2 * stride - 1 : stride)};
}

__device__ void order(unsigned* keys, uint2 places) {
  unsigned a = keys[places.x], b = keys[places.y];
  if (a > b) keys[places.x] = b, keys[places.y] = a;
}

extern "C" __global__ void sort_step(unsigned* keys, size_t len, unsigned stride, bool is_mirrored) {
  uint2 places = pair(blockIdx.x * blockDim.x + threadIdx.x, stride, is_mirrored);
  if (places.y < len) order(keys, places);
}

extern "C" __global__ void sort_tiles(unsigned* keys, size_t len, bool is_whole_sort) {
  __shared__ unsigned tile[KEYS];
  unsigned t = threadIdx.x, places[] = {t, t + KEYS / 2};
  size_t start = size_t(blockIdx.x) * KEYS;
  for (unsigned i : places) tile[i] = start + i < len ? keys[start + i] : ~0u;
  auto merge = [&](unsigned first_stride) {
    for (unsigned stride = first_stride; stride > 0; stride /= 2) {
      __syncthreads();
      order(tile, pair(t, stride, is_whole_sort && stride == first_stride));
    }
  };
  if (is_whole_sort) {
    for (unsigned level = 0; 1 << level < KEYS; level++) merge(1 << level);
  } else {
    merge(KEYS / 2);
  }
  __syncthreads();
  for (unsigned i : places)
    if (start + i < len) keys[start + i] = tile[i];
}
