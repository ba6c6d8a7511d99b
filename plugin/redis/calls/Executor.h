#pragma once

#include "routing/Gate.h"

namespace kv::redis {

/// Runs users' own Redis commands, routed by what the server says of their keys.
class Executor : public QObject
{
    Q_OBJECT

public:
    Executor(Context &context, Topology &topology, Router &router, Gate &gate)
        : QObject(&context),
          m_context(context),
          m_topology(topology),
          m_router(router),
          m_gate(gate)
    {}

    /// Execute or ExecuteOnPrimaries.
    void submit(const Command &command, Completion completion);
    /// False also while that is not known.
    [[nodiscard]] bool isReadOnly(Arguments argv) const;

private:
    bool trySend(Arguments argv, Completion completion);
    bool trySendToPrimaries(Arguments argv, Completion completion);
    Pending<void> gather(QList<Node *> primaries, std::vector<Pending<Reply>> replies,
                         Completion completion);
    std::optional<Reply> describe(Arguments argv);
    Pending<void> lookUp(Connection *link, QByteArray name);
    [[nodiscard]] quint16 anyServedSlot() const;

    Context &m_context;
    Topology &m_topology;
    Router &m_router;
    Gate &m_gate;
    QHash<QByteArray, Reply> m_descriptions;
    QPointer<Connection> m_lookingUpOn;
};

} // namespace kv::redis
