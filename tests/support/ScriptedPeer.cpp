#include "ScriptedPeer.h"

#include "protocol/Parser.h"

#include <QtNetwork/QTcpSocket>

namespace test {

ScriptedPeer::ScriptedPeer(Script script, const QHostAddress &host) : m_script(std::move(script))
{
    m_listener.listen(host, port());
    QObject::connect(&m_listener, &QTcpServer::newConnection, [this] {
        while (QTcpSocket *client = m_listener.nextPendingConnection())
            serve(client);
    });
}

void ScriptedPeer::serve(QTcpSocket *client)
{
    using kv::redis::Parser;
    QObject::connect(client, &QTcpSocket::readyRead, [this, client, parser = Parser()]() mutable {
        const QByteArray bytes = client->readAll();
        QByteArrayView input = bytes;
        for (kv::Reply request; parser.next(input, request) == Parser::Found::Reply;) {
            QByteArrayList argv;
            for (const kv::Reply &word : request.items())
                argv.append(word.toBytes());
            received.append(argv);
            client->write(m_script(argv).value_or(
                argv.first() == "HELLO" ? "%1\r\n+mode\r\n+standalone\r\n" : "+OK\r\n"));
        }
    });
}

} // namespace test
