#pragma once

#include "Connection.h"

namespace kv::redis {

/// How the server knows a connection.
struct ClientName
{
    bool operator==(const ClientName &) const = default;

    QByteArray id;
    QByteArray address;
};

/// What a handshake is for. Only a Main connection learns the topology and kills old sockets.
enum class Purpose : quint8 { Main, Lent, Tracking, Sentinel };

struct Greeting
{
    bool isPrimary = true;
    std::optional<ClientName> name;    ///< Empty where the server does not tell.
    std::optional<Reply> clusterSlots; ///< Empty unless the server is part of a cluster.
    QByteArray nodeId;
};

/// Authenticates, and only then sends anything else. An error other than Unavailable will not pass
/// by waiting.
Pending<Greeting> greet(Connection &connection, Context &context, Purpose purpose,
                        QList<ClientName> toKill = {});

/// Closes a connection on the server, with whatever it had yet to run.
Pending<Reply> askToKill(Connection &connection, const ClientName &name);

} // namespace kv::redis
