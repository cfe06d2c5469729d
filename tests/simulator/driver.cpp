// A libcuda.so.1 for tests: the driver calls that w2v makes, over the processor in machine.cpp.
//
// It is as unhelpful as a driver may be. Queued work runs only once it is waited for, so a missing wait
// gives wrong results every time. Fresh memory is poisoned, and ends at a page that faults.
#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "machine.h"

namespace {

enum Status {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    INVALID_PTX = 218,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
};

Status refuse(Status status, const char *reason) {
    fprintf(stderr, "simulator: %s\n", reason);
    return status;
}

size_t setting(const char *name, size_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoull(text, nullptr, 10) : otherwise;
}

const size_t MEMORY = setting("W2V_SIMULATOR_MEMORY", 1 << 30);
const unsigned MULTIPROCESSORS = setting("W2V_SIMULATOR_MULTIPROCESSORS", 2);
constexpr unsigned BLOCKS_PER_MULTIPROCESSOR = 16;

// Contexts. There is one, and one thread at a time is inside the driver.

std::mutex lock;
thread_local void *current;

template <class Call> Status in_context(Call call) {
    const std::lock_guard guard(lock);
    return current ? call() : refuse(INVALID_CONTEXT, "this thread has no current context");
}

// Memory. An allocation is the end of its pages, with poison before it and a guard on both sides.

constexpr size_t PAGE = 4096, GUARD = 64 << 20;

std::map<char *, size_t> allocations;
size_t allocated;

size_t slack(size_t size) { return -size % PAGE; }

bool on_device(const void *address, size_t size) {
    const auto after = allocations.upper_bound((char *)address);
    if (after == allocations.begin()) return false;
    const auto [start, length] = *std::prev(after);
    return size <= length && size_t((char *)address - start) <= length - size;
}

bool is_poison(char byte) { return byte == machine::POISON; }

// Streams and events.

struct Stream {
    std::deque<std::function<void()>> queue;
    size_t done = 0;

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
    return visible && *visible != '0' ? NO_DEVICE : SUCCESS;
}

API cuDriverGetVersion(int *version) {
    *version = setting("W2V_SIMULATOR_CUDA_VERSION", 13000);
    return SUCCESS;
}

API cuGetErrorString(int, const char **text) {
    *text = "an error in the simulator";
    return SUCCESS;
}

API cuDeviceGetCount(int *count) {
    *count = 1;
    return SUCCESS;
}

API cuDeviceGet(int *device, int ordinal) {
    *device = ordinal;
    return ordinal == 0 ? SUCCESS : INVALID_DEVICE;
}

API cuDeviceGetName(char *name, int size, int) {
    snprintf(name, size, "CUDA simulator");
    return SUCCESS;
}

API cuDeviceGetAttribute(int *value, int attribute, int) {
    enum { MULTIPROCESSOR_COUNT = 16, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };
    switch (attribute) {
    case MULTIPROCESSOR_COUNT: *value = MULTIPROCESSORS; return SUCCESS;
    case CAPABILITY_MAJOR: *value = 7; return SUCCESS;
    case CAPABILITY_MINOR: *value = 5; return SUCCESS;
    default: return refuse(INVALID_VALUE, "an attribute that is not simulated");
    }
}

API cuDevicePrimaryCtxRetain(void **context, int) {
    *context = &lock;
    return SUCCESS;
}

API cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }

API cuCtxSetCurrent(void *context) {
    current = context;
    return SUCCESS;
}

API cuCtxSynchronize() {
    return in_context([] {
        for (Stream *stream : streams) stream->run_to(stream->end());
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
        const size_t mapped = slack(size) + size;
        void *region = mmap(nullptr, mapped + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (region == MAP_FAILED) return OUT_OF_MEMORY;
        char *pages = (char *)region + GUARD;
        if (mprotect(pages, mapped, PROT_READ | PROT_WRITE)) return OUT_OF_MEMORY;
        memset(pages, machine::POISON, mapped);
        *address = pages + slack(size);
        allocations[*address] = size;
        allocated += size;
        return SUCCESS;
    });
}

API cuMemFree_v2(char *address) {
    return in_context([&] {
        const auto found = allocations.extract(address);
        if (!found) return refuse(INVALID_VALUE, "freeing what was not allocated");
        const size_t size = found.mapped();
        char *pages = address - slack(size);
        if (!std::all_of(pages, address, is_poison)) {
            refuse(INVALID_VALUE, "a kernel wrote just before an allocation");
            abort();  // Nobody looks at what a destructor returns.
        }
        munmap(pages - GUARD, slack(size) + size + 2 * GUARD);
        allocated -= size;
        return SUCCESS;
    });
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

API cuMemcpy2DAsync_v2(const Copy *copy, Stream *stream) { return enqueue_copy(stream, *copy); }

API cuStreamCreateWithPriority(Stream **stream, unsigned, int) {
    return in_context([&] {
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

// The PTX is never run. Its first line, `// NAME: ...`, names the same source compiled for the host.
API cuModuleLoadDataEx(void **module, const char *ptx, unsigned, void *, void *) {
    return in_context([&] {
        char name[64];
        if (sscanf(ptx, "// %63[a-z0-9_]:", name) != 1) return refuse(INVALID_PTX, "the PTX has no name");
        Dl_info driver;
        dladdr(&lock, &driver);
        const auto path = std::filesystem::path(driver.dli_fname).replace_filename(name + std::string(".so"));
        *module = dlopen(path.c_str(), RTLD_NOW);
        return *module ? SUCCESS : refuse(INVALID_PTX, dlerror());
    });
}

API cuModuleUnload(void *) { return SUCCESS; }

API cuModuleGetFunction(void **kernel, void *module, const char *name) {
    return in_context([&] {
        *kernel = dlsym(module, (std::string("kernel_") + name).c_str());
        return *kernel ? SUCCESS : NOT_FOUND;
    });
}

API cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, void *, int, size_t) {
    *blocks = BLOCKS_PER_MULTIPROCESSOR;
    return SUCCESS;
}

API cuLaunchKernel(const machine::Kernel *kernel, unsigned blocks, unsigned grid_y, unsigned grid_z,
                   unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   Stream *stream, void **arguments, void **) {
    return in_context([&] {
        const bool is_flat = grid_y * grid_z * block_y * block_z == 1;
        if (!blocks || blocks >> 31 || threads != machine::LANES || !is_flat || shared_bytes)
            return refuse(INVALID_VALUE, "a launch is a row of one-warp blocks, with static shared memory");
        std::vector<const void *> pointers;
        const auto body = kernel->bind(arguments, pointers);
        for (const void *pointer : pointers)
            if (pointer && !on_device(pointer, 0))
                return refuse(INVALID_VALUE, "an argument is no device pointer");
        const unsigned resident = MULTIPROCESSORS * BLOCKS_PER_MULTIPROCESSOR;
        return enqueue(stream, [=] { machine::run(*kernel, body, blocks, resident); });
    });
}
