#pragma once

#include "Topology.h"

namespace kv::redis {

/// Keeps the Topology true. However often that is doubted, it looks at most five times a second.
class Locator : public QObject
{
    Q_OBJECT

public:
    Locator(Context &context, Topology &topology);

    [[nodiscard]] qint64 refreshes() const { return m_refreshes; }
    void doubt();
    /// The server that should be the primary has refused a write.
    virtual void primaryIsReadOnly() {}
    virtual void close();

protected:
    virtual void look() = 0;
    virtual Status vet(Node &node, const Greeting &greeting) = 0;

    Context &m_context;
    Topology &m_topology;
    qint64 m_refreshes = 0;

private:
    void onTick();
    void noteFormerPrimaries();

    QTimer m_timer{this};
    QElapsedTimer m_sinceLook;
    QList<Node *> m_primaries;
    QList<Node *> m_formerPrimaries;
    bool m_isClosed = false;
};

} // namespace kv::redis
