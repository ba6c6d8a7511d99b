#include <KvBridge/Command.h>

#include <algorithm>

namespace kv {

using namespace Qt::StringLiterals;

namespace {

constexpr std::array<std::string_view, 6> typeNames{"none", "string", "hash",
                                                    "set",  "zset",   "other"};

template<class T>
void appendRaw(std::string &identity, const T &plain)
{
    identity.append(std::bit_cast<std::array<char, sizeof plain>>(plain).data(), sizeof plain);
}

void appendSized(std::string &identity, QByteArrayView bytes)
{
    appendRaw(identity, quint32(bytes.size()));
    identity.append(bytes.data(), std::size_t(bytes.size()));
}

} // namespace

void Command::identify(std::string &identity) const
{
    identity.push_back(char(op));
    if (!member.isEmpty())
        identity.append(member.data(), std::size_t(member.size()));
    for (const QByteArrayView item : list)
        appendSized(identity, item);
    if (op == Op::SortedRange || op == Op::SortedRangeByScore) {
        appendRaw(identity, std::array{number, limit});
        appendRaw(identity, std::array{min.score, max.score});
        appendRaw(identity, std::array{order == Order::Ascending, min.exclusive, max.exclusive});
    }
}

StoredCommand::StoredCommand(const Command &command)
    : Command(command),
      m_bytes(command.payloadSize(), Qt::Uninitialized),
      m_list(command.list.begin(), command.list.end())
{
    char *end = m_bytes.data();
    const auto own = [&end](QByteArrayView &bytes) {
        const char *start = std::exchange(end, std::ranges::copy(bytes, end).out);
        bytes = QByteArrayView(start, bytes.size());
    };
    own(key);
    own(member);
    own(value);
    std::ranges::for_each(m_list, own);
    list = m_list;
}

QByteArrayView typeName(KeyType type)
{
    return typeNames[std::size_t(type)];
}

KeyType typeNamed(QByteArrayView name)
{
    const auto *found =
        std::ranges::find(typeNames, std::string_view(name.data(), std::size_t(name.size())));
    return found == typeNames.end() ? KeyType::Other : KeyType(found - typeNames.begin());
}

Error wrongTypeError(QByteArrayView key)
{
    return {ErrorCode::WrongType, u"key %1 holds another type of value"_s.arg(quoted(key))};
}

} // namespace kv
