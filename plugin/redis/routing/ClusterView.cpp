#include "ClusterView.h"

#include <KvBridge/Numbers.h>

namespace kv::redis {

namespace {

// [endpoint, port, id, metadata]. An endpoint of "?" is a host name that was never set.
std::optional<Address> addressOf(const Reply &node, const Settings &settings,
                                 const Address &answering)
{
    const QList<Reply> &fields = node.items();
    QByteArray host = fields.value(0).toBytes();
    if (const Reply ip = fields.value(3).value("ip"); host == "?" && !ip.view().isEmpty())
        host = ip.toBytes();
    return settings.reachable(host, fields.value(1).toInteger(), answering);
}

std::optional<quint16> slotIn(QByteArrayView text)
{
    const auto slot = parseNumber<quint16>(text);
    return slot && *slot < slotCount ? slot : std::nullopt;
}

// The line is "id ip:port@bus[,host] flags primary ping pong epoch link slots...".
std::optional<Address> addressOfId(const QByteArrayList &lines, const QByteArray &id,
                                   const Settings &settings, const Address &answering)
{
    for (const QByteArray &line : lines) {
        if (!line.startsWith(id + ' '))
            continue;
        const QByteArray endpoint = line.split(' ').value(1).split('@').first();
        const qsizetype colon = endpoint.lastIndexOf(':');
        if (colon < 0)
            break;
        return settings.reachable(endpoint.first(colon), endpoint.mid(colon + 1).toInt(),
                                  answering);
    }
    return std::nullopt;
}

} // namespace

ClusterView ClusterView::read(const Reply &reply, const Settings &settings,
                              const Address &answering)
{
    ClusterView view;
    for (const Reply &range : reply.items()) {
        const QList<Reply> &fields = range.items();
        const auto first = slotIn(fields.value(0).toBytes());
        const auto last = slotIn(fields.value(1).toBytes());
        for (qsizetype index = 2; first && last && *first <= *last && index < fields.size();
             ++index) {
            const std::optional<Address> address = addressOf(fields[index], settings, answering);
            if (address)
                view.nodes.insert(fields[index].items().value(2).toBytes(), *address);
            if (address && index == 2)
                view.ranges.append({*first, *last, *address});
        }
    }
    return view;
}

std::optional<OwnSlots> OwnSlots::read(const Reply &reply, const Settings &settings,
                                       const Address &answering)
{
    constexpr qsizetype epochField = 6;
    constexpr qsizetype firstSlotField = 8;
    const QByteArrayList lines = reply.toBytes().split('\n');
    const auto own = std::ranges::find_if(lines, [](const QByteArray &line) {
        return line.contains(" myself,") || line.contains(" myself ");
    });
    if (own == lines.end())
        return std::nullopt;

    const QByteArrayList fields = own->trimmed().split(' ');
    OwnSlots state;
    state.epoch = fields.value(epochField);
    for (const QByteArray &field : fields.mid(firstSlotField)) {
        // "5", "5-9", "[5->-id]" or "[5-<-id]".
        const bool isOpen = field.startsWith('[');
        const QByteArrayList parts = (isOpen ? field.mid(1, field.size() - 2) : field).split('-');
        const auto first = slotIn(parts.first());
        const auto last = isOpen ? first : slotIn(parts.last());
        if (!first || !last)
            return std::nullopt;
        const bool isLeaving = isOpen && parts.value(1) == ">";
        for (quint16 slot = *first; slot <= *last; ++slot)
            (isLeaving ? state.migrating : isOpen ? state.importing : state.owned).set(slot);
        const auto target =
            isLeaving ? addressOfId(lines, parts.last(), settings, answering) : std::nullopt;
        if (target)
            state.targets.insert(*first, *target);
    }
    return state;
}

} // namespace kv::redis
