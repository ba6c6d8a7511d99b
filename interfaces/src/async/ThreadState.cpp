#include "ThreadState.h"

namespace kv::detail {

constinit thread_local ThreadState threadState;

namespace {

constexpr std::size_t sizeClassOf(std::size_t size)
{
    return (size + ThreadState::granule - 1) / ThreadState::granule;
}

} // namespace

void ThreadState::resetPool(std::size_t bytes)
{
    for (FreeBlock *&list : freeBlocks) {
        while (list)
            ::operator delete(std::exchange(list, list->next));
    }
    poolRoom = bytes;
}

void *Pooled::operator new(std::size_t size) // NOLINT(misc-new-delete-overloads): sized
{
    if (size > ThreadState::largestPooled)
        return ::operator new(size);
    ThreadState &thread = threadState;
    const std::size_t rounded = sizeClassOf(size) * ThreadState::granule;
    ThreadState::FreeBlock *&list = thread.freeBlocks[sizeClassOf(size)];
    if (!list)
        return ::operator new(rounded);
    thread.poolRoom += rounded;
    return std::exchange(list, list->next);
}

void Pooled::operator delete(void *block, std::size_t size)
{
    ThreadState &thread = threadState;
    const std::size_t rounded = sizeClassOf(size) * ThreadState::granule;
    if (size > ThreadState::largestPooled || thread.poolRoom < rounded) {
        ::operator delete(block);
        return;
    }
    thread.poolRoom -= rounded;
    ThreadState::FreeBlock *&list = thread.freeBlocks[sizeClassOf(size)];
    list = new (block) ThreadState::FreeBlock{list};
}

} // namespace kv::detail
