// Reductions by key, run lengths and histograms.
#include <thrust/copy.h>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>

#include "job.cuh"

// CUB counts in 32 bits, which is less work than the 64 of some jobs.
template <class Input> void histogram(Job& job, Input x, int len, int bins) {
  using T = typename cuda::std::iterator_traits<Input>::value_type;
  using Level = std::conditional_t<!std::is_integral_v<T>, T, std::conditional_t<sizeof(T) <= 4, int, int64_t>>;
  Scratch<uint32_t> counts(bins);
  auto level = [&](int word) { return Level(double(job.number(word))); };
  auto finish = [&] { index_type(job.arrays[1], [&](auto* out) { thrust::copy_n(pooled(), counts.data, bins, out); }); };
  job.cub(CALL(cub::DeviceHistogram::HistogramEven, x, counts.data, bins + 1, level(1), level(2), len), "", finish);
}

void groups(Job& job) {
  const std::vector<Array>& arrays = job.arrays;
  int len = arrays[0].len;
  uint64_t* count = arrays.back().as<uint64_t>();
  if (job.words[0] == "histogram")
    some_type(arrays[0], [&](auto* x) {
      // CUB counts nothing among bf16s, and no i16 that is more than 32,767 above the lowest level, unless they are widened.
      if constexpr (std::is_same_v<ELEMENT(x), __nv_bfloat16>) histogram(job, widened<float>(x), len, arrays[1].len);
      else if (std::is_same_v<ELEMENT(x), int16_t> && job.number(2) - job.number(1) > INT16_MAX)
        histogram(job, widened<int>(arrays[0].as<int16_t>()), len, arrays[1].len);
      else histogram(job, x, len, arrays[1].len);
    });
  if (job.words[0] == "run_lengths")
    some_type(arrays[0], [&](auto* keys) {
      job.cub(CALL(cub::DeviceRunLengthEncode::Encode, keys, arrays[1].as<ELEMENT(keys)>(), arrays[2].as<uint32_t>(), count, len));
    });
  if (job.words[0] == "reduce_by_key")
    some_type(arrays[0], [&](auto* x) {
      using Sum = Wide<ELEMENT(x)>;
      typed<int32_t, uint64_t>(arrays[1], [&](auto* keys) {
        job.cub(CALL(cub::DeviceReduce::ReduceByKey, keys, arrays[2].as<ELEMENT(keys)>(), x, arrays[3].as<Sum>(), count, cuda::std::plus<Sum>{}, len));
      });
    });
}
