// Times CUB and Thrust on the jobs that it is given. See ../../fixed/peers.rs for the protocol.
//
// CUB gets its scratch and its output ahead of time. Thrust sorts in place and takes its scratch from a pool
// that keeps freed memory, as Warpcraft does.
#include <cub/cub.cuh>
#if CUB_VERSION >= 300200
#include <cub/device/device_topk.cuh>
#endif
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include <algorithm>
#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

// As in ../../fixed/case.rs.
constexpr int RUNS = 15, BRIEF_RUNS = 1001;
constexpr float BRIEF_MS = 0.1f;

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

__device__ uint64_t mix(uint64_t i) {
  uint64_t z = (i + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

const std::vector<std::string> PATTERNS = {"uniform", "narrow", "normal", "sorted", "reversed", "equal", "few", "zipf", "and", "half", "rare"};

// The same inputs as `noise` in ../../fixed/kernels.rs, and as `Keys` in ../../fixed/kernels/keys.rs.
template <class T> __global__ void keys(T* out, size_t len, int pattern) {
  uint64_t i = blockIdx.x * 256ull + threadIdx.x, z = mix(i);
  if (i >= len) return;
  if constexpr (std::is_integral_v<T>) {
    uint64_t step = max(1ull, (~0ull >> (64 - 8 * sizeof(T))) / len), scale = 1ull << z % (63 - __clzll(len));
    uint64_t by_pattern[] = {z, z % (1 << 20), z, i * step + z % step, (len - 1 - i) * step + z % step, mix(0), mix(z % 16),
                             mix(scale + (z >> 8) % scale), z & mix(i + len) & mix(i + 2 * len) & mix(i + 3 * len), z >> 63 ? mix(0) : mix(z),
                             z % 2000 ? mix(z) : mix(0)};
    out[i] = T(by_pattern[pattern]);
  } else {
    T unit = sizeof(T) == 8 ? T((z >> 11) / double(1ull << 53)) : T((z >> 40) / float(1 << 24));
    out[i] = pattern == 2 ? sqrt(-2 * log(1 - unit)) * cospi(2 * T(uint32_t(mix(z))) / T(1ull << 32)) : unit;
  }
}
template <class T> void fill(T* out, size_t len, const std::string& pattern = "uniform") {
  keys<<<(len + 255) / 256, 256>>>(out, len, std::find(PATTERNS.begin(), PATTERNS.end(), pattern) - PATTERNS.begin());
}

struct Job {
  std::string line, what, type, shape, detail;

  template <class Prepare, class Work> void report(const std::string& library, Prepare prepare, Work work) const {
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    auto median_over = [&](int runs) {
      std::vector<float> times(runs);
      for (float& ms : times) {
        prepare();
        check(cudaEventRecord(start));
        work();
        check(cudaEventRecord(end));
        check(cudaEventSynchronize(end));
        check(cudaGetLastError());
        check(cudaEventElapsedTime(&ms, start, end));
      }
      std::sort(times.begin(), times.end());
      return times[runs / 2];
    };
    median_over(1);
    float ms = median_over(RUNS);
    printf("%s\t%s\t%f\n", line.c_str(), library.c_str(), ms < BRIEF_MS ? median_over(BRIEF_RUNS) : ms);
  }
};

const std::string VERSION = " " + std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION);

// Asks `call` for its scratch size, then times it.
template <class Prepare, class Call> void report_cub(const Job& job, Prepare prepare, Call call, std::string form = "") {
  size_t bytes = 0;
  check(call(nullptr, bytes));
  Array<char> scratch(std::max<size_t>(bytes, 1));
  job.report("CUB" + VERSION + form, prepare, [&] { check(call(scratch.data, bytes)); });
}

struct Affine { float a, b; __device__ float operator()(float x) const { return a * x + b; } };
struct Square { __host__ __device__ float operator()(float x) const { return x * x; } };
struct Less { __device__ bool operator()(uint32_t a, uint32_t b) const { return a < b; } };
struct Times { int factor; __host__ __device__ int operator()(int i) const { return i * factor; } };

void stream(const Job& job, int len) {
  Array<float> first(len), second(len), result(len);
  float *x = first.data, *y = second.data, *z = result.data;
  fill(x, len);
  fill(y, len);
  auto nothing = [] {};
  auto map = [&](auto inputs, auto op) {
    job.report("CUB" + VERSION, nothing, [&] { check(cub::DeviceTransform::Transform(inputs, z, len, op)); });
  };
  if (job.what == "affine") map(x, Affine{2, 1});
  if (job.what == "add") map(cuda::std::make_tuple(x, y), cuda::std::plus<float>{});
  if (job.what == "sum")
    report_cub(job, nothing, [&](void* t, size_t& bytes) { return cub::DeviceReduce::Sum(t, bytes, x, z, len); });
  if (job.what == "norm")
    report_cub(job, nothing, [&](void* t, size_t& bytes) {
      return cub::DeviceReduce::TransformReduce(t, bytes, x, z, len, cuda::std::plus<float>{}, Square{}, 0.0f);
    });
  if (job.what == "fetch") {
    PoolAllocator pool;
    job.report("Thrust" + VERSION, nothing, [&] { thrust::reduce(thrust::device, x, x + len); });
    job.report("Thrust" + VERSION + " pooled", nothing, [&] { thrust::reduce(thrust::cuda::par_nosync(pool), x, x + len); });
  }
}

void sort_more(const Job& job, int len) {
  Array<uint32_t> keys(len), sorted(len), values(len), moved(len);
  auto refill = [&] { fill(keys.data, len); };
  PoolAllocator pool;
  thrust::sequence(thrust::device, values.data, values.data + len);
  if (job.what == "pairs") {
    report_cub(job, refill, [&](void* t, size_t& bytes) { return cub::DeviceRadixSort::SortPairs(t, bytes, keys.data, sorted.data, values.data, moved.data, len); });
    job.report("Thrust" + VERSION, refill, [&] { thrust::sort_by_key(thrust::cuda::par_nosync(pool), keys.data, keys.data + len, values.data); });
  } else {
    report_cub(job, refill, [&](void* t, size_t& bytes) { return cub::DeviceMergeSort::SortKeys(t, bytes, keys.data, len, Less{}); });
  }
}

// CUB carries 32-bit indices, which is less work than the 64 bits of the others.
void sort_rows(const Job& job, int rows, int row_len) {
  int len = rows * row_len;
  Array<float> keys(len), sorted(len);
  Array<uint32_t> indices(len), moved(len);
  fill(keys.data, len);
  thrust::sequence(thrust::device, indices.data, indices.data + len);
  auto starts = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), Times{row_len});
  if (job.what == "rows")
    report_cub(job, [] {}, [&](void* t, size_t& bytes) { return cub::DeviceSegmentedSort::SortKeys(t, bytes, keys.data, sorted.data, len, rows, starts, starts + 1); });
  if (job.what == "ranks")
    report_cub(job, [] {}, [&](void* t, size_t& bytes) {
      return cub::DeviceSegmentedRadixSort::SortPairs(t, bytes, keys.data, sorted.data, indices.data, moved.data, len, rows, starts, starts + 1);
    });
