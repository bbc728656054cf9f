// Sorts: of keys, of pairs and of segments. An argsort is a sort of pairs whose values count up.
#include <thrust/sequence.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "job.cuh"

template <class T, class V> void pairs(Job& job, T* x, V* values, int len) {
  T* sorted = job.arrays[2].as<T>();
  V* moved = job.arrays[3].as<V>();
  job.cub(CALL(cub::DeviceRadixSort::SortPairs, x, sorted, values, moved, len));
}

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
  if (what == "pairs") typed<uint32_t>(arrays[1], [&](auto* values) { pairs(job, x, values, len); });
  if (what == "argsort") {
    Scratch<T> keys(len);
    Scratch<uint32_t> indices(len);
    thrust::sequence(pooled(), indices.data, indices.data + len);
    job.cub(CALL(cub::DeviceRadixSort::SortPairs, x, keys.data, indices.data, arrays[1].as<uint32_t>(), len), " pairs");
  }
}

template <class T> void segments(Job& job, T* x, int len) {
  const std::vector<Array>& arrays = job.arrays;
  uint32_t* starts = arrays[1].as<uint32_t>();
  int count = arrays[1].len - 1;
  // The radix sort gives every segment a block, so it is a rival only where they are long or few.
  bool may_win = len / count >= 100 || count < 10000;
  if (arrays.size() == 3) {
    T* sorted = arrays[2].as<T>();
    job.cub(CALL(cub::DeviceSegmentedSort::SortKeys, x, sorted, len, count, starts, starts + 1));
    if (may_win) job.cub(CALL(cub::DeviceSegmentedRadixSort::SortKeys, x, sorted, len, count, starts, starts + 1), " radix");
    return;
  }
  T* sorted = arrays[3].as<T>();
  uint32_t *values = arrays[2].as<uint32_t>(), *moved = arrays[4].as<uint32_t>();
  job.cub(CALL(cub::DeviceSegmentedSort::StableSortPairs, x, sorted, values, moved, len, count, starts, starts + 1));
  if (may_win)
    job.cub(CALL(cub::DeviceSegmentedRadixSort::SortPairs, x, sorted, values, moved, len, count, starts, starts + 1), " radix");
}

void sorts(Job& job) {
  const std::vector<Array>& arrays = job.arrays;
  some_type(arrays[0], [&](auto* x) { sort(job, x, arrays[0].len); });
  if (job.words[0] == "pairs" && arrays[1].type == NAME<uint64_t>)
    typed<float, uint64_t, double>(arrays[0], [&](auto* x) { pairs(job, x, arrays[1].as<uint64_t>(), arrays[0].len); });
  if (job.words[0] == "sort_segments") typed<int16_t, float, uint64_t>(arrays[0], [&](auto* x) { segments(job, x, arrays[0].len); });
}
