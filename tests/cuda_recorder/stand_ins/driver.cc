// libcuda: the log, the devices, each thread's current context, and device memory.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

#include "recorder.h"

namespace {

struct Block {
  size_t bytes;
  int device;
};

// Never destroyed, since ONNX Runtime frees memory while the process exits.
auto& blocks = *new std::map<const char*, Block>;
auto& used = *new std::map<int, size_t>;
std::mutex mutex;
pid_t initialized_in = 0;

// There are only primary contexts. That of device N is the handle N + 1, and 0 is none.
constexpr int kMaxDepth = 16;
thread_local long contexts[kMaxDepth];
thread_local int depth = 0;

// As on a GPU, calls fail before cuInit, and in a child forked after it.
int ready() { return initialized_in == getpid() ? kSuccess : kNotInitialized; }

int check_device(int device) {
  if (int status = ready()) return status;
  return device >= 0 && device < recorder::setting("GPUS") ? kSuccess : kInvalidDevice;
}

int check_context() {
  if (int status = ready()) return status;
  return contexts[depth] ? kSuccess : kInvalidContext;
}

size_t capacity() { return size_t(recorder::setting("MEMORY")) << 20; }

// Makes `context` current at `new_depth` of the thread's stack.
int switch_to(long context, int new_depth) {
  if (int status = context ? check_device(context - 1) : ready()) return status;
  if (new_depth < 0 || new_depth >= kMaxDepth) return kInvalidContext;
  int before = recorder::current_device();
  depth = new_depth;
  contexts[depth] = context;
  if (recorder::current_device() != before) recorder::log("setdevice from=%d", before);
  return kSuccess;
}

struct Error {
  int status;
  const char *name, *text;
};

const Error& find_error(int status) {
  static const Error unknown = {-1, "cudaErrorUnknown", "unknown error"};
  static const Error errors[] = {
      {kSuccess, "cudaSuccess", "no error"},
      {kOutOfMemory, "cudaErrorMemoryAllocation", "out of memory"},
      {kNotInitialized, "cudaErrorInitializationError", "initialization error"},
      {kInvalidConfiguration, "cudaErrorInvalidConfiguration", "invalid configuration argument"},
      {kOldDriver, "cudaErrorInsufficientDriver",
       "CUDA driver version is insufficient for CUDA runtime version"},
      {kNoDevice, "cudaErrorNoDevice", "no CUDA-capable device is detected"},
      {kInvalidDevice, "cudaErrorInvalidDevice", "invalid device ordinal"},
      {kInvalidContext, "cudaErrorDeviceUninitialized", "invalid device context"},
      {kNoKernelImage, "cudaErrorNoKernelImageForDevice",
       "no kernel image is available for execution on the device"},
  };
  for (const Error& error : errors) {
    if (error.status == status) return error;
  }
  return unknown;
}

// Writes a call's result only if the call succeeds.
template <typename T, typename Value>
int answer(int status, T* result, Value value) {
  if (status == kSuccess) *result = value;
  return status;
}

}  // namespace

namespace recorder {

thread_local bool capturing = false;

void log(const char* format, ...) {
  static int file = open(getenv("CUDA_RECORDER_LOG"), O_WRONLY | O_APPEND | O_CLOEXEC);
  char event[2048];
  va_list values;
  va_start(values, format);
  vsnprintf(event, sizeof event, format, values);
  va_end(values);
  // One write for each line, so that threads and processes do not mix theirs.
  dprintf(file, "%s dev=%d%s\n", event, current_device(), capturing ? " capture=1" : "");
}

long setting(const char* name) {
  const char* value = getenv((std::string("CUDA_RECORDER_") + name).c_str());
  return value ? atol(value) : 0;
}

int attribute(int which) {
  int capability = setting("CAPABILITY");
  switch (which) {
    case kMaxThreadsPerBlock: return 1024;
    case 2 ... 3: return 1024;   // a block's x and y
    case 4: return 64;           // a block's z
    case 5: return 2147483647;   // a grid's x
    case 6 ... 7: return 65535;  // a grid's y and z
    case kSharedMemoryPerBlock: return 48 << 10;
    case kWarpSize: return 32;
    case kRegistersPerBlock: return 65536;
    case kMultiprocessors: return 132;
    case kThreadsPerMultiprocessor: return 2048;
    case kCapabilityMajor: return capability / 10;
    case kCapabilityMinor: return capability % 10;
    case kSharedMemoryPerMultiprocessor:
    case kSharedMemoryOptIn:
      if (capability < 80) return 64 << 10;
      if (capability == 80) return 163 << 10;
      return capability == 90 || capability == 100 ? 227 << 10 : 99 << 10;
    default: return 1;
  }
}

const char* error_name(int status) { return find_error(status).name; }
const char* error_text(int status) { return find_error(status).text; }

int initialize(const char* caller) {
  std::lock_guard lock(mutex);
  if (!initialized_in) {
    log("cuInit by=%s", caller);
    if (setting("GPUS") == 0) return kNoDevice;
    initialized_in = getpid();
  }
  return ready();
}

int current_device() { return contexts[depth] ? contexts[depth] - 1 : 0; }

int select_device(int device) { return device < 0 ? kInvalidDevice : switch_to(device + 1, depth); }

bool is_device_memory(const void* start, size_t bytes) {
  std::lock_guard lock(mutex);
  auto first = static_cast<const char*>(start);
  auto block = blocks.upper_bound(first);
  if (block == blocks.begin()) return false;
  --block;
  return first + bytes <= block->first + block->second.bytes;
}

int copy(const char* event, void* to, const void* from, size_t bytes, void* stream) {
  bool to_device = is_device_memory(to), from_device = is_device_memory(from);
  if ((to_device && !is_device_memory(to, bytes)) ||
      (from_device && !is_device_memory(from, bytes))) {
    log("outofbounds to=%p from=%p bytes=%zu", to, from, bytes);
  }
  // Device memory holds nothing, so what is read from it is zeros.
  if (!to_device) from_device ? memset(to, 0, bytes) : memmove(to, from, bytes);
  log("%s kind=%c2%c to=%p bytes=%zu stream=%#lx", event, from_device ? 'D' : 'H',
      to_device ? 'D' : 'H', to, bytes, long(stream));
  return kSuccess;
}

}  // namespace recorder

