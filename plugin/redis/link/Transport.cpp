#include "Transport.h"

#include <QtNetwork/QLocalSocket>
#include <QtNetwork/QNetworkProxy>
#include <QtNetwork/QTcpSocket>

#ifdef Q_OS_LINUX
#include <sys/ioctl.h>
#endif

namespace kv::redis {

using namespace Qt::StringLiterals;

namespace {

constexpr qint64 readBufferSize = 256 << 10;

Error errorOf(const QAbstractSocket &socket)
{
    // A peer that hangs up in mid-handshake may only be restarting; a refused certificate stays so.
    const bool isRefusal = socket.error() == QAbstractSocket::SslHandshakeFailedError
                           || socket.error() == QAbstractSocket::SslInvalidUserDataError
                           || (socket.error() == QAbstractSocket::SslInternalError
                               && socket.errorString().contains(u"alert"));
    if (isRefusal)
        return {ErrorCode::Denied, u"TLS failed: "_s + socket.errorString()};
    return {ErrorCode::Unavailable, socket.errorString()};
}

} // namespace

void Transport::open(const Address &address, const Settings &settings)
{
    if (address.port == 0)
        openLocal(address.host);
    else
        openTcp(address, settings);
    connect(m_device, &QIODevice::readyRead, this, &Transport::readable);
    connect(m_device, &QIODevice::bytesWritten, this, &Transport::writable);
}

void Transport::openLocal(const QString &path)
{
    auto *socket = new QLocalSocket(this);
    m_device = socket;
    socket->setReadBufferSize(readBufferSize);
    connect(socket, &QLocalSocket::connected, this, &Transport::connected);
    connect(socket, &QLocalSocket::errorOccurred, this, [this, socket](auto error) {
        if (error != QLocalSocket::SocketTimeoutError)
            Q_EMIT failed({ErrorCode::Unavailable, socket->errorString()});
    });
    socket->connectToServer(path);
}

void Transport::openTcp(const Address &address, const Settings &settings)
{
    QTcpSocket *socket = nullptr;
    std::function<void()> dial;
#if QT_CONFIG(ssl)
    if (settings.tls) {
        auto *secure = new QSslSocket(this);
        socket = secure;
        secure->setSslConfiguration(*settings.tls);
        secure->setReadBufferSize(readBufferSize);
        connect(secure, &QSslSocket::encrypted, this, &Transport::connected);
        connect(secure, &QSslSocket::encryptedBytesWritten, this, &Transport::writable);
        dial = [&, secure] {
            secure->connectToHostEncrypted(address.host, address.port,
                                           settings.options.tls.peerName);
        };
    }
#endif
    if (!socket) {
        socket = new QTcpSocket(this);
        m_isBuffered = false;
        connect(socket, &QTcpSocket::connected, this, &Transport::connected);
        dial = [&] {
            socket->connectToHost(address.host, address.port,
                                  QIODevice::ReadWrite | QIODevice::Unbuffered);
        };
    }
    m_device = socket;
    if (!settings.options.useApplicationProxy)
        socket->setProxy(QNetworkProxy::NoProxy);
    connect(socket, &QTcpSocket::connected, this,
            [socket] { socket->setSocketOption(QAbstractSocket::LowDelayOption, 1); });
    connect(socket, &QTcpSocket::errorOccurred, this, [this, socket](auto error) {
        // poll() "times out" whenever there is nothing to read.
        if (error != QAbstractSocket::SocketTimeoutError
            || socket->state() != QAbstractSocket::ConnectedState)
            Q_EMIT failed(errorOf(*socket));
    });
    dial();
}

void Transport::abort()
{
    m_device->disconnect(this);
    if (auto *socket = qobject_cast<QTcpSocket *>(m_device))
        socket->abort();
    else
        static_cast<QLocalSocket *>(m_device)->abort();
}

void Transport::write(QByteArrayView bytes)
{
    if (m_device->write(bytes.data(), bytes.size()) < 0)
        Q_EMIT failed({ErrorCode::Unavailable, m_device->errorString()});
    else if (auto *socket = m_isBuffered ? qobject_cast<QTcpSocket *>(m_device) : nullptr)
        socket->flush();
    else if (m_isBuffered)
        static_cast<QLocalSocket *>(m_device)->flush();
}

qint64 Transport::backlog() const
{
#if QT_CONFIG(ssl)
    if (const auto *secure = m_isBuffered ? qobject_cast<QSslSocket *>(m_device) : nullptr)
        return secure->bytesToWrite() + secure->encryptedBytesToWrite();
#endif
    return m_device->bytesToWrite();
}

qint64 Transport::undelivered() const
{
    int unacknowledged = 0;
#ifdef Q_OS_LINUX
    // The kernel takes megabytes at once, and Qt cannot tell whether they move on.
    if (const auto *socket = qobject_cast<QTcpSocket *>(m_device))
        ioctl(int(socket->socketDescriptor()), TIOCOUTQ, &unacknowledged);
#endif
    return backlog() + unacknowledged;
}

} // namespace kv::redis
