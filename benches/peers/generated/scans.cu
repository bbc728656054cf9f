// Scans: of everything, of rows and by key.
#include <cub/device/device_scan.cuh>
#if CUB_VERSION >= 300300
#include <cub/device/device_segmented_scan.cuh>
#endif

#include "job.cuh"

// Calls `work` with the output of a sum, which may be narrow, and its operator.
template <class T, class Work> void with_sum(const Job& job, Work work) {
  using Narrow = std::conditional_t<std::is_integral_v<T> && sizeof(T) <= 4, std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>, Wide<T>>;
  const Array& out = job.arrays.back();
  if (out.type == NAME<Wide<T>>) work(out.as<Wide<T>>(), cuda::std::plus<Wide<T>>{});
  else work(out.as<Narrow>(), cuda::std::plus<Narrow>{});
}

template <class T> void whole(Job& job, T* x, int len) {
  if (job.words[1] == "max") return job.cub(CALL(cub::DeviceScan::InclusiveScan, x, job.arrays[1].as<T>(), cuda::maximum<>{}, len));
  with_sum<T>(job, [&](auto* out, auto op) {
    if (job.words[1] == "exclusive") job.cub(CALL(cub::DeviceScan::ExclusiveScan, x, out, op, ELEMENT(out)(0), len));
    else job.cub(CALL(cub::DeviceScan::InclusiveScan, x, out, op, len));
  });
}

// A scan by key adds up in the type that its input gives.
template <class T, class Keys> void by_key(Job& job, T* x, Keys keys, const char* form) {
  with_sum<T>(job, [&](auto* out, auto op) {
    job.cub(CALL(cub::DeviceScan::InclusiveScanByKey, keys, widened<ELEMENT(out)>(x), out, op, job.arrays[0].len), form);
  });
}

template <class T> void rows(Job& job, T* x, int count, int len) {
  by_key(job, x, sequence(Over{len}), " by key");
#if CUB_VERSION >= 300300
  auto starts = sequence(Times{len});
  with_sum<T>(job, [&](auto* out, auto op) {
    job.cub(CALL(cub::DeviceSegmentedScan::InclusiveSegmentedScan, widened<ELEMENT(out)>(x), out, starts, starts + 1, count, op), " segmented");
  });
#endif
}

void scans(Job& job) {
  if (job.words[0] == "scan" && job.number(4) == 1)
    any_type(job.arrays[0], [&](auto* x) { job.number(2) == 1 ? whole(job, x, job.number(3)) : rows(job, x, job.number(2), job.number(3)); });
  if (job.words[0] == "scan_by_key")
    any_type(job.arrays[0], [&](auto* x) { typed<int32_t, uint64_t>(job.arrays[1], [&](auto* keys) { by_key(job, x, keys, ""); }); });
}
