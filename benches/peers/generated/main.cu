// Times CUB and Thrust on the benchmark's own arrays. ../../generated/peers.rs has the protocol.
#include <iostream>
#include <sstream>

#include "job.cuh"

int main(int count, char** arguments) {
  cudaIpcMemHandle_t handle;
  if (count != 1 + sizeof handle) return 2;
  for (size_t i = 0; i < sizeof handle; i++) handle.reserved[i] = std::stoi(arguments[1 + i]);
  void* arena;
  check(cudaIpcOpenMemHandle(&arena, handle, cudaIpcMemLazyEnablePeerAccess));
  cudaMemPool_t pool;
  uint64_t keep = UINT64_MAX;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));

  for (std::string line; std::getline(std::cin, line); fflush(stdout)) {
    Job job;
    std::istringstream text(line);
    text >> job.skips;
    for (std::string word; text >> word && word != ";";) job.words.push_back(word);
    Array array;
    for (size_t offset; text >> array.type >> offset >> array.len; job.arrays.push_back(array)) array.data = (char*)arena + offset;
    for (auto family : {reductions, scans, selections, groups, moves, sorts}) family(job);
    if (job.skips < 0) continue;
    check(cudaDeviceSynchronize());
    check(cudaMemPoolTrimTo(pool, 1 << 30));
    puts("none");
  }
}
