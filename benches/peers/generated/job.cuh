// A job of the generated benchmark, and how one way to do it is timed. ../../generated/peers.rs has the protocol.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/transform.h>

#include <algorithm>
#include <cub/version.cuh>
#include <cuda/functional>
#include <cstdio>
#include <string>
#include <vector>

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(status));
  exit(1);
}

// Memory from the default pool, for the length of a scope.
template <class T> struct Scratch {
  T* data;
  explicit Scratch(size_t len) { check(cudaMallocAsync(&data, std::max<size_t>(len, 1) * sizeof(T), 0)); }
  ~Scratch() { check(cudaFreeAsync(data, 0)); }
};

// Gives Thrust its scratch from that pool, as Warpcraft has its own.
struct Pool {
  using value_type = char;
  char* allocate(std::ptrdiff_t bytes) {
    char* memory;
    check(cudaMallocAsync(&memory, bytes, 0));
    return memory;
  }
  void deallocate(char* memory, size_t) { check(cudaFreeAsync(memory, 0)); }
};

inline auto pooled() {
  static Pool pool;
  return thrust::cuda::par_nosync(pool);
}

struct Array {
  std::string type;
  char* data;
  int len;
  template <class T> T* as() const { return reinterpret_cast<T*>(data); }
};

struct Nothing { void operator()() const {} };

struct Job {
  std::vector<std::string> words;
  std::vector<Array> arrays;
  // The ways to pass over before one is timed.
  int skips;

  int number(int word) const { return std::stoi(words[word]); }

  // One way to do the job. Neither `prepare` before each run nor `finish` after the last is timed.
  template <class Work, class Finish = Nothing, class Prepare = Nothing>
  void offer(const std::string& library, Work work, Finish finish = {}, Prepare prepare = {}) {
    if (skips-- != 0) return;
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    auto run = [&] {
      float ms;
      prepare();
      check(cudaEventRecord(start));
      work();
      check(cudaEventRecord(end));
      check(cudaEventSynchronize(end));
      check(cudaGetLastError());
      check(cudaEventElapsedTime(&ms, start, end));
      return ms;
    };
    // As in ../../generated/timing.rs.
    run();
    std::vector<float> times = {run()};
    size_t runs = std::clamp(10 / times[0], times[0] > 100 ? 1.0f : 5.0f, 301.0f);
    while (times.size() < runs) times.push_back(run());
    std::sort(times.begin(), times.end());
    finish();
    check(cudaDeviceSynchronize());
    check(cudaEventDestroy(start));
    check(cudaEventDestroy(end));
    size_t space = std::min(library.find(' '), library.size());
    std::string version = " " + std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION);
    if (library == "RAFT") version.clear();
    printf("%s\t%f\n", (library.substr(0, space) + version + library.substr(space)).c_str(), times[times.size() / 2]);
  }

  // A call of CUB, which gets its scratch ahead of time.
  template <class Call, class Finish = Nothing, class Prepare = Nothing>
  void cub(Call call, const std::string& form = "", Finish finish = {}, Prepare prepare = {}) {
    size_t bytes = 0;
    if (skips == 0) check(call(nullptr, bytes));
    Scratch<char> scratch(bytes);
    offer("CUB" + form, [&] { check(call(scratch.data, bytes)); }, finish, prepare);
  }
};

#define CALL(function, ...) [&](void* scratch, size_t& bytes) { return function(scratch, bytes, __VA_ARGS__); }

template <class T> constexpr const char* NAME = "";
#define NAMED(type, name) template <> inline constexpr const char* NAME<type> = name;
NAMED(uint8_t, "u8") NAMED(uint16_t, "u16") NAMED(uint32_t, "u32") NAMED(uint64_t, "u64")
NAMED(int8_t, "i8") NAMED(int16_t, "i16") NAMED(int32_t, "i32") NAMED(int64_t, "i64")
NAMED(__half, "f16") NAMED(__nv_bfloat16, "bf16") NAMED(float, "f32") NAMED(double, "f64")

// Calls `work` with the array's pointer, if its type is among these.
template <class... T, class Work> void typed(const Array& array, Work work) {
  ((array.type == NAME<T> ? work(array.as<T>()) : void()), ...);
}

template <class Work> void any_type(const Array& array, Work work) {
  typed<uint8_t, uint16_t, uint32_t, uint64_t, int8_t, int16_t, int32_t, int64_t, __half, __nv_bfloat16, float, double>(array, work);
}

// `Type::SOME` in ../../generated/element.rs.
template <class Work> void some_type(const Array& array, Work work) {
  typed<uint8_t, int16_t, __nv_bfloat16, int32_t, float, uint64_t, double>(array, work);
}

template <class Work> void index_type(const Array& array, Work work) { typed<uint32_t, int64_t>(array, work); }

#define ELEMENT(pointer) std::remove_pointer_t<decltype(pointer)>

// The type of Warpcraft's sums.
template <class T>
using Wide = std::conditional_t<std::is_integral_v<T>, std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>,
                                std::conditional_t<sizeof(T) == 8, double, float>>;

// The identity of a maximum.
template <class T> T lowest() {
  if constexpr (std::is_integral_v<T>) return std::numeric_limits<T>::min();
  else return T(-INFINITY);
}

template <class U> struct As { template <class T> __host__ __device__ U operator()(T x) const { return U(x); } };

template <class U, class T> auto widened(T* x) {
  if constexpr (std::is_same_v<T, U>) return x;
  else return thrust::make_transform_iterator(x, As<U>{});
}

template <class Op> auto sequence(Op op) { return thrust::make_transform_iterator(thrust::counting_iterator<int>(0), op); }

struct Times { int factor; __host__ __device__ int operator()(int i) const { return i * factor; } };
struct Over { int divisor; __host__ __device__ int operator()(int i) const { return i / divisor; } };

// Each offers its ways to do the jobs that it knows.
void reductions(Job&), scans(Job&), selections(Job&), groups(Job&), moves(Job&), sorts(Job&), top(Job&), tables(Job&), raft_top(Job&);
