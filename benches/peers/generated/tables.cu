// Groups, joins, set operations, medians and sampling: a sort, and then a reduction or a search.
#include <thrust/binary_search.h>
#include <thrust/gather.h>
#include <thrust/sequence.h>
#include <thrust/set_operations.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "job.cuh"

// One of several calls of CUB in a row. Its scratch comes from the pool.
template <class Call> void run(Call call) {
  size_t bytes = 0;
  check(call(nullptr, bytes));
  Scratch<char> scratch(bytes);
  check(call(scratch.data, bytes));
}

template <class Work> void each(int len, Work work) { thrust::for_each_n(pooled(), thrust::counting_iterator<int>(0), len, work); }

// Keys in order, with their rows. The numbers of the rows exist beforehand.
template <class K> struct Sorted {
  int len;
  Scratch<K> keys;
  Scratch<uint32_t> numbers, rows;
  explicit Sorted(int len) : len(len), keys(len), numbers(len), rows(len) { thrust::sequence(pooled(), numbers.data, numbers.data + len); }
  void sort(K* x) { run(CALL(cub::DeviceRadixSort::SortPairs, x, keys.data, numbers.data, rows.data, len)); }
};

template <class K, class V> void group(Job& job, K* x, V* values, int len) {
  Scratch<K> keys(len);
  Scratch<V> moved(len);
  Scratch<int> count(1);
  job.offer("CUB", [&] {
    run(CALL(cub::DeviceRadixSort::SortPairs, x, keys.data, values, moved.data, len));
    run(CALL(cub::DeviceReduce::ReduceByKey, keys.data, job.arrays[2].as<K>(), widened<Wide<V>>(moved.data), job.arrays[3].as<Wide<V>>(),
             count.data, cuda::std::plus<>(), len));
  });
}

// Finds each left key's run among the right ones. A run's end is near its start, so it is found by stepping.
struct FindRun {
  uint64_t *left, *right;
  int others;
  uint32_t *starts, *counts;
  __device__ void operator()(int i) const {
    uint64_t key = left[i];
    int start = thrust::lower_bound(thrust::seq, right, right + others, key) - right, end = start;
    while (end < others && right[end] == key) end++;
    starts[i] = start, counts[i] = end - start;
  }
};

struct WritePairs {
  uint32_t *left_rows, *right_rows, *starts, *counts, *offsets;
  uint64_t *lefts, *rights;
  __device__ void operator()(int i) const {
    for (uint32_t k = 0; k < counts[i]; k++) lefts[offsets[i] + k] = left_rows ? left_rows[i] : i, rights[offsets[i] + k] = right_rows[starts[i] + k];
  }
};

void join(Job& job, uint64_t* x, int len, uint64_t* y, int others) {
  Sorted<uint64_t> left(len), right(others);
  if (job.words[0] == "is_in") {
    return job.offer("CUB", [&] {
      run(CALL(cub::DeviceRadixSort::SortKeys, y, right.keys.data, others));
      thrust::binary_search(pooled(), right.keys.data, right.keys.data + others, x, x + len, job.arrays[2].as<uint8_t>());
    });
  }
  Scratch<uint32_t> starts(len), counts(len + 1), offsets(len + 1);
  uint64_t *lefts = job.arrays[2].as<uint64_t>(), *rights = job.arrays[3].as<uint64_t>();
  auto work = [&](bool sorts_both) {
    right.sort(y);
    if (sorts_both) left.sort(x);
    each(len, FindRun{sorts_both ? left.keys.data : x, right.keys.data, others, starts.data, counts.data});
    run(CALL(cub::DeviceScan::ExclusiveSum, counts.data, offsets.data, len + 1));
    each(len, WritePairs{sorts_both ? left.rows.data : nullptr, right.rows.data, starts.data, counts.data, offsets.data, lefts, rights});
  };
  job.offer("CUB", [&] { work(false); });
  // These pairs are in the order of their keys. Putting them in ours is not timed.
  job.offer("CUB with both sorted", [&] { work(true); }, [&] {
    int total;
    check(cudaMemcpy(&total, offsets.data + len, sizeof total, cudaMemcpyDefault));
    Scratch<uint64_t> a(total), b(total);
    run(CALL(cub::DeviceRadixSort::SortPairs, lefts, a.data, rights, b.data, total));
    check(cudaMemcpy(lefts, a.data, 8 * size_t(total), cudaMemcpyDefault));
    check(cudaMemcpy(rights, b.data, 8 * size_t(total), cudaMemcpyDefault));
  });
}

