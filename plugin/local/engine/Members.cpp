#include "Members.h"

#include <KvBridge/Numbers.h>

namespace kv::local {

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// The same scores as inclusive bounds.
std::pair<double, double> closedRange(ScoreBound min, ScoreBound max)
{
    if ((min.exclusive && min.score == infinity) || (max.exclusive && max.score == -infinity))
        return {1, 0};
    return {min.exclusive ? std::nextafter(min.score, infinity) : min.score,
            max.exclusive ? std::nextafter(max.score, -infinity) : max.score};
}

} // namespace

// A missing key has the id 0, which owns no members.
Result<Reply> Members::run()
{
    const Command &command = m_command;
    const auto [min, max] = closedRange(command.min, command.max);
    switch (command.op) {
    case Op::HashGet:
    case Op::SortedScore: return get(command.member);
    case Op::SetContains: return Reply::integer(get(command.member).isNull() ? 0 : 1);
    case Op::HashGetMany: {
        QList<Reply> values;
        for (const QByteArrayView field : command.list)
            values.append(get(field));
        return Reply::array(std::move(values));
    }
    case Op::HashGetAll:
        return itemsOf(
            m_database.query("SELECT member, value FROM members WHERE owner = ?", m_row.id));
    case Op::SetMembers:
        return itemsOf(m_database.query("SELECT member FROM members WHERE owner = ?", m_row.id));
    case Op::HashSize:
    case Op::SetSize:
    case Op::SortedSize: return Reply::integer(m_row.size);
    case Op::HashScan:
    case Op::SetScan:
    case Op::SortedScan: return scan();
    case Op::SortedRange: return rangeByRank();
    case Op::SortedRangeByScore:
        return range(command.order, min, max, command.number, command.limit);
    case Op::HashPutMany: return putFields();
    case Op::HashIncrement: return incrementField();
    case Op::SortedIncrement: return incrementScore();
    case Op::HashRemove:
    case Op::SetRemove:
    case Op::SortedRemove:
        return removed(m_database.run("DELETE FROM members WHERE owner = ? AND member = ?",
                                      m_row.id, command.member));
    case Op::SortedRemoveByScore:
        return removed(m_database.run(
            "DELETE FROM members WHERE owner = ? AND score BETWEEN ? AND ?", m_row.id, min, max));
    default: return putOne(command.value, command.score);
    }
}

Reply Members::get(QByteArrayView member)
{
    Query row = m_database.query("SELECT score, value FROM members WHERE owner = ? AND member = ?",
                                 m_row.id, member);
    if (!m_row.exists() || !row.next())
        return {};
    return type() == KeyType::SortedSet ? Reply::real(row.real(0))
                                        : Reply::string(row.bytes(1).toByteArray());
}

bool Members::put(QByteArrayView member, QByteArrayView value, double score)
{
    if (!m_row.exists())
        m_row = m_keys.addOwner(m_command.key, type());
    // SQLite binds NaN as NULL.
    const double storedScore = type() == KeyType::SortedSet ? score : qQNaN();
    const auto storedValue = type() == KeyType::Hash ? std::optional(value) : std::nullopt;
    const auto run = [&](const char *sql) {
        return m_database.run(sql, storedScore, storedValue, m_row.id, member) > 0;
    };
    if (run("INSERT OR IGNORE INTO members(score, value, owner, member) VALUES(?, ?, ?, ?)"))
        return true;
    if (type() != KeyType::Set)
        run("UPDATE OR FAIL members SET score = ?, value = ? WHERE owner = ? AND member = ?");
    return false;
}

Reply Members::putOne(QByteArrayView value, double score)
{
    const qint64 added = put(m_command.member, value, score) ? 1 : 0;
    m_keys.resize(m_command.key, m_row, added);
    return Reply::integer(added);
}

Reply Members::putFields()
{
    qint64 added = 0;
    for (std::size_t at = 0; at < m_command.list.size(); at += 2)
        added += put(m_command.list[at], m_command.list[at + 1], 0) ? 1 : 0;
    m_keys.resize(m_command.key, m_row, added);
    return {};
}

Reply Members::removed(qint64 count)
{
    if (count > 0)
        m_keys.resize(m_command.key, m_row, -count);
    return Reply::integer(count);
}

Result<Reply> Members::incrementField()
{
    const Reply stored = get(m_command.member);
    const Result<qint64> sum = addToInteger(
        stored.isNull() ? std::nullopt : std::optional(stored.toBytes()), m_command.number);
    if (!sum.ok())
        return sum.error();
    putOne(NumberText(sum.value()).view(), 0);
    return Reply::integer(sum.value());
}

Result<Reply> Members::incrementScore()
{
    const Result<double> sum = addToScore(get(m_command.member).toDouble(), m_command.score);
    if (!sum.ok())
        return sum.error();
    putOne({}, sum.value());
    return Reply::real(sum.value());
}

// The row holds the member, and then its value or score.
void Members::appendItem(QList<Reply> &items, const Query &row) const
{
    items.append(Reply::string(row.bytes(0).toByteArray()));
    if (type() == KeyType::Hash)
        items.append(Reply::string(row.bytes(1).toByteArray()));
    else if (type() == KeyType::SortedSet)
        items.append(Reply::real(row.real(1)));
}

Reply Members::itemsOf(Query rows) const
{
    QList<Reply> items;
    while (rows.next())
        appendItem(items, rows);
    return Reply::array(std::move(items));
}

Reply Members::scan()
{
    Query row = m_database.query("SELECT member, coalesce(score, value) FROM members"
                                 " WHERE owner = ? AND member >= ? ORDER BY member",
                                 m_row.id, cursorStart(m_command.value));
    QList<Reply> items;
    QByteArray next;
    for (PageBudget budget; next.isEmpty() && row.next();) {
        appendItem(items, row);
        if (!budget.spend(row.bytes(0).size() + items.last().view().size()))
            next = cursorAfter(row.bytes(0));
    }
    return Reply::array({Reply::string(next), Reply::array(std::move(items))});
}

Reply Members::rangeByRank()
{
    const auto fromStart = [this](qint64 rank) { return rank < 0 ? rank + m_row.size : rank; };
    const qint64 first = std::max<qint64>(fromStart(m_command.number), 0);
    const qint64 last = std::min(fromStart(m_command.limit), m_row.size - 1);
    if (first > last)
        return Reply::array({});
    const Order order = m_command.order;
    if (first == 0)
        return range(order, -infinity, infinity, 0, last + 1);
    const ScoredMember start =
        m_ranks.find(m_row, order == Order::Ascending ? first : m_row.size - 1 - first);
    return itemsOf(membersFrom(m_database, m_row.id, start, order, 0, last - first + 1));
}

Reply Members::range(Order order, double min, double max, qint64 offset, qint64 count)
{
    return itemsOf(m_database.query(
        order == Order::Ascending
            ? "SELECT member, score FROM members WHERE owner = ? AND score BETWEEN ? AND ?"
              " ORDER BY score, member LIMIT ? OFFSET ?"
            : "SELECT member, score FROM members WHERE owner = ? AND score BETWEEN ? AND ?"
              " ORDER BY score DESC, member DESC LIMIT ? OFFSET ?",
        m_row.id, min, max, count, offset));
}

} // namespace kv::local
