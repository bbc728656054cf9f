// RAFT's top-k. It brings its own copy of CUB, so it is a program of its own.
#include <raft/core/resource/cuda_stream.hpp>
#include <raft/core/resource/device_memory_resource.hpp>
#include <raft/matrix/detail/select_k.cuh>
#include <rmm/mr/cuda_async_view_memory_resource.hpp>

#include "job.cuh"

// Work goes on the default stream, and scratch comes from the default pool.
static const raft::resources& resources() {
  static raft::resources* const all = [] {
    auto* made = new raft::resources;
    cudaMemPool_t pool;
    check(cudaDeviceGetDefaultMemPool(&pool, 0));
    rmm::mr::set_current_device_resource(rmm::mr::cuda_async_view_memory_resource(pool));
    raft::resource::set_cuda_stream(*made, cuda::stream_ref(cudaStream_t{}));
    return made;
  }();
  return *all;
}

// It gives 32-bit indices, with which it is fastest. But for a large k it sorts only as many bits of a key as an index has.
void raft_top(Job& job) {
  if (job.words[0] != "top") return;
  int rows = job.number(1), row = job.number(2), k = job.number(3);
  typed<int32_t, float, double>(job.arrays[0], [&](auto* x) {
    using T = ELEMENT(x);
    auto offer = [&](auto* indices) {
      job.offer("RAFT", [&] {
        raft::matrix::detail::select_k<T, ELEMENT(indices)>(resources(), x, nullptr, rows, row, k, job.arrays[1].as<T>(), indices, false, true);
      });
    };
    if constexpr (sizeof(T) == 8)
      if (k > 256) return offer(job.arrays[2].as<int64_t>());
    offer(job.arrays[2].as<uint32_t>());
  });
}
