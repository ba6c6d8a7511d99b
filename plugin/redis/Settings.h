#pragma once

#include <KvBridge/Backend.h>

#include <QtCore/QMap>
#include <QtNetwork/qtnetworkglobal.h>
#if QT_CONFIG(ssl)
#include <QtNetwork/QSslConfiguration>
#endif

namespace kv::redis {

/// A host and port, or with port 0 the path of a local socket.
struct Address
{
    /// `host:port` or `[ipv6]:port`; without a port, `defaultPort` unless that is 0.
    static std::optional<Address> parse(const QString &text, quint16 defaultPort);

    [[nodiscard]] QString toString() const;
    bool operator==(const Address &) const = default;
    bool operator<(const Address &other) const
    {
        return std::tie(host, port) < std::tie(other.host, other.port);
    }

    QString host;
    quint16 port = 0;
};

/// A Store's URL and Options, checked.
struct Settings
{
    static Result<Settings> read(const BackendSettings &given, UrlOptions &query);

    /// Where to dial a node that `answering` has announced. Empty if its address is unknown.
    [[nodiscard]] std::optional<Address> reachable(const QByteArray &host, qint64 port,
                                                   const Address &answering) const;

    QList<Address> seeds;
    QString sentinelMaster; ///< If set, the seeds are sentinels.
    QMap<Address, Address> addressMap;
    qint64 database = 0;
    Options options; ///< With the URL's credentials filled in.

    std::chrono::milliseconds timeout{};
    std::chrono::milliseconds linger{};
    qint64 batch = 0;
    bool wantsResp3 = true;
    bool isProxy = false;
    bool commitsWithWatch = false;
    qint64 cacheBytes = 0;
    std::chrono::milliseconds cacheAge{};
#if QT_CONFIG(ssl)
    std::optional<QSslConfiguration> tls;
#endif
};

} // namespace kv::redis
