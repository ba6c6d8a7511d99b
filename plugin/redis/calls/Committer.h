#pragma once

#include "WatchCommit.h"

namespace kv::redis {

/// Commits by script on the shared connection, or else by WATCH on a few sockets for each node.
class Committer : public QObject
{
    Q_OBJECT

public:
    Committer(Context &context, Topology &topology, Router &router)
        : QObject(&context),
          m_context(context),
          m_topology(topology),
          m_router(router),
          m_usesWatch(context.settings.commitsWithWatch)
    {}

    /// Only once the mode is known.
    Pending<void> commit(Commit commit, Completion completion);
    void close(const Error &error);

private:
    void commitWithWatch(Commit commit, const QByteArray &firstKey, Completion completion);

    Context &m_context;
    Topology &m_topology;
    Router &m_router;
    bool m_usesWatch;
    std::map<std::pair<const Node *, std::size_t>, WatchCommitter *> m_watchers;
};

} // namespace kv::redis
