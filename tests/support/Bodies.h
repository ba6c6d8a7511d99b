#pragma once

#include <KvBridge/Transaction.h>

// Transaction bodies that several suites use.
namespace test {

inline kv::Pending<qint64> readAndAddOne(kv::Transaction &tx, QByteArray key)
{
    const auto before = co_await tx.get<qint64>(key);
    if (!before.ok())
        co_return before.error();
    const qint64 after = before.value().value_or(0) + 1;
    tx.put(key, after);
    co_return after;
}

/// Runs `between` after its read, on its first attempt only.
inline kv::Pending<qint64> readAndAddOneAround(kv::Transaction &tx, QByteArray key,
                                               std::function<void()> between)
{
    const auto after = co_await readAndAddOne(tx, key);
    if (tx.attempt() == 1)
        between();
    co_return after;
}

inline void incrementAll(kv::Transaction &tx, const QByteArrayList &keys)
{
    for (const QByteArray &key : keys)
        tx.increment(key);
}

} // namespace test
