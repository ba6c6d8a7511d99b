#include "KeyTable.h"

#include <KvBridge/Keys.h>

#include <QtCore/QDateTime>

namespace kv::local {

static_assert(int(KeyType::String) == 1 && int(KeyType::Hash) == 2 && int(KeyType::Set) == 3
                  && int(KeyType::SortedSet) == 4,
              "these numbers are stored in files");

// Rows lie in key order, which suits scans, but a search reads each row that it passes whole. So a
// longer string is kept as the one member of its key.
constexpr qsizetype longestInlineString = 512;

QByteArray cursorAfter(QByteArrayView name)
{
    return '>' + name.toByteArray() + '\0';
}

QByteArrayView cursorStart(QByteArrayView cursor)
{
    return cursor.isEmpty() ? cursor : cursor.sliced(1);
}

void KeyTable::startClock()
{
    m_now = QDateTime::currentMSecsSinceEpoch();
}

bool KeyTable::isLive(const KeyRow &row) const
{
    return row.exists() && row.expires.value_or(m_now) >= m_now;
}

KeyRow KeyTable::findEvenExpired(QByteArrayView key, With with)
{
    Query found = m_database.query(
        with == With::Value ? "SELECT id, type, expires, size, value FROM keys WHERE key = ?"
                            : "SELECT id, type, expires, size FROM keys WHERE key = ?",
        key);
    if (!found.next())
        return {};
    const auto type = KeyType(std::clamp<qint64>(found.integer(1), 1, qint64(KeyType::Other)));
    return {found.integer(0), type, found.optionalInteger(2), found.integer(3),
            with == With::Value ? found.bytes(4).toByteArray() : QByteArray()};
}

KeyRow KeyTable::find(QByteArrayView key, With with)
{
    KeyRow row = findEvenExpired(key, with);
    if (!isLive(row))
        return {};
    if (with == With::Value && row.type == KeyType::String && row.id != 0) {
        Query member = m_database.query("SELECT value FROM members WHERE owner = ?", row.id);
        member.next();
        row.value = member.bytes(0).toByteArray();
    }
    return row;
}

void KeyTable::putString(QByteArrayView key, QByteArrayView value, std::optional<qint64> expires)
{
    // OR FAIL spares SQLite a journal for each statement: any failure rolls back the whole commit.
    const auto upsert = [&] {
        return m_database.run("INSERT OR FAIL INTO keys(key, type, expires, size, value)"
                              " VALUES(?1, 1, ?2, 0, ?3) ON CONFLICT(key)"
                              " DO UPDATE SET expires = ?2, value = ?3 WHERE id IS NULL",
                              key, expires, value);
    };
    if (value.size() > longestInlineString) {
        m_database.run("INSERT OR FAIL INTO members(owner, member, value) VALUES(?, x'', ?)",
                       addOwner(key, KeyType::String, expires).id, value);
    } else if (upsert() == 0) {
        remove(key);
        upsert();
    }
    m_log.note(key);
    expectExpiry(expires);
}

qint64 KeyTable::unusedId()
{
    Query highest = m_database.query("SELECT max(owner) FROM members");
    highest.next();
    return highest.integer(0) + 1;
}

KeyRow KeyTable::addOwner(QByteArrayView key, KeyType type, std::optional<qint64> expires)
{
    const qint64 id = unusedId();
    const auto insert = [&] {
        return m_database.run(
            "INSERT OR IGNORE INTO keys(key, type, expires, size, id) VALUES(?, ?, ?, 0, ?)", key,
            qint64(type), expires, id);
    };
    if (insert() == 0) {
        remove(key);
        insert();
    }
    return {id, type, expires, 0, {}};
}

void KeyTable::resize(QByteArrayView key, const KeyRow &row, qint64 by)
{
    if (row.size + by == 0)
        m_database.run("DELETE FROM keys WHERE key = ?", key);
    else if (by != 0)
        m_database.run("UPDATE OR FAIL keys SET size = ? WHERE key = ?", row.size + by, key);
    m_log.note(key);
}

void KeyTable::setExpiry(QByteArrayView key, std::optional<qint64> expires)
{
    m_database.run("UPDATE keys SET expires = ? WHERE key = ?", expires, key);
    m_log.note(key);
    expectExpiry(expires);
}

void KeyTable::rename(QByteArrayView key, QByteArrayView to)
{
    remove(to);
    m_database.run("UPDATE keys SET key = ? WHERE key = ?", to, key);
    m_log.note(key);
    m_log.note(to);
}

bool KeyTable::remove(QByteArrayView key)
{
    const KeyRow row = findEvenExpired(key, With::NoValue);
    if (!row.exists())
        return false;
    if (row.id != 0)
        m_database.run("DELETE FROM members WHERE owner = ?", row.id);
    resize(key, row, -row.size);
    return isLive(row);
}

Reply KeyTable::scan(QByteArrayView pattern, QByteArrayView cursor)
{
    const QByteArray start = literalStart(pattern);
    Query row = m_database.query("SELECT key, expires FROM keys WHERE key >= ? ORDER BY key",
                                 cursor.isEmpty() ? QByteArrayView(start) : cursorStart(cursor));
    QList<Reply> keys;
    QByteArray next;
    for (PageBudget budget; next.isEmpty() && row.next() && row.bytes(0).startsWith(start);) {
        const QByteArrayView key = row.bytes(0);
        if (row.optionalInteger(1).value_or(m_now) >= m_now && matchesPattern(pattern, key))
            keys.append(Reply::string(key.toByteArray()));
        if (!budget.spend(key.size()))
            next = cursorAfter(key);
    }
    return Reply::array({Reply::string(next), Reply::array(std::move(keys))});
}

void KeyTable::expectExpiry(std::optional<qint64> expires)
{
    if (expires)
        m_nextExpiry = std::min(*expires, m_nextExpiry.value_or(*expires));
}

void KeyTable::lookUpNextExpiry()
{
    Query first = m_database.query("SELECT min(expires) FROM keys WHERE expires IS NOT NULL");
    first.next();
    m_nextExpiry = first.optionalInteger(0);
}

void KeyTable::reclaimSomeExpired()
{
    QByteArrayList expired;
    for (Query row = m_database.query("SELECT key FROM keys WHERE expires < ? LIMIT 1000", m_now);
         row.next();)
        expired.append(row.bytes(0).toByteArray());
    for (const QByteArray &key : std::as_const(expired))
        remove(key);
}

} // namespace kv::local
