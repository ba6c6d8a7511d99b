#pragma once

#include "store/Session.h"

namespace kv::detail {

struct CopyRoute
{
    std::shared_ptr<Session> from;
    std::shared_ptr<Session> to;
    bool overwrite = false;
};

struct CopiedKey
{
    bool copied = false;
    qint64 bytesHeld = 0; ///< The most that was in memory for it at one time.
};

/// Publishes one key whole, with its expiry. Unsupported if its type cannot be carried.
Pending<CopiedKey> copyKey(CopyRoute route, QByteArray key);

/// Writes a string, unless the key exists and may not be overwritten.
Pending<CopiedKey> publishString(Session &to, QByteArrayView key, QByteArrayView value, qint64 life,
                                 bool overwrite);

} // namespace kv::detail
