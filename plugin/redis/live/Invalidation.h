#pragma once

#include <KvBridge/Reply.h>

#include <QtCore/QByteArrayList>

#include <optional>

namespace kv::redis {

/// A server's word that keys have changed.
struct Invalidation
{
    /// Empty for any other push.
    static std::optional<Invalidation> of(const Reply &push)
    {
        const QList<Reply> &parts = push.items();
        if (parts.size() != 2 || parts[0].view() != QByteArrayView("invalidate"))
            return std::nullopt;
        Invalidation invalidation{{}, parts[1].isNull()};
        for (const Reply &key : parts[1].items())
            invalidation.keys.append(key.toBytes());
        return invalidation;
    }

    QByteArrayList keys;
    bool isOfEverything = false; ///< A database was flushed.
};

} // namespace kv::redis
