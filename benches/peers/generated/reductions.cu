// Reductions: of everything, of rows and of segments.
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "job.cuh"

struct Key { template <class Pair> __device__ uint64_t operator()(Pair pair) const { return pair.key; } };

// Calls `work` with the output, the operator and its identity, for a sum or a maximum.
template <class T, class Work> void with_op(const Job& job, Work work) {
  const Array& out = job.arrays.back();
  if (job.words[1] == "sum") work(out.as<Wide<T>>(), cuda::std::plus<Wide<T>>{}, Wide<T>(0));
  if (job.words[1] == "max") work(out.as<T>(), cuda::maximum<>{}, lowest<T>());
}

template <class T> void reduce_all(Job& job, T* x, int len) {
  with_op<T>(job, [&](auto* out, auto op, auto identity) { job.cub(CALL(cub::DeviceReduce::Reduce, x, out, len, op, identity)); });
  Scratch<T> best(1);
  if (job.words[1] == "argmax") job.cub(CALL(cub::DeviceReduce::ArgMax, x, best.data, job.arrays[1].as<int64_t>(), len));
}

template <class T> void reduce_rows(Job& job, T* x, int count, int len) {
  auto starts = sequence(Times{len});
  with_op<T>(job, [&](auto* out, auto op, auto identity) {
#if CUB_VERSION >= 300100
    job.cub(CALL(cub::DeviceSegmentedReduce::Reduce, x, out, count, len, op, identity));
#else
    job.cub(CALL(cub::DeviceSegmentedReduce::Reduce, x, out, count, starts, starts + 1, op, identity));
#endif
  });
  if (job.words[1] != "argmax") return;
  Scratch<cub::KeyValuePair<int, T>> best(count);
  auto finish = [&] { thrust::transform(pooled(), best.data, best.data + count, job.arrays[1].as<uint64_t>(), Key{}); };
  job.cub(CALL(cub::DeviceSegmentedReduce::ArgMax, x, best.data, count, starts, starts + 1), "", finish);
}

void reductions(Job& job) {
  if (job.words[0] == "reduce" && job.number(4) == 1)
    any_type(job.arrays[0], [&](auto* x) { job.number(2) == 1 ? reduce_all(job, x, job.number(3)) : reduce_rows(job, x, job.number(2), job.number(3)); });
  if (job.words[0] == "segments")
    any_type(job.arrays[0], [&](auto* x) {
      index_type(job.arrays[1], [&](auto* starts) {
        with_op<ELEMENT(x)>(job, [&](auto* out, auto op, auto identity) {
          job.cub(CALL(cub::DeviceSegmentedReduce::Reduce, x, out, job.arrays[2].len, starts, starts + 1, op, identity));
        });
      });
    });
}