#if CUB_VERSION >= 300200
  auto any_order = cuda::execution::require(cuda::execution::determinism::not_guaranteed, cuda::execution::output_ordering::unsorted);
  if (job.what == "top" && rows == 1)
    report_cub(job, [] {}, [&](void* t, size_t& bytes) {
      return cub::DeviceTopK::MaxPairs(t, bytes, keys.data, sorted.data, thrust::counting_iterator<uint32_t>(0), moved.data, len, std::stoi(job.detail), any_order);
    }, " unsorted");
#endif
}

template <class T> void sort(const Job& job, int len) {
  Array<T> keys(len), sorted(len);
  auto refill = [&] { fill(keys.data, len, job.detail); };
  report_cub(job, refill, [&](void* t, size_t& bytes) { return cub::DeviceRadixSort::SortKeys(t, bytes, keys.data, sorted.data, len); });
  PoolAllocator pool;
  job.report("Thrust" + VERSION, refill, [&] { thrust::sort(thrust::cuda::par_nosync(pool), keys.data, keys.data + len); });
}

#include "formulas.cuh"

int main(int count, char** arguments) {
  cudaMemPool_t pool;
  uint64_t keep = UINT64_MAX;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
  for (int i = 1; i < count; i++) {
    Job job{arguments[i]};
    std::istringstream(job.line) >> job.what >> job.type >> job.shape >> job.detail;
    int len = 0, columns = 0;
    sscanf(job.shape.c_str(), "%d,%d", &len, &columns);
    if (job.detail == "stored" || job.detail == "summed") formulas(job, len);
    else if (job.what == "sort" && job.type == "u32") sort<uint32_t>(job, len);
    else if (job.what == "sort" && job.type == "u64") sort<uint64_t>(job, len);
    else if (job.what == "sort" && job.type == "f32") sort<float>(job, len);
    else if (job.what == "sort" && job.type == "f64") sort<double>(job, len);
    else if (job.what == "pairs" || job.what == "compare") sort_more(job, len);
    else if (job.what == "rows" || job.what == "ranks" || job.what == "top") sort_rows(job, len, columns);
    else if (job.type == "f32" && job.detail.empty()) stream(job, len);
  }
}
