#pragma once

#include "KeyTable.h"
#include "Ranks.h"

#include <KvBridge/Result.h>

namespace kv::local {

/// The operations on one hash, set or sorted set. None loads more members than it returns.
class Members
{
public:
    /// `row` is the command's key: missing, or of the command's type.
    Members(Database &database, KeyTable &keys, Ranks &ranks, const Command &command, KeyRow row)
        : m_database(database),
          m_keys(keys),
          m_ranks(ranks),
          m_command(command),
          m_row(std::move(row))
    {}

    Result<Reply> run();

private:
    [[nodiscard]] KeyType type() const { return traitsOf(m_command.op).type; }

    Reply get(QByteArrayView member);
    /// True if the member is new. Follow with KeyTable::resize().
    bool put(QByteArrayView member, QByteArrayView value, double score);
    Reply putOne(QByteArrayView value, double score);
    Reply putFields();
    Reply removed(qint64 count);
    Result<Reply> incrementField();
    Result<Reply> incrementScore();

    void appendItem(QList<Reply> &items, const Query &row) const;
    Reply itemsOf(Query rows) const;
    Reply scan();
    Reply rangeByRank();
    Reply range(Order order, double min, double max, qint64 offset, qint64 count);

    Database &m_database;
    KeyTable &m_keys;
    Ranks &m_ranks;
    const Command &m_command;
    KeyRow m_row;
};

} // namespace kv::local
