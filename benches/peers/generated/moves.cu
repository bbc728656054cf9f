// Maps, gathers, scatters, searches and merges.
#include <thrust/binary_search.h>
#include <thrust/gather.h>
#include <thrust/scatter.h>

#include <cub/device/device_merge.cuh>
#include <cub/device/device_transform.cuh>

#include "job.cuh"

template <class T> void move(Job& job, T* x) {
  const std::string& what = job.words[0];
  const Array &first = job.arrays[0], &second = job.arrays[1], &out = job.arrays[2];
  T* y = second.as<T>();
  if (what == "merge") job.cub(CALL(cub::DeviceMerge::MergeKeys, x, first.len, y, second.len, out.as<T>()));
  if (what == "search")
    index_type(out, [&](auto* places) {
      if (job.words[1] == "left") job.offer("Thrust", [&] { thrust::lower_bound(pooled(), x, x + first.len, y, y + second.len, places); });
      else job.offer("Thrust", [&] { thrust::upper_bound(pooled(), x, x + first.len, y, y + second.len, places); });
    });
  if ((what == "gather" || what == "scatter") && job.number(1) == 1)
    index_type(second, [&](auto* picks) {
      if (what == "gather") job.offer("Thrust", [&] { thrust::gather(pooled(), picks, picks + second.len, x, out.as<T>()); });
      else job.offer("Thrust", [&] { thrust::scatter(pooled(), x, x + first.len, picks, out.as<T>()); });
    });
}

void moves(Job& job) {
  some_type(job.arrays[0], [&](auto* x) { if (job.arrays.size() == 3) move(job, x); });
  if (job.words[0] == "add")
    any_type(job.arrays[0], [&](auto* x) {
      using T = ELEMENT(x);
      auto inputs = cuda::std::make_tuple(x, job.arrays[1].as<T>());
      job.offer("CUB", [&] { check(cub::DeviceTransform::Transform(inputs, job.arrays[2].as<T>(), job.arrays[2].len, cuda::std::plus<T>{})); });
    });
}
