// What the stand-ins share. driver.cc defines it, and the other libraries link to that one.
// NVIDIA's headers are not needed: a handle is a pointer, and a status or an enum is an int.
#pragma once

#include <cstddef>

#define API extern "C"

// The driver and the runtime use the same numbers for these.
enum Status {
  kSuccess = 0,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kInvalidConfiguration = 9,
  kOldDriver = 35,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kNoKernelImage = 209,
};

// Attribute numbers, also common to both.
enum Attribute {
  kMaxThreadsPerBlock = 1,
  kSharedMemoryPerBlock = 8,
  kWarpSize = 10,
  kRegistersPerBlock = 12,
  kMultiprocessors = 16,
  kThreadsPerMultiprocessor = 39,
  kCapabilityMajor = 75,
  kCapabilityMinor = 76,
  kSharedMemoryPerMultiprocessor = 81,
  kSharedMemoryOptIn = 97,
};

namespace recorder {

// Appends a line to the log, ending it with the thread's current device.
void log(const char* format, ...) __attribute__((format(printf, 1, 2)));
// A field of `Machine`, which passes NAME in the variable CUDA_RECORDER_NAME.
long setting(const char* name);
int attribute(int which);
const char* error_name(int status);
const char* error_text(int status);

int initialize(const char* caller);
int current_device();
int select_device(int device);
bool is_device_memory(const void* start, size_t bytes = 0);
int copy(const char* event, void* to, const void* from, size_t bytes, void* stream);
extern thread_local bool capturing;

}  // namespace recorder

// The driver's calls on which the runtime is built.
API int cuCtxGetDevice(int* device);
API int cuCtxSynchronize();
API int cuStreamSynchronize(void* stream);
API int cuDeviceGetName(char* name, int length, int device);
API int cuMemAlloc_v2(void** address, size_t bytes);
API int cuMemFree_v2(void* address);
API int cuMemGetInfo_v2(size_t* free, size_t* total);
