// Times CUB, Thrust or RAFT on the benchmark's own arrays. ../../generated/peers.rs has the protocol.
#include <iostream>
#include <sstream>

#include "job.cuh"

#ifndef FAMILIES
#define FAMILIES reductions, scans, selections, groups, moves, sorts, top, tables
#endif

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
    size_t end = 0;
    for (size_t offset; text >> array.type >> offset >> array.len; job.arrays.push_back(array)) {
      array.data = (char*)offset;
      end = offset + size_t(array.len) * std::stoi(array.type.substr(array.type.find_first_of("1368"))) / 8;
    }
    {
      // Memory of another process can be mapped in small pages, which are slow, so the job runs on a copy.
      Scratch<char> own(end);
      for (Array& array : job.arrays) array.data = own.data + size_t(array.data);
      check(cudaMemcpy(own.data, arena, end, cudaMemcpyDefault));
      for (auto family : {FAMILIES}) family(job);
      if (job.skips < 0) check(cudaMemcpy(arena, own.data, end, cudaMemcpyDefault));
    }
    check(cudaDeviceSynchronize());
    if (job.skips < 0) continue;
    check(cudaMemPoolTrimTo(pool, 1 << 30));
    puts("none");
  }
}
