#pragma once

#include "routing/Topology.h"

namespace kv::redis {

/// Follows changes under some prefixes, by broadcast tracking on one more connection a primary.
class Tracker : public QObject
{
    Q_OBJECT

public:
    Tracker(Context &context, Topology &topology, Backend &announcer);

    /// As Backend::observe().
    void observe(const QByteArrayList &prefixes);

private:
    struct Feed
    {
        ConnectionPointer connection;
        bool isArmed = false;
    };

    void synchronise();
    Pending<void> arm(Node *primary);
    void lose(Node *primary, const Error &error);
    void onPush(const Reply &push);
    void report(Error error);
    void announce();

    Context &m_context;
    Topology &m_topology;
    Backend &m_announcer;
    QByteArrayList m_prefixes;
    std::map<Node *, Feed> m_feeds;
    QTimer m_timer{this};
    int m_failures = 0;
    bool m_isLive = false;
    bool m_mayHaveMissed = false;
    QString m_reportedProblem;
};

} // namespace kv::redis