template <class K> void set(Job& job, K* x, int len) {
  K *y = job.arrays[1].as<K>(), *end = y + job.arrays[1].len, *out = job.arrays[2].as<K>();
  job.offer("Thrust", [&] {
    if (job.words[1] == "intersection") thrust::set_intersection(pooled(), x, x + len, y, end, out);
    if (job.words[1] == "union") thrust::set_union(pooled(), x, x + len, y, end, out);
    if (job.words[1] == "difference") thrust::set_difference(pooled(), x, x + len, y, end, out);
    if (job.words[1] == "symmetric_difference") thrust::set_symmetric_difference(pooled(), x, x + len, y, end, out);
  });
}

// A stable sort by each column, from the last. Widening the result is not timed.
template <class K> void lexsort(Job& job, K* x, int len) {
  Sorted<float> last(len);
  Scratch<K> picked(len), keys(len);
  Scratch<uint32_t> order(len);
  job.offer("CUB", [&] {
    last.sort(job.arrays[1].as<float>());
    thrust::gather(pooled(), last.rows.data, last.rows.data + len, x, picked.data);
    run(CALL(cub::DeviceRadixSort::SortPairs, picked.data, keys.data, last.rows.data, order.data, len));
  }, [&] { thrust::transform(pooled(), order.data, order.data + len, job.arrays[2].as<uint64_t>(), As<uint64_t>{}); });
}

template <class T, class Real> struct Middle {
  T* sorted;
  Real* out;
  int len;
  __device__ void operator()(int row) const { out[row] = Real(sorted[row * len + len / 2]); }
};

// Only the sort is timed, here and for a sample.
template <class T> void median(Job& job, T* x, int all) {
  using Real = std::conditional_t<sizeof(T) == 8, double, float>;
  int rows = job.number(1), len = job.number(2);
  Scratch<T> sorted(all);
  auto starts = sequence(Times{len});
  auto finish = [&] { each(rows, Middle<T, Real>{sorted.data, job.arrays[1].as<Real>(), len}); };
  if (rows == 1) return job.cub(CALL(cub::DeviceRadixSort::SortKeys, x, sorted.data, all), "", finish);
  job.cub(CALL(cub::DeviceSegmentedSort::SortKeys, x, sorted.data, all, rows, starts, starts + 1), "", finish);
}

template <class T> void sample(Job& job, T* x, int all) {
  int rows = job.number(1);
  Sorted<T> sorted(all);
  auto starts = sequence(Times{job.number(2)});
  T* keys = sorted.keys.data;
  uint32_t *numbers = sorted.numbers.data, *order = sorted.rows.data;
  if (rows == 1) return job.cub(CALL(cub::DeviceRadixSort::SortPairs, x, keys, numbers, order, all));
  job.cub(CALL(cub::DeviceSegmentedRadixSort::SortPairs, x, keys, numbers, order, all, rows, starts, starts + 1));
}

void tables(Job& job) {
  const std::string& what = job.words[0];
  const std::vector<Array>& arrays = job.arrays;
  int len = arrays[0].len;
  typed<int32_t, uint64_t>(arrays[0], [&](auto* x) {
    if (what == "group") typed<int32_t, float, double>(arrays[1], [&](auto* values) { group(job, x, values, len); });
    if (what == "set") set(job, x, len);
    if (what == "lexsort") lexsort(job, x, len);
  });
  if (what == "join" || what == "is_in") join(job, arrays[0].as<uint64_t>(), len, arrays[1].as<uint64_t>(), arrays[1].len);
  if (what == "median") typed<__nv_bfloat16, float, uint64_t, double>(arrays[0], [&](auto* x) { median(job, x, len); });
  if (what == "sample") typed<__nv_bfloat16, float>(arrays[0], [&](auto* x) { sample(job, x, len); });
}
