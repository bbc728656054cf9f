// Times CUB, Thrust and cuBLAS on the jobs that it is given. See ../peers.rs for the protocol.
//
// CUB gets its scratch and its output ahead of time. Thrust sorts in place and takes its scratch from a pool
// that keeps freed memory, as Warpcraft does.
#include <cub/cub.cuh>
#include <cublas_v2.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include <algorithm>
#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

constexpr int RUNS = 15;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(status));
  exit(1);
}

// Memory from the default pool, for the length of a scope.
template <class T> struct Array {
  T* data;
  explicit Array(size_t len) { check(cudaMallocAsync(&data, len * sizeof(T), 0)); }
  ~Array() { check(cudaFreeAsync(data, 0)); }
};

struct PoolAllocator {
  using value_type = char;
  char* allocate(std::ptrdiff_t bytes) {
    char* memory;
    check(cudaMallocAsync(&memory, bytes, 0));
    return memory;
  }
  void deallocate(char* memory, size_t) { check(cudaFreeAsync(memory, 0)); }
};

// The same inputs as `noise` in ../kernels.rs.
template <class T> __global__ void noise(T* out, size_t len) {
  uint64_t i = blockIdx.x * 256ull + threadIdx.x, z = (i + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  z ^= z >> 31;
  if (i < len) out[i] = std::is_integral_v<T> ? T(z) : T((z >> 40) / float(1 << 24));
}
template <class T> void fill(T* out, size_t len) { noise<<<(len + 255) / 256, 256>>>(out, len); }

struct Job {
  std::string line, what, type, shape, axes;

  template <class Prepare, class Work> void report(const std::string& library, Prepare prepare, Work work) const {
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    std::vector<float> times(1 + RUNS);
    for (float& ms : times) {
      prepare();
      check(cudaEventRecord(start));
      work();
      check(cudaEventRecord(end));
      check(cudaEventSynchronize(end));
      check(cudaGetLastError());
      check(cudaEventElapsedTime(&ms, start, end));
    }
    std::sort(times.begin() + 1, times.end());
    printf("%s\t%s\t%f\n", line.c_str(), library.c_str(), times[1 + RUNS / 2]);
  }
};

const std::string VERSION = " " + std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION);

// Asks `call` for its scratch size, then times it.
template <class Prepare, class Call> void report_cub(const Job& job, Prepare prepare, Call call) {
  size_t bytes = 0;
  check(call(nullptr, bytes));
  Array<char> scratch(std::max<size_t>(bytes, 1));
  job.report("CUB" + VERSION, prepare, [&] { check(call(scratch.data, bytes)); });
}

struct Negate { __device__ float operator()(float x) const { return -x; } };
struct Affine { float a, b; __device__ float operator()(float x) const { return a * x + b; } };
struct Square { __host__ __device__ float operator()(float x) const { return x * x; } };

void stream(const Job& job, int len) {
  Array<float> first(len), second(len), result(len);
  float *x = first.data, *y = second.data, *z = result.data;
  fill(x, len);
  fill(y, len);
  auto nothing = [] {};
  auto map = [&](auto inputs, auto op) {
    job.report("CUB" + VERSION, nothing, [&] { check(cub::DeviceTransform::Transform(inputs, z, len, op)); });
  };
  if (job.what == "negate") map(x, Negate{});
  if (job.what == "affine") map(x, Affine{2, 1});
  if (job.what == "add") map(cuda::std::make_tuple(x, y), cuda::std::plus<float>{});
  if (job.what == "sum")
    report_cub(job, nothing, [&](void* t, size_t& bytes) { return cub::DeviceReduce::Sum(t, bytes, x, z, len); });
  if (job.what == "argmax")
    report_cub(job, nothing, [&](void* t, size_t& bytes) { return cub::DeviceReduce::ArgMax(t, bytes, x, z, (int64_t*)y, len); });
  if (job.what == "norm")
    report_cub(job, nothing, [&](void* t, size_t& bytes) {
      return cub::DeviceReduce::TransformReduce(t, bytes, x, z, len, cuda::std::plus<float>{}, Square{}, 0.0f);
    });
}

template <class T> void sort(const Job& job, int len) {
  Array<T> keys(len), sorted(len);
  auto refill = [&] { fill(keys.data, len); };
  report_cub(job, refill, [&](void* t, size_t& bytes) { return cub::DeviceRadixSort::SortKeys(t, bytes, keys.data, sorted.data, len); });
  PoolAllocator pool;
  job.report("Thrust" + VERSION, refill, [&] { thrust::sort(thrust::cuda::par_nosync(pool), keys.data, keys.data + len); });
}

// cuBLAS comes with the toolkit, so the build against the newest CCCL leaves it out.
void transpose(const Job& job, int rows, int columns) {
#ifndef NO_CUBLAS
  static cublasHandle_t blas;
  if (!blas && cublasCreate(&blas)) check(cudaErrorInitializationError);
  Array<float> x(size_t(rows) * columns), y(size_t(rows) * columns);
  fill(x.data, size_t(rows) * columns);
  float one = 1, zero = 0;
  job.report("cuBLAS", [] {}, [&] {
    if (cublasSgeam(blas, CUBLAS_OP_T, CUBLAS_OP_N, rows, columns, &one, x.data, columns, &zero, y.data, rows, y.data, rows))
      check(cudaErrorLaunchFailure);
  });
#endif
}

int main(int count, char** arguments) {
  cudaMemPool_t pool;
  uint64_t keep = UINT64_MAX;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
  for (int i = 1; i < count; i++) {
    Job job{arguments[i]};
    std::istringstream(job.line) >> job.what >> job.type >> job.shape >> job.axes;
    int len = 0, columns = 0;
    sscanf(job.shape.c_str(), "%d,%d", &len, &columns);
    if (job.what == "sort" && job.type == "u32") sort<uint32_t>(job, len);
    else if (job.what == "sort" && job.type == "u64") sort<uint64_t>(job, len);
    else if (job.what == "sort" && job.type == "f32") sort<float>(job, len);
    else if (job.what == "permute" && job.type == "f32" && job.axes == "1,0") transpose(job, len, columns);
    else if (job.type == "f32" && job.axes.empty()) stream(job, len);
  }
}
