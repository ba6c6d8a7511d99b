#pragma once

#include "support/Suite.h"

namespace test {

// Results as text that two backends must agree on: errors by code, sets sorted, times rounded.
inline QString describe(const QByteArray &bytes)
{
    return '"' + bytes.toPercentEncoding() + '"';
}
inline QString describe(double number)
{
    return QString::number(number, 'g', 17);
}
inline QString describe(std::integral auto number)
{
    return QString::number(number);
}
inline QString describe(kv::KeyType type)
{
    return kv::typeName(type).toByteArray();
}
inline QString describe(const kv::TimeToLive &life)
{
    if (const auto left = life.remaining())
        return u"%1 h"_s.arg(std::chrono::ceil<std::chrono::hours>(*left).count());
    return life.exists() ? u"lasting"_s : u"missing"_s;
}
inline QString describe(const kv::ScoredMember &entry)
{
    return describe(entry.member) + '=' + describe(entry.score);
}
inline QString describe(const QHash<QByteArray, QByteArray> &hash)
{
    QStringList parts;
    for (const QByteArray &field : sorted(hash.keys()))
        parts.append(describe(field) + '=' + describe(hash[field]));
    return parts.join(' ');
}
inline QString describe(const QSet<QByteArray> &set)
{
    return describe(sorted(set.values()).join(',')) + describe(set.size());
}
template<class T>
QString describe(const std::optional<T> &value)
{
    return value ? describe(*value) : u"absent"_s;
}
template<class T>
QString describe(const QList<T> &items)
{
    QStringList parts;
    for (const T &item : items)
        parts.append(describe(item));
    return '[' + parts.join(' ') + ']';
}

using Description = kv::Pending<QString>;

template<class T>
Description described(kv::Pending<T> call)
{
    return call.map([](const kv::Result<T> &result) -> kv::Result<QString> {
        if (!result.ok())
            return "error " + result.error().toString().section(':', 0, 0);
        if constexpr (std::is_void_v<T>)
            return u"done"_s;
        else
            return describe(result.value());
    });
}

/// One random call on one key. The same seed makes the same call, on a Store or in a Transaction.
class RandomCall
{
public:
    explicit RandomCall(quint32 seed);

    static QByteArrayList keys();

    [[nodiscard]] const QByteArray &key() const { return m_key; }
    [[nodiscard]] bool writes() const { return m_kind >= firstWrite; }
    [[nodiscard]] bool isRange() const { return m_kind == 0 || m_kind == 1; }
    [[nodiscard]] QString toString() const;

    Description on(kv::Store &store) const;
    /// A write gives "done".
    Description on(kv::Transaction &transaction) const;

private:
    static constexpr int firstWrite = 16;
    static constexpr int kinds = 35;

    template<class Target>
    Description read(Target &target) const;
    template<class Target, class Wrap>
    Description write(Target &target, Wrap wrap) const;

    int m_kind;
    QByteArray m_key;
    QByteArray m_member;
    QByteArray m_value;
    qint64 m_number;
    qint64 m_rank;
    qint64 m_otherRank;
    kv::ScoreBound m_min;
    kv::ScoreBound m_max;
    kv::Order m_order;
    std::chrono::hours m_life;
};

} // namespace test
