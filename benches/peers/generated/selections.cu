// Selections, partitions and distinct keys.
#include <thrust/copy.h>
#include <thrust/iterator/reverse_iterator.h>

#include <cub/device/device_partition.cuh>
#include <cub/device/device_select.cuh>

#include "job.cuh"

template <class T> struct Below { T limit; __device__ bool operator()(T x) const { return x < limit; } };
struct Nonzero { template <class T> __host__ __device__ bool operator()(T x) const { return x != T(0); } };

template <class T> void select(Job& job, T* x, int len, uint64_t* count) {
  const std::string& what = job.words[0];
  T* out = job.arrays[what == "masked" ? 2 : 1].as<T>();
  if (what == "masked") job.cub(CALL(cub::DeviceSelect::Flagged, x, job.arrays[1].as<uint8_t>(), out, count, len));
  if (what == "unique") job.cub(CALL(cub::DeviceSelect::Unique, x, out, count, len));
  if (what == "select") job.cub(CALL(cub::DeviceSelect::If, x, out, count, len, Below<T>{T(float(job.number(1)))}));
  if (what == "nonzero")
    index_type(job.arrays[1], [&](auto* indices) {
      thrust::counting_iterator<ELEMENT(indices)> all(0);
      job.cub(CALL(cub::DeviceSelect::Flagged, all, thrust::make_transform_iterator(x, Nonzero{}), indices, count, len));
    });
  if (what != "partition") return;
  // CUB puts the others at the back of one output, in reverse.
  Scratch<T> both(len);
  job.cub(CALL(cub::DevicePartition::If, x, both.data, count, len, Below<T>{T(float(job.number(1)))}), "", [&] {
    uint64_t passed;
    check(cudaMemcpy(&passed, count, sizeof passed, cudaMemcpyDefault));
    check(cudaMemcpy(out, both.data, passed * sizeof(T), cudaMemcpyDefault));
    thrust::copy_n(pooled(), thrust::make_reverse_iterator(both.data + len), len - passed, job.arrays[2].as<T>());
  });
}

void selections(Job& job) {
  for (const char* what : {"masked", "unique", "select", "nonzero", "partition"})
    if (job.words[0] == what) some_type(job.arrays[0], [&](auto* x) { select(job, x, job.arrays[0].len, job.arrays.back().as<uint64_t>()); });
}
