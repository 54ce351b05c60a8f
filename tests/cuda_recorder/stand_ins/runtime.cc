// libcudart: launches, copies, streams and graphs.
#include <cxxabi.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "recorder.h"

using namespace recorder;

struct Dim3 {
  unsigned x, y, z;
};

// The start of cudaLaunchConfig_t.
struct Launch {
  Dim3 grid, block;
  size_t shared;
  void* stream;
};

// cudaDeviceProp of CUDA 13. The fields that are skipped read as zero.
struct Properties {
  char name[256], skipped1[32];
  size_t memory, shared_per_block;
  int registers, warp;
  size_t pitch;
  int max_threads, max_block_then_grid[6];
  size_t constant_memory;
  int major, minor;
  char skipped2[16];
  int multiprocessors;
  char skipped3[216];
  int threads_per_multiprocessor;
  char skipped4[16];
  size_t shared_per_multiprocessor;
  char skipped5[40];
  size_t shared_opt_in;
  char skipped6[328];
};
static_assert(sizeof(Properties) == 1008 && offsetof(Properties, shared_opt_in) == 672);

namespace {

constexpr int kRuntimeVersion = 13000;
auto& symbols = *new std::map<const void*, const char*>;
std::atomic<long> last_handle = 0x100;
thread_local int last_error = kSuccess;
thread_local Launch pending;

int keep(int status) {
  if (status != kSuccess) last_error = status;
  return status;
}

// The runtime starts the driver at its first call, unless that is too old.
int start() {
  return keep(setting("DRIVER") < kRuntimeVersion ? kOldDriver : initialize("runtime"));
}

// A call that does work also gives the thread a context, if it has none.
int enter() {
  if (int status = start()) return status;
  return select_device(current_device());
}

int new_handle(long* handle) {
  *handle = ++last_handle;
  return kSuccess;
}

// Removes the bracketed list that ends `text`, and returns its items.
std::vector<std::string> pop_list(std::string& text, char closing) {
  std::vector<std::string> items;
  if (text.empty() || text.back() != closing) return items;
  int level = 0;
  for (size_t at = text.size(), end = at - 1; at-- > 0;) {
    char c = text[at];
    level += (c == ')' || c == '>') - (c == '(' || c == '<');
    if (level == 0 || (level == 1 && c == ',')) {
      size_t first = at + (level ? 2 : 1);
      if (first < end) items.insert(items.begin(), text.substr(first, end - first));
      end = at;
    }
    if (level == 0) {
      text.resize(at);
      return items;
    }
  }
  return {};
}

std::string format_argument(const std::string& type, const void* value) {
  char text[24] = "_";
  if (type.back() == '*') {
    snprintf(text, sizeof text, "0x%lx", *static_cast<const long*>(value));
  } else if (type == "int" || type == "unsigned int") {
    snprintf(text, sizeof text, "%d", *static_cast<const int*>(value));
  } else if (type == "long" || type == "unsigned long") {
    snprintf(text, sizeof text, "%ld", *static_cast<const long*>(value));
  }
  return text;
}

// "kernel=NAME args=A,B,...". The kernel's C++ symbol gives the types of its arguments.
std::string describe(const void* kernel, void** arguments) {
  auto found = symbols.find(kernel);
  const char* symbol = found == symbols.end() ? "?" : found->second;
  char* demangled = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
  std::string name = demangled ? demangled : symbol, values, operation;
  free(demangled);
  for (const std::string& type : pop_list(name, ')')) {
    values += (values.empty() ? "" : ",") + format_argument(type, *arguments++);
  }
  // Elementwise kernels share their names, and differ in a functor such as OP_Add.
  if (size_t at = name.find("OP_"); at != name.npos) {
    operation = ":" + name.substr(at, name.find_first_of("<>, ", at) - at);
  }
  pop_list(name, '>');
  return "kernel=" + name.substr(name.find_last_of(": ") + 1) + operation + " args=" + values;
}

bool fits(const Launch& launch) {
  auto [grid, block, shared, stream] = launch;
  size_t threads = size_t(block.x) * block.y * block.z;
  return grid.x && grid.x <= 2147483647 && grid.y && grid.y <= 65535 && grid.z && grid.z <= 65535 &&
         threads && threads <= 1024 && block.z <= 64 &&
         shared <= size_t(attribute(kSharedMemoryOptIn));
}

int enter_and_copy(const char* event, void* to, const void* from, size_t bytes, void* stream) {
  if (int status = enter()) return status;
  return copy(event, to, from, bytes, stream);
}

}  // namespace

// Kernels. The names with two underscores are those that nvcc's output calls.

API void** __cudaRegisterFatBinary(void*) {
  static void* handle;
  return &handle;
}

API void __cudaRegisterFunction(void**, const void* kernel, char*, const char* symbol) {
  symbols[kernel] = symbol;
}

API int __cudaGetKernel(const void** kernel, const void* function) {
  *kernel = function;
  return kSuccess;
}

API int __cudaPushCallConfiguration(Dim3 grid, Dim3 block, size_t shared, void* stream) {
  pending = {grid, block, shared, stream};
  return kSuccess;
}

API int __cudaPopCallConfiguration(Dim3* grid, Dim3* block, size_t* shared, void** stream) {
  *grid = pending.grid;
  *block = pending.block;
  *shared = pending.shared;
  *stream = pending.stream;
  return kSuccess;
}

API int cudaLaunchKernelExC(const Launch* launch, const void* kernel, void** arguments) {
  if (int status = enter()) return status;
  auto [grid, block, shared, stream] = *launch;
  log("%s %s grid=%u,%u,%u block=%u,%u,%u shared=%zu stream=%#lx",
      fits(*launch) ? "launch" : "badlaunch", describe(kernel, arguments).c_str(), grid.x, grid.y,
      grid.z, block.x, block.y, block.z, shared, long(stream));
  if (setting("NO_KERNEL_IMAGE")) return keep(kNoKernelImage);
  return keep(fits(*launch) ? kSuccess : kInvalidConfiguration);
}

