#pragma once

#include "KeyTable.h"

#include <KvBridge/Types.h>

#include <map>

namespace kv::local {

/// Finds the member of a sorted set that has a given rank.
///
/// SQLite can only step there. So what was found is remembered until the file changes, and the next
/// search steps from the nearest such member or end: paging through a set takes linear time.
class Ranks
{
public:
    explicit Ranks(Database &database) : m_database(database) {}

    /// `rank` counts from the lowest score, and lies within the set.
    ScoredMember find(const KeyRow &set, qint64 rank);
    /// Needed after a rollback, which no counter shows.
    void forget() { m_known.clear(); }

private:
    using Place = std::pair<qint64, qint64>; ///< A set's id, and a rank.

    void forgetIfChanged();
    Query stepTo(const KeyRow &set, qint64 rank);

    Database &m_database;
    std::map<Place, ScoredMember> m_known;
    std::pair<qint64, unsigned> m_version;
};

/// At most `count` members with their scores, in `order`, from `skipped` places after `start`.
Query membersFrom(Database &database, qint64 owner, const ScoredMember &start, Order order,
                  qint64 skipped, qint64 count);

} // namespace kv::local
