// A libcuda.so.1 for tests: the driver calls that w2v makes, over the processor in machine.cpp.
//
// It is as unhelpful as a driver may be. Queued work runs only once it is waited for, so a missing wait
// gives wrong results every time, and fresh memory is poisoned. docs/gpu-kernels.md lists its settings.
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <mutex>
#include <numeric>
#include <set>
#include <utility>

#include "ptx.h"

using machine::allocations;
using machine::on_device;

namespace {

enum Status : int {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    INVALID_PTX = 218,
    UNSUPPORTED_PTX_VERSION = 222,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    LAUNCH_TIMEOUT = 702,
};

Status refuse(Status status, const char *reason) {
    fprintf(stderr, "simulator: %s\n", reason);
    return status;
}

size_t setting(const char *name, size_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoull(text, nullptr, 10) : otherwise;
}

// By default it is the oldest driver and the oldest card that w2v supports.
const unsigned CUDA_VERSION = setting("W2V_SIMULATOR_CUDA_VERSION", 11080);
const unsigned CAPABILITY = setting("W2V_SIMULATOR_CAPABILITY", 60);
const int DEVICES = setting("W2V_SIMULATOR_DEVICES", 1);
const size_t MEMORY = setting("W2V_SIMULATOR_MEMORY", 1 << 30);
const unsigned MULTIPROCESSORS = setting("W2V_SIMULATOR_MULTIPROCESSORS", 2);
const unsigned GIGABYTES_PER_SECOND = setting("W2V_SIMULATOR_BANDWIDTH", 1000);
const uint64_t WATCHDOG = setting("W2V_SIMULATOR_WATCHDOG", -1);
const unsigned SHARED_MEMORY = setting("W2V_SIMULATOR_SHARED_MEMORY", 228 << 10);

// How many blocks of a kernel one multiprocessor runs at once. From Ampere on, the driver takes 1 KiB for each.
unsigned resident_blocks(const machine::Kernel &kernel) {
    const size_t reserved = CAPABILITY >= 80 ? 1024 : 0;
    const size_t bytes = std::accumulate(kernel.shared_arrays.begin(), kernel.shared_arrays.end(), reserved);
    return std::min<size_t>(16, SHARED_MEMORY / std::max<size_t>(bytes, 1));
}

// Writes a line to the log, if there is one.
bool record(const char *what, size_t bytes = 0) {
    static FILE *const log = getenv("W2V_SIMULATOR_LOG") ? fopen(getenv("W2V_SIMULATOR_LOG"), "a") : nullptr;
    return log && fprintf(log, "%s %zu\n", what, bytes) && !fflush(log);
}

const bool IS_RECORDING = record("loaded");

// The error that W2V_SIMULATOR_FAIL, as FUNCTION:CODE[:SUCCESSES], asks of this call.
Status planned_failure(const char *function) {
    static unsigned calls = 0;
    const char *plan = getenv("W2V_SIMULATOR_FAIL");
    char name[64];
    unsigned code, successes = 0;
    if (!plan || sscanf(plan, "%63[^:]:%u:%u", name, &code, &successes) < 2) return SUCCESS;
    return strcmp(name, function) || calls++ < successes ? SUCCESS : Status(code);
}

// Contexts. Each is its device's number plus one. The devices share one memory, and one thread at a time is inside
// the driver.

std::mutex lock;
thread_local intptr_t current;
thread_local std::vector<intptr_t> pushed_down;
// As on a GPU, a kernel's failure ruins the context.
Status ruined = SUCCESS;

template <class Call> Status enter(Call call, const char *function = __builtin_FUNCTION()) {
    const std::lock_guard guard(lock);
    record(function);
    const Status planned = planned_failure(function);
    return planned ? planned : call();
}

template <class Call> Status in_context(Call call, const char *function = __builtin_FUNCTION()) {
    const auto checked = [&] {
        if (!current) return refuse(INVALID_CONTEXT, "this thread has no current context");
        const Status status = ruined ? ruined : call();
        return ruined ? ruined : status;
    };
    return enter(checked, function);
}

// Memory. Unused addresses follow each allocation, so that an overrun does not reach the next.

constexpr size_t GUARD = 64 << 20;

size_t allocated;

// Streams and events.

struct Stream {
    std::deque<std::function<void()>> queue;
    size_t done = 0;
    intptr_t context = current;

    size_t end() const { return done + queue.size(); }
    void run_to(size_t place) {
        for (; done < place; done++, queue.pop_front()) queue.front()();
    }
};

struct Event {
    Stream *stream = nullptr;
    size_t place = 0;
};

std::set<Stream *> streams;

Status enqueue(Stream *stream, std::function<void()> work) {
    if (!streams.contains(stream)) return refuse(INVALID_HANDLE, "work needs a stream of its own");
    if (stream->context != current) return refuse(INVALID_HANDLE, "the stream is of another context");
    stream->queue.push_back(std::move(work));
    return SUCCESS;
}

// One side of CUDA_MEMCPY2D.
struct Side {
    size_t x, y;
    enum : int { HOST = 1, DEVICE = 2 } kind;
    char *host, *device;
    void *array;
    size_t pitch;