API int cudaLaunchKernel(const void* kernel, Dim3 grid, Dim3 block, void** arguments, size_t shared,
                         void* stream) {
  Launch launch = {grid, block, shared, stream};
  return cudaLaunchKernelExC(&launch, kernel, arguments);
}

API decltype(cudaLaunchKernel) __cudaLaunchKernel __attribute__((alias("cudaLaunchKernel")));

API int cudaLaunchHostFunc(void*, void (*function)(void*), void* argument) {
  function(argument);
  return kSuccess;
}

API int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks) {
  *blocks = 2;
  return kSuccess;
}

// Errors and versions.

API int cudaGetLastError() { return std::exchange(last_error, kSuccess); }
API int cudaPeekAtLastError() { return last_error; }
API const char* cudaGetErrorName(int status) { return error_name(status); }
API const char* cudaGetErrorString(int status) { return error_text(status); }

API int cudaDriverGetVersion(int* version) {
  *version = setting("DRIVER");
  return kSuccess;
}

API int cudaRuntimeGetVersion(int* version) {
  *version = kRuntimeVersion;
  return kSuccess;
}

// Devices.

API int cudaGetDeviceCount(int* count) {
  *count = setting("GPUS");
  return start();
}

API int cudaGetDevice(int* device) {
  *device = current_device();
  return start();
}

API int cudaSetDevice(int device) {
  if (int status = start()) return status;
  return keep(select_device(device));
}

API int cudaDeviceGetAttribute(int* value, int which, int) {
  *value = attribute(which);
  return start();
}

API int cudaGetDeviceProperties(Properties* p, int device) {
  if (int status = start()) return status;
  *p = {};
  p->memory = size_t(setting("MEMORY")) << 20;
  p->shared_per_block = attribute(kSharedMemoryPerBlock);
  p->registers = attribute(kRegistersPerBlock);
  p->warp = attribute(kWarpSize);
  p->max_threads = attribute(kMaxThreadsPerBlock);
  for (int i = 0; i < 6; ++i) p->max_block_then_grid[i] = attribute(2 + i);
  p->major = attribute(kCapabilityMajor);
  p->minor = attribute(kCapabilityMinor);
  p->multiprocessors = attribute(kMultiprocessors);
  p->threads_per_multiprocessor = attribute(kThreadsPerMultiprocessor);
  p->shared_per_multiprocessor = attribute(kSharedMemoryPerMultiprocessor);
  p->shared_opt_in = attribute(kSharedMemoryOptIn);
  return keep(cuDeviceGetName(p->name, sizeof p->name, device));
}

// Memory.

API int cudaMalloc(void** address, size_t bytes) {
  if (int status = enter()) return status;
  return keep(cuMemAlloc_v2(address, bytes));
}

API int cudaFree(void* address) { return cuMemFree_v2(address); }

API int cudaMemGetInfo(size_t* free, size_t* total) {
  if (int status = enter()) return status;
  return cuMemGetInfo_v2(free, total);
}

API int cudaMallocHost(void** address, size_t bytes) {
  log("mallochost bytes=%zu", bytes);
  return keep(posix_memalign(address, 4096, bytes) ? kOutOfMemory : kSuccess);
}

API int cudaHostAlloc(void** address, size_t bytes) { return cudaMallocHost(address, bytes); }

API int cudaFreeHost(void* address) {
  free(address);
  log("freehost");
  return kSuccess;
}

API int cudaMemcpy(void* to, const void* from, size_t bytes) {
  return enter_and_copy("memcpy", to, from, bytes, nullptr);
}

API int cudaMemcpyAsync(void* to, const void* from, size_t bytes, int, void* stream) {
  return enter_and_copy("memcpyasync", to, from, bytes, stream);
}

// The first field of cudaPointerAttributes is the kind of memory: 2 is the device's.
API int cudaPointerGetAttributes(int* attributes, const void* address) {
  memset(attributes, 0, 88);
  attributes[0] = is_device_memory(address) ? 2 : 0;
  return kSuccess;
}

// Streams, events and graphs.

API int cudaStreamCreateWithFlags(long* stream, unsigned flags) {
  if (int status = enter()) return status;
  new_handle(stream);
  log("streamcreate stream=%#lx nonblocking=%u", *stream, flags);
  return kSuccess;
}

API int cudaStreamCreate(long* stream) { return cudaStreamCreateWithFlags(stream, 0); }

API int cudaStreamSynchronize(void* stream) {
  if (int status = enter()) return status;
  return cuStreamSynchronize(stream);
}

API int cudaDeviceSynchronize() {
  if (int status = enter()) return status;
  return cuCtxSynchronize();
}

API int cudaEventCreate(long* event) { return new_handle(event); }
API int cudaEventCreateWithFlags(long* event) { return new_handle(event); }

API int cudaStreamBeginCapture(void* stream, int mode) {
  log("begincapture stream=%#lx mode=%d", long(stream), mode);
  capturing = true;
  return kSuccess;
}

API int cudaStreamEndCapture(void* stream, long* graph) {
  capturing = false;
  log("endcapture stream=%#lx", long(stream));
  return new_handle(graph);
}

API int cudaStreamIsCapturing(void*, int* state) {
  *state = capturing;
  return kSuccess;
}

API int cudaGraphInstantiate(long* executable) { return new_handle(executable); }

API int cudaGraphLaunch(long executable, void* stream) {
  log("graphlaunch graph=%#lx stream=%#lx", executable, long(stream));
  return kSuccess;
}
