#pragma once

#include "Handshake.h"

#include <QtCore/QElapsedTimer>

namespace kv::redis {

/// One server, and the shared connection to it, which it keeps making while it is wanted.
class Node : public QObject
{
    Q_OBJECT

public:
    /// Says whether a server that has been greeted is the one that was meant.
    using Vetting = std::function<Status(Node &, const Greeting &)>;

    Node(Context &context, RoutedTraffic &traffic, Address address, Vetting vetting);

    [[nodiscard]] const Address &address() const { return m_address; }
    /// Null until the handshake has succeeded.
    [[nodiscard]] Connection *link() const { return m_link; }
    /// Why the last attempt failed or the link was lost; ok once a handshake succeeds.
    [[nodiscard]] const Status &problem() const { return m_problem; }
    /// The last attempt failed in a way that waiting will not mend.
    [[nodiscard]] bool isHopeless() const { return m_isHopeless; }
    [[nodiscard]] bool isWanted() const { return m_isWanted; }
    [[nodiscard]] NodeStatus status() const;

    void want();
    /// Closes the connection, and makes no other until want().
    void release();
    /// Skips the delay before the next attempt.
    void retryNow();
    /// Has the server kill a connection before it runs any later command of this one.
    void fence(const ClientName &name);

    qint64 commands = 0;
    qint64 redirects = 0;

Q_SIGNALS:
    /// link() or problem() is different.
    void changed();
    void pushed(const kv::Reply &push);

private:
    Pending<void> connectOnce();
    Pending<void> kill(ClientName name);
    void giveUp(const Error &error, bool isHopeless);
    void dropConnection();

    Context &m_context;
    RoutedTraffic &m_traffic;
    Address m_address;
    Vetting m_vetting;

    ConnectionPointer m_connection;
    Connection *m_link = nullptr;
    QList<ClientName> m_toKill;
    QTimer m_retryTimer{this};
    QElapsedTimer m_linkAge;
    int m_failures = 0;
    bool m_isWanted = false;
    bool m_isHopeless = false;
    Status m_problem;
    qint64 m_links = 0;
    qint64 m_earlierFlushes = 0;
};

} // namespace kv::redis
