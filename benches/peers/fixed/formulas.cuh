// The formulas of ../../fixed/formulas.rs, stored by DeviceTransform and summed by DeviceReduce. cub.cu includes this.
// Each timed run is queued behind another, as ours are.
#include <cuda_bf16.h>
#include <thrust/iterator/zip_iterator.h>

struct Gelu { template <class U> __device__ U operator()(U x) const { return x * U(0.5) * (erf(x * U(0.7071067811865476)) + 1); } };
struct Bits { __device__ uint8_t operator()(uint8_t x) const { return min(x >> 1 ^ x, 200); } };
struct Axpy { template <class U> __device__ U operator()(U x, U y) const { return x * 3 + y; } };
struct Length { template <class U> __device__ U operator()(U a, U b, U c) const { return sqrt(a * a + b * b) * U(0.5) + c; } };
struct Choice { template <class U> __device__ U operator()(U a, U b, U c, U d) const { return (a > b ? c : d) + a; } };
struct Products {
  template <class U> __device__ U operator()(U a, U b, U c, U d, U e, U f, U g, U h) const { return a * b + c * d + e * f + g * h; }
};

// Computes a formula in U, and gives it as a Result.
template <class Formula, class U, class Result> struct Computed {
  template <class... T> __device__ Result operator()(T... x) const { return Result(Formula{}(U(x)...)); }
};

template <class Inner, class Result> struct Unzipped {
  template <class Tuple> __device__ Result operator()(Tuple x) const { return cuda::std::apply(Inner{}, x); }
};

// Normal numbers with a deviation of 2, or any bytes.
template <class T> __global__ void formula_input(T* out, size_t len, size_t first) {
  uint64_t i = blockIdx.x * 256ull + threadIdx.x, z = mix(first + i);
  if (i >= len) return;
  if constexpr (sizeof(T) == 1) out[i] = z;
  else out[i] = T(2 * sqrtf(-2 * logf(1 - (z >> 40) / 16777216.0f)) * cospif(uint32_t(z) / 2147483648.0f));
}

template <class Formula, class T, class U, class Sum, size_t... K> void formula(const Job& job, int len, std::index_sequence<K...>) {
  Array<T> inputs[] = {Array<T>((void(K), len))...}, out(len);
  (formula_input<<<(len + 255) / 256, 256>>>(inputs[K].data, len, K * len), ...);
  if (job.detail == "stored") {
    auto columns = cuda::std::make_tuple(inputs[K].data...);
    auto store = [&] { check(cub::DeviceTransform::Transform(columns, out.data, len, Computed<Formula, U, T>{})); };
    return job.report("CUB" + VERSION, store, store);
  }
  auto sum = [&](auto input, auto op) {
    size_t bytes = 0;
    auto call = [&](void* t) { check(cub::DeviceReduce::TransformReduce(t, bytes, input, (Sum*)out.data, len, cuda::std::plus<Sum>{}, op, Sum(0))); };
    call(nullptr);
    Array<char> scratch(bytes);
    job.report("CUB" + VERSION, [&] { call(scratch.data); }, [&] { call(scratch.data); });
  };
  // CUB has vector loads only for a plain pointer.
  if constexpr (sizeof...(K) == 1) sum(inputs[0].data, Computed<Formula, U, Sum>{});
  else sum(thrust::make_zip_iterator((const T*)inputs[K].data...), Unzipped<Computed<Formula, U, Sum>, Sum>{});
}

// Elements of type T, which compute in U and add up in Sum.
template <class T, class U, class Sum> void formulas(const Job& job, int len) {
  if constexpr (sizeof(T) == 1) {
    if (job.what == "bits") formula<Bits, T, U, Sum>(job, len, std::make_index_sequence<1>{});
  } else {
    if (job.what == "gelu") formula<Gelu, T, U, Sum>(job, len, std::make_index_sequence<1>{});
    if (job.what == "length") formula<Length, T, U, Sum>(job, len, std::make_index_sequence<3>{});
  }
  if (job.what == "axpy") formula<Axpy, T, U, Sum>(job, len, std::make_index_sequence<2>{});
  if (job.what == "choice") formula<Choice, T, U, Sum>(job, len, std::make_index_sequence<4>{});
  if (job.what == "products") formula<Products, T, U, Sum>(job, len, std::make_index_sequence<8>{});
}

void formulas(const Job& job, int len) {
  if (job.type == "f32") formulas<float, float, float>(job, len);
  if (job.type == "f64") formulas<double, double, double>(job, len);
  if (job.type == "bf16") formulas<__nv_bfloat16, float, float>(job, len);
  if (job.type == "u8") formulas<uint8_t, uint8_t, uint64_t>(job, len);
}
