#pragma once

#include "Server.h"

#include <QtNetwork/QTcpServer>

namespace test {

/// A peer for replies that no real server gives on demand. It runs in the test's event loop.
class ScriptedPeer
{
public:
    /// Gives the bytes to answer with, or nothing for a plain server's answer to a handshake.
    using Script = std::function<std::optional<QByteArray>(const QByteArrayList &argv)>;

    explicit ScriptedPeer(Script script, const QHostAddress &host = QHostAddress::LocalHost);

    [[nodiscard]] quint16 port() const { return m_port.number(); }
    [[nodiscard]] QUrl url(const QString &query = {}) const
    {
        return {"redis://" + m_port.address() + '?' + query};
    }
    [[nodiscard]] bool isListening() const { return m_listener.isListening(); }

    QList<QByteArrayList> received;

private:
    void serve(QTcpSocket *client);

    Script m_script;
    Port m_port;
    QTcpServer m_listener;
};

} // namespace test