using namespace recorder;

// These three need no cuInit.
API int cuDriverGetVersion(int* version) { return answer(kSuccess, version, setting("DRIVER")); }
API int cuGetErrorName(int status, const char** name) {
  return answer(kSuccess, name, error_name(status));
}
API int cuGetErrorString(int status, const char** text) {
  return answer(kSuccess, text, error_text(status));
}

API int cuInit(unsigned) { return initialize("driver"); }

// Devices.

API int cuDeviceGetCount(int* count) { return answer(ready(), count, setting("GPUS")); }
API int cuDeviceGet(int* device, int index) { return answer(check_device(index), device, index); }

API int cuDeviceGetName(char* name, int length, int device) {
  if (int status = check_device(device)) return status;
  snprintf(name, length, "Recorded GPU %d", device);
  return kSuccess;
}

API int cuDeviceGetAttribute(int* value, int which, int device) {
  return answer(check_device(device), value, attribute(which));
}

API int cuDeviceComputeCapability(int* major, int* minor, int device) {
  cuDeviceGetAttribute(major, kCapabilityMajor, device);
  return cuDeviceGetAttribute(minor, kCapabilityMinor, device);
}

API int cuDeviceTotalMem_v2(size_t* bytes, int device) {
  return answer(check_device(device), bytes, capacity());
}

// Contexts. cudaSetDevice and cudaGetDevice work on the same stack.

API int cuDevicePrimaryCtxRetain(long* context, int device) {
  return answer(check_device(device), context, device + 1);
}

API int cuDevicePrimaryCtxRelease_v2(int device) { return check_device(device); }
API int cuCtxGetCurrent(long* context) { return answer(ready(), context, contexts[depth]); }
API int cuCtxGetDevice(int* device) { return answer(check_context(), device, current_device()); }
API int cuCtxSetCurrent(long context) { return switch_to(context, depth); }
API int cuCtxPushCurrent_v2(long context) { return switch_to(context, depth + 1); }

API int cuCtxPopCurrent_v2(long* context) {
  if (int status = check_context()) return status;
  if (context) *context = contexts[depth];
  return depth ? switch_to(contexts[depth - 1], depth - 1) : switch_to(0, 0);
}

// Waits.

API int cuCtxSynchronize() {
  if (int status = check_context()) return status;
  log("devicesync");
  return kSuccess;
}

API int cuStreamSynchronize(void* stream) {
  if (int status = check_context()) return status;
  log("streamsync stream=%#lx", long(stream));
  return kSuccess;
}

// Memory. It is address space without access, so it costs nothing, and a host read crashes.

constexpr size_t kGap = 4096;  // keeps one block's end apart from the next one's start

API int cuMemAlloc_v2(void** address, size_t bytes) {
  if (int status = check_context()) return status;
  std::lock_guard lock(mutex);
  size_t& total = used[current_device()];
  if (bytes > capacity() - total) {
    log("outofmemory bytes=%zu used=%zu", bytes, total);
    return kOutOfMemory;
  }
  *address = mmap(nullptr, bytes + kGap, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (*address == MAP_FAILED) return kOutOfMemory;
  blocks[static_cast<char*>(*address)] = {bytes, current_device()};
  total += bytes;
  log("malloc address=%p bytes=%zu used=%zu", *address, bytes, total);
  return kSuccess;
}

API int cuMemFree_v2(void* address) {
  std::lock_guard lock(mutex);
  if (auto node = blocks.extract(static_cast<char*>(address))) {
    auto [bytes, device] = node.mapped();
    used[device] -= bytes;
    munmap(address, bytes + kGap);
    log("free address=%p bytes=%zu used=%zu", address, bytes, used[device]);
  }
  return kSuccess;
}

API int cuMemcpy(void* to, const void* from, size_t bytes) {
  if (int status = check_context()) return status;
  return copy("memcpy", to, from, bytes, nullptr);
}

API int cuMemGetInfo_v2(size_t* free, size_t* total) {
  std::lock_guard lock(mutex);
  answer(check_context(), total, capacity());
  return answer(check_context(), free, capacity() - used[current_device()]);
}
