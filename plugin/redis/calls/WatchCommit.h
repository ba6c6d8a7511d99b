#pragma once

#include "routing/Router.h"

#include <KvBridge/Commit.h>

#include <deque>

namespace kv::redis {

/// Commits with WATCH, a re-read and MULTI/EXEC, one at a time, on a socket of its own: WATCH
/// belongs to a connection, and any EXEC or reconnect there would clear it.
class WatchCommitter : public QObject
{
    Q_OBJECT

public:
    WatchCommitter(Context &context, Topology &topology, Router &router);

    void commit(Commit commit, Completion completion);
    void close(const Error &error);

private:
    struct Job
    {
        Commit commit;
        Completion completion;
        Tick since;
    };
    /// Where one try goes.
    struct Target
    {
        Node *node = nullptr;
        bool isAsked = false;
    };
    /// How one try ended: for good, or with a reason to start again from WATCH.
    struct Try
    {
        std::optional<Result<Reply>> outcome{};
        std::optional<Refusal> refusal{};
        QString refusalText{};
        Status linkFailure{};
    };

    Pending<void> work();
    Pending<Reply> commitOne(const Job &job);
    Pending<bool> awaitEarlierCommands(quint16 slot, Arguments keys);
    Pending<void> borrowSocket(Node *node);
    Pending<Try> tryOnce(const Commit &commit, Arguments keys, Node *node, bool isAsked);
    Pending<Try> execute(const Commit &commit, Arguments keys);
    Pending<Reply> awaitReplicas(int replicas);
    Pending<Reply> ask(const Argv &argv, bool isAsked);
    Try endedBy(const Result<Reply> &reply);
    void onTick();
    /// Until the next tick. Unlike delay(), it also ends while the Store's thread is blocked.
    Pending<void> pause();
    void endPause();

    Context &m_context;
    Topology &m_topology;
    Router &m_router;
    std::deque<Job> m_jobs;
    std::optional<Tick> m_progress;
    ConnectionPointer m_socket;
    const Node *m_dialledOwner = nullptr; ///< Null while following an ASK.
    std::optional<Promise<void>> m_pause;
    bool m_wasUsed = false;
    Status m_closed;
};

} // namespace kv::redis