    char *row(size_t index) const { return (kind == HOST ? host : device) + (y + index) * pitch + x; }
};

struct Copy {
    Side from, to;
    size_t width, height;
};

Side on_host(char *address, size_t size) { return {0, 0, Side::HOST, address, nullptr, nullptr, size}; }
Side on_gpu(char *address, size_t size) { return {0, 0, Side::DEVICE, nullptr, address, nullptr, size}; }

Status enqueue_copy(Stream *stream, Copy copy) {
    return in_context([&] {
        if (!copy.width || !copy.height) return refuse(INVALID_VALUE, "an empty copy");
        for (const Side &side : {copy.from, copy.to}) {
            const size_t extent = (copy.height - 1) * side.pitch + copy.width;
            if (side.pitch < copy.width || on_device(side.row(0), extent) != (side.kind == Side::DEVICE))
                return refuse(INVALID_VALUE, "a copy's range is not in the memory that it claims");
        }
        const char *way = copy.to.kind == Side::HOST ? "download" : copy.from.kind == Side::HOST ? "upload" : "copy";
        record(way, copy.width * copy.height);
        return enqueue(stream, [copy] {
            for (size_t row = 0; row < copy.height; row++)
                memcpy(copy.to.row(row), copy.from.row(row), copy.width);
        });
    });
}

}  // namespace

#define API extern "C" Status

API cuInit(unsigned) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return enter([&] { return visible && *visible != '0' ? NO_DEVICE : SUCCESS; });
}

API cuDriverGetVersion(int *version) {
    *version = CUDA_VERSION;
    return SUCCESS;
}

// It has words for no error, as a real driver has none for those that are newer than it.
API cuGetErrorString(int, const char **text) {
    *text = nullptr;
    return INVALID_VALUE;
}

API cuDeviceGetCount(int *count) {
    *count = DEVICES;
    return SUCCESS;
}

API cuDeviceGet(int *device, int ordinal) {
    *device = ordinal;
    return ordinal < DEVICES ? SUCCESS : INVALID_DEVICE;
}

API cuDeviceGetName(char *name, int size, int) {
    snprintf(name, size, "CUDA simulator");
    return SUCCESS;
}

API cuDeviceGetAttribute(int *value, int attribute, int) {
    enum { KILOHERTZ = 13, MULTIPROCESSOR_COUNT = 16, MEMORY_KILOHERTZ = 36, BUS_BITS = 37 };
    enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76, SHARED_BYTES = 81 };
    switch (attribute) {
    case KILOHERTZ: *value = 2'000'000; return SUCCESS;
    case MULTIPROCESSOR_COUNT: *value = MULTIPROCESSORS; return SUCCESS;
    case MEMORY_KILOHERTZ: *value = 1'000'000; return SUCCESS;
    case BUS_BITS: *value = 4 * GIGABYTES_PER_SECOND; return SUCCESS;
    case CAPABILITY_MAJOR: *value = CAPABILITY / 10; return SUCCESS;
    case CAPABILITY_MINOR: *value = CAPABILITY % 10; return SUCCESS;
    case SHARED_BYTES: *value = SHARED_MEMORY; return SUCCESS;
    default: return refuse(INVALID_VALUE, "an attribute that is not simulated");
    }
}

API cuDevicePrimaryCtxRetain(intptr_t *context, int device) {
    return enter([&] {
        record("device", device);
        *context = device + 1;
        return SUCCESS;
    });
}

API cuCtxGetCurrent(intptr_t *context) {
    *context = current;
    return SUCCESS;
}

API cuCtxPushCurrent_v2(intptr_t context) {
    pushed_down.push_back(std::exchange(current, context));
    return SUCCESS;
}

API cuCtxPopCurrent_v2(intptr_t *context) {
    if (pushed_down.empty()) return refuse(INVALID_CONTEXT, "no context was pushed");
    *context = std::exchange(current, pushed_down.back());
    pushed_down.pop_back();
    return SUCCESS;
}

API cuCtxSetCurrent(intptr_t context) {
    current = context;
    return SUCCESS;
}

API cuCtxSynchronize() {
    return in_context([] {
        for (Stream *stream : streams)
            if (stream->context == current) stream->run_to(stream->end());
        return SUCCESS;
    });
}

API cuMemGetInfo_v2(size_t *free, size_t *total) {
    return in_context([&] {
        *free = MEMORY - allocated;
        *total = MEMORY;
        return SUCCESS;
    });
}

