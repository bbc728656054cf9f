// CUB's top-k of one row, which the newest CUB has. Its results are in no order, so a sort follows.
#include "job.cuh"

#if CUB_VERSION < 300200
void top(Job&) {}
#else
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_topk.cuh>

void top(Job& job) {
  if (job.words[0] != "top" || job.number(1) != 1) return;
  int len = job.number(2), k = job.number(3);
  auto any_order = cuda::execution::require(cuda::execution::determinism::not_guaranteed, cuda::execution::output_ordering::unsorted);
  typed<__nv_bfloat16, int32_t, float, double>(job.arrays[0], [&](auto* x) {
    using T = ELEMENT(x);
    Scratch<T> keys(k);
    Scratch<uint32_t> indices(k);
    thrust::counting_iterator<uint32_t> places(0);
    auto select = CALL(cub::DeviceTopK::MaxPairs, x, keys.data, places, indices.data, len, k, any_order);
    auto sort = CALL(cub::DeviceRadixSort::SortPairsDescending, keys.data, job.arrays[1].as<T>(), indices.data,
                     job.arrays[2].as<uint32_t>(), k);
    job.cub([&](void* scratch, size_t& bytes) {
      size_t first = bytes, second = bytes;
      check(select(scratch, first));
      check(sort(scratch, second));
      bytes = std::max(first, second);
      return cudaSuccess;
    });
  });
}
#endif
