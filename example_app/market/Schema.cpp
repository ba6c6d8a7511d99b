#include "Schema.h"

#include <algorithm>

namespace market {

using namespace Qt::StringLiterals;

QString formatMoney(Money cents)
{
    return u"%1%2.%3"_s.arg(cents < 0 ? u"-"_s : QString())
        .arg(qAbs(cents / 100))
        .arg(qAbs(cents % 100), 2, 10, QChar(u'0'));
}

QByteArray Schema::member(const QByteArray &item, const QByteArray &seller)
{
    return item + '_' + QByteArray(seller).replace('%', "%25").replace('_', "%5F");
}

Listing Schema::listing(const kv::ScoredMember &entry)
{
    const qsizetype divider = entry.member.lastIndexOf('_');
    return {divider < 0 ? entry.member : entry.member.first(divider),
            divider < 0 ? QByteArray()
                        : QByteArray::fromPercentEncoding(entry.member.mid(divider + 1)),
            Money(std::clamp(entry.score, -double(highestPrice), double(highestPrice)))};
}

} // namespace market
