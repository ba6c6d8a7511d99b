#include "RandomCalls.h"

#include <random>

namespace test {

QByteArrayList RandomCall::keys()
{
    return {"a", "b", "", "a*", "\xff\0"_ba, "[b]"};
}

RandomCall::RandomCall(quint32 seed)
{
    constexpr qint64 highest = std::numeric_limits<qint64>::max();
    constexpr double infinity = std::numeric_limits<double>::infinity();
    std::minstd_rand random(seed);
    const auto anyOf = [&]<class T>(const QList<T> &choices) {
        return choices[qsizetype(random() / 7 % quint64(choices.size()))];
    };
    const auto bound = [&] {
        const double score =
            anyOf(QList{0.0, -0.0, 1.0, 2.0, 0.1, -3.5, 1e17, 1e308, infinity, -infinity});
        return random() % 3 == 0 ? kv::ScoreBound::excluding(score) : score;
    };
    const QList<qint64> ranks{0, 0, 1, 2, -1, -1, -2, 7, -9, highest, -highest - 1};
    m_kind = int(random() / 7 % kinds);
    m_key = anyOf(keys());
    m_member = anyOf(QByteArrayList{"", "m", "M", "10", "9", "\x80"});
    m_value = anyOf(QByteArrayList{"", "0", "7", "-1", "01", " 1", "1.5", "x\r\n\0"_ba,
                                   "9223372036854775807", "-9223372036854775808",
                                   "9007199254740993", QByteArray(600, 'l')});
    m_number = anyOf(QList<qint64>{1, 1, -1, 0, 5, highest, -highest - 1, highest - 7});
    m_rank = anyOf(ranks);
    m_otherRank = anyOf(ranks);
    m_min = bound();
    m_max = bound();
    m_order = anyOf(QList{kv::Order::Ascending, kv::Order::Descending});
    m_life = std::chrono::hours(anyOf(QList{100, 200, 300, 400, 0}));
}

QString RandomCall::toString() const
{
    return u"kind %1 key %2 member %3 value %4 number %5 ranks %6 %7 scores %8 %9"_s.arg(
        describe(m_kind), describe(m_key), describe(m_member), describe(m_value),
        describe(m_number), describe(m_rank), describe(m_otherRank), describe(m_min.score),
        describe(m_max.score));
}

template<class Target>
Description RandomCall::read(Target &target) const
{
    switch (m_kind) {
    case 0: return described(target.sortedRange(m_key, m_rank, m_otherRank, m_order));
    case 1:
        return described(
            target.sortedRangeByScore(m_key, m_min, m_max, m_order, m_rank, m_otherRank));
    case 2: return described(target.get(m_key));
    case 3: return described(target.getMany({m_key, "a"}));
    case 4: return described(target.contains(m_key));
    case 5: return described(target.type(m_key));
    case 6: return described(target.timeToLive(m_key));
    case 7: return described(target.hashGet(m_key, m_member));
    case 8: return described(target.hashGetMany(m_key, {m_member, "m"}));
    case 9: return described(target.hashGetAll(m_key));
    case 10: return described(target.hashSize(m_key));
    case 11: return described(target.setContains(m_key, m_member));
    case 12: return described(target.setMembers(m_key));
    case 13: return described(target.setSize(m_key));
    case 14: return described(target.sortedScore(m_key, m_member));
    default: return described(target.sortedSize(m_key));
    }
}

// `wrap` takes a function that makes the write, since a Transaction's writes return nothing.
template<class Target, class Wrap>
Description RandomCall::write(Target &target, Wrap wrap) const
{
    switch (m_kind - firstWrite) {
    case 0: return wrap([&] { return target.put(m_key, m_value); });
    case 1: return wrap([&] { return target.putIfAbsent(m_key, m_value, m_life); });
    case 2: return wrap([&] { return target.increment(m_key, m_number); });
    case 3: return wrap([&] { return target.expire(m_key, m_life); });
    case 4: return wrap([&] { return target.persist(m_key); });
    case 5: return wrap([&] { return target.hashPut(m_key, m_member, m_value); });
    case 6:
        return wrap([&] { return target.hashPutMany(m_key, {{m_member, m_value}, {"m", "1"}}); });
    case 7: return wrap([&] { return target.hashRemove(m_key, m_member); });
    case 8: return wrap([&] { return target.hashIncrement(m_key, m_member, m_number); });
    case 9: return wrap([&] { return target.setAdd(m_key, m_member); });
    case 10: return wrap([&] { return target.setRemove(m_key, m_member); });
    case 11:
    case 12: return wrap([&] { return target.sortedAdd(m_key, m_member, m_min.score); });
    case 13: return wrap([&] { return target.sortedRemove(m_key, m_member); });
    case 14: return wrap([&] { return target.sortedIncrement(m_key, m_member, m_min.score); });
    case 15: return wrap([&] { return target.sortedRemoveByScore(m_key, m_min, m_max); });
    case 16: return wrap([&] { return target.removeMany({m_key, m_member}); });
    default: return wrap([&] { return target.remove(m_key); });
    }
}

Description RandomCall::on(kv::Store &store) const
{
    return writes() ? write(store, [](const auto &make) { return described(make()); })
                    : read(store);
}

Description RandomCall::on(kv::Transaction &transaction) const
{
    const auto buffer = [](const auto &make) {
        make();
        return Description::completed(u"done"_s);
    };
    return writes() ? write(transaction, buffer) : read(transaction);
}

} // namespace test
