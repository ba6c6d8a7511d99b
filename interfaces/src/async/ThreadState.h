#pragma once

#include <KvBridge/detail/State.h>

#include <utility>

namespace kv::detail {

class Dispatcher;

/// Settled calls whose continuations have yet to run, oldest first.
class ReadyQueue
{
public:
    [[nodiscard]] bool isEmpty() const { return m_head == nullptr; }

    void push(StateBase &state)
    {
        state.m_next = nullptr;
        (m_head ? m_tail->m_next : m_head) = &state;
        m_tail = &state;
    }
    StateBase &pop() { return *std::exchange(m_head, m_head->m_next); }

private:
    StateBase *m_head = nullptr;
    StateBase *m_tail = nullptr;
};

/// What the calls of one thread share. It is trivial, so it outlasts every destructor that uses it,
/// and its address stands for the thread.
struct ThreadState
{
    struct FreeBlock
    {
        FreeBlock *next;
    };
    static constexpr std::size_t granule = 16;
    static constexpr std::size_t largestPooled = 1024;

    /// Frees the pooled blocks, and keeps up to `bytes` from now on.
    void resetPool(std::size_t bytes);

    std::array<FreeBlock *, largestPooled / granule + 1> freeBlocks{};
    std::size_t poolRoom = 0;
    ReadyQueue ready;
    Dispatcher *dispatcher = nullptr;
    bool awake = false; ///< Whoever drains `ready` needs no further notice.
};

extern constinit thread_local ThreadState threadState;

} // namespace kv::detail
