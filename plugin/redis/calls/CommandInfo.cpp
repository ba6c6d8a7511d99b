#include "CommandInfo.h"

#include "CommandRules.h"

#include <KvBridge/Numbers.h>

namespace kv::redis {

namespace {

// The fields of a COMMAND INFO entry.
constexpr qsizetype flagsField = 2;
constexpr qsizetype firstKeyField = 3;
constexpr qsizetype lastKeyField = 4;
constexpr qsizetype stepField = 5;
constexpr qsizetype specificationsField = 8;
constexpr qsizetype subcommandsField = 9;

// The position at which a key specification starts looking; negative if it does not apply.
qint64 startOf(const Reply &search, Arguments argv)
{
    const Reply how = search.value("spec");
    if (search.value("type").view() == QByteArrayView("index"))
        return how.value("index").toInteger();
    const QByteArray keyword = how.value("keyword").toBytes();
    const qint64 from = how.value("startfrom").toInteger();
    const qint64 step = from < 0 ? -1 : 1;
    for (qint64 at = from < 0 ? std::ssize(argv) + from : from;
         !keyword.isEmpty() && at > 0 && at < std::ssize(argv); at += step) {
        if (keyword.compare(argv[at], Qt::CaseInsensitive) == 0)
            return at + 1;
    }
    return -1;
}

} // namespace

CommandInfo::CommandInfo(const Reply &entry, Arguments argv)
{
    if (entry.items().isEmpty()) {
        const bool hasKeys = !isScript(argv) || (argv.size() > 2 && argv[2] != QByteArrayView("0"));
        if (hasKeys && !isKnownToHaveNoKeys(argv))
            addRange(isScript(argv) ? 3 : 1, isScript(argv) ? 3 : 1, 1, argv);
        return;
    }
    QList<Reply> fields = entry.items();
    const QByteArray fullName = nameOf(argv, 2).replace(' ', '|');
    for (const Reply &subcommand : fields.value(subcommandsField).items()) {
        if (fullName.compare(subcommand.items().value(0).view(), Qt::CaseInsensitive) == 0)
            fields = subcommand.items();
    }
    const QList<Reply> flags = fields.value(flagsField).items();
    m_isReadOnly = flags.contains(Reply::string("readonly"));
    m_blocks = flags.contains(Reply::string("blocking"));
    m_takesKeys = fields.value(firstKeyField).toInteger() > 0
                  || !fields.value(specificationsField).items().isEmpty();

    for (const Reply &specification : fields.value(specificationsField).items())
        addKeys(specification, argv);
    if (fields.size() <= specificationsField) {
        const qint64 last = fields.value(lastKeyField).toInteger();
        addRange(fields.value(firstKeyField).toInteger(), last < 0 ? std::ssize(argv) + last : last,
                 fields.value(stepField).toInteger(), argv);
    }
    std::ranges::sort(m_keys);
}

void CommandInfo::addKeys(const Reply &specification, Arguments argv)
{
    const qint64 start = startOf(specification.value("begin_search"), argv);
    const Reply find = specification.value("find_keys");
    const auto number = [how = find.value("spec")](QByteArrayView name) {
        return qint64(qint32(how.value(name).toInteger()));
    };
    if (start <= 0 || start >= std::ssize(argv))
        return;
    if (find.value("type").view() == QByteArrayView("range")) {
        // A negative last key counts from the end, of which `limit` leaves only a share.
        const qint64 share = (std::ssize(argv) - start) / std::max<qint64>(number("limit"), 1);
        const qint64 last = start + number("lastkey") + (number("lastkey") < 0 ? share : 0);
        addRange(start, last, number("keystep"), argv);
    } else if (const qint64 at = start + number("keynumidx"); at > 0 && at < std::ssize(argv)) {
        const qint64 count = parseNumber<qint32>(argv[at]).value_or(0);
        const qint64 first = start + number("firstkey");
        addRange(first, first + (count - 1) * number("keystep"), number("keystep"), argv);
    }
}

void CommandInfo::addRange(qint64 first, qint64 last, qint64 step, Arguments argv)
{
    for (qint64 at = first; at > 0 && step > 0 && at <= last && at < std::ssize(argv); at += step)
        m_keys.push_back(std::size_t(at));
}

} // namespace kv::redis
