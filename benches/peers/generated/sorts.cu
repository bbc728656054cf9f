// Sorts: of keys, of pairs and of segments. An argsort is a sort of pairs whose values count up.
#include <thrust/sequence.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "job.cuh"

template <class T> void sort(Job& job, T* x, int len) {
  const std::string& what = job.words[0];
  const std::vector<Array>& arrays = job.arrays;
  if (what == "sort") {
    job.cub(CALL(cub::DeviceRadixSort::SortKeys, x, arrays[1].as<T>(), len));
    // This form, which is Thrust's, overwrites its input and is often faster.
    Scratch<T> first(len), second(len);
    cub::DoubleBuffer<T> keys(first.data, second.data);
    auto copy = [&](T* to, T* from) { check(cudaMemcpyAsync(to, from, len * sizeof(T), cudaMemcpyDefault)); };
    job.cub(CALL(cub::DeviceRadixSort::SortKeys, keys, len), " in two buffers", [&] { copy(arrays[1].as<T>(), keys.Current()); },
            [&] { copy(keys.Current(), x); });
  }
  if (what == "pairs")
    job.cub(CALL(cub::DeviceRadixSort::SortPairs, x, arrays[2].as<T>(), arrays[1].as<uint32_t>(), arrays[3].as<uint32_t>(), len));
  if (what == "argsort") {
    Scratch<T> keys(len);
    Scratch<uint32_t> indices(len);
    thrust::sequence(pooled(), indices.data, indices.data + len);
    job.cub(CALL(cub::DeviceRadixSort::SortPairs, x, keys.data, indices.data, arrays[1].as<uint32_t>(), len), " pairs");
  }
}

void sorts(Job& job) {
  const std::vector<Array>& arrays = job.arrays;
  some_type(arrays[0], [&](auto* x) { sort(job, x, arrays[0].len); });
  if (job.words[0] == "sort_segments")
    typed<float, uint64_t>(arrays[0], [&](auto* x) {
      uint32_t* starts = arrays[1].as<uint32_t>();
      job.cub(CALL(cub::DeviceSegmentedSort::SortKeys, x, arrays[2].as<ELEMENT(x)>(), arrays[0].len, arrays[1].len - 1, starts, starts + 1));
    });
}
