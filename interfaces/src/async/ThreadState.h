#pragma once

#include <KvBridge/detail/State.h>

#include <utility>
#include <vector>

namespace kv::detail {

class Dispatcher;

/// Shared by a run of calls with one context, because a QPointer each costs two atomic operations.
struct ContextGuard : Pooled
{
    explicit ContextGuard(const QObject *object) : context(object) {}

    ContextGuard *share()
    {
        ++users;
        return this;
    }
    static void release(ContextGuard *guard)
    {
        if (guard && --guard->users == 0)
            delete guard;
    }

    QPointer<const QObject> context;
    qint64 users = 1;
};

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
    static constexpr std::size_t granule = 16;
    static constexpr std::size_t largestPooled = 1024;

    using FreeLists = std::array<std::vector<std::byte *>, largestPooled / granule + 1>;

    /// Frees the pooled blocks, and keeps up to `bytes` from now on.
    void resetPool(std::size_t bytes);

    FreeLists *freeBlocks = nullptr; ///< Null while nothing is pooled.
    std::size_t poolRoom = 0;
    ReadyQueue ready;
    ContextGuard *lastGuard = nullptr;
    Dispatcher *dispatcher = nullptr;
    bool awake = false; ///< Whoever drains `ready` needs no further notice.
};

// Spares each use a function call. glibc keeps room for this much, even in a library loaded late.
#ifdef __GLIBC__
[[gnu::tls_model("initial-exec")]]
#endif
extern constinit thread_local ThreadState threadState;

} // namespace kv::detail