API cuMemAlloc_v2(char **address, size_t size) {
    return in_context([&] {
        if (!size) return refuse(INVALID_VALUE, "an empty allocation");
        if (size > MEMORY - allocated) return OUT_OF_MEMORY;
        void *region = mmap(nullptr, size + GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (region == MAP_FAILED || mprotect(region, size, PROT_READ | PROT_WRITE)) return OUT_OF_MEMORY;
        *address = (char *)memset(region, machine::POISON, size);
        allocations[*address] = size;
        allocated += size;
        return SUCCESS;
    });
}

API cuMemFree_v2(char *address) {
    return in_context([&] {
        const auto found = allocations.extract(address);
        if (!found) return refuse(INVALID_VALUE, "freeing what was not allocated");
        munmap(address, found.mapped() + GUARD);
        allocated -= found.mapped();
        return SUCCESS;
    });
}

API cuMemAllocHost_v2(void **address, size_t size) {
    return in_context([&] { return (*address = malloc(size)) ? SUCCESS : OUT_OF_MEMORY; });
}

API cuMemFreeHost(void *address) {
    free(address);
    return SUCCESS;
}

API cuMemsetD8Async(char *address, unsigned char byte, size_t size, Stream *stream) {
    return in_context([&] {
        if (!on_device(address, size)) return refuse(INVALID_VALUE, "clearing what is not device memory");
        return enqueue(stream, [=] { memset(address, byte, size); });
    });
}

API cuMemcpyHtoDAsync_v2(char *to, char *from, size_t size, Stream *stream) {
    return enqueue_copy(stream, {on_host(from, size), on_gpu(to, size), size, 1});
}

API cuMemcpyDtoHAsync_v2(char *to, char *from, size_t size, Stream *stream) {
    return enqueue_copy(stream, {on_gpu(from, size), on_host(to, size), size, 1});
}

API cuMemcpyDtoDAsync_v2(char *to, char *from, size_t size, Stream *stream) {
    return enqueue_copy(stream, {on_gpu(from, size), on_gpu(to, size), size, 1});
}

API cuMemcpy2DAsync_v2(const Copy *copy, Stream *stream) { return enqueue_copy(stream, *copy); }

API cuStreamCreateWithPriority(Stream **stream, unsigned flags, int) {
    return in_context([&] {
        if (flags != 1) return refuse(INVALID_VALUE, "the stream would wait for other libraries' default stream");
        streams.insert(*stream = new Stream);
        return SUCCESS;
    });
}

API cuStreamSynchronize(Stream *stream) {
    return in_context([&] {
        stream->run_to(stream->end());
        return SUCCESS;
    });
}

API cuStreamDestroy_v2(Stream *stream) {
    return in_context([&] {
        stream->run_to(stream->end());
        streams.erase(stream);
        delete stream;
        return SUCCESS;
    });
}

API cuEventCreate(Event **event, unsigned) {
    return in_context([&] {
        *event = new Event;
        return SUCCESS;
    });
}

API cuEventRecord(Event *event, Stream *stream) {
    return in_context([&] {
        *event = {stream, stream->end()};
        return SUCCESS;
    });
}

API cuEventSynchronize(Event *event) {
    return in_context([&] {
        if (streams.contains(event->stream)) event->stream->run_to(event->place);
        return SUCCESS;
    });
}

API cuEventDestroy_v2(Event *event) {
    delete event;
    return SUCCESS;
}

API cuModuleLoadDataEx(machine::Module **module, const char *ptx, unsigned, void *, void *) {
    return in_context([&] {
        try {
            *module = new machine::Module(machine::parse(ptx));
        } catch (const std::exception &cause) {
            return refuse(INVALID_PTX, cause.what());
        }
        record("compiled");
        // CUDA 11.8 reads ISA 7.8, CUDA 12.0 reads 8.0, and so on.
        const unsigned newest = 10 * (CUDA_VERSION / 1000 - 4) + CUDA_VERSION % 1000 / 10;
        if ((*module)->version > newest) return UNSUPPORTED_PTX_VERSION;
        return (*module)->target > CAPABILITY ? INVALID_PTX : SUCCESS;
    });
}

API cuModuleUnload(machine::Module *module) {
    delete module;
    return SUCCESS;
}

API cuModuleGetFunction(machine::Kernel **kernel, machine::Module *module, const char *name) {
    return in_context([&] {
        const auto found = module->kernels.find(name);
        if (found == module->kernels.end()) return NOT_FOUND;
        *kernel = &found->second;
        return SUCCESS;
    });
}

API cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const machine::Kernel *kernel, int, size_t) {
    *blocks = resident_blocks(*kernel);
    return SUCCESS;
}

API cuLaunchKernel(const machine::Kernel *kernel, unsigned blocks, unsigned grid_y, unsigned grid_z,
                   unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   Stream *stream, void **arguments, void **) {
    return in_context([&] {
        const bool is_flat = grid_y * grid_z * block_y * block_z == 1;
        if (!blocks || blocks >> 31 || threads != machine::LANES || !is_flat || shared_bytes)
            return refuse(INVALID_VALUE, "a launch is a row of one-warp blocks, with static shared memory");
        std::vector<uint64_t> values(kernel->parameters.size());
        for (size_t at = 0; at < values.size(); at++) memcpy(&values[at], arguments[at], kernel->parameters[at]);
        return enqueue(stream, [=] {
            if (machine::run(*kernel, values, blocks, MULTIPROCESSORS * resident_blocks(*kernel)) > WATCHDOG)
                ruined = LAUNCH_TIMEOUT;
            record(kernel->name.c_str(), std::exchange(machine::traffic, 0));
        });
    });
}
