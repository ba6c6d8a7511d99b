#pragma once

#include "ChangeLog.h"

#include <KvBridge/Command.h>

namespace kv::local {

struct KeyRow
{
    qint64 id = 0;                ///< As the owner of members; 0 if it has none.
    KeyType type = KeyType::None; ///< None if the key is missing or expired.
    std::optional<qint64> expires;
    qint64 size = 0; ///< How many members a collection has.
    QByteArray value;

    [[nodiscard]] bool exists() const { return type != KeyType::None; }
};

/// How much one page of a scan may hold.
struct PageBudget
{
    /// False once the page is full.
    bool spend(qsizetype bytes)
    {
        bytesLeft -= bytes;
        return --itemsLeft > 0 && bytesLeft > 0;
    }

    int itemsLeft = 1000;
    qsizetype bytesLeft = 1 << 20;
};

/// A scan's cursor holds the smallest name that it has yet to visit, behind one byte so that it is
/// never empty.
QByteArray cursorAfter(QByteArrayView name);
QByteArrayView cursorStart(QByteArrayView cursor);

/// The table of keys, in which an expired key is as good as missing. It logs each key it changes.
class KeyTable
{
public:
    enum class With : quint8 { NoValue, Value };

    KeyTable(Database &database, ChangeLog &log) : m_database(database), m_log(log) {}

    /// Time stands still within a transaction.
    void startClock();
    [[nodiscard]] qint64 now() const { return m_now; }

    KeyRow find(QByteArrayView key, With with = With::NoValue);
    void putString(QByteArrayView key, QByteArrayView value, std::optional<qint64> expires);
    /// Replaces the key by one that owns members. Add the first at once, and then resize().
    KeyRow addOwner(QByteArrayView key, KeyType type, std::optional<qint64> expires = {});
    /// Records a change to a collection's members. It goes with its last one.
    void resize(QByteArrayView key, const KeyRow &row, qint64 by);
    void setExpiry(QByteArrayView key, std::optional<qint64> expires);
    void rename(QByteArrayView key, QByteArrayView to);
    /// Also an expired key, for which it gives false.
    bool remove(QByteArrayView key);

    /// [next cursor or empty, keys].
    Reply scan(QByteArrayView pattern, QByteArrayView cursor);

    /// When a key next needs reclaiming, as far as this connection knows.
    [[nodiscard]] std::optional<qint64> nextExpiry() const { return m_nextExpiry; }
    void lookUpNextExpiry();
    void reclaimSomeExpired();

private:
    KeyRow findEvenExpired(QByteArrayView key, With with);
    [[nodiscard]] bool isLive(const KeyRow &row) const;
    qint64 unusedId();
    void expectExpiry(std::optional<qint64> expires);

    Database &m_database;
    ChangeLog &m_log;
    qint64 m_now = 0;
    std::optional<qint64> m_nextExpiry;
};

} // namespace kv::local
