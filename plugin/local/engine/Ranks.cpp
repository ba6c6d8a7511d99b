#include "Ranks.h"

namespace kv::local {

namespace {

constexpr std::size_t mostKnown = 4096;
constexpr qsizetype longestKnown = 1024;

} // namespace

Query membersFrom(Database &database, qint64 owner, const ScoredMember &start, Order order,
                  qint64 skipped, qint64 count)
{
    return database.query(
        order == Order::Ascending
            ? "SELECT member, score FROM members WHERE owner = ? AND (score, member) >= (?, ?)"
              " AND score IS NOT NULL ORDER BY score, member LIMIT ? OFFSET ?"
            : "SELECT member, score FROM members WHERE owner = ? AND (score, member) <= (?, ?)"
              " AND score IS NOT NULL ORDER BY score DESC, member DESC LIMIT ? OFFSET ?",
        owner, start.score, QByteArrayView(start.member), count, skipped);
}

ScoredMember Ranks::find(const KeyRow &set, qint64 rank)
{
    forgetIfChanged();
    if (m_known.size() >= mostKnown)
        forget();
    Query row = stepTo(set, rank);
    if (!row.next())
        throw StorageFailure{SQLITE_CORRUPT, QStringLiteral("a sorted set lacks members")};
    ScoredMember found{row.bytes(0).toByteArray(), row.real(1)};
    if (found.member.size() <= longestKnown)
        m_known.try_emplace({set.id, rank}, found);
    return found;
}

void Ranks::forgetIfChanged()
{
    // The first counts this connection's open transaction too, and the second anyone's commits.
    std::pair<qint64, unsigned> version(sqlite3_total_changes64(m_database.handle()), 0);
    sqlite3_file_control(m_database.handle(), "main", SQLITE_FCNTL_DATA_VERSION, &version.second);
    if (std::exchange(m_version, version) != version)
        forget();
}

Query Ranks::stepTo(const KeyRow &set, qint64 rank)
{
    const qint64 fromEnd = set.size - 1 - rank;
    qint64 distance = std::min(rank, fromEnd);
    auto nearest = m_known.end();
    const auto above = m_known.lower_bound({set.id, rank});
    for (const auto known : {above, above == m_known.begin() ? above : std::prev(above)}) {
        if (known != m_known.end() && known->first.first == set.id
            && std::abs(known->first.second - rank) < distance) {
            nearest = known;
            distance = std::abs(known->first.second - rank);
        }
    }
    if (nearest != m_known.end()) {
        const Order order = nearest->first.second < rank ? Order::Ascending : Order::Descending;
        return membersFrom(m_database, set.id, nearest->second, order, distance, 1);
    }
    return m_database.query(
        rank <= fromEnd ? "SELECT member, score FROM members WHERE owner = ? AND score IS NOT NULL"
                          " ORDER BY score, member LIMIT 1 OFFSET ?"
                        : "SELECT member, score FROM members WHERE owner = ? AND score IS NOT NULL"
                          " ORDER BY score DESC, member DESC LIMIT 1 OFFSET ?",
        set.id, distance);
}

} // namespace kv::local
